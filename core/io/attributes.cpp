#include "core/io/attributes.hpp"

#include <algorithm>
#include <charconv>

namespace parterre::detail {

const FileAttribute* find_attribute(std::span<const FileAttribute> attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &FileAttribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::string text_attribute(std::span<const FileAttribute> attributes, std::string_view name) {
  const FileAttribute* const found = find_attribute(attributes, name);
  const auto* const text = found == nullptr ? nullptr : std::get_if<std::string>(&found->value);
  return text == nullptr ? "" : *text;
}

std::vector<long double> number_attribute(std::span<const FileAttribute> attributes, std::string_view name) {
  const auto as_list = []<class T>(const T& value) -> std::vector<long double> {
    if constexpr (std::is_arithmetic_v<T>) {
      return {static_cast<long double>(value)};
    } else if constexpr (std::is_same_v<T, std::string>) {
      double number = 0;
      if (std::from_chars(value.data(), value.data() + value.size(), number).ec != std::errc{}) return {};
      return {number};
    } else {
      return {value.begin(), value.end()};
    }
  };
  const FileAttribute* const found = find_attribute(attributes, name);
  return found == nullptr ? std::vector<long double>() : std::visit(as_list, found->value);
}

}  // namespace parterre::detail
