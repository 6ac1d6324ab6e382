#include "gpu/reduce/cell_reduction.hpp"

#include <algorithm>
#include <bit>
#include <parterre/message.hpp>

#include "gpu/copy/kernel_regions.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// Several waves of blocks, so that the last one, which may not fill the device, counts for little.
constexpr Index waves = 4;
// Fewer neighbouring threads than this would not read whole cache lines.
constexpr Index min_lanes = 32;

static_assert(sizeof(pt_exact_total) == sizeof(ExactTotal) && pt_exact_stripes == exact_stripes);

using OperatorKind = BuiltinOperator::Kind;

/// The text that one operator adds to pt_value, pt_add and pt_combine.
struct OperatorText {
  std::string member;
  std::string add;
  std::string combine;
};

std::string converted(Number type, std::string_view expression) {
  return concat('(', traits_of(type).device_name, ")((", expression, type == Number::boolean ? ") != 0)" : "))");
}

/// Whether `a` is more extreme than `b`. No NaN is more extreme than another.
std::string beats(const BuiltinOperator& op, const std::string& a, const std::string& b) {
  const bool least =
      op.kind == OperatorKind::min || op.kind == OperatorKind::first_min || op.kind == OperatorKind::last_min;
  const std::string& low = least ? a : b;
  const std::string& high = least ? b : a;
  if (!is_floating(op.type)) return concat('(', low, " < ", high, ')');
  return concat("((", a, " != ", a, " && ", b, " == ", b, ") | (", low, " < ", high, ") | (", a, " == ", b,
                " && signbit(", low, ") && !signbit(", high, ")))");
}

/// The statement that combines the member `b` into the member `a`, for an operator on real numbers.
std::string plain_combination(const BuiltinOperator& op, const std::string& a, const std::string& b) {
  const auto assign = [&](std::string_view expression) {
    return concat(a, " = ", converted(op.type, expression), ';');
  };
  switch (op.kind) {
    case OperatorKind::sum: return assign(concat(a, " + ", b));
    case OperatorKind::product: return assign(concat(is_floating(op.type) ? "" : "(pt_ulong)", a, " * ", b));
    case OperatorKind::bit_and: return assign(concat(a, " & ", b));
    case OperatorKind::bit_or: return assign(concat(a, " | ", b));
    case OperatorKind::bit_xor: return assign(concat(a, " ^ ", b));
    case OperatorKind::own:
      return concat("{ const ", traits_of(op.type).device_name, " a = ", a, ", b = ", b, "; ", assign(op.expression),
                    " }");
    default: return concat(a, " = ", beats(op, b, a), " ? ", b, " : ", a, ';');
  }
}

/// In the texts, `total` is updated, from `next` or from `cell`. pt_add has a `next` to spare.
OperatorText write_operator(const BuiltinOperator& op, const std::string& name, int exact_number) {
  const Number part = part_of(op.type);
  const std::string_view type = traits_of(part).device_name;
  const std::string a = "total." + name;
  const std::string b = "next." + name;
  if (op.kind == OperatorKind::exact_sum) {
    const std::string exact = concat("exact + ", exact_number, ");");
    return {concat("pt_expansion ", name, ';'),
            concat(a, " = pt_add_exactly(", a, ", ", converted(part, "cell"), ", ", exact),
            concat(a, " = pt_merge_exactly(", a, ", ", b, ", ", exact)};
  }
  OperatorText text;
  if (is_complex(op.type)) {
    text = {
        concat(type, ' ', name, "[2];"),
        concat(b, "[0] = ", converted(part, "cell.part[0]"), "; ", b, "[1] = ", converted(part, "cell.part[1]"), ';'),
        op.kind == OperatorKind::sum
            ? concat(a, "[0] += ", b, "[0]; ", a, "[1] += ", b, "[1];")
            : concat("{ const ", type, " real = ", a, "[0] * ", b, "[0] - ", a, "[1] * ", b, "[1]; ", a, "[1] = ", a,
                     "[0] * ", b, "[1] + ", a, "[1] * ", b, "[0]; ", a, "[0] = real; }")};
  } else if (op.kind >= OperatorKind::first_min && op.kind <= OperatorKind::last_max) {
    text = {concat("struct { ", type, " value; pt_long position; } ", name, ';'),
            concat(b, ".value = ", converted(part, "cell"), "; ", b, ".position = position;"),
            concat("if (", b, ".position >= 0 && (", a, ".position < 0 || ", beats(op, b + ".value", a + ".value"),
                   " || (", b, op.kind < OperatorKind::last_min ? ".position < " : ".position > ", a, ".position && !",
                   beats(op, a + ".value", b + ".value"), "))) ", a, " = ", b, ';')};
  } else {
    text = {concat(type, ' ', name, ';'), concat(b, " = ", converted(part, "cell"), ';'), plain_combination(op, a, b)};
  }
  text.add += ' ' + text.combine;
  return text;
}

std::vector<OperatorText> write_operators(std::span<const BuiltinOperator> operators) {
  std::vector<OperatorText> texts;
  int exact_sums = 0;
  for (const BuiltinOperator& op : operators) {
    texts.push_back(write_operator(op, concat('v', texts.size()), exact_sums));
    if (op.kind == OperatorKind::exact_sum) ++exact_sums;
  }
  return texts;
}

