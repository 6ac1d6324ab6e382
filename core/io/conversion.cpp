// Numbers pass in blocks through a type that holds them all: double, or long double for 64-bit integers.
#include "core/io/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

constexpr Index numbers_per_block = 512;

struct HalfBits {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31)
      magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
};

/// The binary digits of a value's magnitude.
int digits_of(const FileNumber& number) {
  if (number.is_integer()) return 8 * number.bytes - (number.kind == 'i' ? 1 : 0);
  if (number.kind == 'b') return 1;
  if (number.part_bytes() == 2) return 11;
  return number.part_bytes() == 4 ? 24 : 53;
}

/// Calls `visit` with a zero of the type of the number's parts. Bool is a byte.
template <class Visit>
auto with_part_type(const FileNumber& number, const Visit& visit) {
  const bool is_signed = number.kind == 'i';
  switch (number.is_floating() ? -number.part_bytes() : number.bytes) {
    case 1: return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
    case 2: return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
    case 4: return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
    case 8: return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
    case -2: return visit(HalfBits{});
    case -4: return visit(0.0F);
    default: return visit(0.0);
  }
}

template <class Word>
void reverse_words(std::byte* bytes, Index count) {
  for (Index k = 0; k < count; ++k) {
    Word word = 0;
    std::memcpy(&word, bytes + k * sizeof word, sizeof word);
    word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
    std::memcpy(bytes + k * sizeof word, &word, sizeof word);
  }
}

template <class Wide>
void widen_numbers(const std::byte* numbers, const FileNumber& from, std::span<Wide> values) {
  with_part_type(from, [&]<class T>(T number) {
    using Step = std::conditional_t<std::is_arithmetic_v<T>, T, double>;
    for (std::size_t k = 0; k < values.size(); ++k) {
      std::memcpy(&number, numbers + k * sizeof number, sizeof number);
      values[k] = static_cast<Wide>(static_cast<Step>(number));  // NOLINT(bugprone-signed-char-misuse)
    }
  });
}

/// Into every `stride`-th part. The values must be within an integer type's range.
template <class Wide>
void narrow_numbers(std::span<const Wide> values, const FileNumber& to, std::byte* numbers, std::size_t stride) {
  with_part_type(to, [&]<class T>(T number) {
    if constexpr (std::is_arithmetic_v<T>) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        number = static_cast<T>(values[k]);
        std::memcpy(numbers + k * stride * sizeof number, &number, sizeof number);
      }
    }
  });
}

/// Whether a type holds values exactly.
template <class Wide>
class ExactTest {
 public:
  explicit ExactTest(const FileNumber& type)
      : type_(type), end_(std::ldexp(Wide{1}, digits_of(type))), least_(type.kind == 'i' ? -end_ : 0) {}

  bool operator()(Wide value) const {
    if (!type_.is_floating()) return value >= least_ && value < end_ && std::trunc(value) == value;
    return (type_.part_bytes() == 4 ? Wide{static_cast<float>(value)} : Wide{static_cast<double>(value)}) == value;
  }

 private:
  FileNumber type_;
  Wide end_;
  Wide least_;
};

/// Whether floats of the type `to` get values that need no test: floats, which fit or may round.
bool takes_any_value(const Conversion& conversion) {
  const FileNumber to = file_number(conversion.to);
  if (conversion.packing.float_bytes > 0) return to.is_floating();
  constexpr std::string_view ever_wider = "buifc";
  return ever_wider.find(conversion.from.kind) <= ever_wider.find(to.kind) &&
         digits_of(conversion.from) <= digits_of(to);
}

template <class Float, class Wide>
void unpack_values(std::span<Wide> values, const Packing& packing) {
  // Two loops, so that no compiler fuses the two roundings.
  for (Wide& value : values) value = static_cast<Float>(value) * static_cast<Float>(packing.scale);
  for (Wide& value : values) value = static_cast<Float>(value) + static_cast<Float>(packing.offset);
}

template <class Wide>
class BlockConverter {
 public:
  explicit BlockConverter(const Conversion& conversion)
      : conversion_(&conversion),
        to_(file_number(conversion.to)),
        is_exact_(to_),
        tests_values_(!takes_any_value(conversion)),
        missing_(conversion.packing.missing_floats.begin(), conversion.packing.missing_floats.end()) {
    for (const Index bits : conversion.packing.missing_integers) {
      missing_.push_back(conversion.from.kind == 'u' ? static_cast<Wide>(static_cast<std::uint64_t>(bits))
                                                     : static_cast<Wide>(bits));
    }
  }

  /// `count` counts the parts of complex numbers.
  std::optional<Misfit> convert(const std::byte* from, std::byte* to, Index count) {
    const Packing& packing = conversion_->packing;
    const std::span values(values_.data(), count);
    widen_numbers(from, conversion_->from, values);
    const bool masks = packing.marks_missing();
    if (masks) mark_stored(values);
    if (packing.float_bytes == 4) unpack_values<float>(values, packing);
    if (packing.float_bytes == 8) unpack_values<double>(values, packing);
    if (packing.is_range_unpacked) mark_invalid(values);
    if (auto misfit = find_misfit(values, masks)) return misfit;
    const Wide substitute = conversion_->substitute.value_or(std::numeric_limits<double>::quiet_NaN());
    for (Index k = 0; masks && k < count; ++k) values[k] = is_missing_[k] ? substitute : values[k];

    const bool adds_zeros = to_.kind == 'c' && conversion_->from.kind != 'c';
    if (adds_zeros) std::memset(to, 0, count * to_.bytes);
    narrow_numbers<Wide>(values, to_, to, adds_zeros ? 2 : 1);
    return std::nullopt;
  }

