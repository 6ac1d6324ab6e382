#pragma once

#include <functional>

#include "core/stencil/kernel_text.hpp"

namespace parterre::detail {

/// A way in which a mirror turns a read along one dimension.
struct Reflection {
  /// Of the cell from which the read is turned so.
  Index index;
  Index offset;
  bool negates;
};

std::vector<Reflection> reflections_of(const Field& field, int dimension, Index offset);

/// Writes the code that computes a stage's values for one cell.
class CellWriter {
 public:
  struct Surroundings {
    /// Gives what an array held before the stage.
    std::function<std::string(int array, const Offsets& offsets)> read;
    /// The same at offset 0, wherever an assignment to the array is dropped.
    std::function<std::string(int array)> kept;
    std::function<std::string(int dimension)> coordinate;
    std::string step;
    /// Holds the cell.
    Box assumed;
    /// False if every assignment is known to be computed, and no read to fall outside.
    bool is_at_edge = false;
    /// False if shadows hold what lies beyond the ends.
    bool applies_rules = false;
  };

  /// The references must outlive this.
  CellWriter(KernelText& text, Statements& code, const Stage& stage, Surroundings surroundings);

  /// The condition that an assignment writes.
  std::string writes(int assignment);
  /// What it writes then.
  std::string written(int assignment);
  /// What its array holds afterwards.
  std::string assigned(int assignment);

 private:
  std::string value(int number);
  std::string evaluate(const Node& node);
  std::string read(const Node& node, Offsets offsets, int dimension, bool is_negated);
  std::string within(const Box& box);
  std::string choose(Number type, const std::string& condition, const std::string& if_true,
                     const std::string& if_false);

  KernelText* text_;
  Statements* code_;
  const Stage* stage_;
  Surroundings around_;
  std::vector<std::string> values_;
};

}  // namespace parterre::detail
