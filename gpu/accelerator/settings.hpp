// Resolves an accelerator's options, the environment and its Config.
#pragma once

#include <array>
#include <parterre/gpu/config.hpp>
#include <span>
#include <string>
#include <vector>

namespace parterre::detail {

inline constexpr std::array all_frameworks{Framework::cuda, Framework::hip, Framework::opencl, Framework::cpp,
                                           Framework::fortran};

/// Where a framework's kernels run.
Backend backend_of(Framework framework);

/// Nothing for a word that names none.
std::optional<Framework> find_framework(std::string_view text);

/// "cuda, hip".
std::string list_frameworks(std::span<const Framework> frameworks);

/// How kernels are built. A Kernel's options refine its accelerator's.
struct BuildSettings {
  /// Empty if nobody has listed any.
  std::vector<Framework> frameworks{};
  std::array<std::string, all_frameworks.size()> commands{};
  std::vector<Constant> constants{};

  /// A list replaces the one before it; commands and constants replace their namesakes. Throws on bad ones.
  void refine(const std::vector<FrameworkChoice>& choices, const std::vector<Constant>& more_constants);

  /// The list, or else the frameworks of `home` followed by the others.
  [[nodiscard]] std::vector<Framework> order(Backend home) const;
  [[nodiscard]] const std::string& command(Framework framework) const {
    return commands.at(static_cast<std::size_t>(framework));
  }
};

struct AcceleratorSettings {
  std::string name;
  BuildSettings build{};
  int device = 0;
  /// Empty for none.
  std::string cache_folder{};
};

AcceleratorSettings resolve_settings(const AcceleratorOptions& options);

/// Throws unless `name` can name something in every kernel language. `role` is "argument" or "constant".
void check_name(const std::string& name, std::string_view role);

}  // namespace parterre::detail
