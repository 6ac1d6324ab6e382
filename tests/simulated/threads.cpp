#include "tests/simulated/threads.hpp"

#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

namespace simulated {
namespace {

constexpr std::size_t stack_bytes = std::size_t{128} * 1024;

/// A fiber runs one thread after another until one has to wait, so a kernel without barriers needs just one.
struct Fiber {
  ucontext_t context{};
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  unsigned thread = 0;
  unsigned shuffles = 0;
};

class Block {
 public:
  void run(const std::function<void()>& body) {
    body_ = &body;
    threads_ = blockDim.x * blockDim.y * blockDim.z;
    started_ = finished_ = 0;
    at_shuffle_.resize((threads_ + warp_size - 1) / warp_size);
    for (auto& words : words_) words.resize(threads_);
    swapcontext(&launcher_, next_context());
  }

  void barrier() { meet(at_barrier_, threads_); }

  // Words alternate between two tables, so a lane that runs ahead cannot overwrite what a slower one still needs.
  std::uint64_t shuffle_down(std::uint64_t word, unsigned lanes) {
    const unsigned thread = current_->thread;
    const unsigned width = warp_size;
    auto& words = words_[current_->shuffles++ % 2];
    words[thread] = word;
    meet(at_shuffle_[thread / width], width);
    return thread % width + lanes < width ? words[thread + lanes] : word;
  }

  [[noreturn]] void run_threads() {
    for (Fiber* const self = current_;;) {
      while (ready_.empty() && started_ < threads_) {
        self->thread = started_++;
        self->shuffles = 0;
        enter(self);
        (*body_)();
        ++finished_;
      }
      idle_.push_back(self);
      swapcontext(&self->context, next_context());
    }
  }

 private:
  void enter(Fiber* fiber) {
    current_ = fiber;
    threadIdx = {fiber->thread % blockDim.x, fiber->thread / blockDim.x % blockDim.y,
                 fiber->thread / blockDim.x / blockDim.y};
  }

  void meet(std::vector<Fiber*>& waiting, unsigned expected) {
    if (waiting.size() + 1 == expected) {
      ready_.insert(ready_.end(), waiting.begin(), waiting.end());
      waiting.clear();
      return;
    }
    Fiber* const self = current_;
    waiting.push_back(self);
    swapcontext(&self->context, next_context());
  }

  /// Released threads run before new ones start, so an early warp gets as far ahead of the others as it can.
  ucontext_t* next_context() {
    if (finished_ == threads_) return &launcher_;
    if (ready_.empty() && started_ == threads_) {
      std::fputs("simulated GPU: threads wait at a barrier or shuffle that others never reach\n", stderr);
      std::abort();
    }
    if (ready_.empty() && idle_.empty()) add_fiber();
    std::vector<Fiber*>& from = ready_.empty() ? idle_ : ready_;
    enter(from.back());
    from.pop_back();
    return &current_->context;
  }

  void add_fiber();

  const std::function<void()>* body_ = nullptr;
  unsigned threads_ = 0;
  unsigned started_ = 0;
  unsigned finished_ = 0;
  ucontext_t launcher_{};
  Fiber* current_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
  std::vector<Fiber*> ready_;
  std::vector<Fiber*> at_barrier_;
  std::vector<std::vector<Fiber*>> at_shuffle_;
  std::array<std::vector<std::uint64_t>, 2> words_;
};

/// Never destroyed: arrays with static lifetime may still have work queued at exit.
Block& block() {
  static auto* const instance = new Block;
  return *instance;
}

void Block::add_fiber() {
  Fiber& fiber = *fibers_.emplace_back(std::make_unique<Fiber>());
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = fiber.stack.get();
  fiber.context.uc_stack.ss_size = stack_bytes;
  makecontext(&fiber.context, [] { block().run_threads(); }, 0);
  idle_.push_back(&fiber);
}

}  // namespace

void run_grid(const parterre::LaunchShape& shape, const std::function<void()>& thread) {
  gridDim = shape.grid;
  blockDim = shape.block;
  for (std::uint64_t left = std::uint64_t{gridDim.x} * gridDim.y * gridDim.z; left-- > 0;) {
    blockIdx = {static_cast<unsigned>(left % gridDim.x), static_cast<unsigned>(left / gridDim.x % gridDim.y),
                static_cast<unsigned>(left / gridDim.x / gridDim.y)};
    block().run(thread);
  }
}

void block_barrier() { block().barrier(); }

std::uint64_t shuffle_down(std::uint64_t word, int lanes) { return block().shuffle_down(word, lanes); }

}  // namespace simulated
