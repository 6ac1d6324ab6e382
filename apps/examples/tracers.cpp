// A line of tracers goes once around a vortex, by the midpoint rule, and leaves dye along its way.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv);
  pt::Template<2> grid(runtime, {65, 65});
  pt::ComponentArray<double, 2> velocity(grid, 2, {.name = "velocity", .shadow = 1});
  pt::tabulate(velocity[0], [](auto /*i*/, auto j) { return 32.0 - j; });
  pt::tabulate(velocity[1], [](auto i, auto /*j*/) { return i - 32.0; });
  pt::Array<double, 2> dye(grid, {.name = "dye"});

  enum : std::uint8_t { u, v, start_i, start_j, mass };
  pt::Points<2> tracers(grid, {.name = "tracers", .values = {"u", "v", "start_i", "start_j", "mass"}});
  tracers.insert({{32, 40}, {32, 50}, {32, 60}});
  tracers.update([](auto p) { p.value(mass) = 1 + p.id(); });

  const int steps = 200;
  const double dt = 2 * std::numbers::pi / steps;
  for (int step = 0; step < steps; ++step) {
    pt::interpolate(tracers, u, velocity);
    tracers.update([=](auto p) {
      for (int d = 0; d < 2; ++d) {
        p.value(start_i + d) = p.position(d);
        p.position(d) += dt / 2 * p.value(u + d);
      }
    });
    pt::interpolate(tracers, u, velocity);
    tracers.update([=](auto p) {
      for (int d = 0; d < 2; ++d) p.position(d) = p.value(start_i + d) + dt * p.value(u + d);
    });
    pt::deposit(dye, tracers, mass);
  }

  pt::Array<double, 2> table(pt::Template<2>(runtime, {tracers.size(), 2}));
  tracers.copy_to(table);
  const double i = table.get({2, 0});
  const double j = table.get({2, 1});
  const double total = pt::reduce(dye, pt::ExactSum<double>{});
  if (runtime.rank() == 0) std::printf("the last is at %.17g %.17g with dye of %.17g\n", i, j, total);
}
