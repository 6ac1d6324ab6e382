#pragma once

#include <parterre/dims.hpp>
#include <span>
#include <vector>

#include "templates/axis.hpp"

namespace parterre::detail {

/// Stands for a rank that is not among the nodes.
inline constexpr int no_node = -1;

/// Which node owns which indices of a template, or of an array that is aligned with one. Nodes are numbered row-major.
class Distribution {
 public:
  /// Pairs the distributed dimensions with those of `node_grid`, from left to right. `lower_bounds` may be empty.
  /// Throws on bad input.
  Distribution(const Dims<Index>& extents, std::span<const Format> formats, const Dims<Index>& node_grid,
               const Dims<Index>& lower_bounds = {});

  /// Every part of an axis in `replicas` that has positions holds a copy.
  Distribution(std::vector<Axis> axes, std::vector<Axis> replicas);

  [[nodiscard]] int dimensions() const { return bounds_.size(); }
  [[nodiscard]] const Box& bounds() const { return bounds_; }
  [[nodiscard]] Dims<Index> extents() const { return counts(bounds_); }
  /// The number of parts in each dimension.
  [[nodiscard]] Dims<Index> parts() const;
  [[nodiscard]] const Axis& axis(int dimension) const { return axes_[dimension]; }
  [[nodiscard]] const std::vector<Axis>& replicas() const { return replicas_; }

  /// Whether the node owns indices of the underlying template. Only then does it store anything.
  [[nodiscard]] bool takes_part(int node) const;

  /// Where no dimension interleaves. Empty in every dimension for a node that owns nothing.
  [[nodiscard]] Box owned_box(int node) const;
  /// The node's cells of a section, as disjoint and non-empty patches.
  [[nodiscard]] std::vector<Patch> owned_patches(int node, const Box& section) const;

  /// What the copy on a node adds to the node's number; that of the first copy if the node has none.
  [[nodiscard]] int copy_offset(int node) const;
  /// Those of all copies, in ascending order.
  [[nodiscard]] std::vector<int> copy_offsets() const;
  /// Whether the node's copy is the one that counts in reductions.
  [[nodiscard]] bool has_first_copy(int node) const { return copy_offset(node) == copy_offset(no_node); }

  /// The first node that owns a cell.
  [[nodiscard]] int owner(const Dims<Index>& index) const;
  /// The nodes that own a cell of `section`, in ascending order.
  [[nodiscard]] std::vector<int> owners(const Box& section) const;

  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  std::vector<Axis> axes_;
  std::vector<Axis> replicas_;
  Box bounds_;
  int node_count_ = 1;
  std::uint64_t fingerprint_ = 0;
};

/// Throws unless every extent is positive and the cells can be counted. `noun` is for the message.
void check_extents(const Dims<Index>& extents, const char* noun = "template");

/// One lower bound per dimension, from one for all, one for each, or none: then those of `fallback`.
Dims<Index> lower_bounds_per_dimension(std::span<const Index> given, const Dims<Index>& fallback);

bool is_distributed(const Format& format);

/// One format per dimension, from one for all, one for each, or none: then the first `split_by_default` are balanced.
std::vector<Format> formats_per_dimension(std::span<const Format> formats, int dimensions, int split_by_default);

}  // namespace parterre::detail
