// A pass over a batch rounds the terms to a grid that is so coarse that they add without error, and leaves the rests
// to the next (Rump, Ogita and Oishi, "Accurate floating-point summation"). The first pass guesses the grid, adds up
// the rests at once, and notes which bits the terms span. That shows whether its result is exact, as it mostly is.
#include "gpu/reduce/exact_batches.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <parterre/gpu/exact_sum.hpp>

#include "gpu/host/doubles.hpp"

namespace parterre::detail {
namespace {

using HalfWords = std::uint32_t __attribute__((vector_size(32)));

// Independent sums, so that no addition waits for the one before. More would not stay in registers.
constexpr int vectors_per_step = exact_step / doubles_per_vector;
// So many bits of a term leave room for the sum of a batch.
constexpr int bits_per_part = 53 - std::countr_zero(std::uint64_t{exact_batch});
constexpr int exponent_bias = 1023;

/// Every term is a multiple of 2^low, and below 2^high in size.
struct BitSpan {
  int low;
  int high;
};

/// Finds the span of terms of the type T from the upper halves of their doubles.
template <class T>
class SpanFinder {
 public:
  PT_INLINE void add(const Doubles& terms) {
    const DoubleBits sizes = reinterpret_cast<DoubleBits>(terms) + reinterpret_cast<DoubleBits>(terms);
    const auto upper = reinterpret_cast<HalfWords>(sizes);
    const auto lower = reinterpret_cast<HalfWords>(sizes - 1);  // so a zero is the largest of all
    most_ = most_ > upper ? most_ : upper;
    least_ = least_ < lower ? least_ : lower;
  }

  [[nodiscard]] PT_INLINE BitSpan span() const {
    const DoubleBits highs = reinterpret_cast<DoubleBits>(most_) >> 53;
    const DoubleBits lows = reinterpret_cast<DoubleBits>(least_) >> 53;
    const auto high = static_cast<int>(std::max(std::max(highs[0], highs[1]), std::max(highs[2], highs[3])));
    const auto low = static_cast<int>(std::min(std::min(lows[0], lows[1]), std::min(lows[2], lows[3])));
    return {std::max(low, 1) - exponent_bias + 1 - std::numeric_limits<T>::digits, high - exponent_bias + 1};
  }

 private:
  HalfWords most_{};
  HalfWords least_ = ~HalfWords{};
};

PT_INLINE double total_of(const Doubles (&sums)[vectors_per_step], double start) {
  const Doubles all = (sums[0] - start) + (sums[1] - start);
  return (all[0] + all[1]) + (all[2] + all[3]);
}

/// Gives the sum of the leading bits of terms that are at most 2^high in size. `visit(k, v, terms, rests)` gets vector
/// v of the step from term k on.
template <class T, class Visit>
PT_INLINE double take_part(const T* terms, Index count, int high, const Visit& visit) {
  // Sums that start in the middle of this binade stay within it, and so on one grid.
  const std::uint64_t exponent = exponent_bias + high + 52 - bits_per_part;
  const auto start = std::bit_cast<double>((2 * exponent + 1) << 51);
  const Doubles starts = start - Doubles{};
  Doubles sums[vectors_per_step] = {starts, starts};
  for (Index k = 0; k < count; k += exact_step) {
#pragma GCC unroll 2
    for (Index v = 0; v < vectors_per_step; ++v) {
      Doubles values;
      load_doubles(values, terms + k + v * doubles_per_vector);
      const Doubles before = sums[v];
      sums[v] += values;
      visit(k, v, values, values - (sums[v] - before));
    }
  }
  return total_of(sums, start);
}

/// Appends a part and the plain sum of the rests. Those are exact if the terms' span lies within two parts below
/// `high`.
template <class T>
PT_INLINE BitSpan take_two_parts(BatchSum& sum, const T* terms, Index count, int high, const void* next) {
  Doubles rests[vectors_per_step] = {};
  SpanFinder<T> finder;
  sum.parts[sum.count++] =
      take_part(terms, count, high, [&](Index k, Index v, const Doubles& all, const Doubles& left) {
        if (v == 0) __builtin_prefetch(static_cast<const T*>(next) + k);
        finder.add(all);
        rests[v] += left;
      });
  sum.parts[sum.count++] = total_of(rests, 0);
  return finder.span();
}

template <class T>
PT_INLINE void sum_batch_of(BatchSum& sum, const T* terms, Index count, const void* next) {
  constexpr int step = bits_per_part + 1;  // a rest is at most half of the grid's spacing
  constexpr int headroom = 8;
  // Within these the sums are normal numbers.
  constexpr int lowest = 1 - exponent_bias;
  constexpr int highest = 1000;
  const double sample = std::max({std::abs(terms[0]), std::abs(terms[count / 2 + 1]), std::abs(terms[count - 1])});
  int high = std::min(static_cast<int>(std::bit_cast<std::uint64_t>(sample) >> 52) + lowest + headroom, highest);
  sum.count = 0;
  const BitSpan span = take_two_parts(sum, terms, count, high, next);
  if (span.high <= high && high - span.low <= bits_per_part + step) return;

  high = std::max(span.high, lowest);
  const int parts = 1 + ceil_div(std::max(high - span.low - bits_per_part, 1), step);
  sum.count = parts > BatchSum::max_parts || high > highest ? -1 : 0;
  if (sum.count < 0) return;
  alignas(sizeof(Doubles)) double rests[exact_batch];
  std::copy_n(terms, count, rests);
  for (; sum.count + 2 < parts; high -= step) {
    sum.parts[sum.count++] = take_part(rests, count, high, [&](Index k, Index v, const Doubles&, const Doubles& left) {
      std::memcpy(rests + k + v * doubles_per_vector, &left, sizeof left);
    });
  }
  take_two_parts(sum, rests, count, high, rests);
}

PT_WIDEST_VECTORS void sum_doubles(BatchSum& sum, const double* terms, Index count, const void* next) {
  sum_batch_of(sum, terms, count, next);
}

PT_WIDEST_VECTORS void sum_floats(BatchSum& sum, const float* terms, Index count, const void* next) {
  sum_batch_of(sum, terms, count, next);
}

/// Adds runs of terms. Long dense ones are summed where they lie, and the others are collected first.
template <class T>
class BatchAdder {
 public:
  explicit BatchAdder(ExactTotal& total) : total_(&total) {}

