#include "core/stencil/generator/generators.hpp"

#include <bit>

#include "core/stencil/generator/cell_writer.hpp"
#include "core/stencil/generator/expressions.hpp"
#include "gpu/kernels/kernel_types.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

// A light stage computes several cells at once, which share their loads and have them in flight together.
constexpr int cells_at_once = 4;
constexpr int max_light_reads = 10;
constexpr Index lanes_of_a_plane = 64;

class UntiledStageWriter {
 public:
  UntiledStageWriter(KernelText& text, Code& code, const Stage& stage)
      : text_(&text),
        code_(&code),
        program_(&text.program()),
        stage_(&stage),
        last_(text.program().dimensions() - 1),
        at_once_(is_light(stage) && !text.feeds() ? cells_at_once : 1),
        apart_(last_ == 0 ? Index{pt_block_size} : 1) {}

  void write() {
    place_thread();
    std::string is_inside = last_ == 0 ? "1" : fmt::format("i{0} >= (pt_index)box.first{0}", last_);
    for (int d = 1; d <= last_; ++d) is_inside += fmt::format(" && i{0} < (pt_index)box.end{0}", d);
    code_->block(fmt::format("if ({})", is_inside), [&] { walk(); });
  }

 private:
  void place_thread() {
    code_->add("// The thread's first cell.");
    code_->add("PT_FIND_BOX");
    code_->add("const int lanes = 1 << (int)box.lane_bits;");
    code_->add("const int lane = (int)PT_THREAD_NUMBER & (lanes - 1);");
    if (last_ == 0) {
      code_->add("pt_index i0 = (pt_index)box.first0 + (pt_index)block * (pt_index)box.walk * lanes + lane;");
      return;
    }
    code_->add(
        "const int row = (int)PT_THREAD_NUMBER >> (int)box.lane_bits, rows = pt_block_size >> (int)box.lane_bits;");
    code_->line(
        "const pt_index i{0} = ((pt_index)box.first{0} & (lanes < {1} ? -1 : -{1})) + pt_take_tile(&block, "
        "box.tiles{0}) * lanes + lane;",
        last_, aligned_lanes);
    for (int d = last_ - 1; d > 0; --d)
      code_->line("const pt_index i{0} = (pt_index)box.first{0} + pt_take_tile(&block, box.tiles{0}){1};", d,
                  d == last_ - 1 ? " * rows + row" : "");
    code_->line("pt_index i0 = (pt_index)box.first0 + {} * (pt_index)box.walk;",
                last_ == 1 ? "((pt_index)block * rows + row)" : "(pt_index)block");
  }

  void walk() {
    code_->line("const pt_index stop = PT_LEAST(i0 + (pt_index)box.walk * {}, (pt_index)box.end0);", apart_);
    text_->declare_offsets(*code_);
    Box across = stage_->inner;
    across[0] = is_empty(across) ? Range{} : unbounded;
    const std::string is_inner = text_->within(across, stage_->extent, [](int d) { return coordinate_name(d); });
    const bool has_edge = at_once_ > 1 || !is_inner.empty() || !covers(stage_->inner[0], stage_->extent[0]);
    const std::string name = fmt::format("inner{}_", stage_ - program_->stages.data());
    if (has_edge) {
      code_->add("// Inner cells need no test. The others are computed one at a time.");
      code_->line("const pt_index inner_begin = {};", text_->coordinate(name + "begin", 0, stage_->inner[0].begin));
      code_->line("const pt_index inner_end = {} ? PT_LEAST(stop, {}) : i0;", is_inner.empty() ? "1" : is_inner,
                  text_->coordinate(name + "end", 0, stage_->inner[0].end));
    }
    const std::string are_inner =
        fmt::format("i0 >= inner_begin && {} < inner_end", plus("i0", (at_once_ - 1) * apart_));
    code_->block("PT_NO_UNROLL while (i0 < stop)", [&] {
      has_edge ? code_->branch(
                     are_inner, [&] { compute(at_once_, false); }, [&] { compute(1, true); })
               : compute(1, false);
    });
  }