/// The type pt_value, and pt_combine.
std::string value_source(std::span<const BuiltinOperator> operators) {
  std::string members;
  std::string combinations;
  for (const OperatorText& text : write_operators(operators)) {
    members += "  " + text.member + '\n';
    combinations += "  " + text.combine + '\n';
  }
  const auto exact_sums = std::ranges::count(operators, OperatorKind::exact_sum, &BuiltinOperator::kind);
  return concat(exact_sums > 0 ? exact_text : "", "enum { pt_exact_sums = ", exact_sums, " };\ntypedef struct {\n",
                members, "} pt_value;\n",
                "PT_DEVICE pt_value pt_combine(pt_value total, pt_value next, PT_GLOBAL pt_exact_total* exact) {\n",
                combinations, "  return total;\n}\n");
}

std::string adding_function(std::string_view name, std::string_view cell_type, std::string_view additions) {
  return concat("PT_DEVICE pt_value ", name, "(pt_value total, ", cell_type,
                " cell, pt_long position, PT_GLOBAL pt_exact_total* exact) {\n  pt_value next;\n  (void)next;\n",
                additions, "  return total;\n}\n");
}

Module& build_reduction(ProcessGroup& processes, Device& device, const BuiltinReduction& reduction,
                        const char* kernels) {
  processes.agree("arguments to reduce", [&] {
    device.check_supports(reduction.element, "this reduction");
    for (const BuiltinOperator& op : reduction.operators) {
      device.check_supports(op.kind == OperatorKind::exact_sum ? Number::f64 : op.type, "this reduction");
    }
    return hash_of(key_of(reduction));
  });
  const Framework framework = framework_of(device.info().backend);
  return processes.build_on(device, framework, "",
                            {"Parterre's reduction kernel", reduction_source(reduction, framework, kernels)});
}

}  // namespace

Index max_cell_blocks(const LaunchLimits& limits) {
  return std::clamp<Index>(waves * limits.resident_threads / pt_block_size, 1, limits.max_grid.x);
}

pt_region merged_cells(const Cells& cells) {
  const Index element_bytes = cells.grid.item_bytes;
  pt_region region = to_words(merge_runs(cells.grid), element_bytes);
  if (region.dimensions == 0) region.counts[region.dimensions++] = 1;
  region.to_offset /= element_bytes;
  for (pt_long& stride : region.to_strides) stride /= element_bytes;
  return region;
}

CellLaunch plan_cells(const Cells& cells, const LaunchLimits& limits) {
  const pt_region region = merged_cells(cells);
  const Index length = region.counts[0];
  const auto power_above = [](Index count) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)));
  };
  const Index lanes = std::clamp<Index>(power_above(ceil_div<Index>(length, pt_cells_per_thread)),
                                        std::min(power_above(length), min_lanes), pt_block_size);
  const Index rows = region.words / length;
  const Index stretches = ceil_div(length, lanes * pt_cells_per_thread);
  const bool dense = rows == 1 && region.from_strides[0] == cells.grid.item_bytes;
  const pt_tiling tiling{rows, stretches, ceil_div(rows, pt_block_size / lanes) * stretches,
                         dense ? length / pt_block_size / pt_cells_per_thread : 0,
                         std::countr_zero(static_cast<std::uint64_t>(lanes))};
  const auto blocks = static_cast<unsigned>(std::min(tiling.tiles, max_cell_blocks(limits)));
  return {{{blocks, 1, 1}, {pt_block_size, 1, 1}}, region, tiling};
}

std::string key_of(const BuiltinReduction& reduction) {
  std::string key{static_cast<char>(reduction.element)};
  for (const BuiltinOperator& op : reduction.operators) {
    key += {static_cast<char>(op.kind), static_cast<char>(op.type)};
    if (op.expression != nullptr) key.append(op.expression).push_back('\0');
  }
  return key;
}

std::string operator_source(const BuiltinReduction& reduction) {
  std::string additions;
  for (const OperatorText& text : write_operators(reduction.operators)) additions += "  " + text.add + '\n';
  const std::string_view part = traits_of(part_of(reduction.element)).device_name;
  return concat(value_source(reduction.operators), "typedef ",
                is_complex(reduction.element) ? concat("struct { ", part, " part[2]; }") : part, " pt_cell;\n",
                adding_function("pt_add", "pt_cell", additions));
}

std::string reduction_source(const BuiltinReduction& reduction, Framework framework, const char* kernels) {
  return concat(library_prelude(framework), operator_source(reduction), fold_text, kernels);
}

std::string feeding_source(std::span<const BuiltinOperator> operators, Framework framework) {
  std::string source = concat(library_prelude(framework), value_source(operators), fold_text);
  const std::vector<OperatorText> texts = write_operators(operators);
  for (std::size_t k = 0; k < texts.size(); ++k) {
    source +=
        adding_function(concat("pt_feed", k), traits_of(operators[k].type).device_name, "  " + texts[k].add + '\n');
  }
  return source;
}

CellKernels build_cell_kernels(ProcessGroup& processes, Device& device, const BuiltinReduction& reduction) {
  Module& module = build_reduction(processes, device, reduction, reduce_text);
  CellKernels kernels;
  processes.agree("kernels", [&] {
    kernels = {module.kernel("pt_reduce_cells"), module.kernel("pt_fold_partials")};
    return 0;
  });
  return kernels;
}

KernelHandle build_row_kernel(ProcessGroup& processes, Device& device, const BuiltinReduction& reduction) {
  Module& module = build_reduction(processes, device, reduction, rows_text);
  KernelHandle kernel;
  processes.agree("kernels", [&] {
    kernel = module.kernel("pt_combine_rows");
    return 0;
  });
  return kernel;
}

}  // namespace parterre::detail
