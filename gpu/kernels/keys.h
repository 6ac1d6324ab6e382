// Replaces numbers of 4 or 8 bytes by their sort keys, or the keys by their numbers.

#define PT_MAP_KEYS(Word)                                                         \
  PT_EACH_WORD {                                                                  \
    const pt_long at = first + (pt_long)k * pt_block_size;                        \
    if (at >= count) continue;                                                    \
    PT_GLOBAL Word* word = (PT_GLOBAL Word*)(memory + offset) + at;               \
    const pt_ulong bits = *word;                                                  \
    *word = (Word)(to_keys != 0 ? PT_TO_KEY(map, bits) : PT_FROM_KEY(map, bits)); \
  }

PT_ENTRY void pt_map_keys(PT_GLOBAL char* memory, pt_long offset, pt_long count, int word_bytes,
                          PT_BY_VALUE pt_key_map map, int to_keys) {
  const pt_long first = PT_BLOCK_NUMBER * pt_words_per_block + PT_THREAD_NUMBER;
  if (word_bytes == 4) {
    PT_MAP_KEYS(unsigned int)
  } else {
    PT_MAP_KEYS(pt_ulong)
  }
}
