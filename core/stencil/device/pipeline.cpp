#include "core/stencil/device/pipeline.hpp"

#include <numeric>

namespace parterre::detail {
namespace {

// A relocation to a free array swaps the cells that the two keep, through a buffer. This bounds their share.
constexpr Index cells_per_kept_cell = 8;
constexpr Index few_kept_cells = Index{1} << 18;

void add_tap(std::vector<Tap>& taps, int version, const Offsets& offsets) {
  if (std::ranges::none_of(taps, [&](const Tap& tap) { return tap.version == version && tap.offsets == offsets; }))
    taps.push_back({version, offsets});
}

void add_read_taps(std::vector<Tap>& taps, const Field& field, int version, const Offsets& offsets) {
  std::vector<std::vector<Index>> choices;
  for (int d = 0; d < offsets.size(); ++d) {
    choices.push_back({offsets[d]});
    for (const Reflection& reflection : reflections_of(field, d, offsets[d]))
      choices.back().push_back(reflection.offset);
  }
  for_each_choice(choices, [&](const Dims<const Index*>& chosen) {
    Offsets turned;
    for (const Index* offset : chosen) turned.push_back(*offset);
    add_tap(taps, version, turned);
  });
}

class Composer {
 public:
  Composer(const Program& program, const Fusion& fusion, int depth, bool has_shuffles)
      : program_(&program),
        fusion_(&fusion),
        leaves_all_right_(depth == 1),
        has_shuffles_(has_shuffles),
        held_(program.arrays()) {
    std::iota(held_.begin(), held_.end(), 0);
    for (const int storage : held_) pipeline.versions.push_back({storage});
  }

  void add_step(std::span<const ProbeRecorder> probes) {
    for (const Stage& stage : program_->stages) add_level(stage);
    for (int k = 0; k < std::ssize(probes); ++k) pipeline.probed.push_back({held_[probes[k].array()], k});
  }

  void find_needs() {
    const auto zeros = SideWidths::filled(program_->dimensions(), 0);
    for (int k = 0; k < program_->arrays(); ++k) {
      if (must_end_right(k) && version(held_[k]).level >= 0)
        pipeline.outputs.push_back({held_[k], version(held_[k]).storage});
    }
    for (const Pipeline::Output& output : pipeline.outputs) version(output.version).need = zeros;
    for (const Pipeline::Probed& probed : pipeline.probed) version(probed.version).need = zeros;
    pipeline.overlap = zeros;
    for (std::size_t k = pipeline.versions.size(); k-- > 0;) {
      const Version& reader = pipeline.versions[k];
      if (!reader.need) continue;
      const SideWidths own = *reader.need;
      for (int d = 0; d < own.size(); ++d) widen(pipeline.overlap[d], own[d]);
      for (const Tap& tap : reader.taps) {
        SideWidths need = version(tap.version).need.value_or(zeros);
        for (int d = 0; d < own.size(); ++d)
          widen(need[d], {own[d].low - tap.offsets[d], own[d].high + tap.offsets[d]});
        version(tap.version).need = need;
      }
    }
  }

  /// Other blocks recompute cells at any time, so a storage that they read there cannot be written.
  void place_outputs() {
    for (int argument = 0; argument < std::ssize(program_->arguments); ++argument) {
      const ArgumentShape& own = program_->arguments[argument];
      if (own.is_temporary) continue;
      const std::span loaded = std::span(pipeline.versions).subspan(own.first, own.count());
      const auto is_stored = [&](const Version& old) { return output_of(old.storage) != nullptr; };
      if (std::ranges::any_of(loaded,
                              [&](const Version& old) { return is_stored(old) && old.need && !is_zero(*old.need); })) {
        relocate(argument);
      } else {
        for (Version& old : loaded) old.is_overwritten = is_stored(old);
      }
    }
  }

  /// A plane is loaded one iteration before its first use, and so before the same plane is stored.
  void time_loads() {
    for (int storage = 0; storage < program_->arrays(); ++storage) version(storage).lag = unbounded.end;
    for (const Version& reader : pipeline.versions) {
      for (const Tap& tap : reader.taps) {
        Version& read = version(tap.version);
        if (reader.need && read.level < 0) read.lag = std::min(read.lag, reader.lag - tap.offsets[0] - 1);
      }
    }
    for (const Pipeline::Output& output : pipeline.outputs) {
      Version& old = version(output.storage);
      if (old.is_overwritten) old.lag = std::min(old.lag, version(output.version).lag - 1);
    }
    for (Version& reader : pipeline.versions) {
      if (reader.lag == unbounded.end) reader.lag = 0;
      for (const Tap& tap : reader.taps) {
        if (reader.need)
          version(tap.version).history = std::max(version(tap.version).history, pipeline.age(reader, tap));
      }
    }
  }

  Pipeline pipeline;

 private:
  Version& version(int number) { return pipeline.versions[number]; }

  [[nodiscard]] bool must_end_right(int array) const {
    return leaves_all_right_ ? !fusion_->is_spare(array) : fusion_->lifetime(array).is_live;
  }

