// Maps the kernels' subset of C to CUDA and HIP. A build ahead of time has its own PT_ENTRY, integers and hints.

#if !defined(PT_ENTRY)
#define PT_ENTRY_OF(threads) extern "C" __global__ __launch_bounds__(threads)
// With this, the compiler does not spill registers to make room for more blocks.
#define PT_LARGE_ENTRY_OF(threads) extern "C" __global__ __launch_bounds__(threads, 1)
#define PT_ENTRY PT_ENTRY_OF(pt_block_size)
#define PT_UNROLL _Pragma("unroll")
#define PT_NO_UNROLL _Pragma("unroll 1")
typedef long long pt_long;
typedef unsigned long long pt_ulong;
#endif

#define PT_DEVICE static __device__ inline __attribute__((always_inline))
#define PT_HAS_DOUBLES
#define PT_NAN nanf("")
#define PT_ATOMIC_ADD atomicAdd
#define PT_ATOMIC_OR atomicOr
#define PT_GLOBAL
#define PT_IN_SHARED
#define PT_RESTRICT __restrict__
#define PT_SHARED __shared__
#define PT_SYNC_BLOCK __syncthreads()
#define PT_THREAD_NUMBER threadIdx.x
#define PT_BLOCK_NUMBER ((pt_long)blockIdx.y * gridDim.x + blockIdx.x)
#define PT_BLOCK_COUNT ((pt_long)gridDim.y * gridDim.x)
#define PT_BUFFER_PARAMETERS PT_BY_VALUE BufferList buffers
#define PT_BUFFER(slot) buffers.at[slot]

// Declares shared memory of any size that the device allows, which the launch supplies.
#if !defined(PT_DYNAMIC_SHARED)
#define PT_DYNAMIC_SHARED(name, bytes) extern __shared__ pt_word16 name[]
#endif

// Lets a kernel index an argument where it lies, without a copy per thread.
#if defined(__CUDACC__) && !defined(__HIP__)
#define PT_BY_VALUE const __grid_constant__
#else
#define PT_BY_VALUE const
#endif

#if defined(__HIP__)
#define PT_FROM_LOWER_LANE __shfl_up
#define PT_FROM_HIGHER_LANE __shfl_down
#else
#define PT_FROM_LOWER_LANE(value, lanes) __shfl_up_sync(~0U, value, lanes)
#define PT_FROM_HIGHER_LANE(value, lanes) __shfl_down_sync(~0U, value, lanes)
#endif

// These leave the caches to what is read again. A plain store of 16 bytes under a condition would be split in two,
// and __stcs() would get a branch of its own.
#if defined(__CUDA_ARCH__)
#define PT_LOAD_ONCE __ldcs
#define PT_LOAD_ONCE_16 pt_load_once_16
template <class Cells>
PT_DEVICE Cells pt_load_once_16(const Cells* address) {
  const uint4 word = __ldcs((const uint4*)address);
  Cells cells;
  memcpy(&cells, &word, sizeof word);
  return cells;
}
#define PT_STORE_16_IF pt_store_16_if
template <class Cells>
PT_DEVICE void pt_store_16_if(int condition, Cells* address, const Cells& cells) {
  ulonglong2 word;
  memcpy(&word, &cells, sizeof word);
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; @p st.global.cs.v2.u64 [%1], {%2, %3}; }" ::"r"(condition),
               "l"(address), "l"(word.x), "l"(word.y)
               : "memory");
}
#endif

// Clang keeps an array of vectors in registers, but not an array of structs.
#if defined(__HIP__)
typedef unsigned long long pt_vector16 __attribute__((vector_size(16)));
#define PT_WORD16 pt_vector16
#else
#define PT_WORD16 pt_word16
#endif
