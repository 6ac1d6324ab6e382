// Sources and Receivers: lists of positions that every rank has, as weights of an array's cells.
#include <cstring>
#include <map>
#include <parterre/core/stencil/sources.hpp>

#include "core/array/boundary.hpp"
#include "core/points/tap_grid.hpp"
#include "core/stencil/probes.hpp"

namespace parterre::detail {

struct ReceiverWeights {
  struct Term {
    /// Among the probes.
    std::size_t column;
    double weight;
  };

  std::vector<std::vector<Term>> terms;
  /// What fixed boundaries give each.
  std::vector<double> constants;
};

namespace {

// Around an array, where a temporary or a larger array may ask for sources.
constexpr Index source_margin = 128;

struct WeightedCell {
  Dims<Index> cell;
  double weight;
};

/// The cells that one position is interpolated from.
struct PositionTaps {
  std::vector<WeightedCell> cells{};
  double constant = 0;
};

double fixed_number(const ArrayState& array, const Boundary& side) {
  const FixedElement value(array, fixed_value_of(side), false);
  const auto as = [&](auto number) -> double {
    std::memcpy(&number, value.bytes(), sizeof number);
    return number;
  };
  return array.element.number == Number::f32 ? as(0.0F) : as(0.0);
}

/// Within the array, or within a period of a dimension that wraps. Nothing if it is neither.
std::optional<double> allowed_coordinate(const pt_tap_axis& axis, double x) {
  const auto [low, high] = positions_of({axis.begin, axis.end});
  if (x - axis.offset >= low && x - axis.offset <= high) return x;
  if (axis.low != pt_wraps || !std::isfinite(x)) return std::nullopt;
  const double rest = std::fmod(x - low, high - low);
  return rest + (rest < 0 ? high : low);
}

/// A cell beyond the ends is traced back from the last dimension to the first, as in a stencil. No weight is 0.
PositionTaps taps_at(const char* call, const ArrayState& array, const pt_tap_grid& grid, int taps,
                     std::span<const double> all, std::size_t number) {
  const int dimensions = array.shadow.size();
  const std::span position = all.subspan(number * dimensions, dimensions);
  PositionTaps found{{{Dims<Index>::filled(dimensions, 0), 1}}};
  for (int d = dimensions - 1; d >= 0; --d) {
    const pt_tap_axis& axis = grid.axes[d];
    const std::optional<double> x = allowed_coordinate(axis, position[d]);
    if (!x) {
      misuse(call, " got ", describe_position(position), " as position ", number, ", which lies outside ", array.label,
             "; keep dimension ", d, " from ", static_cast<double>(axis.begin) - 0.5 + axis.offset, " to ",
             static_cast<double>(axis.end) - 0.5 + axis.offset);
    }
    std::array<double, 4> weights{};
    const Index first = pt_find_taps(axis, *x, taps, weights.data());
    std::vector<WeightedCell> grown;
    for (int k = 0; k < taps; ++k) {
      const Index index = pt_shown_index(axis, first + k, &weights.at(k));
      for (WeightedCell each : std::span(found.cells).first(weights.at(k) == 0 ? 0 : found.cells.size())) {
        each.cell[d] = index;
        each.weight *= weights.at(k);
        if (index >= axis.begin && index < axis.end) {
          grown.push_back(each);
        } else {
          found.constant +=
              each.weight * fixed_number(array, index < axis.begin ? array.boundary[d].low : array.boundary[d].high);
        }
      }
    }
    found.cells = std::move(grown);
  }
  return found;
}

std::uint64_t word_of_number(const std::byte* number, Index bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, number, bytes);
  return word;
}

/// Gives the origin and the strides of the keys.
SourceTable number_cells(const ArrayState& array) {
  const Box& bounds = array.distribution().bounds();
  SourceTable table{nullptr, 0, Dims<Index>::filled(bounds.size(), 0)};
  Index stride = 1;
  for (int d = bounds.size() - 1; d >= 0; stride *= bounds[d--].count() + 2 * source_margin) {
    table.strides[d] = stride;
    table.origin += (source_margin - bounds[d].begin) * stride;
  }
  return table;
}

/// To a table that has its keys. There are a few entries for each cell, and the last one is empty.
void append_directory(std::vector<std::uint64_t>& words) {
  const std::uint64_t cells = words[SourceWords::count];
  const std::uint64_t highest = cells > 0 ? words[SourceWords::keys + cells - 1] : 0;
  std::uint64_t shift = 0;
  while (highest >> shift > 2 * cells) ++shift;
  words[SourceWords::shift] = shift;
  words[SourceWords::directory] = words.size();
  words[SourceWords::last_entry] = (highest >> shift) + 1;
  for (std::uint64_t entry = 0, cell = 0; entry <= words[SourceWords::last_entry] + 1; ++entry) {
    while (cell < cells && words[SourceWords::keys + cell] >> shift < entry) ++cell;
    words.push_back(cell);
  }
}

}  // namespace

