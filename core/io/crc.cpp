#include "core/io/crc.hpp"

#include <zlib.h>
#if PARTERRE_WITH_ISAL
#include <isa-l/crc.h>
#endif

#include <array>

#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__)
#define PT_FOLDS_CRC
#endif

namespace parterre::detail {
namespace {

std::uint32_t continue_crc(std::uint32_t crc, std::span<const std::byte> bytes) {
  const auto* const data = reinterpret_cast<const unsigned char*>(bytes.data());
#if PARTERRE_WITH_ISAL
  return crc32_gzip_refl(crc, data, bytes.size());  // ten times as fast
#else
  return bytes.empty() ? crc : static_cast<std::uint32_t>(crc32_z(crc, data, bytes.size()));
#endif
}

#if defined(PT_FOLDS_CRC)

// The CRC's polynomial divides x^300 + x^155 + x^117 + x^89 + 1, also with a word's shift in the place of x. So a word
// can be dropped if it is added to those 145, 183, 211 and 300 places on, which leaves 300 words for the library.
using CrcWord = std::uint32_t __attribute__((vector_size(32)));
using StoredCrcWord __attribute__((aligned(1), may_alias)) = CrcWord;
constexpr int words_per_round = 300;
constexpr std::size_t crc_round_bytes = words_per_round * sizeof(CrcWord);

bool folding_is_faster() {
#if PARTERRE_WITH_ISAL
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("vpclmulqdq")) return false;
#endif
  return __builtin_cpu_supports("avx2");
}

/// Each of the `ring`'s words from `first` to `last` takes the next word, and those that lie `Offsets` from it.
template <int... Offsets>
__attribute__((target("avx2"))) void fold_words(CrcWord* ring, const std::byte* next, int first, int last) {
#pragma GCC unroll 4
  for (int k = first; k < last; ++k)
    ring[k] ^= (reinterpret_cast<const StoredCrcWord*>(next)[k] ^ ... ^ ring[k + Offsets]);
}

/// For whole rounds.
std::uint32_t folded_crc(std::span<const std::byte> bytes) {
  alignas(64) std::array<CrcWord, words_per_round> ring{};
  ring[0][0] = 0xFFFFFFFF;  // the CRC's start
  for (; bytes.size() > crc_round_bytes; bytes = bytes.subspan(crc_round_bytes)) {
    fold_words<155, 117, 89>(ring.data(), bytes.data(), 0, 145);
    fold_words<-145, 117, 89>(ring.data(), bytes.data(), 145, 183);
    fold_words<-145, -183, 89>(ring.data(), bytes.data(), 183, 211);
    fold_words<-145, -183, -211>(ring.data(), bytes.data(), 211, words_per_round);
  }
  // The last round's own words stay.
  fold_words<155, 117, 89>(ring.data(), bytes.data(), 0, 145);
  fold_words<117, 89>(ring.data(), bytes.data(), 145, 183);
  fold_words<89>(ring.data(), bytes.data(), 183, 211);
  fold_words<>(ring.data(), bytes.data(), 211, words_per_round);
  return continue_crc(0xFFFFFFFF, std::as_bytes(std::span(ring)));
}

#endif

}  // namespace

std::uint32_t crc_of(std::span<const std::byte> bytes) {
#if defined(PT_FOLDS_CRC)
  const std::size_t whole = bytes.size() / crc_round_bytes * crc_round_bytes;
  if (whole > crc_round_bytes && folding_is_faster())
    return continue_crc(folded_crc(bytes.first(whole)), bytes.subspan(whole));
#endif
  return continue_crc(0, bytes);
}

}  // namespace parterre::detail
