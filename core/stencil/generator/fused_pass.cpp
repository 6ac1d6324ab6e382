// The kernel of a fused pass; docs/architecture.md explains one. A block streams a tile along dimension 0. Tiles
// overlap, and store their cores only. Each iteration takes one of two bodies: an inner one without tests for
// borders, or one for the edges.
#include "core/stencil/generator/generators.hpp"

#include "core/stencil/generator/cell_writer.hpp"
#include "core/stencil/generator/expressions.hpp"
#include "core/stencil/generator/pass_planes.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr Index max_turns = 4;
constexpr std::size_t max_unrolled_nodes = 1000;
constexpr Index many_registers = 128;

/// A cell of this thread, in the plane that lies `lag` behind the iteration.
struct OwnCell {
  Index lag;
  int row;
  int column;
};

/// Whether a stage leaves out so many cells that the inner body has to serve those too.
bool is_sparse(const Program& program, const Stage& stage) {
  return stage.has_gaps() || cell_count(stage.section) < cell_count(program.whole) / 4 * 3;
}

class PassWriter {
 public:
  PassWriter(const PassPlan& plan, KernelText& text, Code& code)
      : plan_(&plan),
        program_(&plan.program),
        versions_(plan.pipeline.versions),
        shape_(plan.layout.shape),
        last_(plan.program.dimensions() - 1),
        text_(&text),
        code_(&code),
        planes_(plan, text, code),
        inner_(inner_cells()) {}

  /// Unrolling as often as a version has planes lets them take turns in their registers, without copies. It puts
  /// barriers in branches, which OpenCL's compilers for CPUs get wrong.
  void write() {
    place_block();
    Index turns = 1;
    std::size_t nodes = 0;
    int counted_level = -1;
    for (const Version& version : versions_.subspan(program_->arrays())) {
      turns = std::max(turns, version.history + 1);
      if (version.need && std::exchange(counted_level, version.level) != version.level)
        nodes += stage_of(version).graph.nodes.size() * shape_.rows * shape_.width;
    }
    code_->block("PT_NO_UNROLL while (i0 < stop)", [&] {
      if (!plan_->has_shuffles || turns > max_turns || nodes > max_unrolled_nodes) {
        iterate(std::nullopt);
        return;
      }
      code_->add("// Inner planes, without tests.");
      code_->block(fmt::format("PT_NO_UNROLL while (i0 >= inner_begin && i0 + {} <= PT_LEAST(inner_end, stop))", turns),
                   [&] {
                     code_->block(fmt::format("PT_UNROLL for (int turn = 0; turn < {}; ++turn)", turns),
                                  [&] { iterate(false); });
                   });
      code_->add("if (i0 == stop) break;");
      code_->add("// A plane at an edge.");
      iterate(true);
    });
  }

 private:
  [[nodiscard]] const Stage& stage_of(const Version& version) const {
    return program_->stages[version.level % program_->stages.size()];
  }

  template <class Visit>
  void for_each_cell(Index lag, const Visit& visit, int columns_at_once = 1) const {
    for (int row = 0; row < shape_.rows; ++row) {
      for (int column = 0; column < shape_.width; column += columns_at_once) visit(OwnCell{lag, row, column});
    }
  }

  [[nodiscard]] Offsets offsets_of(const OwnCell& cell) const {
    return last_ == 2 ? Offsets{-cell.lag, cell.row, cell.column} : Offsets{-cell.lag, cell.column};
  }
  [[nodiscard]] std::string coordinate(const OwnCell& cell, int d) const {
    return plus(coordinate_name(d), offsets_of(cell)[d]);
  }
  /// The variable that this iteration gives to a version's cell, or to one `further` along its row.
  [[nodiscard]] std::string newest(int version, const OwnCell& cell, int further = 0) const {
    return planes_.variable(version, {0, cell.row, cell.column + further});
  }

