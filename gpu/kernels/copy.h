// Pack, unpack and fill. Neighbouring threads move neighbouring words, and each thread has several loads in flight.

#define PT_EACH_WORD \
  PT_UNROLL          \
  for (int k = 0; k < pt_words_per_thread; ++k)

// Declares `taken`, the number of words that this thread moves, and their byte offsets `from_at` and `to_at`.
// A macro, because OpenCL gives a region in a table and one in an argument different types.
#define PT_LOCATE_WORDS(region)                                                                           \
  const pt_long first = (PT_BLOCK_NUMBER - (region).first_block) * pt_words_per_block + PT_THREAD_NUMBER; \
  pt_ulong rest[pt_words_per_thread];                                                                     \
  pt_long from_at[pt_words_per_thread];                                                                   \
  pt_long to_at[pt_words_per_thread];                                                                     \
  int taken = 0;                                                                                          \
  PT_EACH_WORD {                                                                                          \
    const pt_long word = first + (pt_long)k * pt_block_size;                                              \
    if (word < (region).words) taken = k + 1;                                                             \
    rest[k] = word;                                                                                       \
    from_at[k] = (region).from_offset;                                                                    \
    to_at[k] = (region).to_offset;                                                                        \
  }                                                                                                       \
  PT_NO_UNROLL                                                                                            \
  for (int d = 0; d < (region).dimensions; ++d) {                                                         \
    const pt_ulong count = (region).counts[d];                                                            \
    PT_EACH_WORD {                                                                                        \
      const pt_ulong outer = d + 1 < (region).dimensions ? rest[k] / count : 0;                           \
      const pt_long at = (pt_long)(rest[k] - outer * count);                                              \
      from_at[k] += at * (region).from_strides[d];                                                        \
      to_at[k] += at * (region).to_strides[d];                                                            \
      rest[k] = outer;                                                                                    \
    }                                                                                                     \
  }

#define PT_MOVE_WORDS(Word)                                                                            \
  {                                                                                                    \
    Word held[pt_words_per_thread];                                                                    \
    PT_EACH_WORD { held[k] = *(PT_GLOBAL const Word*)(from + (k < taken ? from_at[k] : from_at[0])); } \
    PT_EACH_WORD {                                                                                     \
      if (k < taken) *(PT_GLOBAL Word*)(to + to_at[k]) = held[k];                                      \
    }                                                                                                  \
  }

PT_DEVICE void pt_move_words(int word_bytes, int taken, PT_GLOBAL const char* from, const pt_long* from_at,
                             PT_GLOBAL char* to, const pt_long* to_at) {
  if (taken == 0) return;
  switch (word_bytes) {
    case 16: PT_MOVE_WORDS(PT_WORD16) break;
    case 8: PT_MOVE_WORDS(pt_ulong) break;
    case 4: PT_MOVE_WORDS(unsigned int) break;
    case 2: PT_MOVE_WORDS(unsigned short) break;
    default: PT_MOVE_WORDS(unsigned char) break;
  }
}

#define PT_UPDATE_WORDS(Number)                                                \
  PT_EACH_WORD {                                                               \
    if (k >= taken) continue;                                                  \
    const Number source = *(PT_GLOBAL const Number*)(from + from_at[k]);       \
    const Number term = update == pt_plus_source ? source : (Number)(-source); \
    PT_GLOBAL Number* word = (PT_GLOBAL Number*)(to + to_at[k]);               \
    *word = update == pt_negated_source ? term : (Number)(*word + term);       \
  }

PT_DEVICE void pt_update_words(int word_bytes, int is_floating, int update, int taken, PT_GLOBAL const char* from,
                               const pt_long* from_at, PT_GLOBAL char* to, const pt_long* to_at) {
  // NOLINTBEGIN(modernize-use-auto): this is C
  switch (is_floating != 0 ? -word_bytes : word_bytes) {
#if defined(PT_HAS_DOUBLES)
    case -8: PT_UPDATE_WORDS(double) break;
#endif
    case -4: PT_UPDATE_WORDS(float) break;
    case 8: PT_UPDATE_WORDS(pt_ulong) break;
    case 4: PT_UPDATE_WORDS(unsigned int) break;
    case 2: PT_UPDATE_WORDS(unsigned short) break;
    default: PT_UPDATE_WORDS(unsigned char) break;
  }
  // NOLINTEND(modernize-use-auto)
}

// Every region of a table in one launch. `block_regions` gives the region of every 2^shift-th of the `blocks` blocks.
PT_ENTRY void pt_copy_table(PT_GLOBAL const pt_region* regions, PT_GLOBAL const int* block_regions, pt_long blocks,
                            int shift, PT_BUFFER_PARAMETERS) {
  if (PT_BLOCK_NUMBER >= blocks) return;
  PT_GLOBAL const pt_region* region = regions + block_regions[PT_BLOCK_NUMBER >> shift];
  while (shift > 0 && (PT_BLOCK_NUMBER - region->first_block) * pt_words_per_block >= region->words) ++region;
  PT_LOCATE_WORDS(*region)
  PT_GLOBAL const char* from = PT_BUFFER(region->from_buffer);
  PT_GLOBAL char* to = PT_BUFFER(region->to_buffer);
  if (region->update == pt_source) {
    pt_move_words(region->word_bytes, taken, from, from_at, to, to_at);
  } else {
    pt_update_words(region->word_bytes, region->is_floating, region->update, taken, from, from_at, to, to_at);
  }
}

PT_ENTRY void pt_copy_region(PT_BY_VALUE pt_region region, PT_GLOBAL const char* from, PT_GLOBAL char* to) {
  PT_LOCATE_WORDS(region)
  pt_move_words(region.word_bytes, taken, from, from_at, to, to_at);
}

// The blocks from other.first_block on copy the second region.
PT_ENTRY void pt_copy_pair(PT_BY_VALUE pt_region one, PT_GLOBAL const char* one_from, PT_GLOBAL char* one_to,
                           PT_BY_VALUE pt_region other, PT_GLOBAL const char* other_from, PT_GLOBAL char* other_to) {
  if (PT_BLOCK_NUMBER < other.first_block) {
    PT_LOCATE_WORDS(one)
    pt_move_words(one.word_bytes, taken, one_from, from_at, one_to, to_at);
  } else {
    PT_LOCATE_WORDS(other)
    pt_move_words(other.word_bytes, taken, other_from, from_at, other_to, to_at);
  }
}

// Stores the leading bytes of (low, high) in every word of the region's destination.
PT_ENTRY void pt_fill_region(PT_BY_VALUE pt_region region, pt_ulong low, pt_ulong high, PT_GLOBAL char* to) {
  PT_LOCATE_WORDS(region)
  const pt_word16 value = {low, high};
  PT_EACH_WORD {
    if (k >= taken) continue;
    PT_GLOBAL char* word = to + to_at[k];
    switch (region.word_bytes) {
      case 16: *(PT_GLOBAL pt_word16*)word = value; break;
      case 8: *(PT_GLOBAL pt_ulong*)word = low; break;
      case 4: *(PT_GLOBAL unsigned int*)word = (unsigned int)low; break;
      case 2: *(PT_GLOBAL unsigned short*)word = (unsigned short)low; break;
      default: *(PT_GLOBAL unsigned char*)word = (unsigned char)low; break;
    }
  }
}