  /// `following` is where the next run starts.
  void add(const T* terms, Index count, Index stride, const T* following) {
    Index done = 0;
    while (stride == 1 && count - done >= exact_batch / 8) {
      const Index size = std::min(exact_batch, (count - done) / exact_step * exact_step);
      add_batch(terms + done, size, count - done - size < exact_step ? following : terms + done + size);
      done += size;
    }
    while (done < count) {
      const Index size = std::min(count - done, exact_batch - collected_);
      for (Index k = 0; k < size; ++k) batch_[collected_ + k] = terms[(done + k) * stride];
      done += size;
      collected_ += size;
      if (collected_ == exact_batch) finish();
    }
  }

  void finish() {
    while (collected_ % exact_step != 0) batch_[collected_++] = 0;
    if (collected_ > 0) add_batch(batch_.data(), collected_, batch_.data());
    collected_ = 0;
  }

 private:
  void add_batch(const T* terms, Index count, const T* next) {
    BatchSum sum;
    sum_batch(sum, terms, count, next);
    for (int k = 0; k < sum.count; ++k) spill(*total_, sum.parts[k]);
    for (Index k = 0; sum.count < 0 && k < count; ++k) spill(*total_, terms[k]);
  }

  ExactTotal* total_;
  Index collected_ = 0;
  std::array<T, exact_batch> batch_;
};

template <class T>
void add_tile_of(ExactTotal& total, const T* first, const Index* strides, const Range* tile) {
  BatchAdder<T> adder(total);
  const Index length = tile[2].count();
  const Index rows = tile[1].count();
  for (Index i = 0; i < tile[0].count(); ++i) {
    for (Index j = 0; j < rows; ++j) {
      const T* const row = first + (tile[0][i] * strides[0] + tile[1][j] * strides[1] + tile[2].begin * strides[2]);
      adder.add(row, length, tile[2].step * strides[2], j + 1 < rows ? row + tile[1].step * strides[1] : row);
    }
  }
  adder.finish();
}

}  // namespace

void sum_batch(BatchSum& sum, const double* terms, Index count, const void* next) {
  sum_doubles(sum, terms, count, next);
}

void sum_batch(BatchSum& sum, const float* terms, Index count, const void* next) {
  sum_floats(sum, terms, count, next);
}

void add_all_exactly(ExactTotal& total, const double* terms, Index count, std::size_t stride) {
  BatchAdder<double> adder(total);
  adder.add(terms, count, static_cast<Index>(stride / sizeof(double)), terms);
  adder.finish();
}

void add_tile_exactly(ExactTotal& total, const double* first, const Index* strides, const Range* tile) {
  add_tile_of(total, first, strides, tile);
}

void add_tile_exactly(ExactTotal& total, const float* first, const Index* strides, const Range* tile) {
  add_tile_of(total, first, strides, tile);
}

}  // namespace parterre::detail
