// Random numbers, against the published vectors and a serial Philox.
#include <cmath>
#include <numbers>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace parterre {
namespace {

using PhiloxWords = std::array<std::uint32_t, 4>;

constexpr std::uint64_t pair_of(std::uint32_t low, std::uint32_t high) { return low + (std::uint64_t{high} << 32); }

/// As the paper has it.
std::array<std::uint64_t, 2> serial_philox(std::uint64_t key, std::uint64_t cell, std::uint64_t step) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  PhiloxWords c{low(cell), low(cell >> 32), low(step), low(step >> 32)};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t one = std::uint64_t{0xD2511F53} * c[0];
    const std::uint64_t other = std::uint64_t{0xCD9E8D57} * c[2];
    c = {low(other >> 32) ^ c[1] ^ (low(key) + round * 0x9E3779B9U), low(other),
         low(one >> 32) ^ c[3] ^ (low(key >> 32) + round * 0xBB67AE85U), low(one)};
  }
  return {pair_of(c[0], c[1]), pair_of(c[2], c[3])};
}

double serial_uniform(std::uint64_t key, std::uint64_t cell, std::uint64_t step) {
  return std::ldexp(static_cast<double>(serial_philox(key, cell, step)[0] >> 11), -53);
}

template <class T>
long double serial_normal(std::uint64_t key, std::uint64_t cell, std::uint64_t step) {
  const auto [first, second] = serial_philox(key, cell, step);
  const auto fraction = [](std::uint64_t bits, int count) {
    return static_cast<long double>(std::ldexp(static_cast<T>(bits >> (64 - count)) + T{0.5}, -count));
  };
  const long double turn = fraction(second, std::numeric_limits<T>::digits - 1) - 0.5L;
  return std::sqrt(-2 * std::log(fraction(first, 8 * sizeof(T) - 1))) *
         std::sin(std::numbers::pi_v<long double> * turn);
}

std::uint64_t counter_of(Index i, Index j) { return static_cast<std::uint64_t>(i) * 6364136223846793005U + j; }

