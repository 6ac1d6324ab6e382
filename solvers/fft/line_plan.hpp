// Every transform of a line is a complex FFT between two sparse maps.
#pragma once

#include <parterre/solvers/transform.hpp>

#include "solvers/fft/butterflies.hpp"

namespace parterre::detail {

inline constexpr Index max_line_length = Index{1} << 24;

/// Cuts each block of `radix * stride` numbers into `radix` blocks, in place, by decimation in frequency.
struct FftPass {
  int radix;
  int stride;
  // Places in LinePlan::numbers. Each position in a block has a twiddle factor for every output but the first.
  int roots;
  int twiddles;
};

/// Each real number is the sum of `width` others times their weights.
struct SparseMap {
  int width = 0;
  // Where they start in LinePlan::places and LinePlan::numbers.
  int places = 0;
  int weights = 0;
};

template <class Real>
struct LinePlan {
  // In real numbers.
  int inputs = 0;
  int outputs = 0;
  /// Of the complex FFT.
  int length = 0;
  std::vector<FftPass> passes{};
  /// Without maps, output k is `scale` times the number that the passes leave at `places[k]`.
  SparseMap before{};
  SparseMap after{};
  Real scale = 1;
  /// Without maps: real and imaginary parts trade places at both ends, which reverses the transform.
  bool swaps = false;
  /// For Bluestein's convolution, else -1: where the factors start by which the result is multiplied. Its conjugate
  /// then goes through the passes backwards, by decimation in time.
  int filter = -1;
  std::vector<Real> numbers{};
  std::vector<int> places{};

  [[nodiscard]] bool has_maps() const { return before.width > 0; }
};

/// For float or double. The tables are worked out in long double.
template <class Real>
LinePlan<Real> make_line_plan(const LineProblem& problem);

template <class V, class Real>
PT_INLINE void run_pass(Split<V>* z, int length, const FftPass& pass, const Real* numbers, bool is_in_time) {
  const std::ptrdiff_t stride = pass.stride;
  with_radix(pass.radix, [&](auto radix) PT_INLINE_LAMBDA {
    constexpr auto count = static_cast<std::ptrdiff_t>(decltype(radix)::value);
    for (Split<V>* block = z; block < z + length; block += count * stride) {
      const Real* twiddles = numbers + pass.twiddles;
      for (Split<V>* first = block; first < block + stride; ++first, twiddles += 2 * (count - 1)) {
        std::array<Split<V>, decltype(radix)::value> x;
        const auto twiddle = [&]() PT_INLINE_LAMBDA {
          PT_UNROLL_ALL
          for (std::ptrdiff_t p = 1; p < count; ++p) x[p] = rotated(x[p], twiddles[2 * p - 2], twiddles[2 * p - 1]);
        };
        PT_UNROLL_ALL
        for (std::ptrdiff_t q = 0; q < count; ++q) x[q] = {first[q * stride].re, first[q * stride].im};
        if (stride > 1 && is_in_time) twiddle();
        butterfly(x, numbers + pass.roots);
        if (stride > 1 && !is_in_time) twiddle();
        PT_UNROLL_ALL
        for (std::ptrdiff_t p = 0; p < count; ++p) {
          first[p * stride].re = x[p].re;
          first[p * stride].im = x[p].im;
        }
      }
    }
  });
}

}  // namespace parterre::detail
