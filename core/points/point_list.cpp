#include "core/points/point_list.hpp"

#include <bit>
#include <numeric>

#include "comm/agreement.hpp"

namespace parterre::detail {
namespace {

constexpr Index point_word_bytes = sizeof(double);
// Lists of places have 32 bits.
constexpr Index max_points_on_a_rank = std::numeric_limits<int>::max();

int bits_of(Index number) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number))); }

}  // namespace

PointList::PointList(Group& group, int dimensions, Index rows)
    : group_(&group),
      context_(&group.context()),
      runner_(point_runner(group, dimensions)),
      dimensions_(dimensions),
      rows_(rows) {}

void PointList::reserve(Index count) {
  // The CPU's vectors may reach beyond the last point.
  constexpr Index spare = 16;
  if (count == 0 || count + spare <= capacity_) return;
  if (count > max_points_on_a_rank) {
    fail(Error::Kind::out_of_memory, "a rank would have ", count,
         " points, and can have 2^31 - 1; use more ranks, and cut the grid where the points are dense");
  }
  // With room for arrivals, and such that the rows fall into different cache sets.
  const Index capacity = round_up<Index>(count + count / 8, 512) + 3 * spare;
  Buffer words(*context_->device, capacity * rows_ * point_word_bytes);
  context_->queue->zero(words.at(), words.size());
  for (Index row = 0; row < rows_ && count_ > 0; ++row)
    context_->queue->copy_bytes(words.at(row * capacity * point_word_bytes), at(row), count_ * point_word_bytes);
  words_ = std::move(words);
  capacity_ = capacity;
}

Buffer PointList::take_words(Index count) const { return context_->work_pool->take(count * point_word_bytes); }

Buffer PointList::upload(std::span<const Index> places) const {
  Buffer on_device = take_words(std::ssize(places));
  if (places.empty()) return on_device;
  context_->queue->upload(on_device.at(), places.data(), places.size_bytes());
  context_->queue->finish();
  return on_device;
}

void PointList::copy(Index count, MemoryHandle to, const pt_point_words& to_words, MemoryHandle from,
                     const pt_point_words& from_words, const Buffer& places, Index rows) const {
  runner_.run(PT_POINT_KERNEL(ListKernels, pt_copy_points), count, static_cast<pt_ulong*>(to), to_words,
              static_cast<const pt_ulong*>(from), from_words, elements_of<pt_long>(places), rows);
}

std::vector<Index> PointList::find(FunctionRef<void(unsigned*)> run) const {
  if (count_ == 0) return {};
  DeviceQueue& queue = *context_->queue;
  const Buffer list = context_->work_pool->take((1 + count_) * sizeof(unsigned));
  queue.zero(list.at(), sizeof(unsigned));
  run(elements_of<unsigned>(list));
  unsigned length = 0;
  queue.download(&length, list.at(), sizeof length);
  queue.finish();
  std::vector<unsigned> places(length);
  if (length > 0) queue.download(places.data(), list.at(sizeof length), length * sizeof length);
  queue.finish();
  return {places.begin(), places.end()};
}

void PointList::read(void* words, std::span<const Index> places, Index row, Index rows) const {
  if (places.empty()) return;
  const Buffer packed = take_words(std::ssize(places) * rows);
  copy(std::ssize(places), packed.handle(), {0, rows, 1, -1}, words_.handle(), own_words(row, 0), upload(places), rows);
  context_->queue->download(words, packed.at(), places.size_bytes() * rows);
  context_->queue->finish();
}

