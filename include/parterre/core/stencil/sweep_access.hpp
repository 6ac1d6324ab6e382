// How a kernel reaches memory while the CPU sweeps a box: one cell at a time, or a vector of cells from several rows.
#pragma once

#include <array>
#include <parterre/core/stencil/arguments.hpp>
#include <utility>

namespace parterre::detail {

/// What an assignment does throughout a box.
enum class Effect { write, zero, drop };  // NOLINT(performance-enum-size): no store to an array can alias an int enum

/// An array, a temporary, or the buffers of a reduction. Distances count real numbers.
struct SweepTarget {
  std::byte* storage = nullptr;
  Index size = 0;
  /// Of what the box's first cell reads at offset 0.
  Index first = 0;
  /// For each of the stencil's dimensions.
  Index strides[max_dimensions] = {};
  /// To the next component, or to the buffer of a reduction's next feed.
  Index component_stride = 0;
  /// Of its assignments, in the kernel's order.
  const Effect* effects = nullptr;
  int components = 0;
  /// For each of its own dimensions, that of the stencil.
  int axes[max_dimensions] = {};
};

/// A SweepTarget, copied value by value. Only then do compilers see early enough that addresses are the same along a
/// row, apart from its index.
template <int N>
struct LocalTarget {
  template <int... D>
  PT_INLINE LocalTarget(const SweepTarget& given, std::integer_sequence<int, D...> /*dimensions*/)
      : storage(given.storage),
        size(given.size),
        first(given.first),
        strides{given.strides[D]...},
        own_strides{given.strides[given.axes[D]]...},
        component_stride(given.component_stride),
        effects(given.effects),
        components(given.components),
        axes{given.axes[D]...} {}

  template <class... Outer>
  PT_INLINE void move_to_row(Outer... position) {
    [[maybe_unused]] int d = 0;
    row = first;
    ((row += strides[d++] * position), ...);
  }

  std::byte* storage;
  Index size;
  Index first;
  /// As `first`, for the current row of an array on the stencil's grid.
  Index row = 0;
  Index strides[N];
  Index own_strides[N];
  Index component_stride;
  const Effect* effects;
  int components;
  int axes[N];
};

/// What is known of the cells that are being computed.
template <class Signature, class InMode, int Rows, bool IsGroup>
struct SweepCursor {
  using Mode = InMode;
  // What the assignments to arrays may do besides Effect::write; see Sweeps::by_groups.
  static constexpr bool may_zero = !IsGroup;
  static constexpr bool may_drop = !IsGroup || Rows > 1;
  static constexpr int dimensions = Signature::dimensions;
  static constexpr int target_count = Signature::arguments + Signature::reductions;

  const LocalTarget<dimensions>* targets;
  /// The box's first cell.
  Point<dimensions> first;
  /// Of the first lane in the first row, counted from there. The other rows follow along dimension 0.
  Point<dimensions> position;
  /// For each row, a bit for each lane that is to be stored, and whether all are set.
  std::array<std::uint32_t, Rows> lanes;
  bool is_full;
  int assignments_done[target_count] = {};
  bool has_assigned = false;
};

/// With the mode Computing, what is not stored reads as 0. With Lanes, the caller makes sure that all reads stay within
/// the storage. Either way, such values feed only assignments that are dropped.
template <class Cell, class Cursor>
struct SweepAccess {
  using Mode = typename Cursor::Mode;
  using T = typename PartOf<Cell>::type;
  using Held = typename Mode::template Held<T>;
  static constexpr int parts = ComplexNumber<Cell> ? 2 : 1;
  static constexpr int last = Cursor::dimensions - 1;
  using Outer = std::make_integer_sequence<int, last>;
  static constexpr bool is_scalar = std::is_same_v<Mode, Computing>;

  static PT_INLINE SweepAccess at(Cursor* cursor, int position) {
    const auto& own = cursor->targets[position];
    T* here = nullptr;
    if constexpr (!is_scalar) {
      here = reinterpret_cast<T*>(own.storage) + (own.row + parts * cursor->position[last]);
#if !defined(__clang__)
      asm("" : "+r"(here));  // or GCC would add the row's index to every offset, instead of once
#endif
    }
    return {cursor, position, here};
  }

  template <class Grid, int N>
  [[nodiscard]] PT_INLINE Held load(const Point<N>& offsets, int part) const {
    static_assert(Grid::is_plain || N == last + 1, "finer() and coarser() take arrays of the stencil's dimensions");
    if constexpr (is_scalar) {
      const Index at = distance<Grid>(offsets, 0, 0, Outer{}) + part;
      return at >= 0 && at < target().size ? cells()[at] : T{};
    } else {
      const Row<Grid, N> at{*this, offsets, part};
      constexpr Scale scale = Grid::of(last);
      if constexpr (N <= last) {
        if (target().strides[last] == 0) return Mode::template broadcast<T>(at);
      }
      if constexpr (scale.divisor > 1 && parts > 1) {
        return Mode::template gather<T>(at);
      } else if constexpr (scale.divisor > 1) {
        const Index index = cursor->first[last] + cursor->position[last] + offsets[last];
        return Mode::template load_repeated<T, scale.divisor>(
            at, static_cast<int>(index - scale.read(index, 0) * scale.divisor));
      } else if constexpr (scale.multiplier * parts > 1) {
        return Mode::template load_every<T, scale.multiplier * parts>(at);
      } else {
        return Mode::template load<T>(at);
      }
    }
  }

