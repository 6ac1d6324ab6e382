#include "gpu/cell_reduction.hpp"

#include <algorithm>
#include <bit>
#include <parterre/message.hpp>

#include "gpu/kernel_regions.hpp"
#include "gpu/kernel_texts.hpp"
#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

// Several waves of blocks, so that the last one, which may not fill the device, counts for little.
constexpr Index waves = 4;
// Fewer neighbouring threads than this would not read whole cache lines.
constexpr Index min_lanes = 32;

using OperatorKind = BuiltinOperator::Kind;

/// The text that one operator adds to pt_value, pt_accept and pt_combine.
struct OperatorText {
  std::string member;
  std::string accept;
  std::string combine;
};

std::string converted(Number type, std::string_view expression) {
  return concat('(', traits_of(type).device_name, ")((", expression, type == Number::boolean ? ") != 0)" : "))");
}

/// Whether `a` is more extreme than `b`. No NaN is more extreme than another.
std::string beats(const BuiltinOperator& op, const std::string& a, const std::string& b) {
  const bool least = op.kind == OperatorKind::min || op.kind == OperatorKind::first_min;
  const std::string& low = least ? a : b;
  const std::string& high = least ? b : a;
  if (!is_floating(op.type)) return concat('(', low, " < ", high, ')');
  return concat("((", a, " != ", a, " && ", b, " == ", b, ") | (", low, " < ", high, ") | (", a, " == ", b,
                " && signbit(", low, ") && !signbit(", high, ")))");
}

OperatorText write_operator(const BuiltinOperator& op, const std::string& name) {
  const Number part = part_of(op.type);
  const std::string_view type = traits_of(part).device_name;
  const std::string a = "a." + name;
  const std::string b = "b." + name;
  if (is_complex(op.type)) {
    return {
        concat(type, ' ', name, "[2];"),
        concat(a, "[0] = ", converted(part, "cell.part[0]"), "; ", a, "[1] = ", converted(part, "cell.part[1]"), ';'),
        concat(a, "[0] += ", b, "[0]; ", a, "[1] += ", b, "[1];")};
  }
  if (op.kind == OperatorKind::first_min || op.kind == OperatorKind::first_max) {
    return {concat("struct { ", type, " value; pt_long position; } ", name, ';'),
            concat(a, ".value = ", converted(part, "cell"), "; ", a, ".position = position;"),
            concat("if (", b, ".position >= 0 && (", a, ".position < 0 || ", beats(op, b + ".value", a + ".value"),
                   " || (", b, ".position < ", a, ".position && !", beats(op, a + ".value", b + ".value"), "))) ", a,
                   " = ", b, ';')};
  }
  return {concat(type, ' ', name, ';'), concat(a, " = ", converted(part, "cell"), ';'),
          op.kind == OperatorKind::sum ? concat(a, " = ", converted(part, concat(a, " + ", b)), ';')
                                       : concat(a, " = ", beats(op, b, a), " ? ", b, " : ", a, ';')};
}

}  // namespace

Index max_cell_blocks(const LaunchLimits& limits) {
  return std::clamp<Index>(waves * limits.resident_threads / pt_block_size, 1, limits.max_grid.x);
}

CellLaunch plan_cells(const Cells& cells, const LaunchLimits& limits) {
  pt_region region =
      to_words(merge_runs({cells.counts, cells.element_bytes, cells.where, cells.where}), cells.element_bytes);
  if (region.dimensions == 0) region.counts[region.dimensions++] = 1;

  const Index length = region.counts[0];
  const auto power_above = [](Index count) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)));
  };
  const Index lanes = std::clamp<Index>(power_above(ceil_div<Index>(length, pt_cells_per_thread)),
                                        std::min(power_above(length), min_lanes), pt_block_size);
  const Index rows = region.words / length;
  const Index stretches = ceil_div(length, lanes * pt_cells_per_thread);
  const bool dense = rows == 1 && region.from_strides[0] == cells.element_bytes;
  const pt_tiling tiling{rows, stretches, ceil_div(rows, pt_block_size / lanes) * stretches,
                         dense ? length / pt_block_size / pt_cells_per_thread : 0,
                         std::countr_zero(static_cast<std::uint64_t>(lanes))};
  const auto blocks = static_cast<unsigned>(std::min(tiling.tiles, max_cell_blocks(limits)));
  return {{{blocks, 1, 1}, {pt_block_size, 1, 1}}, region, tiling};
}

std::string key_of(const BuiltinReduction& reduction) {
  std::string key{static_cast<char>(reduction.element)};
  for (const BuiltinOperator& op : reduction.operators) key += {static_cast<char>(op.kind), static_cast<char>(op.type)};
  return key;
}

std::string reduction_source(const BuiltinReduction& reduction, Framework framework) {
  OperatorText all;
  int number = 0;
  for (const BuiltinOperator& op : reduction.operators) {
    const OperatorText text = write_operator(op, concat('v', number++));
    all.member += "  " + text.member + '\n';
    all.accept += "  " + text.accept + '\n';
    all.combine += "  " + text.combine + '\n';
  }
  const std::string_view part = traits_of(part_of(reduction.element)).device_name;
  return concat(library_prelude(framework), "typedef ",
                is_complex(reduction.element) ? concat("struct { ", part, " part[2]; }") : part, " pt_cell;\n",
                "typedef struct {\n", all.member, "} pt_value;\n",
                "PT_DEVICE pt_value pt_accept(pt_cell cell, pt_long position) {\n  pt_value a;\n", all.accept,
                "  return a;\n}\n", "PT_DEVICE pt_value pt_combine(pt_value a, pt_value b) {\n", all.combine,
                "  return a;\n}\n", reduce_text);
}

CellKernels build_cell_kernels(Device& device, const BuiltinReduction& reduction) {
  device.check_supports(reduction.element, "this reduction");
  for (const BuiltinOperator& op : reduction.operators) device.check_supports(op.type, "this reduction");
  const Framework framework = framework_of(device.info().backend);
  Module& module = device.build(framework, "", {"Parterre's reduction kernel", reduction_source(reduction, framework)});
  return {module.kernel("pt_reduce_cells"), module.kernel("pt_fold_partials")};
}

}  // namespace parterre::detail
