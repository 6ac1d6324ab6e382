#include "common/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <parterre/core/runtime.hpp>
#include <parterre/error.hpp>
#include <string_view>

namespace apps {
namespace {

namespace pt = parterre;

[[noreturn]] void reject(const std::string& name, const std::string& text, const std::string& fix) {
  throw pt::Error(pt::Error::Kind::misuse, name + " cannot be \"" + text + "\"; " + fix);
}

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Empty unless all parts between the letters x are numbers.
template <class Number>
std::vector<Number> to_numbers(const std::string& text) {
  std::vector<Number> numbers;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t last = std::min(text.find_first_of("xX", first), text.size());
    const auto number = to_number<Number>(std::string_view(text).substr(first, last - first));
    if (!number) return {};
    numbers.push_back(*number);
    first = last + 1;
  }
  return numbers;
}

std::vector<pt::Index> to_extents(const std::string& name, const std::string& text, int least, int most) {
  const std::string counts = std::to_string(least) + (most == least + 1 ? " or " : " to ") + std::to_string(most);
  const std::string form = "give " + (most == least ? std::to_string(most) : counts) +
                           " whole numbers joined by x, such as " + (least == 3 ? "8x4x2" : "4x2");
  std::vector<pt::Index> extents = to_numbers<pt::Index>(text);
  if (!extents.empty() && std::ranges::min(extents) < 1) reject(name, text, "every extent must be at least 1");
  if (std::ssize(extents) < least || std::ssize(extents) > most) reject(name, text, form);
  return extents;
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : parser_(std::make_unique<CLI::App>(description, program)) {
  parser_->set_version_flag("--version", program + " " + std::string(pt::version()));
  parser_->allow_extras();  // reported by parse(), in the order given
}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->add_flag(name, value, help);
}

const bool& CommandLine::shared_flag(const std::string& name, const std::string& help) {
  const auto [entry, is_new] = shared_flags_.emplace(name, false);
  if (is_new) flag(name, entry->second, help);
  return entry->second;
}

void CommandLine::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                         const std::string& help) {
  std::string list;
  for (const std::string& each : choices) list += (list.empty() ? "" : "|") + each;
  const auto store = [=, &value](const std::string& text) {
    const auto found = std::ranges::find_if(choices, [&](const std::string& each) {
      return std::ranges::equal(each, text, [](unsigned char a, unsigned char b) { return tolower(a) == tolower(b); });
    });
    if (found == choices.end()) reject(name, text, "use " + list);
    value = *found;
  };
  parser_->add_option_function<std::string>(name, store, help)
      ->type_name(list)
      ->default_str(value)
      ->required(value.empty());
}

void CommandLine::number(const std::string& name, int& value, int least, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    const auto number = to_number<int>(text);
    if (!number || *number < least) {
      reject(name, text,
             "use a whole number from " + std::to_string(least) + " to " +
                 std::to_string(std::numeric_limits<int>::max()));
    }
    value = *number;
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("N")->default_str(std::to_string(value));
}

void CommandLine::positive(const std::string& name, double& value, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value) || value <= 0)
      reject(name, text, "use a number above 0, such as 2.5");
  };
  std::ostringstream shown;
  if (value > 0) shown << value;
  parser_->add_option_function<std::string>(name, store, help)->type_name("X")->default_str(shown.str());
}

void CommandLine::any_integer(const std::string& name, std::optional<pt::Index>& value, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    value = to_number<pt::Index>(text);
    if (!value) reject(name, text, "use a whole number");
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("N");
}

void CommandLine::any_number(const std::string& name, std::optional<double>& value, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    value = to_number<double>(text);
    if (!value) reject(name, text, "use a number, such as 2.5");
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("X");
}

void CommandLine::text(const std::string& name, std::string& value, const std::string& help) {
  parser_->add_option(name, value, help);
}

void CommandLine::file(const std::string& name, std::string& path, const std::string& help) {
  const auto store = [=, &path](const std::string& text) {
    if (text.empty()) reject(name, text, "give the path of a file");
    path = text;
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("FILE");
}

void CommandLine::number_or_auto(const std::string& name, int& value, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    value = to_number<int>(text).value_or(0);
    if (text != "auto" && value < 1) reject(name, text, "use auto, or a whole number from 1");
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("auto|N")->default_str("auto");
}

void CommandLine::extents(const std::string& name, std::vector<pt::Index>& value, int least, int most,
                          const std::string& help) {
  const auto store = [=, &value](const std::string& text) { value = to_extents(name, text, least, most); };
  parser_->add_option_function<std::string>(name, store, help)
      ->type_name(least == 3 ? "AxBxC" : "AxB[xC]")
      ->default_str(format_extents(value));
}

void CommandLine::position(const std::string& name, std::optional<std::array<double, 3>>& value,
                           const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    const std::vector<double> numbers = to_numbers<double>(text);
    if (numbers.size() != 3) reject(name, text, "give 3 numbers joined by x, such as 8x4x2.5");
    if (std::ranges::min(numbers) < 0) reject(name, text, "cells count from 0");
    value = {numbers[0], numbers[1], numbers[2]};
  };
  parser_->add_option_function<std::string>(name, store, help)->type_name("AxBxC");
}

std::optional<std::string> CommandLine::parse(int argc, char** argv) {
  const std::string hint = "; see " + parser_->get_name() + " --help";
  try {
    parser_->parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return parser_->help();
  } catch (const CLI::CallForVersion& version) {
    return version.what() + std::string("\n");
  } catch (const CLI::ParseError& error) {
    throw pt::Error(pt::Error::Kind::misuse, error.what() + hint);
  }
  if (const auto extras = parser_->remaining(); !extras.empty()) {
    throw pt::Error(pt::Error::Kind::misuse, "unknown argument \"" + extras.front() + '"' + hint);
  }
  return std::nullopt;
}

std::string format_extents(const std::vector<pt::Index>& extents) {
  std::string text;
  for (const pt::Index extent : extents) text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text;
}

}  // namespace apps
