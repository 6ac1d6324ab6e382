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
View<T, N> typed_view(const ErasedView& view) {
  return {static_cast<T*>(view.data), to_point<N>(view.gtol), to_point<N>(view.acc), view.guard};
}

}  // namespace detail

template <class T, int N>
class ComponentArray;

/// Strided ranges of an array's cells, which it keeps alive. `T` is const for a section of a const array.
template <class T, int N>
class ArraySection {
 public:
  /// The type of a cell.
  using value_type = std::remove_const_t<T>;

  /// Internal.
  explicit ArraySection(detail::ErasedSection section) : section_(std::move(section)) {}

  /// The number of cells, on all ranks together.
  [[nodiscard]] Index size() const { return detail::cell_count(section_.box); }

  /// The same ranges of the array's grid(), for a loop.
  [[nodiscard]] Section<N> indices() const { return {detail::template_of(*erased(*this).array), section_.box}; }

  /// Sets this rank's cells, in order with the queue. Shadows are not changed. Does not communicate.
  void fill(const value_type& value) const
    requires(!std::is_const_v<T>)
  {
    detail::fill_section(erased(*this), &value);
  }

  /// Collective. Sets the cells from `values`, which holds the whole section in row-major order and is the same on
  /// every rank. Ordered after earlier work on the queue. Shadows are not changed.
  void assign(std::span<const value_type> values) const
    requires(!std::is_const_v<T>)
  {
    detail::assign_section(erased(*this), values.data(), values.size());
  }

  /// Collective. The same from a vector, which may be of bool.
  void assign(const std::vector<value_type>& values) const
    requires(!std::is_const_v<T>)
  {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<char> unpacked;
      detail::allocate_unpacked(erased(*this), values.size(), [&] { unpacked.assign(values.begin(), values.end()); });
      detail::assign_section(erased(*this), unpacked.data(), unpacked.size());
    } else {
      assign(std::span(values));
    }
  }

  /// Collective. The same from a braced list.
  void assign(std::initializer_list<value_type> values) const
    requires(!std::is_const_v<T>)
  {
    assign(std::span(values));
  }

  /// Collective. Waits for the queue, and gives every rank the whole section in row-major order.
  [[nodiscard]] std::vector<value_type> to_vector() const {
    const auto count = static_cast<std::size_t>(detail::cell_count(erased(*this).box));
    std::vector<value_type> values;
    if constexpr (std::is_same_v<value_type, bool>) {
      std::vector<char> unpacked;
      detail::allocate_host_copy(section_, "to_vector", [&] {
        unpacked.resize(count);
        values.reserve(count);
      });
      detail::gather_section(section_, unpacked.data(), count);
      values.assign(unpacked.begin(), unpacked.end());
    } else {
      detail::allocate_host_copy(section_, "to_vector",
                                 [&] { values = std::vector<value_type>(count, detail::blank<value_type>()); });
      detail::gather_section(section_, values.data(), count);
    }
    return values;
  }

  /// Internal.
  friend const detail::ErasedSection& erased(const ArraySection& section) {
    detail::checked(section.section_.array);
    return section.section_;
  }

 private:
  detail::ErasedSection section_;
};

