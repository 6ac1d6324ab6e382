// Where the sources and the receivers are.
#pragma once

#include <fmt/format.h>

#include <cctype>

#include "wave/settings.hpp"

namespace wave {

/// In lower case, with a blank at each end and in the place of all but letters.
inline std::string words_of(std::string name) {
  for (char& letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    letter = std::isalpha(code) != 0 ? static_cast<char>(std::tolower(code)) : ' ';
  }
  return ' ' + name + ' ';
}

/// Whether a column's name is that of an axis, as "x", "iX" and "x_cell" are for x.
inline bool names_axis(const std::string& name, char axis) {
  const std::string words = words_of(name);
  return words.find(std::string{' ', axis, ' '}) != std::string::npos || words == std::string{' ', 'i', axis, ' '};
}

/// The columns for the three indices, if a table's header names them z, y, x or i, j, k. Otherwise none.
inline std::vector<std::string> index_columns(const apps::Input& input, const std::vector<std::string>& header) {
  for (const std::string_view axes : {"zyx", "ijk"}) {
    std::vector<std::string> columns;
    for (const char axis : axes) {
      const auto is_named = [&](const std::string& name) { return names_axis(name, axis); };
      if (std::ranges::count_if(header, is_named) > 1)
        input.reject(std::string("has several columns for ") + axis + "; keep the one that counts cells");
      std::ranges::copy_if(header, std::back_inserter(columns), is_named);
    }
    if (columns.size() == 3) return columns;
    if (columns.size() == 2) input.reject("names only two axes in its header; name its columns z, y and x");
  }
  return {};
}

/// `what` is "source" or "receiver".
inline std::vector<Position> read_positions(const pt::Runtime& runtime, const apps::Input& input,
                                            const std::vector<Index>& size, const std::string& what) {
  const pt::ArrayInfo* const array = input.array();
  if (array == nullptr) input.reject("has bare numbers, which do not tell their count; save them as .csv or .npy");
  const std::vector<std::string> columns = index_columns(input, array->columns);
  std::vector<Index> shape = array->extents;
  if (!columns.empty()) shape.back() = 3;
  if (shape.size() != 2) std::erase(shape, 1);
  if (shape.empty() || shape.size() > 3 || shape.back() != 3) {
    input.reject("has the shape (" + apps::format_extents(array->extents) + "); give a row of three indices for each " +
                 what + ", or a header that names the columns z, y and x");
  }
  pt::Array<double, 2> list(pt::Template<2>(runtime, {shape.size() > 1 ? shape[shape.size() - 2] : 1, 3}),
                            {.name = what + 's'});
  input.load(list, columns);
  const std::vector<double> numbers = list.to_vector();
  std::vector<Position> positions(numbers.size() / 3);
  for (std::size_t k = 0; k < positions.size(); ++k) {
    positions[k] = {numbers[3 * k], numbers[3 * k + 1], numbers[3 * k + 2]};
    if (is_within(positions[k], size)) continue;
    input.reject(fmt::format("has a {} at {}, outside the grid {}; give cells, counted from 0", what,
                             fmt::join(positions[k], "x"), apps::format_extents(size)));
  }
  return positions;
}

/// Sets a member of each source from the column that has its `name`, if there is one. The name may go on with `unit`.
inline void read_property(const pt::Runtime& runtime, const apps::Input& input, const std::string& name,
                          const std::string& unit, double Source::* member, std::vector<Source>& sources) {
  std::vector<std::string> columns;
  for (const std::string& column : input.array()->columns) {
    std::string letters = words_of(column);
    if (letters.find(' ' + name.substr(0, 3)) == std::string::npos) continue;
    std::erase(letters, ' ');
    if ((letters != name && letters != name + unit) || !columns.empty()) {
      input.reject(fmt::format(
          R"(has a column "{0}", which may or may not be the {1}; give one column "{1}"{2}, or rename this one)",
          column, name, unit.empty() ? "" : ", in " + unit));
    }
    columns.push_back(column);
  }
  if (columns.empty()) return;
  pt::Array<double, 2> list(pt::Template<2>(runtime, {std::ssize(sources), 1}), {.name = name});
  input.load(list, columns);
  const std::vector<double> numbers = list.to_vector();
  for (std::size_t k = 0; k < sources.size(); ++k) sources[k].*member = numbers[k];
}

/// By default one, in the middle cell.
inline std::vector<Source> place_sources(const pt::Runtime& runtime, const Settings& settings) {
  const std::vector<Index>& size = settings.size;
  if (!settings.source_list.is_given()) {
    const auto middle = [&](int d) { return std::floor(static_cast<double>(size[d]) / 2); };
    const Position position = settings.source.value_or(Position{middle(0), middle(1), middle(2)});
    if (!is_within(position, size))
      apps::reject_usage("--source lies outside the grid; cells count from 0, so keep it below " +
                         apps::format_extents(size));
    return {{position}};
  }
  if (settings.source) apps::reject_usage("--source and --sources both place sources; give one of them");
  const apps::Input& input = settings.source_list;
  const std::vector<Position> positions = read_positions(runtime, input, size, "source");
  std::vector<Source> sources(positions.size());
  std::ranges::transform(positions, sources.begin(), [](const Position& position) { return Source{position}; });
  read_property(runtime, input, "amplitude", "", &Source::amplitude, sources);
  read_property(runtime, input, "delay", "s", &Source::delay, sources);
  for (const Source& each : sources) {
    if (std::isfinite(each.amplitude + each.delay) && each.delay >= 0) continue;
    input.reject(
        fmt::format("has the amplitude {} and the delay {} at {}; give finite numbers, and delays of 0 or more",
                    each.amplitude, each.delay, fmt::join(each.position, "x")));
  }
  return sources;
}

/// By default eight, on the line through the first source along the last axis.
inline std::vector<Position> place_receivers(const pt::Runtime& runtime, const Settings& settings) {
  if (settings.receivers.is_given()) return read_positions(runtime, settings.receivers, settings.size, "receiver");
  std::vector<Position> positions(8, settings.sources.front().position);
  const Index span = settings.size[2] - Index{2} * settings.sponge;
  for (int k = 0; k < 8; ++k) {
    const Index cell = settings.sponge + span * (2 * k + 1) / 16;
    positions[k][2] = static_cast<double>(cell);
  }
  return positions;
}

}  // namespace wave
