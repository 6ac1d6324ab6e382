// Combines `rows` dense rows of `count` values into the first, in their order. The text before this is as for reduce.h.

PT_ENTRY void pt_combine_rows(PT_GLOBAL pt_value* values, pt_long rows, pt_long count) {
  const pt_long column = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER;
  if (column >= count) return;
  pt_value total = values[column];
  for (pt_long row = 1; row < rows; ++row) total = pt_combine(total, values[row * count + column], 0);
  values[column] = total;
}
