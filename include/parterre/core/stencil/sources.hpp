// Sources and receivers between the cells of a stencil's arrays.
#pragma once

#include <parterre/core/interpolation.hpp>
#include <parterre/core/stencil/arguments.hpp>
#include <parterre/core/stencil/probes.hpp>
#include <parterre/core/stencil/table.hpp>

namespace parterre {
namespace detail {

/// The words of a table of sources. A cell is known by its key, which counts through the array and a margin around it.
/// gpu/kernels/sources.h reads the same on a device.
struct SourceWords {
  /// First comes a filter, with a bit for each run of keys that is set if a cell in or just after it has a source.
  static constexpr int run_bits = 5;
  static constexpr std::uint64_t filter_words = 1 << 14;
  /// The most cells that are asked for at once.
  static constexpr std::uint64_t max_lanes = 16;
  /// Then the number of cells, and a directory's shift, place and last entry. Entry k has the first cell whose shifted
  /// key is k or more.
  static constexpr std::uint64_t count = filter_words;
  static constexpr std::uint64_t shift = count + 1;
  static constexpr std::uint64_t directory = count + 2;
  static constexpr std::uint64_t last_entry = count + 3;
  /// Then the cells' keys in ascending order, and where the terms of each begin, with one more for the end. A term is
  /// the start and the length of a signal, and a weight.
  static constexpr std::uint64_t keys = count + 4;

  [[nodiscard]] PT_INLINE bool may_have(std::uint64_t key) const {
    const std::uint64_t run = key >> run_bits;
    return ((words[run / 64 % filter_words] >> run % 64) & 1) != 0;
  }

  /// Sets the `lanes` values from `key` on.
  template <class T>
  PT_INLINE void evaluate(std::uint64_t key, std::uint64_t lanes, Index step, T* values) const {
    for (std::uint64_t lane = 0; lane < lanes; ++lane) values[lane] = 0;
    const std::uint64_t cells = words[count];
    const std::uint64_t entry = words[directory] + std::min(key >> words[shift], words[last_entry]);
    std::uint64_t cell = words[entry];
    for (std::uint64_t end = words[entry + 1]; cell < end;) {
      const std::uint64_t middle = (cell + end) / 2;
      (words[keys + middle] < key ? cell : end) = words[keys + middle] < key ? middle + 1 : middle;
    }
    for (; cell < cells && words[keys + cell] - key < lanes; ++cell) {
      T sum = 0;
      PT_NO_UNROLL
      for (std::uint64_t term = words[keys + cells + cell]; term < words[keys + cells + cell + 1]; term += 3) {
        if (static_cast<std::uint64_t>(step) >= words[term + 1]) continue;
        sum += compute<Operation::multiply>(number<T>(term + 2), number<T>(words[term] + step));
      }
      values[words[keys + cell] - key] = sum;
    }
  }

  template <class T>
  [[nodiscard]] PT_INLINE T number(std::uint64_t place) const {
    T value;
    __builtin_memcpy(&value, &words[place], sizeof value);
    return value;
  }

  const std::uint64_t* words;
};

struct SourceTable {
  std::shared_ptr<const TableState> state;
  /// A key is `origin` plus each index times its stride.
  Index origin;
  Dims<Index> strides;
};

/// `signal(k)` gives one of the `signals` as bytes.
SourceTable make_sources(const ArrayState& array, std::span<const double> positions, std::size_t signals,
                         FunctionRef<std::span<const std::byte>(std::size_t)> signal,
                         const InterpolationOptions& options);
int trace_source(const TableState& table, int key, Number type);

struct ReceiverWeights;
struct ErasedReceivers {
  std::shared_ptr<ProbeState> probes;
  std::shared_ptr<const ReceiverWeights> weights;
};

ErasedReceivers make_receivers(const std::shared_ptr<ArrayState>& array, std::span<const double> positions,
                               const InterpolationOptions& options);
/// `values(count)` makes room for the values, and gives their address.
void interpolate_records(const ProbeState& probes, const ReceiverWeights& weights,
                         FunctionRef<void*(std::size_t)> values);

template <std::size_t N>
std::span<const double> coordinates_of(const std::vector<std::array<double, N>>& positions) {
  return {reinterpret_cast<const double*>(positions.data()), N * positions.size()};
}

}  // namespace detail

/// Signals that enter a stencil at any positions. Each is spread over the cells around it, as the adjoint of
/// interpolation. Every rank makes its own, with the same values. They never change, and are cheap to copy.
template <class T, int N>
class Sources {
  static_assert(std::is_floating_point_v<T> && detail::is_real_number<T>, "Sources are of float or double");

