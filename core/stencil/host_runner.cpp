// Stencils on the CPU. A fused pass works in place, tile by tile. Each stage's tile lies a reach behind that of the
// stage before, so all that it reads is ready and in the cache, and nothing that it overwrites is still needed.
#include "core/array_state.hpp"
#include "core/stencil/host_sweeper.hpp"
#include "gpu/host/threads.hpp"
#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

// What the planes that a tile has in use may take.
constexpr Index tile_cache_bytes = Index{4} << 20;
constexpr Index min_tile_side = 8;
constexpr Index max_tile_row = 1024;
// A sweep of fewer cells does not pay for its set-up.
constexpr Index min_sweep_cells = 4096;

class HostRunner final : public StencilRunner {
 public:
  explicit HostRunner(const RunnerSetting& setting)
      : program_(&setting.program),
        fusion_(&setting.fusion),
        probes_(setting.probes),
        threads_(setting.context.device->info().host_threads),
        single_(threads_, HostSweeper(setting.program, nullptr)) {}

  FusionChoice choose(FusionChoice allowed, const StencilOptions& options) override {
    fused_.assign(threads_, HostSweeper(*program_, fusion_));
    skew_ = Dims<Index>::filled(program_->dimensions(), 0);
    for (int stage = 0; stage < std::ssize(program_->stages); ++stage) {
      for (int d = 0; d < skew_.size(); ++d)
        skew_[d] = std::max({skew_[d], fusion_->reach(stage)[d].low, fusion_->reach(stage)[d].high});
    }
    allowed.tile = options.tile.empty() ? fitting_tile(allowed.depth) : options.tile;
    tile_ = {1};
    for (const Index extent : allowed.tile) tile_.push_back(extent);
    if (options.tile.empty()) tile_[0] = ceil_div(min_sweep_cells, product(tile_));
    return allowed;
  }

  [[nodiscard]] int closing_steps() const override { return 0; }
  [[nodiscard]] bool has_pass(int depth) const override { return depth > 1; }
  std::string prepare_steps(bool /*feeds*/) override { return {}; }

  std::string prepare_pass(int depth) override {
    std::vector<Level>& levels = passes_[depth];
    levels.clear();
    auto reached = SideWidths::filled(program_->dimensions(), 0);
    for (const SideWidths& growth : fusion_->growth(depth)) {
      Level level{program_->owned, program_->owned};
      for (int d = 0; d < growth.size(); ++d) {
        level.cells[d] = meet(grown(program_->owned[d], growth[d]), fusion_->wraps(d) ? unbounded : program_->whole[d]);
        reached[d] = levels.empty() ? first_margin(d) : reached[d] + skew_[d];
        const Range inside = shrunk(program_->owned[d], reached[d]);
        level.early[d] = {fusion_->has_neighbour(d, false) ? inside.begin : level.cells[d].begin,
                          fusion_->has_neighbour(d, true) ? inside.end : level.cells[d].end};
      }
      levels.push_back(level);
    }
    return {};
  }

  void run_stage(const StencilRun& run, int stage, const Box& cells) override {
    take_storages(run, 1);
    if (run.reduction != nullptr) run.reduction->prepare_threads(threads_);
    for_each_tile(to_patch(cells), threads_, [&](int thread, const Box& tile) {
      void* const record = run.reduction != nullptr ? run.reduction->thread_record(thread) : nullptr;
      single_[thread].run({&run, stage, run.steps_done, storages_.front().data(), record}, tile);
    });
  }

  void record(const StencilRun& run) override {
    take_storages(run, 1);
    record_in(storages_.front(), program_->owned, run.steps_done);
  }

  std::span<const std::pair<int, int>> run_pass(const StencilRun& run, int depth, Exchange& halo,
                                                bool overlaps) override {
    const std::vector<Level>& levels = passes_.at(depth);
    if (!overlaps) halo.wait();
    if (is_empty(program_->owned)) return {};
    take_storages(run, levels.size() + 1);
    for (std::size_t level = 0; level < levels.size(); ++level) {
      storages_[level + 1] = storages_[level];
      reorder(storages_[level + 1], program_->stages[level % program_->stages.size()].order);
    }
    run_tiles(run, levels, overlaps ? Part::early : Part::whole);
    halo.wait();
    if (overlaps) run_tiles(run, levels, Part::late);
    return {};
  }

 private:
  /// One stage of one step.
  struct Level {
    Box cells;
    /// Those that need no message.
    Box early;
  };

  enum class Part : std::uint8_t { whole, early, late };