  /// Of the cell `ahead` along dimension 0.
  std::string load(int array, const Offsets& offsets, Index ahead, bool is_at_edge) {
    const Field& field = program_->fields[array];
    const ArrayAccess& access = stage_->accesses[array];
    Offsets shift = offsets;
    shift[0] += ahead;
    const bool is_read_once = !access.is_written && is_zero(access.reach) && at_once_ == 1 &&
                              field.axes.size() == last_ + 1 && !field.is_scaled();
    const auto cell = [&](int d) { return plus(coordinate_name(d), d == 0 ? ahead : 0); };
    const std::string at = field.is_scaled() ? text_->scaled_offset(array, cell, offsets) : text_->offset(array, shift);
    const std::string value =
        is_read_once ? fmt::format("PT_LOAD_ONCE(array{} + {})", array, at) : fmt::format("array{}[{}]", array, at);
    const std::string condition = is_at_edge ? text_->within(field.stored_readers(offsets), stage_->extent, cell) : "";
    return code_->let(
        field.type, "read",
        condition.empty() ? value : fmt::format("{} ? {} : {}", condition, value, literal(field.type, 0)));
  }

  /// All values come before all stores, as a read is a snapshot.
  void compute(int count, bool is_at_edge) {
    std::vector<CellWriter::Write> stores;
    const Offsets centre = Offsets::filled(last_ + 1, 0);
    for (Offsets own = centre; own[0] < count * apart_; own[0] += apart_) {
      CellWriter writer(
          *text_, *code_, *stage_,
          {.read = [&](int array, const Offsets& offsets) { return load(array, offsets, own[0], is_at_edge); },
           .kept = [&](int array) { return load(array, centre, own[0], is_at_edge); },
           .coordinate = [&](int d) { return plus(coordinate_name(d), own[d]); },
           .assumed = stage_->extent,
           .is_at_edge = is_at_edge});
      for (int n = 0; n < std::ssize(stage_->cells); ++n) {
        const int target = stage_->graph.assignments[n].target;
        if (target >= program_->arrays() || (!is_at_edge && n != stage_->graph.last_assignment(target))) continue;
        const auto [condition, value] = writer.write(n);
        stores.push_back({condition, fmt::format("array{}[{}] = {};", target, text_->offset(target, own), value)});
      }
      for (const std::string& feed : writer.feeds("")) stores.push_back({"", feed});
    }
    for (const auto& [condition, statement] : stores) code_->add_if(condition, statement);
    code_->add(text_->advance(count * apart_) + ';');
  }

  KernelText* text_;
  Code* code_;
  const Program* program_;
  const Stage* stage_;
  int last_;
  int at_once_;
  /// In one dimension a thread's cells lie a block apart.
  Index apart_;
};

}  // namespace

bool is_light(const Stage& stage) {
  return std::ranges::count(stage.graph.nodes, Operation::read, &Node::operation) <= max_light_reads;
}

GeneratedStencil generate_untiled_step(const Program& program, Framework framework, bool feeds) {
  KernelText text(program, framework, feeds, 0);
  text.add_stages("One step. Each thread walks along dimension 0.", [&](Code& code, const Stage& stage) {
    stage.sweeps() ? write_column_stage(text, code, stage) : UntiledStageWriter(text, code, stage).write();
  });
  return text.finish();
}

LaunchBox plan_untiled_box(const Program& program, const Box& cells, const LaunchLimits& limits, int most_cells) {
  LaunchBox words(BoxWords::count(cells.size()));
  const int last = cells.size() - 1;
  Box local;
  for (int d = 0; d <= last; ++d) local.push_back(shifted(cells[d], -program.owned[d].begin));
  const auto fitting = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(local[last].count())));
  const Index lanes =
      last == 0 ? Index{pt_block_size} : std::min(fitting, last == 1 ? Index{pt_block_size} : lanes_of_a_plane);
  const Index rows = pt_block_size / lanes;
  const Index walk =
      std::clamp<Index>(cell_count(cells) / limits.resident_threads / cells_at_once * cells_at_once, 1, most_cells);
  Index blocks = 1;
  for (int d = 0; d <= last; ++d) {
    Index first = local[d].begin;
    Index per_block = d == 0 ? walk : 1;
    if (d == last - 1) per_block *= rows;
    if (d == last) per_block *= lanes;
    if (d == last && last > 0 && lanes >= aligned_lanes) first -= first % aligned_lanes;
    words[BoxWords::first(d)] = local[d].begin;
    words[BoxWords::end(d)] = local[d].end;
    words[BoxWords::tiles(d)] = ceil_div(local[d].end - first, per_block);
    blocks *= words[BoxWords::tiles(d)];
  }
  words[BoxWords::walk] = walk;
  words[BoxWords::lane_bits] = std::countr_zero(static_cast<std::uint64_t>(lanes));
  words[BoxWords::blocks] = blocks;
  return words;
}

}  // namespace parterre::detail
