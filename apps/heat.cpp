// Heat diffusion in doubles: a five-point stencil in two dimensions, and a seven-point one in three.
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "common/app.hpp"

namespace heat {

namespace pt = parterre;
using pt::Index;

struct Settings {
  std::vector<Index> size{512, 512};
  int steps = 100;
  std::string engine = "loop";
  std::string border = "skip";
  std::string fuse = "auto";
};

/// Scrambles a seed with a cell's global indices.
template <class... Indices>
PT_KERNEL std::uint64_t scramble(std::uint64_t seed, Indices... index) {
  const auto stir = [](std::uint64_t bits) {
    bits *= 0x9E3779B97F4A7C15ULL;
    return bits ^ (bits >> 32);
  };
  ((seed = stir(seed + static_cast<std::uint64_t>(index) + 1)), ...);
  return stir(seed);
}

// The kernels are named types because nvcc keeps a lambda from being inlined on the host.

template <int N>
struct Randomise {
  pt::View<double, N> u;

  template <class... Indices>
  PT_KERNEL void operator()(Indices... index) const {
    u(index...) = static_cast<double>(scramble(0, index...) >> 11) * 0x1p-53;
  }
};

/// Summed as integers, so that the checksum depends on every bit of every cell but not on the order.
template <int N>
struct HashCell {
  pt::ReadOnceView<double, N> u;

  template <class... Indices>
  PT_KERNEL std::uint64_t operator()(Indices... index) const {
    const double value = u(index...);
    std::uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return scramble(bits, index...);
  }
};

template <int N>
struct Diffuse {
  pt::ReadOnlyView<double, N> u;
  pt::View<double, N> next;

  PT_KERNEL void operator()(Index i, Index j) const {
    next(i, j) = 0.125 * ((u(i - 1, j) + u(i + 1, j)) + (u(i, j - 1) + u(i, j + 1))) + 0.5 * u(i, j);
  }

  PT_KERNEL void operator()(Index i, Index j, Index k) const {
    const double around =
        ((u(i - 1, j, k) + u(i + 1, j, k)) + (u(i, j - 1, k) + u(i, j + 1, k))) + (u(i, j, k - 1) + u(i, j, k + 1));
    next(i, j, k) = 0.125 * around + 0.25 * u(i, j, k);
  }
};

template <int N>
struct Clear {
  pt::View<double, N> next;

  template <class... Indices>
  PT_KERNEL void operator()(Indices... index) const {
    next(index...) = 0;
  }
};

/// The section whose range in dimension d is `range(d)`.
template <int N, class RangeOf>
pt::Section<N> section_by(const pt::Template<N>& grid, const RangeOf& range) {
  if constexpr (N == 2) {
    return grid.section(range(0), range(1));
  } else {
    return grid.section(range(0), range(1), range(2));
  }
}

template <int N>
class Solver {
 public:
  Solver(const pt::Template<N>& grid, const std::string& border, const pt::LoopOptions& options)
      : grid_(grid),
        options_(options),
        wraps_(border == "wrap"),
        updates_edges_(wraps_ || border == "src-zero"),
        clears_edges_(border == "dst-zero"),
        interior_(updated().expand(apps::where_cut(grid, -1))),
        margin_(updated().margin(apps::where_cut(grid, -1))),
        between_ranks_{.width = apps::where_cut(grid, 1), .corners = false},
        within_rank_{.width = apps::where_cut(grid, 0, 1), .corners = false},
        u_(make_array("u")),
        next_(make_array("next")) {}

  void restart() {
    for (auto* array : {&u_, &next_}) pt::forall(grid_, Randomise<N>{array->view()});
    steps_done_ = 0;
  }

  /// Cells that need nothing from other ranks are updated while the halo travels.
  void step() {
    const Diffuse<N> body{u_.read_only_view(), next_.view()};
    if (wraps_) pt::reflect(u_, within_rank_);
    pt::Exchange halo = pt::reflect_async(u_, between_ranks_);
    pt::forall(interior_, body, options_);
    halo.wait();
    pt::forall(margin_, body, options_);
    if (clears_edges_ && steps_done_ < 2) clear_edges();  // after that, both buffers keep their zeros
    std::swap(u_, next_);
    ++steps_done_;
  }

