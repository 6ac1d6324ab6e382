// Builds drawn templates, and looks into a rank's storage, shadows included, on any back end.
#pragma once

#include <cstring>
#include <parterre/core/array.hpp>
#include <string>
#include <vector>

#include "tests/support/draw.hpp"

namespace support {

/// A host copy of everything that a rank stores of an array, addressed by the formula of gtol and acc.
class Storage {
 public:
  template <class T, int N>
  explicit Storage(const parterre::Array<T, N>& array) : Storage(state_of(array)) {}

  template <class T>
  [[nodiscard]] T get(const Cell& cell) const {
    T value;
    std::memcpy(&value, &bytes_.at(offset(cell)), sizeof(T));
    return value;
  }

  template <class T>
  void set(const Cell& cell, const T& value) {
    std::memcpy(&bytes_.at(offset(cell)), &value, sizeof(T));
  }

  /// Copies this back to the device.
  void store() const;

 private:
  explicit Storage(std::shared_ptr<parterre::detail::ArrayState> array);
  [[nodiscard]] std::size_t offset(const Cell& cell) const;

  std::shared_ptr<parterre::detail::ArrayState> array_;
  std::vector<std::byte> bytes_;
};

/// "low shadow|owned cells|high shadow" on this rank; empty if it owns nothing.
std::string picture(const parterre::Array<int, 1>& array);

/// 0, 1, 2, ...
std::vector<int> counting(Index count);

/// An array with a(i) = i.
parterre::Array<int, 1> counting_array(const parterre::Template<1>& grid, const parterre::ArrayOptions& options);

template <int N>
parterre::Point<N> to_point(const Cell& cell) {
  return parterre::detail::to_point<N>({&cell.front(), &cell.back() + 1});
}

template <int N>
parterre::Template<N> make_template(const parterre::Runtime& runtime, const DrawnTemplate& drawn) {
  return {parterre::Nodes(runtime, drawn.node_grid), to_point<N>(drawn.extents), drawn.formats};
}

template <int N, class Sliceable>
auto section_of(Sliceable& sliceable, const std::vector<parterre::Range>& ranges) {
  return [&]<int... D>(std::integer_sequence<int, D...>) {
    return sliceable.section(ranges[D]...);
  }(std::make_integer_sequence<int, N>{});
}

std::vector<parterre::Range> draw_section(Draw& draw, const std::vector<Index>& extents);

/// Runs `trial` once per seed, on a drawn number of ranks, up to all of the job's.
void for_each_seed_on_ranks(int seeds, const std::function<void(const parterre::Runtime&, Draw&)>& trial);

}  // namespace support
