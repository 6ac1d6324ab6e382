#pragma once

#include <functional>

#include "core/stencil/generator/kernel_text.hpp"

namespace parterre::detail {

/// Writes the code that computes a stage's values for one cell.
class CellWriter {
 public:
  /// How the kernel around the cell reaches the arrays.
  struct CellAccess {
    /// Gives what an array held before the stage.
    std::function<std::string(int array, const Offsets& offsets)> read;
    /// The same at offset 0, wherever an assignment to the array is dropped.
    std::function<std::string(int array)> kept;
    std::function<std::string(int dimension)> coordinate;
    /// Holds the cell.
    Box assumed;
    /// False if every assignment is known to be computed, and no read to fall outside.
    bool is_at_edge = false;
    /// False if shadows hold what lies beyond the ends.
    bool applies_borders = false;
    /// Within the launch.
    Index step = 0;
    /// The dimension along which the thread's next cell lies, if it computes several.
    std::optional<int> siblings_along{};
    /// If the thread has several cells of a row, and their indices ascend: the last coordinate of the first.
    std::string row_start{};
  };

  /// The references must outlive this.
  CellWriter(KernelText& text, Code& code, const Stage& stage, CellAccess access);

  /// An assignment's value, and the condition that it is written, which may be empty.
  struct Write {
    std::string condition;
    std::string value;
  };

  Write write(int assignment);
  /// What the assignment's array holds afterwards.
  std::string assigned(int assignment);
  /// The statements that add the cell to the reductions, where `condition` holds.
  std::vector<std::string> feeds(const std::string& condition);

 private:
  std::string value_of(int root);
  std::string evaluate(const Node& node);
  std::string source(const Node& node);
  [[nodiscard]] bool varies_along(int node, int dimension) const;
  std::string read(const Node& node, Offsets offsets, int dimension, bool is_negated);
  std::string within(const Box& box);
  std::string choose(Number type, const std::string& condition, const std::string& if_true,
                     const std::string& if_false);

  KernelText* text_;
  Code* code_;
  const Stage* stage_;
  CellAccess access_;
  /// For each node that has been written, its name.
  std::vector<std::string> values_;
};

}  // namespace parterre::detail
