#pragma once

#include <iconv.h>

#include <optional>
#include <string>

namespace parterre::detail {

/// Between two Unicode encodings, by iconv's names for them. Nothing if the text is not valid in the first.
inline std::optional<std::string> transcode(std::string text, const char* from, const char* to) {
  std::string result(4 * text.size(), '\0');
  char* input = text.data();
  char* output = result.data();
  std::size_t left = text.size();
  std::size_t room = result.size();
  iconv_t converter = iconv_open(to, from);
  iconv(converter, &input, &left, &output, &room);
  iconv_close(converter);
  result.resize(result.size() - room);
  return left == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace parterre::detail
