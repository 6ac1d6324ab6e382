// Stencils on the CPU: single steps, and the candidates. Those span a range of working sets, so that timing finds the
// one that suits the caches at hand.
#include <cmath>

#include "core/array/array_state.hpp"
#include "core/stencil/host/host_pass.hpp"
#include "gpu/discovery/topology.hpp"
#include "gpu/host/threads.hpp"

namespace parterre::detail {
namespace {

constexpr std::array host_depths{1, 2, 3, 4, 6, 8, 12, 16};
// The first guess. In two dimensions a plane is one row, so passes can be deeper.
constexpr int usual_depth = 8;
constexpr int usual_depth_in_2d = 16;
// The planes that a tile has in use take these multiples of the cache that it is meant for.
constexpr std::array working_set_scales{1.0, 0.5, 2.0, 0.25, 4.0, 0.125};
// Longer rows spread their set-up no better.
constexpr Index long_row_cells = 1024;
constexpr Index min_tile_side = 8;
// Added to the cost of a pass whose tiles are too thin for it.
constexpr double cost_of_thin_tiles = 10;
// A fused tile has so many planes for each one of a temporary that the next tile computes again.
constexpr Index planes_per_recomputed = 16;
// A sweep of fewer cells does not pay for its set-up.
constexpr Index min_sweep_cells = 4096;
// A block of columns that run along the last dimension.
constexpr Index swept_rows = 256;

class HostStep final : public StencilKernel {
 public:
  HostStep(const RunnerSetting& setting, std::vector<Index> tile, bool feeds)
      : program_(&setting.program),
        threads_(setting.context.device->info().host_threads),
        tile_(std::move(tile)),
        sweepers_(threads_, HostSweeper(setting.program, nullptr, feeds)) {
    for (const Stage& stage : program_->stages) interiors_.push_back(cells_without_messages(*program_, stage));
  }

  void run(StencilRun& run, int stage, Exchange& halo, bool overlaps) override {
    take_storages(run, storages_);
    const auto run_box = [&](const Box& box) {
      if (run.reduction != nullptr) run.reduction->prepare_threads(threads_);
      const auto run_tile = [&](int thread, const Box& tile) {
        void* const record = run.reduction != nullptr ? run.reduction->thread_record(thread) : nullptr;
        sweepers_[thread].run({&run, stage, run.steps_done, storages_.data(), record}, tile);
      };
      for_each_tile(to_patch(box), threads_, run_tile, tile_);
    };
    const Box cells = intersection(program_->owned, program_->stages[stage].extent);
    const Box interior = overlaps ? intersection(cells, interiors_[stage]) : Box::filled(cells.size(), {});
    if (!is_empty(interior)) run_box(interior);
    halo.wait();
    for_each_slab(cells, interior, run_box);
  }

  /// Threads share out blocks of columns, whose last planes stay in the cache.
  void sweep(StencilRun& run, int stage, const Box& cells) override {
    take_storages(run, storages_);
    const int dimension = program_->stages[stage].column.dimension;
    Box columns = cells;
    columns[dimension] = {0, 1};
    const Index most = std::min(dimension + 1 == cells.size() ? swept_rows : min_sweep_cells,
                                ceil_div<Index>(cell_count(columns), threads_));
    blocks_.clear();
    for_each_chunk(columns, most, [&](const Box& block) { blocks_.emplace_back(block)[dimension] = cells[dimension]; });
    share_out(std::ssize(blocks_), 1, threads_, [&](int thread, Index first, Index last) {
      for (Index k = first; k < last; ++k)
        sweepers_[thread].run({&run, stage, run.steps_done, storages_.data()}, blocks_[k]);
    });
  }

 private:
  const Program* program_;
  int threads_;
  std::vector<Index> tile_;
  /// One for each thread.
  std::vector<HostSweeper> sweepers_;
  /// For each stage, the cells that need no message.
  std::vector<Box> interiors_;
  std::vector<std::byte*> storages_;
  std::vector<Box> blocks_;
};

class HostRunner final : public StencilRunner {
 public:
  explicit HostRunner(const RunnerSetting& setting)
      : setting_(setting), skew_(HostPass::skew_of(setting.program, setting.fusion)) {}

  [[nodiscard]] std::span<const int> depths() const override { return host_depths; }
  [[nodiscard]] int closing_steps() const override { return 0; }
  [[nodiscard]] bool can_run(const StencilCandidate& /*candidate*/, bool /*feeds*/) const override { return true; }

