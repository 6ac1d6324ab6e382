#include "gpu/source/sections.hpp"

#include <algorithm>
#include <parterre/choices.hpp>
#include <vector>

#include "gpu/accelerator/settings.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    // A file made by joining others has a mark at the start of each.
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

/// The words between the brackets of a line that has nothing else but perhaps a comment; none for any other line.
std::vector<std::string> bracketed_words(std::string_view line) {
  std::string text(line);
  for (std::size_t at = 0; (at = text.find(no_break_space, at)) != std::string::npos;)
    text.replace(at, no_break_space.size(), " ");
  const std::size_t open = text.find_first_not_of(" \t\f");
  const std::size_t close = text.find(']');
  if (open == std::string::npos || text[open] != '[' || close == std::string::npos) return {};
  const std::string rest = text.substr(std::min(text.find_first_not_of(" \t", close + 1), text.size()));
  if (!(rest.empty() || rest.starts_with("//") || rest.starts_with('#') || rest.starts_with('!'))) return {};

  std::string inside = text.substr(open + 1, close - open - 1);
  std::ranges::replace(inside, ',', ' ');
  std::ranges::replace(inside, ';', ' ');
  std::istringstream stream(inside);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

/// Code can have such a line too, where an index or a lambda's captures stand alone; but not in the first column.
bool looks_like_header(std::string_view line, const std::vector<std::string>& words) {
  return line.starts_with('[') && !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
           return lower_case(word).find_first_of("abcdefghijklmnopqrstuvwxyz") == 0;
         });
}

}  // namespace

std::map<Framework, KernelSection> read_sections(std::string_view text, std::string_view name) {
  if (text.find('\0') != std::string_view::npos) {
    misuse(name, " holds zero bytes, so it is UTF-16 or not text at all; save it as UTF-8");
  }
  std::map<Framework, KernelSection> sections;
  std::vector<Framework> open;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const std::vector<std::string> words = bracketed_words(line);
    const bool names_one =
        std::ranges::any_of(words, [](const auto& word) { return find_framework(word).has_value(); });
    if (!names_one && (open.empty() || !looks_like_header(line, words))) {
      for (const Framework framework : open) sections[framework].body.append(line).push_back('\n');
      continue;
    }
    open.clear();
    for (const std::string& word : words) {
      const auto framework = find_framework(word);
      if (!framework) {
        misuse(name, ':', number, ": \"", word, "\" is not a framework; use ", list_frameworks(all_frameworks),
               names_one ? "" : ", or indent the line if it is code");
      }
      const auto [section, is_new] = sections.emplace(*framework, KernelSection{.first_line = number + 1});
      if (!is_new) {
        misuse(name, ':', number, ": ", to_string(*framework), " already has a section, on line ",
               section->second.first_line - 1, "; keep one of them");
      }
      open.push_back(*framework);
    }
  }
  if (sections.empty())
    misuse(name, " has no section; open one with a line such as [cuda, hip], [opencl], [cpp] or [fortran]");
  return sections;
}

}  // namespace parterre::detail
