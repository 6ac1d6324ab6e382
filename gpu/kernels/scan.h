// Scans columns, each with one thread and so in its own order. The text before this is as for reduce.h, with one
// operator on the cells' type. `to` may be `from`.

#define PT_SCAN_PARAMETERS                                                                                       \
  PT_BY_VALUE pt_scan scan, PT_GLOBAL pt_cell *to, PT_GLOBAL const pt_cell *from, PT_BY_VALUE pt_value identity, \
      PT_GLOBAL const pt_value *taken, PT_GLOBAL pt_value *left

#define PT_FIND_COLUMN                                                       \
  const pt_long column = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER; \
  const int has_column = column < scan.columns;                              \
  pt_long from_at = scan.from_first;                                         \
  pt_long to_at = scan.to_first;                                             \
  PT_ADD_PLACE(scan.across, 0, column, from_at, to_at)                       \
  pt_value carry = identity;                                                 \
  if (has_column && scan.takes_carries != 0) carry = taken[column];

// Replaces a cell by its result.
#define PT_ADVANCE(cell)                                 \
  {                                                      \
    const pt_cell before = carry.v0;                     \
    carry = pt_add(carry, cell, 0, 0);                   \
    (cell) = scan.is_inclusive != 0 ? carry.v0 : before; \
  }

// For columns that lie side by side.
PT_ENTRY void pt_scan_columns(PT_SCAN_PARAMETERS) {
  PT_FIND_COLUMN
  if (!has_column) return;
  PT_NO_UNROLL
  for (pt_long to_do = scan.length; to_do > 0; to_do -= pt_cells_per_thread) {
    const int last = to_do < pt_cells_per_thread ? (int)to_do - 1 : pt_cells_per_thread;
    pt_cell held[pt_cells_per_thread];
    PT_UNROLL
    for (int k = 0; k < pt_cells_per_thread; ++k) {
      held[k] = from[from_at];
      if (k < last) from_at += scan.from_step;
    }
    PT_UNROLL
    for (int k = 0; k < pt_cells_per_thread; ++k) {
      if (k > last) continue;
      PT_ADVANCE(held[k])
      if (scan.writes != 0) to[to_at] = held[k];
      to_at += scan.to_step;
    }
  }
  if (scan.leaves_carries != 0) left[column] = carry;
}

enum { pt_tile_width = 64 / sizeof(pt_cell) };

// For columns whose own cells lie side by side. A block moves them through shared memory, 64 bytes of each at a time.
PT_ENTRY void pt_scan_rows(PT_SCAN_PARAMETERS) {
  PT_SHARED pt_cell tile[pt_block_size][pt_tile_width + 1];
  PT_SHARED pt_long starts[2][pt_block_size];
  PT_FIND_COLUMN
  const int thread = PT_THREAD_NUMBER;
  const int lane = thread % pt_tile_width;
  const pt_long rows = scan.columns - (column - thread);
  starts[0][thread] = from_at;
  starts[1][thread] = to_at;
  PT_SYNC_BLOCK;
  PT_NO_UNROLL
  for (pt_long first = 0; first < scan.length; first += pt_tile_width) {
    const pt_long along = first + lane;
    PT_UNROLL
    for (int k = 0; k < pt_tile_width; ++k) {
      const int row = (k * pt_block_size + thread) / pt_tile_width;
      if (row < rows && along < scan.length) tile[row][lane] = from[starts[0][row] + along * scan.from_step];
    }
    PT_SYNC_BLOCK;
    PT_UNROLL
    for (int k = 0; k < pt_tile_width; ++k) {
      if (has_column && first + k < scan.length) PT_ADVANCE(tile[thread][k])
    }
    PT_SYNC_BLOCK;
    // A thread stores the places that it loads next, so it need not wait in between.
    PT_UNROLL
    for (int k = 0; k < pt_tile_width; ++k) {
      const int row = (k * pt_block_size + thread) / pt_tile_width;
      if (row < rows && along < scan.length && scan.writes != 0)
        to[starts[1][row] + along * scan.to_step] = tile[row][lane];
    }
  }
  if (has_column && scan.leaves_carries != 0) left[column] = carry;
}