  /// Where every cell can take the inner body, on any rank that stores it.
  [[nodiscard]] Box inner_cells() const {
    Box inner = plan_->fusion.unwrapped(program_->whole);
    for (const Stage& stage : program_->stages) {
      if (!is_sparse(*program_, stage)) inner = intersection(inner, plan_->fusion.unwrapped(stage.inner));
      for (int k = 0; k < program_->arrays(); ++k) {
        if (stage.accesses[k].is_read || stage.accesses[k].is_written)
          inner = intersection(inner, shrunk(plan_->fusion.within_borders(k), stage.accesses[k].reach));
      }
    }
    for (const Pipeline::Output& output : plan_->pipeline.outputs)
      inner = intersection(inner, plan_->fusion.unwrapped(program_->fields[output.storage].bounds));
    return inner;
  }

  /// Holds the indices that the cells of the current body stand for.
  [[nodiscard]] Box assumed() const { return is_at_edge_ ? program_->whole : intersection(inner_, program_->whole); }

  void place_block() {
    const PassLayout& layout = plan_->layout;
    Box inner = inner_;
    Sides<Index> extra_planes;
    Sides<Index> lags;
    for (const Version& version : versions_) {
      if (!version.need) continue;
      if (version.level < 0) inner = intersection(inner, program_->fields[version.storage].stored);
      widen(extra_planes, {(*version.need)[0].low - version.lag, (*version.need)[0].high + version.lag});
      widen(lags, {version.lag, -version.lag});
    }
    code_->add("// The cells that the block stores, from begin to end, and the thread's first cell.");
    code_->add("const int thread = (int)PT_THREAD_NUMBER;");
    code_->add("PT_FIND_BOX");
    std::string is_inner = fmt::format("end{0} == begin{0} + {1}", last_, layout.core[last_]);
    for (int d = last_; d > 0; --d) {
      code_->line("const pt_index begin{0} = (pt_index)box.first{0} + pt_take_tile(&block, box.tiles{0}) * {1};", d,
                  layout.core[d]);
      code_->line("const pt_index end{0} = PT_LEAST(begin{0} + {1}, (pt_index)box.end{0});", d, layout.core[d]);
      code_->line("const pt_index i{0} = begin{0} - {1} + thread {2} {3} * {4};", d, layout.lead[d],
                  d == last_ ? '%' : '/', shape_.lanes, d == last_ ? shape_.width : shape_.rows);
      is_inner += fmt::format(" && begin{0} - {1} >= {2} && begin{0} + {3} <= {4}", d, layout.lead[d],
                              text_->coordinate("inner_begin", d, inner[d].begin), layout.tile[d] - layout.lead[d],
                              text_->coordinate("inner_end", d, inner[d].end));
    }
    code_->add("PT_FIND_PLANES");
    code_->line("pt_index i0 = begin0 - {};", extra_planes.low);
    code_->line("const pt_index stop = begin0 < end0 ? end0 + {} : i0;", extra_planes.high);
    text_->declare_offsets(*code_);
    for (std::size_t k = 0; k < plan_->probes.size(); ++k) {
      std::string core;
      for (const int d : {0, 1, last_})
        core += fmt::format(", {0} + begin{1}, {0} + end{1}",
                            text_->fixed(fmt::format("origin{}", d), program_->owned[d].begin), d);
      code_->line("const int is_probed{0} = pt_meets_probes(probes{0}, {1}{2});", k, last_ + 1, core);
      is_inner += fmt::format(" && !is_probed{}", k);
    }
    code_->add("// The iterations in which no cell of the tile is near an edge.");
    code_->line("const int is_inner = {};", is_inner);
    code_->line("const pt_index inner_begin = {} + {};", text_->coordinate("inner_begin", 0, inner[0].begin), lags.low);
    code_->line("const pt_index inner_end = is_inner ? {} - {} : inner_begin;",
                text_->coordinate("inner_end", 0, inner[0].end), lags.high);
  }

