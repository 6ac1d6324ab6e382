// The one thing about a classic NetCDF file that its library does not tell: where the variables lie.
#pragma once

#include <vector>

#include "comm/file.hpp"

namespace parterre::detail {

/// The offset of each variable, by its number. Throws the cause for a damaged header, which the library would trust.
std::vector<Index> classic_offsets(const InputFile& file);

/// Overwrites the number of frames in the header. That takes one write within a sector, so it is whole or not at all.
void set_classic_frames(const InputFile& file, const OutputFile& output, Index frames);

}  // namespace parterre::detail
