// What the host passes to the library's own kernels. Like the kernels, this is in the subset of C that CUDA, HIP and
// OpenCL share; a prelude supplies the pt_ integer types.
#ifndef PT_KERNELS_TYPES_H
#define PT_KERNELS_TYPES_H

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C
enum {
  pt_region_dimensions = 8,
  pt_block_size = 256,
  pt_words_per_thread = 4,
  pt_words_per_block = pt_block_size * pt_words_per_thread,
  pt_buffers_per_launch = 32,
  pt_cells_per_thread = 8,
  pt_exact_words = 68,
  pt_exact_stripes = 16
};

enum { pt_source, pt_negated_source, pt_plus_source, pt_minus_source };

typedef struct __attribute__((aligned(16))) {
  pt_ulong low;
  pt_ulong high;
} pt_word16;

// A strided copy in words of 1, 2, 4, 8 or 16 bytes. Dimension 0 varies fastest; offsets and strides are in bytes.
typedef struct {
  pt_long words;
  pt_long first_block;
  pt_long from_offset;
  pt_long to_offset;
  pt_long counts[pt_region_dimensions];
  pt_long from_strides[pt_region_dimensions];
  pt_long to_strides[pt_region_dimensions];
  int dimensions;
  int word_bytes;
  int from_buffer;
  int to_buffer;
  int update;  // for any but pt_source, a word is one number
  int is_floating;
} pt_region;

// How a reduction covers a region. A row is a run along dimension 0, and 2^lane_bits neighbouring threads share a
// stretch of one. So a block's tile is a stretch of several short rows, or of one long one.
typedef struct {
  pt_long rows;
  pt_long stretches;  // in a row
  pt_long tiles;
  pt_long dense_tiles;  // the first ones, if they are full and lie end to end in memory
  int lane_bits;
} pt_tiling;

// As ExactTotal in parterre/gpu/exact_sum.hpp.
typedef struct {
  unsigned int words[2][pt_exact_words];
  unsigned int specials;
} pt_exact_total;

// Turns a number's bits into an unsigned key whose order is the order of a sort, and back.
typedef struct {
  pt_ulong sign;       // the sign bit, if there is one
  pt_ulong magnitude;  // the bits that count downwards in a negative number
  pt_ulong reverse;    // all bits, for a descending order
  pt_ulong nans;       // how many NaNs would come first; they wrap around to the end
} pt_key_map;

#define PT_TO_KEY(map, bits) \
  (((bits) ^ (map).sign ^ (((bits) & (map).sign) != 0 ? (map).magnitude : 0) ^ (map).reverse) - (map).nans)
#define PT_UNWRAPPED_KEY(map, key) (((key) + (map).nans) ^ (map).reverse ^ (map).sign)
#define PT_FROM_KEY(map, key) \
  (PT_UNWRAPPED_KEY(map, key) ^ ((PT_UNWRAPPED_KEY(map, key) & (map).sign) != 0 ? (map).magnitude : 0))
// NOLINTEND(modernize-use-using, performance-enum-size)

#endif
