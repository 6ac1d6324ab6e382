#include "core/io/crc.hpp"

#include <zlib.h>
#if PARTERRE_WITH_ISAL
#include <isa-l/crc.h>
#endif
#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__)
#define PT_FOLDS_CRC
#include <immintrin.h>
#endif

#include <array>
#include <cstring>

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

constexpr std::size_t fold_bytes = 256;

/// ISA-L 2.30 multiplies wide vectors only with AVX-512, and zlib never does.
bool folds_faster() {
#if PARTERRE_WITH_ISAL
  if (__builtin_cpu_supports("avx512f")) return false;
#endif
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq");
}

/// Folds whole blocks into one that has the same remainder, by carry-less products.
__attribute__((target("avx2,vpclmulqdq"))) std::array<std::byte, fold_bytes> fold_blocks(
    std::span<const std::byte> blocks) {
  // What that many more bytes multiply a remainder by.
  const auto power = [](long bytes) { return static_cast<long long>(crc32_combine(1U << 31, 0, bytes)) << 1; };
  static const std::array powers{power(fold_bytes + 4), power(fold_bytes - 4)};
  const __m256i factors{powers[0], powers[1], powers[0], powers[1]};

  __m256i sums[fold_bytes / sizeof(__m256i)];
  std::memcpy(sums, blocks.data(), fold_bytes);
  sums[0] ^= __m256i{0xFFFFFFFF, 0, 0, 0};  // the CRC's start
  for (std::size_t at = fold_bytes; at < blocks.size();) {
#pragma GCC unroll 8
    for (__m256i& sum : sums) {
      sum = _mm256_clmulepi64_epi128(sum, factors, 0x00) ^ _mm256_clmulepi64_epi128(sum, factors, 0x11) ^
            _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&blocks[at]));
      at += sizeof sum;
    }
  }
  std::array<std::byte, fold_bytes> folded{};
  std::memcpy(folded.data(), sums, fold_bytes);
  return folded;
}

#endif

}  // namespace

std::uint32_t crc_of(std::span<const std::byte> bytes) {
#if defined(PT_FOLDS_CRC)
  if (const std::size_t whole = bytes.size() / fold_bytes * fold_bytes; whole > fold_bytes && folds_faster())
    return continue_crc(continue_crc(0xFFFFFFFF, fold_blocks(bytes.first(whole))), bytes.subspan(whole));
#endif
  return continue_crc(0, bytes);
}

}  // namespace parterre::detail
