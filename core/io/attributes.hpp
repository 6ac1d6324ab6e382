// Looks up attributes, whatever type their writer chose.
#pragma once

#include <parterre/core/files.hpp>
#include <span>

namespace parterre::detail {

/// Null if there is none.
const FileAttribute* find_attribute(std::span<const FileAttribute> attributes, std::string_view name);

/// Empty if there is none, or if it holds numbers.
std::string text_attribute(std::span<const FileAttribute> attributes, std::string_view name);

/// A single number gives a list of one, as does a text that spells a number.
std::vector<long double> number_attribute(std::span<const FileAttribute> attributes, std::string_view name);

}  // namespace parterre::detail
