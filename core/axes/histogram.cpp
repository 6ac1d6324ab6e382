#include <bit>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/axes/bins.hpp"
#include "core/axes/section_share.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

void check_bin_count(Index bins, bool has_weights) {
  // Every rank holds all bins, and an exact sum has 548 bytes.
  const Index most = Index{1} << (has_weights ? 18 : 24);
  if (bins >= 1 && bins <= most) return;
  misuse("a histogram", has_weights ? " with weights" : "", " was asked for ", counted(bins, "bin"),
         "; give from 1 to ", most, " with .bins, or one more with .edges");
}

void bin_on_device(const IntrinsicCall& call, Module& module, const BinnedCells& cells, const Bins& bins,
                   BinTotals& totals) {
  // So that a block's counts fit 32 bits.
  constexpr Index most_cells_per_thread = Index{1} << 22;
  constexpr Index stripe_bytes = Index{4} << 20;
  DeviceQueue& queue = call.queue();
  const Index threads =
      std::max(2 * call.device().info().limits.resident_threads, cells.loops.count(false) / most_cells_per_thread);
  const pt_walk walk = plan_walk(cells.loops, traits_of(cells.type).bytes, 1, threads);
  const LaunchShape shape = shape_for_walk(walk, call.device());
  const Column edges = call.column(std::ssize(bins.edges), sizeof(double));
  if (bins.scale == 0) queue.upload(edges.memory->at(), bins.edges.data(), edges.bytes());
  const auto launch = [&](const char* kernel, const auto&... rest) {
    queue.launch_with(module.kernel(kernel), shape, walk, cells.loops.memory, edges.memory->handle(), bins.count(),
                      bins.edges.front(), bins.edges.back(), bins.width, bins.scale, rest...);
  };
  const Column counts = call.zeros(bins.slots());
  const auto copies = std::bit_floor(static_cast<unsigned>(std::min(shared_histogram_slots / bins.slots(), 32)));
  launch("pt_count_cells", static_cast<int>(copies), counts.memory->handle());
  if (cells.weight_type) {
    const Index fitting = stripe_bytes / (bins.count() * Index{sizeof(ExactTotal)});
    const Index stripes = std::clamp<Index>(fitting, 1, std::min<Index>(shape.grid.x, 64));
    std::vector<ExactTotal> found(stripes * bins.count());
    const Column sums = call.column(std::ssize(found), sizeof(ExactTotal));
    queue.zero(sums.memory->at(), sums.bytes());
    launch("pt_weigh_cells", cells.weights, static_cast<int>(stripes), sums.memory->handle());
    call.read(found.data(), sums, 0, sums.count);
    for (std::size_t k = 0; k < found.size(); ++k) merge_exact(totals.sums[k % totals.sums.size()], found[k]);
  }
  std::vector<std::array<std::uint32_t, 2>> words(bins.slots());
  call.read(words.data(), counts, 0, counts.count);
  for (std::size_t k = 0; k < words.size(); ++k) totals.counts[k] = words[k][0] + (Index{words[k][1]} << 32);
}

/// Collective. The weights, where the cells lie.
ErasedSection beside_cells(const IntrinsicCall& call, const ErasedSection& weights, const ErasedSection& cells) {
  if (lie_together(weights, cells)) return weights;
  const ArrayState& array = *cells.array;
  ErasedSection moved{
      make_scratch(array.owner->nodes.context, array.group(), array.distribution(), weights.array->element).array,
      cells.box, cells.dropped};
  call.move(moved, weights);
  return moved;
}

/// Collective. Adds this rank's cells, which are not empty on all.
void bin_own_cells(const IntrinsicCall& call, Module* module, const ErasedSection& given, const ErasedSection* weights,
                   const Bins& bins, BinTotals& totals) {
  const ErasedSection source = in_blocks(call, given);
  const ErasedSection beside = weights != nullptr ? beside_cells(call, *weights, source) : source;
  const SectionShare share(source);
  const SectionShare other(beside);
  if (share.is_empty() || !source.array->distribution().has_first_copy(source.array->group().node())) return;
  BinnedCells cells{{share.memory, share.first, other.first},
                    source.array->element.number.value_or(Number::f64),
                    other.memory,
                    weights != nullptr ? weights->array->element.number : std::nullopt};
  for (const int d : share.order) cells.loops.nest({share.counts[d], share.strides[d], other.strides[d]});
  module != nullptr ? bin_on_device(call, *module, cells, bins, totals)
                    : bin_on_host(cells, bins, call.device().info().host_threads, totals);
}

}  // namespace

