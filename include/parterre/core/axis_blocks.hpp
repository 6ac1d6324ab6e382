// The innermost part of a reduction along axes on the CPU, and its operator with the type erased.
#pragma once

#include <parterre/gpu/erased_loop.hpp>

namespace parterre::detail {

/// Rows of cells, and the values that they join. Distances count elements.
struct AxisBlock {
  const void* cells;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;
  /// One for each column, side by side; or one for each row, `value_stride` apart.
  void* values;
  Index value_stride;
  /// Of the first cell, for a location.
  Index position;
  Index position_per_row;
  Index position_per_column;
};

using FoldBlock = void (*)(const void* reducer, const AxisBlock& block);

/// For ExactSum, only `builtin` is set.
struct ErasedAxisFold {
  BuiltinReduction builtin;
  ErasedReducer reducer{};
  FoldBlock fold_rows = nullptr;
  FoldBlock fold_columns = nullptr;
  /// Of a block for fold_columns, whose values should stay in the cache.
  Index most_rows = 1024;
  Index most_columns = 16384;
};

template <class Op, class T>
PT_INLINE void join_cell(const Reducer<Op>& reducer, typename Reducer<Op>::Value& value, const T& cell,
                         Index position) {
  if constexpr (Reducer<Op>::locates && !loose_math) {
    // Most cells are no new extreme.
    using enum BuiltinOperator::Kind;
    constexpr BuiltinOperator op = Builtin<Op>::describe();
    const auto number = static_cast<decltype(value.value)>(cell);
    if (op.kind == first_min || op.kind == last_min ? number > value.value : number < value.value) return;
  }
  reducer.add(value, cell, position, nullptr);
}

/// So many neighbouring cells of a row are folded apart, which lets the loop vectorise.
template <class Value>
inline constexpr Index row_lanes = 128 / sizeof(Value);

/// Leaves the result in the first lane.
template <Index Half, class Value, class Combine>
PT_INLINE void fold_lanes(Value* lanes, const Combine& combine) {
  PT_SIMD
  for (Index lane = 0; lane < Half; ++lane) lanes[lane] = combine(lanes[lane], lanes[lane + Half]);
  if constexpr (Half > 1) fold_lanes<Half / 2>(lanes, combine);
}

/// By one comparison for each cell, which is right unless there is a NaN or the result is a zero. False if so.
template <bool IsMax, class Value, class T>
PT_INLINE bool find_plain_extreme(Value& found, const T* cells, Index count) {
  constexpr Index width = row_lanes<Value>;
  const auto extreme = [](Value a, Value b) {
    const bool wins = IsMax ? a > b : a < b;
    return wins ? a : b;
  };
  Value lanes[width];
  // A NaN shows in these.
  Value sums[width];
  for (Index lane = 0; lane < width; ++lane) sums[lane] = lanes[lane] = static_cast<Value>(cells[lane]);
  for (Index k = width; k < count; k += width) {
    PT_SIMD
    for (Index lane = 0; lane < width; ++lane) {
      lanes[lane] = extreme(lanes[lane], static_cast<Value>(cells[k + lane]));
      sums[lane] += static_cast<Value>(cells[k + lane]);
    }
  }
  fold_lanes<width / 2>(lanes, extreme);
  fold_lanes<width / 2>(sums, [](Value a, Value b) { return a + b; });
  found = lanes[0];
  return found != 0 && !is_nan(sums[0]);
}

/// Of a positive multiple of row_lanes cells.
template <class Op, class T>
PT_INLINE auto fold_dense_row(const Reducer<Op>& reducer, const T* cells, Index count) {
  using Value = typename Reducer<Op>::Value;
  constexpr Index width = row_lanes<Value>;
  constexpr bool is_max = std::is_same_v<Op, Max<Value>>;
  Value lanes[width];
  if constexpr (std::is_floating_point_v<Value> && !loose_math && (is_max || std::is_same_v<Op, Min<Value>>)) {
    if (find_plain_extreme<is_max>(lanes[0], cells, count)) return lanes[0];
  }
  // Memory serves four long streams faster than one.
  constexpr Index part = width / 4;
  const Index apart = count * sizeof(T) >= 65536 ? count / 4 : part;
  const Index step = apart > part ? part : width;
  for (Index lane = 0; lane < width; ++lane)
    lanes[lane] = reducer.rule.accept(cells[lane / part * apart + lane % part], 0);
  for (Index done = width, k = step; done < count; done += width, k += step) {
    const auto join = [&](Index stream) {
      PT_SIMD
      for (Index lane = 0; lane < part; ++lane)
        reducer.add(lanes[stream * part + lane], cells[stream * apart + k + lane], 0, nullptr);
    };
    join(0);
    join(1);
    join(2);
    join(3);
  }
  fold_lanes<width / 2>(lanes, reducer.rule.op);
  return lanes[0];
}

/// Folds each row into its value. Static, as reduce_tile is.
template <class T, class Op>
__attribute__((flatten)) static void fold_block_rows(const void* erased, const AxisBlock& given) {
  using Value = typename Reducer<Op>::Value;
  const Reducer<Op> reducer = *static_cast<const Reducer<Op>*>(erased);
  const AxisBlock block = given;
  const Index in_lanes =
      Reducer<Op>::locates || block.column_stride != 1 ? 0 : block.columns - block.columns % row_lanes<Value>;
  for (Index row = 0; row < block.rows; ++row) {
    const T* const cells = static_cast<const T*>(block.cells) + row * block.row_stride;
    Value total = static_cast<Value*>(block.values)[row * block.value_stride];
    if constexpr (!Reducer<Op>::locates) {
      if (in_lanes > 0) total = reducer.rule.combine(total, fold_dense_row(reducer, cells, in_lanes));
    }
    const Index position = block.position + row * block.position_per_row;
    for (Index k = in_lanes; k < block.columns; ++k)
      join_cell(reducer, total, cells[k * block.column_stride], position + k * block.position_per_column);
    static_cast<Value*>(block.values)[row * block.value_stride] = total;
  }
}

/// Folds each column into its value. Four rows at a time share the values' loads and stores. They lie far apart, so
/// that each is a long stream.
template <class T, class Op>
__attribute__((flatten)) static void fold_block_columns(const void* erased, const AxisBlock& given) {
  using Value = typename Reducer<Op>::Value;
  const Reducer<Op> reducer = *static_cast<const Reducer<Op>*>(erased);
  const AxisBlock block = given;
  auto* const values = static_cast<Value*>(block.values);
  const auto join = [&](Value& value, Index row, Index at) {
    join_cell(reducer, value, static_cast<const T*>(block.cells)[row * block.row_stride + at],
              block.position + row * block.position_per_row);
  };
  const Index quarter = !Reducer<Op>::locates && block.column_stride == 1 ? block.rows / 4 : 0;
  for (Index row = 0; row < quarter; ++row) {
    PT_SIMD
    for (Index c = 0; c < block.columns; ++c) {
      join(values[c], row, c);
      join(values[c], row + quarter, c);
      join(values[c], row + 2 * quarter, c);
      join(values[c], row + 3 * quarter, c);
    }
  }
  for (Index row = 4 * quarter; row < block.rows; ++row) {
    for (Index c = 0; c < block.columns; ++c) join(values[c], row, c * block.column_stride);
  }
}

/// `reducing` must outlive the result.
template <class T, class Op>
PT_INLINE ErasedAxisFold erase_axis_fold(const Reducing<Op>& reducing) {
  static_assert(
      Builtin<Op>::template accepts<T>,
      "reduce_into takes numbers, and one of Parterre's operators or yours with a static member `expression`");
  if constexpr (Reducer<Op>::exact_sums > 0) {
    static_assert(sums_exactly<T, Op>, "along axes, ExactSum<float> takes floats, and ExactSum<double> also doubles");
    return {describe_reduction<T, Op>()};
  } else {
    return {describe_reduction<T, Op>(), reducing.erased(), &fold_block_rows<T, Op>, &fold_block_columns<T, Op>};
  }
}

}  // namespace parterre::detail
