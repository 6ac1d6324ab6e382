#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/axes/exact_sums.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

void check_locations(std::span<const ErasedSection> to, const ErasedSection& from, const AxisChoice& choice) {
  if (std::ssize(to) != 1 + choice.removed.size()) {
    misuse("reduce_into removes ", counted(choice.removed.size(), "dimension"), " of ", from.array->label, ", but got ",
           counted(std::ssize(to) - 1, "array"), " for indices; tie one for each after that for the values");
  }
  for (const ErasedSection& indices : to.subspan(1)) check_same_shape("reduce_into", to.front(), indices, "indices");
}

}  // namespace

void reduce_into(std::span<const ErasedSection> to, const ErasedSection& from, const ErasedAxisFold& fold,
                 const AxisOptions& options) {
  const BuiltinOperator& op = fold.builtin.operators.front();
  const bool is_exact = op.kind == BuiltinOperator::Kind::exact_sum;
  const bool locates = fold.reducer.locates;
  std::vector<ErasedSection> operands(to.begin(), to.end());
  operands.push_back(from);
  AxisChoice choice;
  const IntrinsicCall call("reduce_into", operands, [&] {
    choice = choose_axes("reduce_into", to.front(), from, options);
    if (locates) check_locations(to, from, choice);
    for (const Number type : {fold.builtin.element, is_exact ? Number::f64 : op.type})
      from.array->context().device->check_supports(type, "this reduction");
    return fingerprint_of(hash_of(key_of(fold.builtin)), choice.kept);
  });
  if (!call.has_this_rank() || cell_count(to.front().box) == 0) return;
  const LocalFold local(call, is_exact ? short_sum_fold(fold.builtin) : fold);
  const ItemRunner items = locates ? axis_items(call) : call.items();
  or_abort([&] {
    const AxisOutputs outputs(call, from, choice);
    Column values = outputs.share().is_empty() ? local.identities(outputs.count()) : local.fold(outputs.cells(locates));
    outputs.begin_exchange();
    outputs.share_with_partners(values, [&](Column& own, Column& others, bool others_are_earlier) {
      local.combine(own, others, others_are_earlier);
    });
    outputs.deliver(to.front(), is_exact ? round_sums(call, outputs, fold.builtin, local.module(), values) : values);
    for (int k = 1; k < std::ssize(to); ++k) {
      const int d = choice.removed[k - 1];
      const Column indices = call.column(values.count, sizeof(Index));
      items.run(PT_ITEM_KERNEL(pt_index_of_extreme), values.count, indices.data<pt_long>(), values.data<pt_long>(),
                outputs.weight(d), from.box[d].count(), from.box[d].begin, from.box[d].step);
      outputs.deliver(to[k], indices);
    }
  });
}

}  // namespace parterre::detail
