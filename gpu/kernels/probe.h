// Copies the probed cells of an array to the row that starts at element `first`. A list holds the counts of its entries
// and of its boxes, then an offset and a column for each entry, in the order of the offsets, and then the boxes'
// ranges.

PT_ENTRY void pt_probe(PT_GLOBAL const pt_long* list, PT_GLOBAL const char* storage, pt_long bytes,
                       PT_GLOBAL char* rows, pt_long first) {
  const pt_long entry = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER;
  if (entry >= list[0]) return;
  for (pt_long k = 0; k < bytes; ++k)
    rows[(first + list[3 + 2 * entry]) * bytes + k] = storage[list[2 + 2 * entry] * bytes + k];
}