  /// Covers the reads of every stage, those of arrays that never change too.
  [[nodiscard]] Index first_margin(int d) const {
    Index margin = skew_[d];
    for (const Stage& stage : program_->stages) {
      for (const Use& use : stage.uses) margin = std::max({margin, use.reach[d].low, use.reach[d].high});
    }
    return margin;
  }

  [[nodiscard]] std::vector<Index> fitting_tile(int depth) const {
    const int dimensions = program_->dimensions();
    const Index levels = depth * std::ssize(program_->stages);
    Index bytes = 0;
    for (const Field& field : program_->fields) bytes += traits_of(field.type).bytes;
    Index room = tile_cache_bytes / std::max<Index>(bytes, 1) / ((levels + 1) * skew_[0] + 1);
    std::vector<Index> tile(dimensions - 1);
    for (int d = dimensions - 1; d > 0; --d) {
      const Index lag = levels * skew_[d];
      const Index extent = program_->typical_share(d) + 2 * lag + 1;
      const Index most = d == dimensions - 1 ? max_tile_row : std::max(room - lag, min_tile_side);
      // Threads take neighbouring tiles of dimension 1.
      const auto count = round_up<Index>(ceil_div(extent, most), d == 1 ? threads_ : 1);
      tile[d - 1] = std::max(ceil_div(extent, count), min_tile_side);
      room /= std::min(tile[d - 1] + lag, program_->typical_share(d));
    }
    return tile;
  }

  void take_storages(const StencilRun& run, std::size_t lists) {
    if (storages_.size() < lists) storages_.resize(lists);
    storages_.front().clear();
    for (const StencilArray& array : run.stencil.arrays) storages_.front().push_back(array.state->storage->address());
  }

  void record_in(const std::vector<std::byte*>& storages, const Box& cells, Index row) const {
    for (const ProbeRecorder& probes : probes_)
      probes.record(program_->fields[probes.array()], storages[probes.array()], cells, row);
  }

  /// A tile depends only on those that are nowhere further on. So threads take neighbouring columns of tiles, each one
  /// tile behind the one before.
  void run_tiles(const StencilRun& run, const std::vector<Level>& levels, Part part) {
    const Box& first = levels.front().cells;
    Dims<Index> tiles;
    for (int d = 0; d < first.size(); ++d)
      tiles.push_back(ceil_div(first[d].count() + (std::ssize(levels) - 1) * skew_[d], tile_[d]));
    const Index columns = product(tiles) / tiles[0];
    for (Index column = 0; column < columns; column += threads_) {
      const Index team = std::min<Index>(threads_, columns - column);
      for (Index front = 0; front < tiles[0] + team - 1; ++front) {
        share_out(team, 1, threads_, [&](int thread, Index /*first*/, Index /*last*/) {
          if (front < thread || front - thread >= tiles[0]) return;
          Box tile = first;
          Index rest = column + thread;
          for (int d = tile.size() - 1; d >= 0; rest /= tiles[d--]) {
            tile[d].begin += (d == 0 ? front - thread : rest % tiles[d]) * tile_[d];
            tile[d].end = tile[d].begin + tile_[d];
          }
          run_tile_levels(run, levels, part, tile, fused_[thread]);
        });
      }
    }
  }

  void run_tile_levels(const StencilRun& run, const std::vector<Level>& levels, Part part, Box tile,
                       HostSweeper& sweeper) const {
    const int stages = static_cast<int>(program_->stages.size());
    for (int level = 0; level < std::ssize(levels); ++level) {
      const Index step = run.steps_done + level / stages;
      const auto run_box = [&](const Box& cells) {
        sweeper.run({&run, level % stages, step, storages_[level].data()}, cells);
        if (level % stages == stages - 1) record_in(storages_[level + 1], cells, step);
      };
      const Box cells = meet(tile, part == Part::early ? levels[level].early : levels[level].cells);
      if (part == Part::late) {
        for_each_slab(cells, levels[level].early, run_box);
      } else if (!is_empty(cells)) {
        run_box(cells);
      }
      for (int d = 0; d < tile.size(); ++d) tile[d] = shifted(tile[d], -skew_[d]);
    }
  }

  const Program* program_;
  const Fusion* fusion_;
  std::span<const ProbeRecorder> probes_;
  int threads_;
  // One for each thread.
  std::vector<HostSweeper> single_;
  std::vector<HostSweeper> fused_;
  Dims<Index> skew_;
  Dims<Index> tile_;
  std::map<int, std::vector<Level>> passes_;
  /// Before each level, the storage of each array.
  std::vector<std::vector<std::byte*>> storages_;
};

}  // namespace

std::unique_ptr<StencilRunner> make_host_runner(const RunnerSetting& setting) {
  return std::make_unique<HostRunner>(setting);
}

}  // namespace parterre::detail
