// A block of neighbouring columns is solved at once, a row at a time, so that vectors run across the columns and the
// block's scratch stays in the cache. Rows that are not contiguous in memory are first copied, a few at a time.
#include "core/columns/host_systems.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "gpu/discovery/topology.hpp"
#include "gpu/host/threads.hpp"
#include "util/numbers.hpp"
#include "util/vectors.hpp"

namespace parterre::detail {
namespace {

constexpr Index max_block_columns = 512;
// For columns that lie apart: enough to hide a division's latency.
constexpr Index scattered_block_columns = 16;
// The numbers of one operand that are copied at once.
constexpr Index staged_numbers = 1024;

#pragma push_macro("PT_DEVICE")
#undef PT_DEVICE
#define PT_DEVICE static PT_INLINE
#define PT_NAN std::numeric_limits<pt_real>::quiet_NaN()
template <class Real, int Periodic>
struct Elimination {
  using pt_real = Real;
  static constexpr int pt_periodic = Periodic;
  static PT_INLINE Real fabs(Real number) { return std::fabs(number); }
#include "gpu/kernels/elimination.h"
};
#undef PT_NAN
#pragma pop_macro("PT_DEVICE")

bool has_adjacent_columns(const pt_systems& shape) {
  return shape.dimensions > 0 && shape.across[pt_solution][0] <= 2 && shape.extents[0] >= scattered_block_columns;
}

template <class Real, int Periodic>
class BlockSolver {
  using Steps = Elimination<Real, Periodic>;
  using Lanes = std::array<Real, max_block_columns>;

 public:
  /// `scratch` has room for `width` columns, which start with the column `first`.
  PT_INLINE BlockSolver(const ColumnSystems& systems, Index first, Index width, Real* scratch)
      : systems_(&systems),
        shape_(&systems.shape),
        first_(first),
        width_(width),
        scratch_(scratch),
        rows_at_once_(staged_numbers / width) {
    for (int n = 0; n < pt_system_operands; ++n) {
      const auto offset_of = [&](Index column) {
        Index offset = shape_->offsets[n];
        for (int d = 0; d < shape_->dimensions; column /= shape_->extents[d++])
          offset += column % shape_->extents[d] * shape_->across[n][d];
        return offset;
      };
      const bool is_in_one_row = has_adjacent_columns(*shape_);
      starts_[n][0] = offset_of(first);
      is_direct_[n] = is_in_one_row && shape_->across[n][0] == 1;
      for (Index lane = 1; !is_direct_[n] && lane < width; ++lane)
        starts_[n][lane] = is_in_one_row ? starts_[n][0] + lane * shape_->across[n][0] : offset_of(first + lane);
    }
  }

  /// Gives the place of the first zero pivot.
  PT_INLINE Index eliminate() {
    const auto before = Steps::pt_row_before();
    const std::array initial{before.upper, before.right, before.corner, before.weight, before.offset, before.slope};
    for (int word = 0; word < forward_words; ++word) start_carried(word, shape_->has_first_row != 0, initial.at(word));
    std::array<const Real*, 3> earlier{carried_[0].data(), carried_[1].data(), carried_[2].data()};
    for (Index k = 0; k < shape_->length; ++k) {
      if (k == staged_from_ + rows_at_once_) staged_from_ = k;
      for (int n = 0; n < pt_solution && k == staged_from_; ++n) stage(n, k);
      if (shape_->along[pt_solution] == 1) prefetch_next_block(k);
      const Real* lower = row_of(pt_lower, k);
      if (k == 0 && shape_->has_first_row != 0 && Periodic == 0) lower = carried_[0].data();  // zeros
      if (k + 1 == shape_->length && shape_->has_last_row != 0) {
        eliminate_row<true>(k, earlier, lower);
      } else {
        eliminate_row<false>(k, earlier, lower);
      }
      earlier = {kept(0, k), kept(1, k), kept(1 + Periodic, k)};
    }
    for (int word = 0; word < forward_words && shape_->has_last_row == 0; ++word)
      hand_on(word, word < 3 ? earlier.at(word) : carried_[word].data());
    for (Index lane = 0; lane < width_; ++lane) {
      for (Index k = 0; std::isnan(earlier[0][lane]); ++k) {
        if (std::isnan(kept(0, k)[lane])) return (first_ + lane) * shape_->length + k;
      }
    }
    return no_failure;
  }

  PT_INLINE void substitute() {
    for (int word = 0; word < pt_backward_words; ++word) start_carried(word, shape_->has_last_row != 0, 0);
    if (shape_->has_last_row != 0) std::copy_n(kept(1, shape_->length - 1), width_, carried_[1].data());
    Real* __restrict const next = carried_[0].data();
    const Real* __restrict const last = carried_[1].data();
    staged_from_ = (shape_->length - 1) / rows_at_once_ * rows_at_once_;
    for (Index k = shape_->length - 1; k >= 0; --k) {
      if (k < staged_from_) staged_from_ -= rows_at_once_;
      const Real* __restrict const upper = kept(0, k);
      const Real* __restrict const right = kept(1, k);
      const Real* __restrict const corner = kept(1 + Periodic, k);
      Real* __restrict const solution = row_of(pt_solution, k);
#pragma omp simd
      for (Index lane = 0; lane < width_; ++lane)
        solution[lane] = next[lane] =
            Steps::pt_substitute(upper[lane], right[lane], corner[lane], next[lane], last[lane]);
      if (k == staged_from_) stage(pt_solution, k);
    }
    for (int word = 0; word < pt_backward_words && shape_->has_first_row == 0; ++word)
      hand_on(word, carried_[word].data());
  }

