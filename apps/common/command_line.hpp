#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <parterre/index.hpp>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace apps {

/// Flags that write to variables, whose values at the time are the defaults. Bad usage throws pt::Error.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  void flag(const std::string& name, bool& value, const std::string& help);
  /// The same for a flag that several parts of a program ask for. The value lives as long as this.
  const bool& shared_flag(const std::string& name, const std::string& help);
  /// Required if it has no default. A name without dashes is positional.
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  /// A whole number of at least `least`.
  void number(const std::string& name, int& value, int least, const std::string& help);
  /// A finite number above 0. A default of 0 stands for one that is chosen.
  void positive(const std::string& name, double& value, const std::string& help);
  void any_integer(const std::string& name, std::optional<parterre::Index>& value, const std::string& help);
  void any_number(const std::string& name, std::optional<double>& value, const std::string& help);

  void text(const std::string& name, std::string& value, const std::string& help);
  void file(const std::string& name, std::string& path, const std::string& help);

  /// A positive whole number, or "auto", which gives 0.
  void number_or_auto(const std::string& name, int& value, const std::string& help);
  /// `least` to `most` positive numbers, written as 512x512.
  void extents(const std::string& name, std::vector<parterre::Index>& value, int least, int most,
               const std::string& help);
  /// Three numbers from 0, written as 0x5x7.5.
  void position(const std::string& name, std::optional<std::array<double, 3>>& value, const std::string& help);

  /// The text to print instead of running, after --help or --version.
  std::optional<std::string> parse(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> parser_;
  std::map<std::string, bool> shared_flags_;
};

/// "512x512".
std::string format_extents(const std::vector<parterre::Index>& extents);

}  // namespace apps
