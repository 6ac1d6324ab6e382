// A field that relaxes while noise drives it, and its moments: three exact sums in one pass and one message. The output
// is the same on any rank count and back end.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  const pt::Index n = 256;
  pt::Template<2> grid(runtime, {n, n});
  pt::Array<double, 2> u(grid, {.name = "u"});
  pt::Array<double, 2> start(grid, {.name = "start"});

  const std::uint64_t seed = 2024;
  pt::fill_uniform(u, pt::Random(seed), {.low = -3, .high = 3});
  pt::gmove(start, u);
  const pt::Random kicks(seed, 1);  // another stream
  auto relax = [=](auto v) { v(0, 0) = 0.8 * v(0, 0) + 0.6 * kicks.normal(v); };
  pt::run_stencil(relax, std::tie(u), {.steps = 5});

  auto moments = [](auto v, auto v0, auto first, auto second, auto mixed) {
    first.feed(v(0, 0));
    second.feed(v(0, 0) * v(0, 0));
    mixed.feed(v(0, 0) * v0(0, 0));
  };
  const pt::ExactSum<double> exact;
  const auto [sum, squares, products] = pt::run_stencil(moments, std::tie(u, start), std::tuple(exact, exact, exact));

  const double cells = n * n;
  if (runtime.rank() == 0)
    std::printf("mean %.17g, square %.17g, memory %.17g\n", sum / cells, squares / cells, products / cells);
}
