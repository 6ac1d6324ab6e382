#include "core/axes/kernels.hpp"

#include <parterre/message.hpp>

#include "gpu/kernels/kernel_texts.hpp"
#include "gpu/reduce/cell_reduction.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {

std::string axis_items_source() { return concat(item_macros, items_text, axis_types_text, axis_items_text); }

std::string axis_fold_source(const BuiltinReduction& reduction) {
  const std::string kernels = concat(axis_types_text, walk_text, axes_text, rows_text);
  if (reduction.operators.front().kind != BuiltinOperator::Kind::exact_sum) return operator_source(reduction) + kernels;
  return concat(item_macros, exact_text, short_sum_text, "typedef ", traits_of(reduction.element).device_name,
                " pt_cell;\n"
                "typedef pt_short_sum pt_value;\n"
                "#define pt_add(sum, cell, position, exact) pt_add_short(sum, cell)\n"
                "#define pt_combine(sum, other, exact) pt_merge_short(sum, other)\n",
                kernels, listed_sums_text);
}

std::string scan_source(const BuiltinReduction& reduction) {
  return concat(operator_source(reduction), axis_types_text, scan_text);
}

std::string histogram_source(Number cell, std::optional<Number> weight) {
  std::string counting =
      concat("typedef ", traits_of(cell).device_name, " pt_cell;\nenum { pt_shared_slots = ", shared_histogram_slots,
             " };\n", axis_types_text, walk_text, histogram_text);
  if (!weight) return counting;
  return concat(counting, "typedef ", traits_of(*weight).device_name, " pt_weight;\n", exact_text, weights_text);
}

}  // namespace parterre::detail
