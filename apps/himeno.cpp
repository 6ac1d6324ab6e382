// Ryutaro Himeno's Poisson benchmark: Jacobi sweeps of a 19-point stencil over fourteen float arrays.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/app.hpp"

namespace himeno {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<float, 3>;

struct Size {
  std::string_view name;
  Index side;  // the grid is side x side x 2 side, edges included
};
constexpr std::array<Size, 5> sizes{{{"XS", 32}, {"S", 64}, {"M", 128}, {"L", 256}, {"XL", 512}}};

/// Residuals computed with one rounding per operation, and summed in double.
struct Reference {
  std::string_view size;
  int sweeps;
  double gosa;
};
constexpr std::array<Reference, 6> references{{{"XS", 3, 6.2297964145e-03},
                                               {"S", 3, 3.2967939308e-03},
                                               {"M", 3, 1.6934588088e-03},
                                               {"L", 3, 8.6068623213e-04},
                                               {"XS", 100, 2.3171589182e-03},
                                               {"S", 100, 2.1475044990e-03}}};

std::optional<bool> verify(std::string_view size, int sweeps, double gosa) {
  for (const Reference& known : references) {
    if (known.size == size && known.sweeps == sweeps) return std::abs(gosa - known.gosa) <= 1e-9 * known.gosa;
  }
  return std::nullopt;
}

// The kernels are named types because nvcc keeps a lambda from being inlined on the host.

struct StartPressure {
  pt::View<float, 3> p;
  Index last;

  PT_KERNEL void operator()(Index i, Index j, Index k) const {
    p(i, j, k) = static_cast<float>(i * i) / static_cast<float>(last * last);
  }
};

struct Sweep {
  pt::ReadOnceView<float, 3> a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, bnd, wrk1;
  pt::ReadOnlyView<float, 3> p;
  pt::View<float, 3> next;

  PT_KERNEL double operator()(Index i, Index j, Index k) const {
    const Index at = a0.offset(i, j, k);  // the coefficients are all laid out alike
    const float s =
        a0.at_offset(at) * p(i + 1, j, k) + a1.at_offset(at) * p(i, j + 1, k) + a2.at_offset(at) * p(i, j, k + 1) +
        b0.at_offset(at) * (p(i + 1, j + 1, k) - p(i + 1, j - 1, k) - p(i - 1, j + 1, k) + p(i - 1, j - 1, k)) +
        b1.at_offset(at) * (p(i, j + 1, k + 1) - p(i, j - 1, k + 1) - p(i, j + 1, k - 1) + p(i, j - 1, k - 1)) +
        b2.at_offset(at) * (p(i + 1, j, k + 1) - p(i - 1, j, k + 1) - p(i + 1, j, k - 1) + p(i - 1, j, k - 1)) +
        c0.at_offset(at) * p(i - 1, j, k) + c1.at_offset(at) * p(i, j - 1, k) + c2.at_offset(at) * p(i, j, k - 1) +
        wrk1.at_offset(at);
    const float centre = p(i, j, k);
    const float change = (s * a3.at_offset(at) - centre) * bnd.at_offset(at);
    next(i, j, k) = centre + 0.8F * change;
    return static_cast<double>(change) * static_cast<double>(change);
  }
};

class Solver {
 public:
  Solver(const pt::Template<3>& grid, const pt::LoopOptions& options)
      : Solver(grid, options,
               grid.section({1, grid.extents()[0] - 1}, {1, grid.extents()[1] - 1}, {1, grid.extents()[2] - 1})) {}

  /// Writes the next pressure and returns the residual. Cells that need no halo are swept while it travels.
  double sweep() {
    const auto once = [&](int k) { return coefficients_[k].read_once_view(); };
    const Sweep body{once(0),
                     once(1),
                     once(2),
                     once(3),
                     once(4),
                     once(5),
                     once(6),
                     once(7),
                     once(8),
                     once(9),
                     once(10),
                     once(11),
                     p_.read_only_view(),
                     next_.view()};
    pt::Exchange halo = pt::reflect_async(p_);
    gosa_.add(interior_, body, options_);
    halo.wait();
    gosa_.add(margin_, body, options_);
    return gosa_.result();
  }

  void advance() { std::swap(p_, next_); }

 private:
  Solver(const pt::Template<3>& grid, const pt::LoopOptions& options, const pt::Section<3>& inner)
      : options_(options),
        interior_(inner.expand(apps::where_cut(grid, -1))),
        margin_(inner.margin(apps::where_cut(grid, -1))),
        p_(grid, {.name = "p", .shadow = apps::where_cut(grid, 1)}),
        next_(grid, {.name = "wrk2", .shadow = apps::where_cut(grid, 1)}),
        gosa_(grid.nodes(), {}) {
    // In the order of Sweep's members.
    const std::array<std::pair<const char*, float>, 12> start{{{"a0", 1},
                                                               {"a1", 1},
                                                               {"a2", 1},
                                                               {"a3", 1.0F / 6},
                                                               {"b0", 0},
                                                               {"b1", 0},
                                                               {"b2", 0},
                                                               {"c0", 1},
                                                               {"c1", 1},
                                                               {"c2", 1},
                                                               {"bnd", 1},
                                                               {"wrk1", 0}}};
    for (const auto& [name, value] : start)
      coefficients_.emplace_back(grid, pt::ArrayOptions{.name = name}).fill(value);
    for (Field* pressure : {&p_, &next_}) pt::forall(grid, StartPressure{pressure->view(), grid.extents()[0] - 1});
  }

  pt::LoopOptions options_;
  pt::Iterations<3> interior_;
  pt::Iterations<3> margin_;
  Field p_;
  Field next_;
  std::vector<Field> coefficients_;
  pt::Reduction<pt::Sum<double>> gosa_;
};

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const std::string& size, int sweeps) {
  const Index side = std::ranges::find(sizes, size, &Size::name)->side;
  const pt::Template<3> grid = app.make_template<3>(runtime, {side, side, 2 * side});
  Solver solver(grid, app.loop_options());
  double gosa = solver.sweep();  // plans the exchange and loads the kernels; the first timed sweep repeats it
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    for (int done = 0; done < sweeps; ++done, solver.advance()) gosa = solver.sweep();
  });

  const auto cells = static_cast<double>((side - 2) * (side - 2) * (2 * side - 2));
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", size);
  report.add("iterations", std::int64_t{sweeps});
  report.add("gosa", gosa);
  report.add("gflops", 34e-9 * cells * sweeps / seconds);
  report.add("array_bytes", 14 * side * side * 2 * side * Index{sizeof(float)});
  apps::add_memory(report, runtime);
  report.set_verified(verify(size, sweeps, gosa));
  return report;
}

}  // namespace himeno

int main(int argc, char** argv) {
  std::string size = "M";
  int sweeps = 3;
  std::string engine = "loop";
  apps::App app(
      "parterre-himeno",
      "Himeno's Poisson benchmark. The residual is verified for 3 iterations of XS to L, and 100 of XS and S.");
  app.flags().choice("--size", size, {"XS", "S", "M", "L", "XL"}, "From 32x32x64 to 512x512x1024");
  app.flags().number("--iterations", sweeps, 1, "Jacobi sweeps");
  app.flags().choice("--engine", engine, {"loop"}, "How the sweep is written");
  app.add_loop_flags();
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    apps::Report report = himeno::run(runtime, app, size, sweeps);
    report.add("engine", engine);
    return report;
  });
}
