// Scan and sort on the CPU, in place, for numbers of 32 or 64 bits.
#pragma once

#include <parterre/gpu/number.hpp>
#include <parterre/index.hpp>

namespace parterre::detail {

void scan_on_host(void* numbers, Index count, Number type);
void sort_on_host(void* numbers, Index count, Number type, bool descending);

}  // namespace parterre::detail
