// What the host passes to the library's own kernels. Like the kernels, this is in the subset of C that CUDA, HIP and
// OpenCL share; a prelude supplies the pt_ integer types.
#ifndef PT_KERNELS_TYPES_H
#define PT_KERNELS_TYPES_H

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C
enum {
  pt_region_dimensions = 8,
  pt_copy_block_size = 256,
  pt_words_per_thread = 4,
  pt_words_per_block = pt_copy_block_size * pt_words_per_thread,
  pt_buffers_per_launch = 32
};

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
} pt_region;
// NOLINTEND(modernize-use-using, performance-enum-size)

#endif
