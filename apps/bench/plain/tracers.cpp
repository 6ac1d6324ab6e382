#include "bench/plain/tracers.hpp"

#include <numeric>

#include "bench/formulas.hpp"
#include "bench/plain/device.hpp"

namespace plain {

Tracers::Tracers(const Machine& machine, const std::array<Index, 3>& extents, Index count)
    : machine_(machine),
      extents_(extents),
      first_(extents[0] / machine.ranks * machine.rank),
      last_(first_ + extents[0] / machine.ranks),
      velocities_((last_ - first_ + 2) * (extents[1] + 2) * (extents[2] + 2)) {
  for (Index cell = first_ * extents[1] * extents[2]; cell < last_ * extents[1] * extents[2]; ++cell) {
    const double speed = noise(cell);
    velocity(cell / extents[2] / extents[1], cell / extents[2] % extents[1], cell % extents[2]) = {speed, 1 - speed,
                                                                                                   speed - 0.5};
  }
  for (Index id = 0; id < count; ++id) {
    Vector position{};
    for (int d = 0; d < 3; ++d) position[d] = noise(3 * id + d) * static_cast<double>(extents[d]) - 0.5;
    if (position[0] >= static_cast<double>(first_) - 0.5 && position[0] < static_cast<double>(last_) - 0.5)
      tracers_.push_back({position, id});
  }
}

void Tracers::fill_ghosts() {
  const auto [planes, rows, row] = extents_;
  for (Index z = first_; z < last_; ++z) {
    for (Index y = 0; y < rows; ++y) {
      velocity(z, y, -1) = velocity(z, y, row - 1);
      velocity(z, y, row) = velocity(z, y, 0);
    }
    std::copy_n(&velocity(z, rows - 1, -1), row + 2, &velocity(z, -1, -1));
    std::copy_n(&velocity(z, 0, -1), row + 2, &velocity(z, rows, -1));
  }
  const auto count = static_cast<int>(3 * (rows + 2) * (row + 2));
  for (const int side : {-1, 1}) {
    MPI_Sendrecv(&velocity(side < 0 ? first_ : last_ - 1, -1, -1), count, MPI_DOUBLE, neighbour(side), 0,
                 &velocity(side < 0 ? last_ : first_ - 1, -1, -1), count, MPI_DOUBLE, neighbour(-side), 0,
                 machine_.communicator, MPI_STATUS_IGNORE);
  }
}

inline void Tracers::advect(Vector& position, double time) {
  std::array<Index, 3> cell{};
  Vector f{};
  for (int d = 0; d < 3; ++d) {
    cell[d] = static_cast<Index>(std::floor(position[d]));
    f[d] = position[d] - static_cast<double>(cell[d]);
  }
  const Index row = extents_[2] + 2;
  const Index plane = row * (extents_[1] + 2);
  const Vector* const corner = &velocity(cell[0], cell[1], cell[2]);
  for (int d = 0; d < 3; ++d) {
    const auto on_line = [&](Index at) { return (1 - f[2]) * corner[at][d] + f[2] * corner[at + 1][d]; };
    const auto on_plane = [&](Index at) { return (1 - f[1]) * on_line(at) + f[1] * on_line(at + row); };
    position[d] += time * ((1 - f[0]) * on_plane(0) + f[0] * on_plane(plane));
  }
}

void Tracers::step(double time) {
  fill_ghosts();
  const double low = static_cast<double>(first_) - 0.5;
  const double high = static_cast<double>(last_) - 0.5;
  std::size_t kept = 0;
  for (Tracer tracer : tracers_) {
    advect(tracer.position, time);
    const double z = tracer.position[0];
    for (int d = 0; d < 3; ++d) {
      const auto period = static_cast<double>(extents_[d]);
      double& x = tracer.position[d];
      if (x < -0.5) x = (x + 0.5) + (period - 0.5);
      if (x >= period - 0.5) x = (x + 0.5 - period) - 0.5;
    }
    if (z < low || z >= high) {
      leaving_[z < low ? 0 : 1].push_back(tracer);
    } else {
      tracers_[kept++] = tracer;
    }
  }
  tracers_.resize(kept);
  for (const int side : {-1, 1}) {
    std::vector<Tracer>& leaving = leaving_[side < 0 ? 0 : 1];
    const auto sent = static_cast<int>(leaving.size() * sizeof(Tracer));
    int received = 0;
    MPI_Sendrecv(&sent, 1, MPI_INT, neighbour(side), 1, &received, 1, MPI_INT, neighbour(-side), 1,
                 machine_.communicator, MPI_STATUS_IGNORE);
    kept = tracers_.size();
    tracers_.resize(kept + received / sizeof(Tracer));
    MPI_Sendrecv(leaving.data(), sent, MPI_BYTE, neighbour(side), 2, tracers_.data() + kept, received, MPI_BYTE,
                 neighbour(-side), 2, machine_.communicator, MPI_STATUS_IGNORE);
    leaving.clear();
  }
}

void Tracers::sort() {
  const auto row_of = [&](const Tracer& tracer) {
    return (static_cast<Index>(tracer.position[0] + 1) - first_) * (extents_[1] + 1) +
           static_cast<Index>(tracer.position[1] + 1);
  };
  std::vector<Index> next((last_ - first_ + 1) * (extents_[1] + 1));
  for (const Tracer& tracer : tracers_) ++next[row_of(tracer)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  sorted_.resize(tracers_.size());
  for (const Tracer& tracer : tracers_) sorted_[next[row_of(tracer)]++] = tracer;
  tracers_.swap(sorted_);
}

std::uint64_t Tracers::checksum() const {
  std::uint64_t sum = 0;
  for (const Tracer& tracer : tracers_) {
    for (const double x : tracer.position) sum += std::bit_cast<std::uint64_t>(x);
  }
  return sum_over_ranks(machine_, sum);
}

}  // namespace plain
