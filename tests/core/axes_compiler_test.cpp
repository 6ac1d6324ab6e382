// NVRTC and hipRTC need no GPU, so the kernels along axes are compiled in any build that has one of them.
#include <gtest/gtest.h>

#include "core/axes/kernels.hpp"
#include "gpu/discovery/backends.hpp"
#include "gpu/kernels/kernel_texts.hpp"

namespace parterre::detail {
namespace {

void expect_axis_code(const std::string& text, const char* entry) {
  const Backend backend = installed_vendor()->backend();
  const std::string binary = installed_vendor()->compiler().compile(
      {entry, library_prelude(framework_of(backend)) + text}, backend == Backend::hip ? "gfx90a" : "sm_90", {});
  EXPECT_TRUE(binary.starts_with("\177ELF") && binary.find(entry) != std::string::npos) << entry;
}

TEST(AxesCompiler, BuildsReductionsScansAndHistograms) {
  expect_axis_code(axis_fold_source(describe_reduction<float, FirstMin<double>>()), "pt_fold_cells");
  expect_axis_code(axis_fold_source(describe_reduction<double, ExactSum<double>>()), "pt_sum_listed");
  expect_axis_code(axis_items_source(), "pt_follow_index");
  expect_axis_code(scan_source(describe_reduction<double, Max<double>>()), "pt_scan_rows");
  expect_axis_code(histogram_source(Number::i16, Number::f32), "pt_weigh_cells");
}

}  // namespace
}  // namespace parterre::detail
