// Each lane of a vector has a line of its own, so a line's bits do not depend on its neighbours. A few vectors of lines
// are copied into the cache, transformed there, and copied out.
#include <algorithm>

#include "solvers/fft/lines.hpp"
#include "util/vectors.hpp"

namespace parterre::detail {
namespace {

constexpr Index vector_bytes = 32;
// Lines that lie side by side are taken several cache lines wide, as far as that fits this.
constexpr Index block_bytes = Index{160} << 10;
constexpr Index max_groups = 8;
constexpr Index rows_ahead = 6;
constexpr Index least_numbers_per_thread = 1 << 14;

// GCC drops the attributes of a dependent type that is a template's argument.
using FloatVector [[gnu::vector_size(vector_bytes)]] = float;
using DoubleVector [[gnu::vector_size(vector_bytes)]] = double;

/// A *group* is as many lines as a vector has lanes. Its buffer has a vector for each real number of a line.
template <class Real>
class LineBlock {
 public:
  static constexpr Index lanes = vector_bytes / sizeof(Real);
  using Vector [[gnu::vector_size(vector_bytes), gnu::aligned(sizeof(Real)), gnu::may_alias]] = Real;
  struct Slot {
    Vector lanes;
  };

  /// The vectors of a group's buffer, which is padded to keep the groups in different sets of the cache.
  static Index pitch_of(const LinePlan<Real>& plan) { return (std::max(plan.inputs, plan.outputs) + 3) / 4 * 4 + 2; }

  PT_INLINE LineBlock(const LinePlan<Real>& plan, Real* buffer, Index count)
      : plan_(&plan), buffer_(reinterpret_cast<Slot*>(buffer)), pitch_(pitch_of(plan)), count_(count) {}

  PT_INLINE void run(Real* to, const LineSide& to_side, Real* from, const LineSide& from_side) const {
    const int swap = plan_->swaps ? 1 : 0;
    copy<true>(from, from_side, plan_->inputs, [&](Index k) PT_INLINE_LAMBDA { return k ^ swap; });
    const Index groups = (count_ + lanes - 1) / lanes;
    for (Index group = 0; group < groups; ++group) transform(buffer_ + group * pitch_, buffer_ + groups * pitch_);
    const int* const order = plan_->has_maps() ? nullptr : plan_->places.data();
    copy<false>(to, to_side, plan_->outputs, [&](Index k) PT_INLINE_LAMBDA {
      return order == nullptr ? k : Index{2} * order[k >> 1] + ((k & 1) ^ swap);
    });
  }

 private:
  /// Lane k gets the lane `First + Step * k` of the two, or with a `Step` of 0 they alternate from `First` on.
  template <int First, int Step>
  static PT_INLINE Slot shuffled(const Slot& a, const Slot& b) {
    return [&]<int... K>(std::integer_sequence<int, K...> /*lanes*/) PT_INLINE_LAMBDA {
      return Slot{
          __builtin_shufflevector(a.lanes, b.lanes, (Step > 0 ? First + Step * K : First + K / 2 + K % 2 * lanes)...)};
    }(std::make_integer_sequence<int, lanes>{});
  }

  static PT_INLINE void transpose(std::array<Slot, lanes>& square) {
    PT_UNROLL_ALL
    for (Index round = 1; round < lanes; round *= 2) {
      std::array<Slot, lanes> next;
      PT_UNROLL_ALL
      for (Index k = 0; k < lanes / 2; ++k) {
        next[k] = shuffled<0, 2>(square[2 * k], square[2 * k + 1]);
        next[k + lanes / 2] = shuffled<1, 2>(square[2 * k], square[2 * k + 1]);
      }
      PT_UNROLL_ALL
      for (Index k = 0; k < lanes; ++k) square[k].lanes = next[k].lanes;
    }
  }

  static PT_INLINE Slot& slot_at(Real* numbers) { return *reinterpret_cast<Slot*>(numbers); }