  /// Whether a cell lies between the coordinates that `ends` gives for each dimension.
  std::string is_between(const char* role, const OwnCell& cell, FunctionRef<Interval(int)> ends) {
    std::string condition;
    for (int d = 0; d <= last_; ++d) {
      const auto [begin, end] = ends(d);
      condition = both(condition, code_->let(Number::i32, role,
                                             fmt::format("{0} >= {1} && {0} < {2}", coordinate(cell, d), begin, end)));
    }
    return condition;
  }

  std::string in_core(const OwnCell& cell) {
    return is_between("in_core", cell,
                      [](int d) { return Interval(fmt::format("begin{}", d), fmt::format("end{}", d)); });
  }

  std::string in_storage(int storage, const OwnCell& cell) {
    return is_between("is_stored", cell, [&](int d) { return text_->stored(storage, d); });
  }

  /// The index that a cell stands for, which differs in a periodic image.
  std::string image(const OwnCell& cell, int d) {
    if (!is_at_edge_ || !plan_->fusion.needs_images(d)) return coordinate(cell, d);
    const Range& whole = program_->whole[d];
    return code_->let(
        "pt_index", "image",
        fmt::format("pt_wrap({}, {}, {})", coordinate(cell, d), text_->coordinate("whole_begin", d, whole.begin),
                    text_->coordinate("whole_end", d, whole.end)));
  }

  std::string in_box(const Box& box, const OwnCell& cell) {
    return text_->within(box, assumed(), [&](int d) { return image(cell, d); });
  }

  CellVector vector_of(int storage, bool is_tested) {
    return text_->vector_of(storage, is_tested ? 1 : plan_->layout.vector);
  }

  void load(int storage) {
    const CellVector vector = vector_of(storage, is_at_edge_);
    const auto load_cells = [&](const OwnCell& cell) {
      std::string condition = is_at_edge_ ? in_storage(storage, cell) : "";
      if (versions_[storage].is_overwritten) condition = both(condition, in_core(cell));
      std::string statement = fmt::format("{{ const {0} cells = *(PT_GLOBAL const {0}*)({1}); ", vector.type,
                                          text_->pointer(storage, offsets_of(cell)));
      for (int k = 0; k < vector.cells; ++k) {
        statement += fmt::format("{} = {}; ", newest(storage, cell, k), vector.cell("cells", k));
        if (!condition.empty()) code_->line("{} = 0;", newest(storage, cell, k));
      }
      code_->add_if(condition, statement + '}');
    };
    for_each_cell(versions_[storage].lag, load_cells, vector.cells);
  }

  /// Whether a version is there for all the cells of a reader that does not tap it.
  [[nodiscard]] bool is_held(const Version& reader, const Tap& centre) const {
    const Version& held = versions_[centre.version];
    const Index age = plan_->pipeline.age(reader, centre);
    if (!held.need || !reader.need || age < (held.level < 0 ? 1 : 0) || age > held.history) return false;
    return std::ranges::equal(*held.need, *reader.need, [](const Sides<Index>& has, const Sides<Index>& wanted) {
      return has.low >= wanted.low && has.high >= wanted.high;
    });
  }

  /// Cells that no step writes can come from memory, unless they are still in registers.
  std::string kept(const Version& reader, const OwnCell& cell, int array) {
    const Tap centre{plan_->pipeline.inputs[reader.level][array], Offsets::filled(last_ + 1, 0)};
    const std::optional<Box>& written = plan_->fusion.lifetime(array).written;
    if (!written || is_held(reader, centre)) return planes_.neighbour(reader, cell.row, cell.column, centre);
    const int storage = versions_[centre.version].storage;
    const Number type = program_->fields[storage].type;
    const std::string is_written = in_box(*written, cell);
    if (is_written.empty()) return literal(type, 0);
    return code_->let(type, "kept",
                      fmt::format("!({}) && {} ? *({}) : {}", is_written, in_storage(storage, cell),
                                  text_->pointer(storage, offsets_of(cell)), literal(type, 0)));
  }