SourceTable make_sources(const ArrayState& array, std::span<const double> positions, std::size_t signals,
                         FunctionRef<std::span<const std::byte>(std::size_t)> signal,
                         const InterpolationOptions& options) {
  const pt_tap_grid grid = make_tap_grid("Sources", array, options);
  const std::size_t count = positions.size() / array.shadow.size();
  if (signals != 1 && signals != count) {
    misuse("Sources of ", array.label, " got ", counted(static_cast<Index>(signals), "signal"), " for ",
           counted(static_cast<Index>(count), "position"), "; give one for all or one for each");
  }
  SourceTable table = number_cells(array);
  // By key, the number of each source and its weight.
  std::map<std::uint64_t, std::vector<std::pair<std::size_t, double>>> cells;
  std::size_t terms = 0;
  for (std::size_t k = 0; k < count; ++k) {
    for (const auto& [cell, weight] : taps_at("Sources", array, grid, taps_of(options), positions, k).cells) {
      Index key = table.origin;
      for (int d = 0; d < cell.size(); ++d) key += cell[d] * table.strides[d];
      cells[key].emplace_back(signals == 1 ? 0 : k, weight);
      ++terms;
    }
  }

  const Index each = array.element.bytes;
  std::size_t next_term = SourceWords::keys + 2 * cells.size() + 1;
  std::vector<std::uint64_t> words(next_term + 3 * terms);
  std::vector<std::size_t> starts;
  for (std::size_t k = 0; k < signals; ++k) {
    starts.push_back(words.size());
    for (std::size_t at = 0; at < signal(k).size(); at += each) words.push_back(word_of_number(&signal(k)[at], each));
  }
  words[SourceWords::count] = cells.size();
  std::size_t place = SourceWords::keys;
  for (const auto& [key, weights] : cells) {
    for (const std::uint64_t run :
         {key >> SourceWords::run_bits, (key - SourceWords::max_lanes + 1) >> SourceWords::run_bits})
      words[run / 64 % SourceWords::filter_words] |= std::uint64_t{1} << run % 64;
    words[place] = key;
    words[place++ + cells.size()] = next_term;
    for (const auto& [source, weight] : weights) {
      words[next_term++] = starts[source];
      words[next_term++] = signal(source).size() / each;
      words[next_term++] = each == 4 ? padded_bits(static_cast<float>(weight)) : padded_bits(weight);
    }
  }
  words[place + cells.size()] = next_term;
  append_directory(words);
  table.state = make_table(Number::u64, words.data(), words.size());
  return table;
}

ErasedReceivers make_receivers(const std::shared_ptr<ArrayState>& array, std::span<const double> positions,
                               const InterpolationOptions& options) {
  const pt_tap_grid grid = make_tap_grid("Receivers", *array, options);
  auto weights = std::make_shared<ReceiverWeights>();
  std::vector<Dims<Index>> cells;
  std::map<std::vector<Index>, std::size_t> columns;
  for (std::size_t k = 0; k < positions.size() / array->shadow.size(); ++k) {
    const PositionTaps taps = taps_at("Receivers", *array, grid, taps_of(options), positions, k);
    weights->constants.push_back(taps.constant);
    weights->terms.emplace_back();
    for (const auto& [cell, weight] : taps.cells) {
      const auto [entry, is_new] = columns.emplace(std::vector(cell.begin(), cell.end()), cells.size());
      if (is_new) cells.push_back(cell);
      weights->terms.back().push_back({entry->second, weight});
    }
  }
  // Steps are counted by the records, so there has to be a probe.
  if (cells.empty() && !positions.empty()) {
    cells.emplace_back();
    for (const Range& range : array->distribution().bounds()) cells.back().push_back(range.begin);
  }
  return {make_probes(array, cells.size(), [&](std::size_t k) { return cells[k]; }), std::move(weights)};
}

void interpolate_records(const ProbeState& probes, const ReceiverWeights& weights,
                         FunctionRef<void*(std::size_t)> values) {
  const auto interpolate = [&]<class T>(T number) {
    const std::size_t steps = probes.cells.empty() ? 0 : probes.records.size() / sizeof(T) / probes.cells.size();
    T* next = nullptr;
    allocate_values(probes, [&] { next = static_cast<T*>(values(steps * weights.terms.size())); });
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t k = 0; k < weights.terms.size(); ++k) {
        double sum = weights.constants[k] != 0 ? weights.constants[k] : -0.0;  // which changes no term
        for (const auto& [column, weight] : weights.terms[k]) {
          std::memcpy(&number, &probes.records[(step * probes.cells.size() + column) * sizeof number], sizeof number);
          sum += weight * number;
        }
        *next++ = static_cast<T>(sum);
      }
    }
  };
  probes.array->element.number == Number::f32 ? interpolate(0.0F) : interpolate(0.0);
}

}  // namespace parterre::detail
