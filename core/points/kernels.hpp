// Runs the kernels of gpu/kernels/points.h on any back end.
#pragma once

#include <cmath>
#include <parterre/message.hpp>

#include "core/runtime/context.hpp"
#include "gpu/algorithms/item_kernels.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {

#include "gpu/kernels/point_types.h"

#pragma push_macro("PT_DEVICE")
#pragma push_macro("PT_GLOBAL")
#pragma push_macro("PT_BY_VALUE")
#pragma push_macro("PT_ITEM_ENTRY")
#pragma push_macro("PT_ATOMIC_ADD")
#undef PT_DEVICE
#undef PT_GLOBAL
#undef PT_BY_VALUE
#undef PT_ITEM_ENTRY
#undef PT_ATOMIC_ADD
#define PT_DEVICE PT_INLINE
#define PT_GLOBAL
#define PT_BY_VALUE const
#define PT_ITEM_ENTRY static PT_INLINE
#define PT_ATOMIC_ADD(word, term) __atomic_fetch_add(word, term, __ATOMIC_RELAXED)
#define PT_UNROLL_TAPS PT_UNROLL_ALL
#include "gpu/kernels/taps.h"

template <int Dimensions, int Taps, class Cell>
struct PointKernels {
  static constexpr int pt_dimensions = Dimensions;
  static constexpr int pt_taps = Taps;
  using pt_cell = Cell;
  static double fmod(double x, double y) { return std::fmod(x, y); }  // hides that of stencils
#include "gpu/kernels/points.h"
};
#pragma pop_macro("PT_DEVICE")
#pragma pop_macro("PT_GLOBAL")
#pragma pop_macro("PT_BY_VALUE")
#pragma pop_macro("PT_ITEM_ENTRY")
#pragma pop_macro("PT_ATOMIC_ADD")

/// Names one of the PointKernels `Kernels` for ItemRunner::run.
// NOLINTBEGIN(bugprone-macro-parentheses): the names are parts of a qualified one
#define PT_POINT_KERNEL(Kernels, name) \
  ItemKernel<&Kernels::name> { #name }
// NOLINTEND(bugprone-macro-parentheses)

/// Those that depend on none of the three.
using ListKernels = PointKernels<1, 2, double>;

/// Calls `visit` with the PointKernels for 1 to 3 dimensions.
template <int Taps = 2, class Cell = double, class Visit>
void with_point_kernels(int dimensions, const Visit& visit) {
  if (dimensions == 1) visit(PointKernels<1, Taps, Cell>{});
  if (dimensions == 2) visit(PointKernels<2, Taps, Cell>{});
  if (dimensions == 3) visit(PointKernels<3, Taps, Cell>{});
}

template <class Visit>
void with_point_kernels(int dimensions, int taps, Number cell, const Visit& visit) {
  if (cell == Number::f32)
    return taps == 2 ? with_point_kernels<2, float>(dimensions, visit)
                     : with_point_kernels<4, float>(dimensions, visit);
  taps == 2 ? with_point_kernels<2>(dimensions, visit) : with_point_kernels<4>(dimensions, visit);
}

/// The text that a device compiles, after the library's prelude.
inline std::string points_source(int dimensions, int taps, Number cell) {
  return concat(item_macros, "#define PT_UNROLL_TAPS PT_UNROLL\nenum { pt_dimensions = ", dimensions,
                ", pt_taps = ", taps, " };\ntypedef ", traits_of(cell).device_name, " pt_cell;\n", point_types_text,
                taps_text, points_text);
}

/// Collective the first time.
inline ItemRunner point_runner(Group& group, int dimensions, int taps = 2, Number cell = Number::f64) {
  const Context& context = group.context();
  if (context.device->is_host()) return {*context.device, *context.queue, nullptr};
  const std::string name = concat("Parterre's kernels for points in ", counted(dimensions, "dimension"), " with ", taps,
                                  " taps of ", traits_of(cell).device_name);
  return {*context.device, *context.queue,
          &group.library_module(name, [&] { return points_source(dimensions, taps, cell); })};
}

}  // namespace parterre::detail
