// Built with those parts of -ffast-math that a stencil accepts. So values go in and come out as bits.
#include <bit>
#include <parterre/core/stencil.hpp>

#include "tests/support/ranks.hpp"

namespace loose_math_tests {

namespace pt = parterre;
using Bits = std::uint64_t;

TEST(HardCase, LooseFlagsChangeNoStencil) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "a device compiles its own kernels";
  constexpr Bits sign = Bits{1} << 63;
  constexpr Bits nan = Bits{0xFFF} << 51;
  constexpr auto one = std::bit_cast<Bits>(1.0);
  const auto kernel = [](auto out, auto in, auto most) {
    const auto x = pt::bit_cast<double>(in(0));
    const auto flag = [](auto truth, int bit) { return pt::where(truth, Bits{1} << bit, Bits{0}); };
    const auto difference = x - x;  // NOLINT(misc-redundant-expression)
    out(0) = flag(isnan(x), 0) | flag(!(x < 2.0), 1) | flag(x == 1.0, 2) | flag(isnan(pt::max(x, 2.0)), 3) |
             flag(pt::bit_cast<Bits>(pt::min(x, 0.0)) == Bits{sign}, 4) | flag((x + 0x1p60) - 0x1p60 == 0.0, 5) |
             flag(isnan(difference), 6) | flag(pt::bit_cast<Bits>(x + pt::constant(0.0)) == Bits{0}, 7);
    most.feed(x);
  };
  support::on_ranks(1, [&](const pt::Runtime& runtime) {
    const pt::Template<1> grid(runtime, {99});
    pt::Array<Bits, 1> out(grid);
    pt::Array<Bits, 1> in(grid);
    std::vector<Bits> cells;
    std::vector<Bits> expected;
    for (int k = 0; k < 33; ++k) {
      cells.insert(cells.end(), {nan, one, sign});
      expected.insert(expected.end(), {0b01001011, 0b00100100, 0b10110000});
    }
    in.assign(cells);
    const volatile auto most = std::bit_cast<Bits>(pt::run_stencil(kernel, std::tie(out, in), pt::Max<double>{}));
    EXPECT_EQ(most & nan, nan);
    EXPECT_EQ(out.to_vector(), expected);
  });
}

TEST(HardCase, LooseFlagsChangeNoQuotientOfFloats) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "a device compiles its own kernels";
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    pt::Array<float, 1> out(pt::Template<1>(runtime, {999}));
    pt::tabulate(out, [](auto i) { return pt::cast<float>(i * (i + 3)) / pt::cast<float>(i + 3); });
    for (int i = 0; const float quotient : out.to_vector()) ASSERT_EQ(quotient, static_cast<float>(i++));
  });
}

}  // namespace loose_math_tests
