// Reads the text of a kernel file.
#pragma once

#include <map>
#include <parterre/gpu/config.hpp>
#include <string>
#include <string_view>

namespace parterre::detail {

struct KernelSection {
  /// Every line ends in a line feed.
  std::string body{};
  /// Of the body, counted from 1.
  int first_line = 0;
};

/// Throws, naming `name` and the line, on an unknown or repeated framework, and if there is no section.
std::map<Framework, KernelSection> read_sections(std::string_view text, std::string_view name);

}  // namespace parterre::detail
