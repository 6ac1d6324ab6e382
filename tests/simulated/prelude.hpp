// Makes a host compiler read CUDA. Forced into every file whose kernels should run on the simulated GPU.
#pragma once

#include <cstdint>
#include <cstring>

#include "tests/simulated/kernel.hpp"
#include "tests/simulated/threads.hpp"

#define PT_DEVICE_COMPILER 1
#define PT_KERNEL_ENTRY(...) ::simulated::entry_of<&__VA_ARGS__>()
#define PT_WARP_SIZE (::simulated::warp_size)

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __host__
#define __device__
#define __global__
#define __grid_constant__
// Blocks run one after another.
#define __shared__ static

using simulated::blockDim;
using simulated::blockIdx;
using simulated::gridDim;
using simulated::threadIdx;

inline void __syncthreads() { simulated::block_barrier(); }

template <class Word>
Word __shfl_down_sync(unsigned /*all_lanes*/, Word word, int lanes) {
  return static_cast<Word>(simulated::shuffle_down(word, lanes));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