  /// For whole groups of lines that lie side by side.
  template <bool IsIn, class Place>
  PT_INLINE void copy_rows(Real* first, const LineSide& side, Index numbers, const Place& place) const {
    const Index groups = count_ / lanes;
    const Index parts = side.parts;
    const Index along = side.along;
    const Real scale = plan_->scale;
    for (Index k = 0; k < numbers; k += parts, first += along) {
      for (Index ahead = 0; ahead < groups * lanes * parts; ahead += 64 / sizeof(Real))
        __builtin_prefetch(first + rows_ahead * along + ahead);
      Slot* re = buffer_ + place(k);
      Slot* im = buffer_ + place(k + parts - 1);
      for (Real* row = first; row < first + groups * lanes * parts; row += lanes * parts, re += pitch_, im += pitch_) {
        if (parts == 1) {
          (IsIn ? *re : slot_at(row)).lanes = (IsIn ? slot_at(row) : *re).lanes;
        } else if constexpr (IsIn) {
          re->lanes = shuffled<0, 2>(slot_at(row), slot_at(row + lanes)).lanes;
          im->lanes = shuffled<1, 2>(slot_at(row), slot_at(row + lanes)).lanes;
        } else {
          slot_at(row).lanes = shuffled<0, 0>(*re, *im).lanes * scale;
          slot_at(row + lanes).lanes = shuffled<lanes / 2, 0>(*re, *im).lanes * scale;
        }
      }
    }
  }

  /// For whole groups of lines that are contiguous, and whole vectors of their numbers.
  template <bool IsIn, class Place>
  PT_INLINE void copy_squares(Real* first, Index across, Index numbers, const Place& place) const {
    const Real scale = plan_->scale;
    for (Index group = 0; group < count_ / lanes; ++group, first += lanes * across) {
      Slot* const buffer = buffer_ + group * pitch_;
      for (Index k = 0; k < numbers; k += lanes) {
        std::array<Slot, lanes> square;
        PT_UNROLL_ALL
        for (Index j = 0; j < lanes; ++j)
          square[j].lanes = IsIn ? slot_at(first + j * across + k).lanes : buffer[place(k + j)].lanes * scale;
        transpose(square);
        PT_UNROLL_ALL
        for (Index j = 0; j < lanes; ++j)
          (IsIn ? buffer[place(k + j)] : slot_at(first + j * across + k)).lanes = square[j].lanes;
      }
    }
  }

  /// Between the first `numbers` of each line and their places in the buffers.
  template <bool IsIn, class Place>
  PT_INLINE void copy(Real* first, const LineSide& side, Index numbers, const Place& place) const {
    const Index across = side.across.back();
    Index done = 0;
    if (across == side.parts) {
      done = numbers;
      copy_rows<IsIn>(first, side, done, place);
    } else if (side.along == side.parts) {
      done = numbers / lanes * lanes;
      copy_squares<IsIn>(first, across, done, place);
    }
    const Index whole = count_ / lanes * lanes;
    for (Index k = 0; IsIn && whole < count_ && k < numbers; ++k) buffer_[whole / lanes * pitch_ + k].lanes = Vector{};
    for (Index line = done == numbers ? whole : 0; line < count_; ++line) {
      Real* const lane = reinterpret_cast<Real*>(buffer_ + line / lanes * pitch_) + line % lanes;
      for (Index k = line < whole ? done : 0; k < numbers; ++k) {
        Real& number = first[line * across + (side.parts == 1 ? k * side.along : (k >> 1) * side.along + (k & 1))];
        (IsIn ? lane[place(k) * lanes] : number) = IsIn ? number : lane[place(k) * lanes] * plan_->scale;
      }
    }
  }

  PT_INLINE void apply(const SparseMap& map, Slot* to, Index count, const Slot* from) const {
    const int* places = &plan_->places[map.places];
    const Real* weights = &plan_->numbers[map.weights];
    const auto with_width = [&](Index width) PT_INLINE_LAMBDA {
      for (Index k = 0; k < count; ++k, places += width, weights += width) {
        Vector sum = from[places[0]].lanes * weights[0];
        for (Index term = 1; term < width; ++term) sum += from[places[term]].lanes * weights[term];
        to[k].lanes = sum;
      }
    };
    if (map.width == 1) {
      with_width(1);
    } else {
      map.width == 4 ? with_width(4) : with_width(map.width);
    }
  }