  void compute(int number) {
    const Version& version = versions_[number];
    const Stage& stage = stage_of(version);
    const std::vector<int>& inputs = plan_->pipeline.inputs[version.level];
    code_->line("// Level {} computes plane {} of array{}.", version.level, plus("i0", -version.lag), version.array);
    const bool is_tested = is_at_edge_ || is_sparse(*program_, stage);
    for_each_cell(version.lag, [&](const OwnCell& cell) {
      if (!is_at_edge_ && is_tested && is_empty(intersection(stage.extent, assumed()))) {
        code_->line("{} = {};", newest(number, cell), kept(version, cell, version.array));
        return;
      }
      CellWriter writer(*text_, *code_, stage,
                        {.read =
                             [&](int array, const Offsets& offsets) {
                               return planes_.neighbour(version, cell.row, cell.column, {inputs[array], offsets});
                             },
                         .kept = [&](int array) { return kept(version, cell, array); },
                         .coordinate = [&](int d) { return image(cell, d); },
                         .assumed = assumed(),
                         .is_at_edge = is_tested,
                         .applies_borders = is_at_edge_,
                         .step = version.level / std::ssize(program_->stages),
                         .siblings_along = shape_.width > 1 ? last_ : last_ - 1});
      code_->line("{} = {};", newest(number, cell), writer.assigned(stage.graph.last_assignment(version.array)));
    });
  }

  void store(const Pipeline::Output& output) {
    const Box& bounds = program_->fields[output.storage].bounds;
    const Box written = output.is_in_scratch ? bounds : plan_->fusion.lifetime(output.storage).written.value_or(bounds);
    const bool is_tested = is_at_edge_ || (!is_empty(assumed()) && intersection(written, assumed()) != assumed());
    const CellVector vector = vector_of(output.storage, is_tested);
    const auto store_cells = [&](const OwnCell& cell) {
      std::vector<std::string> values(vector.cells);
      for (int k = 0; k < vector.cells; ++k) values[k] = newest(output.version, cell, k);
      const std::string is_own = in_core(cell);
      code_->add(vector.store(text_->pointer(output.storage, offsets_of(cell), output.is_in_scratch), values,
                              both(is_own, is_tested ? in_box(written, cell) : "")));
    };
    for_each_cell(versions_[output.version].lag, store_cells, vector.cells);
  }

  /// The alternative that the variable `number` counts to.
  static std::string choice_of(std::string_view number, const std::vector<std::string>& alternatives) {
    std::string text;
    for (std::size_t k = 0; k + 1 < alternatives.size(); ++k)
      text += fmt::format("{} == {} ? {} : ", number, k, alternatives[k]);
    return text + alternatives.back();
  }

  /// One loop over the steps and the thread's rows serves a Probes, as compilers take long over many searches.
  void record(int probes) {
    const int array = plan_->probes[probes].array();
    const Field& field = program_->fields[array];
    const std::string_view type = traits_of(field.type).device_name;
    std::vector<std::string> lags;
    std::vector<std::string> values;
    for (const Pipeline::Probed& probed : plan_->pipeline.probed) {
      if (probed.probes != probes) continue;
      lags.push_back(std::to_string(versions_[probed.version].lag));
      for_each_cell(0, [&](const OwnCell& cell) { values.push_back(newest(probed.version, cell)); });
    }
    // Probes count from the start of the storage.
    const Index lead = field.map.lead - program_->fields[program_->leader(array)].map.lead;
    std::string first = fmt::format("{} - lag * {}", text_->offset(array, offsets_of({})), text_->stride(array, 0));
    if (last_ == 2) first += " + row * " + text_->stride(array, 1);
    if (array != program_->leader(array)) first += " + " + text_->fixed(fmt::format("lead{}", array), lead);
    const std::array<std::string, 3> cell{"i0 - lag", last_ == 2 ? "i1 + row" : "i1 + column", "i2 + column"};
    std::string is_own = text_->within(field.bounds, program_->whole, [&](int d) { return cell[d]; });
    for (int d = 0; d <= last_; ++d) is_own = both(is_own, fmt::format("{0} >= begin{1} && {0} < end{1}", cell[d], d));
    const std::string columns = text_->fixed(fmt::format("probes{}_count", probes), plan_->probes[probes].columns());

    code_->block(
        fmt::format("PT_NO_UNROLL for (int line = 0; line < (is_probed{} ? {} : 0); ++line)", probes,
                    std::ssize(lags) * shape_.rows),
        [&] {
          code_->line("const int step = line / {};", shape_.rows);
          if (last_ == 2) code_->line("const int row = line % {};", shape_.rows);
          code_->line("const int lag = {};", choice_of("step", lags));
          code_->line("const pt_long first = {};", first);
          code_->block(fmt::format("PT_FOR_PROBES(entry, probes{}, first, first + {})", probes, shape_.width), [&] {
            code_->line("const int column = (int)(probes{}[2 + 2 * entry] - first);", probes);
            code_->line("const int cell = line * {} + column;", shape_.width);
            code_->add_if(
                is_own,
                fmt::format(
                    "((PT_GLOBAL {0}*)records{1})[(args.steps_done + step) * {2} + probes{1}[3 + 2 * entry]] = {3};",
                    type, probes, columns, choice_of("cell", values)));
          });
        });
  }

