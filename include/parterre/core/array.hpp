#pragma once

#include <array>
#include <bit>
#include <initializer_list>
#include <memory>
#include <parterre/core/array_state.hpp>
#include <parterre/core/template.hpp>
#include <parterre/core/view.hpp>

#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace parterre {
namespace detail {

/// A value whose bytes are about to be overwritten. T may lack a default constructor.
template <class T>
T blank() {
  return std::bit_cast<T>(std::array<std::byte, sizeof(T)>{});
}

template <class T, int N>
View<T, N> typed_view(const ArrayState& array) {
  const ErasedView view = view_of(array);
  return {static_cast<T*>(view.data), to_point<N>(view.gtol), to_point<N>(view.acc)};
}

}  // namespace detail

/// Strided ranges of an array's cells, which it keeps alive. `T` is const for a section of a const array.
template <class T, int N>
class ArraySection {
 public:
  using value_type = std::remove_const_t<T>;

  ArraySection(std::shared_ptr<detail::ArrayState> array, const detail::Box& box)
      : array_(std::move(array)), box_(box) {}

  /// The number of cells, on all ranks together.
  [[nodiscard]] Index size() const { return detail::cell_count(box_); }

  /// The same ranges of the array's template, for a loop.
  [[nodiscard]] Section<N> indices() const { return {detail::template_of(*detail::checked(array_)), box_}; }

  /// Sets this rank's cells, in order with the queue. Shadows are not changed. Does not communicate.
  void fill(const value_type& value) const
    requires(!std::is_const_v<T>)
  {
    detail::fill_section(*detail::checked(array_), box_, &value);
  }

  /// Collective. `values` holds the whole section in row-major order, the same on every rank.
  void assign(std::span<const value_type> values) const
    requires(!std::is_const_v<T>)
  {
    detail::assign_section(*detail::checked(array_), box_, values.data(), values.size());
  }

  void assign(const std::vector<value_type>& values) const
    requires(!std::is_const_v<T>)
  {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<char> unpacked(values.begin(), values.end());
      detail::assign_section(*detail::checked(array_), box_, unpacked.data(), unpacked.size());
    } else {
      assign(std::span(values));
    }
  }

  void assign(std::initializer_list<value_type> values) const
    requires(!std::is_const_v<T>)
  {
    assign(std::span(values));
  }

  /// Collective. Waits for the queue, and gives every rank the whole section in row-major order.
  [[nodiscard]] std::vector<value_type> to_vector() const {
    if constexpr (std::is_same_v<value_type, bool>) {
      const std::vector<char> unpacked = gathered<char>();
      return {unpacked.begin(), unpacked.end()};
    } else {
      return gathered<value_type>();
    }
  }

  friend const std::shared_ptr<detail::ArrayState>& state_of(const ArraySection& section) {
    return detail::checked(section.array_);
  }
  friend const detail::Box& box_of(const ArraySection& section) { return section.box_; }

 private:
  template <class Element>
  [[nodiscard]] std::vector<Element> gathered() const {
    detail::check_room_to_gather(*detail::checked(array_), box_);
    std::vector<Element> values(static_cast<std::size_t>(size()), detail::blank<Element>());
    detail::gather_section(*array_, box_, values.data());
    return values;
  }

  std::shared_ptr<detail::ArrayState> array_;
  detail::Box box_;
};

/// One T for each index of a template, stored on its owner's device with a halo of shadow cells. Move-only: nothing
/// copies or reallocates the storage, and std::swap trades it without touching the cells.
template <class T, int N>
class Array : public detail::Sliceable<Array<T, N>, std::make_integer_sequence<int, N>> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array's elements must be trivially copyable, and not const");
  static_assert(alignof(T) <= 256, "an Array's elements may be aligned to at most 256 bytes");

 public:
  using value_type = T;

  /// Collective. All bytes start as zero, shadows too.
  explicit Array(const Template<N>& grid, const ArrayOptions& options = {})
      : state_(detail::make_array(state_of(grid), sizeof(T), options)) {}

  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;

  [[nodiscard]] const std::string& name() const { return detail::name_of(state()); }
  /// The template from which the array was made.
  [[nodiscard]] Template<N> grid() const { return Template<N>(detail::template_of(state())); }
  [[nodiscard]] Point<N> extents() const { return grid().extents(); }
  [[nodiscard]] Sides<Index> shadow(int dimension) const {
    return detail::shadow_of(state())[detail::checked_dimension(dimension, N)];
  }
  [[nodiscard]] Sides<Boundary> boundary(int dimension) const {
    return detail::boundary_of(state())[detail::checked_dimension(dimension, N)];
  }

  [[nodiscard]] View<T, N> view() { return detail::typed_view<T, N>(state()); }
  [[nodiscard]] View<const T, N> view() const { return detail::typed_view<const T, N>(state()); }
  [[nodiscard]] ReadOnlyView<T, N> read_only_view() const { return ReadOnlyView<T, N>(view()); }
  [[nodiscard]] ReadOnceView<T, N> read_once_view() const { return ReadOnceView<T, N>(view()); }

  /// Collective. Waits for the queue, and gives every rank the owner's value.
  [[nodiscard]] T get(const Point<N>& index) const {
    T value = detail::blank<T>();
    detail::gather_section(state(), detail::select(state(), detail::to_dims(index)), &value);
    return value;
  }

  /// Collective. Shadow copies of the cell keep their value until the next reflect.
  void set(const Point<N>& index, const T& value) {
    detail::fill_section(state(), detail::select(state(), detail::to_dims(index)), &value);
  }

  // As in ArraySection, for the whole array.
  void fill(const T& value) { this->section().fill(value); }
  void assign(std::span<const T> values) { this->section().assign(values); }
  void assign(const std::vector<T>& values) { this->section().assign(values); }
  void assign(std::initializer_list<T> values) { this->section().assign(values); }
  [[nodiscard]] std::vector<T> to_vector() const { return this->section().to_vector(); }

  friend const std::shared_ptr<detail::ArrayState>& state_of(const Array& array) {
    return detail::checked(array.state_);
  }

 private:
  friend class detail::Sliceable<Array, std::make_integer_sequence<int, N>>;

  template <class Self>
  static auto slice(Self& array, const detail::Dims<Slice>& slices) {
    using Element = std::conditional_t<std::is_const_v<Self>, const T, T>;
    return ArraySection<Element, N>(array.state_, detail::select(array.state(), slices));
  }

  [[nodiscard]] const detail::ArrayState& state() const { return *detail::checked(state_); }

  std::shared_ptr<detail::ArrayState> state_;
};

}  // namespace parterre
