#include "core/axes/exact_sums.hpp"

#include <cstring>

#include "gpu/reduce/exact_batches.hpp"
#include "util/numbers.hpp"
#include "util/vectors.hpp"

namespace parterre::detail {
namespace {

using on_host::pt_add_short;
using on_host::pt_short_sum;

template <class T>
void sum_block_rows(const void* /*reducer*/, const AxisBlock& block) {
  constexpr Index least_batch = 16;
  for (Index row = 0; row < block.rows; ++row) {
    const T* const cells = static_cast<const T*>(block.cells) + row * block.row_stride;
    pt_short_sum sum = static_cast<pt_short_sum*>(block.values)[row * block.value_stride];
    Index done = 0;
    while (block.column_stride == 1 && block.columns - done >= least_batch) {
      const Index size = std::min(exact_batch, (block.columns - done) / exact_step * exact_step);
      const bool ends_row = block.columns - done - size < least_batch;
      BatchSum batch;
      sum_batch(batch, cells + done, size,
                ends_row && row + 1 < block.rows ? cells + block.row_stride : cells + done + size);
      for (int k = 0; k < batch.count; ++k) sum = pt_add_short(sum, batch.parts[k]);
      for (Index k = 0; batch.count < 0 && k < size; ++k) sum = pt_add_short(sum, cells[done + k]);
      done += size;
    }
    for (; done < block.columns; ++done) sum = pt_add_short(sum, cells[done * block.column_stride]);
    static_cast<pt_short_sum*>(block.values)[row * block.value_stride] = sum;
  }
}

/// Adds so many rows to the sums of their columns.
template <Index Rows, class T>
PT_INLINE void add_short_rows(pt_short_sum* sums, const T* cells, Index columns, Index row_stride) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (Index c = 0; c < columns; ++c) {
    pt_short_sum sum{sums[c].high, sums[c].low, sums[c].lost};
#pragma GCC unroll 4
    for (Index k = 0; k < Rows; ++k) sum = pt_add_short(sum, cells[k * row_stride + c]);
    sums[c].high = sum.high;
    sums[c].low = sum.low;
    sums[c].lost = sum.lost;
  }
}

/// Of at most exact_rows and exact_batch.
template <class T>
PT_INLINE void sum_block_columns(const AxisBlock block) {
  auto* const sums = static_cast<pt_short_sum*>(block.values);
  const T* const cells = static_cast<const T*>(block.cells);
  const Index rows = block.column_stride == 1 ? block.rows / 4 * 4 : 0;
  const auto add_by_terms = [&](Index first, Index count) __attribute__((always_inline)) {
    for (Index row = 0; row < rows; row += 4)
      add_short_rows<4>(sums + first, cells + row * block.row_stride + first, count, block.row_stride);
  };
  const Index batched = rows > 4 ? block.columns / exact_step * exact_step : 0;
  if (batched > 0) {
    ColumnSums batch;
    sum_columns(batch, cells, rows, batched, block.row_stride,
                cells + (block.columns == exact_batch ? exact_batch : block.rows * block.row_stride));
    add_short_rows<2>(sums, batch.parts.data(), batched, exact_batch);
    for (Index first = 0; first < batched; first += ColumnSums::group) {
      Index end = first;
      while (end < batched && batch.is_left_out[end / ColumnSums::group]) end += ColumnSums::group;
      if (end > first) add_by_terms(first, end - first);
      first = end;
    }
  }
  add_by_terms(batched, block.columns - batched);
  for (Index row = rows; row < block.rows; ++row) {
    for (Index c = 0; c < block.columns; ++c)
      sums[c] = pt_add_short(sums[c], cells[row * block.row_stride + c * block.column_stride]);
  }
}

PT_WIDEST_VECTORS void sum_columns_of_doubles(const void* /*reducer*/, const AxisBlock& block) {
  sum_block_columns<double>(block);
}

PT_WIDEST_VECTORS void sum_columns_of_floats(const void* /*reducer*/, const AxisBlock& block) {
  sum_block_columns<float>(block);
}

void merge_short_sums(const void* /*reducer*/, void* sums, const void* others, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    pt_short_sum& sum = static_cast<pt_short_sum*>(sums)[k];
    sum = on_host::pt_merge_short(sum, static_cast<const pt_short_sum*>(others)[k]);
  }
}

template <class T>
void sum_listed_on_host(const CellLoops& cells, std::span<const Index> list, std::span<ExactTotal> totals,
                        int threads) {
  // The last three loops are a tile.
  std::vector<CellLoop> loops(3);
  std::ranges::copy_if(cells.loops, std::back_inserter(loops), [](const CellLoop& loop) { return !loop.is_kept; });
  const std::span<const CellLoop> inner = std::span(loops).last(3);
  const Index strides[] = {inner[0].stride, inner[1].stride, inner[2].stride};
  const Range tile[] = {{0, inner[0].count}, {0, inner[1].count}, {0, inner[2].count}};
  const pt_axes kept = cells.axes(true);
  share_out(std::ssize(list), 16, threads, [&](int /*share*/, Index first, Index last) {
    for (Index k = first; k < last; ++k) {
      Index start = cells.first;
      [[maybe_unused]] Index unused = 0;
      PT_ADD_PLACE(kept, 0, list[k], start, unused)
      for_each_iteration(std::span(loops).first(loops.size() - 3), start, 0, [&](Index offset, Index /*other*/) {
        add_tile_exactly(totals[k], static_cast<const T*>(cells.memory) + offset, strides, tile);
      });
    }
  });
}

