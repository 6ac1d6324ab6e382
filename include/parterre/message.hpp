// Builds the text of errors and reports. Only the library's source files include this.
#pragma once

#include <array>
#include <iomanip>
#include <locale>
#include <parterre/error.hpp>
#include <sstream>
#include <string>
#include <string_view>

namespace parterre::detail {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Values>
std::string join(const Values& values, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& value : values) {
    text += concat(before, value);
    before = separator;
  }
  return text;
}

/// "1 rank", "2 ranks".
inline std::string counted(long long count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

inline std::string describe_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return concat(std::fixed, std::setprecision(unit == 0 ? 0 : 1), bytes, ' ', units[unit]);
}

template <class... Parts>
[[noreturn]] void fail(Error::Kind kind, const Parts&... parts) {
  throw Error(kind, concat(parts...));
}

template <class... Parts>
[[noreturn]] void misuse(const Parts&... parts) {
  fail(Error::Kind::misuse, parts...);
}

}  // namespace parterre::detail
