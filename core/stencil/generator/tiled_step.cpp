// The kernel of a single step in tiles; tests/stencil/expected/tiled_step.txt shows one. Threads beyond the launch's
// box compute garbage, so only loads and stores have conditions.
#include "core/stencil/generator/generators.hpp"

#include "core/stencil/generator/cell_writer.hpp"
#include "core/stencil/generator/expressions.hpp"
#include "core/stencil/generator/stream_writer.hpp"

namespace parterre::detail {
namespace {

class TiledStageWriter {
 public:
  TiledStageWriter(KernelText& text, Code& code, const Stage& stage, const StepShape& shape)
      : text_(&text),
        code_(&code),
        stage_(&stage),
        layout_(text.program(), stage, shape, text.feeds()),
        shape_(shape),
        last_(text.program().dimensions() - 1) {}

  void write() {
    place_thread();
    for (const Stream& stream : layout_.streams) streams_.emplace_back(*text_, *code_, *stage_, layout_, stream);
    code_->block(fmt::format("PT_NO_UNROLL for (; i0 < stop; {})", text_->advance(1)), [&] {
      code_->add("// Share this plane, and start the loads of the next.");
      for (StreamWriter& each : streams_) each.publish();
      for (StreamWriter& each : streams_) each.load_next();
      if (layout_.shared_bytes > 0) code_->add("PT_SYNC_BLOCK;");
      code_->block(layout_.warm_up > 0 ? "if (i0 >= begin0)" : "", [&] { compute(); });
      code_->add("// Move on by a plane.");
      for (StreamWriter& each : streams_) each.advance();
    });
  }

 private:
  [[nodiscard]] Offsets offsets_of(int cell) const {
    Offsets offsets = Offsets::filled(last_ + 1, 0);
    offsets[last_ - 1] = cell / shape_.width;
    offsets[last_] = cell % shape_.width;
    return offsets;
  }

  [[nodiscard]] std::string coordinate(int cell, int d) const { return plus(coordinate_name(d), offsets_of(cell)[d]); }

  /// Of the thread's cells from `first` on.
  static std::string are_covered(int first, int cells) {
    return fmt::format("(covered & {0}U) == {0}U", ((std::uint64_t{1} << cells) - 1) << first);
  }

  void place_thread() {
    const std::vector<Index> tile = tile_of(shape_, last_ + 1);
    code_->add("// The thread's first cell, and its planes.");
    code_->add("PT_FIND_BOX");
    code_->line("const int row = (int)PT_THREAD_NUMBER / {0} * {1}, column = (int)PT_THREAD_NUMBER % {0} * {2};",
                shape_.lanes, shape_.rows, shape_.width);
    code_->line(
        "const pt_index i{0} = ((pt_index)box.first{0} & -{1}) + column + pt_take_tile(&block, box.tiles{0}) * {2};",
        last_, shape_.alignment(), tile.back());
    for (int d = last_ - 1; d > 0; --d)
      code_->line("const pt_index i{0} = (pt_index)box.first{0}{1} + pt_take_tile(&block, box.tiles{0}) * {2};", d,
                  d == last_ - 1 ? " + row" : "", tile[d - 1]);
    code_->add("PT_FIND_PLANES");
    code_->line("pt_index i0 = {};", plus("begin0", -layout_.warm_up));
    code_->add("const pt_index stop = begin0 < end0 ? end0 : i0;");
    text_->declare_offsets(*code_);
    code_->add("// A bit for each of its cells that lies in the box.");
    code_->add("unsigned int covered = 0;");
    for (int cell = 0; cell < shape_.cells(); ++cell) {
      std::string condition = fmt::format("{} >= (pt_index)box.first{}", coordinate(cell, last_), last_);
      for (int d = std::max(last_ - 1, 1); d <= last_; ++d)
        condition += fmt::format(" && {} < (pt_index)box.end{}", coordinate(cell, d), d);
      code_->line("if ({}) covered |= {}U;", condition, 1U << cell);
    }
  }

  std::string read(int cell, int array, const PlaneOffsets& at) {
    return std::ranges::find_if(streams_,
                                [&](const StreamWriter& each) {
                                  return each.stream().array == array && each.stream().between == at.between;
                                })
        ->read(cell, at);
  }

