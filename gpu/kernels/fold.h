// Joins the values of a launch's threads. The text before this defines the type pt_value, the count pt_exact_sums, and
// the function pt_combine(value, value, exact). The order of combining depends on the launch alone.

#define PT_STRIPE (stripes + PT_BLOCK_NUMBER % pt_exact_stripes * pt_exact_sums)

// Combines every thread's `value`. A macro, because OpenCL allows shared memory only in a kernel's own scope.
#define PT_STORE_BLOCK_TOTAL(total)                                                                     \
  PT_SHARED pt_value totals[pt_block_size];                                                             \
  const int thread = PT_THREAD_NUMBER;                                                                  \
  totals[thread] = value;                                                                               \
  for (int reach = pt_block_size / 2; reach > 0; reach /= 2) {                                          \
    PT_SYNC_BLOCK;                                                                                      \
    if (thread < reach) totals[thread] = pt_combine(totals[thread], totals[thread + reach], PT_STRIPE); \
  }                                                                                                     \
  if (thread == 0) (total) = totals[0];

// One block. If `filled`, the total holds a value already.
PT_ENTRY void pt_fold_partials(PT_GLOBAL const pt_value* partials, pt_long count, PT_BY_VALUE pt_value identity,
                               PT_GLOBAL pt_value* total, unsigned int filled, PT_GLOBAL pt_exact_total* stripes) {
  pt_value value = identity;
  if (filled != 0 && PT_THREAD_NUMBER == 0) value = *total;
  for (pt_long k = PT_THREAD_NUMBER; k < count; k += pt_block_size) value = pt_combine(value, partials[k], PT_STRIPE);
  PT_STORE_BLOCK_TOTAL(*total)
}