  [[nodiscard]] std::uint64_t checksum() const {
    return pt::reduce(grid_, pt::Sum<std::uint64_t>{}, HashCell<N>{u_.read_once_view()});
  }

 private:
  [[nodiscard]] pt::Section<N> updated() const {
    const Index rim = updates_edges_ ? 0 : 1;
    return section_by(grid_, [&](int d) { return pt::Range{rim, grid_.extents()[d] - rim}; });
  }

  /// Shadows start as zero, and those beyond the ends stay so unless they wrap: that is the src-zero border.
  [[nodiscard]] pt::Array<double, N> make_array(const char* name) const {
    return pt::Array<double, N>(grid_, {.name = name,
                                        .shadow = apps::where_cut(grid_, 1, updates_edges_ ? 1 : 0),
                                        .boundary = wraps_ ? pt::Boundary::periodic() : pt::Boundary::none()});
  }

  void clear_edges() {
    for (int axis = 0; axis < N; ++axis) {
      for (const Index edge : {Index{0}, grid_.extents()[axis] - 1}) {
        const auto face = section_by(grid_, [&](int d) { return d == axis ? pt::Slice(edge) : pt::Slice(pt::all); });
        pt::forall(face, Clear<N>{next_.view()});
      }
    }
  }

  pt::Template<N> grid_;
  pt::LoopOptions options_;
  bool wraps_;
  bool updates_edges_;
  bool clears_edges_;
  pt::Iterations<N> interior_;
  pt::Iterations<N> margin_;
  pt::ReflectOptions between_ranks_;
  pt::ReflectOptions within_rank_;
  pt::Array<double, N> u_;
  pt::Array<double, N> next_;
  int steps_done_ = 0;
};

std::string hexadecimal(std::uint64_t bits) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, bits);
  return digits.data();
}

template <int N>
apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Settings& settings, const pt::Point<N>& size) {
  const pt::Template<N> grid = app.make_template(runtime, size);
  Solver<N> solver(grid, settings.border, app.loop_options());
  solver.step();  // plans the exchange and loads the kernels
  solver.restart();
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    for (int done = 0; done < settings.steps; ++done) solver.step();
  });

  Index cells = 1;
  for (const Index extent : size) cells *= extent;
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", settings.size);
  report.add("steps", std::int64_t{settings.steps});
  report.add("border", settings.border);
  report.add("engine", settings.engine);
  report.add("fuse", std::int64_t{1});
  report.add("gcells_per_second", 1e-9 * static_cast<double>(cells) * settings.steps / seconds);
  report.add("checksum", hexadecimal(solver.checksum()));
  report.add("array_bytes", 2 * cells * Index{sizeof(double)});
  apps::add_memory(report, runtime);
  report.set_verified(std::nullopt);
  return report;
}

}  // namespace heat

int main(int argc, char** argv) {
  heat::Settings settings;
  apps::App app("parterre-heat", "Heat diffusion in two or three dimensions, from pseudo-random values.");
  app.flags().extents("--size", settings.size, 2, 3, "The grid, edges included");
  app.flags().number("--steps", settings.steps, 0, "Time steps");
  app.flags().choice("--engine", settings.engine, {"loop"}, "How the step is written");
  app.flags().choice("--border", settings.border, {"skip", "src-zero", "dst-zero", "wrap"},
                     "At the edges: keep the value, read zeros beyond, write zero, or wrap around");
  app.flags().choice("--fuse", settings.fuse, {"auto", "1"}, "Steps per pass over memory; the loop engine does 1");
  app.add_loop_flags();
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    const auto& size = settings.size;
    return size.size() == 2 ? heat::run<2>(runtime, app, settings, {size[0], size[1]})
                            : heat::run<3>(runtime, app, settings, {size[0], size[1], size[2]});
  });
}
