#include "core/stencil/reference/interpreter.hpp"

#include <cstring>
#include <numeric>
#include <parterre/core/stencil/sources.hpp>
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "core/array/host_memory.hpp"
#include "core/stencil/probes.hpp"
#include "core/stencil/reference/arithmetic.hpp"

namespace parterre::detail {
namespace {

struct Interpreted {
  std::uint64_t bits = 0;
  // Of the reads that it depends on: whether one fell outside, and a bit for each of the `shapes_` that was read.
  bool is_outside = false;
  std::uint64_t shapes = 0;

  [[nodiscard]] Interpreted and_of(const Interpreted& other) const {
    return {bits, is_outside || other.is_outside, shapes | other.shapes};
  }
};

/// Moves an index one reflection or period towards `bounds`, beyond which it lies.
Index folded_in(Index index, const Range& bounds, BoundaryKind kind) {
  const Index inwards = index < bounds.begin ? 1 : -1;
  const Index edge = index < bounds.begin ? bounds.begin : bounds.end - 1;
  if (kind == BoundaryKind::periodic) return index + inwards * bounds.count();
  const bool about_cell = kind == BoundaryKind::even_cell || kind == BoundaryKind::odd_cell;
  if (kind == BoundaryKind::nearest || (about_cell && bounds.count() == 1)) return edge;
  return 2 * edge - index - (about_cell ? 0 : inwards);
}

class Interpreter {
 public:
  Interpreter(const Trace& trace, const Binding& binding, const StencilOptions& options, const Box& whole, void* record)
      : trace_(&trace), binding_(&binding), options_(&options), whole_(whole), domain_(whole), record_(record) {
    for (const StencilArray& array : binding.arrays) {
      const ErasedSection cells = section_of(*array.state);
      maps_.push_back(CellMap::packed(cells.box));
      add_shape(array);
      const auto count = static_cast<std::size_t>(cell_count(cells.box));
      allocate_host_copy(cells, "a stencil's reference",
                         [&] { copies_.emplace_back(count * array.state->element.bytes); });
      gather_section(cells, copies_.back().data(), count);
    }
    for (const StageGraph& graph : trace.stages) grow_domain(graph);
    domain_map_ = CellMap::packed(domain_);
    binding.arrays.front().state->group().agree("arguments to run_stencil", [&] {
      allocate_work();
      return 0;
    });
  }

  void trade(const auto& order) {
    std::vector<std::vector<std::byte>> traded;
    for (const int returned : order) {
      const Argument& argument = binding_->arguments[returned];
      for (int n = 0; n < argument.count() && !argument.is_temporary; ++n)
        traded.push_back(std::move(copies_[argument.first + n]));
    }
    if (!traded.empty()) copies_ = std::move(traded);
  }

  void run_step(Index done) {
    step_ = options_->first_step + done;
    feeds_ = done + 1 == options_->steps;
    for (std::size_t k = 0; k < trace_->stages.size(); ++k) {
      const StageGraph& graph = trace_->stages[k];
      const StageCells* const cells = binding_->stages[k].cells;
      cells_ = cells != nullptr ? *cells : StageCells{};
      for (std::vector<std::byte>& cells_before : before_) cells_before.clear();
      for (const Assignment& assignment : graph.assignments) {
        if (assignment.target < trace_->arrays) before_[assignment.target] = copies_[assignment.target];
      }
      position_ = 0;
      for_each_position(counts(domain_), [&](Dims<Index> cell) {
        for (int d = 0; d < cell.size(); ++d) cell[d] += domain_[d].begin;
        if (cells_.order && cells_.order->descends) {
          const Range& along = domain_[cells_.order->dimension];
          cell[cells_.order->dimension] = along.begin + along.end - 1 - cell[cells_.order->dimension];
        }
        run_cell(graph, cell);
        position_ += temporaries_.empty() || contains(whole_, cell) ? 1 : 0;
      });
      trade(graph.returned);
    }
    for (const AnyProbes& each : options_->probes) {
      ProbeState& probes = state_of(each);
      for (const Dims<Index>& cell : probes.cells) {
        const std::byte* const value = at(position_of(probes, binding_->arrays), cell);
        probes.records.insert(probes.records.end(), value, value + probes.array->element.bytes);
      }
    }
  }

