// Stencil and transpose of the Parallel Research Kernels.
#include <cmath>
#include <string>
#include <vector>

#include "common/app.hpp"

namespace prk {

namespace pt = parterre;
using pt::Index;
using Matrix = pt::Array<double, 2>;

struct Settings {
  std::string kernel;
  int size = 2000;
  int iterations = 10;
  int radius = 2;
  std::string shape = "star";
};

// The kernels are named types because nvcc keeps a lambda from being inlined on the host.

/// a(i, j) = i + slope * j.
struct Ramp {
  pt::View<double, 2> a;
  Index slope;

  PT_KERNEL void operator()(Index i, Index j) const { a(i, j) = static_cast<double>(i + slope * j); }
};

struct AddOne {
  pt::View<double, 2> a;

  PT_KERNEL void operator()(Index i, Index j) const { a(i, j) += 1; }
};

/// A `Radius` other than 0 is the radius, which lets the compiler unroll.
template <bool Star, int Radius>
struct ApplyStencil {
  pt::View<double, 2> out;
  pt::ReadOnlyView<double, 2> in;
  pt::ReadOnlyView<double, 2> weights;
  int given_radius;

  PT_KERNEL void operator()(Index i, Index j) const {
    const int radius = Radius > 0 ? Radius : given_radius;
    double sum = 0;
    for (int m = -radius; m <= radius; ++m) {
      if constexpr (Star) {
        sum += m == 0 ? weights(0, 0) * in(i, j) : weights(m, 0) * in(i + m, j) + weights(0, m) * in(i, j + m);
      } else {
        for (int k = -radius; k <= radius; ++k) sum += weights(m, k) * in(i + m, j + k);
      }
    }
    out(i, j) += sum;
  }
};

struct Magnitude {
  pt::ReadOnlyView<double, 2> a;

  PT_KERNEL double operator()(Index i, Index j) const { return pt::abs(a(i, j)); }
};

struct Accumulate {
  pt::View<double, 2> a, b;
  pt::ReadOnceView<double, 2> turned;

  PT_KERNEL void operator()(Index i, Index j) const {
    b(i, j) += turned(i, j);
    a(i, j) += 1;
  }
};

struct TransposeError {
  pt::ReadOnlyView<double, 2> b;
  Index size;
  double sweeps;