  void load_all() {
    for (int storage = 0; storage < program_->arrays(); ++storage) {
      if (versions_[storage].need) load(storage);
    }
  }

  void compute_all() {
    for (int number = program_->arrays(); number < std::ssize(versions_); ++number) {
      if (versions_[number].need) compute(number);
    }
    for (const Pipeline::Output& output : plan_->pipeline.outputs) store(output);
    for (int probes = 0; is_at_edge_ && probes < std::ssize(plan_->probes); ++probes) record(probes);
  }

  /// If it is not known whether the plane is at an edge, the code has both bodies. The loads are for the next
  /// iteration, and are in flight while this one computes.
  void iterate(std::optional<bool> is_at_edge) {
    const auto write_body = [&](FunctionRef<void()> body) {
      const auto as = [&](bool at_edge) {
        is_at_edge_ = at_edge;
        body();
      };
      is_at_edge ? as(*is_at_edge)
                 : code_->branch("i0 >= inner_begin && i0 < inner_end", [&] { as(false); }, [&] { as(true); });
    };
    const bool shares = plan_->layout.shared_bytes > 0;
    write_body([&] { load_all(); });
    planes_.publish();
    if (shares) code_->add("PT_SYNC_BLOCK;");
    write_body([&] { compute_all(); });
    if (shares && !plan_->layout.alternates) code_->add("PT_SYNC_BLOCK;");
    code_->add("// Move on by a plane.");
    planes_.age();
    code_->add(text_->advance(1) + ';');
  }

  const PassPlan* plan_;
  const Program* program_;
  std::span<const Version> versions_;
  PassShape shape_;
  int last_;
  KernelText* text_;
  Code* code_;
  PassPlanes planes_;
  Box inner_;
  /// Which body is being written.
  bool is_at_edge_ = false;
};

}  // namespace

GeneratedStencil generate_pass(const PassPlan& plan, Framework framework) {
  KernelText text(plan.program, framework, false, static_cast<int>(plan.probes.size()));
  Code code;
  PassWriter(plan, text, code).write();
  std::vector<bool> written(plan.program.arrays());
  for (const Pipeline::Output& output : plan.pipeline.outputs) written[output.storage] = !output.is_in_scratch;
  text.take_scratch(plan.pipeline.scratch_arguments);
  text.add_entry("pt_pass",
                 fmt::format("Several {}. Each block streams a tile of {} cells along dimension 0.",
                             plan.pipeline.inputs.size() > plan.program.stages.size() ? "steps" : "stages",
                             fmt::join(plan.layout.tile.begin() + 1, plan.layout.tile.end(), " x ")),
                 plan.layout.shape.threads(), written, code, plan.layout.registers > many_registers);
  return text.finish();
}

}  // namespace parterre::detail
