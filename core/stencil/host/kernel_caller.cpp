#include "core/stencil/host/kernel_caller.hpp"

#include <set>

#include "core/stencil/host/ghost_cells.hpp"
#include "gpu/discovery/topology.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// The most lanes that a vector has. The rows of temporaries are padded to it.
constexpr Index max_lanes = 16;
constexpr Index max_zero_bytes = Index{1} << 20;
// A CPU keeps up with so many arrays in its third-level cache by itself.
constexpr int hardware_streams = 3;
// Shorter rows gain less from aligned vectors than they lose by needing one more.
constexpr Index least_aligned_vectors = 4;

/// Whether a second row along dimension 0 finds a good part of its cells loaded by the first.
bool rows_share_loads(const Stage& stage) {
  std::set<std::pair<int, std::vector<Index>>> reads;
  for (const Node& node : stage.graph.nodes) {
    if (node.operation == Operation::read)
      reads.insert({node.a, {stage.graph.offsets[node.b].begin(), stage.graph.offsets[node.b].end()}});
  }
  const auto shared =
      std::ranges::count_if(reads, [&](auto read) { return ++read.second.front(), reads.contains(read); });
  return 4 * shared >= std::ssize(reads);
}

/// For each of a call's targets, those of its assignments.
std::vector<std::vector<Effect>> effects_in(const SweptRegion& region, const KernelCall& plan) {
  std::vector<std::vector<Effect>> all;
  for (const std::vector<int>& numbers : plan.assignments) {
    auto& effects = all.emplace_back();
    for (const int number : numbers) {
      const Effect otherwise = number == KernelCall::to_temporary ? Effect::write : Effect::drop;
      effects.push_back(number >= 0 ? region.effects[number] : otherwise);
    }
  }
  return all;
}

Effect hardest_of(std::span<const std::vector<Effect>> all) {
  for (const Effect effect : {Effect::zero, Effect::drop}) {
    if (std::ranges::any_of(all, [&](const auto& effects) { return std::ranges::count(effects, effect) > 0; }))
      return effect;
  }
  return Effect::write;
}

/// What a sweep's loads of one component span, counted from the target's first cell.
struct LoadSpans {
  Sides<Index> all;
  Sides<Index> row;
};

LoadSpans spans_of(const Sweep& sweep, Index width, const SweepTarget& target, const CellMap& map,
                   const SideWidths& touched, Index parts) {
  const int last = sweep.cells.size() - 1;
  const auto span = [&](int d, const Range& cells, Index beyond) {
    const Scale& scale = map.dimensions[d].scale;
    const Index origin = scale.read(sweep.cells[d].begin, 0);
    return Sides<Index>{(scale.read(cells.begin, -touched[d].low) - origin) * target.strides[d],
                        (scale.read(cells.end - 1, touched[d].high) + beyond - origin) * target.strides[d]};
  };
  Range cells{sweep.cells[last].begin - sweep.lanes_before, sweep.cells[last].end};
  cells.end = cells.begin + round_up(cells.count(), width);
  const Scale& scale = map.dimensions[last].scale;
  const Sides<Index> row = Sides<Index>{0, parts - 1} +
                           span(last, cells, scale.multiplier - 1 + (scale.divisor > 1 ? width : 0) + parts - 1);
  Sides<Index> all = row;
  for (int d = 0; d < last; ++d) all = all + span(d, sweep.cells[d], 0);
  return {all, row};
}

Index bytes_per_cell(const ArgumentShape& argument) { return argument.count() * traits_of(argument.type).bytes; }

}  // namespace

KernelCaller::KernelCaller(const Program& program, const Stage& stage, const Fusion* fusion, bool feeds)
    : program_(&program),
      stage_(&stage),
      regions_(regions_of(program, stage, fusion, feeds)),
      prefetcher_(program, stage),
      has_few_cells_(program.has_few_cells()),
      is_temporary_used_(program.arguments.size()),
      reach_(SideWidths::filled(program.dimensions(), 0)),
      temporaries_(program.arguments.size()) {
  for (const KernelCall& plan : stage.calls) {
    calls_.push_back(make_call(plan));
    targets_.resize(plan.assignments.size());
    for (int d = 0; d < reach_.size(); ++d) widen(reach_[d], plan.reach[d]);
    for (std::size_t k = 0; k < plan.touched.size(); ++k) {
      if (!plan.touched[k] || !program.arguments[k].is_temporary || is_temporary_used_[k]) continue;
      is_temporary_used_[k] = true;
      temporary_bytes_ += bytes_per_cell(program.arguments[k]);
    }
  }
}

