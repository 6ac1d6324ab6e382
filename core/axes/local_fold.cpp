#include "core/axes/local_fold.hpp"

#include <parterre/message.hpp>

#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// Of a row that threads share.
constexpr Index least_columns_per_share = 1024;
constexpr Index least_cells_per_share = 16384;

/// Cuts loops into the blocks of an ErasedAxisFold, and takes those in the order of the storage.
class HostFold {
 public:
  HostFold(const ErasedAxisFold& fold, const CellLoops& cells, Index cell_bytes)
      : fold_(&fold), memory_(static_cast<const std::byte*>(cells.memory)), cell_bytes_(cell_bytes) {
    // With two loops of one iteration more, there is always a loop for the rows of a block.
    loops_ = {{}, {}};
    loops_.insert(loops_.end(), cells.loops.begin(), cells.loops.end());
    value_strides_.resize(loops_.size());
    Index outputs = 1;
    for (std::size_t d = loops_.size(); d-- > 0;) {
      if (loops_[d].is_kept) value_strides_[d] = std::exchange(outputs, outputs * loops_[d].count);
    }
    rows_ = loops_.size() - 2;
    while (loops_.back().is_kept && loops_[rows_].is_kept) --rows_;
    start_ = {cells.first, cells.first_other, 0};
  }

  /// The loop that threads share: the slowest one that is long enough and has its own outputs, else the longest other.
  [[nodiscard]] std::size_t loop_to_share(Index threads) const {
    std::size_t longest = 0;
    for (std::size_t d = 0; d < loops_.size(); ++d) {
      if (loops_[d].is_kept && loops_[d].count >= threads * (d + 1 < loops_.size() ? 4 : least_columns_per_share))
        return d;
      if (!loops_[d].is_kept && loops_[d].count > loops_[longest].count) longest = d;
    }
    return longest;
  }
  [[nodiscard]] const CellLoop& loop(std::size_t d) const { return loops_[d]; }

  /// With only the iterations from `first` to before `last` of one loop.
  void run(std::size_t shared, Index first, Index last, std::byte* values) const {
    HostFold part = *this;
    part.loops_[shared].count = last - first;
    part.values_ = values;
    part.run_from(0, moved(start_, shared, first), 1);
  }

 private:
  struct Place {
    Index cell;
    Index position;
    Index value;
  };

  [[nodiscard]] Place moved(const Place& place, std::size_t d, Index by) const {
    return {place.cell + by * loops_[d].stride, place.position + by * loops_[d].other,
            place.value + by * value_strides_[d]};
  }

  void run_from(std::size_t d, const Place& place, Index rows) const {
    const bool keeps_columns = loops_.back().is_kept;
    const Index count = loops_[d].count;
    Index step = 1;
    if (d == rows_) step = keeps_columns ? fold_->most_rows : count;
    if (d + 1 == loops_.size()) step = keeps_columns ? fold_->most_columns : count;
    for (Index k = 0; k < count; k += step) {
      const Index size = std::min(step, count - k);
      const Place at = moved(place, d, k);
      if (d + 1 < loops_.size()) {
        run_from(d + 1, at, d == rows_ ? size : rows);
        continue;
      }
      const AxisBlock block{memory_ + at.cell * cell_bytes_,
                            rows,
                            size,
                            loops_[rows_].stride,
                            loops_[d].stride,
                            values_ + at.value * fold_->reducer.value_bytes,
                            value_strides_[rows_],
                            at.position,
                            loops_[rows_].other,
                            loops_[d].other};
      (keeps_columns ? fold_->fold_columns : fold_->fold_rows)(fold_->reducer.reducer, block);
    }
  }

  const ErasedAxisFold* fold_;
  const std::byte* memory_;
  Index cell_bytes_;
  std::vector<CellLoop> loops_;
  std::vector<Index> value_strides_;
  /// The loop that gives a block its rows. The last one gives the columns.
  std::size_t rows_;
  Place start_{};
  std::byte* values_ = nullptr;
};

}  // namespace

