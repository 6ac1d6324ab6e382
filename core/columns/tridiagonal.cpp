#include <parterre/core/tridiagonal.hpp>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/array/array_state.hpp"
#include "core/check/array_watch.hpp"
#include "core/columns/host_systems.hpp"
#include "core/columns/relay.hpp"
#include "core/profile/scope.hpp"
#include "core/stencil/analysis/binding.hpp"
#include "gpu/kernels/kernel_texts.hpp"
#include "gpu/launch/launch_planning.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// A GPU's last cache holds about so much of the scratch of whole columns.
constexpr Index cached_scratch_bytes = Index{24} << 20;

/// For each of the operand's dimensions, that of the solution. Throws unless their cells lie together.
Dims<int> axes_within(const ArrayState& operand, const ArrayState& x) {
  const int dimensions = operand.shadow.size();
  if (&operand.group() != &x.group() || dimensions > x.shadow.size()) {
    misuse("solve_tridiagonal got ", operand.label, ", which does not lie on the grid of ", x.label,
           "; create it on the grid() of that array");
  }
  const Dims<int> axes = axes_of_profile(operand, x, "solve_tridiagonal");
  for (int d = 0; d < dimensions; ++d) {
    const Axis& own = operand.distribution().axis(d);
    const Axis& axis = x.distribution().axis(axes[d]);
    if (axis.interleaves())
      misuse("solve_tridiagonal got ", x.label, ", whose dimension ", axes[d], " is cyclic; gmove it to blocks first");
    if (own.fingerprint() == axis.fingerprint()) continue;
    misuse("solve_tridiagonal got ", operand.label, ", whose dimension ", d,
           " has other indices or owners than dimension ", axes[d], " of ", x.label,
           "; create them with the same extents and alignment");
  }
  return axes;
}

/// A rank's share of one call.
class TridiagonalCall {
 public:
  /// Throws on bad arguments, alike on all ranks.
  TridiagonalCall(const std::array<const ArrayState*, pt_system_operands>& arrays, const TridiagonalOptions& options)
      : arrays_(arrays), x_(arrays[pt_solution]), context_(&x_->context()), dimension_(options.dimension) {
    if (dimension_ < 0 || dimension_ >= x_->shadow.size()) {
      misuse("solve_tridiagonal's .dimension is ", dimension_, ", but ", x_->label, " has ",
             counted(x_->shadow.size(), "dimension"), "; use 0 to ", x_->shadow.size() - 1);
    }
    const Number element = x_->element.number.value_or(Number::f64);
    context_->device->check_supports(element, "solve_tridiagonal");
    parts_ = is_complex(element) ? 2 : 1;
    systems_.type = part_of(element);
    systems_.is_periodic = options.periodic;
    std::array<Dims<int>, pt_system_operands> axes;
    for (int n = pt_solution; n >= 0; --n) {
      if (arrays[n] != nullptr) axes.at(n) = axes_within(*arrays[n], *x_);
      if (n < pt_right && arrays[n] == x_)
        misuse("solve_tridiagonal got ", x_->label, " as the solution and as a diagonal; solve into another array");
    }
    owned_ = x_->distribution().owned_box(x_->group().node());
    if (is_empty(owned_)) return;
    describe_columns();
    for (int n = 0; n < pt_system_operands; ++n) describe_operand(n, axes.at(n));
  }

  /// Not collective.
  void allocate(const std::array<ErasedDiagonal, 3>& diagonals) {
    if (is_empty(owned_)) return;
    pt_systems& shape = systems_.shape;
    const DeviceInfo& device = context_->device->info();
    const Index each = traits_of(systems_.type).bytes;
    const Index column_bytes = shape.length * systems_.planes() * each;
    if (!context_->device->is_host()) {
      const Index busy = std::max(cached_scratch_bytes / column_bytes, device.multiprocessors * pt_block_size);
      threads_ = round_up<Index>(std::min({busy, shape.count, device.limits.resident_threads}), pt_block_size);
      failures_ = context_->work_pool->take((1 + threads_) * sizeof(Index));
      context_->queue->zero(failures_.at(), failures_.size());
    }
    shape.slots = context_->device->is_host() ? device.host_threads * host_block_columns(systems_)
                                              : std::min(threads_, shape.count);
    if (shape.has_first_row == 0 || shape.has_last_row == 0) shape.slots = shape.count;
    scratch_ = context_->work_pool->take(shape.slots * column_bytes);
    systems_.scratch = scratch_.handle();
    numbers_ = context_->work_pool->take(diagonals.size() * each);
    for (int n = 0; n < std::ssize(diagonals); ++n) {
      if (arrays_.at(n) != nullptr) continue;
      const auto single = static_cast<float>(diagonals.at(n).number);
      context_->queue->fill(
          numbers_.handle(), {1}, {0, n * each, {each}},
          each == 4 ? std::as_bytes(std::span(&single, 1)) : std::as_bytes(std::span(&diagonals.at(n).number, 1)));
      systems_.operands.at(n) = numbers_.handle();
      shape.offsets[n] = n;
    }
  }