  PT_INLINE void transform(Slot* line, Slot* spare) const {
    using Aligned = std::conditional_t<sizeof(Real) == 4, FloatVector, DoubleVector>;
    const LinePlan<Real>& plan = *plan_;
    if (plan.has_maps()) apply(plan.before, spare, Index{2} * plan.length, line);
    auto* const z = reinterpret_cast<Split<Aligned>*>(plan.has_maps() ? spare : line);
    const auto passes = std::ssize(plan.passes);
    for (Index k = 0; k < (plan.filter < 0 ? passes : 2 * passes); ++k) {
      for (int j = 0; k == passes && j < plan.length; ++j) {
        z[j] = rotated(z[j], plan.numbers[plan.filter + 2 * j], plan.numbers[plan.filter + 2 * j + 1]);
        z[j].im = -z[j].im;
      }
      run_pass(z, plan.length, plan.passes[k < passes ? k : 2 * passes - 1 - k], plan.numbers.data(), k >= passes);
    }
    if (plan.has_maps()) apply(plan.after, line, plan.outputs, spare);
  }

  const LinePlan<Real>* plan_;
  Slot* buffer_;
  Index pitch_;
  Index count_;
};

/// A block has up to `most` lines that follow each other in the last of the other dimensions.
template <class Real>
PT_WIDEST_VECTORS void run_blocks(const LinePlan<Real>& plan, const Lines& lines, Index most, Range blocks,
                                  Real* buffer) {
  const int last = lines.extents.size() - 1;
  const Index in_row = (lines.extents[last] + most - 1) / most;
  for (Index block = blocks.begin; block < blocks.end; ++block) {
    const Index first = block % in_row * most;
    Real* to = static_cast<Real*>(lines.to.data) + first * lines.to.across[last];
    Real* from = static_cast<Real*>(lines.from.data) + first * lines.from.across[last];
    Index rest = block / in_row;
    for (int d = last - 1; d >= 0; rest /= lines.extents[d--]) {
      to += rest % lines.extents[d] * lines.to.across[d];
      from += rest % lines.extents[d] * lines.from.across[d];
    }
    LineBlock<Real>(plan, buffer, std::min(most, lines.extents[last] - first)).run(to, lines.to, from, lines.from);
  }
}

template <class Real>
class HostLines final : public LineRunner {
  using Block = LineBlock<Real>;

 public:
  HostLines(const LineProblem& problem, int threads)
      : plan_(make_line_plan<Real>(problem)),
        groups_(problem.dimension + 1 == problem.dimensions
                    ? 1
                    : std::clamp<Index>(block_bytes / vector_bytes / Block::pitch_of(plan_), 1, max_groups)),
        buffers_(threads) {}

  void run(const Lines& lines, FunctionRef<Arguments()> /*arrays*/) override {
    const Index most = groups_ * Block::lanes;
    Index blocks = (lines.extents.back() + most - 1) / most;
    for (int d = 0; d + 1 < lines.extents.size(); ++d) blocks *= lines.extents[d];
    if (blocks == 0) return;
    const auto threads = static_cast<int>(std::clamp<Index>(blocks * most * plan_.inputs / least_numbers_per_thread, 1,
                                                            std::min(blocks, std::ssize(buffers_))));
    const Index vectors = groups_ * Block::pitch_of(plan_) + (plan_.has_maps() ? 2 * plan_.length : 0);
    for (int thread = 0; thread < threads; ++thread) buffers_[thread].resize(vectors / 2 + 1);
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; ++thread) {
      run_blocks(plan_, lines, most, {blocks * thread / threads, blocks * (thread + 1) / threads},
                 buffers_[thread].front().numbers);
    }
  }

 private:
  struct alignas(64) CacheLine {
    Real numbers[64 / sizeof(Real)];
  };

  LinePlan<Real> plan_;
  Index groups_;
  /// For each thread.
  std::vector<std::vector<CacheLine>> buffers_;
};

}  // namespace

std::unique_ptr<LineRunner> make_host_runner(const LineProblem& problem, int threads) {
  if (problem.is_float) return std::make_unique<HostLines<float>>(problem, threads);
  return std::make_unique<HostLines<double>>(problem, threads);
}

}  // namespace parterre::detail
