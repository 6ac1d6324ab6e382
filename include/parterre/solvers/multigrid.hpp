// Geometric multigrid for diffusion with variable coefficients.
#pragma once

#include <parterre/solvers/domain.hpp>
#include <parterre/solvers/fft.hpp>
#include <parterre/solvers/krylov.hpp>

namespace parterre {

/// The problem `mass x - div(conductivity grad x) = right` for values at the centres of cells, and how it is solved.
struct MultigridOptions {
  /// The width of the cells: one for all dimensions or one for each. The default is 1.
  std::vector<double> spacing{};
  /// The default is Wall::dirichlet(0).
  Walls walls{};
  /// For a singular problem: takes the mean out of a right side that does not fit, instead of throwing.
  bool remove_mean = false;
  /// As in KrylovOptions.
  double tolerance = 0;
  /// As in KrylovOptions.
  double absolute_tolerance = 0;
  /// More are an error.
  Index max_iterations = 500;
  /// Of the smoother, both before and after the coarser level.
  int sweeps = 3;
};

namespace detail {

/// For each face of a level whose cells are `ratio` of the `finest` wide: what the sum of the finer faces that it
/// covers is multiplied by. On the finest level, the same for the conductivity.
std::vector<double> face_factors(const BoxAxis& axis, Index finest, Index ratio);
/// Of Jacobi's method, for each sweep.
std::vector<double> smoothing_weights(int sweeps, int dimensions);

/// A number, or an array.
template <class T, int N>
struct CellValues {
  CellValues(double given) : number(static_cast<T>(given)) {}
  CellValues(const Array<T, N>& given) : array(&given) {}

  void copy_to(Array<T, N>& to) const { array != nullptr ? gmove(to, *array) : to.fill(number); }

  T number = 0;
  const Array<T, N>* array = nullptr;
};

/// The operator is `mass u + sum of face (u - neighbour)`, with 0 beyond a wall. Face i lies below cell i.
template <class T, int N>
struct MultigridLevel {
  /// On every `stride`-th index of `base`.
  MultigridLevel(const Template<N>& base, Index stride, Index cells_ratio, const std::vector<BoxAxis>& box, int sweeps)
      : ratio(cells_ratio),
        u(make(base, stride, box, sweeps)),
        spare(make(base, stride, box, sweeps)),
        right(make(base, stride, box, sweeps)),
        mass(make(base, stride, box, sweeps)),
        inverse(make(base, stride, box, sweeps)),
        faces(for_each_axis<N>([&](int d) { return make(base, stride, box, sweeps, d); })) {}

  /// The shadow lets the sweeps and the residual run as one pass.
  static Array<T, N> make(const Template<N>& base, Index stride, const std::vector<BoxAxis>& box, int sweeps,
                          int across = -1) {
    std::vector<Index> extents(N);
    std::vector<Index> shadow(N);
    std::vector<Boundary> boundary(N);
    for (int d = 0; d < N; ++d) {
      extents[d] = (base.extents()[d] + stride - 1) / stride + (d == across && !box[d].wraps() ? 1 : 0);
      shadow[d] = base.parts()[d] > 1 || box[d].wraps() ? std::max(sweeps + 1, 3) : 1;
      boundary[d] = box[d].wraps() ? Boundary::periodic() : Boundary::fixed(T{0});
    }
    return Array<T, N>(base, {.name = "multigrid",
                              .extents = extents,
                              .align = {{.stride = stride}},
                              .shadow = shadow,
                              .boundary = boundary});
  }

  /// How many of the finest cells its own are wide. Two levels in a row have the same if the second has fewer ranks.
  Index ratio;
  Array<T, N> u, spare, right, mass;
  /// Of the diagonal, or 0 where that is 0.
  Array<T, N> inverse;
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

}  // namespace detail

/// V-cycles on a grid of any size, as a preconditioner and as a solver. `T` is float or double. Results have the same
/// bits on any rank count and back end.
template <class T, int N>
class Multigrid {
  using Level = detail::MultigridLevel<T, N>;
  using Values = detail::CellValues<T, N>;

