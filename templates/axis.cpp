#include "templates/axis.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "templates/box.hpp"

namespace parterre::detail {
namespace {

Index block_width(const FormatSpec& format, Index extent, Index parts, int dimension) {
  const Index least = ceil_div(extent, parts);
  const Index width = format.width.value_or(least);
  if (width < least) {
    misuse("block(", width, ") on ", counted(parts, "node"), " cannot cover the extent ", extent, " of dimension ",
           dimension, "; use block(", least, ") or more, or block() to have the width chosen");
  }
  return std::min(width, extent);
}

std::vector<Index> gblock_starts(const std::vector<Index>& sizes, Index extent, Index parts, int dimension) {
  if (std::ssize(sizes) != parts) {
    misuse("gblock in dimension ", dimension, " has ", counted(std::ssize(sizes), "size"), " for ",
           counted(parts, "node"), "; give one size per node of that dimension");
  }
  std::vector<Index> starts{0};
  for (const Index size : sizes) {
    if (size < 0 || size > max_cells - starts.back()) {
      misuse("gblock in dimension ", dimension, " has the size ", size, "; use sizes from 0 to the extent, ", extent);
    }
    starts.push_back(starts.back() + size);
  }
  if (starts.back() != extent) {
    misuse("the gblock sizes in dimension ", dimension, " add up to ", starts.back(), ", but the extent is ", extent,
           "; make them add up to ", extent);
  }
  return starts;
}

}  // namespace

Axis::Axis(const Format& format, Index extent, Index parts, int dimension) : extent_(extent), parts_(parts) {
  const FormatSpec& spec = spec_of(format);
  switch (spec.kind) {
    case FormatSpec::Kind::whole:
    case FormatSpec::Kind::balanced:
      width_ = extent / parts;
      wide_parts_ = extent % parts;
      break;
    case FormatSpec::Kind::block: width_ = block_width(spec, extent, parts, dimension); break;
    case FormatSpec::Kind::gblock: starts_ = gblock_starts(spec.sizes, extent, parts, dimension); break;
  }
}

Index Axis::start(Index part) const {
  if (!starts_.empty()) return starts_[part];
  if (width_ > 0 && part > extent_ / width_) return extent_;
  return part * width_ + std::min(part, wide_parts_);
}

Index Axis::owner(Index index) const {
  if (!starts_.empty()) return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  const Index in_wide_parts = wide_parts_ * (width_ + 1);
  return index < in_wide_parts ? index / (width_ + 1) : wide_parts_ + (index - in_wide_parts) / width_;
}

std::vector<Index> Axis::owners(const Range& range) const {
  std::vector<Index> parts;
  for (Range rest = clip(range, {0, extent_}); !rest.empty(); rest = clip(rest, {start(parts.back() + 1), extent_})) {
    parts.push_back(owner(hull(rest).begin));
  }
  return parts;
}

std::uint64_t Axis::fingerprint() const {
  std::uint64_t result = mix(mix(mix(mix(0, extent_), parts_), width_), wide_parts_);
  for (const Index first : starts_) result = mix(result, first);
  return result;
}

}  // namespace parterre::detail
