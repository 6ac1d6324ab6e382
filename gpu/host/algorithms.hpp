// Scan and sort on the CPU, in place, for numbers of 32 or 64 bits.
#pragma once

#include <parterre/index.hpp>
#include <parterre/number.hpp>

namespace parterre::detail {

void scan_on_host(void* numbers, Index count, Number type);
void sort_on_host(void* numbers, Index count, Number type, bool descending);
void sort_pairs_on_host(void* keys, void* values, Index count, int key_bits);

}  // namespace parterre::detail
