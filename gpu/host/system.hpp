// What Linux says about this machine.
#pragma once

#include <cstddef>
#include <string>

namespace parterre::detail {

std::string cpu_name();
std::string host_name();
std::size_t physical_memory_bytes();

/// What can be filled without swapping, within the limits of this process's control groups.
std::size_t available_memory_bytes();

}  // namespace parterre::detail
