// What generated stencils call. The text before this defines pt_index, the type of a coordinate.

#define PT_STORE_IF(condition, address, value) \
  if (condition) *(address) = (value)
#if !defined(PT_LOAD_ONCE)
#define PT_LOAD_ONCE(address) (*(address))
#define PT_LOAD_ONCE_16 PT_LOAD_ONCE
#define PT_STORE_16_IF PT_STORE_IF
#endif

// A comparison that several cells of a thread use. LLVM 15, in PoCL, packs such truths into an AVX-512 mask, and then
// aborts as it has no instruction to spread one of them. So they stay in ordinary registers.
#if defined(__OPENCL_VERSION__) && defined(__AVX512F__) && defined(__clang__)
PT_DEVICE int pt_in_register(int truth) {
  __asm__("" : "+r"(truth));
  return truth;
}
#define PT_SHARED_TRUTH pt_in_register
#else
#define PT_SHARED_TRUTH(truth) (truth)
#endif

#define PT_LEAST(a, b) ((a) < (b) ? (a) : (b))
#define PT_MOST(a, b) ((a) < (b) ? (b) : (a))

// Declares `box`, the box of the launch that this block works on, and `block`, its number among that box's blocks. Only
// a launch of several boxes reads the list.
#define PT_FIND_BOX                                                                     \
  unsigned int block = (unsigned int)PT_BLOCK_NUMBER;                                   \
  pt_box box = args.box;                                                                \
  PT_NO_UNROLL                                                                          \
  for (int k = 0; k < (int)args.more_boxes && block >= (unsigned int)box.blocks; ++k) { \
    block -= (unsigned int)box.blocks;                                                  \
    box = more_boxes[k];                                                                \
  }

// Takes a block's place among the `tiles` of one dimension off its number. The last dimension comes first.
PT_DEVICE pt_index pt_take_tile(unsigned int* block, pt_long tiles) {
  const unsigned int tile = *block % (unsigned int)tiles;
  *block /= (unsigned int)tiles;
  return (pt_index)tile;
}

// Declares the planes of the block, from what is left of its number.
#define PT_FIND_PLANES                                                                 \
  const pt_index begin0 = (pt_index)box.first0 + (pt_index)block * (pt_index)box.walk; \
  const pt_index end0 = PT_LEAST(begin0 + (pt_index)box.walk, (pt_index)box.end0);

// As pt::min and pt::max: a NaN wins, and -0 is below +0.
#define PT_MIN(a, b) (((a) != (a)) | ((a) < (b)) | (((a) == (b)) & (signbit(a) != 0)) ? (a) : (b))
#define PT_MAX(a, b) (((a) != (a)) | ((b) < (a)) | (((a) == (b)) & (signbit(b) != 0)) ? (a) : (b))

#define PT_REINTERPRET(name, To, From) \
  PT_DEVICE To name(From given) {      \
    union {                            \
      From from;                       \
      To to;                           \
    } same;                            \
    same.from = given;                 \
    return same.to;                    \
  }
PT_REINTERPRET(pt_float_of, float, unsigned int)
PT_REINTERPRET(pt_bits_of_float, unsigned int, float)
#if defined(PT_HAS_DOUBLES)
PT_REINTERPRET(pt_double_of, double, pt_ulong)
PT_REINTERPRET(pt_bits_of_double, pt_ulong, double)
#endif

// The coordinate in [begin, end) of which `at` is a periodic image.
PT_DEVICE pt_index pt_wrap(pt_index at, pt_index begin, pt_index end) {
  const pt_index rest = (at - begin) % (end - begin);
  return rest < 0 ? end + rest : begin + rest;
}

// A list of probes is as in probe.h. Whether one of its boxes meets the given one; in two dimensions, the second range
// is given twice.
PT_DEVICE int pt_meets_probes(PT_GLOBAL const pt_long* list, int dimensions, pt_long begin0, pt_long end0,
                              pt_long begin1, pt_long end1, pt_long begin2, pt_long end2) {
  int meets = 0;
  pt_long first = 0;
#if defined(__OPENCL_VERSION__)
  // Never true. PoCL puts a barrier in a loop that it knows all threads to run alike, and then compiles the rest of the
  // kernel twice.
  if (list[1] < 0) first = PT_THREAD_NUMBER;
#endif
  PT_NO_UNROLL
  for (pt_long k = first; k < list[1]; ++k) {
    PT_GLOBAL const pt_long* box = list + 2 + 2 * list[0] + 2 * k * dimensions;
    PT_GLOBAL const pt_long* last = box + 2 * (pt_long)(dimensions - 1);
    meets |= (int)(box[0] < end0 && begin0 < box[1] && box[2] < end1 && begin1 < box[3] && last[0] < end2 &&
                   begin2 < last[1]);
  }
  return meets;
}

// The first entry whose offset is at least `offset`.
PT_DEVICE pt_long pt_first_probe(PT_GLOBAL const pt_long* list, pt_long offset) {
  pt_long low = 0;
  PT_NO_UNROLL
  for (pt_long high = list[0]; low < high;) {
    const pt_long middle = (low + high) / 2;
    if (list[2 + 2 * middle] < offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The head of a loop over the entries whose offsets lie in [begin, end).
#define PT_FOR_PROBES(k, list, begin, end) \
  PT_NO_UNROLL                             \
  for (pt_long k = pt_first_probe(list, begin); (k) < (list)[0] && (list)[2 + 2 * (k)] < (end); ++(k))
