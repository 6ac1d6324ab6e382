// Krylov solvers for operators that are written as stencils.
#pragma once

#include <cmath>
#include <functional>
#include <parterre/core/gmove.hpp>
#include <parterre/core/reduce.hpp>
#include <parterre/core/stencil.hpp>
#include <parterre/solvers/check_grid.hpp>
#include <parterre/solvers/result.hpp>

namespace parterre {

/// When an iteration ends, and how its operator meets the ends of the arrays.
struct KrylovOptions {
  /// For the residual's 2-norm, over that of the right side, or if that is 0 over that of the first residual. 0 means
  /// the square root of the machine's precision.
  double tolerance = 0;
  /// A residual of at most this norm is enough too.
  double absolute_tolerance = 0;
  /// More are an error.
  Index max_iterations = 10000;
  /// As for run_stencil. Cells whose write is skipped keep their values, and are no unknowns.
  Border border = Border::boundary;
};

/// Called as `precondition(z, r)`, it sets `z` to an approximate solution for the right side `r`. It must be linear.
template <class T, int N>
using Preconditioner = std::type_identity_t<std::function<void(Array<T, N>&, const Array<T, N>&)>>;

namespace detail {

/// One dot product of an iteration. An exact sum is slow if its terms span a wide range, as those of a residual often
/// do. So terms are left out that together are below the rounding error of its last value.
class DotScale {
 public:
  explicit DotScale(Index cells, double last = 0) : share_(0x1p-53 / static_cast<double>(cells)), last_(last) {}

  /// In a kernel.
  template <class A, class B>
  [[nodiscard]] PT_INLINE auto product(const A& a, const B& b) const {
    const auto term = cast<double>(a) * b;
    return where(parterre::abs(term) < share_ * last_, 0.0, term);
  }

  /// Takes note of a value. False if it is so much smaller than the last that it is better computed again, in full.
  bool accepts(double value) {
    const bool is_doubtful = std::abs(value) < 0x1p-24 * last_;
    last_ = is_doubtful ? 0 : std::abs(value);
    return !is_doubtful;
  }

  /// Of `compute()`, which has no other effect than its results.
  template <class Compute>
  double settle(const Compute& compute) {
    const double value = compute();
    return accepts(value) ? value : settle(compute);
  }

 private:
  double share_;
  double last_;
};

/// What the methods share: the work arrays, the true residual, restarts and failures.
template <class T, int N>
class KrylovSolver {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "a Krylov solver takes float or double");

 protected:
  using Cause = SolveError::Cause;
  using Dot = ExactSum<double>;

  KrylovSolver(const char* name, const Array<T, N>& model, const KrylovOptions& options)
      : name_(name),
        options_(options),
        grid_(model.grid()),
        like_(like(model)),
        residual_(make("residual")),
        direction_(make("direction")),
        image_(make("image")) {
    options_.tolerance = checked_tolerance(name, options.tolerance, std::sqrt(std::numeric_limits<T>::epsilon()));
    options_.absolute_tolerance = checked_tolerance(name, options.absolute_tolerance, 0);
  }

  [[nodiscard]] Array<T, N> make(const char* name) const {
    ArrayOptions options = like_;
    options.name = name;
    return Array<T, N>(grid_, options);
  }

  [[nodiscard]] DotScale scale(double last = 0) const { return DotScale(grid_.section().size(), last); }

  /// Made when it is first needed.
  Array<T, N>& preconditioned() {
    if (preconditioned_.empty()) preconditioned_.push_back(make("preconditioned"));
    return preconditioned_[0];
  }

