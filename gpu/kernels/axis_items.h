// The steps of reduce_into and pick_into that run once for each output. The text before this has items.h. The host runs
// the same text.

// NOLINTBEGIN(modernize-use-auto): this is C
// From the position of each extreme, which is the second word of its value, to its index in one dimension.
PT_ITEM_ENTRY void pt_index_of_extreme(PT_ITEMS, PT_GLOBAL pt_long* indices, PT_GLOBAL const pt_long* values,
                                       pt_long weight, pt_long count, pt_long begin, pt_long step) {
  PT_TAKE_ITEM
  const pt_long position = values[2 * item + 1];
  indices[item] = position < 0 ? -1 : begin + position / weight % count * step;
}

// Where the first of each output's cells lies.
PT_ITEM_ENTRY void pt_place_outputs(PT_ITEMS, PT_GLOBAL pt_long* places, PT_BY_VALUE pt_axes kept, pt_long first) {
  PT_TAKE_ITEM
  pt_long unused = 0;
  PT_ADD_PLACE(kept, 0, item, first, unused)
  (void)unused;
  places[item] = first;
}

// Moves each place along one dimension, whose `count` indices go from `begin` by `step`. The rank has `owned` of them,
// after the first `skipped`. Another rank's index gives the place -1, and one that none has also sets a flag.
PT_ITEM_ENTRY void pt_follow_index(PT_ITEMS, PT_GLOBAL pt_long* places, PT_GLOBAL const pt_long* indices, pt_long begin,
                                   pt_long step, pt_long count, pt_long skipped, pt_long owned, pt_long stride,
                                   PT_GLOBAL pt_long* outside, int flag) {
  PT_TAKE_ITEM
  const pt_ulong index = indices[item];
  const pt_ulong distance = step > 0 ? index - begin : begin - index;
  const pt_ulong spacing = step > 0 ? step : -step;
  const pt_ulong number = distance / spacing;
  if (number >= (pt_ulong)count || number * spacing != distance) outside[flag] = 1;
  const pt_ulong own = number - skipped;
  places[item] = places[item] >= 0 && own < (pt_ulong)owned ? places[item] + (pt_long)own * stride : -1;
}

// Elements at the place -1 are left as they are.
PT_ITEM_ENTRY void pt_take_placed(PT_ITEMS, PT_GLOBAL char* to, PT_GLOBAL const char* from,
                                  PT_GLOBAL const pt_long* places, int words, int word_bytes) {
  PT_TAKE_ITEM
  if (places[item] >= 0) pt_move_element(to, item, from, places[item], words, word_bytes);
}

PT_ITEM_ENTRY void pt_merge_bits(PT_ITEMS, PT_GLOBAL pt_ulong* words, PT_GLOBAL const pt_ulong* others) {
  PT_TAKE_ITEM
  words[item] |= others[item];
}
// NOLINTEND(modernize-use-auto)
