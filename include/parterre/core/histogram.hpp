// Counts an array's cells by their values.
#pragma once

#include <parterre/core/component_array.hpp>
#include <parterre/math.hpp>
#include <vector>

namespace parterre {

/// The bins of a histogram: even ones, or those between the given edges.
struct HistogramOptions {
  /// How many even bins there are.
  Index bins = 0;
  /// Where the first of them starts.
  double low = 0;
  /// Where the last of them ends.
  double high = 1;
  /// In place of those three, the ascending edges of bins of any widths. The outer ones may be infinite.
  std::vector<double> edges{};
};

/// What histogram gives. Bin k has the values from edges[k] to below edges[k + 1], and the last bin its upper edge too.
struct Histogram {
  /// One more than there are bins.
  std::vector<double> edges;
  /// The number of cells in each bin.
  std::vector<Index> counts;
  /// With weights, their sum in each bin, as ExactSum<double> gives it. Otherwise empty.
  std::vector<double> sums;
  /// The number of cells below the first edge.
  Index below = 0;
  /// The number above the last edge.
  Index above = 0;
  /// The number of NaNs.
  Index nans = 0;
};

namespace detail {

/// `weights` may be null.
Histogram histogram(const ErasedSection& cells, const ErasedSection* weights, const HistogramOptions& options);

template <class Cells>
ErasedSection binned(const Cells& cells) {
  static_assert(is_real_number<CellType<Cells>>, "a histogram counts integers, bool, float or double");
  return readable(cells);
}

}  // namespace detail

/// Collective. Counts the cells of an Array or an ArraySection, each as a double, and gives every rank the result. That
/// is the same on any rank count and back end. Waits for the queue.
template <detail::Distributed Cells>
[[nodiscard]] Histogram histogram(const Cells& cells, const HistogramOptions& options) {
  return detail::histogram(detail::binned(cells), nullptr, options);
}

/// Collective. The same, and also sums `weights`, which have the shape of the cells, in each bin.
template <detail::Distributed Cells, detail::Distributed Weights>
[[nodiscard]] Histogram histogram(const Cells& cells, const Weights& weights, const HistogramOptions& options) {
  static_assert(detail::is_float_or_double<detail::CellType<Weights>>, "a histogram's weights are float or double");
  const detail::ErasedSection erased = detail::readable(weights);
  return detail::histogram(detail::binned(cells), &erased, options);
}

}  // namespace parterre