  /// Collective.
  void build() {
    if (context_->device->is_host()) return;
    const std::string name =
        concat("Parterre's tridiagonal kernel ", traits_of(systems_.type).device_name, systems_.is_periodic);
    const auto text = [&] { return tridiagonal_source(systems_.type, systems_.is_periodic); };
    kernel_ = x_->group().library_module(name, text).kernel("pt_solve_columns");
  }

  /// Collective. Gives the first cell of this rank that has a zero pivot; else none.
  Dims<Index> solve() {
    const Axis& axis = x_->distribution().axis(dimension_);
    const ColumnRelay relay(x_->group(), axis, dimension_, owned_,
                            [&](Index part) { return !axis.owned(part).empty(); });
    const Index each = traits_of(systems_.type).bytes;
    const pt_systems whole = systems_.shape;
    const auto pass = [&](int eliminates, int substitutes, Index words) {
      relay.run(eliminates == 0, words * each, [&](const ColumnRelay::Batch& batch) {
        if (relay.is_alone() && eliminates == 0) return;
        systems_.shape.first = batch.columns.begin;
        systems_.shape.count = batch.columns.count();
        systems_.shape.eliminates = eliminates;
        systems_.shape.substitutes = relay.is_alone() ? 1 : substitutes;
        systems_.from_before = batch.from_before;
        systems_.to_next = batch.to_next;
        launch();
      });
    };
    for (int part = 0; part < parts_; ++part) {
      for (const int n : {pt_right, pt_solution}) systems_.shape.offsets[n] = whole.offsets[n] + part;
      pass(1, 0, systems_.is_periodic ? int{pt_forward_words} : 2);
      pass(0, 1, pt_backward_words);
    }
    return failed_cell();
  }

 private:
  void describe_columns() {
    pt_systems& shape = systems_.shape;
    const Range& bounds = x_->distribution().bounds()[dimension_];
    shape.length = owned_[dimension_].count();
    shape.count = cell_count(owned_) / shape.length;
    shape.has_first_row = owned_[dimension_].begin == bounds.begin ? 1 : 0;
    shape.has_last_row = owned_[dimension_].end == bounds.end ? 1 : 0;
    for (int d = owned_.size() - 1; d >= 0; --d) {
      if (d != dimension_) shape.extents[shape.dimensions++] = owned_[d].count();
    }
    // A singular system shows in the last pivot, which has the rounding errors of all rows.
    systems_.tolerance = systems_.type == Number::f32 ? 0x1p-23 : 0x1p-52;
    systems_.last_tolerance = systems_.tolerance * static_cast<double>(std::min<Index>(bounds.count(), 1024));
  }

  void describe_operand(int n, const Dims<int>& axes) {
    const ArrayState* const array = arrays_.at(n);
    if (array == nullptr) return;
    pt_systems& shape = systems_.shape;
    const Index parts = n >= pt_right ? parts_ : 1;
    systems_.operands.at(n) = array->storage->handle();
    shape.offsets[n] = parts * array->layout.lead;
    for (int own = 0; own < axes.size(); ++own) {
      const int d = axes[own];
      const Index stride = parts * array->layout.acc[own];
      shape.offsets[n] += (owned_[d].begin - array->layout.gtol[own]) * stride;
      (d == dimension_ ? shape.along[n] : shape.across[n][shape.dimensions - (d < dimension_ ? d + 1 : d)]) = stride;
    }
  }

  void launch() {
    if (context_->device->is_host()) {
      failure_ = std::min(failure_, solve_on_host(systems_, context_->device->info().host_threads));
      return;
    }
    const auto with_tolerances = [&](auto tolerance, auto last_tolerance) {
      const auto& [lower, diagonal, upper, right, solution] = systems_.operands;
      context_->queue->launch_with(
          kernel_, {{static_cast<unsigned>(threads_ / pt_block_size), 1, 1}, {pt_block_size, 1, 1}}, systems_.shape,
          lower, diagonal, upper, right, solution, systems_.scratch, systems_.from_before, systems_.to_next, tolerance,
          last_tolerance, failures_.handle());
    };
    systems_.type == Number::f64
        ? with_tolerances(systems_.tolerance, systems_.last_tolerance)
        : with_tolerances(static_cast<float>(systems_.tolerance), static_cast<float>(systems_.last_tolerance));
  }

