// NVRTC and hipRTC need no GPU, so generated stencils are compiled in any build that has one of them.
#include <parterre/parterre.hpp>

#include "core/array/array_state.hpp"
#include "core/columns/host_systems.hpp"
#include "core/points/kernels.hpp"
#include "core/stencil/generator/generators.hpp"
#include "gpu/discovery/backends.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "tests/support/ranks.hpp"

namespace parterre::detail {
namespace {

void expect_stencil_code(const std::string& source, const char* entry) {
  const bool is_hip = installed_vendor()->backend() == Backend::hip;
  const std::string binary =
      installed_vendor()->compiler().compile({"a stencil", source}, is_hip ? "gfx90a" : "sm_90", {});
  EXPECT_TRUE(binary.starts_with("\177ELF") && binary.find(entry) != std::string::npos);
}

TEST(StencilCompiler, BuildsEveryOperationInStepsAndPasses) {
  support::on_ranks(1, [](const Runtime& runtime) {
    const Template<3> grid(runtime, {8, 8, 64});
    const ArrayOptions options{.shadow = 2,
                               .boundary = {Boundary::periodic(), Boundary::odd_about_face(), Boundary::fixed(1)}};
    Array<double, 3> u(grid, options);
    Array<double, 3> next(grid, options);
    const Array<float, 3> speed(grid, options);
    const Array<unsigned char, 3> mask(grid, options);
    const auto kernel = [table = Table{1.0F}](auto out, auto in, auto c, auto m, auto sum) {
      auto x = in(-1, 0, 0) + in(0, 1, 1) * c(0, 0, 0) + m(0, 0, 1) / (in.index(0) << 2) % 3 + lookup(table, step());
      auto y = c(0, 0, 0);
#define PT_ADD_UNARY(name) y = name(y);
#define PT_ADD_BINARY(name) y = name(y, 2.0F);
      PT_UNARY_FUNCTIONS(PT_ADD_UNARY)
      PT_BINARY_FUNCTIONS(PT_ADD_BINARY)
      out(0, 0, 0) = where(x < 0, fma(x, x, sqrt(x)), max(abs(x), constant(-HUGE_VAL))) +
                     (bit_cast<int>(min(c(0, 0, 0), 1.0F)) & 1);
      sum.feed(y + Random(1).uniform(in));
      return std::tuple(in, out, c, m);
    };
    const Reducing<std::tuple<ExactSum<float>>> reducing({});
    const auto arrays = std::tie(next, u, speed, mask);
    const StencilCall<decltype(kernel), std::remove_const_t<decltype(arrays)>, float> call(kernel, arrays);
    Binding binding;
    binding.bind(call.erased(erase_feeds(reducing)));
    const Probes probes(u, {{1, 2, 3}});
    const Program program = analyse(trace_stencil(binding), binding, {.probes = {probes}});
    const Framework framework = framework_of(installed_vendor()->backend());
    expect_stencil_code(generate_untiled_step(program, framework, true).source, "pt_stage0");
    expect_stencil_code(generate_tiled_step(program, {32, 2, 1}, framework, true).source, "pt_stage0");
    expect_stencil_code(library_prelude(framework) + probe_text, "pt_probe");

    const ProbeRecorder recorder(1, 1);
    const Fusion fusion(program);
    const auto pipeline = std::get<Pipeline>(compose(program, fusion, {&recorder, 1}, 2, true));
    const PassLayout layout(program, pipeline, {32, 8, 2, 1}, {32, 1024, max_shared_bytes, true});
    expect_stencil_code(generate_pass({program, fusion, {&recorder, 1}, pipeline, layout, true}, framework).source,
                        "pt_pass");
  });
}

TEST(StencilCompiler, BuildsColumnsAndPoints) {
  const Framework framework = framework_of(installed_vendor()->backend());
  expect_stencil_code(library_prelude(framework) + tridiagonal_source(Number::f64, true), "pt_solve_columns");
  expect_stencil_code(library_prelude(framework) + points_source(3, 4, Number::f32), "pt_interpolate");
  support::on_ranks(1, [&](const Runtime& runtime) {
    Array<double, 2> u(Template<2>(runtime, {8, 64}), {.shadow = 1});
    const Sources<double, 2> sources(u, {{1.5, 2}}, {{1}});
    const auto kernel = ascending(0, [=](auto a) { a(0, 0) += a(-1, 0) + sources.at(a); });
    const auto arrays = std::tie(u);
    const StencilCall<std::remove_const_t<decltype(kernel)>, std::remove_const_t<decltype(arrays)>> call(kernel,
                                                                                                         arrays);
    Binding binding;
    binding.bind(call.erased());
    const Program program = analyse(trace_stencil(binding), binding, {});
    expect_stencil_code(generate_untiled_step(program, framework, true).source, "pt_stage0");
  });
}

}  // namespace
}  // namespace parterre::detail