PointRecords PointList::send(const PointRoutes& routes, FunctionRef<void(Index)> make_room) const {
  Communicator& communicator = group_->communicator();
  const std::vector<Index> receives = communicator.sparse_all_to_all(routes.counts);
  PointRecords arrivals{{}, std::reduce(receives.begin(), receives.end())};
  Buffer packed;
  Buffer on_device;
  agree(communicator, "points", [&] {
    make_room(arrivals.count);
    std::vector<Index> next(routes.counts.size());
    std::exclusive_scan(routes.counts.begin(), routes.counts.end(), next.begin(), Index{0});
    std::vector<Index> places(routes.entries.size());
    for (const auto& [node, place] : routes.entries) places[next[node]++] = place;
    on_device = upload(places);
    packed = take_words(std::ssize(places) * rows_);
    arrivals.words = take_words(arrivals.count * rows_);
    return 0;
  });
  copy(std::ssize(routes.entries), packed.handle(), {0, rows_, 1, -1}, words_.handle(), own_words(0, 0), on_device,
       rows_);

  std::vector<DeviceMessage> outgoing;
  std::vector<DeviceMessage> incoming;
  std::size_t sent = 0;
  std::size_t received = 0;
  for (int node = 0; node < std::ssize(receives); ++node) {
    const DeviceMessage out{node, packed.at(sent),
                            static_cast<std::size_t>(routes.counts[node] * rows_ * point_word_bytes)};
    const DeviceMessage in{node, arrivals.words.at(received),
                           static_cast<std::size_t>(receives[node] * rows_ * point_word_bytes)};
    if (node == group_->node() && out.bytes > 0) context_->queue->copy_bytes(in.start, out.start, out.bytes);
    if (node != group_->node() && out.bytes > 0) outgoing.push_back(out);
    if (node != group_->node() && in.bytes > 0) incoming.push_back(in);
    sent += out.bytes;
    received += in.bytes;
  }
  communicator.monitor().delivered_bytes += static_cast<Index>(received);
  communicator.begin_exchange();
  context_->dense_exchanger->exchange(communicator, outgoing, incoming);
  return arrivals;
}

/// Arrivals fill the gaps first. Points from the end fill those that are left.
void PointList::replace(std::span<const Index> gone, const PointRecords& arrivals) {
  const Index count = count_ - std::ssize(gone) + arrivals.count;
  std::vector<Index> places;
  std::vector<bool> is_gone_from_end(std::max<Index>(count_ - count, 0));
  for (const Index place : gone) {
    if (place < count) places.push_back(place);
    if (place >= count) is_gone_from_end[place - count] = true;
  }
  for (Index place = count_; place < count; ++place) places.push_back(place);
  const Index gaps = std::ssize(places);
  for (Index place = count; place < count_; ++place) {
    if (!is_gone_from_end[place - count]) places.push_back(place);
  }
  const Buffer on_device = upload(places);
  copy(arrivals.count, words_.handle(), own_words(0, 0), arrivals.words.handle(), {0, rows_, 1, -1}, on_device, rows_);
  copy(gaps - arrivals.count, words_.handle(), own_words(0, arrivals.count), words_.handle(), own_words(0, gaps),
       on_device, rows_);
  count_ = count;
}

Buffer PointList::all_places() const {
  Buffer places = take_words(count_);
  runner_.run(PT_POINT_KERNEL(ListKernels, pt_count_from), count_, elements_of<pt_long>(places), 0, 0);
  return places;
}

Buffer PointList::order_by_id(Index id_end) const {
  Buffer order = all_places();
  if (count_ < 2) return order;
  const Buffer ids = take_words(count_);
  context_->queue->copy_bytes(ids.at(), at(id_row()), count_ * point_word_bytes);
  context_->queue->sort_pairs(ids.handle(), order.handle(), count_, bits_of(id_end));
  return order;
}

Buffer PointList::order_by_cell(const pt_domain& domain, Index cells, Index id_end) const {
  const bool fits_one_key = id_end <= std::numeric_limits<Index>::max() / cells;
  Buffer order = fits_one_key ? all_places() : order_by_id(id_end);
  if (count_ < 2) return order;
  const Index ids = fits_one_key ? id_end : 0;
  const Buffer numbers = take_words(count_);
  with_point_kernels(dimensions_, [&]<class Kernels>(Kernels) {
    runner_.run(PT_POINT_KERNEL(Kernels, pt_number_cells), count_, elements_of<pt_long>(numbers), data(), capacity_,
                elements_of<pt_long>(order), domain, ids, id_row());
  });
  context_->queue->sort_pairs(numbers.handle(), order.handle(), count_, bits_of(cells * std::max<Index>(ids, 1)));
  return order;
}

void PointList::sort_by_cell(const pt_domain& domain, Index cells) {
  const Buffer order = order_by_cell(domain, cells, 0);
  const Buffer sorted = take_words(count_);
  for (Index row = 0; row < rows_; ++row) {
    take_row(sorted.handle(), row, order);
    context_->queue->copy_bytes(at(row), sorted.at(), count_ * point_word_bytes);
  }
}

void PointList::take_row(MemoryHandle to, Index row, const Buffer& order) const {
  copy(count_, to, {0, 1, 0, -1}, words_.handle(), own_words(row, 0), order, 1);
}

}  // namespace parterre::detail
