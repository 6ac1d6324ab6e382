// Macros that say where code runs, and hints to the compiler.
#pragma once

#include <type_traits>

// PT_DEVICE_COMPILER is defined in files whose lambdas can be launched on a GPU.
#if defined(__CUDACC__)
#define PT_DEVICE_COMPILER 1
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

#define PT_INLINE inline __attribute__((always_inline))

#if defined(__CUDA_ARCH__)
#define PT_UNROLL _Pragma("unroll")
#define PT_NO_UNROLL _Pragma("unroll 1")
#else
#define PT_UNROLL
#define PT_NO_UNROLL
#endif

namespace parterre::detail {

/// nvcc reads a long double as a double in device code, so the two sides would disagree about its bytes.
template <class T>
inline constexpr bool misread_by_device =
#if defined(__CUDA_ARCH__)
    std::is_floating_point_v<T> && !std::is_same_v<const T, const float> && !std::is_same_v<const T, const double>;
#else
    false;
#endif

}  // namespace parterre::detail
