#pragma once

#include <ucontext.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <parterre/function_ref.hpp>
#include <vector>

namespace parterre::detail {

/// Runs the threads of a block on one CPU thread, and switches between them where they wait for each other. As on a
/// GPU, no barrier waits for a thread that has returned.
class FiberBlock {
 public:
  /// The calling CPU thread's own.
  static FiberBlock& of_this_thread();

  /// Calls `body(thread)` for each thread. Throws what a body throws, or if threads wait for each other for ever.
  void run(unsigned threads, unsigned warp_size, FunctionRef<void(unsigned)> body);

  // For the running thread.
  void sync_block();
  void sync_warp(std::uint64_t lanes);

 private:
  /// A fiber runs one thread after another until one has to wait, so a block without barriers needs just one.
  struct Fiber {
    ucontext_t context{};
    std::unique_ptr<std::uint64_t[]> stack;
    unsigned thread = 0;
    std::uint64_t awaited_lanes = 0;
  };

  struct Warp {
    std::uint64_t live_lanes = 0;
    std::vector<Fiber*> waiting;
  };

  void run_threads();
  void run_thread(Fiber& fiber);
  void release_block();
  void release_lanes(Warp& warp, std::uint64_t lanes);
  /// Leaves `from` for whatever can run next.
  void switch_from(ucontext_t& from);
  Fiber* fresh_fiber();

  const FunctionRef<void(unsigned)>* body_ = nullptr;
  unsigned threads_ = 0;
  unsigned warp_size_ = 0;
  unsigned started_ = 0;
  unsigned finished_ = 0;
  std::exception_ptr failure_;
  ucontext_t launcher_{};
  Fiber* current_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
  std::vector<Fiber*> ready_;
  std::vector<Fiber*> at_barrier_;
  std::vector<Warp> warps_;
};

}  // namespace parterre::detail
