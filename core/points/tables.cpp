// Points as distributed tables with a row for each, in the order of the ids: to insert them, to copy them out, and in
// files.
#include <numeric>

#include "comm/job.hpp"
#include "core/io/contents.hpp"
#include "core/move/gmove.hpp"
#include "core/points/points_state.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

constexpr Index points_file_version = 1;

/// A work array of `rows` entries, or with `columns` of so many rows, of which each node has `counts[node]`.
ErasedSection make_point_table(const PointsState& points, std::vector<Index> counts, const ElementType& element,
                               Index columns = 0) {
  const Index rows = std::reduce(counts.begin(), counts.end());
  if (rows == 0) counts.front() = 1;
  const Dims<Index> extents =
      columns > 0 ? Dims<Index>{std::max<Index>(rows, 1), columns} : Dims<Index>{std::max<Index>(rows, 1)};
  const std::array formats{gblock(std::move(counts)), whole()};
  ErasedSection table =
      make_scratch(points.grid->nodes.context, points.group(),
                   {extents, std::span(formats).first(extents.size()), {points.group().members().size()}}, element);
  table.box[0] = {0, rows};
  return table;
}

ErasedSection make_list(const PointsState& points, const std::vector<Index>& counts, bool has_ids) {
  return make_point_table(points, counts, has_ids ? element_type<Index> : element_type<double>);
}

std::vector<Index> even_counts(const PointsState& points, Index rows) {
  const Index nodes = points.group().members().size();
  std::vector<Index> counts(nodes, rows / nodes);
  for (Index node = 0; node < rows % nodes; ++node) ++counts[node];
  return counts;
}

/// One column of a section whose shape has two dimensions. One with a single dimension is its own column.
ErasedSection column_of(ErasedSection table, Index column) {
  if (shape_of(table).size() == 1) return table;
  int last = table.box.size() - 1;
  while ((table.dropped >> last) % 2 == 1) --last;
  table.box[last] = subrange(table.box[last], column, column + 1);
  table.dropped |= 1U << last;
  return table;
}

/// Its rows and columns. Throws unless it has a position in each row, and at most the values after that.
std::pair<Index, Index> checked_table_shape(const char* call, const PointsState& points, const ErasedSection& table) {
  const Dims<Index> shape = shape_of(table);
  const Index columns = shape.size() == 2 ? shape[1] : 1;
  if (&table.array->group() != &points.group())
    misuse(call, " got ", table.array->label, ", which lies on other ranks than ", points.label,
           "; create it on the same nodes");
  if (shape.empty() || shape.size() > 2 || columns < points.dimensions() ||
      columns > points.dimensions() + points.values()) {
    misuse(call, " got ", table.array->label, " with the shape ", describe_shape(shape), "; give a row for each of ",
           points.label, ", with ", counted(points.dimensions(), "coordinate"), " and up to ",
           counted(points.values(), "value"));
  }
  return {shape[0], columns};
}

/// Collective. Adds `rows` points, spread evenly, and then sends them to their owners. `fill(row, list)` is collective,
/// and tells whether it has filled a work array with that row of theirs. After an error, none is added.
void add_points(PointsState& points, const char* call, Index rows,
                FunctionRef<bool(Index, const ErasedSection&)> fill) {
  if (rows == 0) return;
  Group& group = points.group();
  PointList& list = points.list();
  DeviceQueue& queue = *group.context().queue;
  const std::vector<Index> counts = even_counts(points, rows);
  const Index own = counts[group.node()];
  const Index before = list.count();
  std::array<ErasedSection, 2> lists;
  group.agree(concat("arguments to ", call), [&] {
    list.reserve(before + own);
    lists = {make_list(points, counts, false), make_list(points, counts, true)};
    return rows;
  });
  const Index first_id = points.next_id + std::reduce(counts.begin(), counts.begin() + group.node());
  for (Index row = 0; row < list.rows(); ++row) {
    const ErasedSection& filled = lists.at(row == list.id_row() ? 1 : 0);
    const bool is_filled = fill(row, filled);
    if (own == 0) continue;
    if (is_filled) {
      queue.copy_bytes(list.at(row, before), filled.array->storage->at(), own * sizeof(double));
    } else if (row == list.id_row()) {
      list.runner().run(PT_POINT_KERNEL(ListKernels, pt_count_from), own, list.data<pt_long>(),
                        row * list.capacity() + before, first_id);
    } else {
      queue.zero(list.at(row, before), own * sizeof(double));
    }
  }
  list.resize(before + own);
  points.disorder += 4 * static_cast<double>(rows) / static_cast<double>(points.total + rows);
  const bool was_settled = points.is_settled;
  try {
    migrate(points, call);
  } catch (const Error&) {
    list.resize(before);
    points.is_settled = was_settled;
    throw;
  }
  points.next_id += rows;
}

