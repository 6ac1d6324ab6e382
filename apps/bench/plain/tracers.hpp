// The baseline for tracers, on the CPU. Every call is collective.
#pragma once

#include "bench/plain/baselines.hpp"

namespace plain {

/// In equal slabs of a periodic box, with linear interpolation. The velocity and the first positions are noise.
class Tracers {
 public:
  Tracers(const Machine& machine, const std::array<Index, 3>& extents, Index count);

  /// Fills the ghost cells, moves each tracer, and sends those that leave to the next slab.
  void step(double time);
  /// By counting, so that tracers in one row of cells follow each other.
  void sort();
  /// Of the positions.
  [[nodiscard]] std::uint64_t checksum() const;

 private:
  using Vector = std::array<double, 3>;
  struct Tracer {
    Vector position;
    Index id;
  };

  /// By global indices.
  [[nodiscard]] Vector& velocity(Index z, Index y, Index x) {
    return velocities_[((z - first_ + 1) * (extents_[1] + 2) + y + 1) * (extents_[2] + 2) + x + 1];
  }
  [[nodiscard]] int neighbour(int step) const { return (machine_.rank + machine_.ranks + step) % machine_.ranks; }
  void fill_ghosts();
  void advect(Vector& position, double time);

  Machine machine_;
  std::array<Index, 3> extents_;
  Index first_, last_;
  std::vector<Vector> velocities_;
  std::vector<Tracer> tracers_, sorted_;
  std::array<std::vector<Tracer>, 2> leaving_;
};

}  // namespace plain