// From the file kat_vectors of Random123.
TEST(Random, MatchesThePublishedVectors) {
  struct Vector {
    PhiloxWords counter;
    std::uint64_t key;
    PhiloxWords words;
  };
  const std::array<Vector, 3> vectors{
      {{{0, 0, 0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
       {{~0U, ~0U, ~0U, ~0U}, pair_of(~0U, ~0U), {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
       {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
        pair_of(0xa4093822, 0x299f31d0),
        {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}}};
  support::on_ranks(1, [&](const Runtime& runtime) {
    const Template<1> line(runtime, {19});
    Array<std::uint64_t, 1> first(line);
    Array<std::uint64_t, 1> second(line);
    for (const Vector& each : vectors) {
      const std::uint64_t step = pair_of(each.counter[2], each.counter[3]);
      const std::array words{pair_of(each.words[0], each.words[1]), pair_of(each.words[2], each.words[3])};
      EXPECT_EQ(serial_philox(each.key, pair_of(each.counter[0], each.counter[1]), step), words);
      EXPECT_EQ(Random(each.key).bits(pair_of(each.counter[0], each.counter[1]), step), words[0]);
      first.fill(pair_of(each.counter[0], each.counter[1]));
      const auto whole_block = [key = each.key, step](auto one, auto other) {
        const auto block = detail::philox(one.local(key), {one(0), one.local(step)});
        one(0) = block.first;
        other(0) = block.second;
      };
      run_stencil(whole_block, std::tie(first, second));
      EXPECT_EQ(first.to_vector(), std::vector(19, words[0]));
      EXPECT_EQ(second.to_vector(), std::vector(19, words[1]));
    }
  });
}

template <class T>
void check_normal_numbers() {
  constexpr Index count = 40000;
  const Random random(7);
  std::vector<double> numbers(count);
  for (Index k = 0; k < count; ++k) {
    const long double expected = serial_normal<T>(7, k, 3);
    numbers[k] = random.normal<T>(k, 3);
    ASSERT_LE(std::abs(numbers[k] - expected), 4 * std::numeric_limits<T>::epsilon() * std::abs(expected)) << k;
  }
  // Kolmogorov and Smirnov's test, at a level of 1%.
  std::ranges::sort(numbers);
  double distance = 0;
  for (Index k = 0; k < count; ++k) {
    const double share = std::erfc(-numbers[k] / std::numbers::sqrt2) / 2;
    distance = std::max(distance, std::abs(share - (static_cast<double>(k) + 0.5) / count));
  }
  EXPECT_LT(distance, 1.63 / std::sqrt(count));
}

TEST(Random, GivesNormalNumbersToRounding) {
  support::on_ranks(1, [](const Runtime& /*runtime*/) {
    check_normal_numbers<float>();
    check_normal_numbers<double>();
  });
}

TEST(Random, FillsByGlobalIndexOnAnyDistribution) {
  const auto check = [](const Runtime& runtime, support::Draw& draw) {
    const support::DrawnTemplate drawn(draw, 2, runtime.size(), 40, true);
    const Template<2> grid = support::make_template<2>(runtime, drawn);
    const auto seed = static_cast<std::uint64_t>(draw.between(0, Index{1} << 62));
    const Index step = draw.between(0, Index{1} << 40);
    Array<double, 2> even(grid, {.lower_bounds = {-2}});
    Array<float, 2> bell(grid, {.lower_bounds = {-2}});
    fill_uniform(even, Random(seed), {.low = -1, .high = 3, .step = step});
    fill_normal(bell, Random(seed, 1), {.mean = 1, .deviation = 2, .step = step});
    std::vector<double> uniform;
    std::vector<float> normal;
    for (const support::Cell& cell :
         support::cells_of(std::vector{Range{-2, drawn.extents[0]}, Range{-2, drawn.extents[1]}})) {
      uniform.push_back(-1 + 4 * serial_uniform(seed, counter_of(cell[0], cell[1]), step));
      normal.push_back(1 + 2 * Random(seed + 0x9E3779B97F4A7C15).normal<float>(counter_of(cell[0], cell[1]), step));
    }
    EXPECT_EQ(even.to_vector(), uniform);
    EXPECT_EQ(bell.to_vector(), normal);
  };
  if (default_backend() == Backend::host) {
    support::for_each_seed_on_ranks(12, check);
    return;
  }
  support::Draw draw(1);
  support::on_ranks(support::ranks_for_many_kernels(), [&](const Runtime& runtime) { check(runtime, draw); });
}

TEST(Random, DrivesAStencilAlikeFusedOrNot) {
  constexpr Index rows = 13;
  constexpr Index columns = 21;
  const Random random(5);
  std::vector<double> expected(rows * columns);
  for (Index step = 100; step < 105; ++step) {
    const std::vector<double> u = expected;
    for (Index k = 0; k < rows * columns; ++k) {
      const Index i = k / columns;
      const Index j = k % columns;
      expected[k] = 0.5 * u[(k + columns) % u.size()] + 0.25 * u[i * columns + (j + columns - 1) % columns] +
                    random.normal(counter_of(i, j), step);
    }
  }
  support::on_ranks(default_backend() == Backend::host ? support::world_size() : support::ranks_for_many_kernels(),
                    [&](const Runtime& runtime) {
                      const Template<2> grid(runtime, {rows, columns});
                      Array<double, 2> u(grid, {.shadow = 2});
                      Array<double, 2> next(grid, {.shadow = 2});
                      const auto kick = [=](auto out, auto in) {
                        out(0, 0) = 0.5 * in(1, 0) + 0.25 * in(0, -1) + random.normal(in);
                        return std::tuple(in, out);
                      };
                      for (const int depth : {1, 2}) {
                        u.fill(0);
                        run_stencil(kick, std::tie(next, u),
                                    {.steps = 5, .border = Border::wrap, .first_step = 100, .fuse = depth});
                        EXPECT_EQ(u.to_vector(), expected) << depth;
                      }
                    });
}

TEST(Random, DrawsForPointsByTheirIds) {
  support::on_ranks(support::ranks_for_many_kernels(), [](const Runtime& runtime) {
    Points<1> points(Template<1>(runtime, {10}));
    points.insert(std::vector<Position<1>>(21, {1.0}));
    const Index step = 4;
    points.update([=](auto p) { p.position(0) = 9 * Random(11).uniform(p.id(), step); });
    Array<double, 2> table(Template<2>(runtime, {21, 1}));
    points.copy_to(table);
    const std::vector<double> positions = table.to_vector();
    for (Index id = 0; id < 21; ++id) EXPECT_EQ(positions[id], 9 * serial_uniform(11, id, step));
  });
}

TEST(Random, NamesMistakesInAFillOnEveryRank) {
  support::on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    const Template<2> grid(runtime, {4, 4});
    Array<double, 2> even(grid, {.name = "even"});
    Array<float, 2> bell(grid);
    EXPECT_ERROR(fill_uniform(even, Random(1), {.low = 2}), "from 2 to 1", "\"even\"", "below .high");
    EXPECT_ERROR(fill_uniform(even, Random(1), {.high = HUGE_VAL}), "finite");
    EXPECT_ERROR(fill_normal(bell, Random(1), {.deviation = -1}), "deviation -1", "at least 0");
    EXPECT_ERROR(fill_normal(bell, Random(1), {.mean = 1e300}), "finite");
    if (runtime.size() > 1) {
      EXPECT_ERROR(fill_normal(bell, Random(runtime.rank())), "differ in their seeds");
    }
  });
}

}  // namespace
}  // namespace parterre
