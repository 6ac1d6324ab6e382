#include "gpu/accelerator/settings.hpp"

#include <algorithm>
#include <filesystem>
#include <parterre/choices.hpp>

#include "gpu/compile/command.hpp"

namespace parterre {
namespace {

constexpr std::array<std::string_view, 5> framework_names{"cuda", "hip", "opencl", "cpp", "fortran"};

Framework framework_for(std::string_view text, std::string_view setting) {
  const auto found = detail::find_framework(text);
  return found ? *found : detail::parse_choice<Framework>(text, framework_names, setting);
}

}  // namespace

std::string_view to_string(Framework framework) { return framework_names.at(static_cast<std::size_t>(framework)); }

namespace detail {
namespace {

void check_command(Framework framework, const std::string& command) {
  const std::vector<std::string> words = split_command(command);
  const bool names_a_program = backend_of(framework) == Backend::host;
  if (words.empty() || words.front().starts_with('-') != names_a_program) return;
  misuse("the ", to_string(framework), " compile command is <", command, ">; ",
         names_a_program ? "start it with the compiler" : "give options only, as the compiler runs within the program");
}

std::vector<FrameworkChoice> frameworks_from_environment() {
  std::string list(environment("PARTERRE_FRAMEWORKS").value_or(""));
  std::ranges::replace(list, ',', ' ');
  std::istringstream words(list);
  std::vector<FrameworkChoice> choices;
  for (std::string word; words >> word;) choices.emplace_back(framework_for(word, "PARTERRE_FRAMEWORKS"));
  return choices;
}

int choose_device(const AcceleratorOptions& options) {
  int device = options.config.device;
  if (const auto text = environment("PARTERRE_DEVICE")) {
    device = parse_integer<int>(*text).value_or(-1);
    if (device < 0) misuse("PARTERRE_DEVICE is \"", *text, "\"; use a device's number, from 0");
  }
  return options.device.value_or(device);
}

std::string choose_cache_folder(const AcceleratorOptions& options) {
  std::string folder = options.cache_folder;
  if (folder.empty()) folder = environment("PARTERRE_CACHE_DIR").value_or(options.config.cache_folder);
  if (folder.empty() && environment("XDG_CACHE_HOME").value_or("").starts_with('/')) {
    folder = concat(environment("XDG_CACHE_HOME").value_or(""), "/parterre");
  }
  if (const auto home = environment("HOME"); folder.empty() && home) folder = concat(*home, "/.cache/parterre");
  if (folder.empty() || folder == "none") return {};
  std::error_code ignored;
  return std::filesystem::absolute(folder, ignored);  // the program may change its directory
}

}  // namespace

Backend backend_of(Framework framework) {
  constexpr std::array backends{Backend::cuda, Backend::hip, Backend::opencl, Backend::host, Backend::host};
  return backends.at(static_cast<std::size_t>(framework));
}

std::optional<Framework> find_framework(std::string_view text) {
  const std::string name = lower_case(text);
  for (const Framework framework : all_frameworks) {
    if (to_string(framework) == (name == "c++" ? "cpp" : name)) return framework;
  }
  return std::nullopt;
}

std::string list_frameworks(std::span<const Framework> frameworks) {
  std::vector<std::string_view> names;
  for (const Framework framework : frameworks) names.push_back(to_string(framework));
  return join(names, ", ");
}

void check_name(const std::string& name, std::string_view role) {
  // Fortran allows 63 letters, which must also hold a suffix such as _extent0.
  constexpr std::size_t longest = 48;
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
  const std::string lower = lower_case(name);
  if (name.empty() || name.size() > longest || letters.find(lower.front()) == std::string_view::npos ||
      lower.find_first_not_of(concat(letters, "0123456789_")) != std::string::npos || lower.starts_with("pt_")) {
    misuse('"', name, "\" cannot name a kernel's ", role, "; use a letter and then up to ", longest - 1,
           " letters, digits and underscores, not starting with pt_");
  }
}

void BuildSettings::refine(const std::vector<FrameworkChoice>& choices, const std::vector<Constant>& more_constants) {
  if (!choices.empty()) frameworks.clear();
  for (const auto& [framework, command] : choices) {
    if (std::ranges::count(frameworks, framework) > 0) {
      misuse("the framework ", to_string(framework), " is listed twice; list it once");
    }
    frameworks.push_back(framework);
    check_command(framework, command);
    if (!command.empty()) commands.at(static_cast<std::size_t>(framework)) = command;
  }
  for (const Constant& constant : more_constants) {
    check_name(constant.name(), "constant");
    if (value_of(constant).words.empty())
      misuse("the constant ", constant.name(), " is an empty list; give it a number");
    if (std::ranges::count(more_constants, constant.name(), &Constant::name) > 1) {
      misuse("the constant ", constant.name(), " is given twice; give it once");
    }
    std::erase_if(constants, [&](const Constant& earlier) { return earlier.name() == constant.name(); });
    constants.push_back(constant);
  }
}

std::vector<Framework> BuildSettings::order(Backend home) const {
  if (!frameworks.empty()) return frameworks;
  std::vector<Framework> all;
  for (const bool own : {true, false}) {
    for (const Framework framework : all_frameworks) {
      if ((backend_of(framework) == home) == own) all.push_back(framework);
    }
  }
  return all;
}

AcceleratorSettings resolve_settings(const AcceleratorOptions& options) {
  BuildSettings build;
  build.refine(options.config.frameworks, options.config.constants);
  build.refine(frameworks_from_environment(), {});
  for (const Framework framework : all_frameworks) {
    if (const auto command = environment(command_variable(framework))) {
      check_command(framework, build.commands.at(static_cast<std::size_t>(framework)) = *command);
    }
  }
  build.refine(options.frameworks, options.constants);
  return {options.name, std::move(build), choose_device(options), choose_cache_folder(options)};
}

}  // namespace detail
}  // namespace parterre