 private:
  static constexpr int forward_words = Periodic != 0 ? int{pt_forward_words} : 2;

  [[nodiscard]] PT_INLINE Real* kept(Index plane, Index k) const {
    return scratch_ + (k * (2 + Periodic) + plane) * width_;
  }

  [[nodiscard]] PT_INLINE Real* row_of(int n, Index k) {
    if (!is_direct_[n]) return &staged_[n][(k - staged_from_) * width_];
    return static_cast<Real*>(systems_->operands[n]) + starts_[n][0] + k * shape_->along[n];
  }

  /// Contiguous columns follow each other, so each row of this block fetches as many cells of the next.
  PT_INLINE void prefetch_next_block(Index k) const {
    for (int n = 0; n < pt_system_operands; ++n) {
      if (shape_->along[n] != 1 || shape_->across[n][0] == 0) continue;
      const Real* const cells = static_cast<Real*>(systems_->operands[n]) + starts_[n][width_ - 1];
      for (Index j = 0; j < width_; j += 64 / sizeof(Real))
        __builtin_prefetch(cells + shape_->across[n][0] + k * width_ + j, 0, 2);
    }
  }

  /// Copies four cells of each of four lines to the same places of four others, transposed.
  static PT_INLINE void transpose(const std::array<Real*, 4>& to, const std::array<Real*, 4>& from) {
    using Four [[gnu::vector_size(4 * sizeof(Real)), gnu::aligned(sizeof(Real))]] = Real;
    const Four in[] = {*reinterpret_cast<Four*>(from[0]), *reinterpret_cast<Four*>(from[1]),
                       *reinterpret_cast<Four*>(from[2]), *reinterpret_cast<Four*>(from[3])};
    const Four pairs[] = {
        __builtin_shufflevector(in[0], in[1], 0, 4, 2, 6), __builtin_shufflevector(in[0], in[1], 1, 5, 3, 7),
        __builtin_shufflevector(in[2], in[3], 0, 4, 2, 6), __builtin_shufflevector(in[2], in[3], 1, 5, 3, 7)};
    for (int k = 0; k < 2; ++k) {
      *reinterpret_cast<Four*>(to[k]) = __builtin_shufflevector(pairs[k], pairs[k + 2], 0, 1, 4, 5);
      *reinterpret_cast<Four*>(to[k + 2]) = __builtin_shufflevector(pairs[k], pairs[k + 2], 2, 3, 6, 7);
    }
  }

  /// Copies an operand's rows from `k` on into their buffer, or the solution's out of it.
  PT_INLINE void stage(int n, Index k) {
    const Index along = shape_->along[n];
    if (is_direct_[n] || (along == 0 && k > 0)) return;
    const Index rows = std::min(rows_at_once_, shape_->length - k);
    Real* const first = static_cast<Real*>(systems_->operands[n]) + k * along;
    const Index width = width_;
    const Index square_lanes = along == 1 ? width / 4 * 4 : 0;
    for (Index lane = 0; lane < square_lanes; lane += 4) {
      const Index* const starts = &starts_[n][lane];
      std::array columns{first + starts[0], first + starts[1], first + starts[2], first + starts[3]};
      for (Index j = 0; j + 4 <= rows; j += 4) {
        Real* const row = &staged_[n][j * width + lane];
        const std::array lines{row, row + width, row + 2 * width, row + 3 * width};
        n == pt_solution ? transpose(columns, lines) : transpose(lines, columns);
        for (Real*& column : columns) column += 4;
      }
    }
    for (Index lane = 0; lane < width; ++lane) {
      Real* __restrict const cells = first + starts_[n][lane];
      Real* __restrict const buffer = &staged_[n][lane];
      const Index done = lane < square_lanes ? rows / 4 * 4 : 0;
      if (n == pt_solution) {
        for (Index j = done; j < rows; ++j) cells[j * along] = buffer[j * width];
      } else {
        for (Index j = done; j < rows; ++j) buffer[j * width] = cells[j * along];
      }
    }
  }

  PT_INLINE void start_carried(int word, bool is_at_end, Real initial) {
    if (is_at_end) {
      std::fill_n(carried_[word].data(), width_, initial);
    } else {
      std::copy_n(static_cast<const Real*>(systems_->from_before) + place_of(word), width_, carried_[word].data());
    }
  }

  PT_INLINE void hand_on(int word, const Real* lanes) const {
    std::copy_n(lanes, width_, static_cast<Real*>(systems_->to_next) + place_of(word));
  }

