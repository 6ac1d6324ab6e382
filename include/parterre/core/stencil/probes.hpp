#pragma once

#include <cstring>
#include <memory>
#include <parterre/core/array.hpp>
#include <vector>

namespace parterre {
namespace detail {

struct ProbeState;

std::shared_ptr<ProbeState> make_probes(std::shared_ptr<ArrayState> array, std::size_t count,
                                        FunctionRef<Dims<Index>(std::size_t)> cell);
std::vector<std::byte>& records_of(ProbeState& probes);
/// Calls `allocate`, which makes room for a copy of the records, and names the probes if that fails.
void allocate_values(const ProbeState& probes, FunctionRef<void()> allocate);

/// Probes of any type.
class AnyProbes {
 public:
  explicit AnyProbes(std::shared_ptr<ProbeState> state) : state_(std::move(state)) {}

  // Never left empty: moving one copies it.
  AnyProbes(const AnyProbes&) = default;
  AnyProbes& operator=(const AnyProbes&) = default;
  ~AnyProbes() = default;

  friend ProbeState& state_of(const AnyProbes& probes) { return *probes.state_; }

 private:
  std::shared_ptr<ProbeState> state_;
};

}  // namespace detail

/// Cells of an array whose values run_stencil records after every step, if its option `probes` lists this. They stay
/// with the array's name when storage is traded. Copies share their records.
template <class T>
class Probes : public detail::AnyProbes {
 public:
  /// Not collective, but every rank lists the same cells. Throws if one is out of range.
  template <int N>
  Probes(const Array<T, N>& array, const std::type_identity_t<std::vector<Point<N>>>& cells)
      : AnyProbes(detail::make_probes(state_of(array), cells.size(),
                                      [&](std::size_t k) { return detail::to_dims(cells[k]); })) {}

  /// One row for each step so far, of one value for each cell. Every rank has them all.
  [[nodiscard]] std::vector<T> values() const {
    const std::vector<std::byte>& records = detail::records_of(state_of(*this));
    std::vector<T> rows;
    detail::allocate_values(state_of(*this), [&] { rows = std::vector<T>(records.size() / sizeof(T)); });
    for (std::size_t k = 0; k < rows.size(); ++k) {
      T value;
      std::memcpy(&value, &records[k * sizeof(T)], sizeof(T));
      rows[k] = value;
    }
    return rows;
  }

  /// Forgets the steps so far.
  void clear() { detail::records_of(state_of(*this)).clear(); }
};

}  // namespace parterre