  /// A value that an assignment leaves in place is needed only at an edge, so it comes straight from memory.
  std::string kept(int cell, int array) {
    const Field& field = text_->program().fields[array];
    const std::string is_there =
        text_->within(field.bounds, stage_->extent, [&](int d) { return coordinate(cell, d); });
    return fmt::format("({} ? *({}) : {})", both(are_covered(cell, 1), is_there),
                       text_->pointer(array, offsets_of(cell)), literal(field.type, 0));
  }

  /// The two ways to write an array: in whole vectors if all the thread's cells take the last assignment's value, and
  /// otherwise cell by cell.
  struct Stores {
    std::string is_whole;
    std::vector<std::string> vectors{};
    std::vector<std::string> cells{};
  };

  Stores stores_of(std::span<CellWriter> writers, int array) {
    const CellVector vector = text_->vector_of(array, shape_.width);
    Stores stores{are_covered(0, shape_.cells())};
    std::vector<std::string> values;
    for (int cell = 0; cell < shape_.cells(); ++cell) {
      CellWriter::Write last;
      for (int n = 0; n < std::ssize(stage_->cells); ++n) {
        if (stage_->graph.assignments[n].target != array) continue;
        last = writers[cell].write(n);
        stores.cells.push_back(fmt::format("if ({}) *({}) = {};", both(are_covered(cell, 1), last.condition),
                                           text_->pointer(array, offsets_of(cell)), last.value));
      }
      stores.is_whole = both(stores.is_whole, last.condition);
      values.push_back(last.value);
      if (vector.cells > 1 && std::ssize(values) == vector.cells)
        stores.vectors.push_back(
            vector.store(text_->pointer(array, offsets_of(cell + 1 - vector.cells)), std::exchange(values, {})));
    }
    return stores;
  }

  /// All values come before all stores, as a read is a snapshot.
  void compute() {
    std::vector<CellWriter> writers;
    writers.reserve(shape_.cells());
    for (int cell = 0; cell < shape_.cells(); ++cell) {
      writers.emplace_back(*text_, *code_, *stage_,
                           CellWriter::CellAccess{.read =
                                                      [this, cell](int array, const Offsets& offsets) {
                                                        return read(cell, array, PlaneOffsets(offsets));
                                                      },
                                                  .kept = [this, cell](int array) { return kept(cell, array); },
                                                  .coordinate = [this, cell](int d) { return coordinate(cell, d); },
                                                  .assumed = stage_->extent,
                                                  .is_at_edge = true,
                                                  .siblings_along = shape_.width > 1 ? last_ : last_ - 1,
                                                  .row_start = coordinate_name(last_)});
    }
    std::vector<Stores> all;
    for (int array = 0; array < text_->program().arrays(); ++array) {
      if (stage_->accesses[array].is_written) all.push_back(stores_of(writers, array));
    }
    for (int cell = 0; cell < shape_.cells(); ++cell) add_all(writers[cell].feeds(are_covered(cell, 1)));
    for (const Stores& stores : all) {
      if (stores.vectors.empty()) {
        add_all(stores.cells);
      } else {
        code_->branch(stores.is_whole, [&] { add_all(stores.vectors); }, [&] { add_all(stores.cells); });
      }
    }
  }

  void add_all(const std::vector<std::string>& statements) {
    for (const std::string& statement : statements) code_->add(statement);
  }

  KernelText* text_;
  Code* code_;
  const Stage* stage_;
  StepLayout layout_;
  StepShape shape_;
  int last_;
  std::vector<StreamWriter> streams_;
};

}  // namespace

GeneratedStencil generate_tiled_step(const Program& program, const StepShape& shape, Framework framework, bool feeds) {
  KernelText text(program, framework, feeds, 0);
  text.add_stages(fmt::format("One step. Each block streams a tile of {} cells along dimension 0.",
                              fmt::join(tile_of(shape, program.dimensions()), " x ")),
                  [&](Code& code, const Stage& stage) { TiledStageWriter(text, code, stage, shape).write(); });
  return text.finish();
}

}  // namespace parterre::detail
