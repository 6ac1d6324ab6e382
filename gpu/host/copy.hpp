// Region copies between host addresses.
#pragma once

#include <cstddef>

#include <span>

#include "gpu/copy/region.hpp"

namespace parterre::detail {

/// Fastest for a region from merge_runs. A source stride of 0 repeats an item.
void copy_on_host(const RegionCopy& region, const std::byte* from, std::byte* to, int threads);

/// Whether two such copies move short items of the same rows, as the two faces across the last dimension do. One pass
/// over both then fetches each cache line once.
bool are_copied_together(const RegionCopy& one, const RegionCopy& other);
void copy_together_on_host(const RegionCopy& one, const RegionCopy& other, std::span<void* const> buffers, int threads);

}  // namespace parterre::detail