KernelCaller::Call KernelCaller::make_call(const KernelCall& plan) const {
  const auto& [section, colour, order] = plan.cells;
  Call made{&plan, section, colour ? static_cast<int>(*colour) : -1,
            stage_->calls.size() == 1 && rows_share_loads(*stage_)};
  // The stage's own section is already in the regions, which know where it wraps. Only its gaps are not.
  if (&plan == &stage_->calls.back()) {
    made.lattice = stage_->has_gaps() ? stage_->section : Box{};
    for (Range& range : made.lattice) range = range.step > 1 ? range : unbounded;
  }
  for (const SweptRegion& region : regions_) {
    made.effects.push_back(effects_in(region, plan));
    made.hardest_effects.push_back(hardest_of(std::span(made.effects.back()).first(plan.holders.size())));
  }
  return made;
}

void KernelCaller::run(const Frame& frame, const Box& cells) {
  frame_ = &frame;
  stage_->sweeps() ? run_in_order(cells) : run_regions(cells);
}

/// A plane at a time, in vectors. Along the last dimension the kernel's own loop keeps the order, within each region.
void KernelCaller::run_in_order(Box cells) {
  const auto [dimension, descends] = stage_->column;
  const bool is_last = dimension + 1 == cells.size();
  for (Range left = cells[dimension]; !left.empty();) {
    Range next = descends ? Range{left.end - 1, left.end} : Range{left.begin, left.begin + 1};
    if (is_last) next = left;
    for (const SweptRegion& region : regions_) {
      for (const Index cut : {region.cells[dimension].begin, region.cells[dimension].end}) {
        if (cut > next.begin && cut < next.end) (descends ? next.begin : next.end) = cut;
      }
    }
    cells[dimension] = next;
    run_regions(cells);
    left = descends ? Range{left.begin, next.begin} : Range{next.end, left.end};
  }
}

void KernelCaller::run_regions(const Box& cells) {
  const Frame& frame = *frame_;
  for (region_ = 0; region_ < regions_.size(); ++region_) {
    Box part = intersection(cells, regions_[region_].cells);
    if (is_empty(part)) continue;
    if (!calls_.empty()) {
      temporary_bytes_ > 0 ? run_with_temporaries(part) : call(calls_.back(), part);
      continue;
    }
    for (int d = 0; d < part.size(); ++d) part[d] = shifted(part[d], frame.shift[d]);
    for (std::size_t n = 0; n < stage_->cells.size(); ++n) {
      const Assignment& copy = stage_->graph.assignments[n];
      if (regions_[region_].effects[n] == Effect::drop) continue;
      copy_cells(program_->fields[copy.target], frame.storages[stage_->graph.nodes[copy.value].a],
                 frame.storages[copy.target], part);
    }
  }
}

/// Halves the dimension in which that adds the fewest recomputed cells, until the temporaries fit the cache.
Dims<Index> KernelCaller::chunk_extents(const Box& cells) const {
  const Index room = cache_sizes().second_level / 2;
  Dims<Index> extents = counts(cells);
  for (;;) {
    Index bytes = temporary_bytes_;
    int cheapest = -1;
    double least = 0;
    for (int d = 0; d < extents.size(); ++d) {
      const Index rim = reach_[d].low + reach_[d].high;
      bytes *= extents[d] + rim;
      const double cost =
          static_cast<double>(rim + (d + 1 == extents.size() ? max_lanes : 0)) / static_cast<double>(extents[d]);
      if (cost < 1 && extents[d] > 1 && (cheapest < 0 || cost < least)) std::tie(cheapest, least) = std::pair(d, cost);
    }
    if (bytes <= room || cheapest < 0) return extents;
    extents[cheapest] =
        round_up<Index>(ceil_div<Index>(extents[cheapest], 2), cheapest + 1 == extents.size() ? max_lanes : 1);
  }
}

void KernelCaller::run_with_temporaries(const Box& cells) {
  const Dims<Index> extents = chunk_extents(cells);
  Dims<Index> chunks;
  for (int d = 0; d < cells.size(); ++d) chunks.push_back(ceil_div(cells[d].count(), extents[d]));
  for_each_position(chunks, [&](const Dims<Index>& at) {
    Box chunk;
    for (int d = 0; d < cells.size(); ++d) {
      const Index begin = cells[d].begin + at[d] * extents[d];
      chunk.push_back({begin, std::min(begin + extents[d], cells[d].end)});
    }
    place_temporaries(chunk);
    for (const Call& each : calls_) {
      Box around = chunk;
      for (int d = 0; d < around.size(); ++d) around[d] = grown(around[d], each.plan->reach[d]);
      call(each, around);
    }
  });
}

