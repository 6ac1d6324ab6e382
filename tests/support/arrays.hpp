// Builds drawn templates, and looks into a rank's storage, shadows included, on any back end.
#pragma once

#include <array>
#include <cstring>
#include <parterre/core/array.hpp>
#include <string>
#include <vector>

#include "tests/support/drawn_array.hpp"

namespace support {

/// A host copy of everything that a rank stores of an array, addressed by the formula of gtol and acc.
class Storage {
 public:
  template <class T, int N>
  explicit Storage(const parterre::Array<T, N>& array) : Storage(state_of(array)) {}
  explicit Storage(std::shared_ptr<parterre::detail::ArrayState> array);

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
  [[nodiscard]] std::size_t offset(const Cell& cell) const;

  std::shared_ptr<parterre::detail::ArrayState> array_;
  std::vector<std::byte> bytes_;
};

/// An element that is neither a number nor a power of two long.
using Triple = std::array<unsigned char, 3>;

template <class T>
T value_for(Index number) {
  if constexpr (std::is_same_v<T, Triple>) {
    return {static_cast<unsigned char>(number), static_cast<unsigned char>(number >> 8), 7};
  } else {
    return static_cast<T>(number);
  }
}

// Property tests draw the number of dimensions too, so they use the calls below the thin typed headers.
std::shared_ptr<parterre::detail::ArrayState> make_array(const parterre::Runtime& runtime, const DrawnArray& drawn,
                                                         const parterre::detail::ElementType& element,
                                                         parterre::ArrayOptions options = {});

/// A drawn array, and the serial copy of it that every rank keeps.
template <class T>
struct Twin {
  /// Element k starts as `first + k`.
  Twin(const parterre::Runtime& runtime, DrawnArray given, Index first = 0)
      : drawn(std::move(given)),
        array(make_array(runtime, drawn, parterre::detail::element_type<T>)),
        rank(runtime.rank()) {
    for (std::size_t k = drawn.cells().size(); k > 0; --k) serial.push_back(value_for<T>(first++));
    store();
  }

  /// Copies `serial` to the array.
  void store() const {
    Storage storage(array);
    for (const Cell& cell : drawn.owned_cells(rank)) storage.set(cell, serial[drawn.position(cell)]);
    storage.store();
  }

  /// How many of this rank's cells differ from `serial`.
  [[nodiscard]] int differences() const {
    const Storage storage(array);
    int count = 0;
    for (const Cell& cell : drawn.owned_cells(rank))
      count += storage.get<T>(cell) == serial[drawn.position(cell)] ? 0 : 1;
    return count;
  }

  [[nodiscard]] parterre::detail::ErasedSection whole() const { return {array, dims(drawn.bounds)}; }
  [[nodiscard]] parterre::detail::ErasedSection section(const DrawnSection& part) const {
    return {array, dims(part.ranges), part.dropped};
  }

  [[nodiscard]] std::vector<T> read(const DrawnSection& part) const {
    std::vector<T> values;
    for (const Cell& cell : cells_of(part.ranges)) values.push_back(serial[drawn.position(cell)]);
    return values;
  }

  /// To `serial`. One value fills the section.
  void write(const DrawnSection& part, const std::vector<T>& values) {
    std::size_t k = 0;
    for (const Cell& cell : cells_of(part.ranges))
      serial[drawn.position(cell)] = values.at(values.size() == 1 ? 0 : k++);
  }

  DrawnArray drawn;
  std::shared_ptr<parterre::detail::ArrayState> array;
  int rank;
  std::vector<T> serial;
};

/// A Twin with a drawn section of the given shape.
template <class T>
struct Operand : Twin<T> {
  Operand(const parterre::Runtime& runtime, Draw& draw, const std::vector<Index>& shape, Index first = 0)
      : Operand(runtime, draw, DrawnSection(draw, shape), first) {}

  [[nodiscard]] parterre::detail::ErasedSection erased() const { return this->section(part); }
  [[nodiscard]] std::vector<T> values() const { return this->read(part); }

  /// Sets the section in both copies to numbers from `low` to `high`.
  void randomise(Draw& draw, Index low, Index high) {
    std::vector<T> drawn_values = values();
    for (T& value : drawn_values) value = value_for<T>(draw.between(low, high));
    this->write(part, drawn_values);
    this->store();
  }

  DrawnSection part;

 private:
  Operand(const parterre::Runtime& runtime, Draw& draw, DrawnSection given, Index first)
      : Twin<T>(runtime, DrawnArray(draw, runtime.size(), given.bounds), first), part(std::move(given)) {}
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
