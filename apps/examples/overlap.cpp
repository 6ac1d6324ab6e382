// Jacobi sweeps on a periodic grid, which compute the interior while the halo travels.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;
using pt::Index;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  pt::Template<2> grid(runtime, {256, 256});
  pt::Array<double, 2> u(grid, {.shadow = 1, .boundary = pt::Boundary::periodic()});
  pt::Array<double, 2> next(grid, {.shadow = 1, .boundary = pt::Boundary::periodic()});
  u.set({0, 0}, 1.0);

  for (int step = 0; step < 10; ++step) {
    auto in = u.read_only_view();
    auto out = next.view();
    auto average = [=] PT_KERNEL(Index i, Index j) {
      double around = in(i - 1, j) + in(i + 1, j) + in(i, j - 1) + in(i, j + 1);
      out(i, j) = 0.25 * around;
    };
    auto halo = pt::reflect_async(u);
    pt::forall(grid.section().expand(-1), average);
    halo.wait();
    pt::forall(grid.section().margin(-1), average);
    std::swap(u, next);
  }

  auto [total, peak] = pt::reduce(u, std::tuple(pt::Sum<double>{}, pt::Max<double>{}));
  if (runtime.rank() == 0) std::printf("total %g, peak %.17g\n", total, peak);
}