  void store() const {
    for (int k = 0; k < trace_->arrays; ++k) {
      if (!binding_->arrays[k].is_const)
        assign_section(section_of(array(k)), copies_[k].data(), copies_[k].size() / array(k).element.bytes);
    }
  }

 private:
  /// All else that grows with the cells or the steps.
  void allocate_work() {
    for (const AnyProbes& each : options_->probes) reserve_records(state_of(each), options_->steps);
    const Index cells = cell_count(domain_);
    double bytes = static_cast<double>(cells) * static_cast<double>(binding_->temporaries.size() * sizeof(Interpreted));
    for (const std::vector<std::byte>& copy : copies_) bytes += static_cast<double>(copy.size());
    const auto allocate = [&] {
      temporaries_.resize(binding_->temporaries.size());
      for (std::vector<Interpreted>& temporary : temporaries_) temporary.resize(cells);
      for (const std::vector<std::byte>& copy : copies_) before_.emplace_back().reserve(copy.size());
    };
    allocate_on_host(bytes, allocate, [] { return "the work of a stencil's reference"; }, "check a smaller grid");
  }

  /// The caller keeps the array alive.
  static ErasedSection section_of(ArrayState& array) {
    return {{std::shared_ptr<void>(), &array}, array.distribution().bounds()};
  }

  [[nodiscard]] ArrayState& array(int position) const { return *binding_->arrays[position].state; }

  /// The cells to which a read of the array confines a feed. One on another grid confines none.
  void add_shape(const StencilArray& array) {
    Box shape = whole_;
    const Dims<int>& axes = binding_->arguments[array.argument].axes;
    for (int d = 0; d < axes.size(); ++d) shape[axes[d]] = array.state->distribution().bounds()[d];
    const bool is_scaled = trace_->is_scaled(array.argument);
    if (!is_scaled && !grid_ && axes.size() == whole_.size()) grid_ = shape;
    if (std::ranges::count(shapes_, shape) == 0) shapes_.push_back(shape);
    const auto number = std::ranges::find(shapes_, shape) - shapes_.begin();
    if (number >= 64) misuse("the reference interpreter takes arrays of at most 64 shapes; leave out .reference");
    shape_bits_.push_back(is_scaled ? 0 : std::uint64_t{1} << number);
  }

  /// Temporaries have no ends, so they are computed as far around the arrays as any chain of reads can go.
  void grow_domain(const StageGraph& graph) {
    auto reach = SideWidths::filled(domain_.size(), 0);
    for (const Node& node : graph.nodes) {
      for (int d = 0; d < reach.size() && node.operation == Operation::read && trace_->is_temporary(node.a); ++d)
        widen(reach[d], std::abs(graph.offsets[node.b][d]));
    }
    for (int d = 0; d < reach.size(); ++d) domain_[d] = grown(domain_[d], reach[d]);
  }

  Interpreted& temporary(int target, const Dims<Index>& cell) {
    return temporaries_[target - trace_->first_temporary][domain_map_.offset(cell)];
  }

  std::byte* at(int position, const Dims<Index>& cell) {
    return &copies_[position].at(maps_[position].offset(cell) * array(position).element.bytes);
  }

  [[nodiscard]] Boundary beyond(const ArrayState& state, int d, bool is_high) const {
    if (options_->border == Border::wrap) return Boundary::periodic();
    if (options_->border == Border::src_zero) return Boundary::fixed(0);
    if (options_->border != Border::boundary) return Boundary::none();
    return is_high ? state.boundary[d].high : state.boundary[d].low;
  }

