// Tables of numbers as text. Failures throw their cause.
#pragma once

#include "core/io/dataset.hpp"
#include "core/runtime/group.hpp"

namespace parterre::detail {

/// Starts the line that gives the shape of an array with more than two dimensions, as in "# shape: 2x3x4".
inline constexpr std::string_view shape_comment = "# shape: ";

/// By a file's first bytes.
bool looks_like_text(std::string_view start);

/// Reads the whole file, for its shape.
Dataset describe_table(const std::string& path);

/// Gives numbers of the type `type`, and only boxes that come in the file's order. `options` must outlive the reader.
BoxReader open_table(const std::string& path, const Dataset& dataset, Number type, const LoadOptions& options);

/// Collective. The first node writes a line for each row along the last dimension.
void save_table(Group& group, const std::string& path, const ErasedSection& cells);

}  // namespace parterre::detail
