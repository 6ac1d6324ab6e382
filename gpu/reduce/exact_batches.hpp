// Turns a batch of terms on the CPU into a few doubles that have the same sum.
#pragma once

#include <array>
#include <parterre/index.hpp>

namespace parterre::detail {

/// A batch has a multiple of the first number of terms, and at most the second.
inline constexpr Index exact_step = 8;
inline constexpr Index exact_batch = 512;

struct BatchSum {
  /// Beyond so many, adding the terms one by one is faster.
  static constexpr int max_parts = 16;

  std::array<double, max_parts> parts;
  /// Negative if the terms span too much, or one is huge or not finite.
  int count;
};

/// Also fetches as many terms from `next` on into the cache, which need not exist.
void sum_batch(BatchSum& sum, const double* terms, Index count, const void* next);
void sum_batch(BatchSum& sum, const float* terms, Index count, const void* next);

/// A batch of columns has multiples of 4 rows and of exact_step columns, and at most so many rows and exact_batch
/// columns.
inline constexpr Index exact_rows = 64;

struct ColumnSums {
  /// So many neighbouring columns are summed together.
  static constexpr Index group = 4;

  /// One for each column, and from exact_batch on a second one.
  alignas(64) std::array<double, 2 * exact_batch> parts;
  /// Whether a group's terms span too much for that. Its parts are then 0.
  std::array<bool, exact_batch / group> is_left_out;
};

/// Also fetches four rows from `next` on.
void sum_columns(ColumnSums& sums, const double* terms, Index rows, Index columns, Index row_stride, const void* next);
void sum_columns(ColumnSums& sums, const float* terms, Index rows, Index columns, Index row_stride, const void* next);

}  // namespace parterre::detail
