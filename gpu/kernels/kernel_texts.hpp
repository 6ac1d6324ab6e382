// The files of gpu/kernels as text, for the run-time compilers. CMake writes their definitions.
#pragma once

#include <parterre/gpu/config.hpp>
#include <string>

namespace parterre::detail {

extern const char* const axes_text;
extern const char* const axis_items_text;
extern const char* const axis_types_text;
extern const char* const column_types_text;
extern const char* const copy_text;
extern const char* const elimination_text;
extern const char* const exact_text;
extern const char* const fold_text;
extern const char* const histogram_text;
extern const char* const items_text;
extern const char* const keys_text;
extern const char* const listed_sums_text;
extern const char* const matmul_text;
extern const char* const point_types_text;
extern const char* const points_text;
extern const char* const prelude_cuda_text;
extern const char* const prelude_opencl_text;
extern const char* const probe_text;
extern const char* const reduce_text;
extern const char* const rows_text;
extern const char* const scan_text;
extern const char* const short_sum_text;
extern const char* const sources_text;
extern const char* const stencil_text;
extern const char* const taps_text;
extern const char* const tridiagonal_text;
extern const char* const types_text;
extern const char* const walk_text;
extern const char* const weights_text;

/// The language in which a back end other than the host compiles.
inline Framework framework_of(Backend backend) {
  if (backend == Backend::opencl) return Framework::opencl;
  return backend == Backend::hip ? Framework::hip : Framework::cuda;
}

/// What comes before a kernel of the library.
inline std::string library_prelude(Framework framework) {
  return std::string(framework == Framework::opencl ? prelude_opencl_text : prelude_cuda_text) + types_text;
}

}  // namespace parterre::detail
