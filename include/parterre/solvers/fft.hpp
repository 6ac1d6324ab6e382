// Fourier, cosine and sine transforms of distributed arrays.
#pragma once

#include <complex>
#include <parterre/core/gmove.hpp>
#include <parterre/core/stencil/arguments.hpp>
#include <parterre/solvers/check_grid.hpp>
#include <parterre/solvers/transform.hpp>

namespace parterre {

/// What an Fft computes, and where it leaves the spectrum.
struct FftOptions {
  /// One for all dimensions, or one for each. The default is `fourier`.
  std::vector<Transform> kinds{};
  /// Leaves the spectrum on the ranks that computed it, which saves the transposes back. Its indices stay as they are.
  bool transposed = false;
};

namespace detail {

/// A way to cut the spectrum, and the dimensions that are transformed there.
struct FftStage {
  /// Empty for the field's own cuts.
  std::vector<Index> parts{};
  std::vector<int> dimensions{};
};

/// The order of the dimensions is fixed, so that the bits do not depend on the cuts.
struct FftLayouts {
  /// Throws on bad options.
  FftLayouts(const Dims<Index>& field_extents, const Dims<Index>& field_parts, const FftOptions& options,
             bool is_field_complex, bool is_spectrum_complex);

  std::vector<Transform> kinds;
  /// Of the spectrum.
  Dims<Index> extents;
  /// The dimension along which a real field becomes complex, before the first stage's; -1 if there is none.
  int halved = -1;
  std::vector<FftStage> stages;
};

/// For a rank's cells of a work array, so that the rows of a line fall into different sets of a CPU's cache.
std::vector<Index> padded_strides(const Dims<Index>& extents, Index element_bytes, bool is_on_host);

}  // namespace detail

/// A plan to transform fields of `T` on a template into spectra of `S`, and back. Both are float or double, or complex
/// numbers of the same. A real field with a complex spectrum keeps only the n / 2 + 1 lowest wavenumbers along the last
/// dimension of the kind `fourier`. Results have the same bits on any rank count and back end.
template <class T, int N, class S = std::complex<typename detail::PartOf<T>::type>>
class Fft {
  using Real = typename detail::PartOf<T>::type;
  static constexpr bool halves = !std::is_same_v<T, S>;
  static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>, "an Fft takes float or double numbers");
  static_assert(!halves || std::is_same_v<S, std::complex<T>>, "a spectrum has the field's type, or is complex");

 public:
  /// Collective over the template's nodes, which alone may make it. No dimension may be cyclic. The plan keeps work
  /// memory for up to two spectra.
  explicit Fft(const Template<N>& grid, const FftOptions& options = {})
      : layouts_(detail::to_dims(grid.extents()), detail::to_dims(grid.parts()), options, detail::ComplexNumber<T>,
                 detail::ComplexNumber<S>),
        grid_(grid) {
    for (int d = 0; d < N; ++d) std::ignore = grid.local_range(d);  // throws for a cyclic one
    const Accelerator device = grid.nodes().accelerator();
    for (const detail::FftStage& stage : layouts_.stages) {
      Stage& made = stages_.emplace_back(Stage{grid_of(stage, detail::to_point<N>(layouts_.extents))});
      for (const int d : stage.dimensions) made.passes.push_back(make_passes(device, d, detail::ComplexNumber<S>));
    }
    if constexpr (halves) halving_.push_back(make_passes(device, layouts_.halved, false));
    allocate(device.backend() == Backend::host);
  }

  /// The template on which to create spectra.
  [[nodiscard]] Template<N> spectrum_grid() const { return stages_.back().grid; }

  /// Collective. A profile on spectrum_grid() for stencils: the wavenumber of each index along a dimension, in radians
  /// per cell. It is 0 along a dimension that is not transformed.
  [[nodiscard]] Array<Real, 1> wavenumbers(int dimension) const {
    const int d = detail::checked_dimension(dimension, N);
    const std::vector<double> numbers =
        detail::wavenumbers_of(layouts_.kinds[d], grid_.extents()[d], layouts_.extents[d]);
    Array<Real, 1> profile(spectrum_grid(), {.name = "wavenumbers", .align = {{.dimension = d}}});
    profile.assign(std::vector<Real>(numbers.begin(), numbers.end()));
    return profile;
  }

  /// Collective, and ordered with the queue. Does not normalise. The two may be one array.
  void forward(Array<S, N>& spectrum, const Array<T, N>& field) {
    check("Fft::forward", field, spectrum);
    const auto at = [&](std::size_t k) -> Array<S, N>& { return k + 1 == stages_.size() ? spectrum : work(k); };
    const Array<S, N>* from = nullptr;
    if constexpr (halves) {
      if (!moved_field_.empty()) gmove(moved_field_[0], field);
      halving_[0].forward.run(at(0), moved_field_.empty() ? field : moved_field_[0]);
      from = &at(0);
    } else {
      from = &field;
    }
    for (std::size_t k = 0; k < stages_.size(); ++k) {
      if (k > 0) gmove(at(k), *std::exchange(from, &at(k)));
      for (const Passes& pass : stages_[k].passes) pass.forward.run(at(k), *std::exchange(from, &at(k)));
    }
    if (from != &spectrum) gmove(spectrum, *from);
  }