 public:
  /// Collective over the template's nodes, which alone may make it. The template's indices start at 0, and none is
  /// cyclic. Until coefficients are set, the mass is 0 and the conductivity 1.
  explicit Multigrid(const Template<N>& grid, const MultigridOptions& options = {})
      : options_(options),
        box_(detail::make_box(name, N, options.spacing, options.walls)),
        weights_(table_of(detail::smoothing_weights(options.sweeps, N), 1)),
        kept_(table_of(std::vector(options.sweeps, 1.0), 0)) {
    if (grid.lower_bounds() != Point<N>::filled(0))
      throw Error(Error::Kind::misuse, "a Multigrid got a template with lower bounds; gmove to one that starts at 0");
    options_.tolerance =
        detail::checked_tolerance(name, options.tolerance, std::sqrt(std::numeric_limits<T>::epsilon()));
    const Nodes row(grid.nodes(), {grid.nodes().size()});
    Template<N> base = grid;
    for (Index ratio = 1, stride = 1;; ratio *= 2, stride *= 2) {
      const Array<T, N>& u = levels_.emplace_back(base, stride, ratio, box_, options.sweeps).u;
      const Index cells = u.section().size();
      if (base.nodes().size() > 1 && cells < least_cells_per_rank * base.nodes().size()) {
        base = Template<N>(row.section({0, std::max<Index>(cells / (4 * least_cells_per_rank), 1)}), u.extents());
        levels_.emplace_back(base, stride = 1, ratio, box_, options.sweeps);
      }
      if (cells == 1) break;
    }
  }

  /// Collective. Each is a number, or an array of the grid's extents, and none is negative. A face gets the harmonic
  /// mean of the conductivities of its cells. The values are copied.
  void set_coefficients(const Values& mass, const Values& conductivity) {
    Level& finest = levels_.front();
    conductivity.copy_to(finest.inverse);
    check_coefficient(finest.inverse, "conductivity");
    for (int d = 0; d < N; ++d) {
      const auto kernel = [d, wraps = box_[d].wraps(), end = finest.u.extents()[d]](auto face, auto cells) {
        const auto low = cells(detail::along<N>(d, -1));
        const auto high = cells(Point<N>::filled(0));
        const auto is_wall = !wraps && (face.index(d) == 0 || face.index(d) == end);
        face(Point<N>::filled(0)) = where(is_wall || low + high == 0, low + high, 2 * low * (high / (low + high)));
      };
      run_stencil(kernel, std::tie(finest.faces[d], std::as_const(finest.inverse)), {.name = "MG set-up"});
    }
    set_up(mass);
  }

  /// Collective. The same with the conductivities of the faces across each dimension, as std::tie(...). Face i lies
  /// below cell i, so each array is one longer than the grid in its dimension, unless that is periodic.
  template <class... Faces>
  void set_coefficients(const Values& mass, const std::tuple<Faces&...>& conductivities) {
    static_assert(sizeof...(Faces) == N, "a Multigrid takes one array of faces for each dimension");
    int d = 0;
    std::apply([&](const auto&... each) { (gmove(levels_.front().faces[d++], each), ...); }, conductivities);
    for (const Array<T, N>& each : levels_.front().faces) check_coefficient(each, "conductivity");
    set_up(mass);
  }

  /// Collective, and ordered with the queue. One V-cycle from 0, with walls of the value 0. It is symmetric and
  /// positive definite, so `std::ref(multigrid)` is a Preconditioner for either Krylov solver.
  void operator()(Array<T, N>& z, const Array<T, N>& residual) {
    detail::check_grid("a Multigrid", residual, levels_.front().u.grid(), "its template");
    if (!is_set_up_) set_coefficients(0, 1);
    gmove(levels_.front().right, residual);
    cycle(0, levels_.front().right);
    gmove(z, levels_.front().u);
  }

  /// Collective, and waits for the queue. Improves `x` by conjugate gradients with a cycle in each iteration. The
  /// arrays need no shadow. A singular problem gets the solution of mean 0. Throws SolveError, and then leaves `x` as
  /// it was.
  SolveResult solve(Array<T, N>& x, const Array<T, N>& right) {
    Level& finest = levels_.front();
    for (const Array<T, N>* array : {&std::as_const(x), &right})
      detail::check_grid("Multigrid::solve", *array, finest.u.grid(), "the solver's template");
    if (!is_set_up_) set_coefficients(0, 1);
    if (outer_.empty()) {
      const KrylovOptions options{options_.tolerance, options_.absolute_tolerance, options_.max_iterations};
      outer_.push_back(
          {Level::make(finest.u.grid(), 1, box_, options_.sweeps), ConjugateGradient<T, N>(finest.u, options)});
    }
    auto& [solution, solver] = outer_[0];
    prepare_right(right);
    gmove(solution, x);
    const auto apply = [](auto u, auto mass, auto... faces) PT_INLINE_LAMBDA {
      const auto here = Point<N>::filled(0);
      auto sum = mass(here) * u(here);
      int d = 0;
      const auto add = [&](const auto& face) PT_INLINE_LAMBDA {
        const auto next = detail::along<N>(d++);
        sum += face(here) * (u(here) - u(-next)) + face(next) * (u(here) - u(next));
      };
      (add(faces), ...);
      return sum;
    };
    const auto precondition = [this](Array<T, N>& z, const Array<T, N>& residual) {
      cycle(0, residual);
      std::swap(z, levels_.front().u);
    };
    const SolveResult result =
        solver.solve(solution, finest.right, apply,
                     detail::tie_with(std::tie(std::as_const(finest.mass)), finest.faces), precondition);
    if (is_singular_)
      subtract(solution, reduce(solution, ExactSum<double>{}) / static_cast<double>(x.section().size()));
    gmove(x, solution);
    return result;
  }

