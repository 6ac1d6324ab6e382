// A rank's points on its device, and the ways in which they travel.
#pragma once

#include "core/points/kernels.hpp"

namespace parterre::detail {

/// Points that lie one after another, each with all its words.
struct PointRecords {
  Buffer words;
  Index count = 0;
};

/// Some of a list's points for each node in turn.
struct PointRoutes {
  explicit PointRoutes(int nodes) : counts(nodes) {}

  void add(int node, Index place) {
    entries.emplace_back(node, place);
    ++counts[node];
  }

  std::vector<std::pair<int, Index>> entries;
  std::vector<Index> counts;
};

/// As gpu/kernels/point_types.h describes it. The order of the points has no meaning.
class PointList {
 public:
  /// Collective.
  PointList(Group& group, int dimensions, Index rows);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index capacity() const { return capacity_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index id_row() const { return rows_ - 1; }
  template <class T = double>
  [[nodiscard]] T* data() const {
    return elements_of<T>(words_);
  }
  [[nodiscard]] DeviceBytes at(Index row, Index place = 0) const {
    return words_.at((row * capacity_ + place) * sizeof(double));
  }
  [[nodiscard]] const ItemRunner& runner() const { return runner_; }

  /// Keeps the points. Throws on this rank only.
  void reserve(Index count);
  /// Within the capacity. New points have any contents.
  void resize(Index count) { count_ = count; }

  /// Runs a kernel that fills a list, which `run` gets, and gives that list's places. Waits for the queue.
  [[nodiscard]] std::vector<Index> find(FunctionRef<void(unsigned*)> run) const;
  /// So many rows from `row` on, of the points at these places, point by point. Waits for the queue.
  template <class T>
  [[nodiscard]] std::vector<T> read(std::span<const Index> places, Index row, Index rows) const {
    std::vector<T> words(places.size() * rows);
    read(words.data(), places, row, rows);
    return words;
  }

  /// Collective. Sends copies of the points, and gives those that arrive. Throws on all ranks, and sends nothing,
  /// unless `make_room(arrivals)` and the buffers succeed on all.
  [[nodiscard]] PointRecords send(const PointRoutes& routes, FunctionRef<void(Index)> make_room) const;
  /// Removes the points at the places `gone`, and adds the arrivals, for which there is room.
  void replace(std::span<const Index> gone, const PointRecords& arrivals);

  /// The places of the points, in the order of their ids, which are below `id_end`.
  [[nodiscard]] Buffer order_by_id(Index id_end) const;
  /// The same in the order of their cells, in a grid of so many, and within a cell in that of their ids, unless
  /// `id_end` is 0.
  [[nodiscard]] Buffer order_by_cell(const pt_domain& domain, Index cells, Index id_end) const;
  /// Puts the points themselves in the order of their cells.
  void sort_by_cell(const pt_domain& domain, Index cells);
  /// Copies a row to a dense buffer, in such an order.
  void take_row(MemoryHandle to, Index row, const Buffer& order) const;

 private:
  void read(void* words, std::span<const Index> places, Index row, Index rows) const;
  [[nodiscard]] Buffer take_words(Index count) const;
  [[nodiscard]] Buffer all_places() const;
  [[nodiscard]] Buffer upload(std::span<const Index> places) const;
  [[nodiscard]] pt_point_words own_words(Index row, Index places) const {
    return {row * capacity_, 1, capacity_, places};
  }
  void copy(Index count, MemoryHandle to, const pt_point_words& to_words, MemoryHandle from,
            const pt_point_words& from_words, const Buffer& places, Index rows) const;

  Group* group_;
  Context* context_;
  ItemRunner runner_;
  int dimensions_;
  Index rows_;
  Buffer words_;
  Index capacity_ = 0;
  Index count_ = 0;
};

}  // namespace parterre::detail
