// The local steps of Points. Each runs once for each `item`, in any order, and the host runs the same text. The text
// before this has point_types.h and taps.h, and defines pt_dimensions, pt_taps, and pt_cell as the type of an array.

// NOLINTBEGIN(modernize-use-auto, readability-function-cognitive-complexity, readability-non-const-parameter)
// NOLINTBEGIN(bugprone-macro-parentheses, readability-implicit-bool-conversion): this is C
#define PT_EACH_DIMENSION \
  PT_UNROLL_TAPS          \
  for (int d = 0; d < pt_dimensions; ++d)
// Over the taps of the dimension that is `back` from the last, or once if there is none.
#define PT_EACH_TAP(tap, back) \
  PT_UNROLL_TAPS               \
  for (int tap = 0; (tap) < ((back) < pt_dimensions ? (int)pt_taps : 1); ++(tap))
#define PT_BACK(back) ((back) < pt_dimensions ? pt_dimensions - 1 - (back) : 0)

PT_ITEM_ENTRY void pt_copy_points(PT_ITEMS, PT_GLOBAL pt_ulong* to, PT_BY_VALUE pt_point_words to_words,
                                  PT_GLOBAL const pt_ulong* from, PT_BY_VALUE pt_point_words from_words,
                                  PT_GLOBAL const pt_long* places, pt_long rows) {
  PT_TAKE_ITEM
  to += to_words.first + (to_words.places < 0 ? item : places[to_words.places + item]) * to_words.item_stride;
  from += from_words.first + (from_words.places < 0 ? item : places[from_words.places + item]) * from_words.item_stride;
  for (pt_long row = 0; row < rows; ++row) to[row * to_words.row_stride] = from[row * from_words.row_stride];
}

PT_ITEM_ENTRY void pt_count_from(PT_ITEMS, PT_GLOBAL pt_long* numbers, pt_long place, pt_long first) {
  PT_TAKE_ITEM
  numbers[place + item] = first + item;
}

// Adds `time` times the rows from `velocity` on to the position, unless that is negative, and wraps it. Lists a point
// that is then not on this rank. The list starts with its length.
PT_ITEM_ENTRY void pt_move_points(PT_ITEMS, PT_GLOBAL double* points, pt_long capacity, PT_BY_VALUE pt_domain domain,
                                  pt_long velocity, double time, PT_GLOBAL unsigned int* list) {
  PT_TAKE_ITEM
  int leaves = 0;
  PT_EACH_DIMENSION {
    const pt_domain_axis axis = domain.axes[d];
    double x = points[d * capacity + item];
    if (velocity >= 0) x += time * points[(velocity + d) * capacity + item];
    if ((x >= axis.own_low && x < axis.own_high) == 0) {
      if (axis.wraps != 0 && (x < axis.low || x >= axis.high) && x - x == 0) {  // NOLINT(misc-redundant-expression)
        const double rest = fmod(x - axis.low, axis.high - axis.low);
        x = rest + (rest < 0 ? axis.high : axis.low);
        x = x < axis.high ? x : axis.low;
      }
      if ((x >= axis.own_low && x < axis.own_high) == 0) leaves = 1;
    }
    points[d * capacity + item] = x;
  }
  if (leaves != 0) list[1 + PT_ATOMIC_ADD(list, 1U)] = (unsigned int)item;
}

// The cell of the point `order[item]`, counted row-major through the grid. Unless `ids` is 0, that
// times `ids`, plus the id in `id_row`.
PT_ITEM_ENTRY void pt_number_cells(PT_ITEMS, PT_GLOBAL pt_long* numbers, PT_GLOBAL const double* points,
                                   pt_long capacity, PT_GLOBAL const pt_long* order, PT_BY_VALUE pt_domain domain,
                                   pt_long ids, pt_long id_row) {
  PT_TAKE_ITEM
  pt_long number = 0;
  PT_EACH_DIMENSION {
    const pt_long cells = (pt_long)(domain.axes[d].high - domain.axes[d].low);
    const pt_long cell = (pt_long)(points[d * capacity + order[item]] - domain.axes[d].low);
    number = number * cells + (cell < cells ? cell : cells - 1);
  }
  numbers[item] =
      ids == 0 ? number : number * ids + ((PT_GLOBAL const pt_long*)points)[id_row * capacity + order[item]];
}

