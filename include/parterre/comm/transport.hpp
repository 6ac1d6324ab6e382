#pragma once

#include <cstdint>
#include <string_view>

namespace parterre {

/// How the bytes of an exchange reach MPI.
enum class Transport : std::uint8_t {
  automatic,  ///< PARTERRE_TRANSPORT if it is set, else direct where every rank's MPI confirms that it can.
  direct,     ///< MPI reads and writes device memory.
  staged,     ///< Through pinned host memory.
};

/// "auto", "direct" or "staged".
std::string_view to_string(Transport transport);

}  // namespace parterre
