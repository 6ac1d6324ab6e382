// Macros that say where code runs, and hints to the compiler.
#pragma once

#include <type_traits>

/// Defined in files whose lambdas can be launched on a GPU.
#if defined(__CUDACC__) || defined(__HIP__)
#define PT_DEVICE_COMPILER 1
#endif

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

// A device compiler reads a file once for the host and once for the GPU.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define PT_DEVICE_PASS 1
#endif

// The first expression in code that runs on a GPU, the second on the CPU.
#if !defined(PT_GPU_OR_HOST)
#if defined(PT_DEVICE_PASS)
#define PT_GPU_OR_HOST(on_gpu, on_host) (on_gpu)
#else
#define PT_GPU_OR_HOST(on_gpu, on_host) (on_host)
#endif
#endif

// PT_KERNEL marks a lambda or function that a loop may call on any back end.
// Templates that launch one live in the inline namespace PT_COMPILER_NAMESPACE, so that a program can link files built
// by both compilers.
#if defined(PT_DEVICE_COMPILER)
#define PT_KERNEL __host__ __device__
#define PT_COMPILER_NAMESPACE device_compiler
#else
#define PT_KERNEL
#define PT_COMPILER_NAMESPACE host_compiler
#endif

/// Marks a function that is always inlined.
#define PT_INLINE inline __attribute__((always_inline))
// Marks a lambda that is always inlined.
#define PT_INLINE_LAMBDA __attribute__((always_inline))

#if defined(PT_DEVICE_PASS)
#define PT_UNROLL _Pragma("unroll")
#define PT_NO_UNROLL _Pragma("unroll 1")
#else
#define PT_UNROLL
#define PT_NO_UNROLL
#endif

/// Before a loop of a stencil's kernel, unrolls up to 64 iterations. Compilers stop at 16 by themselves.
#if defined(__NVCC__)
#define PT_UNROLL_ALL
#else
#define PT_UNROLL_ALL _Pragma("GCC unroll 64")
#endif

// Defined where flags such as -ffast-math let the compiler ignore NaNs, infinities or signs of zero, or round
// otherwise.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__NO_SIGNED_ZEROS__) || defined(__RECIPROCAL_MATH__)
#define PT_LOOSE_MATH 1
#endif

namespace parterre::detail {

/// Code that tests this gives the same results either way, so a program may mix files of both kinds.
#if defined(PT_LOOSE_MATH)
constexpr bool loose_math = true;
#else
constexpr bool loose_math = false;
#endif

/// Device compilers read a long double as a double in device code, so the two sides would disagree about its bytes.
template <class T>
inline constexpr bool misread_by_device =
#if defined(PT_DEVICE_PASS)
    std::is_floating_point_v<T> && !std::is_same_v<const T, const float> && !std::is_same_v<const T, const double>;
#else
    false;
#endif

}  // namespace parterre::detail