  /// Dimensions are extended first to last, so a cell is traced back last to first.
  Interpreted read(const Node& node, const Dims<Index>& reader, const Offsets& offsets) {
    const ArrayState& state = array(node.a);
    const int argument = binding_->arrays[node.a].argument;
    const Box& bounds = state.distribution().bounds();
    Interpreted result{.shapes = shape_bits_[node.a]};
    std::optional<std::uint64_t> fixed;
    bool is_negated = false;
    Dims<Index> cell;
    for (const int d : binding_->arguments[argument].axes)
      cell.push_back(trace_->scales[argument][d].read(reader[d], offsets[d]));
    // Only the cell itself shows what this stage has written, unless the stage sweeps.
    const bool is_current = before_[node.a].empty() || ((cell == reader || cells_.order) && contains(bounds, cell));
    for (int d = cell.size() - 1; d >= 0; --d) {
      const auto is_beyond = [&] { return cell[d] < bounds[d].begin || cell[d] >= bounds[d].end; };
      if (!is_beyond()) continue;
      const Boundary boundary = beyond(state, d, cell[d] >= bounds[d].end);
      const BoundaryKind kind = kind_of(boundary);
      result.is_outside = result.is_outside || kind == BoundaryKind::none;
      if (fixed || result.is_outside) continue;
      if (kind == BoundaryKind::fixed) {
        std::memcpy(&fixed.emplace(0), FixedElement(state, fixed_value_of(boundary), is_negated).bytes(),
                    state.element.bytes);
        continue;
      }
      for (; is_beyond(); is_negated = is_negated != is_odd(kind)) cell[d] = folded_in(cell[d], bounds[d], kind);
    }
    if (fixed || result.is_outside) {
      result.bits = fixed.value_or(0);
    } else {
      const std::vector<std::byte>& source = (is_current ? copies_ : before_)[node.a];
      std::memcpy(&result.bits, &source.at(maps_[node.a].offset(cell) * state.element.bytes), state.element.bytes);
      if (is_negated) result.bits = negated_bits(node.type, result.bits);
    }
    return result;
  }

  Interpreted evaluate(const StageGraph& graph, const Node& node, const Dims<Index>& cell) {
    if (node.operation == Operation::parameter) return {trace_->parameters[node.a]};
    if (node.operation == Operation::constant) return {node.bits};
    if (node.operation == Operation::read && trace_->is_temporary(node.a)) {
      Dims<Index> there = cell;
      for (int d = 0; d < there.size(); ++d) there[d] += graph.offsets[node.b][d];
      if (node.c != no_assignment) return values_[graph.assignments[node.c].value];
      return contains(domain_, there) ? temporary(node.a, there) : Interpreted{};
    }
    if (node.operation == Operation::read) return read(node, cell, graph.offsets[node.b]);
    if (node.operation == Operation::index) return {padded_bits(cell[node.a])};
    if (node.operation == Operation::step) return {padded_bits(step_)};
    Interpreted result = values_[node.a];
    if (node.operation == Operation::lookup) {
      const TableState& table = *trace_->tables[node.b];
      const std::size_t bytes = table.entries.size() / (table.size + 1);
      const std::uint64_t entry = std::exchange(result.bits, 0);
      if (entry < static_cast<std::uint64_t>(table.size))
        std::memcpy(&result.bits, &table.entries[entry * bytes], bytes);
      return result;
    }
    if (node.operation == Operation::source) {
      const SourceWords sources{static_cast<const std::uint64_t*>(entries_of(*trace_->tables[node.b]))};
      const auto bits_of = [&](auto value) {
        sources.evaluate(result.bits, 1, step_, &value);
        return padded_bits(value);
      };
      return {node.type == Number::f32 ? bits_of(0.0F) : bits_of(0.0)};
    }
    const Interpreted b = node.b < 0 ? Interpreted{} : values_[node.b];
    const Interpreted c = node.c < 0 ? Interpreted{} : values_[node.c];
    result.bits = compute_bits(node.operation, node.type, graph.nodes[node.a].type, result.bits, b.bits, c.bits);
    return result.and_of(b).and_of(c);
  }

  /// Beyond the arrays, a section goes on where it comes to their ends.
  [[nodiscard]] bool acts_on(const Dims<Index>& cell) const {
    for (int d = 0; d < cells_.section.size(); ++d) {
      const Index step = std::abs(cells_.section[d].step);
      Index index = cell[d];
      while (index < whole_[d].begin) index += step;
      while (index >= whole_[d].end) index -= step;
      if (!contains({cells_.section[d]}, {index})) return false;
    }
    return !cells_.colour || std::accumulate(cell.begin(), cell.end(), static_cast<Index>(*cells_.colour)) % 2 == 0;
  }

