#include "gpu/host/system.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <optional>
#include <parterre/message.hpp>
#include <string_view>

namespace parterre::detail {
namespace {

/// The rest of the first line that starts with `key`, without leading blanks and colons.
std::optional<std::string> read_field(const std::filesystem::path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return std::nullopt;
}

std::optional<std::size_t> read_number(const std::filesystem::path& file, std::string_view key = "") {
  const std::string text = read_field(file, key).value_or("");
  std::size_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

/// Batch systems and containers limit memory by control group (version 2), at any level of its path.
std::size_t room_in_control_groups(std::size_t room) {
  for (std::filesystem::path group = read_field("/proc/self/cgroup", "0::").value_or("/");;
       group = group.parent_path()) {
    const auto folder = "/sys/fs/cgroup" / group.relative_path();
    if (const auto limit = read_number(folder / "memory.max")) {
      const std::size_t held = read_number(folder / "memory.stat", "anon ").value_or(0);
      room = std::min(room, *limit - std::min(held, *limit));
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

std::string cpu_name() { return read_field("/proc/cpuinfo", "model name").value_or("CPU"); }

std::string cpu_features() {
  return read_field("/proc/cpuinfo", "flags").value_or("") + read_field("/proc/cpuinfo", "Features").value_or("");
}

std::optional<std::int64_t> l2_cache_bytes() {
  const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes > 0 ? std::optional<std::int64_t>(bytes) : std::nullopt;
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::size_t physical_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

std::optional<std::string> host_shortage(double bytes) {
  if (bytes < bytes_worth_checking) return std::nullopt;
  const auto available = static_cast<double>(available_memory_bytes());
  if (bytes <= available) return std::nullopt;
  return concat(host_name(), ", which has ", describe_bytes(available), " available");
}

std::size_t available_memory_bytes() {
  const auto kibibytes = read_number("/proc/meminfo", "MemAvailable");
  return room_in_control_groups(kibibytes ? *kibibytes * 1024 : physical_memory_bytes());
}

}  // namespace parterre::detail
