#pragma once

#include <cstdint>
#include <parterre/dims.hpp>
#include <unordered_map>
#include <vector>

namespace parterre::detail {

/// Ranks of a runtime, in the order in which they are nodes.
class Members {
 public:
  /// The ranks 0 to count - 1, without a list of them.
  explicit Members(int count);
  /// They differ from each other.
  explicit Members(std::vector<int> ranks);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int rank_of(int node) const { return ranks_.empty() ? node : ranks_[node]; }
  /// no_node for a rank that is not a member.
  [[nodiscard]] int node_of(int rank) const;
  [[nodiscard]] std::vector<int> ranks() const;
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  /// Those in a section of a row-major grid of these, in the section's order.
  [[nodiscard]] Members section(const Dims<Index>& grid, const Box& box) const;

 private:
  int size_;
  std::uint64_t fingerprint_;
  std::vector<int> ranks_;
  std::unordered_map<int, int> nodes_;
};

/// The members of either, in ascending order.
Members united(const Members& one, const Members& other);

}  // namespace parterre::detail
