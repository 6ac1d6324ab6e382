#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace parterre::detail {

/// The CRC-32 that zlib gives, by the fastest means at hand.
std::uint32_t crc_of(std::span<const std::byte> bytes);

}  // namespace parterre::detail