/// Copies of the points, of which each node has a run in the order of the ids.
class SortedPoints {
 public:
  /// Collective.
  explicit SortedPoints(const PointsState& points)
      : points_(&points), list_(points.group(), points.dimensions(), points.list().rows()) {
    const PointList& own = points.list();
    const int nodes = points.group().members().size();
    const PointRoutes routes = or_abort([&] {
      PointRoutes by_id(nodes);
      std::vector<Index> places(own.count());
      std::iota(places.begin(), places.end(), 0);
      const std::vector<Index> ids = own.read<Index>(places, own.id_row(), 1);
      for (const Index place : places)
        by_id.add(static_cast<int>(ids[place] / ceil_div<Index>(points.next_id, nodes)), place);
      return by_id;
    });
    const PointRecords arrivals = own.send(routes, [&](Index count) { list_.reserve(count); });
    or_abort([&] {
      list_.replace({}, arrivals);
      order_ = list_.order_by_id(points.next_id);
    });
    counts_.resize(nodes);
    counts_[points.group().node()] = list_.count();
    points.group().communicator().sum(counts_);
  }

  /// One row of their words, as a work array.
  [[nodiscard]] ErasedSection row(Index number) const {
    return or_abort([&] {
      ErasedSection list = make_list(*points_, counts_, number == list_.id_row());
      list_.take_row(list.array->storage->handle(), number, order_);
      return list;
    });
  }

  /// Collective. Fills the first so many columns of a table.
  void copy_to(const ErasedSection& table, Index columns) const {
    for (Index k = 0; k < columns && points_->total > 0; ++k) move_once(points_->group(), column_of(table, k), row(k));
  }

  [[nodiscard]] const std::vector<Index>& counts() const { return counts_; }

 private:
  const PointsState* points_;
  PointList list_;
  Buffer order_;
  std::vector<Index> counts_;
};

/// Collective. Gives one more than the greatest id in a work array, and throws unless they ascend from 0 on.
Index end_of_ids(const PointsState& points, const ErasedSection& list, const std::string& path) {
  std::vector<Index> ids(
      list.array->storage->size() > 0 ? list.array->distribution().owned_box(points.group().node())[0].count() : 0);
  DeviceQueue& queue = *points.group().context().queue;
  if (!ids.empty()) queue.download(ids.data(), list.array->storage->at(), ids.size() * sizeof(Index));
  queue.finish();
  struct Run {
    Index first = -1;
    Index last = -1;
    bool ascends = true;
  } run;
  if (!ids.empty())
    run = {ids.front(), ids.back(),
           ids.front() >= 0 && ids.back() < max_cells &&
               std::ranges::adjacent_find(ids, std::greater_equal{}) == ids.end()};
  points.group().all_reduce(bytes_of(run), [](void* earlier, const void* later) {
    auto& one = *static_cast<Run*>(earlier);
    const auto& other = *static_cast<const Run*>(later);
    one = {one.first < 0 ? other.first : one.first, std::max(one.last, other.last),
           one.ascends && other.ascends && (other.first < 0 || other.first > one.last)};
  });
  if (!run.ascends)
    misuse("cannot read \"", path,
           "\": its ids do not ascend from 0 or more; sort the points by id, or leave that array out");
  return run.last + 1;
}

}  // namespace

void insert_points(PointsState& points, const ErasedSection& table) {
  if (!points.own) return;
  const PointsCall call("Points::insert", points);
  std::pair<Index, Index> shape;
  points.group().agree("arguments to Points::insert", [&] {
    shape = checked_table_shape("Points::insert", points, table);
    return fingerprint(table);
  });
  add_points(points, "Points::insert", shape.first, [&](Index row, const ErasedSection& list) {
    if (row < shape.second) move_once(points.group(), list, column_of(table, row));
    return row < shape.second;
  });
}

