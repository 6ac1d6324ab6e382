// A stage that sweeps. Each thread walks along one column.
#include "core/stencil/generator/cell_writer.hpp"
#include "core/stencil/generator/expressions.hpp"
#include "core/stencil/generator/generators.hpp"
#include "gpu/kernels/kernel_types.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

// So many cells of a column have their loads in flight together, and pass their values on in registers.
constexpr int column_cells_at_once = 4;

class ColumnStageWriter {
 public:
  ColumnStageWriter(KernelText& text, Code& code, const Stage& stage)
      : text_(&text),
        code_(&code),
        program_(&text.program()),
        stage_(&stage),
        along_(stage.column.dimension),
        sign_(stage.column.descends ? -1 : 1) {}

  void write() {
    code_->add("// The thread's column.");
    code_->add("pt_long column = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER;");
    for (int d = program_->dimensions() - 1; d >= 0; --d) {
      if (d == along_) continue;
      code_->line(
          "const pt_index i{0} = (pt_index)(args.box.first{0} + column % (args.box.end{0} - args.box.first{0}));", d);
      code_->line("column /= args.box.end{0} - args.box.first{0};", d);
    }
    code_->line("pt_index i{0} = (pt_index)args.box.{1}{0}{2};", along_, sign_ > 0 ? "first" : "end",
                sign_ > 0 ? "" : " - 1");
    code_->line("pt_index left = column == 0 ? (pt_index)(args.box.end{0} - args.box.first{0}) : 0;", along_);
    const std::string far = plus(coordinate_name(along_), sign_ * (column_cells_at_once - 1));
    const auto is_inner = [&](const std::string& place) {
      return text_->within(stage_->inner, stage_->extent,
                           [&](int d) { return d == along_ ? place : coordinate_name(d); });
    };
    const std::string near_is_inner = is_inner(coordinate_name(along_));
    const std::string are_inner =
        both(fmt::format("left >= {}", column_cells_at_once), both(near_is_inner, is_inner(far)));
    code_->block("PT_NO_UNROLL while (left > 0)", [&] {
      text_->declare_offsets(*code_);
      code_->branch(are_inner, [&] { compute(column_cells_at_once, false); }, [&] { compute(1, true); });
    });
  }

 private:
  [[nodiscard]] Offsets ahead(Offsets offsets, int cells) const {
    offsets[along_] += sign_ * cells;
    return offsets;
  }

  /// From the cell that is so many `cells` on.
  std::string load(int array, const Offsets& offsets, int cells, bool is_at_edge) {
    const Field& field = program_->fields[array];
    for (const Result& result : results_) {
      if (result.array == array && result.place == ahead(offsets, cells)) return result.value;
    }
    const auto cell = [&](int d) { return plus(coordinate_name(d), d == along_ ? sign_ * cells : 0); };
    const std::string at =
        field.is_scaled() ? text_->scaled_offset(array, cell, offsets) : text_->offset(array, ahead(offsets, cells));
    const std::string condition = is_at_edge ? text_->within(field.stored_readers(offsets), stage_->extent, cell) : "";
    const std::string value = fmt::format("array{}[{}]", array, at);
    return code_->let(
        field.type, "read",
        condition.empty() ? value : fmt::format("{} ? {} : {}", condition, value, literal(field.type, 0)));
  }

  void compute(int count, bool is_at_edge) {
    results_.clear();
    std::vector<CellWriter::Write> stores;
    const Offsets centre = Offsets::filled(program_->dimensions(), 0);
    for (int cells = 0; cells < count; ++cells) {
      CellWriter writer(
          *text_, *code_, *stage_,
          {.read = [&](int array, const Offsets& offsets) { return load(array, offsets, cells, is_at_edge); },
           .kept = [&](int array) { return load(array, centre, cells, is_at_edge); },
           .coordinate = [&](int d) { return plus(coordinate_name(d), ahead(centre, cells)[d]); },
           .assumed = stage_->extent,
           .is_at_edge = is_at_edge});
      std::vector<Result> results;
      for (int n = 0; n < std::ssize(stage_->cells); ++n) {
        const int target = stage_->graph.assignments[n].target;
        if (!is_at_edge && n != stage_->graph.last_assignment(target)) continue;
        const auto [condition, value] = writer.write(n);
        stores.push_back(
            {condition, fmt::format("array{}[{}] = {};", target, text_->offset(target, ahead(centre, cells)), value)});
        results.push_back({target, ahead(centre, cells), value});
      }
      results_.insert(results_.end(), results.begin(), results.end());
    }
    for (const auto& [condition, statement] : stores) code_->add_if(condition, statement);
    code_->line("i{} += {}, left -= {};", along_, sign_ * count, count);
  }

  /// What the cells before have assigned, and is not stored yet.
  struct Result {
    int array;
    Offsets place;
    std::string value;
  };

  KernelText* text_;
  Code* code_;
  const Program* program_;
  const Stage* stage_;
  int along_;
  Index sign_;
  std::vector<Result> results_;
};

}  // namespace

void write_column_stage(KernelText& text, Code& code, const Stage& stage) {
  ColumnStageWriter(text, code, stage).write();
}

LaunchBox plan_column_box(const Program& program, const Stage& stage, const Box& cells) {
  LaunchBox words(BoxWords::count(cells.size()));
  for (int d = 0; d < cells.size(); ++d) {
    words[BoxWords::first(d)] = cells[d].begin - program.owned[d].begin;
    words[BoxWords::end(d)] = cells[d].end - program.owned[d].begin;
  }
  words[BoxWords::blocks] = ceil_div<Index>(cell_count(cells) / cells[stage.column.dimension].count(), pt_block_size);
  return words;
}

}  // namespace parterre::detail
