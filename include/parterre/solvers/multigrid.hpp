// Geometric multigrid for diffusion with variable coefficients.
#pragma once

#include <parterre/solvers/krylov.hpp>
#include <parterre/solvers/v_cycle.hpp>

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

/// A number, or an array.
template <class T, int N>
struct CellValues {
  CellValues(double given) : number(static_cast<T>(given)) {}
  CellValues(const Array<T, N>& given) : array(&given) {}

  void copy_to(Array<T, N>& to) const { array != nullptr ? gmove(to, *array) : to.fill(number); }

  T number = 0;
  const Array<T, N>* array = nullptr;
};

}  // namespace detail

/// V-cycles on a grid of any size, as a preconditioner and as a solver. `T` is float or double. The cycles compute in
/// `Cycle`: float halves their cost, and leaves the solution as exact. Results have the same bits on any rank count and
/// back end.
template <class T, int N, class Cycle = T>
class Multigrid {
  using Values = detail::CellValues<T, N>;

 public:
  /// Collective over the template's nodes, which alone may make it. The template's indices start at 0, and none is
  /// cyclic. Until coefficients are set, the mass is 0 and the conductivity 1.
  explicit Multigrid(const Template<N>& grid, const MultigridOptions& options = {})
      : options_(options),
        box_(detail::make_box(name, N, options.spacing, options.walls)),
        cycle_(checked(grid), box_, options.sweeps),
        fine_(grid, 1, box_, 1),
        solution_(detail::make_level_array<T>(grid, 1, box_, 1)),
        right_(grid, {.name = "multigrid"}) {
    options_.tolerance =
        detail::checked_tolerance(name, options.tolerance, std::sqrt(std::numeric_limits<T>::epsilon()));
  }

  /// Collective. Each is a number, or an array of the grid's extents, and none is negative. A face gets the harmonic
  /// mean of the conductivities of its cells. The values are copied.
  void set_coefficients(const Values& mass, const Values& conductivity) {
    conductivity.copy_to(solution_);
    check_coefficient(solution_, "conductivity");
    for (int d = 0; d < N; ++d) {
      const auto kernel = [d, wraps = box_[d].wraps(), end = solution_.extents()[d]](auto face, auto cells) {
        const auto low = cells(detail::along<N>(d, -1));
        const auto high = cells(Point<N>::filled(0));
        const auto is_wall = !wraps && (face.index(d) == 0 || face.index(d) == end);
        face(Point<N>::filled(0)) = where(is_wall || low + high == 0, low + high, 2 * low * (high / (low + high)));
      };
      run_stencil(kernel, std::tie(fine_.faces[d], std::as_const(solution_)), {.name = "MG set-up"});
    }
    set_up(mass);
  }

  /// Collective. The same with the conductivities of the faces across each dimension, as std::tie(...). Face i lies
  /// below cell i, so each array is one longer than the grid in its dimension, unless that is periodic.
  template <class... Faces>
  void set_coefficients(const Values& mass, const std::tuple<Faces&...>& conductivities) {
    static_assert(sizeof...(Faces) == N, "a Multigrid takes one array of faces for each dimension");
    is_set_up_ = false;
    int d = 0;
    std::apply([&](const auto&... each) { (gmove(fine_.faces[d++], each), ...); }, conductivities);
    set_up(mass);
  }

  /// Collective, and ordered with the queue. One V-cycle from 0, with walls of the value 0. It is symmetric and
  /// positive definite, so `std::ref(multigrid)` is a Preconditioner for either Krylov solver.
  void operator()(Array<T, N>& z, const Array<T, N>& residual) {
    for (const Array<T, N>* array : {&std::as_const(z), &residual})
      detail::check_grid(name, *array, right_.grid(), "its template");
    if (!is_set_up_) set_coefficients(0, 1);
    precondition(z, residual);
  }

  /// Collective, and waits for the queue. Improves `x` by conjugate gradients with a cycle in each iteration. The
  /// arrays need no shadow. A singular problem gets the solution of mean 0. Throws SolveError, and then leaves `x` as
  /// it was.
  SolveResult solve(Array<T, N>& x, const Array<T, N>& right) {
    for (const Array<T, N>* array : {&std::as_const(x), &right})
      detail::check_grid("Multigrid::solve", *array, solution_.grid(), "the solver's template");
    if (!is_set_up_) set_coefficients(0, 1);
    if (solver_.empty())
      solver_.emplace_back(solution_,
                           KrylovOptions{options_.tolerance, options_.absolute_tolerance, options_.max_iterations});
    prepare_right(right);
    gmove(solution_, x);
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
    const SolveResult result =
        solver_[0].solve(solution_, right_, apply, detail::tie_with(std::tie(std::as_const(fine_.mass)), fine_.faces),
                         [this](Array<T, N>& z, const Array<T, N>& residual) { precondition(z, residual); });
    if (is_singular_)
      subtract(solution_, reduce(solution_, ExactSum<double>{}) / static_cast<double>(x.section().size()));
    gmove(x, solution_);
    return result;
  }