/// Their rows are aligned as those of the arrays, and have room for a vector at each end.
void KernelCaller::place_temporaries(const Box& cells) {
  Box stored;
  for (int d = 0; d < cells.size(); ++d) stored.push_back(grown(cells[d], reach_[d]));
  Range& row = stored.back();
  row.begin -= floor_mod(row.begin + frame_->shift.back() - program_->owned.back().begin, max_lanes);
  row.end = row.begin + round_up(row.count(), max_lanes);
  temporary_map_ = CellMap::packed(stored);
  temporary_map_.lead = cache_line_bytes;
  // An odd number of cache lines, so that components fall in different sets.
  temporary_cells_ = (ceil_div(cell_count(stored), cache_line_bytes) | 1) * cache_line_bytes + 2 * cache_line_bytes;
  buffer_.resize(std::max<std::size_t>(buffer_.size(), temporary_cells_ * temporary_bytes_ + cache_line_bytes));
  std::byte* next = buffer_.data() + -reinterpret_cast<std::uintptr_t>(buffer_.data()) % cache_line_bytes;
  for (std::size_t k = 0; k < temporaries_.size(); ++k) {
    if (is_temporary_used_[k])
      temporaries_[k] = std::exchange(next, next + temporary_cells_ * bytes_per_cell(program_->arguments[k]));
  }
}

void KernelCaller::call(const Call& which, Box cells) {
  for (int d = 0; d < which.lattice.size(); ++d) cells[d] = clip(which.lattice[d], cells[d]);
  if (is_empty(cells)) return;
  call_ = &which;
  const Sweeps& sweeps = frame_->kernels[which.plan->kernel].sweeps;
  const bool sweeps_rows = stage_->column.dimension + 1 == cells.size();
  if (sweeps.by_vectors != nullptr && cells.back().step <= 2 && !sweeps_rows) {
    sweep_vectors(sweeps, cells);
    return;
  }
  const Sweep all{cells, which.parity, 0, frame_->step, targets_.data(), {}, sweeps_rows && stage_->column.descends};
  aim(all, 0);
  sweep(sweeps.by_cells, all);
}

bool KernelCaller::takes_groups(const Sweeps& sweeps, const Box& cells) const {
  const Effect hardest = call_->hardest_effects[region_];
  if (sweeps.rows == 1) return hardest == Effect::write;
  return hardest != Effect::zero && call_->shares_loads && cells[0].step == 1;
}

bool KernelCaller::wants_prefetch() const {
  return calls_.size() == 1 && !has_few_cells_ && (!frame_->is_cached || prefetcher_.arrays() > hardware_streams);
}

Index KernelCaller::sweep_rows(const Sweeps& sweeps, Sweep all) {
  const Index spare_rows = all.cells[0].count() % sweeps.rows;
  const bool in_groups = all.cells[0].count() > spare_rows && takes_groups(sweeps, all.cells);
  if (in_groups) all.cells[0].end -= spare_rows;
  if (wants_prefetch()) {
    Box stored = all.cells;
    for (int d = 0; d < stored.size(); ++d) stored[d] = shifted(stored[d], frame_->shift[d]);
    all.streams = prefetcher_.streams(frame_->storages, regions_[region_], stored, in_groups ? sweeps.rows : 1);
  }
  sweep(in_groups ? sweeps.by_groups : sweeps.by_vectors, all);
  return all.cells[0].end;
}