 private:
  static constexpr const char* name = "a Multigrid";
  /// A level with fewer moves to fewer ranks, where it needs fewer messages.
  static constexpr Index least_cells_per_rank = 1024;

  struct Outer {
    Array<T, N> solution;
    ConjugateGradient<T, N> solver;
  };

  static Table<T> table_of(const std::vector<double>& numbers, T last) {
    std::vector<T> entries(numbers.begin(), numbers.end());
    entries.push_back(last);
    return Table<T>(entries);
  }

  /// Gives the largest.
  static T check_coefficient(const Array<T, N>& array, const char* what) {
    const auto [least, most] = reduce(array, std::tuple(Min<T>{}, Max<T>{}));
    if (least >= 0 && std::isfinite(most)) return most;
    throw Error(Error::Kind::misuse,
                std::string("a Multigrid got a ") + what + " that is negative or not finite; give numbers from 0 up");
  }

  static void subtract(Array<T, N>& array, double number) {
    run_stencil([less = static_cast<T>(number)](auto cells) { cells(Point<N>::filled(0)) -= less; }, std::tie(array));
  }

  /// With the conductivities in the finest faces.
  void set_up(const Values& mass) {
    Level& finest = levels_.front();
    is_set_up_ = false;
    mass.copy_to(finest.mass);
    is_singular_ = check_coefficient(finest.mass, "mass") == 0;
    for (const detail::BoxAxis& axis : box_) is_singular_ = is_singular_ && axis.dirichlet_walls() == 0;
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      Level& level = levels_[k];
      const bool is_moved = k > 0 && level.ratio == levels_[k - 1].ratio;
      for (int d = -1; d < N; ++d) {
        const auto of = [d](Level& each) -> Array<T, N>& { return d < 0 ? each.mass : each.faces[d]; };
        if (is_moved) gmove(of(level), of(levels_[k - 1]));
        if (k > 0 && !is_moved) coarsen(of(level), of(levels_[k - 1]), levels_[k - 1].u.extents(), d);
        if (d >= 0 && !is_moved) scale(of(level), d, detail::face_factors(box_[d], finest.u.extents()[d], level.ratio));
      }
      const auto invert = [](auto inverse, auto own, auto... faces) {
        const auto here = Point<N>::filled(0);
        auto sum = own.local(own(here));
        int d = 0;
        ((sum += faces(here) + faces(detail::along<N>(d++))), ...);
        inverse(here) = where(sum > 0, 1 / sum, T{0});
      };
      run_stencil(invert, detail::tie_with(std::tie(level.inverse, std::as_const(level.mass)), level.faces),
                  {.name = "MG set-up"});
    }
    is_set_up_ = true;
  }

  /// Sums the cells, or the faces across a dimension. After an odd number of cells, the last face is one back.
  static void coarsen(Array<T, N>& to, const Array<T, N>& from, const Point<N>& cells, int across) {
    const auto kernel = [cells, across, d = std::max(across, 0)](auto coarse, auto fine) {
      coarse(Point<N>::filled(0)) = detail::sum_over_children(coarse, cells, across, [&](Point<N> at) PT_INLINE_LAMBDA {
        const auto own = finer(fine)(at);
        at[d] -= 1;
        return where(2 * coarse.index(d) > cells[d], finer(fine)(at), own);
      });
    };
    run_stencil(kernel, std::tie(to, from), {.name = "MG set-up"});
  }

  static void scale(Array<T, N>& faces, int d, const std::vector<double>& factors) {
    const auto kernel = [d, table = table_of(factors, 0)](auto face) {
      face(Point<N>::filled(0)) *= lookup(table, face.index(d));
    };
    run_stencil(kernel, std::tie(faces), {.name = "MG set-up"});
  }