/// One T for each index of a template, or of a space that is aligned with one, stored on its owner's device with a halo
/// of shadow cells. Move-only: nothing copies or reallocates the storage, and std::swap trades two arrays, names and
/// boundaries included, without touching the cells. `section(slice, ...)`, with one Slice for each dimension, gives an
/// ArraySection. Only the members that say so are collective.
template <class T, int N>
class Array : public detail::Sliceable<Array<T, N>, std::make_integer_sequence<int, N>> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array's elements must be trivially copyable, and not const");
  static_assert(alignof(T) <= 256, "an Array's elements may be aligned to at most 256 bytes");

 public:
  /// The type of a cell.
  using value_type = T;

  /// Allocates an array whose bytes are all zero. Collective over the template's nodes; other ranks may make it too,
  /// and store nothing.
  template <int M>
  explicit Array(const Template<M>& grid, const ArrayOptions& options = {})
      : state_(detail::make_array(state_of(grid), N, detail::element_type<T>, options)) {}

  /// Makes an array in your memory, which keeps its values, and must outlive the array and its sections. Collective
  /// over the template's nodes.
  template <int M>
  [[nodiscard]] static Array wrap(const Template<M>& grid, const UserMemory<T>& memory,
                                  const ArrayOptions& options = {}) {
    const detail::ErasedMemory erased{memory.data, memory.size, memory.strides, memory.native, memory.native_offset};
    return Array(detail::make_array(state_of(grid), N, detail::element_type<T>, options, &erased));
  }

  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;

  /// The name given in the options.
  [[nodiscard]] const std::string& name() const { return detail::name_of(state()); }
  /// The array's own indices and their owners: its template, unless it was aligned otherwise.
  [[nodiscard]] Template<N> grid() const { return Template<N>(detail::template_of(state())); }
  /// The global number of indices in each dimension.
  [[nodiscard]] Point<N> extents() const { return grid().extents(); }
  /// The first global index in each dimension.
  [[nodiscard]] Point<N> lower_bounds() const { return grid().lower_bounds(); }
  /// The shadow's width at each end of a dimension.
  [[nodiscard]] Sides<Index> shadow(int dimension) const {
    return detail::shadow_of(state())[detail::checked_dimension(dimension, N)];
  }
  /// What lies beyond each global end of a dimension.
  [[nodiscard]] Sides<Boundary> boundary(int dimension) const {
    return detail::boundary_of(state())[detail::checked_dimension(dimension, N)];
  }

  /// This rank's cells and shadows by global index, for a loop to capture. Throws if a dimension is cyclic and has no
  /// full shadow.
  [[nodiscard]] View<T, N> view() { return detail::typed_view<T, N>(detail::view_of(state())); }
  /// The same for reading.
  [[nodiscard]] View<const T, N> view() const { return detail::typed_view<const T, N>(detail::view_of(state())); }
  /// The same for a loop that does not write the array through any view.
  [[nodiscard]] ReadOnlyView<T, N> read_only_view() const { return ReadOnlyView<T, N>(view()); }
  /// The same for a loop that also reads each cell only once.
  [[nodiscard]] ReadOnceView<T, N> read_once_view() const { return ReadOnceView<T, N>(view()); }

  /// As view(), for any distribution, cyclic ones included.
  [[nodiscard]] GeneralView<T, N> general_view() { return any_view<T>(); }
  /// The same for reading.
  [[nodiscard]] GeneralView<const T, N> general_view() const { return any_view<const T>(); }

  /// Where this rank's cells lie, for your own kernels and MPI calls. Does not wait for the queue. Throws for a cyclic
  /// dimension with a full shadow.
  [[nodiscard]] LocalCells<T, N> local() { return detail::typed_cells<T, N>(detail::local_cells_of(state())); }
  /// The same for reading.
  [[nodiscard]] LocalCells<const T, N> local() const {
    return detail::typed_cells<const T, N>(detail::local_cells_of(state()));
  }

  /// Collective. Waits for the queue, and gives every rank the owner's value.
  [[nodiscard]] T get(const Point<N>& index) const {
    T value = detail::blank<T>();
    detail::get_cell(detail::select(state_, detail::to_dims(index)), &value);
    return value;
  }

  /// Collective. Sets one cell, after earlier work on the queue. Shadow copies of the cell keep their value until the
  /// next reflect.
  void set(const Point<N>& index, const T& value) {
    detail::set_cell(detail::select(state_, detail::to_dims(index)), &value);
  }

  /// Sets this rank's cells, but not its shadows, after earlier work on the queue. Not collective.
  void fill(const T& value) { this->section().fill(value); }
  /// Collective. ArraySection::assign() for the whole array.
  void assign(std::span<const T> values) { this->section().assign(values); }
  /// Collective. ArraySection::assign() for the whole array.
  void assign(const std::vector<T>& values) { this->section().assign(values); }
  /// Collective. ArraySection::assign() for the whole array.
  void assign(std::initializer_list<T> values) { this->section().assign(values); }
  /// Collective. Waits for the queue, and gives every rank the whole array in row-major order.
  [[nodiscard]] std::vector<T> to_vector() const { return this->section().to_vector(); }

  /// Internal.
  friend const std::shared_ptr<detail::ArrayState>& state_of(const Array& array) {
    return detail::checked(array.state_);
  }

 private:
  friend class detail::Sliceable<Array, std::make_integer_sequence<int, N>>;
  friend class ComponentArray<T, N>;

  explicit Array(std::shared_ptr<detail::ArrayState> state) : state_(std::move(state)) {}

  template <class Self>
  static auto slice(Self& array, const detail::Dims<Slice>& slices) {
    using Element = std::conditional_t<std::is_const_v<Self>, const T, T>;
    return ArraySection<Element, N>(detail::select(array.state_, slices));
  }

  template <class Element>
  [[nodiscard]] GeneralView<Element, N> any_view() const {
    return {detail::typed_view<Element, N>(detail::slot_view_of(state())), detail::slot_maps_of(state())};
  }

  [[nodiscard]] const detail::ArrayState& state() const { return *detail::checked(state_); }

  std::shared_ptr<detail::ArrayState> state_;
};

namespace detail {

template <class T, int N>
ArraySection<T, N> as_section(Array<T, N>& array) {
  return array.section();
}

template <class T, int N>
ArraySection<const T, N> as_section(const Array<T, N>& array) {
  return array.section();
}

template <class T, int N>
ArraySection<T, N> as_section(const ArraySection<T, N>& section) {
  return section;
}

template <class T, int N>
ArraySection<T, N + 1> as_section(ComponentArray<T, N>& array) {
  return array.section();
}

template <class T, int N>
ArraySection<const T, N + 1> as_section(const ComponentArray<T, N>& array) {
  return array.section();
}

/// An Array, a ComponentArray or an ArraySection.
template <class Cells>
concept Distributed = requires(Cells&& cells) { detail::as_section(cells); };

template <class Cells>
using CellType = typename std::remove_cvref_t<Cells>::value_type;

template <class Cells>
ErasedSection readable(const Cells& cells) {
  return erased(detail::as_section(cells));
}

template <class T, int N>
ErasedSection writable_section(const ArraySection<T, N>& section) {
  static_assert(!std::is_const_v<T>, "a destination cannot be a const array, or a section of one");
  return erased(section);
}

template <class Cells>
ErasedSection writable(Cells& cells) {
  return detail::writable_section(detail::as_section(cells));
}

}  // namespace detail

}  // namespace parterre