  /// Runs `kernel(first, second, third, image, reductions...)` on three arrays. `image` is the operator's value at
  /// `second`.
  template <class Apply, class... Coefficients, class Kernel, class Arrays, class... Ops>
  auto with_operator(const Apply& apply, const std::tuple<Coefficients&...>& coefficients, const Kernel& kernel,
                     const Arrays& arrays, const std::tuple<Ops...>& ops, const char* name) const {
    const auto whole = [apply, kernel](auto first, auto second, auto third, auto... rest) {
      const auto others = std::tie(rest...);
      const auto run = [&]<std::size_t... C, std::size_t... R>(std::index_sequence<C...> /*coefficients*/,
                                                               std::index_sequence<R...> /*reductions*/)
                           PT_INLINE_LAMBDA {
                             kernel(first, second, third, cast<T>(apply(second, std::get<C>(others)...)),
                                    std::get<sizeof...(C) + R>(others)...);
                           };
      run(std::index_sequence_for<Coefficients...>{}, std::index_sequence_for<Ops...>{});
    };
    return run_stencil(whole, std::tuple_cat(arrays, coefficients), ops, {.name = name, .border = options_.border});
  }

  /// `iterate(square)` goes on from residual_, whose squares have that sum, until is_done() says so.
  template <class Apply, class Coefficients, class Multiply, class Iterate>
  SolveResult solve_by(Array<T, N>& x, const Array<T, N>& right, const Apply& apply, const Coefficients& coefficients,
                       const Multiply& multiply, const Iterate& iterate) {
    if (&x == &right) throw Error(Error::Kind::misuse, name_ + std::string(" got one array for both sides; copy it"));
    for (const Array<T, N>* array : {&std::as_const(x), &right}) check_grid(name_, *array, grid_, "its model's grid()");
    const auto find_residual = [&] {
      const auto kernel = [](auto residual, auto /*u*/, auto given, auto image, auto squares, auto given_squares)
                              PT_INLINE_LAMBDA {
                                const auto here = Point<N>::filled(0);
                                const auto rest = given(here) - image;
                                residual(here) = rest;
                                squares.feed(cast<double>(rest) * rest);
                                // By way of the image, so that this is skipped where the residual is.
                                given_squares.feed(cast<double>(given(here)) * given(here) + 0 * image);
                              };
      return with_operator(apply, coefficients, kernel, std::tie(residual_, std::as_const(x), right),
                           std::tuple(Dot{}, Dot{}), "Krylov residual");
    };
    for (Array<T, N>* array : {&residual_, &direction_, &image_}) array->fill(0);
    auto [square, right_square] = find_residual();
    norm_ = std::sqrt(right_square > 0 ? right_square : square);
    result_ = {};
    try {
      for (double before = std::numeric_limits<double>::infinity(); !is_done(square);) {
        if (square > before / 4)
          fail(Cause::not_converged, "it has stalled, so raise .tolerance, and keep the operator linear");
        before = square;
        iterate(square);
        square = std::get<0>(find_residual());
      }
    } catch (const SolveError& error) {
      if (error.cause() != Cause::not_finite || result_.iterations > 0) check_singular(right, multiply);
      throw;
    }
    return result_;
  }

  /// Notes the residual. Throws if it is no number, or is too large after the last iteration.
  bool is_done(double square, bool ends_iteration = true) {
    result_.residual = std::sqrt(square);
    result_.relative_residual = norm_ > 0 ? result_.residual / norm_ : 0;
    check_finite(square + norm_);
    if (result_.residual <= std::max(options_.tolerance * norm_, options_.absolute_tolerance)) return true;
    if (ends_iteration && result_.iterations >= options_.max_iterations)
      fail(Cause::not_converged, "raise .max_iterations, or use a preconditioner");
    return false;
  }

  void check_finite(double number) const {
    if (!std::isfinite(number)) fail(Cause::not_finite, "check the right side, the first guess and the coefficients");
  }

