// Solves tridiagonal systems, with a thread for each column. It follows column_types.h and elimination.h.

// The loads of so many rows are in flight together.
enum { pt_rows_at_once = 8 };

#define PT_EACH_ROW \
  PT_UNROLL         \
  for (int j = 0; j < pt_rows_at_once; ++j)
#if !defined(PT_LOAD_ONCE)
#define PT_LOAD_ONCE(address) (*(address))
#endif

// The scratch has planes of upper, right and corner, in which neighbouring threads have neighbouring slots.
#define PT_KEPT(plane, k) scratch[((plane) * systems.length + (k)) * systems.slots + slot]
#define PT_CARRIED(words, word) words[(word) * systems.count + number]

// A thread takes one column after another, and for whole columns reuses its slot, which so stays in the cache. Its
// entry in `failures` gets 1 more than the place of its first zero pivot, and entry 0 is then set too.
PT_ENTRY void pt_solve_columns(PT_BY_VALUE pt_systems systems, PT_GLOBAL const pt_real* lower,
                               PT_GLOBAL const pt_real* diagonal, PT_GLOBAL const pt_real* upper,
                               PT_GLOBAL const pt_real* right, PT_GLOBAL pt_real* solution, PT_GLOBAL pt_real* scratch,
                               PT_GLOBAL const pt_real* from_before, PT_GLOBAL pt_real* to_next, pt_real tolerance,
                               pt_real last_tolerance, PT_GLOBAL pt_long* failures) {
  const pt_long thread = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER;
  const pt_long length = systems.length;
  PT_NO_UNROLL
  for (pt_long number = thread; number < systems.count; number += PT_BLOCK_COUNT * pt_block_size) {
    const pt_long slot = systems.eliminates == systems.substitutes ? thread : systems.first + number;
    pt_long at[pt_system_operands];
    PT_UNROLL
    for (int n = 0; n < pt_system_operands; ++n) at[n] = systems.offsets[n];
    pt_ulong rest = systems.first + number;
    PT_NO_UNROLL
    for (int d = 0; d < systems.dimensions; ++d) {
      const pt_ulong outer = d + 1 < systems.dimensions ? rest / (pt_ulong)systems.extents[d] : 0;
      PT_UNROLL
      for (int n = 0; n < pt_system_operands; ++n)
        at[n] += (pt_long)(rest - outer * systems.extents[d]) * systems.across[n][d];
      rest = outer;
    }

    if (systems.eliminates != 0) {
      pt_row row = pt_row_before();
      if (systems.has_first_row == 0) {
        row.upper = PT_CARRIED(from_before, 0);
        row.right = PT_CARRIED(from_before, 1);
      }
      if (pt_periodic != 0 && systems.has_first_row == 0) {
        row.corner = PT_CARRIED(from_before, 2);
        row.weight = PT_CARRIED(from_before, 3);
        row.offset = PT_CARRIED(from_before, 4);
        row.slope = PT_CARRIED(from_before, 5);
      }
      PT_NO_UNROLL
      for (pt_long first = 0; first < length; first += pt_rows_at_once) {
        pt_real a[pt_rows_at_once], b[pt_rows_at_once], c[pt_rows_at_once], d[pt_rows_at_once];
        PT_EACH_ROW {
          const pt_long k = first + j < length ? first + j : length - 1;
          a[j] = PT_LOAD_ONCE(lower + at[pt_lower] + k * systems.along[pt_lower]);
          b[j] = PT_LOAD_ONCE(diagonal + at[pt_diagonal] + k * systems.along[pt_diagonal]);
          c[j] = PT_LOAD_ONCE(upper + at[pt_upper] + k * systems.along[pt_upper]);
          d[j] = PT_LOAD_ONCE(right + at[pt_right] + k * systems.along[pt_right]);
        }
        if (pt_periodic == 0 && first == 0 && systems.has_first_row != 0) a[0] = 0;
        PT_EACH_ROW {
          const pt_long k = first + j;
          if (k >= length) continue;
          row = k == length - 1 && systems.has_last_row != 0
                    ? pt_eliminate_last(row, a[j], b[j], c[j], d[j], last_tolerance)
                    : pt_eliminate(row, a[j], b[j], c[j], d[j], tolerance);
          PT_KEPT(0, k) = row.upper;
          PT_KEPT(1, k) = row.right;
          if (pt_periodic != 0) PT_KEPT(2, k) = row.corner;
        }
      }
      if (systems.has_last_row == 0) {
        PT_CARRIED(to_next, 0) = row.upper;
        PT_CARRIED(to_next, 1) = row.right;
      }
      if (pt_periodic != 0 && systems.has_last_row == 0) {
        PT_CARRIED(to_next, 2) = row.corner;
        PT_CARRIED(to_next, 3) = row.weight;
        PT_CARRIED(to_next, 4) = row.offset;
        PT_CARRIED(to_next, 5) = row.slope;
      }
      if (row.upper != row.upper && failures[1 + thread] == 0) {
        pt_long k = 0;
        while (PT_KEPT(0, k) == PT_KEPT(0, k)) ++k;
        failures[1 + thread] = 1 + (systems.first + number) * length + k;
        PT_ATOMIC_OR((PT_GLOBAL unsigned int*)failures, 1U);
      }
    }

    if (systems.substitutes == 0) continue;
    pt_real next = systems.has_last_row != 0 ? 0 : PT_CARRIED(from_before, 0);
    const pt_real last = systems.has_last_row != 0 ? PT_KEPT(1, length - 1) : PT_CARRIED(from_before, 1);
    PT_NO_UNROLL
    for (pt_long first = length - 1; first >= 0; first -= pt_rows_at_once) {
      pt_real c[pt_rows_at_once], d[pt_rows_at_once], e[pt_rows_at_once];
      PT_EACH_ROW {
        const pt_long k = first - j >= 0 ? first - j : 0;
        c[j] = PT_KEPT(0, k);
        d[j] = PT_KEPT(1, k);
        e[j] = pt_periodic != 0 ? PT_KEPT(2, k) : 0;
      }
      PT_EACH_ROW {
        if (first - j < 0) continue;
        next = pt_substitute(c[j], d[j], e[j], next, last);
        solution[at[pt_solution] + (first - j) * systems.along[pt_solution]] = next;
      }
    }
    if (systems.has_first_row == 0) {
      PT_CARRIED(to_next, 0) = next;
      PT_CARRIED(to_next, 1) = last;
    }
  }
}
