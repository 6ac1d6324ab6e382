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

}  // namespace parterre::detail