/// This rank's part of the listed outputs.
std::vector<ExactTotal> sum_listed(const IntrinsicCall& call, const AxisOutputs& outputs, Number cell, Module* module,
                                   std::span<const Index> list) {
  std::vector<ExactTotal> totals(list.size());
  if (outputs.share().is_empty()) return totals;
  const CellLoops cells = outputs.cells(false);
  const DeviceInfo& info = call.device().info();
  if (module == nullptr) {
    (cell == Number::f32 ? sum_listed_on_host<float> : sum_listed_on_host<double>)(cells, list, totals,
                                                                                   info.host_threads);
    return totals;
  }
  const Column listed = call.column(std::ssize(list), sizeof(Index));
  const Column on_device = call.column(listed.count, sizeof(ExactTotal));
  call.queue().upload(listed.memory->at(), list.data(), listed.bytes());
  call.queue().zero(on_device.memory->at(), on_device.bytes());
  const pt_walk walk = plan_walk(cells, traits_of(cell).bytes, listed.count, info.limits.resident_threads);
  call.queue().launch_with(module->kernel("pt_sum_listed"), shape_for_walk(walk, call.device()), walk, cells.memory,
                           listed.memory->handle(), on_device.memory->handle());
  call.read(totals.data(), on_device, 0, on_device.count);
  return totals;
}

void share_totals(const AxisOutputs& outputs, std::vector<ExactTotal>& totals) {
  std::vector<ExactTotal> others(outputs.rounds().empty() ? 0 : totals.size());
  for (const AxisOutputs::Round& round : outputs.rounds()) {
    outputs.group().communicator().swap_bytes(
        std::as_bytes(std::span(totals.data(), round.sends ? totals.size() : 0)), round.partner,
        std::as_writable_bytes(std::span(others.data(), round.receives ? others.size() : 0)), round.partner);
    if (round.receives && !round.combines) totals = others;
    for (std::size_t k = 0; round.combines && k < totals.size(); ++k) merge_exact(totals[k], others[k]);
  }
}

/// Partners have the same doubts, as they have the same short sums.
template <class T>
void settle_doubts(const IntrinsicCall& call, const AxisOutputs& outputs, Number cell, Module* module,
                   const Column& rounded) {
  constexpr std::size_t totals_at_once = 4096;
  std::vector<T> results(rounded.count);
  call.read(results.data(), rounded, 0, rounded.count);
  std::vector<Index> list;
  for (Index k = 0; k < rounded.count; ++k) {
    if (std::isnan(results[k])) list.push_back(k);
    if (list.empty() || (list.size() < totals_at_once && k + 1 < rounded.count)) continue;
    std::vector<ExactTotal> totals = sum_listed(call, outputs, cell, module, list);
    share_totals(outputs, totals);
    for (std::size_t n = 0; n < list.size(); ++n)
      results[list[n]] = static_cast<T>(round_exact(totals[n], {}, std::is_same_v<T, float>));
    list.clear();
  }
  call.queue().upload(rounded.memory->at(), results.data(), rounded.bytes());
  call.queue().finish();
}

}  // namespace

ErasedAxisFold short_sum_fold(const BuiltinReduction& builtin) {
  static constexpr pt_short_sum zero{};
  const ErasedReducer reducer{
      .identity = &zero, .value_bytes = sizeof zero, .record_bytes = sizeof zero, .combine = &merge_short_sums};
  if (builtin.element == Number::f32)
    return {builtin, reducer, &sum_block_rows<float>, &sum_columns_of_floats, exact_rows, exact_batch};
  return {builtin, reducer, &sum_block_rows<double>, &sum_columns_of_doubles, exact_rows, exact_batch};
}

Column round_sums(const IntrinsicCall& call, const AxisOutputs& outputs, const BuiltinReduction& builtin,
                  Module* module, const Column& sums) {
  const Number type = builtin.operators.front().type;
  Column rounded = call.column(sums.count, traits_of(type).bytes);
  const Column flag = call.zeros(1);
  ItemRunner(call.device(), call.queue(), module)
      .run(PT_ITEM_KERNEL(pt_round_sums), sums.count, rounded.data(), sums.data<pt_short_sum>(),
           type == Number::f32 ? 1 : 0, flag.data<pt_long>());
  Index has_doubts = 0;
  call.read(&has_doubts, flag, 0, 1);
  if (has_doubts != 0)
    (type == Number::f32 ? settle_doubts<float> : settle_doubts<double>)(call, outputs, builtin.element, module,
                                                                         rounded);
  return rounded;
}

}  // namespace parterre::detail
