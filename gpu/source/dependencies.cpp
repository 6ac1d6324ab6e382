#include "gpu/source/dependencies.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <parterre/choices.hpp>

#include "gpu/compile/command.hpp"

namespace parterre::detail {
namespace {

bool comes_with_the_compiler(const std::string& module) {
  return module == "intrinsic" || module == "openacc" || module.starts_with("omp_lib") || module.starts_with("iso_") ||
         module.starts_with("ieee_");
}

bool statement_reads_a_file(std::string statement, Framework framework) {
  std::ranges::replace_if(statement, [](char letter) { return letter == '#' || letter == ',' || letter == ':'; }, ' ');
  std::istringstream words(statement);
  std::string first;
  std::string second;
  words >> first >> second;
  return first.starts_with("include") ||
         (framework == Framework::fortran && first == "use" && !comes_with_the_compiler(second));
}

/// A program, such as the compiler behind a launcher, is known by its version instead.
bool word_names_a_file(const std::string& word) {
  std::error_code ignored;
  return word.starts_with('@') || word.starts_with("-L") || word.find("-include") != std::string::npos ||
         (std::filesystem::is_regular_file(word, ignored) && access(word.c_str(), X_OK) != 0);
}

}  // namespace

bool reads_other_files(const std::string& body, Framework framework, const std::string& command) {
  std::string text = lower_case(body);
  std::ranges::replace(text, ';', '\n');
  std::istringstream statements(text);
  for (std::string statement; std::getline(statements, statement);) {
    if (statement_reads_a_file(statement, framework)) return true;
  }
  return std::ranges::any_of(split_command(command), word_names_a_file);
}

}  // namespace parterre::detail
