// For the library's own loops on the CPU.
#pragma once

// The loader picks the version for the CPU at hand.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define PT_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define PT_WIDEST_VECTORS
#endif
