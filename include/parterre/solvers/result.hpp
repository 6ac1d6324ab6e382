// How a solve ends.
#pragma once

#include <cstdint>
#include <parterre/error.hpp>
#include <parterre/index.hpp>

namespace parterre {

/// The same on every rank, and for any rank count.
struct SolveResult {
  /// 0 for a direct solver.
  Index iterations = 0;
  /// The 2-norm of `right - A x`, computed afresh from the solution.
  double residual = 0;
  /// That over the norm of the right side.
  double relative_residual = 0;
};

/// What a solver throws, on every rank, if it has no answer. Its kind is `failure`.
class SolveError : public Error {
 public:
  /// Why there is none.
  enum class Cause : std::uint8_t {
    not_converged,  ///< The residual did not reach the tolerance.
    not_finite,     ///< A NaN or an infinity turned up.
    breakdown,      ///< The method does not suit the operator.
    singular,       ///< The operator is singular, and the right side does not fit it.
  };

  /// An error of this cause, whose what() is `message`.
  SolveError(Cause cause, const SolveResult& result, const std::string& message)
      : Error(Kind::failure, message), cause_(cause), result_(result) {}

  /// For a handler to tell them apart.
  [[nodiscard]] Cause cause() const noexcept { return cause_; }
  /// How far the solve came.
  [[nodiscard]] const SolveResult& result() const noexcept { return result_; }

 private:
  Cause cause_;
  SolveResult result_;
};

namespace detail {

/// The message names the solver and the cause, and goes on with `advice`.
[[noreturn]] void fail_solve(const char* solver, SolveError::Cause cause, const SolveResult& result,
                             const char* advice);

/// `usual` for 0. Throws for a negative one.
double checked_tolerance(const char* solver, double given, double usual);

}  // namespace detail
}  // namespace parterre