// Sets `fields` rows from `row` on, from as many components.
PT_ITEM_ENTRY void pt_interpolate(PT_ITEMS, PT_GLOBAL double* points, pt_long capacity, PT_BY_VALUE pt_tap_grid grid,
                                  PT_GLOBAL const pt_cell* cells, pt_long row, pt_long fields) {
  PT_TAKE_ITEM
  double weights[pt_dimensions][4];
  pt_long first = grid.origin;
  PT_EACH_DIMENSION {
    first += pt_find_taps(grid.axes[d], points[d * capacity + item], pt_taps, weights[d]) * grid.axes[d].stride;
  }
  for (pt_long field = 0; field < fields; ++field, first += grid.component_stride) {
    double sum = 0;
    PT_EACH_TAP(i, 2) {
      double plane = 0;
      PT_EACH_TAP(j, 1) {
        PT_GLOBAL const pt_cell* taps =
            cells + first + i * grid.axes[PT_BACK(2)].stride + j * grid.axes[PT_BACK(1)].stride;
        double line = weights[PT_BACK(0)][0] * taps[0];
        PT_UNROLL_TAPS
        for (int k = 1; k < pt_taps; ++k) line += weights[PT_BACK(0)][k] * taps[k];
        line = pt_dimensions > 1 ? weights[PT_BACK(1)][j] * line : line;
        plane = j > 0 ? plane + line : line;
      }
      plane = pt_dimensions > 2 ? weights[PT_BACK(2)][i] * plane : plane;
      sum = i > 0 ? sum + plane : plane;
    }
    points[(row + field) * capacity + item] = sum;
  }
}

// Lists a point that has a tap beyond this rank's cells.
PT_ITEM_ENTRY void pt_list_near_ends(PT_ITEMS, PT_GLOBAL const double* points, pt_long capacity,
                                     PT_BY_VALUE pt_tap_grid grid, PT_GLOBAL unsigned int* list) {
  PT_TAKE_ITEM
  int is_near = 0;
  PT_EACH_DIMENSION {
    double weights[4];
    const pt_long first = pt_find_taps(grid.axes[d], points[d * capacity + item], pt_taps, weights);
    if (first < grid.axes[d].own_begin || first + pt_taps > grid.axes[d].own_end) is_near = 1;
  }
  if (is_near != 0) list[1 + PT_ATOMIC_ADD(list, 1U)] = (unsigned int)item;
}

// For each tap of the point `order[first + item]`: the offset of the cell that it shows if this rank owns that, and the
// point's value in `row` times the tap's weight.
PT_ITEM_ENTRY void pt_list_terms(PT_ITEMS, PT_GLOBAL pt_long* offsets, PT_GLOBAL double* terms,
                                 PT_GLOBAL const double* points, pt_long capacity, PT_GLOBAL const pt_long* order,
                                 pt_long first, PT_BY_VALUE pt_tap_grid grid, pt_long row) {
  PT_TAKE_ITEM
  const pt_long point = order[first + item];
  double weights[pt_dimensions][4];
  pt_long distances[pt_dimensions][4];
  pt_long place = item;
  PT_EACH_DIMENSION {
    const pt_tap_axis axis = grid.axes[d];
    const pt_long first_tap = pt_find_taps(axis, points[d * capacity + point], pt_taps, weights[d]);
    PT_UNROLL_TAPS
    for (int k = 0; k < pt_taps; ++k) {
      pt_long index = first_tap + k;
      if (index < axis.begin || index >= axis.end) index = pt_shown_index(axis, index, &weights[d][k]);
      distances[d][k] = (index - axis.own_begin) * axis.stride;
      if (index < axis.own_begin || index >= axis.own_end) distances[d][k] = grid.no_cell;
    }
    place *= pt_taps;
  }
  pt_long origin = grid.origin;
  PT_EACH_DIMENSION { origin += grid.axes[d].own_begin * grid.axes[d].stride; }
  const double value = points[row * capacity + point];
  PT_EACH_TAP(i, 2) {
    const double of_plane = pt_dimensions > 2 ? weights[PT_BACK(2)][i] * value : value;
    PT_EACH_TAP(j, 1) {
      const double of_line = pt_dimensions > 1 ? weights[PT_BACK(1)][j] * of_plane : of_plane;
      const pt_long line = origin + (pt_dimensions > 2 ? distances[PT_BACK(2)][i] : 0) +
                           (pt_dimensions > 1 ? distances[PT_BACK(1)][j] : 0);
      PT_EACH_TAP(k, 0) {
        const pt_long offset = line + distances[PT_BACK(0)][k];
        offsets[place] = offset < grid.no_cell ? offset : grid.no_cell;
        terms[place++] = weights[PT_BACK(0)][k] * of_line;
      }
    }
  }
}

// The `count` terms are sorted by their offsets. The first of each cell adds them all, in their order.
PT_ITEM_ENTRY void pt_add_terms(PT_ITEMS, PT_GLOBAL pt_cell* cells, PT_GLOBAL const pt_long* offsets,
                                PT_GLOBAL const double* terms, pt_long count, pt_long no_cell) {
  PT_TAKE_ITEM
  const pt_long offset = offsets[item];
  if (offset == no_cell || (item > 0 && offsets[item - 1] == offset)) return;
  pt_cell sum = cells[offset];
  for (pt_long k = item; k < count && offsets[k] == offset; ++k) sum += (pt_cell)terms[k];
  cells[offset] = sum;
}
// NOLINTEND(bugprone-macro-parentheses, readability-implicit-bool-conversion)
// NOLINTEND(modernize-use-auto, readability-function-cognitive-complexity, readability-non-const-parameter)
