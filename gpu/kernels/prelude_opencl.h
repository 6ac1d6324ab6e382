// Maps the kernels' subset of C to OpenCL C 1.2.

#pragma OPENCL FP_CONTRACT OFF
#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define PT_HAS_DOUBLES
#endif

typedef long pt_long;
typedef unsigned long pt_ulong;

#define PT_ENTRY_OF(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
#define PT_LARGE_ENTRY_OF(threads) PT_ENTRY_OF(threads)
#define PT_ENTRY PT_ENTRY_OF(pt_block_size)
#define PT_UNROLL _Pragma("unroll")
#define PT_NO_UNROLL _Pragma("unroll 1")
#define PT_DEVICE static inline __attribute__((always_inline))
#define PT_NAN NAN
#define PT_ATOMIC_ADD atomic_add
#define PT_ATOMIC_OR atomic_or
#define PT_GLOBAL __global
#define PT_IN_SHARED __local
#define PT_RESTRICT restrict
#define PT_SHARED __local
#define PT_DYNAMIC_SHARED(name, bytes) __local pt_word16 name[((bytes) + 15) / 16]
#define PT_SYNC_BLOCK barrier(CLK_LOCAL_MEM_FENCE)
#define PT_THREAD_NUMBER ((pt_long)get_local_id(0))
#define PT_BLOCK_NUMBER ((pt_long)get_group_id(1) * (pt_long)get_num_groups(0) + (pt_long)get_group_id(0))
#define PT_BLOCK_COUNT ((pt_long)get_num_groups(1) * (pt_long)get_num_groups(0))
#define PT_BY_VALUE const
#define PT_WORD16 ulong2

// A buffer can reach a kernel only as an argument of its own. There are pt_buffers_per_launch of them.
#define PT_FOUR_BUFFERS(b) __global char *b##0, __global char *b##1, __global char *b##2, __global char *b##3
#define PT_SIXTEEN_BUFFERS(b) PT_FOUR_BUFFERS(b##0), PT_FOUR_BUFFERS(b##1), PT_FOUR_BUFFERS(b##2), PT_FOUR_BUFFERS(b##3)
#define PT_BUFFER_PARAMETERS PT_SIXTEEN_BUFFERS(low), PT_SIXTEEN_BUFFERS(high)

#define PT_PICK(k, a, b, c, d) (((k) & 2) != 0 ? (((k) & 1) != 0 ? (d) : (c)) : (((k) & 1) != 0 ? (b) : (a)))
#define PT_ONE_OF_FOUR(k, b) PT_PICK(k, b##0, b##1, b##2, b##3)
#define PT_ONE_OF_SIXTEEN(k, b) \
  PT_PICK((k) >> 2, PT_ONE_OF_FOUR(k, b##0), PT_ONE_OF_FOUR(k, b##1), PT_ONE_OF_FOUR(k, b##2), PT_ONE_OF_FOUR(k, b##3))
#define PT_BUFFER(slot) ((slot) < 16 ? PT_ONE_OF_SIXTEEN(slot, low) : PT_ONE_OF_SIXTEEN(slot, high))
