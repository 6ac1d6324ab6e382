// Wraps a section's bare statements into a whole program, whose kernel is called pt_kernel.
#pragma once

#include <span>
#include <string>

#include "gpu/source/parameters.hpp"
#include "gpu/source/sections.hpp"

namespace parterre::detail {

struct KernelParts {
  Framework framework;
  /// What the compiler's log calls the text.
  std::string_view name;
  const KernelSection* section;
  std::span<const NamedData> arguments;
  std::span<const Parameter> parameters;
  std::span<const Constant> constants;
};

/// For cuda, hip, opencl and cpp.
std::string generate_c(const KernelParts& parts);
std::string generate_fortran(const KernelParts& parts);

/// A name as the string in a line directive.
std::string quoted_name(std::string_view name);

/// The value of an integer constant, with the sign that its bits have in a signed type.
Index signed_value(std::uint64_t word, Number type);

}  // namespace parterre::detail