LocalFold::LocalFold(const IntrinsicCall& call, const ErasedAxisFold& fold)
    : call_(&call),
      fold_(fold),
      cell_bytes_(traits_of(fold.builtin.element).bytes),
      value_bytes_(static_cast<Index>(fold.reducer.value_bytes)) {
  if (call.device().is_host()) return;
  module_ = &call.group().library_module(concat("Parterre's kernel of reduce_into, ", hash_of(key_of(fold.builtin))),
                                         [&] { return axis_fold_source(fold.builtin); });
}

Column LocalFold::identities(Index count) const {
  Column values = call_->column(count, value_bytes_);
  if (count > 0) {
    call_->queue().fill(values.memory->handle(), {count}, {0, 0, {value_bytes_}},
                        {static_cast<const std::byte*>(fold_.reducer.identity), fold_.reducer.value_bytes});
  }
  return values;
}

Column LocalFold::fold(const CellLoops& cells) const {
  return module_ == nullptr ? fold_on_host(cells) : fold_on_device(cells);
}

Column LocalFold::fold_on_host(const CellLoops& cells) const {
  const HostFold host(fold_, cells, cell_bytes_);
  const Index outputs = cells.count(true);
  const int threads = call_->device().info().host_threads;
  const std::size_t shared = host.loop_to_share(threads);
  const CellLoop& loop = host.loop(shared);
  const Index grain = ceil_div(least_cells_per_share, outputs * cells.count(false) / loop.count);
  // Threads that share their outputs have a list each.
  std::vector<Column> lists(loop.is_kept ? 1 : std::clamp<Index>(loop.count / grain, 1, threads));
  for (Column& list : lists) list = identities(outputs);
  share_out(loop.count, grain, threads, [&](int share, Index first, Index last) {
    host.run(shared, first, last, lists[loop.is_kept ? 0 : share].data<std::byte>());
  });
  for (std::size_t k = 1; k < lists.size(); ++k) combine(lists[0], lists[k], false);
  return lists[0];
}

Column LocalFold::fold_on_device(CellLoops cells) const {
  // From so many on, the slices of an output lie side by side, for neighbouring threads to read.
  constexpr Index many_slices = 32;
  const Device& device = call_->device();
  const Index outputs = cells.count(true);
  const KernelArgument identity{fold_.reducer.identity, fold_.reducer.value_bytes};
  Column values;
  for (bool is_first = true;; is_first = false) {
    const Index threads = is_first || outputs < many_slices ? max_cell_blocks(device.info().limits) * pt_block_size : 1;
    const pt_walk walk = plan_walk(cells, is_first ? cell_bytes_ : value_bytes_, outputs, threads);
    const Index slices = slices_of(walk);
    const CellLoop each_output{outputs, slices < many_slices ? 1 : slices, 0, true};
    const CellLoop each_slice{slices, slices < many_slices ? outputs : 1};
    const Column next = call_->column(outputs * slices, value_bytes_);
    call_->queue().launch(module_->kernel(is_first ? "pt_fold_cells" : "pt_fold_slices"), shape_for_walk(walk, device),
                          std::array{by_value(walk), by_value(cells.memory), identity, by_value(next.memory->handle()),
                                     by_value(each_output.stride), by_value(each_slice.stride)});
    values = next;
    if (slices == 1) return values;
    cells = {values.memory->handle()};
    cells.nest(slices < many_slices ? each_slice : each_output);
    cells.nest(slices < many_slices ? each_output : each_slice);
  }
}

void LocalFold::combine(Column& own, Column& others, bool others_are_earlier) const {
  if (others_are_earlier) std::swap(own, others);
  if (module_ == nullptr) {
    fold_.reducer.combine(fold_.reducer.reducer, own.data(), others.data(), own.count);
    return;
  }
  call_->queue().launch_with(module_->kernel("pt_combine_rows"), shape_for_threads(own.count, call_->device()),
                             own.memory->handle(), Index{0}, others.memory->handle(), own.count, 0);
}

}  // namespace parterre::detail
