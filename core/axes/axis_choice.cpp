#include "core/axes/axis_choice.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "core/axes/section_share.hpp"

namespace parterre::detail {
namespace {

/// Bit d of `kept` stands for dimension d.
AxisChoice choice_of(const ErasedSection& from, unsigned kept) {
  AxisChoice choice;
  for (int d = 0; d < from.box.size(); ++d) {
    if (!is_dropped(from, d)) ((kept >> d) % 2 == 1 ? choice.kept : choice.removed).push_back(d);
  }
  return choice;
}

Dims<Index> kept_shape(const ErasedSection& from, const AxisChoice& choice) {
  Dims<Index> shape;
  for (const int d : choice.kept) shape.push_back(from.box[d].count());
  return shape;
}

/// A dimension that is aligned with one of the source's must run along that.
bool follows_alignment(const ErasedSection& to, const ErasedSection& from, const AxisChoice& choice) {
  const Dims<int> own = choice_of(to, ~0U).kept;
  for (int k = 0; k < own.size(); ++k) {
    const Partition* const partition = &to.array->distribution().axis(own[k]).partition();
    for (int d = 0; d < from.box.size(); ++d) {
      if (partition == &from.array->distribution().axis(d).partition() && d != choice.kept[k]) return false;
    }
  }
  return true;
}

template <class List>
std::string describe_over(const List& over) {
  return concat("{.over = {", join(over, ", "), "}}");
}

template <class... Fix>
[[noreturn]] void refuse_axes(const char* call, const ErasedSection& to, const ErasedSection& from, const Fix&... fix) {
  misuse(call, " cannot fill ", to.array->label, " with the shape ", describe_shape(shape_of(to)), " from ",
         from.array->label, " with the shape ", describe_shape(shape_of(from)), "; ", fix...);
}

AxisChoice given_choice(const char* call, const ErasedSection& to, const ErasedSection& from,
                        const std::vector<int>& over) {
  const Dims<int> all = choice_of(from, 0).removed;
  unsigned kept = ~0U;
  for (const int d : over) {
    if (std::ranges::count(all, d) == 0 || std::ranges::count(over, d) > 1) {
      misuse(call, " got ", describe_over(over), " for ", from.array->label,
             "; name each dimension at most once, and only those that no single index drops: ",
             all.empty() ? "here there are none" : join(all, ", "));
    }
    kept &= ~(1U << d);
  }
  const AxisChoice choice = choice_of(from, kept);
  if (kept_shape(from, choice) == shape_of(to) || (choice.kept.empty() && cell_count(to.box) == 1)) return choice;
  refuse_axes(call, to, from, describe_over(over), " leaves the shape ", describe_shape(kept_shape(from, choice)),
              ", so change the destination or the option");
}

}  // namespace

AxisChoice choose_axes(const char* call, const ErasedSection& to, const ErasedSection& from,
                       const AxisOptions& options) {
  if (!options.over.empty()) return given_choice(call, to, from, options.over);
  std::vector<AxisChoice> fits;
  for (unsigned kept = 0; kept < 1U << from.box.size(); ++kept) {
    const AxisChoice choice = choice_of(from, kept);
    if ((kept & from.dropped) == 0 && kept_shape(from, choice) == shape_of(to) && follows_alignment(to, from, choice))
      fits.push_back(choice);
  }
  if (fits.size() == 1) return fits.front();
  if (!fits.empty()) {
    refuse_axes(call, to, from, "say which dimensions to remove, such as ", describe_over(fits[0].removed), " or ",
                describe_over(fits[1].removed));
  }
  if (cell_count(to.box) == 1) return choice_of(from, 0);
  refuse_axes(call, to, from,
              "give the destination the extents of the dimensions that it is aligned with, in their order, or take a "
              "section of it");
}

}  // namespace parterre::detail
