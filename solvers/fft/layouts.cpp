#include <algorithm>
#include <numbers>
#include <parterre/message.hpp>
#include <parterre/solvers/fft.hpp>

#include "solvers/fft/line_plan.hpp"

namespace parterre::detail {
namespace {

/// Gives the cuts of dimension `d` to another: to one that is done and has room, or else to that with the most room.
void make_whole(std::vector<Index>& parts, int d, const Dims<Index>& extents, const std::vector<bool>& is_done) {
  const auto room = [&](int other) { return extents[other] / parts[other]; };
  int roomiest = d;
  for (int other = 0; other < extents.size(); ++other) {
    if (other == d) continue;
    if (roomiest == d || room(other) > room(roomiest)) roomiest = other;
    if (!is_done[other] || room(other) < parts[d]) continue;
    roomiest = other;
    break;
  }
  const Index cuts = std::exchange(parts[d], 1);
  parts[roomiest] *= cuts;
}

std::vector<Transform> checked_kinds(const FftOptions& options, const Dims<Index>& extents, bool is_spectrum_complex) {
  std::vector<Transform> kinds = options.kinds;
  if (kinds.size() > 1 && std::ssize(kinds) != extents.size()) {
    misuse("an Fft got ", kinds.size(), " .kinds for ", counted(extents.size(), "dimension"),
           "; give one for all or one for each");
  }
  kinds.resize(extents.size(), kinds.empty() ? Transform::fourier : Transform{kinds[0]});
  for (int d = 0; d < extents.size(); ++d) {
    if (kinds[d] > Transform::sine4) misuse("one of an Fft's .kinds is no pt::Transform; use one of its values");
    if (kinds[d] == Transform::fourier && !is_spectrum_complex)
      misuse("an Fft with a real spectrum has the kind fourier in dimension ", d,
             "; use hartley, or a complex spectrum");
    if (kinds[d] != Transform::none && extents[d] > max_line_length)
      misuse("an Fft has ", extents[d], " cells in dimension ", d, "; use at most 2^24, or more dimensions");
  }
  return kinds;
}

}  // namespace

FftLayouts::FftLayouts(const Dims<Index>& field_extents, const Dims<Index>& field_parts, const FftOptions& options,
                       bool is_field_complex, bool is_spectrum_complex)
    : kinds(checked_kinds(options, field_extents, is_spectrum_complex)), extents(field_extents), stages(1) {
  const std::vector<Index> own_parts(field_parts.begin(), field_parts.end());
  std::vector<Index> parts = own_parts;
  std::vector<bool> is_done(kinds.size());
  for (int d = 0; d < extents.size(); ++d) {
    is_done[d] = kinds[d] == Transform::none;
    if (kinds[d] == Transform::fourier && !is_field_complex) halved = d;
  }
  if (is_spectrum_complex && !is_field_complex && halved < 0)
    misuse("an Fft of a real field has no dimension of the kind fourier; give it a real spectrum, as in Fft<T, N, T>");
  if (halved >= 0) {
    extents[halved] = extents[halved] / 2 + 1;
    if (parts[halved] > 1) {
      make_whole(parts, halved, extents, is_done);
      stages[0].parts = parts;
    }
    is_done[halved] = true;
  }
  for (int d = extents.size() - 1; d >= 0; --d) {
    if (is_done[d]) continue;
    if (parts[d] > 1) {
      make_whole(parts, d, extents, is_done);
      stages.push_back({parts});
    }
    stages.back().dimensions.push_back(d);
    is_done[d] = true;
  }
  if (!options.transposed && !stages.back().parts.empty()) stages.emplace_back();
}

std::vector<Index> padded_strides(const Dims<Index>& extents, Index element_bytes, bool is_on_host) {
  const int last = extents.size() - 1;
  std::vector<Index> strides(extents.size(), 1);
  for (int d = last; d > 0; --d) {
    Index padded = std::max<Index>(extents[d], 1);
    if (is_on_host && d == last && padded * element_bytes % 1024 == 0) padded += 64 / element_bytes;
    if (is_on_host && d < last && padded % 32 == 0) ++padded;
    strides[d - 1] = strides[d] * padded;
  }
  return strides;
}

std::vector<double> wavenumbers_of(Transform kind, Index length, Index count) {
  const auto n = static_cast<double>(length);
  std::vector<double> numbers(count);
  for (Index index = 0; index < count; ++index) {
    const auto k = static_cast<double>(index);
    double in_pi = (k + 0.5) / n;
    if (kind == Transform::none) in_pi = 0;
    if (kind == Transform::fourier || kind == Transform::hartley)
      in_pi = 2 * (2 * index < length || count < length ? k : k - n) / n;
    if (kind == Transform::cosine1) in_pi = k / std::max(n - 1, 1.0);
    if (kind == Transform::cosine2) in_pi = k / n;
    if (kind == Transform::sine1) in_pi = (k + 1) / (n + 1);
    if (kind == Transform::sine2) in_pi = (k + 1) / n;
    numbers[index] = std::numbers::pi * in_pi;
  }
  return numbers;
}

}  // namespace parterre::detail
