#include "core/axes/axis_outputs.hpp"

#include "comm/job.hpp"

namespace parterre::detail {

AxisOutputs::AxisOutputs(const IntrinsicCall& call, const ErasedSection& from, const AxisChoice& choice)
    : call_(&call),
      source_(in_blocks(call, from)),
      choice_(choice),
      share_(source_),
      count_(source_.array->distribution().takes_part(group().node()) ? 1 : 0) {
  for (const int d : choice.kept) count_ *= share_.counts[d];
  if (count_ > 0) plan_rounds();
}

// Recursive doubling, as in Communicator::all_reduce.
void AxisOutputs::plan_rounds() {
  const int node = group().node();
  std::vector<int> partners{node};
  for (int d = 0; d < source_.box.size(); ++d) {
    const Axis& axis = source_.array->distribution().axis(d);
    if (is_kept(d)) continue;
    std::vector<int> more;
    for (const Index part : axis.partition().owners(0, axis.partition().extent() - 1)) {
      for (const int partner : partners)
        more.push_back(partner - axis.node_offset(axis.part_of(node)) + axis.node_offset(part));
    }
    partners = std::move(more);
  }
  std::ranges::sort(partners);
  const auto own = static_cast<int>(std::ranges::find(partners, node) - partners.begin());
  const Participants participants(own, static_cast<int>(partners.size()));
  if (participants.is_paired && own % 2 == 1) {
    rounds_ = {{partners[own - 1], true, false, false}, {partners[own - 1], false, true, false}};
    return;
  }
  if (participants.is_paired) rounds_.push_back({partners[own + 1], false, true, true});
  for (int bit = 1; bit < participants.count; bit *= 2)
    rounds_.push_back({partners[participants.rank_of(participants.own ^ bit)], true, true, true});
  if (participants.is_paired) rounds_.push_back({partners[own + 1], true, false, false});
}

Index AxisOutputs::weight(int dimension) const {
  Index later = 1;
  for (const int d : choice_.removed) later *= d > dimension ? source_.box[d].count() : 1;
  return later;
}

CellLoops AxisOutputs::cells(bool locates) const {
  CellLoops cells{share_.memory, share_.first};
  for (const int d : share_.order) {
    const Index step = locates && !is_kept(d) ? weight(d) : 0;
    cells.first_other += share_.skipped[d] * step;
    cells.nest({share_.counts[d], share_.strides[d], step, is_kept(d)});
  }
  return cells;
}

void AxisOutputs::begin_exchange() const {
  if (group().has_this_rank()) group().communicator().begin_exchange();
}

void AxisOutputs::share_with_partners(Column& values, FunctionRef<void(Column&, Column&, bool)> combine) const {
  if (rounds_.empty()) return;
  Column others = call_->column(values.count, values.element_bytes);
  for (const Round& round : rounds_) {
    const DeviceMessage send{round.partner, values.memory->at(), round.sends ? values.bytes() : 0};
    const DeviceMessage receive{round.partner, (round.combines ? others : values).memory->at(),
                                round.receives ? values.bytes() : 0};
    group().context().dense_exchanger->exchange(group().communicator(), {&send, round.sends ? 1U : 0U},
                                                {&receive, round.receives ? 1U : 0U});
    if (round.combines) combine(values, others, round.partner < group().node());
  }
}

ErasedSection AxisOutputs::beside_outputs(const ErasedSection& section) const {
  const ArrayState& source = *source_.array;
  std::vector<Axis> axes;
  std::vector<Axis> replicas = source.distribution().replicas();
  Box box;
  for (int d = 0; d < source_.box.size(); ++d) {
    (is_kept(d) ? axes : replicas).push_back(source.distribution().axis(d));
    if (is_kept(d)) box.push_back(source_.box[d]);
  }
  if (box.empty()) {
    box.push_back({0, 1});
    axes.emplace_back(box.back());
  }
  Distribution distribution(std::move(axes), std::move(replicas));
  if (&section.array->group() == &group() && section.box == box && !may_share_cells(*section.array, source) &&
      section.array->distribution().fingerprint() == distribution.fingerprint()) {
    return section;
  }
  return {make_scratch(source.owner->nodes.context, group(), std::move(distribution), section.array->element).array,
          box, choice_.kept.empty() ? 1U : 0U};
}

RegionCopy AxisOutputs::copy_into(const ErasedSection& section, Index value_bytes) const {
  const SectionShare to(section);
  const Index each = section.array->element.bytes;
  RegionCopy copy{{}, each, {}, {0, to.first * each}};
  Index later = count_;
  for (const int d : share_.order) {
    if (!is_kept(d)) continue;
    later /= share_.counts[d];
    copy.counts.push_back(share_.counts[d]);
    copy.from.strides.push_back(later * value_bytes);
    copy.to.strides.push_back(to.strides[static_cast<int>(std::ranges::find(choice_.kept, d) - choice_.kept.begin())] *
                              each);
  }
  return copy;
}

void AxisOutputs::deliver(const ErasedSection& to, const Column& values) const {
  const ErasedSection beside = beside_outputs(to);
  if (count_ > 0)
    call_->queue().copy(copy_into(beside, values.element_bytes), values.memory->handle(),
                        beside.array->storage->handle());
  if (beside.array != to.array) call_->move(to, beside);
}

Column AxisOutputs::collect(const ErasedSection& from) const {
  const ErasedSection beside = beside_outputs(from);
  if (beside.array != from.array) call_->move(beside, from);
  Column values = call_->column(count_, from.array->element.bytes);
  if (count_ == 0) return values;
  RegionCopy copy = copy_into(beside, values.element_bytes);
  std::swap(copy.from, copy.to);
  call_->queue().copy(copy, beside.array->storage->handle(), values.memory->handle());
  return values;
}

ItemRunner axis_items(const IntrinsicCall& call) {
  return {call.device(), call.queue(),
          call.device().is_host() ? nullptr : &call.group().library_module("Parterre's kernels for places", [] {
            return axis_items_source();
          })};
}

}  // namespace parterre::detail
