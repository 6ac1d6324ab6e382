// The CPU finds the slots of a run of cells with vectors, and then counts them.
#include <algorithm>
#include <bit>

#include "core/axes/bins.hpp"
#include "gpu/host/doubles.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr Index run_cells = 256;
// Neighbours in smooth data have the same slot. With one list of counts, each would wait for the one before.
using CountLists = std::array<Index*, doubles_per_vector>;

/// Of a multiple of four cells. Takes the edge that is nearest to each, and compares with that. Counts the slots that
/// it overwrites, so that the scalar and the vector units work at once.
PT_WIDEST_VECTORS void trade_even_slots(std::uint64_t* slots, const double* cells, Index count, const Bins& bins,
                                        const CountLists& given) {
  // Its sum with a small number is rounded to a whole one, which its last bits then hold.
  constexpr double anchor = 0x1p52;
  const Doubles zero{};
  const Doubles last = bins.count() - zero;
  const Doubles beyond = bins.beyond - zero;
  const DoubleBits of_nan = DoubleBits{} + (bins.count() + 2);
  const double low = bins.edges.front();
  const double width = bins.width;
  const double scale = bins.scale;
  const CountLists lists = given;
  for (Index k = 0; k < count; k += doubles_per_vector) {
    __builtin_prefetch(cells + k + 2 * run_cells);
#pragma GCC unroll 4
    for (int lane = 0; lane < doubles_per_vector; ++lane) ++lists[lane][slots[k + lane]];
    Doubles x;
    load_doubles(x, cells + k);
    Doubles place = (x - low) * scale;
    place = place > zero ? place : zero;
    place = place < last ? place : last;
    const Doubles anchored = place + anchor;
    const Doubles nearest = anchored - anchor;
    const Doubles edge = nearest == last ? beyond : low + nearest * width;
    DoubleBits found = reinterpret_cast<DoubleBits>(anchored) - std::bit_cast<std::uint64_t>(anchor);
    found -= reinterpret_cast<DoubleBits>(x >= edge);
    found |= reinterpret_cast<DoubleBits>(x != x) & of_nan;  // NOLINT(misc-redundant-expression)
    std::memcpy(slots + k, &found, sizeof found);
  }
}

std::uint64_t search_slot(double x, const Bins& bins) {
  if (std::isnan(x)) return bins.count() + 2;
  if (x > bins.edges.back()) return bins.count() + 1;
  // Without branches, which the CPU could not predict.
  std::uint64_t slot = 0;
  for (std::uint64_t left = bins.count(); left > 1; left -= left / 2)
    slot += x >= bins.edges[slot + left / 2] ? left / 2 : 0;
  return slot + (x >= bins.edges[slot] ? 1 : 0);
}

/// `count` numbers of any real type, from the one at `first` on.
void load_as_doubles(double* to, const void* memory, Number type, Index first, Index count, Index stride) {
  const auto load = [&]<class T>(T /*zero*/) {
    const T* const from = static_cast<const T*>(memory) + first;
    for (Index k = 0; k < count; ++k) to[k] = static_cast<double>(from[k * stride]);
  };
  with_arithmetic_type(type, [&]<class T>(T zero) {
    if constexpr (std::is_integral_v<T>) {
      if (is_signed_integer(type)) return load(std::make_signed_t<T>{});
    }
    load(zero);
  });
}

/// One thread's totals. A cell is counted when its place in the list of slots is used again, or at the end.
class BinCounter {
 public:
  BinCounter(const BinnedCells& cells, const Bins& bins)
      : cells_(&cells),
        bins_(&bins),
        counts_(Index{bins.slots() <= 1024 ? doubles_per_vector : 1} * (bins.slots() + 1)),
        short_sums_(cells.weight_type ? bins.count() : 0),
        sums_(short_sums_.size()) {
    for (std::size_t k = 0; k < lists_.size(); ++k) lists_[k] = &counts_[k * (bins.slots() + 1) % counts_.size()];
    slots_.fill(bins.slots());  // a spare slot, which does not count
  }

  void add_row(Index first, Index first_weight, const CellLoop& row) {
    for (Index done = 0; done < row.count; done += run_cells) {
      const Index count = std::min(run_cells, row.count - done);
      trade_slots(first + done * row.stride, count, row.stride);
      if (!cells_->weight_type) continue;
      load_as_doubles(numbers_.data(), cells_->weights, *cells_->weight_type, first_weight + done * row.other, count,
                      row.other);
      for (Index k = 0; k < count; ++k) {
        const std::uint64_t bin = slots_[k] - 1;
        if (bin < sums_.size()) add_exactly(short_sums_[bin], numbers_[k], sums_[bin]);
      }
    }
  }

  void add_to(BinTotals& totals) {
    for (const std::uint64_t slot : slots_) ++counts_[slot];
    for (std::size_t list = 0; list < counts_.size(); list += totals.counts.size() + 1) {
      for (std::size_t slot = 0; slot < totals.counts.size(); ++slot) totals.counts[slot] += counts_[list + slot];
    }
    for (std::size_t bin = 0; bin < sums_.size(); ++bin) {
      merge_exact(totals.sums[bin], sums_[bin]);
      for (const double term : short_sums_[bin].terms) spill(totals.sums[bin], term);
    }
  }

 private:
  void trade_slots(Index first, Index count, Index stride) {
    const double* numbers = numbers_.data();
    if (cells_->type == Number::f64 && stride == 1) {
      numbers = static_cast<const double*>(cells_->loops.memory) + first;
    } else {
      load_as_doubles(numbers_.data(), cells_->loops.memory, cells_->type, first, count, stride);
    }
    const Index in_vectors = bins_->scale != 0 ? count - count % doubles_per_vector : 0;
    trade_even_slots(slots_.data(), numbers, in_vectors, *bins_, lists_);
    for (Index k = in_vectors; k < count; ++k) ++counts_[std::exchange(slots_[k], search_slot(numbers[k], *bins_))];
  }

  const BinnedCells* cells_;
  const Bins* bins_;
  std::vector<Index> counts_;
  CountLists lists_{};
  std::vector<Expansion> short_sums_;
  std::vector<ExactTotal> sums_;
  std::array<double, run_cells> numbers_{};
  alignas(sizeof(Doubles)) std::array<std::uint64_t, run_cells> slots_{};
};

}  // namespace

void bin_on_host(const BinnedCells& cells, const Bins& bins, int threads, BinTotals& totals) {
  const pt_axes axes = cells.loops.axes(false);
  const Index length = axes.counts[0];
  // A thread's totals cost about as much as so many cells.
  const Index grain = std::max<Index>(16384, Index{bins.slots()} * (cells.weight_type ? 64 : 4));
  std::vector<std::unique_ptr<BinCounter>> counters(threads);
  share_out(cells.loops.count(false), grain, threads, [&](int share, Index first, Index last) {
    counters[share] = std::make_unique<BinCounter>(cells, bins);
    while (first < last) {
      const CellLoop row{std::min(last - first, length - first % length), axes.strides[0], axes.other_strides[0]};
      Index cell = cells.loops.first;
      Index weight = cells.loops.first_other;
      PT_ADD_PLACE(axes, 0, first, cell, weight)
      counters[share]->add_row(cell, weight, row);
      first += row.count;
    }
  });
  for (const auto& counter : counters) {
    if (counter) counter->add_to(totals);
  }
}

}  // namespace parterre::detail
