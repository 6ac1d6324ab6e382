// Checks per-dimension options against the number of dimensions.
#pragma once

#include <parterre/message.hpp>
#include <parterre/templates/sides.hpp>
#include <string_view>

#include "templates/box.hpp"

namespace parterre::detail {

/// One entry per dimension: the option's, or those of `fallback` if it was left at its default.
template <class T>
Dims<Sides<T>> per_dimension(const PerDimension<T>& option, const Dims<Sides<T>>& fallback, std::string_view name,
                             std::string_view owner) {
  if (option.size() == 0) return fallback;
  if (option.size() != 1 && option.size() != fallback.size()) {
    misuse(name, " has ", option.size(), " entries, but ", owner, " has ", counted(fallback.size(), "dimension"),
           "; give one entry for all dimensions or one for each, and pt::Sides{low, high} for unequal sides");
  }
  Dims<Sides<T>> entries;
  for (int d = 0; d < fallback.size(); ++d) entries.push_back(option[d]);
  return entries;
}

/// As per_dimension, for widths that must lie in [least, max_width]. Where `least` is 0 they may be full_shadow too.
inline SideWidths checked_widths(const Widths& option, const SideWidths& fallback, Index least, std::string_view name,
                                 std::string_view owner) {
  const SideWidths widths = per_dimension(option, fallback, name, owner);
  for (int d = 0; d < widths.size(); ++d) {
    if (least == 0 && (widths[d].low == full_shadow || widths[d].high == full_shadow)) {
      if (widths[d].low == widths[d].high) continue;
      misuse(name, " is full on one side only in dimension ", d, " of ", owner, "; use pt::full_shadow for both");
    }
    for (const Index width : {widths[d].low, widths[d].high}) {
      if (width < least || width > max_width) {
        misuse(name, " is ", width, " in dimension ", d, " of ", owner, "; use a width from ", least, " to ",
               max_width);
      }
    }
  }
  return widths;
}

inline bool is_full(const Sides<Index>& shadow) { return shadow.low == full_shadow; }

}  // namespace parterre::detail
