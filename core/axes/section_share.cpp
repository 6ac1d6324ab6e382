#include "core/axes/section_share.hpp"

#include "templates/box.hpp"

namespace parterre::detail {

SectionShare::SectionShare(const ErasedSection& section)
    : memory(section.array->storage->handle()), first(section.array->layout.lead) {
  const ArrayState& array = *section.array;
  const int node = array.group().node();
  const int dimensions = section.box.size();
  const bool takes_part = array.distribution().takes_part(node);
  for (int d = 0; d < dimensions; ++d) {
    const Axis& axis = array.distribution().axis(d);
    const Range& range = section.box[d];
    const Range own = takes_part ? clip(range, axis.owned(axis.part_of(node))) : Range{};
    counts.push_back(own.count());
    strides.push_back(own.count() > 1 ? range.step * array.layout.acc[d] : 0);
    skipped.push_back(own.empty() ? 0 : (own.begin - range.begin) / range.step);
    if (!own.empty()) first += (own.begin - array.layout.gtol[d]) * array.layout.acc[d];
    order.push_back(array.components.empty() ? d : (d + dimensions - 1) % dimensions);
  }
}

bool interleaves(const ErasedSection& section) {
  for (int d = 0; d < section.box.size(); ++d) {
    if (section.array->distribution().axis(d).interleaves()) return true;
  }
  return false;
}

bool lie_together(const ErasedSection& one, const ErasedSection& other) {
  return &one.array->group() == &other.array->group() && one.box == other.box &&
         one.array->distribution().fingerprint() == other.array->distribution().fingerprint();
}

ErasedSection blocks_like(const IntrinsicCall& call, const ErasedSection& section) {
  Dims<Index> extents = counts(section.box);
  for (Index& extent : extents) extent = std::max<Index>(extent, 1);
  return {call.scratch(spread_over(call.nodes(), extents), section.array->element).array,
          box_from_zero(counts(section.box)), section.dropped};
}

ErasedSection in_blocks(const IntrinsicCall& call, const ErasedSection& section) {
  if (!interleaves(section)) return section;
  ErasedSection blocks = blocks_like(call, section);
  if (cell_count(section.box) > 0) call.move(blocks, section);
  return blocks;
}

}  // namespace parterre::detail
