// NumPy's .npz: a zip archive of .npy files, through libzip. An attribute is a small array "attributes/NAME". Nothing
// here is collective, and failures throw their cause.
#pragma once

#include <span>

#include "core/io/dataset.hpp"

namespace parterre::detail {

FileContents list_npz(const std::string& path, const Wanted& wanted);
DatasetOpener open_npz(const std::string& path);

/// Adds the datasets and attributes to the `archive`, which need not exist. Each dataset lies in the file `members`,
/// right after its .npy header.
void pack_npz(const std::string& archive, const std::string& members, std::span<const Dataset> datasets,
              std::span<const FileAttribute> attributes);

}  // namespace parterre::detail