Bins::Bins(const HistogramOptions& options, bool has_weights) : edges(options.edges) {
  if (!edges.empty()) {
    if (options.bins != 0) misuse("a histogram got both .bins and .edges; give one of them");
    check_bin_count(std::ssize(edges) - 1, has_weights);
    for (std::size_t k = 1; k < edges.size(); ++k) {
      if (edges[k - 1] < edges[k]) continue;
      misuse("edge ", k, " of a histogram is ", edges[k], ", after ", edges[k - 1], "; give edges that rise");
    }
    return;
  }
  check_bin_count(options.bins, has_weights);
  const auto count = static_cast<double>(options.bins);
  width = (options.high - options.low) / count;
  if (!std::isfinite(width) || options.low >= options.high) {
    misuse("a histogram's bins go from ", options.low, " to ", options.high,
           "; give a .low that is below .high by a finite amount");
  }
  beyond = std::nextafter(options.high, HUGE_VAL);
  edges.resize(options.bins + 1, options.high);
  for (Index k = 0; k < options.bins; ++k)
    edges[k] = std::min(options.low + static_cast<double>(k) * width, options.high);
  if (width > std::max({std::abs(options.low), std::abs(options.high), 0x1p-900}) * 0x1p-40) scale = 1 / width;
}

Histogram histogram(const ErasedSection& cells, const ErasedSection* weights, const HistogramOptions& options) {
  std::vector<ErasedSection> operands{cells};
  if (weights != nullptr) operands.push_back(*weights);
  const Number type = cells.array->element.number.value_or(Number::f64);
  const std::optional<Number> weight_type = weights != nullptr ? weights->array->element.number : std::nullopt;
  std::unique_ptr<Bins> bins;
  BinTotals totals;
  const IntrinsicCall call("histogram", operands, [&] {
    if (weights != nullptr) check_same_shape("histogram", cells, *weights, "weights");
    cells.array->context().device->check_supports(Number::f64, "a histogram");
    bins = std::make_unique<Bins>(options, weights != nullptr);
    totals = {std::vector<Index>(bins->slots()), std::vector<ExactTotal>(weights != nullptr ? bins->count() : 0)};
    std::uint64_t all = static_cast<int>(type);
    for (const double edge : bins->edges) all = mix(all, std::bit_cast<std::uint64_t>(edge));
    return all;
  });
  call.group().check_member("histogram");
  Module* module = nullptr;
  if (!call.device().is_host()) {
    const std::string name = concat("Parterre's histogram of ", traits_of(type).device_name, ' ',
                                    weight_type ? traits_of(*weight_type).device_name : "");
    module = &call.group().library_module(name, [&] { return histogram_source(type, weight_type); });
  }
  return or_abort([&] {
    if (cell_count(cells.box) > 0) bin_own_cells(call, module, cells, weights, *bins, totals);
    call.group().communicator().sum(totals.counts);
    if (weights != nullptr) {
      call.group().all_reduce(std::as_writable_bytes(std::span(totals.sums)), [&](void* earlier, const void* later) {
        for (std::size_t k = 0; k < totals.sums.size(); ++k)
          merge_exact(static_cast<ExactTotal*>(earlier)[k], static_cast<const ExactTotal*>(later)[k]);
      });
    }
    const std::vector<Index>& counts = totals.counts;
    Histogram found{bins->edges,
                    {counts.begin() + 1, counts.end() - 2},
                    std::vector<double>(totals.sums.size()),
                    counts.front(),
                    counts[counts.size() - 2],
                    counts.back()};
    for (std::size_t k = 0; k < found.sums.size(); ++k) found.sums[k] = round_exact(totals.sums[k], {}, false);
    return found;
  });
}

}  // namespace parterre::detail
