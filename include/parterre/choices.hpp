// Reads settings from text and from the environment. Only the library's source files include this.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <parterre/message.hpp>
#include <string_view>

namespace parterre::detail {

/// Nothing for a variable that is unset or empty.
inline std::optional<std::string_view> environment(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the library never sets variables
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

/// Changes ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

/// Nothing unless the whole text is a number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The enumerator at the position of `text` in `names`. Throws, naming `setting` and the choices.
template <class Enum, std::size_t Count>
Enum parse_choice(std::string_view text, const std::array<std::string_view, Count>& names, std::string_view setting) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) misuse("unknown value \"", text, "\" for ", setting, "; use one of ", join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace parterre::detail