  /// As with `where`, a temporary that is written in part depends on the reads of both its values. Later reads in this
  /// stage take the value from the assignment, so only the last one counts.
  void assign_temporary(const StageGraph& graph, const Assignment& assignment, const Dims<Index>& cell) {
    if (&assignment != &graph.assignments[graph.last_assignment(assignment.target)]) return;
    bool is_whole = !cells_.colour;
    for (int d = 0; d < cells_.section.size(); ++d)
      is_whole = is_whole && std::abs(cells_.section[d].step) == 1 &&
                 clip(cells_.section[d], whole_[d]).count() == whole_[d].count();
    const Interpreted& value = values_[assignment.value];
    Interpreted& held = temporary(assignment.target, cell);
    const Interpreted chosen = acts_on(cell) ? value.and_of(held) : held.and_of(value);
    held = is_whole ? value : chosen;
  }

  [[nodiscard]] bool is_fed(const Interpreted& value, const Dims<Index>& cell) const {
    for (std::size_t k = 0; k < shapes_.size(); ++k) {
      if ((value.shapes >> k) % 2 == 1 && !contains(shapes_[k], cell)) return false;
    }
    return contains(value.shapes == 0 ? grid_.value_or(whole_) : whole_, cell);
  }

  void assign(const Assignment& assignment, const Dims<Index>& cell) {
    const Interpreted value =
        values_[assignment.value].and_of(values_[assignment.partner < 0 ? assignment.value : assignment.partner]);
    if (!contains(options_->section.box, cell) || !acts_on(cell)) return;
    if (value.is_outside && options_->border != Border::dst_zero) return;
    const std::uint64_t bits = value.is_outside ? 0 : value.bits;
    if (assignment.target < trace_->arrays) {
      const ArrayState& target = array(assignment.target);
      if (contains(target.distribution().bounds(), cell))
        std::memcpy(at(assignment.target, cell), &bits, target.element.bytes);
    } else if (feeds_ && is_fed(value, cell)) {
      const std::array<Range, 3> one{{{0, 1}, {0, 1}, {0, 1}}};
      alignas(double) const auto fed = std::bit_cast<std::array<std::byte, sizeof bits>>(bits);
      binding_->feeds.folds[assignment.target - trace_->arrays](
          {fed.data(), {}}, one.data(), binding_->feeds.reducer.reducer, {.origin = position_}, record_);
    }
  }

  void run_cell(const StageGraph& graph, const Dims<Index>& cell) {
    values_.clear();
    for (const Assignment& assignment : graph.assignments) {
      while (std::ssize(values_) < assignment.nodes_before)
        values_.push_back(evaluate(graph, graph.nodes[values_.size()], cell));
      trace_->is_temporary(assignment.target) ? assign_temporary(graph, assignment, cell) : assign(assignment, cell);
    }
  }

  const Trace* trace_;
  const Binding* binding_;
  const StencilOptions* options_;
  Box whole_;
  /// Where temporaries are computed.
  Box domain_;
  CellMap domain_map_;
  void* record_;
  std::vector<std::vector<std::byte>> copies_;
  /// Of the arrays that the stage writes, what they held before it.
  std::vector<std::vector<std::byte>> before_;
  std::vector<CellMap> maps_;
  /// The different bounds of the arrays, those of the first on the stencil's grid, and each array's bit.
  std::vector<Box> shapes_;
  std::optional<Box> grid_;
  std::vector<std::uint64_t> shape_bits_;
  std::vector<std::vector<Interpreted>> temporaries_;
  StageCells cells_;
  std::vector<Interpreted> values_;
  Index step_ = 0;
  std::uint64_t position_ = 0;
  bool feeds_ = false;
};

}  // namespace

void run_reference(const Trace& trace, const Binding& binding, const StencilOptions& options, const Box& whole,
                   void* record) {
  Interpreter interpreter(trace, binding, options, whole, record);
  for (Index done = 0; done < options.steps; ++done) interpreter.run_step(done);
  interpreter.store();
}

}  // namespace parterre::detail