  Dims<Index> failed_cell() {
    Index has_failed = 0;
    if (threads_ > 0) context_->queue->download(&has_failed, failures_.at(), sizeof has_failed);
    context_->queue->finish();
    if (has_failed != 0) {
      std::vector<Index> places(threads_);
      context_->queue->download(places.data(), failures_.at(sizeof(Index)), places.size() * sizeof(Index));
      context_->queue->finish();
      for (const Index place : places) failure_ = std::min(failure_, place > 0 ? place - 1 : no_failure);
    }
    if (failure_ == no_failure) return {};
    auto cell = Dims<Index>::filled(owned_.size(), 0);
    cell[dimension_] = owned_[dimension_][failure_ % systems_.shape.length];
    Index column = failure_ / systems_.shape.length;
    for (int d = owned_.size() - 1; d >= 0; --d) {
      if (d == dimension_) continue;
      cell[d] = owned_[d][column % owned_[d].count()];
      column /= owned_[d].count();
    }
    return cell;
  }

  std::array<const ArrayState*, pt_system_operands> arrays_;
  const ArrayState* x_;
  Context* context_;
  int dimension_;
  /// 2 for complex cells, whose parts are solved in turn.
  int parts_ = 1;
  Box owned_;
  ColumnSystems systems_;
  Buffer scratch_;
  /// Of the diagonals that are no arrays.
  Buffer numbers_;
  Index failure_ = no_failure;
  // On a device.
  Index threads_ = 0;
  Buffer failures_;
  KernelHandle kernel_;
};

/// Collective. Throws for the first column that has a failed cell on any rank.
void check_pivots(const ArrayState& x, Dims<Index> failed, int dimension) {
  x.group().all_reduce(bytes_of(failed), [&](void* earlier, const void* later) {
    auto& one = *static_cast<Dims<Index>*>(earlier);
    const auto& other = *static_cast<const Dims<Index>*>(later);
    const auto is_before = [&](Dims<Index> a, Dims<Index> b) {
      a.push_back(std::exchange(a[dimension], 0));
      b.push_back(std::exchange(b[dimension], 0));
      return std::ranges::lexicographical_compare(a, b);
    };
    if (one.empty() || (!other.empty() && is_before(other, one))) one = other;
  });
  if (failed.empty()) return;
  misuse("solve_tridiagonal met a pivot that is zero, or not a number, at the cell (", join(failed, ", "), ") of ",
         x.label,
         "; check the diagonals there, as the system must be regular and need no pivoting, like a diagonally dominant "
         "one");
}

}  // namespace

std::string tridiagonal_source(Number type, bool is_periodic) {
  return concat("typedef ", traits_of(type).device_name, " pt_real;\nenum { pt_periodic = ", is_periodic ? 1 : 0,
                " };\n", column_types_text, elimination_text, tridiagonal_text);
}

void solve_tridiagonal(const ArrayState& x, const std::array<ErasedDiagonal, 3>& diagonals, const ArrayState& right,
                       const TridiagonalOptions& options) {
  Group& group = x.group();
  if (!group.has_this_rank()) return;
  const std::array arrays{diagonals[0].array, diagonals[1].array, diagonals[2].array, &right, &x};
  const ProfileScope scope(x.context(), "solve_tridiagonal", [&] { return names_of(x); });
  std::optional<TridiagonalCall> call;
  group.agree("arguments to solve_tridiagonal", [&] {
    call.emplace(arrays, options).allocate(diagonals);
    std::uint64_t all = fingerprint_of(options.dimension, options.periodic ? 1 : 0);
    for (const ArrayState* array : arrays) all = mix(all, array != nullptr ? array->fingerprint : 0);
    for (const ErasedDiagonal& each : diagonals) all = mix(all, std::bit_cast<std::uint64_t>(each.number));
    return all;
  });
  if (!call) return;
  call->build();
  const Dims<Index> failed = or_abort([&] { return call->solve(); });
  if (x.watch) x.watch->after_stencil();
  check_pivots(x, failed, options.dimension);
}

}  // namespace parterre::detail