  [[noreturn]] void fail(Cause cause, const char* advice) const { fail_solve(name_, cause, result_, advice); }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): the methods work on these
  const char* name_;
  KrylovOptions options_;
  Template<N> grid_;
  ArrayOptions like_;
  Array<T, N> residual_;
  Array<T, N> direction_;
  Array<T, N> image_;
  SolveResult result_;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  /// Corrections are 0 where the solution has a fixed value.
  static ArrayOptions like(const Array<T, N>& model) {
    const auto homogeneous = [](const Boundary& side) {
      for (const Boundary& other :
           {Boundary::none(), Boundary::periodic(), Boundary::nearest(), Boundary::even_about_cell(),
            Boundary::even_about_face(), Boundary::odd_about_cell(), Boundary::odd_about_face()}) {
        if (side == other) return side;
      }
      return Boundary::fixed(T{0});
    };
    std::vector<Sides<Index>> shadow(N);
    std::vector<Sides<Boundary>> boundary(N);
    for (int d = 0; d < N; ++d) {
      shadow[d] = model.shadow(d);
      boundary[d] = {homogeneous(model.boundary(d).low), homogeneous(model.boundary(d).high)};
    }
    return {.shadow = shadow, .boundary = boundary};
  }

  /// After a failure: throws another error if the operator takes constants to 0, and the right side's mean is not 0.
  /// `multiply()` gives the product of direction_ with its image.
  template <class Multiply>
  void check_singular(const Array<T, N>& right, const Multiply& multiply) {
    const auto cells = static_cast<double>(grid_.section().size());
    if (std::abs(reduce(right, Dot{})) <= options_.tolerance * norm_ * std::sqrt(cells)) return;
    direction_.fill(1);
    const double of_constant = std::abs(multiply()) / cells;
    direction_.fill(0);
    Point<N> middle = grid_.lower_bounds();
    for (int d = 0; d < N; ++d) middle[d] += grid_.extents()[d] / 2;
    direction_.set(middle, 1);
    if (of_constant <= 16 * std::numeric_limits<T>::epsilon() * std::abs(multiply()))
      fail(Cause::singular, "the operator takes a constant to 0, so take the mean out of the right side");
  }

  std::vector<Array<T, N>> preconditioned_;
  double norm_ = 0;
};

}  // namespace detail

/// Conjugate gradients, for a symmetric and positive definite operator. `T` is float or double. Its sums are exact, so
/// it takes the same iterations to the same bits on any rank count and back end.
template <class T, int N>
class ConjugateGradient : detail::KrylovSolver<T, N> {
  using Base = detail::KrylovSolver<T, N>;
  using typename Base::Cause;
  using typename Base::Dot;
  using DotScale = detail::DotScale;

 public:
  /// Collective. For solutions with the grid, the shadow and the boundaries of `model`. It keeps three such arrays, and
  /// a fourth for a preconditioner.
  explicit ConjugateGradient(const Array<T, N>& model, const KrylovOptions& options = {})
      : Base("ConjugateGradient", model, options) {}

  /// Collective, and waits for the queue. Improves `x` until `apply(x, coefficients...)` is `right`. That kernel reads
  /// as a stencil's does, and returns the operator's value at a cell. `coefficients` is std::tie(...). Throws
  /// SolveError.
  template <class Apply, class... Coefficients>
  SolveResult solve(Array<T, N>& x, const Array<T, N>& right, const Apply& apply,
                    const std::tuple<Coefficients&...>& coefficients = {},
                    const Preconditioner<T, N>& precondition = {}) {
    const auto multiply = [&](const DotScale& scale) {
      const auto kernel = [scale](auto out, auto direction, auto /*residual*/, auto image, auto curvature)
                              PT_INLINE_LAMBDA {
                                out(Point<N>::filled(0)) = image;
                                curvature.feed(scale.product(direction(Point<N>::filled(0)), image));
                              };
      const auto arrays = std::tie(this->image_, std::as_const(this->direction_), std::as_const(this->residual_));
      return std::get<0>(this->with_operator(apply, coefficients, kernel, arrays, std::tuple(Dot{}), "CG operator"));
    };
    return this->solve_by(
        x, right, apply, coefficients, [&] { return multiply(this->scale()); },
        [&](double square) { iterate(x, square, multiply, precondition); });
  }

