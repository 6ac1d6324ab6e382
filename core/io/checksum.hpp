// The checksum of an array is the CRC-32 of its stored numbers, as zlib defines it. Ranks work out the parts of their
// own pieces, and the XOR of all parts is the whole, however the array was cut.
#pragma once

#include <span>

#include "core/io/dataset.hpp"
#include "core/runtime/group.hpp"

namespace parterre::detail {

inline constexpr const char* checksum_attribute = "parterre_checksum";

/// The part that `bytes` contribute, if `following` bytes come after them.
std::uint32_t checksum_part(std::span<const std::byte> bytes, Index following);

/// The same from the checksum of those bytes alone.
std::uint32_t checksum_part(std::uint32_t own, Index following);

/// Collective. Replaces each of this rank's parts by the whole.
void join_checksums(Group& group, std::span<std::uint32_t> parts);

/// The text of the attribute, such as "0c4f11a2 of 3x4 <f8". Other tools copy attributes to arrays that they have
/// changed, so it also says what the checksum belongs to. With `has_offset`, that includes its place in the file.
std::string checksum_text(const Dataset& dataset, bool has_offset);

/// As long as that text can be.
std::string checksum_placeholder(const Dataset& dataset);

/// Takes the attribute from the dataset's list, and sets its checksum if the text belongs to it. Tells whether it does;
/// the caller has to find the checksums of a series.
bool take_checksum(Dataset& dataset, bool has_offset);

}  // namespace parterre::detail
