// The local steps of gather, scatter, pack, unpack and sort. Each runs once for each `item`, in any order. Elements are
// dense, and are moved as `words` words of `word_bytes` bytes. The host runs the same text.

// NOLINTBEGIN(modernize-use-auto): this is C
PT_DEVICE pt_ulong pt_load_word(PT_GLOBAL const char* memory, pt_long index, int word_bytes) {
  switch (word_bytes) {
    case 8: return ((PT_GLOBAL const pt_ulong*)memory)[index];
    case 4: return ((PT_GLOBAL const unsigned int*)memory)[index];
    case 2: return ((PT_GLOBAL const unsigned short*)memory)[index];
    default: return ((PT_GLOBAL const unsigned char*)memory)[index];
  }
}

PT_DEVICE void pt_store_word(PT_GLOBAL char* memory, pt_long index, int word_bytes, pt_ulong word) {
  switch (word_bytes) {
    case 8: ((PT_GLOBAL pt_ulong*)memory)[index] = word; break;
    case 4: ((PT_GLOBAL unsigned int*)memory)[index] = (unsigned int)word; break;
    case 2: ((PT_GLOBAL unsigned short*)memory)[index] = (unsigned short)word; break;
    default: ((PT_GLOBAL unsigned char*)memory)[index] = (unsigned char)word; break;
  }
}

PT_DEVICE void pt_move_element(PT_GLOBAL char* to, pt_long to_index, PT_GLOBAL const char* from, pt_long from_index,
                               int words, int word_bytes) {
  for (int k = 0; k < words; ++k) {
    pt_store_word(to, to_index * words + k, word_bytes, pt_load_word(from, from_index * words + k, word_bytes));
  }
}

PT_ITEM_ENTRY void pt_number_items(PT_ITEMS, PT_GLOBAL pt_long* numbers) {
  PT_TAKE_ITEM
  numbers[item] = item;
}

// to[item] = from[places[item] - first]
PT_ITEM_ENTRY void pt_take(PT_ITEMS, PT_GLOBAL char* to, PT_GLOBAL const char* from, PT_GLOBAL const pt_long* places,
                           pt_long first, int words, int word_bytes) {
  PT_TAKE_ITEM
  pt_move_element(to, item, from, places[item] - first, words, word_bytes);
}

// to[places[item] - first] = from[item]. Equal places are neighbours, and the last of them wins.
PT_ITEM_ENTRY void pt_put(PT_ITEMS, PT_GLOBAL char* to, PT_GLOBAL const char* from, PT_GLOBAL const pt_long* places,
                          pt_long first, pt_long count, int words, int word_bytes) {
  PT_TAKE_ITEM
  if (item + 1 < count && places[item + 1] == places[item]) return;
  pt_move_element(to, places[item] - first, from, item, words, word_bytes);
}

PT_ITEM_ENTRY void pt_flag_mask(PT_ITEMS, PT_GLOBAL pt_long* flags, PT_GLOBAL const char* mask, int word_bytes) {
  PT_TAKE_ITEM
  flags[item] = pt_load_word(mask, item, word_bytes) != 0 ? 1 : 0;
}

// Flags the last of each run of equal numbers.
PT_ITEM_ENTRY void pt_flag_last(PT_ITEMS, PT_GLOBAL pt_long* flags, PT_GLOBAL const pt_long* numbers, pt_long count) {
  PT_TAKE_ITEM
  flags[item] = item + 1 == count || numbers[item + 1] != numbers[item] ? 1 : 0;
}

// `before` counts the selected elements before each, and has one more entry.
PT_ITEM_ENTRY void pt_move_selected(PT_ITEMS, PT_GLOBAL char* all, PT_GLOBAL char* selected,
                                    PT_GLOBAL const pt_long* before, int packs, int words, int word_bytes) {
  PT_TAKE_ITEM
  if (before[item + 1] == before[item]) return;
  if (packs != 0) {
    pt_move_element(selected, before[item], all, item, words, word_bytes);
  } else {
    pt_move_element(all, item, selected, before[item], words, word_bytes);
  }
}

// Appends one dimension to row-major positions. An index outside its `extent` indices from `lower` on sets `outside`.
PT_ITEM_ENTRY void pt_append_index(PT_ITEMS, PT_GLOBAL pt_long* positions, PT_GLOBAL const char* indices,
                                   int word_bytes, int is_signed, pt_long lower, pt_long extent,
                                   PT_GLOBAL pt_long* outside) {
  PT_TAKE_ITEM
  const pt_ulong sign = (pt_ulong)(is_signed != 0 ? 1 : 0) << (8 * word_bytes - 1);
  const pt_ulong index = (pt_load_word(indices, item, word_bytes) ^ sign) - sign;
  const pt_ulong offset = index - (pt_ulong)lower;
  if (offset < (pt_ulong)extent && (is_signed != 0 || (pt_long)index >= 0)) {
    positions[item] = positions[item] * extent + (pt_long)offset;
  } else {
    *outside = 1;
  }
}

PT_ITEM_ENTRY void pt_make_keys(PT_ITEMS, PT_GLOBAL pt_ulong* keys, PT_GLOBAL const char* numbers, int word_bytes,
                                PT_BY_VALUE pt_key_map map) {
  PT_TAKE_ITEM
  const pt_ulong bits = pt_load_word(numbers, item, word_bytes);
  keys[item] = PT_TO_KEY(map, bits) & (~(pt_ulong)0 >> (64 - 8 * word_bytes));
}

// Replaces each probe by the number of the `count` sorted keys that are at most that.
PT_ITEM_ENTRY void pt_count_up_to(PT_ITEMS, PT_GLOBAL pt_ulong* probes, PT_GLOBAL const pt_ulong* keys, pt_long count) {
  PT_TAKE_ITEM
  pt_long low = 0;
  while (low < count) {
    const pt_long middle = low + (count - low) / 2;
    if (keys[middle] <= probes[item]) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  probes[item] = (pt_ulong)low;
}
// NOLINTEND(modernize-use-auto)
