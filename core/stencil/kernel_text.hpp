// The parts that every generated stencil kernel has: its arguments, tests against boxes, and addresses. The text is in
// the subset of C of gpu/kernels. Sizes and numbers are arguments, so they change without a new compilation.
#pragma once

#include <map>
#include <parterre/function_ref.hpp>

#include "core/stencil/probes.hpp"

namespace parterre::detail {

/// A kernel's first argument is a struct of 8-byte words. These are the places of those that change between launches.
struct KnownWords {
  static constexpr int step = 0;
  /// The steps that the call has completed.
  static constexpr int row = 1;
  /// How far along dimension 0 a thread goes.
  static constexpr int walk = 2;
  static constexpr int lane_bits = 3;
  // Of the launch's box, counted from the rank's first cell, and the blocks along it.
  static constexpr int first(int dimension) { return 4 + 3 * dimension; }
  static constexpr int end(int dimension) { return 5 + 3 * dimension; }
  static constexpr int tiles(int dimension) { return 6 + 3 * dimension; }
  /// The sizes of the tables, and then the parameters.
  static constexpr int tables(int dimensions) { return first(dimensions); }
};

/// The arguments are the words, the arrays, the tables, a list and the rows for each Probes if the kernel records, the
/// parameters if they lie apart, and the identity, partial results and stripes if it feeds.
struct GeneratedStencil {
  std::string source;
  std::vector<std::uint64_t> words;
  /// There are too many for the words, so they lie in device memory.
  bool parameters_lie_apart = false;
};

/// Gives the coordinate of a cell in one dimension, counted from the rank's first.
using Coordinates = FunctionRef<std::string(int)>;

/// Straight-line code, which computes each expression once.
class Statements {
 public:
  explicit Statements(int indent) : indent_(indent, ' ') {}

  /// Gives the name of a constant with this value.
  std::string let(Number type, const std::string& expression);
  void add(const std::string& statement) { text_ += indent_ + statement + '\n'; }
  /// An empty condition holds.
  void add_if(const std::string& condition, const std::string& statement);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string indent_;
  std::string text_;
  std::map<std::string, std::string> names_;
};

/// "name + 2", "name - 1" or "name".
std::string plus(const std::string& name, Index amount);
/// Both conditions, either of which may be empty.
std::string both(const std::string& one, const std::string& other);
std::string literal(Number type, std::uint64_t bits);

class KernelText {
 public:
  /// `program` must outlive this.
  KernelText(const Program& program, Framework framework, bool feeds, int probes);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] bool feeds() const { return feeds_; }

  /// A 64-bit value that stays the same from launch to launch. A name is defined by its first use.
  std::string fixed(const std::string& name, Index value);
  /// The same for a coordinate, given as a global index.
  std::string coordinate(const std::string& name, int dimension, Index index);
  [[nodiscard]] std::string parameter(int number) const;

  /// The condition that a cell of `assumed` lies in `box`; empty if all do.
  std::string within(const Box& box, const Box& assumed, Coordinates cell);

  /// The first array that is laid out as this one.
  [[nodiscard]] int layout_of(int array) const;
  /// Declares a variable `at` and the layout's number, for each layout, with the offset of the cell i0, i1, ...
  std::string declare_addresses(int indent);
  /// Moves those along dimension 0.
  std::string advance_addresses(Index cells);
  /// That of the cell which lies `offsets` further on.
  std::string address(int array, const Offsets& offsets);

  /// `written` tells the arrays that the kernel stores to.
  void add_entry(const std::string& name, int threads, const std::vector<bool>& written, const std::string& body);
  [[nodiscard]] GeneratedStencil finish(const std::string& definitions = {}) const;

 private:
  void add_word(const std::string& declaration, std::uint64_t value = 0);
  std::string stride(int layout, int dimension);

  const Program* program_;
  Framework framework_;
  bool feeds_;
  int probes_;
  bool parameters_lie_apart_;
  std::vector<Number> table_types_;
  std::string parameter_members_;
  std::string members_;
  std::vector<std::uint64_t> words_;
  std::vector<std::string> names_;
  std::vector<Box> boxes_;
  std::string entries_;
};

}  // namespace parterre::detail
