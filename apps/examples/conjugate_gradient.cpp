// Poisson's equation on the unit square by conjugate gradients. The dot products are exact sums, so every iterate has
// the same bits on any rank count and back end.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  const pt::Index n = 63;  // inner points per side; the solution is 0 on the edge
  const double h = 1.0 / (n + 1);
  pt::Template<2> grid(runtime, {n, n});
  pt::Array<double, 2> x(grid, {.name = "x"});
  pt::Array<double, 2> r(grid, {.name = "r"});
  pt::Array<double, 2> p(grid, {.name = "p", .shadow = 1});
  pt::Array<double, 2> q(grid, {.name = "q"});
  const pt::ExactSum<double> sum;

  // With this right side the solution is s(1 - s) t(1 - t), which five points resolve exactly.
  const auto arch = [=](auto index) { return (index + 1) * h * (1 - (index + 1) * h); };
  pt::tabulate(r, [=](auto i, auto j) { return 2 * h * h * (arch(i) + arch(j)); });

  double alpha = 0;
  double beta = 0;
  const auto descend = [&](auto u, auto residual, auto direction, auto image, auto square) {
    u(0, 0) += alpha * direction(0, 0);
    residual(0, 0) -= alpha * image(0, 0);
    square.feed(residual(0, 0) * residual(0, 0));
  };
  const auto turn = [&](auto residual, auto direction, auto /*image*/, auto /*curvature*/) {
    direction(0, 0) = residual(0, 0) + beta * direction(0, 0);
  };
  const auto apply = [](auto /*residual*/, auto d, auto image, auto curvature) {
    image(0, 0) = 4 * d(0, 0) - ((d(-1, 0) + d(1, 0)) + (d(0, -1) + d(0, 1)));
    curvature.feed(d(0, 0) * image(0, 0));
  };

  double square = pt::run_stencil(descend, std::tie(x, r, p, q), sum);
  int iterations = 0;
  for (const double goal = 1e-24 * square; square > goal; ++iterations) {
    alpha = square / pt::run_stencil(pt::stages(turn, apply), std::tie(r, p, q), sum, {.border = pt::Border::src_zero});
    const double before = std::exchange(square, pt::run_stencil(descend, std::tie(x, r, p, q), sum));
    beta = square / before;
  }

  const double middle = x.get({n / 2, n / 2});
  if (runtime.rank() == 0) std::printf("%d iterations, residual %.17g, middle %.17g\n", iterations, square, middle);
}
