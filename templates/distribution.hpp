#pragma once

#include <parterre/dims.hpp>
#include <span>
#include <vector>

#include "templates/axis.hpp"

namespace parterre::detail {

/// Which rank owns which indices of a template.
class Distribution {
 public:
  /// Pairs the distributed dimensions with those of `node_grid`, from left to right. Throws on bad input.
  Distribution(const Dims<Index>& extents, std::span<const Format> formats, const Dims<Index>& node_grid);

  [[nodiscard]] int dimensions() const { return extents_.size(); }
  [[nodiscard]] const Dims<Index>& extents() const { return extents_; }
  /// The number of parts in each dimension of the template; ranks are numbered row-major over it.
  [[nodiscard]] const Dims<Index>& parts() const { return parts_; }
  [[nodiscard]] const Axis& axis(int dimension) const { return axes_[dimension]; }

  [[nodiscard]] Box whole_box() const;
  /// Empty in every dimension for a rank that owns nothing.
  [[nodiscard]] Box owned_box(int rank) const;
  /// The ranks that own a cell of `box`, in ascending order.
  [[nodiscard]] std::vector<int> owners(const Box& box) const;

  [[nodiscard]] std::uint64_t fingerprint() const;

 private:
  Dims<Index> extents_;
  Dims<Index> parts_;
  std::vector<Axis> axes_;
};

/// Throws unless every extent is positive and the cells can be counted.
void check_extents(const Dims<Index>& extents);

bool is_distributed(const Format& format);

/// One format per dimension, from one for all, one for each, or none: then the first `split_by_default` are balanced.
std::vector<Format> formats_per_dimension(std::span<const Format> formats, int dimensions, int split_by_default);

}  // namespace parterre::detail
