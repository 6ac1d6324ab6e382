// A direct solver for Poisson's and Helmholtz's equations in a box.
#pragma once

#include <cmath>
#include <parterre/core/component_array.hpp>
#include <parterre/core/stencil.hpp>
#include <parterre/core/tridiagonal.hpp>
#include <parterre/solvers/domain.hpp>
#include <parterre/solvers/fft.hpp>
#include <parterre/solvers/result.hpp>

namespace parterre {

/// The problem `shift x - laplacian x = right`, with second-order differences.
struct PoissonOptions {
  /// The width of the cells: one for all dimensions or one for each. The default is 1.
  std::vector<double> spacing{};
  /// The default is Wall::dirichlet(0).
  Walls walls{};
  /// 0 for Poisson's equation. It may be negative.
  double shift = 0;
  /// Whether the values lie on the faces of the cells, instead of at their centres: one entry for all dimensions or one
  /// for each. The arrays then have the face of a Neumann wall, and lack that of a Dirichlet wall.
  std::vector<bool> on_faces{};
  /// The dimension whose cells have `widths`; -1 for none.
  int stretched_dimension = -1;
  /// One for each cell along it.
  std::vector<double> widths{};
  /// For a singular problem: takes the mean out of a right side that does not fit, instead of throwing.
  bool remove_mean = false;
  /// A larger relative residual is an error. 0 means the fourth root of the machine's precision.
  double tolerance = 0;
};

namespace detail {

struct PoissonProblem {
  /// Throws on bad options.
  PoissonProblem(const Dims<Index>& extents, const PoissonOptions& options);

  std::vector<BoxAxis> box;
  int stretched;
  bool is_singular;
  std::vector<LineOperator> lines;
  std::vector<Transform> kinds;
};

}  // namespace detail

/// Solves by real transforms, and along a stretched dimension by tridiagonal systems. `T` is float or double. Results
/// have the same bits on any rank count and back end.
template <class T, int N>
class PoissonSolver {
  using Line = detail::LineOperator;

 public:
  /// Collective over the template's nodes, which alone may make it.
  explicit PoissonSolver(const Template<N>& grid, const PoissonOptions& options = {})
      : problem_(detail::to_dims(grid.extents()), options),
        shift_(static_cast<T>(options.shift)),
        removes_mean_(options.remove_mean),
        tolerance_(
            detail::checked_tolerance(name, options.tolerance, std::pow(std::numeric_limits<T>::epsilon(), 0.25))),
        fft_(grid, {.kinds = problem_.kinds, .transposed = true}),
        right_(grid, {.name = "Poisson right"}),
        solution_(grid, {.name = "Poisson solution", .shadow = 1}),
        spectrum_(fft_.spectrum_grid(), {.name = "Poisson spectrum"}),
        lines_(detail::for_each_axis<N>([&](int d) {
          ComponentArray<T, 1> line(grid, Line::components, {.align = {{.dimension = d}}});
          line.assign(std::vector<T>(problem_.lines[d].rows.begin(), problem_.lines[d].rows.end()));
          return line;
        })),
        diagonals_(detail::for_each_axis<N>([&](int d) { return profile(d, problem_.lines[d].diagonal); })) {
    if (problem_.stretched >= 0) prepare_systems();
  }

  /// Collective, and waits for the queue. The arrays lie on the solver's template, need no shadow, and may be one. A
  /// singular problem gets the solution of mean 0. Throws SolveError.
  SolveResult solve(Array<T, N>& x, const Array<T, N>& right) {
    using Cause = SolveError::Cause;
    for (const Array<T, N>* array : {&std::as_const(x), &right})
      detail::check_grid("PoissonSolver::solve", *array, right_.grid(), "the solver's template");
    const auto [mean, squares] = copy(right_, right, 1, 0);
    if (!std::isfinite(squares)) detail::fail_solve(name, Cause::not_finite, {}, "check the right side and the walls");
    const double norm = squares > 0 ? std::sqrt(squares) : 1;
    const double misfit = problem_.is_singular ? mean : 0;
    const double misfit_norm = std::abs(misfit) * std::sqrt(static_cast<double>(right_.section().size()));
    if (!removes_mean_ && misfit_norm > tolerance_ * norm) {
      detail::fail_solve(name, Cause::singular, {0, misfit_norm, misfit_norm / norm},
                         "make its mean balance the walls' derivatives, or set .remove_mean");
    }
    const bool is_pinned = problem_.is_singular && problem_.stretched >= 0;
    if (is_pinned) copy(solution_, right_, 0, misfit);
    fft_.forward(spectrum_, is_pinned ? solution_ : right_);
    problem_.stretched >= 0 ? solve_systems() : use_diagonal(spectrum_, true);
    fft_.backward(solution_, spectrum_);
    const double offset = is_pinned ? std::get<0>(copy(x, solution_, 0, 0)) : 0;
    const double residual = std::sqrt(deliver(x, static_cast<T>(offset), static_cast<T>(removes_mean_ ? misfit : 0)));
    const SolveResult result{0, residual, residual / norm};
    if (!std::isfinite(residual))
      detail::fail_solve(name, Cause::not_finite, result, "check .shift, and scale the problem");
    if (result.relative_residual <= tolerance_) return result;
    if (shift_ < 0) detail::fail_solve(name, Cause::singular, result, "keep .shift away from minus an eigenvalue");
    detail::fail_solve(name, Cause::not_converged, result,
                       "that is its rounding error, so use double, or raise .tolerance");
  }