 private:
  void mark_stored(std::span<const Wide> values) {
    is_missing_.fill(false);
    for (const Wide mark : missing_) {
      const bool is_nan = std::isnan(mark);
      for (std::size_t k = 0; k < values.size(); ++k)
        is_missing_[k] |= is_nan ? std::isnan(values[k]) : values[k] == mark;
    }
    if (!conversion_->packing.is_range_unpacked) mark_invalid(values);
  }

  void mark_invalid(std::span<const Wide> values) {
    const std::vector<double>& range = conversion_->packing.valid_range;
    for (std::size_t k = 0; !range.empty() && k < values.size(); ++k)
      is_missing_[k] |= values[k] < range[0] || values[k] > range[1];
  }

  [[nodiscard]] std::optional<Misfit> find_misfit(std::span<const Wide> values, bool masks) const {
    const bool takes_missing = to_.is_floating() || conversion_->substitute.has_value();
    for (Index k = 0; (tests_values_ || (masks && !takes_missing)) && k < std::ssize(values); ++k) {
      if (masks && is_missing_[k]) {
        if (!takes_missing) return Misfit{k, ""};
      } else if (tests_values_ && !is_exact_(values[k])) {
        return Misfit{k,
                      sizeof(Wide) > sizeof(double) ? fmt::format("{:.0f}", values[k]) : fmt::format("{}", values[k])};
      }
    }
    return std::nullopt;
  }

  const Conversion* conversion_;
  FileNumber to_;
  ExactTest<Wide> is_exact_;
  bool tests_values_;
  std::vector<Wide> missing_;
  std::array<Wide, numbers_per_block> values_{};
  std::array<bool, numbers_per_block> is_missing_{};
};

template <class Wide>
std::optional<Misfit> convert_blocks(std::byte* numbers, Index count, const Conversion& conversion) {
  const Index parts = conversion.from.kind == 'c' ? 2 : 1;
  const Index from_bytes = conversion.from.bytes / parts;
  const Index to_bytes = file_number(conversion.to).bytes / parts;
  const Index blocks = ceil_div(count * parts, numbers_per_block);
  BlockConverter<Wide> converter(conversion);
  for (Index done = 0; done < blocks; ++done) {
    // Numbers that grow are taken from the end, so that none overwrites one that is still to come.
    const Index first = (to_bytes > from_bytes ? blocks - 1 - done : done) * numbers_per_block;
    if (auto misfit = converter.convert(numbers + first * from_bytes, numbers + first * to_bytes,
                                        std::min(numbers_per_block, count * parts - first))) {
      misfit->position = (misfit->position + first) / parts;
      return misfit;
    }
  }
  return std::nullopt;
}

/// Whether any of the floats is one of the marks, other than NaN.
template <class Float>
bool has_marked_float(const std::byte* numbers, Index count, const std::vector<double>& marks) {
  return std::ranges::any_of(marks, [&](double mark) {
    Float found = 0;
    for (Index k = 0; !std::isnan(mark) && k < count; ++k) {
      Float number = 0;
      std::memcpy(&number, numbers + k * sizeof number, sizeof number);
      found = number == static_cast<Float>(mark) ? 1 : found;
    }
    return found != 0;
  });
}

/// Whether numbers that have the array's type already are its values.
bool stay_as_stored(const std::byte* numbers, Index count, const Conversion& conversion) {
  const Packing& packing = conversion.packing;
  if (packing.float_bytes > 0) return false;
  if (!packing.marks_missing()) return true;
  if (conversion.from.kind != 'f' || conversion.substitute || !packing.valid_range.empty()) return false;
  return !(conversion.from.bytes == 4 ? has_marked_float<float>(numbers, count, packing.missing_floats)
                                      : has_marked_float<double>(numbers, count, packing.missing_floats));
}

}  // namespace

bool Conversion::is_possible() const {
  const FileNumber target = file_number(to);
  if (from.kind == 'c' && target.kind != 'c') return false;
  return !from.is_floating() || !target.is_floating() || takes_any_value(*this);
}

bool Conversion::depends_on_values() const {
  return !takes_any_value(*this) || (packing.marks_missing() && !substitute && !file_number(to).is_floating());
}

std::optional<Misfit> convert_in_place(std::byte* numbers, Index count, const Conversion& conversion) {
  const FileNumber& from = conversion.from;
  const FileNumber to = file_number(conversion.to);
  swap_byte_order(numbers, count, from);
  for (Index k = 0; from.kind == 'b' && k < count; ++k) numbers[k] = std::min(numbers[k], std::byte{1});
  if (from.kind == to.kind && from.bytes == to.bytes && stay_as_stored(numbers, count, conversion)) return std::nullopt;
  return from.is_integer() && from.bytes == 8 ? convert_blocks<long double>(numbers, count, conversion)
                                              : convert_blocks<double>(numbers, count, conversion);
}

bool store_number(long double value, Number type, std::byte* place) {
  const FileNumber to = file_number(type);
  if (!to.is_floating() && !ExactTest<long double>(to)(value)) return false;
  std::memset(place, 0, to.bytes);
  narrow_numbers<long double>({&value, 1}, to, place, 1);
  return true;
}

void swap_byte_order(std::byte* numbers, Index count, const FileNumber& stored) {
  if (stored.is_big_endian == FileNumber().is_big_endian) return;
  const Index parts = count * stored.bytes / stored.part_bytes();
  if (stored.part_bytes() == 2) reverse_words<std::uint16_t>(numbers, parts);
  if (stored.part_bytes() == 4) reverse_words<std::uint32_t>(numbers, parts);
  if (stored.part_bytes() == 8) reverse_words<std::uint64_t>(numbers, parts);
}

}  // namespace parterre::detail