  template <int N, class... Parts>
  PT_INLINE void store(const Point<N>& offsets, const Parts&... values) const {
    const Row<Unscaled, N> at{*this, offsets, 0};
    if constexpr (Cursor::may_zero) {
      assign(at, values...);
    } else if (Cursor::may_drop && is_dropped(next_effect())) {
      return;
    } else if (!Mode::masks_are_free && cursor->is_full) [[likely]] {
      put(at, values...);
    } else {
      put(at, values..., cursor->lanes);
    }
  }

  PT_INLINE void feed(const Held& value) const {
    assign(Row<Unscaled, last + 1>{component(cursor->assignments_done[position]), Point<last + 1>::filled(0), 0},
           value);
  }

  [[nodiscard]] PT_INLINE Effect next_effect() const { return target().effects[cursor->assignments_done[position]++]; }

  /// A kernel's first assignment is mostly its main one. With even odds for the others, compilers move the computing of
  /// their values behind this test.
  [[nodiscard]] PT_INLINE bool is_dropped(Effect effect) const {
    const auto dropped = static_cast<long>(effect == Effect::drop);
    if (!std::exchange(cursor->has_assigned, true)) return __builtin_expect_with_probability(dropped, 1, 0.01) != 0;
    return __builtin_expect_with_probability(dropped, 1, 0.5) != 0;
  }

  template <class At, class... Parts>
  PT_INLINE void assign(const At& at, const Parts&... values) const {
    const Effect effect = next_effect();
    if (is_dropped(effect)) return;
    if (effect == Effect::write && cursor->is_full) [[likely]] {
      put(at, values...);
    } else {
      const Held zero = Mode::template number<Operation::constant>(T{});
      put(at, Held(effect == Effect::zero ? zero : values)..., cursor->lanes);
    }
  }

  [[nodiscard]] PT_INLINE SweepAccess component(Index number) const {
    return {cursor, position, here, number * target().component_stride};
  }
  [[nodiscard]] PT_INLINE int components() const { return target().components; }

  template <int N>
  [[nodiscard]] PT_INLINE typename Mode::template Held<Index> index(int dimension) const {
    const int d = N <= last ? target().axes[dimension] : dimension;
    if constexpr (is_scalar) {
      return cursor->first[d] + cursor->position[d];
    } else {
      return Mode::count(cursor->first[d] + cursor->position[d], d == 0 && last > 0 ? 1 : 0, d == last ? 1 : 0);
    }
  }

  /// Of the first lane in the first row.
  [[nodiscard]] PT_INLINE Index first_index(int dimension) const {
    return cursor->first[dimension] + cursor->position[dimension];
  }

  [[nodiscard]] PT_INLINE const auto& target() const { return cursor->targets[position]; }
  [[nodiscard]] PT_INLINE T* cells() const { return reinterpret_cast<T*>(target().storage); }

  /// Gives the address of what a lane of a row reads.
  template <class Grid, int N>
  struct Row {
    PT_INLINE T* operator()(int row, int lane = 0) const {
      if constexpr (N > last && Grid::is_plain && !is_scalar) {
        return access.here + (access.shift(offsets, row, Outer{}) + (parts * (offsets[last] + lane) + part));
      } else {
        return access.cells() + (access.template distance<Grid>(offsets, row, lane, Outer{}) + part);
      }
    }

    SweepAccess access;
    Point<N> offsets;
    int part;
  };

  /// From the first lane's own cell to the row that a read falls in.
  template <int... D>
  [[nodiscard]] PT_INLINE Index shift(const Point<last + 1>& offsets, [[maybe_unused]] int row,
                                      std::integer_sequence<int, D...> /*outer*/) const {
    return (component_distance + ... + (target().strides[D] * (offsets[D] + (D == 0 ? row : 0))));
  }

  /// From the start of the storage to what a lane reads.
  template <class Grid, int N, int... D>
  [[nodiscard]] PT_INLINE Index distance(const Point<N>& offsets, [[maybe_unused]] int row, int lane,
                                         std::integer_sequence<int, D...> /*outer*/) const {
    const auto& own = target();
    if constexpr (N <= last) {
      return ((own.row + row * own.strides[0] + component_distance) + ... +
              (D < N ? own.own_strides[D] * offsets[D % N] : 0)) +
             own.strides[last] * (cursor->position[last] + lane);
    } else {
      return ((own.first + component_distance) + ... + (own.strides[D] * steps<Grid, D>(offsets, D == 0 ? row : 0))) +
             parts * steps<Grid, last>(offsets, lane);
    }
  }

  /// Along dimension `D`, from what the box's first cell reads at offset 0 to what a cell `further` on reads.
  template <class Grid, int D, int N>
  [[nodiscard]] PT_INLINE Index steps(const Point<N>& offsets, int further) const {
    constexpr Scale scale = Grid::of(D);
    const Index first = scale.divisor > 1 ? cursor->first[D] : 0;
    return scale.read(first + cursor->position[D] + further, offsets[D]) - scale.read(first, 0);
  }

  template <class At, class... Rest>
  static PT_INLINE void put(const At& at, const Held& value, const Rest&... rest) {
    if constexpr (is_scalar) {
      *at(0) = value;
      if constexpr (parts > 1) at(0)[1] = std::get<0>(std::tie(rest...));
    } else if constexpr (parts > 1) {
      Mode::template store_pairs<T>(at, value, rest...);
    } else {
      Mode::template store<T>(at, value, rest...);
    }
  }

  Cursor* cursor;
  int position;
  /// The first lane's own cell, in an array that has the stencil's dimensions and grid.
  T* here;
  Index component_distance = 0;
};

}  // namespace parterre::detail
