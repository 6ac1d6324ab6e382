#include "core/stencil/pass_shape.hpp"

#include <numeric>

#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr Index registers_per_multiprocessor = 65536;
constexpr Index max_thread_registers = 224;
constexpr Index registers_for_addresses = 30;
constexpr Index shared_bytes_of_opencl = Index{32} << 10;
constexpr int lanes_without_shuffles = 32;
constexpr Index max_forced_cells = 64;

// The time of an operation on doubles, in bytes of memory traffic. It fits the published rates of plain fused kernels
// on an H200 (see docs/performance.md), for which traffic and arithmetic add up.
constexpr double bytes_per_operation = 0.25;
constexpr double spill_penalty = 4;
constexpr double typical_planes = 128;

double operations_of(const Program& program) {
  double sum = 0;
  for (const Stage& stage : program.stages) {
    for (const Node& node : stage.graph.nodes) {
      if (node.operation < Operation::convert) continue;
      const bool is_function = node.operation > Operation::sqrt && node.operation != Operation::fma;
      const bool divides = node.operation == Operation::divide || node.operation == Operation::remainder ||
                           node.operation == Operation::sqrt;
      sum += (1 + (divides ? 9 : 0) + (is_function ? 29 : 0)) * (traits_of(node.type).bytes == 8 ? 1 : 0.5);
    }
  }
  return sum;
}

Index bytes_of_version(const Program& program, const Version& version) {
  return traits_of(program.fields[version.storage].type).bytes;
}

std::vector<PassShape> candidate_shapes(int dimensions, const PassLimits& limits) {
  const int lanes = limits.has_shuffles ? limits.warp_size : lanes_without_shuffles;
  std::vector<PassShape> shapes;
  for (const int width : {1, 2, 4, 8, 16}) {
    if (dimensions == 2) {
      for (int warps = 1; warps <= (limits.has_shuffles ? 1 : 8); warps *= 2)
        shapes.push_back({lanes * warps, 1, width, 1});
      continue;
    }
    for (const int threads : {256, 512}) {
      for (int rows = 1; rows <= 8 && width <= 4; rows *= 2) shapes.push_back({lanes, threads / lanes, width, rows});
    }
  }
  return shapes;
}

PassShape forced_shape(std::span<const Index> tile, const PassLimits& limits) {
  const int lanes = limits.has_shuffles ? limits.warp_size : lanes_without_shuffles;
  const Index width = std::min(ceil_div<Index>(tile.back(), lanes), max_forced_cells);
  const Index height = tile.size() == 2 ? tile.front() : 1;
  const Index rows = std::min(ceil_div<Index>(height, pt_block_size / lanes), max_forced_cells / width);
  return {lanes, static_cast<int>(std::min<Index>(ceil_div(height, rows), pt_block_size / lanes)),
          static_cast<int>(width), static_cast<int>(rows)};
}

}  // namespace

PassLimits pass_limits(const DeviceInfo& device) {
  if (device.backend == Backend::opencl) return {lanes_without_shuffles, pt_block_size, shared_bytes_of_opencl, false};
  return {static_cast<int>(device.limits.warp_size), static_cast<int>(device.limits.max_block_size), max_shared_bytes,
          true};
}

PassLayout::PassLayout(const Program& program, const Pipeline& pipeline, const PassShape& given,
                       const PassLimits& limits)
    : shape(given), published(pipeline.versions.size()), registers(registers_for_addresses) {
  const int cells = shape.width * shape.rows;
  Index widest = 4;
  std::set<std::tuple<int, ThreadCell, Index>> fetched;
  for (const Version& version : pipeline.versions) {
    if (!version.need) continue;
    const Index bytes = std::max<Index>(bytes_of_version(program, version), 4);
    widest = std::max(widest, bytes);
    vector = std::max(vector, std::gcd(shape.width, static_cast<int>(max_word_bytes / bytes)));
    registers += version.history * cells * bytes / 4;
    for (const Tap& tap : version.taps) {
      for (int cell = 0; cell < cells; ++cell) {
        const Index row = cell / shape.width + (tap.offsets.size() == 3 ? tap.offsets[1] : 0);
        const Index column = cell % shape.width + tap.offsets.back();
        const Index warps = floor_div(row, shape.rows);
        const Index lanes = floor_div(column, shape.width);
        const ThreadCell there{pipeline.age(version, tap), static_cast<int>(row - warps * shape.rows),
                               static_cast<int>(column - lanes * shape.width)};
        if (warps != 0 || lanes != 0) fetched.insert({tap.version, there, warps * shape.lanes + lanes});
        if (warps == 0 && (lanes == 0 || limits.has_shuffles)) continue;
        published[tap.version].insert(there);
        padding = std::max(padding, std::abs(warps * shape.lanes + lanes));
      }
    }
  }
  registers += cells * widest / 2;  // the plane on its way from one level to the next
  exchanges = std::ssize(fetched);
  std::set<Number> types;
  for (std::size_t k = 0; k < published.size(); ++k) {
    const Index bytes = bytes_of_version(program, pipeline.versions[k]);
    const bool is_new = !published[k].empty() && types.insert(program.fields[pipeline.versions[k].storage].type).second;
    exchanges += std::ssize(published[k]);
    shared_bytes += (std::ssize(published[k]) * shape.threads() + (is_new ? 2 * padding : 0)) * bytes;
  }
  alternates = shared_bytes > 0 && 2 * shared_bytes <= limits.shared_bytes;
  lay_out_tile(program, pipeline);
}

