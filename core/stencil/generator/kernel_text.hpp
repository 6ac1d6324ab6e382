// The parts that every generated stencil kernel has: its arguments, tests against boxes, and addresses. Sizes and
// numbers are arguments, so they change without a new compilation.
#pragma once

#include <set>

#include "core/stencil/analysis/program.hpp"
#include "core/stencil/generator/code.hpp"
#include "core/stencil/generator/generated.hpp"

namespace parterre::detail {

/// Neighbouring cells of a row that one instruction loads or stores.
struct CellVector {
  /// The type of a single cell, or a struct with the member `at`.
  std::string type;
  int cells;
  /// Whether it has the 16 bytes of the widest instructions.
  bool is_full;

  [[nodiscard]] std::string cell(const std::string& variable, int number) const;
  /// The statement that writes the `values`, one for each cell, at an address in global memory.
  [[nodiscard]] std::string store(const std::string& address, const std::vector<std::string>& values,
                                  const std::string& condition = "1") const;
};

/// How many cells of an array, at most `most`, a vector may have if it starts a multiple of that many from the rank's
/// first cell. It is then aligned.
int vector_cells(const Program& program, int array, int most);

/// The expressions for a first coordinate, and for the one after the last.
using Interval = std::pair<std::string, std::string>;

/// Gives the coordinate of a cell in one dimension, counted from the rank's first.
using Coordinates = FunctionRef<std::string(int)>;

class KernelText {
 public:
  /// `program` must outlive this.
  KernelText(const Program& program, Framework framework, bool feeds, int probes);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] bool feeds() const { return result_.feeds; }

  /// A 64-bit argument that stays the same from launch to launch.
  std::string fixed(const std::string& name, Index value);
  /// The same for a coordinate, given as a global index.
  std::string coordinate(const std::string& name, int dimension, Index index);
  /// The coordinates at which an array's storage begins and ends.
  Interval stored(int array, int dimension);
  /// Where the numbering of the reductions' locations puts a cell.
  std::string position(Coordinates cell);
  /// The condition that a cell of `assumed` lies in `box`; empty if all do. Boxes are numbered in the order of these
  /// calls.
  std::string within(const Box& box, const Box& assumed, Coordinates cell);
  /// The condition that a cell's global indices have such a sum, modulo 2.
  std::string has_parity(int parity, Coordinates cell);

  // By their numbers in the trace.
  [[nodiscard]] std::string parameter(int number) const;
  [[nodiscard]] std::string lookup(int number, const std::string& index) const;
  [[nodiscard]] std::string table(int number) const;

  /// Declares `at0`, `at1`, ...: for each layout of the arrays, the offset of the cell i0, i1, ...
  void declare_offsets(Code& code);
  /// The expression that moves i0 and those offsets along dimension 0.
  std::string advance(Index cells);
  /// In elements from the array's pointer, of the cell which lies `offsets` further on.
  std::string offset(int array, const Offsets& offsets);
  /// A pointer to that cell, in the array's storage or in its scratch.
  std::string pointer(int array, const Offsets& offsets, bool is_in_scratch = false);
  /// As offset(), for an array on another grid that `cell` reads.
  std::string scaled_offset(int array, Coordinates cell, const Offsets& offsets);
  /// The elements that `count` cells of a row take.
  [[nodiscard]] std::string columns(int array, const std::string& count) const;
  /// In elements.
  std::string stride(int array, int dimension);
  /// The longest that vector_cells() allows.
  CellVector vector_of(int array, int most);

  /// Lets the entries write to the scratch of these arguments.
  void take_scratch(const std::vector<int>& arguments) { result_.scratch_arguments = arguments; }
  /// Declares an array in the shared memory of the next entry.
  void declare_shared(Code& code, Number type, const std::string& name, Index count);
  /// `written` tells the arrays that the kernel stores to. One that `is_large` may take all the registers that it
  /// needs.
  void add_entry(const std::string& name, const std::string& comment, int threads, const std::vector<bool>& written,
                 const Code& body, bool is_large = false);
  /// An entry for each stage, in blocks of pt_block_size threads. A `body` adds what it feeds to the variable `value`.
  void add_stages(const std::string& comment, FunctionRef<void(Code&, const Stage&)> body);
  [[nodiscard]] GeneratedStencil finish() const;

 private:
  /// The first array that has the same map. The components of an array differ in their pointers only.
  [[nodiscard]] int layout_of(int array) const;
  /// Of the rank's first cell.
  std::string origin_offset(int array);
  /// Adds the terms of all dimensions but the last.
  std::string add_rows(std::string sum, int array, const Offsets& offsets);

  const Program* program_;
  Framework framework_;
  GeneratedStencil result_;
  /// From the trace's numbers to the kernel's.
  std::map<int, std::size_t> parameter_numbers_;
  std::vector<Number> parameter_types_;
  std::vector<Number> table_types_;
  bool has_sources_ = false;
  std::map<std::string, Index> fixed_;
  std::vector<Box> boxes_;
  std::set<std::string> vector_types_;
  /// Of the next entry.
  Index shared_bytes_ = 0;
};

}  // namespace parterre::detail