 private:
  static constexpr const char* name = "a Multigrid";

  static const Template<N>& checked(const Template<N>& grid) {
    if (grid.lower_bounds() == Point<N>::filled(0)) return grid;  // NOLINT(bugprone-return-const-ref-from-parameter)
    throw Error(Error::Kind::misuse, "a Multigrid got a template with lower bounds; gmove to one that starts at 0");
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

  /// A power of two near a number, which scales without rounding.
  static T unit_near(T number) { return std::isnormal(number) ? std::ldexp(T{1}, std::ilogb(number)) : 1; }

  /// What is then below `least` becomes 0, because subnormal numbers are slow.
  template <class To, class From>
  static void convert(Array<To, N>& to, const Array<From, N>& from, T factor, T least = 0) {
    const auto kernel = [factor, least](auto out, auto in) {
      const auto value = factor * in(Point<N>::filled(0));
      out(Point<N>::filled(0)) = where(parterre::abs(value) < least, T{0}, value);
    };
    run_stencil(kernel, std::tie(to, from), {.name = "MG convert"});
  }

  /// With the conductivities in the faces. The cycle gets numbers around 1, whatever the problem's units.
  void set_up(const Values& mass) {
    is_set_up_ = false;
    mass.copy_to(fine_.mass);
    T largest = check_coefficient(fine_.mass, "mass");
    is_singular_ = largest == 0;
    for (int d = 0; d < N; ++d) {
      is_singular_ = is_singular_ && box_[d].dirichlet_walls() == 0;
      fine_.scale_faces(d, detail::face_factors(box_[d], right_.extents()[d], 1));
      largest = std::max(largest, check_coefficient(fine_.faces[d], "conductivity"));
    }
    unit_ = unit_near(largest);
    for (int d = -1; d < N; ++d) convert(cycle_.coefficients()[d], fine_[d], 1 / unit_);
    cycle_.set_up();
    is_set_up_ = true;
  }

  void precondition(Array<T, N>& z, const Array<T, N>& residual) {
    T size = 1;
    T least = 0;
    if constexpr (!std::is_same_v<Cycle, T>) {
      const auto kernel = [](auto r, auto largest) { largest.feed(parterre::abs(r(Point<N>::filled(0)))); };
      size = unit_near(run_stencil(kernel, std::tie(residual), Max<T>{}, {.name = "MG convert"}));
      least = 0x1p-60F;
    }
    convert(cycle_.right(), residual, 1 / size, least);
    cycle_.run();
    convert(z, cycle_.solution(), size / unit_);
  }

  /// Into right_, with the walls' terms.
  void prepare_right(const Array<T, N>& right) {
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
    const auto kernel = [terms, extents = solution_.extents()](auto out, auto in, auto... rest) {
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
        run_stencil(kernel, detail::tie_with(std::tie(right_, right), fine_.faces),
                    std::tuple(ExactSum<double>{}, ExactSum<double>{}), {.name = "MG right side"});
    if (!is_singular_) return;
    const auto cells = static_cast<double>(right.section().size());
    const double misfit = std::abs(sum) / std::sqrt(cells);
    if (!options_.remove_mean &&
        misfit > std::max(options_.tolerance * std::sqrt(squares), options_.absolute_tolerance)) {
      detail::fail_solve(name, SolveError::Cause::singular, {0, misfit, misfit / std::sqrt(squares)},
                         "make its sum balance the walls' fluxes, or set .remove_mean");
    }
    subtract(right_, sum / cells);
  }

  MultigridOptions options_;
  std::vector<detail::BoxAxis> box_;
  detail::VCycle<Cycle, N> cycle_;
  detail::DiffusionOperator<T, N> fine_;
  Array<T, N> solution_;
  Array<T, N> right_;
  /// Made by the first solve.
  std::vector<ConjugateGradient<T, N>> solver_;
  /// What the cycle's coefficients are divided by.
  T unit_ = 1;
  bool is_set_up_ = false;
  bool is_singular_ = false;
};

}  // namespace parterre
