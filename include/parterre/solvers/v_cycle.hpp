// The levels of a Multigrid, and a cycle through them.
#pragma once

#include <parterre/core/gmove.hpp>
#include <parterre/solvers/domain.hpp>

namespace parterre::detail {

/// For each face of a level whose cells are `ratio` of the `finest` wide: what the sum of the finer faces that it
/// covers is multiplied by. On the finest level, the same for the conductivity.
std::vector<double> face_factors(const BoxAxis& axis, Index finest, Index ratio);
/// Of Jacobi's method, for each sweep.
std::vector<double> smoothing_weights(int sweeps, int dimensions);

/// On every `stride`-th index of `base`: its cells, or its faces across a dimension.
template <class T, int N>
Array<T, N> make_level_array(const Template<N>& base, Index stride, const std::vector<BoxAxis>& box, Index width,
                             int across = -1) {
  std::vector<Index> extents(N);
  std::vector<Index> shadow(N);
  std::vector<Boundary> boundary(N);
  for (int d = 0; d < N; ++d) {
    extents[d] = (base.extents()[d] + stride - 1) / stride + (d == across && !box[d].wraps() ? 1 : 0);
    shadow[d] = base.parts()[d] > 1 || box[d].wraps() ? width : 1;
    boundary[d] = box[d].wraps() ? Boundary::periodic() : Boundary::fixed(T{0});
  }
  return Array<T, N>(
      base,
      {.name = "multigrid", .extents = extents, .align = {{.stride = stride}}, .shadow = shadow, .boundary = boundary});
}

/// `mass u + sum of face (u - neighbour)`, with 0 beyond a wall. Face i lies below cell i.
template <class T, int N>
struct DiffusionOperator {
  DiffusionOperator(const Template<N>& base, Index stride, const std::vector<BoxAxis>& box, Index width)
      : mass(make_level_array<T>(base, stride, box, width)),
        faces(for_each_axis<N>([&](int d) { return make_level_array<T>(base, stride, box, width, d); })) {}

  /// The mass for -1.
  Array<T, N>& operator[](int d) { return d < 0 ? mass : faces[d]; }

  /// By face_factors().
  void scale_faces(int d, const std::vector<double>& factors) {
    const auto kernel = [d, table = Table(std::vector<T>(factors.begin(), factors.end()))](auto face) {
      face(Point<N>::filled(0)) *= lookup(table, face.index(d));
    };
    run_stencil(kernel, std::tie(faces[d]), {.name = "MG set-up"});
  }

  Array<T, N> mass;
  std::array<Array<T, N>, N> faces;
};

/// In a kernel on the coarse grid: the sum of `term(offsets)` over the fine cells of `extents` that a cell covers.
/// Along the dimension `across`, only the first is taken.
template <int N, class Coarse, class Term>
PT_INLINE auto sum_over_children(const Coarse& coarse, const Point<N>& extents, int across, const Term& term) {
  auto sum = coarse.local(typename Coarse::value_type{0});
  PT_UNROLL_ALL
  for (int child = 0; child < 1 << N; ++child) {
    if (across >= 0 && (child >> across) % 2 == 1) continue;
    auto offsets = Point<N>::filled(0);
    auto exists = coarse.local(true);
    for (int d = 0; d < N; ++d) {
      offsets[d] = (child >> d) % 2;
      if (offsets[d] == 1) exists = exists && coarse.index(d) < extents[d] / 2;
    }
    sum += where(exists, term(offsets), typename Coarse::value_type{0});
  }
  return sum;
}

template <class T, int N>
class VCycle {
 public:
  VCycle(const Template<N>& grid, const std::vector<BoxAxis>& box, int sweeps)
      : box_(box),
        sweeps_(sweeps),
        weights_(table_of(smoothing_weights(sweeps, N), 1)),
        kept_(table_of(std::vector(sweeps, 1.0), 0)) {
    // This lets the sweeps run as one pass.
    const Index width = std::max(sweeps, 3);
    const Nodes row(grid.nodes(), {grid.nodes().size()});
    Template<N> base = grid;
    for (Index ratio = 1, stride = 1;; ratio *= 2, stride *= 2) {
      const Array<T, N>& u = levels_.emplace_back(base, stride, ratio, box, width).u;
      const Index cells = u.section().size();
      if (base.nodes().size() > 1 && cells < least_cells_per_rank * base.nodes().size()) {
        base = Template<N>(row.section({0, std::max<Index>(cells / (4 * least_cells_per_rank), 1)}), u.extents());
        levels_.emplace_back(base, stride = 1, ratio, box, width);
      }
      if (cells == 1) break;
    }
  }

  // Of the finest level.
  [[nodiscard]] DiffusionOperator<T, N>& coefficients() { return levels_.front().coefficients; }
  [[nodiscard]] Array<T, N>& right() { return levels_.front().right; }
  [[nodiscard]] const Array<T, N>& solution() const { return levels_.front().u; }

  /// From the finest coefficients.
  void set_up() {
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      Level& level = levels_[k];
      for (int d = -1; k > 0 && d < N; ++d) {
        Level& above = levels_[k - 1];
        if (level.ratio == above.ratio) {
          gmove(level.coefficients[d], above.coefficients[d]);
          continue;
        }
        coarsen(level.coefficients[d], above.coefficients[d], above.u.extents(), d);
        if (d >= 0) level.coefficients.scale_faces(d, face_factors(box_[d], solution().extents()[d], level.ratio));
      }
      const auto invert = [](auto inverse, auto mass, auto... faces) {
        const auto here = Point<N>::filled(0);
        auto sum = mass.local(mass(here));
        int d = 0;
        ((sum += faces(here) + faces(along<N>(d++))), ...);
        inverse(here) = where(sum >= std::numeric_limits<T>::min(), 1 / sum, T{0});
      };
      run_stencil(invert,
                  tie_with(std::tie(level.inverse, std::as_const(level.coefficients.mass)), level.coefficients.faces),
                  {.name = "MG set-up"});
    }
  }