void PassLayout::lay_out_tile(const Program& program, const Pipeline& pipeline) {
  const int last = program.dimensions() - 1;
  for (int d = 0; d <= last; ++d) {
    const Index multiple = d == last ? vector : 1;
    tile.push_back(d == last ? shape.lanes * shape.width : shape.warps * shape.rows);
    lead.push_back(round_up(pipeline.overlap[d].low, multiple));
    core.push_back(tile[d] - lead[d] - round_up(pipeline.overlap[d].high, multiple));
  }
}

bool PassLayout::is_possible(const PassLimits& limits) const {
  return shape.threads() <= limits.max_threads && shared_bytes <= limits.shared_bytes &&
         std::all_of(core.begin() + 1, core.end(), [](Index cells) { return cells > 0; });
}

Index PassLayout::resident_blocks() const {
  return std::max<Index>(registers_per_multiprocessor / shape.threads() / std::min(registers, max_thread_registers), 1);
}

double cost_of_single_steps(const Program& program) {
  Index bytes = 0;
  for (const Stage& stage : program.stages) bytes += bytes_per_cell(program, stage);
  return std::max(static_cast<double>(bytes), bytes_per_operation * operations_of(program));
}

double cost_of_pass(const Program& program, const Pipeline& pipeline, const PassLayout& layout, int depth) {
  // Cells that are computed for each one that is stored.
  const double planes = std::min(typical_planes, static_cast<double>(program.typical_share(0)));
  double excess = 1 + static_cast<double>(pipeline.overlap[0].low + pipeline.overlap[0].high) / planes;
  for (int d = 1; d < program.dimensions(); ++d) {
    const Index share = program.typical_share(d);
    excess *= static_cast<double>(ceil_div(share, layout.core[d]) * layout.tile[d]) / static_cast<double>(share);
  }
  double bytes = 0;
  for (const Version& version : pipeline.versions) {
    if (version.need && version.level < 0) bytes += excess * static_cast<double>(bytes_of_version(program, version));
  }
  for (const Pipeline::Output& output : pipeline.outputs)
    bytes += static_cast<double>(bytes_of_version(program, pipeline.versions[output.version]));
  const double exchanges = static_cast<double>(layout.exchanges) / (layout.shape.width * layout.shape.rows * depth);
  return bytes / depth + excess * bytes_per_operation * (operations_of(program) + exchanges);
}

std::optional<PassShape> choose_shape(const Program& program, const Pipeline& pipeline, int depth,
                                      const PassLimits& limits, std::span<const Index> tile, bool may_spill) {
  std::optional<PassShape> best;
  double least = 0;
  for (const PassShape& shape :
       tile.empty() ? candidate_shapes(program.dimensions(), limits) : std::vector{forced_shape(tile, limits)}) {
    const PassLayout layout(program, pipeline, shape, limits);
    const Index available = std::min(max_thread_registers, registers_per_multiprocessor / shape.threads() - 8);
    const bool spills = layout.registers > available;
    if (!layout.is_possible(limits) || (spills && !may_spill)) continue;
    const double penalty =
        spills ? spill_penalty * static_cast<double>(layout.registers) / static_cast<double>(available) : 1;
    const double cost = cost_of_pass(program, pipeline, layout, depth) * penalty;
    if (best && cost >= least) continue;
    best = shape;
    least = cost;
  }
  return best;
}

}  // namespace parterre::detail
