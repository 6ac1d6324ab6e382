// NVRTC and hipRTC need no GPU, so the FFT's kernels are compiled in any build that has one of them.
#include <gtest/gtest.h>

#include "gpu/discovery/backends.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "solvers/fft/line_kernel.hpp"

namespace parterre::detail {
namespace {

/// In place, along the only dimension, with the parameters that Kernel would give it.
template <class Real>
void expect_line_code(Transform kind, Index length) {
  const LineProblem problem{kind, length, 0, 1, sizeof(Real) == 4, true, true, true};
  const LinePlan<Real> plan = make_line_plan<Real>(problem);
  const std::string text = line_kernel_text(problem, plan, LineShape(plan.length, false, 3072, 256), true);
  const std::size_t first = text.find('\n');
  const std::string real = sizeof(Real) == 4 ? "float" : "double";
  const std::string source =
      prelude_cuda_text +
      ("typedef long long Index;\nextern \"C\" __global__ void lines(" + real + "2* to, const " + real +
       "* numbers, const int* places, Index count, Index to_begin0, Index to_along, Index from_along, Index "
       "to_across0, "
       "Index from_across0) {\n#define to(k) to[k]") +
      text.substr(first, text.find("[opencl]") - first) + "}\n";
  const bool is_hip = installed_vendor()->backend() == Backend::hip;
  EXPECT_TRUE(
      installed_vendor()->compiler().compile({"FFT", source}, is_hip ? "gfx90a" : "sm_90", {}).starts_with("\177ELF"));
}

TEST(LineCompiler, BuildsPlainAndMappedTransforms) {
  expect_line_code<double>(Transform::fourier, 512);
  expect_line_code<float>(Transform::cosine2, 17);
}

}  // namespace
}  // namespace parterre::detail
