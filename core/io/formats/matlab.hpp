// MATLAB's files before version 7.3, through matio. Nothing here is collective, and failures throw their cause.
#pragma once

#include "core/io/dataset.hpp"

namespace parterre::detail {

FileContents list_matlab(const std::string& path);
DatasetOpener open_matlab(const std::string& path);

}  // namespace parterre::detail