 private:
  void iterate(Array<T, N>& x, double square, detail::FunctionRef<double(const DotScale&)> multiply,
               const Preconditioner<T, N>& precondition) {
    const Array<T, N>& steepest = precondition ? this->preconditioned() : this->residual_;
    // A step along one direction is taken in the pass that turns to the next.
    const auto turn = [&](double step, double kept) {
      const auto kernel = [a = static_cast<T>(step), b = static_cast<T>(kept)](auto u, auto direction, auto z) {
        const auto at = Point<N>::filled(0);
        u(at) += a * direction(at);
        direction(at) = z(at) + b * direction(at);
      };
      run_stencil(kernel, std::tie(x, this->direction_, steepest), {.name = "CG turn"});
    };
    DotScale of_slope = this->scale();
    DotScale of_curvature = this->scale();
    double step = 0;
    for (double before = 0; before == 0 || !this->is_done(square); ++this->result_.iterations) {
      const double slope = precondition ? find_slope(precondition, of_slope) : square;
      turn(step, before == 0 ? 0 : slope / before);
      const double curvature = of_curvature.settle([&] { return multiply(of_curvature); });
      this->check_finite(slope + curvature);
      if (slope <= 0 || curvature <= 0)
        this->fail(Cause::breakdown, "the operator or the preconditioner is not positive definite, so use BiCgStab");
      step = slope / curvature;
      before = slope;
      const auto descend = [a = static_cast<T>(step), scale = this->scale(square)](auto residual, auto image,
                                                                                   auto squares) {
        const auto rest = residual(Point<N>::filled(0)) - a * image(Point<N>::filled(0));
        residual(Point<N>::filled(0)) = rest;
        squares.feed(scale.product(rest, rest));
      };
      square =
          run_stencil(descend, std::tie(this->residual_, std::as_const(this->image_)), Dot{}, {.name = "CG descent"});
    }
    turn(step, 0);
  }

  double find_slope(const Preconditioner<T, N>& precondition, DotScale& scale) {
    precondition(this->preconditioned(), this->residual_);
    return scale.settle([&] {
      const auto kernel = [scale](auto z, auto r, auto sum) {
        sum.feed(scale.product(z(Point<N>::filled(0)), r(Point<N>::filled(0))));
      };
      return run_stencil(kernel, std::tie(std::as_const(this->preconditioned()), std::as_const(this->residual_)), Dot{},
                         {.name = "CG slope"});
    });
  }
};

/// The stabilised method of biconjugate gradients, for any regular operator. An iteration applies it twice. It is used
/// as ConjugateGradient is, and keeps two more arrays.
template <class T, int N>
class BiCgStab : detail::KrylovSolver<T, N> {
  using Base = detail::KrylovSolver<T, N>;
  using typename Base::Cause;
  using typename Base::Dot;
  using DotScale = detail::DotScale;
  using Products = std::tuple<double, double>;

 public:
  /// Collective. For solutions with the grid, the shadow and the boundaries of `model`.
  explicit BiCgStab(const Array<T, N>& model, const KrylovOptions& options = {})
      : Base("BiCgStab", model, options),
        first_residual_(this->make("first residual")),
        second_image_(this->make("image")) {}

  /// Collective. As ConjugateGradient::solve.
  template <class Apply, class... Coefficients>
  SolveResult solve(Array<T, N>& x, const Array<T, N>& right, const Apply& apply,
                    const std::tuple<Coefficients&...>& coefficients = {},
                    const Preconditioner<T, N>& precondition = {}) {
    const auto multiply = [&](Array<T, N>& to, const Array<T, N>& from, const Array<T, N>& partner,
                              const DotScale& scale) -> Products {
      const bool is_own = &partner == &from;
      const auto kernel = [is_own, scale](auto out, auto in, auto other, auto image, auto products, auto squares)
                              PT_INLINE_LAMBDA {
                                out(Point<N>::filled(0)) = image;
                                products.feed(scale.product(image, (is_own ? in : other)(Point<N>::filled(0))));
                                squares.feed(scale.product(image, image));
                              };
      return this->with_operator(apply, coefficients, kernel, std::tie(to, from, is_own ? first_residual_ : partner),
                                 std::tuple(Dot{}, Dot{}), "BiCG operator");
    };
    second_image_.fill(0);
    return this->solve_by(
        x, right, apply, coefficients,
        [&] { return std::get<0>(multiply(this->image_, this->direction_, this->direction_, this->scale())); },
        [&](double square) { iterate(x, square, multiply, precondition); });
  }

