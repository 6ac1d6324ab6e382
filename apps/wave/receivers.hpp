// Where the receivers are.
#pragma once

#include <cctype>

#include "wave/settings.hpp"

namespace wave {

/// Whether a column's name is that of an axis, as "x", "iX" and "x_cell" are for x.
inline bool names_axis(std::string name, char axis) {
  for (char& letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    letter = std::isalpha(code) != 0 ? static_cast<char>(std::tolower(code)) : ' ';
  }
  name = ' ' + name + ' ';
  return name.find(std::string{' ', axis, ' '}) != std::string::npos || name == std::string{' ', 'i', axis, ' '};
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

inline std::vector<Index> read_receivers(const pt::Runtime& runtime, const apps::Input& input) {
  const pt::ArrayInfo* const array = input.array();
  if (array == nullptr) input.reject("has bare numbers, which do not tell their count; save them as .csv or .npy");
  const std::vector<std::string> columns = index_columns(input, array->columns);
  std::vector<Index> shape = array->extents;
  if (!columns.empty()) shape.back() = 3;
  if (shape.size() != 2) std::erase(shape, 1);
  if (shape.empty() || shape.size() > 3 || shape.back() != 3) {
    input.reject("has the shape (" + apps::format_extents(array->extents) +
                 "); give a row of three indices for each receiver, or a header that names the columns z, y and x");
  }
  pt::Array<Index, 2> list(pt::Template<2>(runtime, {shape.size() > 1 ? shape[shape.size() - 2] : 1, 3}),
                           {.name = "receivers"});
  input.load(list, columns);
  return list.to_vector();
}

/// By default eight, on the line through the source along the last axis.
inline std::vector<pt::Point<3>> place_receivers(const pt::Runtime& runtime, const Settings& settings) {
  std::vector<pt::Point<3>> cells;
  if (!settings.receivers.is_given()) {
    const Index span = settings.size[2] - Index{2} * settings.sponge;
    for (int k = 0; k < 8; ++k)
      cells.emplace_back(settings.source[0], settings.source[1], settings.sponge + span * (2 * k + 1) / 16);
    return cells;
  }
  const std::vector<Index> indices = read_receivers(runtime, settings.receivers);
  for (std::size_t k = 0; k < indices.size(); k += 3) {
    const pt::Point<3>& cell = cells.emplace_back(indices[k], indices[k + 1], indices[k + 2]);
    for (int d = 0; d < 3; ++d) {
      if (cell[d] >= 0 && cell[d] < settings.size[d]) continue;
      settings.receivers.reject("has a receiver at " + apps::format_extents({cell.begin(), cell.end()}) +
                                ", outside the grid " + apps::format_extents(settings.size) +
                                "; give cells, counted from 0");
    }
  }
  return cells;
}

}  // namespace wave