  /// Collective. The inverse of forward, so it normalises. It leaves the spectrum as it is, unless the two are one.
  void backward(Array<T, N>& field, const Array<S, N>& spectrum) {
    check("Fft::backward", field, spectrum);
    const auto at = [&](std::size_t k) -> Array<S, N>& {
      if constexpr (halves) {
        return work(k);
      } else {
        return k == 0 ? field : work(k);
      }
    };
    const Array<S, N>* from = &spectrum;
    for (std::size_t k = stages_.size(); k-- > 0;) {
      if (k + 1 < stages_.size()) gmove(at(k), *std::exchange(from, &at(k)));
      for (auto pass = stages_[k].passes.rbegin(); pass != stages_[k].passes.rend(); ++pass)
        pass->backward.run(at(k), *std::exchange(from, &at(k)));
    }
    if constexpr (halves) {
      halving_[0].backward.run(moved_field_.empty() ? field : moved_field_[0], *from);
      if (!moved_field_.empty()) gmove(field, moved_field_[0]);
    } else if (from != &field) {
      gmove(field, *from);
    }
  }

 private:
  struct Passes {
    detail::LineTransform forward;
    detail::LineTransform backward;
  };

  struct Stage {
    Template<N> grid;
    std::vector<Passes> passes{};
    /// Has one array, unless the caller's serve.
    std::vector<Array<S, N>> work{};
  };

  [[nodiscard]] Array<S, N>& work(std::size_t stage) { return stages_[stage].work[0]; }

  void check(const char* call, const Array<T, N>& field, const Array<S, N>& spectrum) const {
    detail::check_grid(call, field, grid_, "the template of the plan");
    detail::check_grid(call, spectrum, spectrum_grid(), "the plan's spectrum_grid()");
  }

  [[nodiscard]] Passes make_passes(const Accelerator& device, int d, bool is_field_complex) const {
    const auto make = [&](bool is_backward) {
      return detail::LineTransform(device, {layouts_.kinds[d], grid_.extents()[d], d, N, sizeof(Real) == 4,
                                            is_field_complex, detail::ComplexNumber<S>, is_backward});
    };
    return {make(false), make(true)};
  }

  [[nodiscard]] Template<N> grid_of(const detail::FftStage& stage, const Point<N>& extents) const {
    if (stage.parts.empty() && extents == grid_.extents()) return grid_;
    if (stage.parts.empty()) return Array<bool, N>(grid_, {.extents = {extents.begin(), extents.end()}}).grid();
    const Point<N> first = grid_.lower_bounds();
    // A single line goes to the first rank.
    const Format format = N == 1 ? block(extents[0]) : balanced();
    return {Nodes(grid_.nodes(), stage.parts), extents, {format}, {.lower_bounds = {first.begin(), first.end()}}};
  }

  /// The stages take turns in two buffers.
  void allocate(bool is_on_host) {
    const std::size_t last = stages_.size() - 1;
    const auto needs_work = [&](std::size_t k) {
      const bool has_passes = !stages_[k].passes.empty();
      return (k > 0 || halves) ? k < last || has_passes : k < last && has_passes;
    };
    const auto strides_of = [&](const Template<N>& grid, Index bytes) {
      return detail::padded_strides(detail::to_dims(grid.local_extents()), bytes, is_on_host);
    };
    const auto size_of = [&](const Template<N>& grid, Index bytes) {
      return strides_of(grid, bytes)[0] * grid.local_extents()[0];
    };
    const bool moves_field = halves && !layouts_.stages[0].parts.empty();
    const Template<N> moved = moves_field ? grid_of(layouts_.stages[0], grid_.extents()) : grid_;
    const Nodes row(grid_.nodes(), {grid_.nodes().size()});
    for (std::size_t buffer = 0; buffer < 2; ++buffer) {
      std::vector<Index> sizes(row.size());
      Index& own = sizes[row.rank()];
      own = moves_field && buffer == 1 ? size_of(moved, sizeof(T)) / 2 + 1 : 1;
      for (std::size_t k = buffer; k <= last; k += 2)
        own = std::max(own, needs_work(k) ? size_of(stages_[k].grid, sizeof(S)) : 0);
      all_reduce(row, sizes, Sum<Index>{});
      buffers_.emplace_back(Template<1>(row, {all_reduce(row, own, Sum<Index>{})}, {gblock(sizes)}),
                            ArrayOptions{.name = "FFT buffer"});
    }
    const auto wrap = [&]<class U>(std::vector<Array<U, N>>& place, const Template<N>& grid, std::size_t buffer) {
      const LocalCells<S, 1> cells = buffers_[buffer].local();
      constexpr Index each = std::is_same_v<U, S> ? 1 : 2;
      const bool has_address = cells.data != nullptr;
      place.push_back(
          Array<U, N>::wrap(grid,
                            {reinterpret_cast<U*>(cells.data), each * cells.extents[0], strides_of(grid, sizeof(U)),
                             has_address ? nullptr : cells.native, has_address ? 0 : each * cells.native_offset},
                            {.name = "FFT work"}));
    };
    for (std::size_t k = 0; k <= last; ++k) {
      if (needs_work(k)) wrap(stages_[k].work, stages_[k].grid, k % 2);
    }
    if (moves_field) wrap(moved_field_, moved, 1);
  }

  detail::FftLayouts layouts_;
  Template<N> grid_;
  std::vector<Array<S, 1>> buffers_;
  std::vector<Stage> stages_;
  // For a real field with a complex spectrum. Each has at most one entry.
  std::vector<Passes> halving_;
  /// With whole lines along the halved dimension.
  std::vector<Array<T, N>> moved_field_;
};

}  // namespace parterre