  /// From 0, on level `k` and the coarser ones.
  void run(std::size_t k = 0) {
    Level& level = levels_[k];
    if (!level.is_member) return;
    if (k + 1 == levels_.size()) {
      smooth_from_zero(level, sweeps_);
      return;
    }
    Level& next = levels_[k + 1];
    if (next.ratio == level.ratio) {
      gmove(next.right, level.right);
      run(k + 1);
      gmove(level.u, next.u);
      return;
    }
    smooth_from_zero(level, sweeps_ + 1);
    const auto gather = [cells = level.u.extents()](auto coarse, auto scaled, auto inverse) {
      coarse(Point<N>::filled(0)) = sum_over_children(coarse, cells, -1, [&](const Point<N>& at) PT_INLINE_LAMBDA {
        return where(finer(inverse)(at) > 0, finer(scaled)(at) / finer(inverse)(at), T{0});
      });
    };
    run_stencil(gather, std::tie(next.right, std::as_const(level.u), std::as_const(level.inverse)),
                {.name = "MG restrict"});
    run(k + 1);
    const auto correct = [](auto u, auto smoothed, auto coarse) {
      const auto here = Point<N>::filled(0);
      u(here) = smoothed(here) + coarser(coarse)(here);
    };
    run_stencil(correct, std::tie(level.u, std::as_const(level.spare), std::as_const(next.u)), {.name = "MG prolong"});
    smooth(level, 0, sweeps_);
  }

 private:
  /// A level with fewer moves to fewer ranks, where it needs fewer messages.
  static constexpr Index least_cells_per_rank = 1024;

  struct Level {
    Level(const Template<N>& base, Index stride, Index cells_ratio, const std::vector<BoxAxis>& box, Index width)
        : ratio(cells_ratio),
          is_member(base.nodes().is_member()),
          coefficients(base, stride, box, width),
          inverse(make_level_array<T>(base, stride, box, width)),
          right(make_level_array<T>(base, stride, box, width)),
          u(make_level_array<T>(base, stride, box, width)),
          spare(make_level_array<T>(base, stride, box, width)) {}

    /// How many of the finest cells its own are wide. Two levels in a row have the same if the second has fewer ranks.
    Index ratio;
    bool is_member;
    DiffusionOperator<T, N> coefficients;
    /// Of the diagonal, or 0 where that is 0.
    Array<T, N> inverse;
    Array<T, N> right, u, spare;
  };

  static Table<T> table_of(const std::vector<double>& numbers, T last) {
    std::vector<T> entries(numbers.begin(), numbers.end());
    entries.push_back(last);
    return Table<T>(entries);
  }

  /// Sums the cells, or the faces across a dimension. After an odd number of cells, the last face is one back.
  static void coarsen(Array<T, N>& to, const Array<T, N>& from, const Point<N>& cells, int across) {
    const auto kernel = [cells, across, d = std::max(across, 0)](auto coarse, auto fine) {
      coarse(Point<N>::filled(0)) = sum_over_children(coarse, cells, across, [&](Point<N> at) PT_INLINE_LAMBDA {
        const auto own = finer(fine)(at);
        at[d] -= 1;
        return where(2 * coarse.index(d) > cells[d], finer(fine)(at), own);
      });
    };
    run_stencil(kernel, std::tie(to, from), {.name = "MG set-up"});
  }

  void smooth_from_zero(Level& level, int steps) const {
    const auto start = [weights = weights_](auto u, auto right, auto inverse) {
      const auto here = Point<N>::filled(0);
      u(here) = lookup(weights, step()) * (inverse(here) * right(here));
    };
    run_stencil(start, std::tie(level.u, std::as_const(level.right), std::as_const(level.inverse)),
                {.name = "MG start"});
    smooth(level, 1, steps);
  }

  /// A step after the last sweep leaves that one's result in `spare`, and in `u` the residual over the diagonal.
  void smooth(Level& level, int first, int end) const {
    const auto kernel = [weights = weights_, kept = kept_](auto next, auto u, auto given, auto inverse, auto... faces) {
      const auto here = Point<N>::filled(0);
      auto sum = u.local(given(here));
      for_each_argument<N>(std::tie(faces...), [&](int d, const auto& face) PT_INLINE_LAMBDA {
        sum += face(here) * u(along<N>(d, -1)) + face(along<N>(d)) * u(along<N>(d));
      });
      next(here) = lookup(kept, step()) * u(here) + lookup(weights, step()) * (inverse(here) * sum - u(here));
      return std::tuple(u, next, given, inverse, faces...);
    };
    run_stencil(kernel,
                tie_with(std::tie(level.spare, level.u, std::as_const(level.right), std::as_const(level.inverse)),
                         level.coefficients.faces),
                {.name = "MG smooth", .steps = end - first, .first_step = first});
  }

  std::vector<BoxAxis> box_;
  int sweeps_;
  // By step.
  Table<T> weights_;
  Table<T> kept_;
  std::vector<Level> levels_;
};

}  // namespace parterre::detail
