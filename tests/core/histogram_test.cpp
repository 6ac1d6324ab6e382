#include <algorithm>
#include <cmath>
#include <parterre/core/histogram.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace parterre {
namespace {

using support::Draw;
using support::on_ranks;
using support::Operand;

/// Few bins or more than a block's shared memory holds; even ones, some too narrow for their place, or any.
HistogramOptions draw_bins(Draw& draw) {
  const Index bins = draw.chance(15) ? draw.between(4000, 5000) : draw.between(1, 50);
  const double low = 0.1 * static_cast<double>(draw.between(-99, 99));
  if (draw.chance(70))
    return {bins, low, low + (draw.chance(15) ? 1e-13 : 0.7 * static_cast<double>(draw.between(1, 99)))};
  HistogramOptions options{.edges = {low}};
  while (std::ssize(options.edges) <= bins)
    options.edges.push_back(options.edges.back() + 0.1 * static_cast<double>(draw.between(1, 30)));
  if (draw.chance(30)) options.edges.back() = HUGE_VAL;
  return options;
}

std::vector<double> serial_edges(const HistogramOptions& options) {
  std::vector<double> edges = options.edges;
  const double width = (options.high - options.low) / static_cast<double>(options.bins);
  for (Index k = 0; k < options.bins; ++k) edges.push_back(options.low + static_cast<double>(k) * width);
  if (options.bins > 0) edges.push_back(options.high);
  return edges;
}

/// On an edge or next to one, mostly.
double draw_near(Draw& draw, const std::vector<double>& edges) {
  if (draw.chance(3)) return std::array{std::nan(""), HUGE_VAL, -HUGE_VAL, 1e300}.at(draw.between(0, 3));
  const double edge = edges[draw.between(0, std::ssize(edges) - 1)];
  if (draw.chance(30)) return edge + 0.01 * static_cast<double>(draw.between(-99, 99));
  return draw.chance(40) ? edge : std::nextafter(edge, draw.chance(50) ? HUGE_VAL : -HUGE_VAL);
}

/// The weights are whole numbers.
void expect_histogram(const Histogram& found, const std::vector<double>& edges, const std::vector<double>& cells,
                      const std::vector<double>& weights) {
  Histogram expected{edges, std::vector<Index>(edges.size() - 1), {}};
  __extension__ std::vector<__int128> sums(weights.empty() ? 0 : expected.counts.size());
  for (std::size_t k = 0; k < cells.size(); ++k) {
    expected.nans += std::isnan(cells[k]) ? 1 : 0;
    expected.below += cells[k] < edges.front() ? 1 : 0;
    expected.above += cells[k] > edges.back() ? 1 : 0;
    if (std::isnan(cells[k]) || cells[k] < edges.front() || cells[k] > edges.back()) continue;
    const auto bin = std::upper_bound(edges.begin(), edges.end() - 1, cells[k]) - edges.begin() - 1;
    ++expected.counts[bin];
    if (!weights.empty()) sums[bin] += static_cast<Index>(weights[k]);
  }
  EXPECT_EQ(found.edges, edges);
  EXPECT_EQ(found.counts, expected.counts);
  EXPECT_EQ(found.sums, std::vector<double>(sums.begin(), sums.end()));
  EXPECT_EQ((std::array{found.below, found.above, found.nans}),
            (std::array{expected.below, expected.above, expected.nans}));
}

double draw_weight(Draw& draw) {
  return std::ldexp(static_cast<double>(draw.between(-99999, 99999)), static_cast<int>(draw.between(0, 45)));
}

TEST(Histogram, CountsAndWeighsAnyDistribution) {
  support::for_each_seed_on_ranks(25, [](const Runtime& runtime, Draw& draw) {
    const HistogramOptions options = draw_bins(draw);
    const std::vector<double> edges = serial_edges(options);
    const std::vector<Index> shape = support::draw_shape(draw, 3, 100);
    Operand<double> cells(runtime, draw, shape);
    Operand<double> weights(runtime, draw, shape);
    std::vector<double> values = cells.values();
    std::ranges::generate(values, [&] { return draw_near(draw, edges); });
    cells.write(cells.part, values);
    cells.store();
    std::ranges::generate(values, [&] { return draw_weight(draw); });
    weights.write(weights.part, values);
    weights.store();
    const auto is_among = [&](const Range& ranks) {
      return std::ranges::count(support::indices_of(ranks), runtime.rank()) > 0;
    };
    const detail::ErasedSection erased = weights.erased();
    if (is_among(cells.drawn.ranks) || is_among(weights.drawn.ranks)) {
      expect_histogram(detail::histogram(cells.erased(), &erased, options), edges, cells.values(), values);
    } else {
      EXPECT_ERROR(detail::histogram(cells.erased(), &erased, options), "histogram", "not among");
    }
  });
}

// Long enough for threads, and for several blocks.
TEST(Histogram, CountsLargeArraysOfIntegersAndOfDoubles) {
  support::for_each_seed_on_ranks(3, [](const Runtime& runtime, Draw& draw) {
    const Template<2> grid(runtime, {draw.between(2, 5), draw.between(20000, 30000)});
    Array<short, 2> labels(grid, {.shadow = 1});
    std::vector<short> numbers(labels.section().size());
    std::ranges::generate(numbers, [&] { return static_cast<short>(draw.between(-20, 500)); });
    labels.assign(numbers);
    const HistogramOptions tens{.bins = 49, .low = 0, .high = 490};
    const std::vector<double> cells(numbers.begin(), numbers.end());
    expect_histogram(histogram(labels, tens), serial_edges(tens), cells, {});
    expect_histogram(histogram(labels.section({1, 1}, all), tens), serial_edges(tens), {}, {});
    Array<double, 2> u(grid);
    u.assign(cells);
    expect_histogram(histogram(u, u, tens), serial_edges(tens), cells, cells);
  });
}

TEST(Histogram, NamesMistakesOnEveryRank) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    const Array<double, 1> u(Template<1>(runtime, {5}));
    EXPECT_ERROR(histogram(u, {}), "0 bins", ".bins");
    EXPECT_ERROR(histogram(u, {.bins = Index{1} << 40}), "from 1 to 16777216");
    EXPECT_ERROR(histogram(u, u, {.bins = 1 << 20}), "with weights", "262144");
    EXPECT_ERROR(histogram(u, {.bins = 2, .low = 1, .high = 1}), "from 1 to 1", "below .high");
    EXPECT_ERROR(histogram(u, {.bins = 2, .high = HUGE_VAL}), "finite");
    EXPECT_ERROR(histogram(u, {.bins = 2, .edges = {0, 1}}), "both");
    EXPECT_ERROR(histogram(u, {.edges = {0, 2, std::nan("")}}), "edge 2", "rise");
    EXPECT_ERROR(histogram(u, u.section({0, 4}), {.bins = 2}), "shape 5", "shape 4");
    if (runtime.size() > 1) {
      EXPECT_ERROR(histogram(u, {.bins = 2 + runtime.rank()}), "differ");
    }
  });
}

}  // namespace
}  // namespace parterre
