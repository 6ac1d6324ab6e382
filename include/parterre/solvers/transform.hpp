// Transforms of the lines that lie whole on a rank.
#pragma once

#include <cstdint>
#include <memory>
#include <parterre/core/array_argument.hpp>
#include <parterre/function_ref.hpp>
#include <vector>

namespace parterre {

/// What an Fft does along one dimension. The forward transforms are defined as in FFTW.
enum class Transform : std::uint8_t {
  none,     ///< Leaves the dimension as it is.
  fourier,  ///< The sum of x(j) exp(-2 pi i j k / n).
  hartley,  ///< The sum of x(j) (cos + sin)(2 pi j k / n), which keeps real numbers real.
  cosine1,  ///< Even about the first and the last cell.
  cosine2,  ///< Even about both outer faces.
  cosine3,  ///< Even about the first cell, and odd about the one after the last.
  cosine4,  ///< Even about the low face, and odd about the high one.
  sine1,    ///< Odd about the cells before the first and after the last.
  sine2,    ///< Odd about both outer faces.
  sine3,    ///< Odd about the cell before the first, and even about the last.
  sine4,    ///< Odd about the low face, and even about the high one.
};

namespace detail {

/// The first `count` of a line of `length` cells, in radians per cell.
std::vector<double> wavenumbers_of(Transform kind, Index length, Index count);

struct LineProblem {
  Transform kind;
  /// Of the field.
  Index length;
  int dimension;
  int dimensions;
  bool is_float;
  bool is_field_complex;
  bool is_spectrum_complex;
  bool is_backward;
};

/// A rank's cells of an array. Strides count them.
struct LineOperand {
  void* data;
  Dims<Index> extents;
  Dims<Index> strides;
  bool is_complex;
};

class LineTransform {
 public:
  /// Collective over the accelerator's nodes.
  LineTransform(const Accelerator& accelerator, const LineProblem& problem);

  /// Collective. The arrays are one, or have the same lines on each rank.
  template <class To, class From, int N>
  void run(Array<To, N>& to, const Array<From, N>& from) const {
    const bool is_in_place = static_cast<const void*>(&to) == &from;
    run(operand_of(to), operand_of(from),
        [&] { return is_in_place ? Arguments{output("to", to)} : Arguments{output("to", to), input("from", from)}; });
  }

 private:
  struct State;

  template <class T, int N>
  static LineOperand operand_of(const Array<T, N>& array) {
    const auto cells = array.local();
    return {const_cast<T*>(cells.data), to_dims(cells.extents), to_dims(cells.strides), ComplexNumber<T>};
  }

  void run(const LineOperand& to, const LineOperand& from, FunctionRef<Arguments()> arrays) const;

  std::shared_ptr<State> state_;
};

}  // namespace detail
}  // namespace parterre
