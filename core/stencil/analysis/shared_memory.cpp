// Arguments in the user's memory may overlap, which the check for races within one array does not see.
#include <parterre/message.hpp>

#include "core/array/footprint.hpp"
#include "core/stencil/analysis/checks.hpp"

namespace parterre::detail {
namespace {

/// What a call does with an argument's memory.
struct ArgumentUse {
  const ArrayState* array;
  bool is_written = false;
  bool reaches = false;
  Footprint footprint{};
};

ArgumentUse use_of(const Program& program, const Argument& argument, bool may_fuse) {
  ArgumentUse use{argument.given.array};
  bool is_read = false;
  for (const Stage& stage : program.stages) {
    for (int k = argument.first; k < argument.first + argument.count(); ++k) {
      is_read = is_read || stage.accesses[k].is_read;
      use.is_written = use.is_written || stage.accesses[k].is_written || stage.order[k] != k;
      use.reaches = use.reaches || !is_zero(stage.accesses[k].reach);
    }
  }
  if (is_read || use.is_written)
    use.footprint = use.reaches || may_fuse ? stored_footprint(*use.array) : owned_footprint(*use.array);
  return use;
}

/// Whether one assignment replaces each cell by a function of its own value.
bool is_in_place(const Program& program, const ArgumentUse& target, const ArgumentUse& source) {
  const int parts = is_complex(target.array->element.number.value_or(Number::u8)) ? 2 : 1;
  return !source.is_written && !source.reaches && target.footprint == source.footprint &&
         target.array->distribution().fingerprint() == source.array->distribution().fingerprint() &&
         std::ssize(program.stages.front().graph.assignments) == parts;
}

}  // namespace

void check_shared_memory(const Program& program, const Binding& binding, Index steps) {
  const bool may_fuse = steps > 1 || program.stages.size() > 1;
  std::vector<ArgumentUse> uses;
  for (const Argument& argument :
       std::span(binding.arguments).first(program.arguments.size() - program.spares.size())) {
    if (!argument.is_temporary) uses.push_back(use_of(program, argument, may_fuse));
  }
  for (const ArgumentUse& target : uses) {
    for (const ArgumentUse& other : uses) {
      if (&other == &target || !target.is_written || !overlap(target.footprint, other.footprint)) continue;
      if (!may_fuse && is_in_place(program, target, other)) continue;
      misuse("run_stencil writes ", target.array->label, ", whose memory overlaps that of ", other.array->label,
             ", which is a race; wrap memory that shares no cell or shadow, or list one array only");
    }
  }
}

}  // namespace parterre::detail
