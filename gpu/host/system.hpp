// What Linux says about this machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace parterre::detail {

std::string cpu_name();
/// The instruction sets of the CPU, in the kernel's words.
std::string cpu_features();
std::optional<std::int64_t> l2_cache_bytes();
std::string host_name();
std::size_t physical_memory_bytes();

/// Below this, asking the system for its free memory costs more than it can save.
inline constexpr double bytes_worth_checking = 16 << 20;

/// Linux grants more memory than it has, and kills a process that then fills it. So ask first.
/// "HOST, which has 2.0 GiB available" if that is less than `bytes`.
std::optional<std::string> host_shortage(double bytes);

/// What can be filled without swapping, within the limits of this process's control groups.
std::size_t available_memory_bytes();

}  // namespace parterre::detail
