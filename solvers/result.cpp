// The errors of the solvers.
#include <cmath>
#include <parterre/message.hpp>
#include <parterre/solvers/check_grid.hpp>
#include <parterre/solvers/result.hpp>

namespace parterre::detail {

void fail_solve(const char* solver, SolveError::Cause cause, const SolveResult& result, const char* advice) {
  constexpr std::array causes{" did not converge", " met a number that is not finite", " broke down",
                              " got a singular problem whose right side does not fit"};
  throw SolveError(
      cause, result,
      concat(solver, causes.at(static_cast<int>(cause)),
             result.iterations > 0 ? " after " + counted(result.iterations, "iteration") : "",
             result.relative_residual > 0 ? concat(", with the relative residual ", result.relative_residual) : "",
             "; ", advice));
}

double checked_tolerance(const char* solver, double given, double usual) {
  if (!std::isfinite(given) || given < 0)
    misuse(solver, " got the tolerance ", given, "; give a finite number above 0, or 0 for the default");
  return given == 0 ? usual : given;
}

void refuse_grid(const char* call, const std::string& name, const char* wanted) {
  misuse(call, " got ", name.empty() ? "an array" : concat("array \"", name, '"'),
         ", whose indices or owners are not those of ", wanted, "; create it on that");
}

}  // namespace parterre::detail
