// Built with -ffast-math. So values go in and come out as bits.
#include <bit>
#include <parterre/core/reduce.hpp>

#include "tests/support/ranks.hpp"

namespace fast_math_tests {

namespace pt = parterre;
using Bits = std::uint64_t;

constexpr Bits sign = Bits{1} << 63;
constexpr Bits infinity = Bits{0x7FF} << 52;
constexpr Bits nan = Bits{0xFFF} << 51;
constexpr auto one = std::bit_cast<Bits>(1.0);
constexpr auto three = std::bit_cast<Bits>(3.0);

/// With all NaNs alike.
Bits bits_of(double value) {
  const volatile auto bits = std::bit_cast<Bits>(value);
  return (bits & ~sign) > infinity ? nan : Bits{bits};
}

pt::Array<double, 1> array_of(const pt::Runtime& runtime, const std::vector<Bits>& bits) {
  std::vector<double> values(bits.size());
  std::memcpy(values.data(), bits.data(), bits.size() * sizeof(Bits));
  pt::Array<double, 1> array(pt::Template<1>(runtime, {std::ssize(bits)}));
  array.assign(values);
  return array;
}

void expect_extremes(const pt::Runtime& runtime, const std::vector<Bits>& cells, Bits least, Bits most) {
  const pt::Array<double, 1> a = array_of(runtime, cells);
  const auto first = pt::reduce(a, pt::FirstMin<double>{});
  EXPECT_EQ(bits_of(first.value), least);
  EXPECT_EQ(first.index[0], std::ranges::find(cells, least) - cells.begin());
  EXPECT_EQ(bits_of(pt::reduce(a, pt::Max<double>{})), most);
  const auto view = a.view();
  EXPECT_EQ(bits_of(pt::reduce(a.grid(), pt::Max<double>{}, [=](pt::Index i) { return view(i); })), most);
}

TEST(HardCase, FastMathChangesNoExtreme) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "a device compiles its own reductions";
  for (const int ranks : {1, 2}) {
    support::on_ranks(ranks, [](const pt::Runtime& runtime) {
      expect_extremes(runtime, {one, nan, three}, nan, nan);
      expect_extremes(runtime, {0, sign, 0, sign}, sign, 0);
      expect_extremes(runtime, {sign | one, sign | three, one}, sign | three, one);
      expect_extremes(runtime, {sign | infinity, sign | infinity}, sign | infinity, sign | infinity);
      expect_extremes(runtime, {infinity}, infinity, infinity);
      std::vector<Bits> many(300, one);
      many[211] = nan;
      expect_extremes(runtime, many, nan, nan);
    });
  }
}

TEST(HardCase, FastMathChangesNoExactSum) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "a device compiles its own reductions";
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const pt::Array<double, 1> a =
        array_of(runtime, {std::bit_cast<Bits>(0x1p53), one, one, one, std::bit_cast<Bits>(-0x1p53)});
    EXPECT_EQ(bits_of(pt::reduce(a, pt::ExactSum<double>{})), three);
    // This puts a copy with these flags before the linker.
    EXPECT_LE(pt::reduce(a.section({1, 4}), pt::Sum<double>{}), 3);
    const pt::Array<double, 1> own = array_of(runtime, {one, nan});
    EXPECT_EQ(bits_of(pt::all_reduce(runtime, own.to_vector()[runtime.rank()], pt::ExactSum<double>{})), nan);
  });
}

}  // namespace fast_math_tests
