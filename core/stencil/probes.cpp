#include "core/stencil/probes.hpp"

#include <cstring>
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/array/host_memory.hpp"
#include "templates/section.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t max_probe_boxes = 32;
constexpr std::size_t merged_bytes = std::size_t{16} << 20;
// Short calls keep their rows for the next one.
constexpr std::size_t max_kept_row_bytes = std::size_t{1} << 20;

std::string describe_probes(std::size_t count, const ArrayState& array) {
  return concat(counted(static_cast<Index>(count), "probe"), " of ", array.label);
}

std::vector<Index> list_of(const ProbeState& probes, std::span<const ProbeSites::Entry> entries) {
  const std::size_t per_box = std::max<std::size_t>(ceil_div(entries.size(), max_probe_boxes), 1);
  std::vector<Index> list{std::ssize(entries), static_cast<Index>(ceil_div(entries.size(), per_box))};
  for (const auto& [offset, column] : entries) list.insert(list.end(), {offset, column});
  for (std::size_t first = 0; first < entries.size(); first += per_box) {
    for (int d = 0; d < probes.cells.front().size(); ++d) {
      Range range;
      for (const ProbeSites::Entry& entry : entries.subspan(first, std::min(per_box, entries.size() - first)))
        range = bounding(range, {probes.cells[entry.column][d], probes.cells[entry.column][d] + 1});
      list.insert(list.end(), {range.begin, range.end});
    }
  }
  return list;
}

std::unique_ptr<ProbeSites> find_sites(const ProbeState& probes, const Field& field) {
  auto sites = std::make_unique<ProbeSites>();
  const Box owned = probes.array->distribution().owned_box(probes.array->group().node());
  for (Index column = 0; column < std::ssize(probes.cells); ++column) {
    const Dims<Index>& cell = probes.cells[column];
    if (contains(owned, cell)) sites->entries.push_back({field.map.offset(cell), column});
  }
  std::ranges::sort(sites->entries, {}, &ProbeSites::Entry::offset);
  const Context& context = probes.array->context();
  if (context.device->is_host()) return sites;
  const std::vector<Index> list = list_of(probes, sites->entries);
  sites->list = uploaded(*context.device, *context.queue, std::as_bytes(std::span(list)));
  return sites;
}

}  // namespace

std::shared_ptr<ProbeState> make_probes(std::shared_ptr<ArrayState> array, std::size_t count,
                                        FunctionRef<Dims<Index>(std::size_t)> cell) {
  std::vector<Dims<Index>> cells;
  allocate_on_host(
      static_cast<double>(count) * sizeof(Dims<Index>), [&] { cells.reserve(count); },
      [&] { return describe_probes(count, *array); }, "use fewer, or save a section of the array");
  std::uint64_t all = count;
  for (std::size_t k = 0; k < count; ++k)
    all = mix(all, resolve_index(cells.emplace_back(cell(k)), array->distribution().bounds(), array->label));
  return std::make_shared<ProbeState>(ProbeState{std::move(array), std::move(cells), all});
}

std::vector<std::byte>& records_of(ProbeState& probes) { return probes.records; }

void allocate_values(const ProbeState& probes, FunctionRef<void()> allocate) {
  allocate_on_host(
      static_cast<double>(probes.records.size()), allocate,
      [&] { return "the values() of " + describe_probes(probes.cells.size(), *probes.array); },
      "take the values and clear() them more often");
}

int position_of(const ProbeState& probes, std::span<const StencilArray> arrays) {
  const auto found = std::ranges::find(arrays, probes.array.get(), &StencilArray::state);
  return found == arrays.end() ? -1 : static_cast<int>(found - arrays.begin());
}

std::uint64_t fingerprint_of_cells(std::span<const AnyProbes> all) {
  std::uint64_t cells = 0;
  for (const AnyProbes& probes : all) cells = mix(cells, state_of(probes).fingerprint);
  return cells;
}

double bytes_of_rows(const ProbeState& probes, Index steps) {
  return static_cast<double>(steps) * static_cast<double>(std::ssize(probes.cells) * probes.array->element.bytes);
}

void reserve_records(ProbeState& probes, Index steps) {
  const auto held = static_cast<double>(probes.records.size());
  const double needed = held + bytes_of_rows(probes, steps);
  if (needed <= static_cast<double>(probes.records.capacity())) return;
  const double bytes = std::max(needed, 1.5 * held);
  allocate_on_host(
      bytes, [&] { probes.records.reserve(static_cast<std::size_t>(bytes)); },
      [&] {
        return concat("the records of ", describe_probes(probes.cells.size(), *probes.array), " after ",
                      counted(steps, "more step"));
      },
      "run fewer steps per call, and clear() the probes in between");
}

void ProbeRecorder::start(ProbeState& probes, const Field& field, Index steps) {
  probes_ = &probes;
  reserve_records(probes, steps);
  if (!probes.sites) probes.sites = find_sites(probes, field);
  if (entries().empty() || steps == 0) return;
  const Context& context = probes.array->context();
  const auto bytes = static_cast<std::size_t>(bytes_of_rows(probes, steps));
  try {
    probes.sites->rows.reserve(*context.device, bytes);
  } catch (const Error& error) {
    fail(error.kind(), "run_stencil has no room for ", counted(steps, "step"), " of ",
         describe_probes(probes.cells.size(), *probes.array), ": ", error.what(), "; run fewer steps per call");
  }
  context.queue->zero(probes.sites->rows.at(), bytes);
}

void ProbeRecorder::record(const Field& field, const std::byte* storage, const Box& box, Index row) const {
  const Box cut = intersection(box, field.stored);
  if (is_empty(cut)) return;
  Dims<Index> first;
  Dims<Index> last;
  for (const Range& range : cut) {
    first.push_back(range.begin);
    last.push_back(range.end - 1);
  }
  const Index end = field.map.offset(last);
  const Index bytes = probes_->array->element.bytes;
  const std::span all = entries();
  for (auto entry = std::ranges::lower_bound(all, field.map.offset(first), {}, &ProbeSites::Entry::offset);
       entry != all.end() && entry->offset <= end; ++entry) {
    if (!contains(cut, probes_->cells[entry->column])) continue;
    std::memcpy(probes_->sites->rows.address() + (row * columns_ + entry->column) * bytes,
                storage + entry->offset * bytes, bytes);
  }
}

void ProbeRecorder::finish(Group& group, Index steps) {
  ProbeState& probes = *std::exchange(probes_, nullptr);
  const auto bytes = static_cast<std::size_t>(bytes_of_rows(probes, steps));
  if (bytes == 0) return;
  probes.records.resize(probes.records.size() + bytes);
  const std::span added = std::span(probes.records).last(bytes);
  DeviceQueue& queue = *group.context().queue;
  Buffer& rows = probes.sites->rows;
  if (!probes.sites->entries.empty()) queue.download(added.data(), rows.at(), bytes);
  queue.finish();
  if (rows.size() > max_kept_row_bytes) rows = {};
  for (std::size_t at = 0; at < bytes; at += merged_bytes) {
    const std::size_t size = std::min(merged_bytes, bytes - at);
    group.all_reduce(added.subspan(at, size), [size](void* earlier, const void* later) {
      for (std::size_t k = 0; k < size; ++k)
        static_cast<std::byte*>(earlier)[k] |= static_cast<const std::byte*>(later)[k];
    });
  }
}

}  // namespace parterre::detail
