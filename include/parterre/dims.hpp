// Per-dimension values for compiled code, where the number of dimensions is known only at run time.
#pragma once

#include <array>
#include <initializer_list>
#include <parterre/index.hpp>

namespace parterre::detail {

/// A vector that never allocates. It has one spare place, for the bytes within an element.
template <class T>
class Dims {
 public:
  static constexpr int capacity = max_dimensions + 1;

  Dims() = default;
  Dims(std::initializer_list<T> values) : Dims(values.begin(), values.end()) {}
  Dims(const T* first, const T* last) {
    for (; first != last; ++first) push_back(*first);
  }

  static Dims filled(int size, const T& value) {
    Dims dims;
    while (dims.size() < size) dims.push_back(value);
    return dims;
  }

  void push_back(const T& value) { values_.at(size_++) = value; }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](int dimension) { return values_[dimension]; }
  const T& operator[](int dimension) const { return values_[dimension]; }
  T& back() { return values_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return values_[size_ - 1]; }
  T* begin() { return values_.data(); }
  T* end() { return values_.data() + size_; }
  [[nodiscard]] const T* begin() const { return values_.data(); }
  [[nodiscard]] const T* end() const { return values_.data() + size_; }

  bool operator==(const Dims&) const = default;

 private:
  std::array<T, capacity> values_{};
  int size_ = 0;
};

/// The product of one range per dimension.
using Box = Dims<Range>;

/// The indices of `first`, and then the same shifted by `period`, `repeats` times in all. Block-cyclic formats need it.
struct Runs {
  Range first;
  Index repeats = 1;
  Index period = 0;

  [[nodiscard]] Index count() const { return first.count() * repeats; }

  bool operator==(const Runs&) const = default;
};

/// The product of one Runs per dimension.
using Patch = Dims<Runs>;

inline Patch to_patch(const Box& box) {
  Patch patch;
  for (const Range& range : box) patch.push_back({range});
  return patch;
}

inline Box first_box(const Patch& patch) {
  Box box;
  for (const Runs& runs : patch) box.push_back(runs.first);
  return box;
}

inline Index product(const Dims<Index>& values) {
  Index result = 1;
  for (const Index value : values) result *= value;
  return result;
}

/// Of a Box or a Patch.
template <class Indices>
Dims<Index> counts(const Dims<Indices>& cells) {
  Dims<Index> result;
  for (const Indices& indices : cells) result.push_back(indices.count());
  return result;
}

template <class Indices>
Index cell_count(const Dims<Indices>& cells) {
  return product(counts(cells));
}

/// Iterations [first, last) of a range, for first < last.
inline Range subrange(const Range& range, Index first, Index last) {
  return {range[first], range[last - 1] + (range.step > 0 ? 1 : -1), range.step};
}

/// Calls `visit(position)` for every position within `extents`, in row-major order.
template <class Visit>
void for_each_position(const Dims<Index>& extents, const Visit& visit) {
  auto position = Dims<Index>::filled(extents.size(), 0);
  for (Index left = product(extents); left > 0; --left) {
    visit(position);
    for (int d = extents.size() - 1; d >= 0 && ++position[d] == extents[d]; --d) position[d] = 0;
  }
}

template <int N>
Dims<Index> to_dims(const Point<N>& point) {
  return {point.begin(), point.end()};
}

template <int N>
Point<N> to_point(const Dims<Index>& values) {
  auto point = Point<N>::filled(0);
  for (int d = 0; d < N; ++d) point[d] = values[d];
  return point;
}

}  // namespace parterre::detail
