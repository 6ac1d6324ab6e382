#pragma once

#include <parterre/gpu/config.hpp>
#include <string>

namespace parterre::detail {

/// Whether the compiler may read a file of the user's: an include, a Fortran module, or one that the command names.
bool reads_other_files(const std::string& body, Framework framework, const std::string& command);

}  // namespace parterre::detail