 private:
  static constexpr const char* name = "a PoissonSolver";

  [[nodiscard]] Array<T, 1> profile(int d, const std::vector<double>& numbers) const {
    Array<T, 1> made(fft_.spectrum_grid(), {.align = {{.dimension = d}}});
    made.assign(std::vector<T>(numbers.begin(), numbers.end()));
    return made;
  }

  /// Adds the walls' terms `walls` times, and takes `mean` away. Gives the mean and the sum of the squares.
  std::tuple<double, double> copy(Array<T, N>& to, const Array<T, N>& from, T walls, double mean) const {
    const auto kernel = [walls, less = static_cast<T>(mean)](auto out, auto in, auto... rest) {
      const auto here = Point<N>::filled(0);
      const auto others = std::tie(rest...);
      auto terms = in.local(T{0});
      auto weight = in.local(1.0);
      detail::for_each_argument<N>(others, [&](int /*d*/, const auto& line) PT_INLINE_LAMBDA {
        terms += line[Line::constant](0);
        weight *= line[Line::weight](0);
      });
      const auto value = in(here) + walls * terms - less;
      out(here) = value;
      std::get<N>(others).feed(weight * value);
      std::get<N + 1>(others).feed(cast<double>(value) * value);
    };
    return run_stencil(kernel, detail::tie_with(std::tie(to, from), lines_),
                       std::tuple(ExactSum<double>{}, ExactSum<double>{}), {.name = "Poisson right"});
  }

  /// Divides by the operator's diagonal in the spectrum, or stores that.
  void use_diagonal(Array<T, N>& array, bool divides) const {
    const auto kernel = [shift = shift_, divides](auto cells, auto... diagonals) {
      const auto here = Point<N>::filled(0);
      const auto sum = (shift + ... + diagonals(0));
      cells(here) = where(divides, where(sum != 0, cells(here) / sum, T{0}), sum);
    };
    run_stencil(kernel, detail::tie_with(std::tie(array), diagonals_), {.name = "Poisson divide"});
  }

  void prepare_systems() {
    const Line& line = problem_.lines[problem_.stretched];
    for (const int side : {Line::lower, Line::upper})
      couplings_.push_back(profile(problem_.stretched, line.column(side, -1)));
    Array<T, N>& diagonal = full_diagonal_.emplace_back(fft_.spectrum_grid(), ArrayOptions{.name = "Poisson diagonal"});
    use_diagonal(diagonal, false);
    // This makes the column of the constant mode regular. If its right side fits, it then has 0 there.
    if (problem_.is_singular)
      diagonal.set(diagonal.lower_bounds(), static_cast<T>(line.diagonal[0] > 0 ? 2 * line.diagonal[0] : 1));
  }

  void solve_systems() {
    try {
      solve_tridiagonal(spectrum_, couplings_[0], full_diagonal_[0], couplings_[1], spectrum_,
                        {.dimension = problem_.stretched, .periodic = problem_.box[problem_.stretched].wraps()});
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::misuse) throw;
      detail::fail_solve(name, SolveError::Cause::breakdown, {},
                         "a pivot along the stretched dimension is zero, so use double, and no negative .shift");
    }
  }

  /// Copies the solution out, and gives the sum of the residual's squares.
  double deliver(Array<T, N>& x, T offset, T misfit) const {
    const auto kernel = [offset, misfit, shift = shift_](auto out, auto u, auto right, auto... rest) {
      const auto here = Point<N>::filled(0);
      const auto others = std::tie(rest...);
      const auto value = [&](const Point<N>& at) PT_INLINE_LAMBDA { return u(at) - offset; };
      auto residual = right(here) - misfit - shift * value(here);
      detail::for_each_argument<N>(others, [&](int d, const auto& line) PT_INLINE_LAMBDA {
        residual -= line[Line::centre](0) * value(here) - (line[Line::lower](0) * value(detail::along<N>(d, -1)) +
                                                           line[Line::upper](0) * value(detail::along<N>(d)));
      });
      out(here) = value(here);
      std::get<N>(others).feed(cast<double>(residual) * residual);
    };
    return run_stencil(kernel, detail::tie_with(std::tie(x, solution_, right_), lines_), ExactSum<double>{},
                       {.name = "Poisson check", .border = Border::wrap});
  }

  detail::PoissonProblem problem_;
  T shift_;
  bool removes_mean_;
  double tolerance_;
  Fft<T, N, T> fft_;
  /// With the walls' terms.
  Array<T, N> right_;
  Array<T, N> solution_;
  Array<T, N> spectrum_;
  std::array<ComponentArray<T, 1>, N> lines_;
  std::array<Array<T, 1>, N> diagonals_;
  // With a stretched dimension: the lower and the upper diagonal, and the main one.
  std::vector<Array<T, 1>> couplings_;
  std::vector<Array<T, N>> full_diagonal_;
};

}  // namespace parterre
