// Takes a meandering jet apart: its mean around each circle of latitude, the eddies about that mean, where each column
// is fastest, and how often each speed occurs. The output is the same on any rank count and back end.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  const pt::Index longitudes = 64;
  pt::Template<3> grid(runtime, {20, 33, longitudes});  // level, latitude, longitude
  pt::Array<double, 3> wind(grid, {.name = "wind"});
  pt::Array<double, 3> eddy(grid, {.name = "eddy"});
  pt::tabulate(wind, [](auto k, auto j, auto i) {
    const auto from_core = j - (12 + pt::abs(i - 32) / 4.0);
    const auto height = k - j / 2.0;
    return 40 / (1 + from_core * from_core / 16 + height * height / 9);
  });

  pt::Array<double, 2> sum(grid, {.name = "sum", .align = {{.dimension = 0}, {.dimension = 1}}});
  pt::reduce_into(sum, wind, pt::ExactSum<double>{});
  auto deviate = [=](auto e, auto u, auto s) { e(0, 0, 0) = u(0, 0, 0) - s(0, 0) / longitudes; };
  pt::run_stencil(deviate, std::tie(eddy, wind, sum));

  const pt::ArrayOptions map{.align = {{.dimension = 1}, {.dimension = 2}}};
  pt::Array<double, 2> fastest(grid, map);
  pt::Array<pt::Index, 2> level(grid, map);
  pt::Array<double, 2> eddy_there(grid, map);
  pt::reduce_into(std::tie(fastest, level), wind, pt::FirstMax<double>{});
  pt::pick_into(eddy_there, eddy, std::tie(level));

  const auto strongest = pt::reduce(eddy_there, pt::FirstMax<double>{});
  const auto [speed, height] = pt::values_at(strongest.index, fastest, level);

  const pt::Histogram speeds = pt::histogram(wind, {.bins = 4, .low = 0, .high = 40});

  pt::Array<double, 3> fastest_above(grid);
  pt::scan(fastest_above, wind, pt::Max<double>{}, {.dimension = 0, .reverse = true});
  const double above = fastest_above.get({10, 16, 16});

  if (runtime.rank() != 0) return 0;
  std::printf("eddy %.17g in a wind of %.17g at level %ld; %.17g above the core; counts", strongest.value, speed,
              height, above);
  for (const pt::Index count : speeds.counts) std::printf(" %ld", count);
  std::printf("\n");
}
