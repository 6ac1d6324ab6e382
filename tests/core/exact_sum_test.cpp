// The CPU's batches of exact sums at the limits of their grids, and the messages of several sums.
#include <cmath>
#include <parterre/core/stencil.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

template <class T>
void check_every_bit(support::Draw& draw) {
  __extension__ using Wide = __int128;
  using Limits = std::numeric_limits<T>;
  constexpr Index largest = (Index{1} << Limits::digits) - 1;
  // Mostly near the 89 bits that one pass takes, less its guess's room of 8.
  const Index spread = (draw.chance(70) ? draw.between(78, 92) : draw.between(53, 113)) - Limits::digits;
  const Index least_scale = Limits::min_exponent - Limits::digits;
  const Index scale = draw.chance(20) ? least_scale : draw.between(least_scale, Limits::max_exponent - 127);
  const auto negative = static_cast<int>(50 * draw.between(0, 2));
  const int small = draw.chance(50) ? 1 : 90;
  std::vector<T> terms(draw.between(1, 1500));
  Wide sum = 0;
  for (T& term : terms) {
    const Index number = (draw.chance(negative) ? -1 : 1) * (largest - draw.between(0, draw.chance(80) ? 3 : largest));
    const Index shift = draw.chance(small) ? draw.between(0, 1) * draw.between(0, spread) : spread;
    sum += number * (Wide{1} << shift);
    term = std::ldexp(static_cast<T>(number), static_cast<int>(scale + shift));
  }
  detail::ExactTotal total{};
  const Index strides[] = {0, 0, 1};
  const Range tile[] = {{0, 1}, {0, 1}, {0, std::ssize(terms)}};
  detail::add_tile_exactly(total, terms.data(), strides, tile);
  for (int part = 0; part < 4; ++part) {
    const auto leading = static_cast<double>(sum);
    ASSERT_EQ(detail::round_exact(total, {}, false), std::ldexp(leading, static_cast<int>(scale)));
    detail::spill(total, -std::ldexp(leading, static_cast<int>(scale)));
    sum -= static_cast<Wide>(leading);
  }
}

TEST(ExactSum, KeepsEveryBitOfABatch) {
  support::on_ranks(1, [](const Runtime& /*runtime*/) {
    support::for_each_seed(400, check_every_bit<double>);
    support::for_each_seed(200, check_every_bit<float>);
  });
}

TEST(ExactSum, SharesOneMessageAmongSeveral) {
  if (default_backend() != Backend::host) GTEST_SKIP() << "the message is the same on every back end";
  support::on_ranks(2, [](const Runtime& runtime) {
    Array<double, 1> u(Template<1>(runtime, {4}));
    u.assign({0x1p80, 3, -0x1p80, 0.5});
    const auto sums = [&] {
      const auto feed = [](auto a, auto plain, auto negated) {
        plain.feed(a(0));
        negated.feed(-a(0));
      };
      return run_stencil(feed, std::tie(u), std::tuple(ExactSum<double>{}, ExactSum<float>{}));
    };
    sums();
    const long before = support::spy().sends;
    EXPECT_EQ(sums(), std::tuple(3.5, -3.5F));
    EXPECT_EQ(support::spy().sends - before, 1);
  });
}

}  // namespace
}  // namespace parterre
