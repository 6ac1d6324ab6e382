// Options, the environment and Config; and what devices say about themselves.
#include "gpu/accelerator/settings.hpp"

#include <algorithm>
#include <filesystem>

#include "gpu/compile/command.hpp"
#include "tests/gpu/on_backend.hpp"
#include "tests/support/opencl_disguise.hpp"
#include "tests/support/variables.hpp"

namespace parterre::detail {
namespace {

using support::ScopedVariable;

TEST(Settings, TakeOptionsOverTheEnvironmentOverTheConfig) {
  const ScopedVariable no_cache("PARTERRE_CACHE_DIR", "");
  AcceleratorOptions options{.config = {.frameworks = {{Framework::fortran, "f1"}, {Framework::cpp, "c1"}},
                                        .device = 1,
                                        .constants = {{"A", 1}, {"B", 2}},
                                        .cache_folder = "/one"}};
  const auto summary = [&] {
    const auto [name, build, device, folder] = resolve_settings(options);
    std::string text = list_frameworks(build.order(Backend::host)) + "; " + build.command(Framework::cpp) + ' ' +
                       build.command(Framework::fortran) + ' ' + std::to_string(device) + ' ' + folder;
    for (const Constant& constant : build.constants)
      text += ' ' + constant.name() + std::to_string(value_of(constant).words[0]);
    return text;
  };
  EXPECT_EQ(summary(), "fortran, cpp; c1 f1 1 /one A1 B2");

  const ScopedVariable frameworks("PARTERRE_FRAMEWORKS", "OpenCL, cpp");
  const ScopedVariable command("PARTERRE_COMPILE_CPP", "c2");
  const ScopedVariable device("PARTERRE_DEVICE", "2");
  const ScopedVariable cache("PARTERRE_CACHE_DIR", "/two");
  EXPECT_EQ(summary(), "opencl, cpp; c2 f1 2 /two A1 B2");

  options.frameworks = {Framework::fortran, {Framework::cpp, "c3"}};
  options.device = 3;
  options.constants = {{"A", 3}};
  options.cache_folder = "none";
  EXPECT_EQ(summary(), "fortran, cpp; c3 f1 3  B2 A3");
}

TEST(Settings, DefaultToTheOwnDeviceAndTheUsersCache) {
  EXPECT_EQ(list_frameworks(BuildSettings{}.order(Backend::opencl)), "opencl, cuda, hip, cpp, fortran");
  EXPECT_EQ(list_frameworks(BuildSettings{}.order(Backend::host)), "cpp, fortran, cuda, hip, opencl");
  const ScopedVariable no_cache("PARTERRE_CACHE_DIR", "");
  const ScopedVariable home("HOME", "/me");
  const ScopedVariable no_standard("XDG_CACHE_HOME", "");
  EXPECT_EQ(resolve_settings({}).cache_folder, "/me/.cache/parterre");
  const ScopedVariable standard("XDG_CACHE_HOME", "/scratch");
  EXPECT_EQ(resolve_settings({}).cache_folder, "/scratch/parterre");
  EXPECT_EQ(resolve_settings({.cache_folder = "here"}).cache_folder, std::filesystem::current_path() / "here");
}

TEST(Settings, NameWhatIsWrong) {
  EXPECT_ERROR(Accelerator({.frameworks = {{Framework::cuda, "nvcc -O3"}}}), "options only");
  EXPECT_ERROR(Accelerator({.frameworks = {{Framework::cpp, "-O3"}}}), "start it with the compiler");
  EXPECT_ERROR(Accelerator({.frameworks = {{Framework::cpp, "c++ '-O3"}}}), "open quote");
  EXPECT_ERROR(Accelerator({.frameworks = {Framework::cpp, Framework::cpp}}), "listed twice");
  EXPECT_ERROR(Accelerator({.constants = {{"2x", 1}}}), "\"2x\" cannot name");
  EXPECT_ERROR(Accelerator({.constants = {{"x", 1}, {"x", 2}}}), "given twice");
  EXPECT_ERROR(Accelerator({.constants = {{"x", std::vector<int>{}}}}), "empty list");
  EXPECT_ERROR(Accelerator({.backend = Backend::host, .device = 1}), "no host device 1");
  for (const char* name : {"PARTERRE_FRAMEWORKS", "PARTERRE_DEVICE"}) {
    const ScopedVariable variable(name, "best");
    EXPECT_ERROR(Accelerator(), name, "\"best\"", "; use ");
  }
}

TEST(Command, IsSplitAsAShellWouldButNeverExpanded) {
  EXPECT_EQ(split_command("  \"/my tools/cc\"\t-DA='x \\y' a\\ b '' $HOME;*`z`"),
            (std::vector<std::string>{"/my tools/cc", "-DA=x \\y", "a b", "", "$HOME;*`z`"}));
  EXPECT_EQ(run_program({"echo", "$HOME", ">", "x"}).output, "$HOME > x\n");
  EXPECT_FALSE(run_program({"false"}).succeeded);
}

class Devices : public support::OnBackend {};

TEST_P(Devices, DescribeThemselvesAndLeaveOutWhatTheyLack) {
  const DeviceDescription device = accelerator().description();
  EXPECT_TRUE(device.backend == GetParam() && !device.name.empty() && device.memory_bytes > 0);
  EXPECT_EQ(device[DeviceAttribute::max_threads_per_block], accelerator().launch_limits().max_block_size);
  EXPECT_GE(device[DeviceAttribute::core_clock].value_or(100000000), 100000000) << "in Hz";
  if (GetParam() == Backend::host || GetParam() == Backend::opencl) {
    EXPECT_EQ(device[DeviceAttribute::managed_memory], std::nullopt);
  }
  const auto listed = list_devices();
  EXPECT_EQ(listed.back().backend, Backend::host);
  EXPECT_TRUE(std::ranges::any_of(
      listed, [&](const auto& each) { return each.backend == device.backend && each.name == device.name; }));
  EXPECT_ERROR(Accelerator({.backend = GetParam(), .device = 99}), "device 99", "use 0 to");
}

RUN_ON_EVERY_BACKEND(Devices);

class OpenclChoice : public support::OnBackend {};

TEST_P(OpenclChoice, IsAutomaticOnlyForAGpu) {
  const ScopedVariable automatic("PARTERRE_BACKEND", "auto");
  if (default_backend() != Backend::host) GTEST_SKIP() << "this machine has a GPU";
  const support::OpenclDisguise disguise(support::OpenclDisguise::As::gpu);
  EXPECT_EQ(Accelerator().backend(), Backend::opencl);
  const ScopedVariable platform("PARTERRE_OPENCL_PLATFORM", "no such platform");
  EXPECT_EQ(Accelerator().backend(), Backend::host);
  EXPECT_ERROR(Accelerator({.backend = Backend::opencl}), "PARTERRE_OPENCL_PLATFORM", "no such platform");
}

RUN_ON_BACKENDS(OpenclChoice, Backend::opencl);

}  // namespace
}  // namespace parterre::detail
