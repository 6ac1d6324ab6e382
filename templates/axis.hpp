#pragma once

#include <parterre/index.hpp>
#include <parterre/templates/format.hpp>
#include <vector>

namespace parterre::detail {

/// One dimension of a template, cut into one contiguous part per node coordinate.
class Axis {
 public:
  /// Throws if the format cannot deal `extent` indices to `parts` nodes. `dimension` is for the message.
  Axis(const Format& format, Index extent, Index parts, int dimension);

  [[nodiscard]] Index extent() const { return extent_; }
  [[nodiscard]] Index parts() const { return parts_; }

  /// The part that holds an index in [0, extent).
  [[nodiscard]] Index owner(Index index) const;
  [[nodiscard]] Range owned(Index part) const { return {start(part), start(part + 1)}; }

  /// The parts that hold an index of `range`, in ascending order. The cost grows with their number only.
  [[nodiscard]] std::vector<Index> owners(const Range& range) const;

  /// Equal for axes that cut alike, and almost surely different otherwise.
  [[nodiscard]] std::uint64_t fingerprint() const;

 private:
  [[nodiscard]] Index start(Index part) const;

  Index extent_;
  Index parts_;
  // Regular formats: `wide_parts_` parts of `width_` + 1 indices, then parts of `width_`, cut off at the extent.
  Index width_ = 0;
  Index wide_parts_ = 0;
  // gblock: where each part starts, then the extent.
  std::vector<Index> starts_;
};

/// Folds `value` into a running fingerprint.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t spread = (seed + value + 1) * 0x9E3779B97F4A7C15ULL;
  return spread ^ (spread >> 29);
}

}  // namespace parterre::detail
