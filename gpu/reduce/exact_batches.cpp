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
// A rest is at most half of the grid's spacing.
constexpr int bits_per_step = bits_per_part + 1;
constexpr int exponent_bias = 1023;
// For terms up to a power of two between these, the sums are normal numbers.
constexpr int lowest_power = 1 - exponent_bias;
constexpr int highest_power = 1000;

/// Every term is a multiple of 2^low, and below 2^high in size.
struct BitSpan {
  int low;
  int high;

  [[nodiscard]] bool fits_two_parts(int power) const {
    return high <= power && power - low <= bits_per_part + bits_per_step;
  }
};

/// A power of two that the terms around these are unlikely to reach.
PT_INLINE int guess_power(double a, double b, double c) {
  constexpr int headroom = 8;
  const double largest = std::max({std::abs(a), std::abs(b), std::abs(c)});
  return std::min(static_cast<int>(std::bit_cast<std::uint64_t>(largest) >> 52) + lowest_power + headroom,
                  highest_power);
}

/// For terms of at most 2^power, a sum that starts here stays within its binade, and so on one grid.
PT_INLINE double start_for(int power) {
  const std::uint64_t exponent = exponent_bias + power + 52 - bits_per_part;
  return std::bit_cast<double>((2 * exponent + 1) << 51);
}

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
    const auto high = static_cast<int>(std::max({highs[0], highs[1], highs[2], highs[3]}));
    const auto low = static_cast<int>(std::min({lows[0], lows[1], lows[2], lows[3]}));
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
  const double start = start_for(high);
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
  int high = guess_power(terms[0], terms[count / 2 + 1], terms[count - 1]);
  sum.count = 0;
  const BitSpan span = take_two_parts(sum, terms, count, high, next);
  if (span.fits_two_parts(high)) return;

  high = std::max(span.high, lowest_power);
  const int parts = 1 + ceil_div(std::max(high - span.low - bits_per_part, 1), bits_per_step);
  sum.count = parts > BatchSum::max_parts || high > highest_power ? -1 : 0;
  if (sum.count < 0) return;
  alignas(sizeof(Doubles)) double rests[exact_batch];
  if (parts == 2) {
    take_two_parts(sum, terms, count, high, next);
    return;
  }
  const auto keep = [&](Index k, Index v, const Doubles&, const Doubles& left) {
    std::memcpy(rests + k + v * doubles_per_vector, &left, sizeof left);
  };
  sum.parts[sum.count++] = take_part(terms, count, high, keep);
  for (high -= bits_per_step; sum.count + 2 < parts; high -= bits_per_step)
    sum.parts[sum.count++] = take_part(rests, count, high, keep);
  take_two_parts(sum, rests, count, high, rests);
}

template <class T>
PT_INLINE void sum_columns_of(ColumnSums& sums, const T* terms, Index rows, Index columns, Index stride,
                              const void* next) {
  constexpr Index together = 4;
  const int power = guess_power(terms[0], terms[stride + columns / 2 + 1], terms[3 * stride + columns - 1]);
  const double start = start_for(power);
  std::fill_n(sums.parts.begin(), columns, start);
  std::fill_n(sums.parts.begin() + exact_batch, columns, 0.0);
  static_assert(ColumnSums::group == doubles_per_vector);
  // Aligned by hand, as a function without AVX gives wide vectors less.
  alignas(sizeof(Doubles)) SpanFinder<T> finders[exact_batch / doubles_per_vector];
  for (Index row = 0; row < rows; row += together, terms += together * stride) {
    const T* const ahead = row + together < rows ? terms + together * stride : static_cast<const T*>(next);
    for (Index c = 0; c < columns; c += doubles_per_vector) {
      // The first half of a cache line fetches two rows, and the second half the other two.
      const T* const line = ahead + (c & -exact_step) + (c % exact_step == 0 ? 0 : 2 * stride);
      __builtin_prefetch(line, 0, 2);
      __builtin_prefetch(line + stride, 0, 2);
      Doubles sum;
      Doubles rest;
      SpanFinder<T>& finder = finders[static_cast<std::size_t>(c) / doubles_per_vector];
      load_doubles(sum, &sums.parts[c]);
      load_doubles(rest, &sums.parts[exact_batch + c]);
#pragma GCC unroll 4
      for (Index k = 0; k < together; ++k) {
        Doubles values;
        load_doubles(values, terms + k * stride + c);
        finder.add(values);
        const Doubles before = sum;
        sum += values;
        rest += values - (sum - before);
      }
      std::memcpy(&sums.parts[c], &sum, sizeof sum);
      std::memcpy(&sums.parts[exact_batch + c], &rest, sizeof rest);
    }
  }
  for (Index c = 0; c < columns; ++c) sums.parts[c] -= start;
  for (Index group = 0; group < columns / doubles_per_vector; ++group) {
    sums.is_left_out[group] = !finders[group].span().fits_two_parts(power);
    if (!sums.is_left_out[group]) continue;
    for (const Index part : {Index{0}, exact_batch})
      std::fill_n(&sums.parts[part + group * doubles_per_vector], doubles_per_vector, 0.0);
  }
}

PT_WIDEST_VECTORS void sum_double_columns(ColumnSums& sums, const double* terms, Index rows, Index columns,
                                          Index stride, const void* next) {
  sum_columns_of(sums, terms, rows, columns, stride, next);
}

PT_WIDEST_VECTORS void sum_float_columns(ColumnSums& sums, const float* terms, Index rows, Index columns, Index stride,
                                         const void* next) {
  sum_columns_of(sums, terms, rows, columns, stride, next);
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

void sum_columns(ColumnSums& sums, const double* terms, Index rows, Index columns, Index row_stride, const void* next) {
  sum_double_columns(sums, terms, rows, columns, row_stride, next);
}

void sum_columns(ColumnSums& sums, const float* terms, Index rows, Index columns, Index row_stride, const void* next) {
  sum_float_columns(sums, terms, rows, columns, row_stride, next);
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