/// Where vectors would load from beyond a storage, ever larger slices come off that end, down to single vectors.
void KernelCaller::sweep_vectors(const Sweeps& sweeps, Box cells) {
  const int last = cells.size() - 1;
  for (Index slice = 1;; slice *= 2) {
    const Range row = cells[last];
    const Index misalignment = floor_mod(row.begin + frame_->shift[last] - program_->owned[last].begin, sweeps.width);
    const bool aligns = row.end - row.begin >= least_aligned_vectors * sweeps.width;
    const Sweep all{cells, call_->parity, aligns ? misalignment : 0, frame_->step, targets_.data()};
    const Overrun overrun = aim(all, sweeps.width);
    if (overrun == Overrun::none) {
      cells[0].begin = sweep_rows(sweeps, all);
      if (cells[0].empty()) return;
      continue;
    }
    int d = 0;
    while (d < last && cells[d].count() == 1) ++d;
    const Index count = cells[d].count();
    if (d == last && count <= sweeps.width) {
      aim(all, 0);
      sweep(sweeps.by_cells, all);
      return;
    }
    const Index taken = std::min(slice * (d == last ? sweeps.width : 1), count / 2);
    const Index cut = overrun == Overrun::before ? taken : count - taken;
    Box end = cells;
    end[d] = subrange(cells[d], 0, cut);
    cells[d] = subrange(cells[d], cut, count);
    if (overrun == Overrun::after) std::swap(end, cells);
    sweep_vectors(sweeps, end);
  }
}

const CellMap& KernelCaller::aim_argument(std::size_t position, const Dims<Index>& first,
                                          const Dims<Index>& stored_first) {
  SweepTarget& target = targets_[position];
  const ArgumentShape& argument = program_->arguments[call_->plan->holders[position]];
  const CellMap& map = argument.is_temporary ? temporary_map_ : program_->fields[argument.first].map;
  const Index parts = argument.is_temporary ? argument.parts : 1;
  if (argument.is_temporary) {
    target.storage = temporaries_[position];
    target.size = temporary_cells_ * argument.count();
    target.component_stride = temporary_cells_ * parts;
  } else {
    target.storage = frame_->storages[argument.first];
    target.size = program_->fields[argument.first].layout.bytes / traits_of(argument.type).bytes;
    target.component_stride = program_->component_stride(argument);
  }
  target.first = parts * map.offset(argument.is_temporary ? first : stored_first);
  for (int d = 0; d < first.size(); ++d) target.strides[d] = parts * map.dimensions[d].stride;
  return map;
}

void KernelCaller::aim_feeds(const Dims<Index>& first) {
  for (std::size_t k = 0; k < frame_->fed.size(); ++k) {
    SweepTarget& target = targets_[call_->plan->holders.size() + k];
    target.storage = frame_->fed[k].data();
    target.first = frame_->fed_map.offset(first);
    target.component_stride = fed_cells;
    for (int d = 0; d < first.size(); ++d) target.strides[d] = frame_->fed_map.dimensions[d].stride;
  }
}

/// A `width` of 0 is for a sweep by cells, which tests each load itself.
KernelCaller::Overrun KernelCaller::aim(const Sweep& sweep, Index width) {
  const KernelCall& plan = *call_->plan;
  Dims<Index> first;
  Dims<Index> stored_first;
  for (int d = 0; d < sweep.cells.size(); ++d) {
    first.push_back(sweep.cells[d].begin);
    stored_first.push_back(first[d] + frame_->shift[d]);
  }
  for (std::size_t k = 0; k < targets_.size(); ++k) targets_[k].effects = call_->effects[region_][k].data();
  aim_feeds(first);
  for (std::size_t k = 0; k < plan.holders.size(); ++k) {
    SweepTarget& target = targets_[k];
    const ArgumentShape& argument = program_->arguments[plan.holders[k]];
    target.components = argument.components;
    for (int d = 0; d < argument.axes.size(); ++d) target.axes[d] = argument.axes[d];
    const std::optional<SideWidths>& touched = plan.touched[k];
    if (!touched) continue;
    const CellMap& map = aim_argument(k, first, stored_first);
    if (width == 0) continue;
    const auto [all, row] = spans_of(sweep, width, target, map, *touched, argument.parts);
    const Index of_last = target.first + (std::max(argument.components, 1) - 1) * target.component_stride;
    if (target.first + all.low >= 0 && of_last + all.high < target.size) continue;
    const Index row_bytes = (row.high - row.low + 1) * traits_of(argument.type).bytes;
    const bool is_used = argument.is_temporary || regions_[region_].is_used[plan.holders[k]];
    if (is_used || row_bytes > max_zero_bytes) return target.first + all.low < 0 ? Overrun::before : Overrun::after;
    zeros_.resize(max_zero_bytes);
    target.storage = zeros_.data();
    target.first = -row.low;
    target.component_stride = 0;
    std::fill_n(target.strides, first.size() - 1, 0);
  }
  return Overrun::none;
}

void KernelCaller::sweep(SweepFunction function, const Sweep& sweep) const {
  function(frame_->kernels[call_->plan->kernel].kernel, sweep);
}

}  // namespace parterre::detail