 public:
  /// Not collective. `array` gives the cells and their boundaries. `signals` has one for all positions, or one for
  /// each, with a value for each step from 0 on. Throws if a position lies outside the array.
  Sources(const Array<T, N>& array, const std::type_identity_t<std::vector<Position<N>>>& positions,
          const std::type_identity_t<std::vector<std::vector<T>>>& signals, const InterpolationOptions& options = {})
      : table_(detail::make_sources(
            *state_of(array), detail::coordinates_of(positions), signals.size(),
            [&](std::size_t k) { return std::as_bytes(std::span(signals[k])); }, options)),
        words_{static_cast<const std::uint64_t*>(detail::entries_of(*table_.state))} {}

  // Never left empty: moving one copies it.
  Sources(const Sources&) = default;
  Sources& operator=(const Sources&) = default;
  ~Sources() = default;

  /// In a kernel: what all sources give the cell at pt::step(), which is mostly 0. `cells` is any of the kernel's
  /// arrays that has all its dimensions.
  template <class U, class Access>
  [[nodiscard]] PT_INLINE auto at(const detail::ArrayArgument<U, N, Access>& cells) const {
    using Mode = typename Access::Mode;
    if constexpr (std::is_same_v<Mode, detail::Tracing>) {
      auto key = cells.index(N - 1) + table_.origin;
      for (int d = 0; d < N - 1; ++d) key += cells.index(d) * table_.strides[d];
      return detail::Value<T, Mode>(detail::trace_source(*table_.state, key.held, detail::number_of<T>()));
    } else {
      static_assert(Access::last == N - 1, "Sources have all the dimensions of the stencil");
      Index key = table_.origin + cells.access.first_index(N - 1);
      for (int d = 0; d < N - 1; ++d) key += cells.access.first_index(d) * table_.strides[d];
      return detail::Value<T, Mode>(values_from<Mode>(key));
    }
  }

 private:
  template <class Mode>
  [[nodiscard]] PT_INLINE typename Mode::template Held<T> values_from(Index key) const {
    if constexpr (std::is_same_v<Mode, detail::Computing>) {
      T value = 0;
      if (words_.may_have(key)) words_.evaluate(key, 1, detail::computed_step, &value);
      return value;
    } else {
      bool may_have = false;
      for (int row = 0; row < Mode::rows; ++row) may_have |= words_.may_have(key + row * table_.strides[0]);
      if (!may_have) [[likely]]
        return Mode::template number<detail::Operation::constant>(T{0});
      T values[Mode::rows][Mode::width];
      PT_NO_UNROLL
      for (int row = 0; row < Mode::rows; ++row)
        words_.evaluate(key + row * table_.strides[0], Mode::width, detail::computed_step, values[row]);
      return Mode::template load<T>([&](int row) PT_INLINE_LAMBDA { return &values[row][0]; });
    }
  }

  detail::SourceTable table_;
  detail::SourceWords words_;
};

/// Probes between the cells: run_stencil records the cells around each position, if its option `probes` lists this, and
/// values() interpolates them. Copies share their records.
template <class T>
class Receivers : public detail::AnyProbes {
  static_assert(std::is_floating_point_v<T> && detail::is_real_number<T>, "Receivers are of float or double");

 public:
  /// Not collective, but every rank lists the same positions. Throws if one lies outside the array.
  template <int N>
  Receivers(const Array<T, N>& array, const std::type_identity_t<std::vector<Position<N>>>& positions,
            const InterpolationOptions& options = {})
      : Receivers(detail::make_receivers(state_of(array), detail::coordinates_of(positions), options)) {}

  /// One row for each step so far, of one value for each position. Every rank has them all.
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> rows;
    detail::interpolate_records(state_of(*this), *weights_, [&](std::size_t count) -> void* {
      rows.resize(count);
      return rows.data();
    });
    return rows;
  }

  /// Forgets the steps so far.
  void clear() { detail::records_of(state_of(*this)).clear(); }

 private:
  explicit Receivers(const detail::ErasedReceivers& made) : AnyProbes(made.probes), weights_(made.weights) {}

  std::shared_ptr<const detail::ReceiverWeights> weights_;
};

}  // namespace parterre
