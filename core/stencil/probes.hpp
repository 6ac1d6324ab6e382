#pragma once

#include "core/stencil/analysis/program.hpp"

namespace parterre::detail {

class Group;

/// This rank's cells of one Probes, and what a call records at them: a row per step, with zeros for other ranks' cells.
struct ProbeSites {
  /// As in gpu/kernels/probe.h.
  struct Entry {
    /// Within the storage, in elements.
    Index offset;
    Index column;
  };

  /// In the order of the storage.
  std::vector<Entry> entries{};
  /// On a device: the counts of entries and of boxes, the entries, and the ranges of a few boxes that hold them all.
  Buffer list{};
  Buffer rows{};
};

/// Holds all memory that grows with the cells or the steps, so that none of it stays behind in a plan.
struct ProbeState {
  std::shared_ptr<ArrayState> array;
  std::vector<Dims<Index>> cells;
  std::uint64_t fingerprint = 0;
  std::vector<std::byte> records{};
  /// Null until the first call.
  std::unique_ptr<ProbeSites> sites{};
};

/// Of its array; -1 if that is not there.
int position_of(const ProbeState& probes, std::span<const StencilArray> arrays);
std::uint64_t fingerprint_of_cells(std::span<const AnyProbes> all);
/// What so many rows take.
double bytes_of_rows(const ProbeState& probes, Index steps);
/// Makes room for so many more records. Throws on this rank only.
void reserve_records(ProbeState& probes, Index steps);

/// A plan's means to record any Probes that have so many cells of one array.
class ProbeRecorder {
 public:
  ProbeRecorder(int array, Index columns) : array_(array), columns_(columns) {}

  [[nodiscard]] int array() const { return array_; }
  [[nodiscard]] Index columns() const { return columns_; }

  /// Allocates all that a call needs, and changes no record. Throws on this rank only.
  void start(ProbeState& probes, const Field& field, Index steps);

  // From start() to finish().

  [[nodiscard]] std::span<const ProbeSites::Entry> entries() const { return probes_->sites->entries; }
  [[nodiscard]] MemoryHandle list() const { return probes_->sites->list.handle(); }
  [[nodiscard]] MemoryHandle rows() const { return probes_->sites->rows.handle(); }
  /// On the CPU: records the cells that lie in `box`.
  void record(const Field& field, const std::byte* storage, const Box& box, Index row) const;
  /// Collective. Appends the rows to the records.
  void finish(Group& group, Index steps);

 private:
  int array_;
  Index columns_;
  ProbeState* probes_ = nullptr;
};

}  // namespace parterre::detail
