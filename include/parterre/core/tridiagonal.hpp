// Tridiagonal systems along the columns of an array.
#pragma once

#include <parterre/core/array.hpp>

namespace parterre {

/// Which systems solve_tridiagonal solves.
struct TridiagonalOptions {
  /// The dimension along which each system runs.
  int dimension = 0;
  /// Whether the first and the last cell of a column are neighbours.
  bool periodic = false;
};

namespace detail {

struct ErasedDiagonal {
  /// Null for a number.
  const ArrayState* array;
  double number;
};

template <class T>
struct RealOf : std::type_identity<T> {};
template <ComplexNumber T>
struct RealOf<T> : std::type_identity<typename T::value_type> {};

/// The entries of one diagonal: a number, or an array of the solution's real type.
template <class Real>
struct Diagonal : ErasedDiagonal {
  Diagonal(double given) : ErasedDiagonal{nullptr, given} {}
  template <int N>
  Diagonal(const Array<Real, N>& given) : ErasedDiagonal{state_of(given).get(), 0} {}
};

void solve_tridiagonal(const ArrayState& x, const std::array<ErasedDiagonal, 3>& diagonals, const ArrayState& right,
                       const TridiagonalOptions& options);

}  // namespace detail

/// Collective. In every column along a dimension, solves `lower(k) x(k - 1) + diagonal(k) x(k) + upper(k) x(k + 1) =
/// right(k)`, without pivoting. Each diagonal is a number, an array like `x`, or a profile. `x` may be `right`. Waits
/// for the queue, and throws on every rank if a pivot is zero, which leaves any values in `x`.
template <class T, int N>
void solve_tridiagonal(Array<T, N>& x, const detail::Diagonal<typename detail::RealOf<T>::type>& lower,
                       const detail::Diagonal<typename detail::RealOf<T>::type>& diagonal,
                       const detail::Diagonal<typename detail::RealOf<T>::type>& upper, const Array<T, N>& right,
                       const TridiagonalOptions& options = {}) {
  static_assert(detail::is_number<T> && std::is_floating_point_v<typename detail::RealOf<T>::type>,
                "solve_tridiagonal takes float, double, and std::complex of them");
  detail::solve_tridiagonal(*state_of(x), {{lower, diagonal, upper}}, *state_of(right), options);
}

}  // namespace parterre