void insert_points(PointsState& points, std::span<const double> positions) {
  if (!points.own) return;
  const PointsCall call("Points::insert", points);
  points.group().agree("arguments to Points::insert", [&] {
    return hash_of({reinterpret_cast<const char*>(positions.data()), positions.size_bytes()});
  });
  const int dimensions = points.dimensions();
  DeviceQueue& queue = *points.group().context().queue;
  add_points(points, "Points::insert", std::ssize(positions) / dimensions, [&](Index row, const ErasedSection& list) {
    const Range own = list.array->distribution().owned_box(points.group().node())[0];
    if (row >= dimensions || own.empty()) return false;
    std::vector<double> coordinates(own.count());
    for (Index k = 0; k < own.count(); ++k) coordinates[k] = positions[own[k] * dimensions + row];
    queue.upload(list.array->storage->at(), coordinates.data(), coordinates.size() * sizeof(double));
    queue.finish();
    return true;
  });
}

void copy_points(const PointsState& points, const ErasedSection& table, const ErasedSection* ids) {
  if (!points.own) return;
  const PointsCall call("Points::copy_to", points);
  std::pair<Index, Index> shape;
  points.group().agree("arguments to Points::copy_to", [&] {
    shape = checked_table_shape("Points::copy_to", points, table);
    const bool do_ids_fit =
        ids == nullptr || (shape_of(*ids) == Dims<Index>{points.total} && &ids->array->group() == &points.group());
    if (shape.first != points.total || !do_ids_fit) {
      misuse("Points::copy_to got ", (do_ids_fit ? table : *ids).array->label, " for ", points.total, " of ",
             points.label, "; give a row for each, on the same nodes");
    }
    return fingerprint_of(fingerprint(table), ids != nullptr ? fingerprint(*ids) : 0);
  });
  const SortedPoints sorted(points);
  sorted.copy_to(table, shape.second);
  if (ids != nullptr && points.total > 0) move_once(points.group(), *ids, sorted.row(points.list().id_row()));
}

void save_points(const std::string& path, const PointsState& points, const SaveOptions& options) {
  points.group().check_member("save");
  const PointsCall call("save", points);
  const SortedPoints sorted(points);
  const ErasedSection positions =
      or_abort([&] { return make_point_table(points, sorted.counts(), element_type<double>, points.dimensions()); });
  sorted.copy_to(positions, points.dimensions());
  std::vector<NamedSection> arrays{{"id", sorted.row(points.list().id_row()), {.dimensions = {"point"}}},
                                   {"position", positions, {.dimensions = {"point", "axis"}}}};
  for (Index k = 0; k < points.values(); ++k)
    arrays.push_back({points.options.values[k], sorted.row(points.dimensions() + k), {.dimensions = {"point"}}});
  SaveOptions all = options;
  all.attributes.insert(all.attributes.end(), {{"points_version", points_file_version}, {"next_id", points.next_id}});
  save(path, arrays, all);
}

void load_points(const std::string& path, PointsState& points, const LoadOptions& options) {
  points.group().check_member("load");
  const PointsCall call("load", points);
  const FileInfo file = file_info_on(points.group(), path);
  if (file.has_attribute("points_version") && file.attribute<Index>("points_version") > points_file_version)
    misuse("cannot read \"", path, "\": a newer Parterre wrote these points; use that release");
  const std::vector<Index>& shape = file.array("position").extents;
  const Index rows = shape.empty() ? 1 : shape.front();
  const bool has_ids = std::ranges::count(file.arrays, "id", &ArrayInfo::name) > 0;
  PointsState loaded{points.grid, points.options, points.label};
  loaded.own.emplace(points.group(), points.dimensions(), points.list().rows());
  ErasedSection positions;
  points.group().agree("arguments to load", [&] {
    positions = make_point_table(points, even_counts(points, rows), element_type<double>, points.dimensions());
    return 0;
  });
  load(path, std::array{NamedSection{"position", positions}}, options);
  Index next_id = file.has_attribute("next_id") ? std::clamp<Index>(file.attribute<Index>("next_id"), 0, max_cells) : 0;
  add_points(loaded, "load", rows, [&](Index row, const ErasedSection& list) {
    const Index value = row - points.dimensions();
    if (value < 0) move_once(points.group(), list, column_of(positions, row));
    if (value >= 0 && value < points.values())
      load(path, std::array{NamedSection{points.options.values[value], list}}, options);
    if (value < points.values() || !has_ids) return value < points.values();
    load(path, std::array{NamedSection{"id", list}}, options);
    next_id = std::max(next_id, end_of_ids(points, list, path));
    return true;
  });
  loaded.next_id = std::max(loaded.next_id, next_id);
  points = std::move(loaded);
}

}  // namespace parterre::detail