  PT_KERNEL double operator()(Index i, Index j) const {
    return pt::abs(b(i, j) - (static_cast<double>(size * i + j) * sweeps + sweeps * (sweeps - 1) / 2));
  }
};

double weight_at(int m, int k, int radius, bool star) {
  const int ring = std::max(std::abs(m), std::abs(k));
  const double sign = (std::abs(m) == ring ? m : k) > 0 ? 1 : -1;
  if (ring == 0 || m == -k || (star && m != 0 && k != 0)) return 0;
  if (star) return sign / (2.0 * ring * radius);
  return m == k ? sign / (4.0 * ring * radius) : sign / (4.0 * ring * (2 * ring - 1) * radius);
}

/// Indexed from -radius, with a copy on every rank.
Matrix make_weights(const pt::Template<2>& grid, int radius, bool star) {
  const Index side = Index{2} * radius + 1;
  Matrix weights(grid,
                 {.name = "weights", .extents = {side, side}, .align = {pt::collapsed}, .lower_bounds = {-radius}});
  std::vector<double> values;
  for (int m = -radius; m <= radius; ++m) {
    for (int k = -radius; k <= radius; ++k) values.push_back(weight_at(m, k, radius, star));
  }
  weights.assign(values);
  return weights;
}

/// The first sweep is not timed.
template <class Sweep>
apps::Report time_sweeps(const pt::Runtime& runtime, const pt::Nodes& nodes, const Settings& settings,
                         double work_per_sweep, const char* unit, const Sweep& sweep) {
  sweep();
  const double seconds = apps::seconds_for_steps(nodes, settings.iterations, [&](int count) {
    for (int done = 0; done < count; ++done) sweep();
  });
  apps::Report report = apps::start_report(runtime, nodes, seconds);
  report.add("kernel", settings.kernel);
  report.add("size", std::int64_t{settings.size});
  report.add("iterations", std::int64_t{settings.iterations});
  report.add("rate", 1e-6 * work_per_sweep * settings.iterations / seconds);
  report.add("unit", std::string(unit));
  return report;
}

template <bool Star, int Radius>
apps::Report run_stencil(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  const Index size = settings.size;
  const int radius = settings.radius;
  if (size <= Index{2} * radius) {
    throw pt::Error(pt::Error::Kind::misuse, "a grid of " + std::to_string(size) + " has no interior for the radius " +
                                                 std::to_string(radius) + "; use a --size above twice the --radius");
  }
  const pt::Template<2> grid = app.make_template<2>(runtime, {size, size});
  Matrix in(grid, {.name = "in", .shadow = apps::where_cut(grid, radius)});
  Matrix out(grid, {.name = "out"});
  const Matrix weights = make_weights(grid, radius, Star);
  const pt::Section<2> interior = grid.section({radius, size - radius}, {radius, size - radius});
  const ApplyStencil<Star, Radius> apply{out.view(), in.read_only_view(), weights.read_only_view(), radius};
  pt::forall(grid, Ramp{in.view(), 1});

  const double points = Star ? 4.0 * radius + 1 : (2.0 * radius + 1) * (2.0 * radius + 1);
  const auto cells = static_cast<double>(interior.size());
  apps::Report report = time_sweeps(runtime, grid.nodes(), settings, (2 * points + 1) * cells, "MFlop/s", [&] {
    pt::Exchange halo = pt::reflect_async(in, {.corners = !Star});
    pt::forall(interior.expand(apps::where_cut(grid, -radius)), apply, app.loop_options());
    halo.wait();
    pt::forall(interior.margin(apps::where_cut(grid, -radius)), apply, app.loop_options());
    pt::forall(grid, AddOne{in.view()}, app.loop_options());
  });
  const double mean = pt::reduce(interior, pt::ExactSum<double>{}, Magnitude{out.read_only_view()}) / cells;
  report.add("norm", mean);
  report.set_verified(std::abs(mean - 2.0 * (settings.iterations + 1.0)) <= 1e-8);
  return report;
}

apps::Report run_transpose(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  const Index size = settings.size;
  const pt::Template<2> grid = app.make_template<2>(runtime, {size, size});
  Matrix a(grid, {.name = "A"});
  Matrix b(grid, {.name = "B"});
  Matrix turned(grid, {.name = "A transposed"});
  pt::forall(grid, Ramp{a.view(), size});

  apps::Report report =
      time_sweeps(runtime, grid.nodes(), settings, 16.0 * static_cast<double>(size * size), "MB/s", [&] {
        pt::transpose(turned, a);
        pt::forall(grid, Accumulate{a.view(), b.view(), turned.read_once_view()}, app.loop_options());
      });
  const double error =
      pt::reduce(grid, pt::ExactSum<double>{}, TransposeError{b.read_only_view(), size, settings.iterations + 1.0});
  report.add("error", error);
  report.set_verified(error < 1e-8);
  return report;
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings) {
  if (settings.kernel == "transpose") return run_transpose(runtime, app, settings);
  if (settings.shape == "square") return run_stencil<false, 0>(runtime, app, settings);
  return settings.radius == 2 ? run_stencil<true, 2>(runtime, app, settings)
                              : run_stencil<true, 0>(runtime, app, settings);
}

}  // namespace prk

int main(int argc, char** argv) {
  prk::Settings settings;
  apps::App app("parterre-prk",
                "Stencil and transpose of the Parallel Research Kernels, verified against their closed forms.");
  app.flags().choice("kernel", settings.kernel, {"stencil", "transpose"}, "What to run");
  app.flags().number("--size", settings.size, 1, "The side of the square grid");
  app.flags().number("--iterations", settings.iterations, 1, "Timed sweeps");
  app.flags().number("--radius", settings.radius, 1, "Of the stencil");
  app.flags().choice("--shape", settings.shape, {"star", "square"}, "Of the stencil");
  app.add_loop_flags();
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) { return prk::run(runtime, app, settings); });
}
