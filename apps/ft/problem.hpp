// The classes of NAS FT, and its formulas.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace ft {

struct Problem {
  std::string_view name;
  std::array<std::int64_t, 3> size;
  int steps;
  /// The official checksums of the first and the last step; 0 where they are not known here.
  std::complex<double> first{}, last{};
};

inline constexpr std::array<Problem, 4> problems{
    {{"S", {64, 64, 64}, 6, {554.6087004964, 484.5363331978}, {554.2683411902, 493.2597244941}},
     {"W", {32, 128, 128}, 6, {567.3612178944, 529.3246849175}, {550.4159734538, 523.9212247086}},
     {"A", {128, 256, 256}, 6, {504.6735008193, 511.4047905510}, {509.1487099959, 510.7917842803}},
     {"B", {256, 256, 512}, 20}}};

// Term k of the generator is seed * multiplier^k mod 2^46.
inline constexpr std::uint64_t seed = 314159265;
inline constexpr std::uint64_t multiplier = 1220703125;
inline constexpr std::uint64_t mask = (std::uint64_t{1} << 46) - 1;

inline constexpr int sampled_points = 1024;

/// What one step multiplies by, for index `k` of a dimension of `n`.
inline double decay(std::int64_t k, std::int64_t n) {
  const auto wavenumber = static_cast<double>(2 * k < n ? k : k - n);
  return std::exp(-4e-6 * std::numbers::pi * std::numbers::pi * wavenumber * wavenumber);
}

/// By the benchmark's own formula, in millions.
inline double operations(double points, int steps) {
  return 1e-6 * points * (14.8157 + 7.19641 * std::log(points) + (5.23518 + 7.21113 * std::log(points)) * steps);
}

inline bool is_official(std::complex<double> found, std::complex<double> official) {
  return std::abs(found - official) <= 1e-12 * std::abs(official);
}

}  // namespace ft
