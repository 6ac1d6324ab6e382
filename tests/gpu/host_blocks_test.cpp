// What only the host makes of a block-level launch. Built by the host compiler in every build.
#include <parterre/gpu/atomics.hpp>
#include <parterre/gpu/blocks.hpp>
#include <stdexcept>

#include "tests/gpu/on_backend.hpp"

namespace parterre {
namespace {

class HostBlocks : public support::OnBackend {
 protected:
  /// Threads from 40 on return at once; the others sum their numbers.
  int sum_with_early_returns() {
    int total = 0;
    const auto body = [&](const BlockThread& t, int(&numbers)[40]) {
      if (t.number() >= 40) return;
      numbers[t.number()] = static_cast<int>(t.number());
      t.sync_warp();
      t.sync_block();
      atomic_add(total, numbers[39 - t.number()]);
    };
    launch_blocks<int[40]>(queue(), body, {.grid = 5, .block = 100});
    return total;
  }
};

TEST_P(HostBlocks, PassOverThreadsThatHaveReturned) { EXPECT_EQ(sum_with_early_returns(), 5 * 780); }

TEST_P(HostBlocks, NameADeadlockAndWorkAfterIt) {
  const auto crossed = [](const BlockThread& t) { t.number() == 3 ? t.sync_warp() : t.sync_block(); };
  EXPECT_ERROR(launch_blocks(queue(), crossed, {.grid = 5, .block = 32}), "barrier that others never reach");
  EXPECT_ERROR(launch_blocks(queue(), [](const BlockThread& t) { t.sync_warp(1); }, {.block = 2}), "lane 1",
               "lacks it");
  const auto throwing = [](const BlockThread& t) {
    t.sync_block();
    if (t.number() == 9) throw std::runtime_error("planted");
    t.sync_block();
  };
  EXPECT_THROW(launch_blocks(queue(), throwing, {.grid = 5, .block = 32}), std::runtime_error);
  EXPECT_EQ(sum_with_early_returns(), 5 * 780);
}

RUN_ON_BACKENDS(HostBlocks, Backend::host);

class OtherBlocks : public support::OnBackend {};

TEST_P(OtherBlocks, NeverFallBackToTheCpu) {
  EXPECT_ERROR(launch_blocks(queue(), [](const BlockThread& /*thread*/) {}, {}), "cannot run on the",
               "PARTERRE_BACKEND=host");
}

RUN_ON_BACKENDS(OtherBlocks, Backend::opencl, Backend::cuda, Backend::hip);

}  // namespace
}  // namespace parterre
