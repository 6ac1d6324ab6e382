// Functions of whole distributed arrays. An operand is an Array or an ArraySection of any distribution, and its
// elements count in row-major order. Each call is collective over the nodes of all operands, works on the devices, and
// gives no rank more than a share of the data. A destination comes first, may be a source too, and is untouched after
// an error.
#pragma once

#include <optional>
#include <parterre/core/array.hpp>
#include <parterre/core/scan_blocks.hpp>
#include <parterre/gpu/queue.hpp>
#include <span>

namespace parterre {

/// Which elements a scan combines.
struct ScanOptions {
  /// Takes each element's own value too.
  bool inclusive = false;
  /// Scans each column along this dimension of the source by itself. By default all elements are one sequence.
  std::optional<int> dimension{};
  /// Starts from the last element.
  bool reverse = false;
};

namespace detail {

void transpose(const ErasedSection& to, const ErasedSection& from);
void matmul(const ErasedSection& c, const ErasedSection& a, const ErasedSection& b);
void gather(const ErasedSection& to, const ErasedSection& from, std::span<const ErasedSection> indices);
void scatter(const ErasedSection& to, const ErasedSection& from, std::span<const ErasedSection> indices);
Index pack(const ErasedSection& vector, const ErasedSection& cells, const ErasedSection& mask);
Index unpack(const ErasedSection& cells, const ErasedSection& vector, const ErasedSection& mask);
void sort(const ErasedSection& keys, const ErasedSection* values, const SortOptions& options);
/// The sums of all elements, from the first on.
void scan(const ErasedSection& to, const ErasedSection& from, const ScanOptions& options);
void scan(const ErasedSection& to, const ErasedSection& from, const ErasedScan& op, const ScanOptions& options);

template <class First, class... Others>
constexpr void check_same_elements() {
  static_assert((std::is_same_v<CellType<First>, CellType<Others>> && ...),
                "the destination and its sources must have the same element type");
}

template <int N, class... Indices>
std::array<ErasedSection, N> index_arrays(const Indices&... indices) {
  static_assert(sizeof...(Indices) == N, "give one index array for each dimension of the array that they point into");
  static_assert(((std::is_integral_v<CellType<Indices>> && is_number<CellType<Indices>>) && ...),
                "an index array holds integers");
  return {readable(indices)...};
}

template <class Mask>
ErasedSection mask_array(const Mask& mask) {
  static_assert(std::is_integral_v<CellType<Mask>> && is_number<CellType<Mask>>, "a mask holds bool or integers");
  return readable(mask);
}

template <class Keys>
ErasedSection key_array(Keys& keys) {
  static_assert(is_word<CellType<Keys>>, "sort's keys are 32- and 64-bit integers, float and double");
  return writable(keys);
}

}  // namespace detail

/// Collective. Sets to(j, i) = from(i, j), in order with the queue. With more dimensions, their order is reversed.
template <detail::Distributed To, detail::Distributed From>
void transpose(To&& to, const From& from) {
  detail::check_same_elements<To, From>();
  detail::transpose(detail::writable(to), detail::readable(from));
}

/// Collective. Sets c = a b for matrices of numbers, in order with the queue.
template <detail::Distributed C, detail::Distributed A, detail::Distributed B>
void matmul(C&& c, const A& a, const B& b) {
  detail::check_same_elements<C, A, B>();
  static_assert(detail::is_number<detail::CellType<C>> && !std::is_same_v<detail::CellType<C>, bool>,
                "matmul takes numbers");
  detail::matmul(detail::writable(c), detail::readable(a), detail::readable(b));
}

/// Collective. Sets to[k] = from(i1[k], ..., iN[k]), in order with the queue. `from` is a whole array, and the index
/// arrays have the shape of `to`.
template <detail::Distributed To, class T, int N, detail::Distributed... Indices>
void gather(To&& to, const Array<T, N>& from, const Indices&... indices) {
  detail::check_same_elements<To, Array<T, N>>();
  detail::gather(detail::writable(to), detail::readable(from), detail::index_arrays<N>(indices...));
}

/// Collective. Sets to(i1[k], ..., iN[k]) = from[k], in order with the queue. The index arrays have the shape of
/// `from`. Of several k with the same indices, the last wins.
template <class T, int N, detail::Distributed From, detail::Distributed... Indices>
void scatter(Array<T, N>& to, const From& from, const Indices&... indices) {
  detail::check_same_elements<Array<T, N>, From>();
  detail::scatter(detail::writable(to), detail::readable(from), detail::index_arrays<N>(indices...));
}

/// Collective. Copies the cells whose `mask` is not 0 to the start of `vector`, whose shape has one dimension, in order
/// with the queue. Returns their number.
template <detail::Distributed Vector, detail::Distributed Cells, detail::Distributed Mask>
Index pack(Vector&& vector, const Cells& cells, const Mask& mask) {
  detail::check_same_elements<Vector, Cells>();
  return detail::pack(detail::writable(vector), detail::readable(cells), detail::mask_array(mask));
}

/// Collective. The reverse of pack, in order with the queue. The other cells keep their values.
template <detail::Distributed Cells, detail::Distributed Vector, detail::Distributed Mask>
Index unpack(Cells&& cells, const Vector& vector, const Mask& mask) {
  detail::check_same_elements<Cells, Vector>();
  return detail::unpack(detail::writable(cells), detail::readable(vector), detail::mask_array(mask));
}

/// Collective. Sorts in place, in order with the queue, with -0 below +0, and NaNs last in either direction.
template <detail::Distributed Keys>
void sort(Keys&& keys, const SortOptions& options = {}) {
  detail::sort(detail::key_array(keys), nullptr, options);
}

/// Collective. The same, and moves `values`, of the same shape and any type, with their keys. Equal keys keep their
/// order.
template <detail::Distributed Keys, detail::Distributed Values>
void sort(Keys&& keys, Values&& values, const SortOptions& options = {}) {
  const detail::ErasedSection moved = detail::writable(values);
  detail::sort(detail::key_array(keys), &moved, options);
}

/// Collective. Sets to[k] to what `op`, such as Min or Max of the cells' type, makes of the elements of `from` before
/// k, in order with the queue. Along a dimension, the bits are those of a sequential loop.
template <detail::Distributed To, detail::Distributed From, class Op>
  requires requires { typename Op::value_type; }
void scan(To&& to, const From& from, const Op& op, const ScanOptions& options = {}) {
  using T = detail::CellType<To>;
  detail::check_same_elements<To, From>();
  static_assert(detail::is_word<T>, "scan takes 32- and 64-bit integers, float and double");
  static_assert(
      std::is_same_v<typename Op::value_type, T> && detail::is_builtin<T, Op>,
      "scan takes one of Parterre's operators on the cells' type, or yours with a static member `expression`");
  const T identity = op.identity();
  detail::scan(detail::writable(to), detail::readable(from), detail::erase_scan(op, identity), options);
}

/// Collective. The same with Sum.
template <detail::Distributed To, detail::Distributed From>
void scan(To&& to, const From& from, const ScanOptions& options = {}) {
  parterre::scan(to, from, Sum<detail::CellType<To>>{}, options);
}

}  // namespace parterre