  /// Null if the pass stores nothing of it.
  Pipeline::Output* output_of(int storage) {
    const auto found = std::ranges::find(
        pipeline.outputs, storage, [&](const Pipeline::Output& output) { return version(output.version).storage; });
    return found == pipeline.outputs.end() ? nullptr : &*found;
  }

  /// Whether the pass may write one argument to the storage of another.
  bool is_free_for(const ArgumentShape& own, const ArgumentShape& other) {
    if (leaves_all_right_ || other.is_temporary ||
        program_->fields[other.first].swap_group != program_->fields[own.first].swap_group)
      return false;
    for (int k = other.first; k < other.first + other.count(); ++k) {
      const Lifetime& lifetime = fusion_->lifetime(k);
      const Index cells = cell_count(program_->fields[k].bounds);
      if (lifetime.is_live || std::ranges::count(pipeline.outputs, k, &Pipeline::Output::storage) > 0 ||
          cells - cell_count(lifetime.written.value_or(Box{})) > std::max(cells / cells_per_kept_cell, few_kept_cells))
        return false;
    }
    return true;
  }

  /// The arrays of an argument share one storage, so those that the pass does not write are copied along.
  void relocate(int argument) {
    const ArgumentShape& own = program_->arguments[argument];
    const auto free =
        std::ranges::find_if(program_->arguments, [&](const ArgumentShape& other) { return is_free_for(own, other); });
    const bool is_in_scratch = free == program_->arguments.end();
    if (is_in_scratch) pipeline.scratch_arguments.push_back(argument);
    for (int storage = own.first; storage < own.first + own.count(); ++storage) {
      const int target = is_in_scratch ? storage : free->first + storage - own.first;
      if (!is_in_scratch) pipeline.relocations.emplace_back(storage, target);
      const auto holder = std::ranges::find(held_, storage, [&](int held) { return version(held).storage; });
      if (Pipeline::Output* output = output_of(storage)) {
        *output = {output->version, target, is_in_scratch};
      } else if (must_end_right(static_cast<int>(holder - held_.begin())) ||
                 (is_in_scratch && fusion_->keeps_cells(storage))) {
        pipeline.outputs.push_back({storage, target, is_in_scratch});
        version(storage).need = version(storage).need.value_or(SideWidths::filled(program_->dimensions(), 0));
      }
    }
  }

  void add_taps(std::vector<Tap>& taps, const Stage& stage, int number) const {
    const Assignment& assignment = stage.graph.assignments[number];
    for (const int used : stage.graph.dependencies({&assignment.value, 1})) {
      const Node& node = stage.graph.nodes[used];
      if (node.operation != Operation::read) continue;
      if (node.c == no_assignment) {
        add_read_taps(taps, program_->fields[node.a], held_[node.a], stage.graph.offsets[node.b]);
      } else if (node.a != assignment.target) {
        add_taps(taps, stage, node.c);
      }
    }
    if (assignment.previous != no_assignment) {
      add_taps(taps, stage, assignment.previous);
    } else if (!fusion_->lifetime(assignment.target).written) {
      add_tap(taps, held_[assignment.target], Offsets::filled(program_->dimensions(), 0));
    }
  }

  void add_level(const Stage& stage) {
    const int level = static_cast<int>(pipeline.inputs.size());
    const std::size_t first = pipeline.versions.size();
    pipeline.inputs.push_back(held_);
    std::vector<int> after = held_;
    Index lag = 0;
    for (int k = 0; k < program_->arrays(); ++k) {
      if (!stage.accesses[k].is_written) continue;
      Version made{version(held_[k]).storage, level, k};
      add_taps(made.taps, stage, stage.graph.last_assignment(k));
      for (const Tap& tap : made.taps) {
        // What travels through shared memory is published at the start of an iteration.
        const bool is_shared =
            (tap.offsets.size() == 3 && tap.offsets[1] != 0) || (!has_shuffles_ && tap.offsets.back() != 0);
        if (version(tap.version).level >= 0)
          lag = std::max(lag, version(tap.version).lag + tap.offsets[0] + (is_shared ? 1 : 0));
      }
      after[k] = static_cast<int>(pipeline.versions.size());
      pipeline.versions.push_back(std::move(made));
    }
    for (std::size_t number = first; number < pipeline.versions.size(); ++number) pipeline.versions[number].lag = lag;
    held_ = after;
    reorder(held_, stage.order);
  }

  const Program* program_;
  const Fusion* fusion_;
  bool leaves_all_right_;
  bool has_shuffles_;
  /// The version that each array has.
  std::vector<int> held_;
};

}  // namespace

std::variant<Pipeline, DepthLimit> compose(const Program& program, const Fusion& fusion,
                                           std::span<const ProbeRecorder> probes, int depth, bool has_shuffles) {
  if (program.dimensions() < 2 || program.dimensions() > 3)
    return DepthLimit{"this back end fuses in two and three dimensions only"};
  Composer composer(program, fusion, depth, has_shuffles);
  for (int step = 0; step < depth; ++step) composer.add_step(probes);
  composer.find_needs();
  if (composer.pipeline.outputs.empty()) return DepthLimit{"no step uses what an earlier one wrote"};
  composer.place_outputs();
  composer.time_loads();
  return std::move(composer.pipeline);
}

}  // namespace parterre::detail