 private:
  using Multiply = detail::FunctionRef<Products(Array<T, N>&, const Array<T, N>&, const Array<T, N>&, const DotScale&)>;

  /// Returns early if the residual becomes orthogonal to the first, so that the method starts afresh.
  void iterate(Array<T, N>& x, double square, Multiply multiply, const Preconditioner<T, N>& precondition) {
    const auto prepared = [&](const Array<T, N>& array) -> const Array<T, N>& {
      if (precondition) precondition(this->preconditioned(), array);
      return precondition ? this->preconditioned() : array;
    };
    const auto quotient = [&](double above, double below) {
      this->check_finite(above + below);
      if (above == 0 || below == 0)
        this->fail(Cause::breakdown, "it has to divide by 0, so try another first guess, or a preconditioner");
      return above / below;
    };
    // Both products of a pass go by the smaller.
    const auto products_of = [&](DotScale& scale, Array<T, N>& to, const Array<T, N>& from,
                                 const Array<T, N>& partner) {
      Products both;
      scale.settle([&] {
        both = multiply(to, from, partner, scale);
        return std::min(std::abs(std::get<0>(both)), std::get<1>(both));
      });
      return both;
    };
    std::array scales{this->scale(), this->scale()};
    gmove(first_residual_, this->residual_);
    double kept = 0;
    double damping = 0;
    for (double overlap = square; overlap != 0;) {
      turn(static_cast<T>(kept), static_cast<T>(damping));
      const Array<T, N>& direction = prepared(this->direction_);
      const double step =
          quotient(overlap, std::get<0>(products_of(scales[0], this->image_, direction, first_residual_)));
      ++this->result_.iterations;
      if (this->is_done(std::get<0>(advance(x, step, direction, this->image_, overlap)), false)) return;
      const Array<T, N>& second = prepared(this->residual_);
      damping = std::apply(quotient, products_of(scales[1], second_image_, second, this->residual_));
      const auto [new_square, new_overlap] = advance(x, damping, second, second_image_, overlap);
      if (this->is_done(new_square)) return;
      kept = new_overlap / std::exchange(overlap, new_overlap) * step / damping;
    }
  }

  void turn(T kept, T damping) {
    const auto kernel = [kept, damping](auto direction, auto residual, auto image) {
      const auto here = Point<N>::filled(0);
      direction(here) = residual(here) + kept * (direction(here) - damping * image(here));
    };
    run_stencil(kernel, std::tie(this->direction_, std::as_const(this->residual_), std::as_const(this->image_)),
                {.name = "BiCG turn"});
  }

  /// Gives the new residual's products with itself and with the first. `direction` may be the residual.
  Products advance(Array<T, N>& x, double step, const Array<T, N>& direction, const Array<T, N>& image,
                   double last_overlap) {
    const DotScale scale = this->scale(std::min(std::abs(last_overlap), std::pow(this->result_.residual, 2)));
    const bool is_residual = &direction == &this->residual_;
    const auto kernel = [a = static_cast<T>(step), is_residual, scale](auto u, auto residual, auto along, auto change,
                                                                       auto first, auto squares, auto overlap) {
      const auto here = Point<N>::filled(0);
      u(here) += a * (is_residual ? cast<T>(residual(here)) : cast<T>(along(here)));
      const auto rest = residual(here) - a * change(here);
      residual(here) = rest;
      squares.feed(scale.product(rest, rest));
      overlap.feed(scale.product(rest, first(here)));
    };
    return run_stencil(
        kernel,
        std::tie(x, this->residual_, is_residual ? this->direction_ : direction, image, std::as_const(first_residual_)),
        std::tuple(Dot{}, Dot{}), {.name = "BiCG step"});
  }

  Array<T, N> first_residual_;
  Array<T, N> second_image_;
};

}  // namespace parterre