  [[nodiscard]] PT_INLINE Index place_of(int word) const { return word * shape_->count + first_ - shape_->first; }

  template <bool IsLast>
  PT_INLINE void eliminate_row(Index k, const std::array<const Real*, 3>& earlier, const Real* lower) {
    const auto [upper_before, right_before, corner_before] = earlier;
    const Real* const diagonal = row_of(pt_diagonal, k);
    const Real* const upper = row_of(pt_upper, k);
    const Real* const right = row_of(pt_right, k);
    Real* const results = kept(0, k);
    const auto tolerance = static_cast<Real>(IsLast ? systems_->last_tolerance : systems_->tolerance);
    const Index width = width_;
    const Real* const before[] = {upper_before, right_before, corner_before};
#pragma omp simd
    for (Index lane = 0; lane < width; ++lane)
      eliminate_cell<IsLast>(lane, width, before, {lower[lane], diagonal[lane], upper[lane], right[lane]}, tolerance,
                             results);
  }

  template <bool IsLast>
  PT_INLINE void eliminate_cell(Index lane, Index width, const Real* const* before, std::array<Real, 4> given,
                                Real tolerance, Real* results) {
    typename Steps::pt_row row{before[0][lane], before[1][lane], 0, 0, 0, 0};
    if constexpr (Periodic != 0)
      row = {row.upper, row.right, before[2][lane], carried_[3][lane], carried_[4][lane], carried_[5][lane]};
    row = IsLast ? Steps::pt_eliminate_last(row, given[0], given[1], given[2], given[3], tolerance)
                 : Steps::pt_eliminate(row, given[0], given[1], given[2], given[3], tolerance);
    results[lane] = row.upper;
    results[width + lane] = row.right;
    if constexpr (Periodic != 0) {
      results[2 * width + lane] = row.corner;
      carried_[3][lane] = row.weight;
      carried_[4][lane] = row.offset;
      carried_[5][lane] = row.slope;
    }
  }

  const ColumnSystems* systems_;
  const pt_systems* shape_;
  Index first_;
  Index width_;
  Real* scratch_;
  Index rows_at_once_;
  /// The first row in the buffers.
  Index staged_from_ = 0;
  // For each operand: whether its rows are contiguous, and where its columns start.
  std::array<bool, pt_system_operands> is_direct_;
  std::array<std::array<Index, max_block_columns>, pt_system_operands> starts_;
  // A little apart, so that they fall into different cache sets.
  alignas(64) std::array<std::array<Real, staged_numbers + 16>, pt_system_operands> staged_;
  alignas(64) std::array<Lanes, pt_forward_words> carried_;
};

template <class Real, int Periodic>
PT_WIDEST_VECTORS Index solve_block(const ColumnSystems& systems, Index first, Index width, Index scratch_column) {
  Real* const scratch = static_cast<Real*>(systems.scratch) + scratch_column * systems.planes() * systems.shape.length;
  BlockSolver<Real, Periodic> solver(systems, first, width, scratch);
  const Index failure = systems.shape.eliminates != 0 ? solver.eliminate() : no_failure;
  if (systems.shape.substitutes != 0) solver.substitute();
  return failure;
}

}  // namespace

Index host_block_columns(const ColumnSystems& systems) {
  const pt_systems& shape = systems.shape;
  if (!has_adjacent_columns(shape)) return std::min(scattered_block_columns, shape.count);
  // Long rows matter more to memory than the second-level cache does to the scratch.
  const Index fitting =
      2 * cache_sizes().second_level / (shape.length * systems.planes() * traits_of(systems.type).bytes);
  const Index blocks = ceil_div(shape.extents[0], std::clamp(fitting, 4 * scattered_block_columns, max_block_columns));
  return std::min(round_up(ceil_div(shape.extents[0], blocks), scattered_block_columns), shape.extents[0]);
}

Index solve_on_host(const ColumnSystems& systems, int threads) {
  const pt_systems& shape = systems.shape;
  const auto of_floats = systems.is_periodic ? solve_block<float, 1> : solve_block<float, 0>;
  const auto of_doubles = systems.is_periodic ? solve_block<double, 1> : solve_block<double, 0>;
  const Index most = host_block_columns(systems);
  Index failure = no_failure;
  std::mutex guard;
  share_out(shape.count, std::max<Index>(most, 4096 / shape.length), threads, [&](int thread, Index begin, Index end) {
    Index own = no_failure;
    for (Index column = shape.first + begin, width = 0; column < shape.first + end; column += width) {
      width = std::min(most, shape.first + end - column);
      if (has_adjacent_columns(shape)) width = std::min(width, shape.extents[0] - column % shape.extents[0]);
      const Index place = shape.eliminates == shape.substitutes ? thread * most : column;
      own = std::min(own, (systems.type == Number::f32 ? of_floats : of_doubles)(systems, column, width, place));
    }
    const std::scoped_lock lock(guard);
    failure = std::min(failure, own);
  });
  return failure;
}

}  // namespace parterre::detail