  /// Into the finest level, with the walls' terms.
  void prepare_right(const Array<T, N>& right) {
    Level& finest = levels_.front();
    // For each side: the factor of its face's coefficient, and a constant.
    std::array<std::array<T, 4>, N> terms{};
    for (int d = 0; d < N; ++d) {
      for (const int side : {0, 2}) {
        const Wall& wall = side == 0 ? box_[d].walls.low : box_[d].walls.high;
        if (wall.condition == Wall::Condition::dirichlet) terms[d][side] = static_cast<T>(wall.value);
        if (wall.condition == Wall::Condition::neumann)
          terms[d][side + 1] = static_cast<T>(wall.value / box_[d].spacing);
      }
    }
    const auto kernel = [terms, extents = finest.u.extents()](auto out, auto in, auto... rest) {
      const auto here = Point<N>::filled(0);
      const auto others = std::tie(rest...);
      auto value = in.local(in(here));
      detail::for_each_argument<N>(others, [&](int d, const auto& face) PT_INLINE_LAMBDA {
        value += where(in.index(d) == 0, terms[d][0] * face(here) + terms[d][1], T{0}) +
                 where(in.index(d) == extents[d] - 1, terms[d][2] * face(detail::along<N>(d)) + terms[d][3], T{0});
      });
      out(here) = value;
      std::get<N>(others).feed(value);
      std::get<N + 1>(others).feed(cast<double>(value) * value);
    };
    const auto [sum, squares] =
        run_stencil(kernel, detail::tie_with(std::tie(finest.right, right), finest.faces),
                    std::tuple(ExactSum<double>{}, ExactSum<double>{}), {.name = "MG right side"});
    if (!is_singular_) return;
    const auto cells = static_cast<double>(right.section().size());
    const double misfit = std::abs(sum) / std::sqrt(cells);
    if (!options_.remove_mean &&
        misfit > std::max(options_.tolerance * std::sqrt(squares), options_.absolute_tolerance)) {
      detail::fail_solve(name, SolveError::Cause::singular, {0, misfit, misfit / std::sqrt(squares)},
                         "make its sum balance the walls' fluxes, or set .remove_mean");
    }
    subtract(finest.right, sum / cells);
  }

  /// One more step than the sweeps leaves their result in `spare`, and in `u` the residual over the diagonal.
  void smooth(Level& level, const Array<T, N>& right, int steps) const {
    const auto kernel = [weights = weights_, kept = kept_](auto next, auto u, auto given, auto inverse, auto... faces) {
      const auto here = Point<N>::filled(0);
      auto sum = u.local(given(here));
      detail::for_each_argument<N>(std::tie(faces...), [&](int d, const auto& face) PT_INLINE_LAMBDA {
        sum += face(here) * u(detail::along<N>(d, -1)) + face(detail::along<N>(d)) * u(detail::along<N>(d));
      });
      next(here) = lookup(kept, step()) * u(here) + lookup(weights, step()) * (inverse(here) * sum - u(here));
      return std::tuple(u, next, given, inverse, faces...);
    };
    run_stencil(kernel,
                detail::tie_with(std::tie(level.spare, level.u, right, std::as_const(level.inverse)), level.faces),
                {.name = "MG smooth", .steps = steps});
  }

  void cycle(std::size_t k, const Array<T, N>& right) {
    Level& level = levels_[k];
    const bool is_last = k + 1 == levels_.size();
    Level& next = levels_[is_last ? k : k + 1];
    if (!level.u.grid().nodes().is_member()) return;
    if (!is_last && next.ratio == level.ratio) {
      gmove(next.right, right);
      cycle(k + 1, next.right);
      gmove(level.u, next.u);
      return;
    }
    level.u.fill(0);
    if (!is_last) {
      smooth(level, right, options_.sweeps + 1);
      const auto gather = [cells = level.u.extents()](auto coarse, auto scaled, auto inverse) {
        coarse(Point<N>::filled(0)) =
            detail::sum_over_children(coarse, cells, -1, [&](const Point<N>& at) PT_INLINE_LAMBDA {
              return where(finer(inverse)(at) > 0, finer(scaled)(at) / finer(inverse)(at), T{0});
            });
      };
      run_stencil(gather, std::tie(next.right, std::as_const(level.u), std::as_const(level.inverse)),
                  {.name = "MG restrict"});
      cycle(k + 1, next.right);
      const auto correct = [](auto u, auto smoothed, auto coarse) {
        const auto here = Point<N>::filled(0);
        u(here) = smoothed(here) + coarser(coarse)(here);
      };
      run_stencil(correct, std::tie(level.u, std::as_const(level.spare), std::as_const(next.u)),
                  {.name = "MG prolong"});
    }
    smooth(level, right, options_.sweeps);
  }

  MultigridOptions options_;
  std::vector<detail::BoxAxis> box_;
  // By step.
  Table<T> weights_;
  Table<T> kept_;
  std::vector<Level> levels_;
  /// Made by the first solve.
  std::vector<Outer> outer_;
  bool is_set_up_ = false;
  bool is_singular_ = false;
};

}  // namespace parterre
