// What pt::Sources give a cell. SourceWords, in parterre/core/stencil/sources.hpp, describes the table.

enum { pt_source_run_bits = 5, pt_source_filter_words = 1 << 14 };

#if defined(__OPENCL_VERSION__)
#define PT_SELDOM_CALLED __attribute__((noinline))
#else
#define PT_SELDOM_CALLED static __device__ __attribute__((noinline))
#endif

// False if neither this cell nor the next 15 of its row have one.
PT_DEVICE int pt_may_have_source(PT_GLOBAL const pt_ulong* words, pt_ulong key) {
  const unsigned int run = (unsigned int)key >> pt_source_run_bits;
  return (int)((((PT_GLOBAL const unsigned int*)words)[run / 32 % (2 * pt_source_filter_words)] >> run % 32) & 1);
}

#define PT_SOURCE_FUNCTION(T)                                                                             \
  PT_SELDOM_CALLED T pt_sum_##T##_sources(PT_GLOBAL const pt_ulong* words, pt_ulong key, pt_ulong step) { \
    const pt_ulong cells = words[pt_source_filter_words];                                                 \
    PT_GLOBAL const pt_ulong* keys = words + pt_source_filter_words + 4;                                  \
    const pt_ulong entry = keys[-2] + (key >> keys[-3] < keys[-1] ? key >> keys[-3] : keys[-1]);          \
    pt_ulong cell = words[entry];                                                                         \
    for (pt_ulong end = words[entry + 1]; cell < end;) {                                                  \
      const pt_ulong middle = (cell + end) / 2;                                                           \
      if (keys[middle] < key) {                                                                           \
        cell = middle + 1;                                                                                \
      } else {                                                                                            \
        end = middle;                                                                                     \
      }                                                                                                   \
    }                                                                                                     \
    T sum = 0;                                                                                            \
    if (cell == cells || keys[cell] != key) return sum;                                                   \
    for (pt_ulong term = keys[cells + cell]; term < keys[cells + cell + 1]; term += 3) {                  \
      if (step >= words[term + 1]) continue;                                                              \
      sum += *(PT_GLOBAL const T*)(words + term + 2) * *(PT_GLOBAL const T*)(words + words[term] + step); \
    }                                                                                                     \
    return sum;                                                                                           \
  }
PT_SOURCE_FUNCTION(float)
#if defined(PT_HAS_DOUBLES)
PT_SOURCE_FUNCTION(double)
#endif