  [[nodiscard]] Proposal propose(int depth, const StencilCandidate& forced, bool /*feeds*/) const override {
    Proposal proposal;
    const bool is_pass = depth != unfused;
    double cost = std::abs(std::log2((is_pass ? depth : setting_.fusion.least_depth() / 2.0) /
                                     (setting_.program.dimensions() == 2 ? usual_depth_in_2d : usual_depth)));
    const auto add = [&](const std::vector<Index>& tile) {
      const Index planes = forced.cells_per_thread > 0 ? forced.cells_per_thread : planes_for(tile);
      proposal.entries.push_back({{steps_at(depth), tile, is_pass ? static_cast<int>(planes) : 1}, cost});
      cost += 0.1;
    };
    if (!forced.tile.empty()) {
      add(forced.tile);
      return proposal;
    }
    // Without a tile, a single step has the strips of any loop. As on a device, cells_per_thread alone forces that.
    if (!is_pass) add({});
    if (!is_pass && (forced.cells_per_thread > 0 || setting_.program.dimensions() < 3)) return proposal;
    if (is_pass && is_thin(fitting_tile(depth, 1), depth)) cost += cost_of_thin_tiles;
    for (const double scale : working_set_scales) add(fitting_tile(depth, scale));
    return proposal;
  }

  std::unique_ptr<StencilKernel> make_kernel(const StencilCandidate& candidate, bool feeds) override {
    if (depth_of(candidate) == unfused) return std::make_unique<HostStep>(setting_, candidate.tile, feeds);
    Dims<Index> tile{candidate.cells_per_thread};
    for (const Index extent : candidate.tile) tile.push_back(extent);
    return std::make_unique<HostPass>(setting_, candidate.fuse, tile);
  }

  void record(const StencilRun& run) override {
    const Program& program = setting_.program;
    for (const ProbeRecorder& probes : setting_.probes) {
      probes.record(program.fields[probes.array()], run.binding.arrays[probes.array()].state->storage->address(),
                    program.owned, run.steps_done);
    }
  }

 private:
  /// How far the last stage of a pass lies behind the first.
  [[nodiscard]] Index lag_of(int depth, int dimension) const {
    return depth * std::ssize(setting_.program.stages) * skew_[dimension];
  }

  /// Whether most of what its last steps read comes from the tile before, and so from memory.
  [[nodiscard]] bool is_thin(const std::vector<Index>& tile, int depth) const {
    return !tile.empty() && tile[0] < std::min(2 * lag_of(depth, 1), setting_.program.typical_share(1));
  }

  /// A fused tile's extent in dimension 0. It is even, for the sweeps that take two rows at once.
  [[nodiscard]] Index planes_for(std::span<const Index> tile) const {
    if (tile.empty()) return 1;
    if (const Index side = HostPass::block_side(setting_.program, skew_, tile.subspan(1))) return side - side % 2;
    Index planes = min_sweep_cells;
    for (const Index extent : tile) planes = ceil_div(planes, std::min(extent, planes));
    return round_up<Index>(std::max({planes, skew_[0], planes_per_recomputed * setting_.program.recomputed(0)}), 2);
  }

  /// The tiles of a pass in three dimensions are for the third-level cache, and the others for the second. A virtual
  /// machine may see all of a cache that it shares, hence the bound.
  [[nodiscard]] Index working_bytes(int depth) const {
    const auto [second, third] = cache_sizes();
    return depth == unfused || setting_.program.dimensions() == 2 ? second : second + std::min(third / 2, 4 * second);
  }

  /// Dimension 1 gets what the later ones leave of the cache.
  [[nodiscard]] std::vector<Index> fitting_tile(int depth, double scale) const {
    const Program& program = setting_.program;
    const int last = program.dimensions() - 1;
    Index room = static_cast<Index>(scale * static_cast<double>(working_bytes(depth))) / program.cell_bytes();
    // The threads of a pass take neighbouring tiles of dimension 1.
    const Index team = depth != unfused ? setting_.context.device->info().host_threads : 1;
    std::vector<Index> tile(last, long_row_cells);
    room /= lag_of(depth, 0) + skew_[0] + (depth != unfused ? planes_for(tile) : skew_[0] + 1);
    for (int d = last; d > 0; --d) {
      const Index share = std::max<Index>(program.typical_share(d), 1);
      const Index lag = lag_of(depth, d);
      const Index extent = depth != unfused ? share + 2 * lag + 1 : share;
      const Index most = d == last && last > 1 ? long_row_cells : std::max(room - lag, min_tile_side);
      const auto count = round_up<Index>(ceil_div(extent, most), d == 1 ? team : 1);
      tile[d - 1] = std::max(ceil_div(extent, count), min_tile_side);
      room /= std::min(tile[d - 1] + lag, share);
    }
    return tile;
  }

  RunnerSetting setting_;
  Dims<Index> skew_;
};

}  // namespace

std::unique_ptr<StencilRunner> make_host_runner(const RunnerSetting& setting) {
  return std::make_unique<HostRunner>(setting);
}

}  // namespace parterre::detail
