#include "core/stencil/plan.hpp"

#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/array/array_state.hpp"
#include "core/profile/scope.hpp"
#include "core/stencil/columns.hpp"
#include "gpu/host/system.hpp"

namespace parterre::detail {
namespace {

// After a shortage, so many steps run without scratch before it is asked for again.
constexpr Index steps_between_attempts = 64;

/// What this rank would read and write without fusion.
Index bytes_per_step(const Program& program) {
  Index bytes = 0;
  for (const Stage& stage : program.stages)
    bytes += cell_count(intersection(program.owned, stage.extent)) * bytes_per_cell(program, stage);
  return bytes;
}

std::vector<ProbeRecorder> make_recorders(const Binding& binding, const StencilOptions& options) {
  std::vector<ProbeRecorder> recorders;
  recorders.reserve(options.probes.size());
  for (const AnyProbes& each : options.probes)
    recorders.emplace_back(position_of(state_of(each), binding.arrays), std::ssize(state_of(each).cells));
  return recorders;
}

}  // namespace

CompiledStencil::CompiledStencil(const Trace& trace, const Binding& binding, const StencilOptions& options)
    : context_(&binding.arrays.front().state->context()),
      group_(&binding.arrays.front().state->group()),
      program_(analyse(trace, binding, options)),
      probes_(make_recorders(binding, options)),
      probed_cells_(fingerprint_of_cells(options.probes)),
      runner_((context_->device->is_host() ? make_host_runner
                                           : make_device_runner)({*context_, program_, fusion_, probes_})),
      scratch_(*group_, program_, binding, options.max_scratch_bytes),
      candidates_(*group_, {*context_, program_, fusion_, probes_}, *runner_, scratch_, options) {}

CompiledStencil::StepCounts CompiledStencil::count_steps(Index steps) const {
  const bool feeds = steps > 0 && !program_.operators.empty();
  const Index plain = steps - (feeds ? 1 : 0);
  const int closing = std::max(runner_->closing_steps(), feeds ? 1 : 0);
  const Index fusable = std::max<Index>(steps - closing, 0);
  const auto most = static_cast<int>(std::clamp<Index>(fusable, 1, candidates_.deepest()));
  const bool may_copy_back =
      plain == 1 && fusion_.least_depth() == 1 && scratch_.bytes_to_restore(runner_->scratch_arguments(1)) > 0;
  return {plain, fusable, closing, feeds, {most, may_copy_back}};
}

std::shared_ptr<StencilKernel> CompiledStencil::build(const Binding& binding, const StencilCandidate& candidate,
                                                      bool feeds) {
  scratch_.reserve(binding, scratch_for(candidate));
  std::shared_ptr<StencilKernel> kernel;
  group_->agree("arguments to run_stencil", [&] {
    kernel = runner_->make_kernel(candidate, feeds);
    halos_.prepare(binding.arrays, depth_of(candidate));
    return depth_of(candidate);
  });
  kernel->build(*group_);
  return kernel;
}

bool CompiledStencil::is_prepared(const Binding& binding, const StepCounts& counts) const {
  if (counts.feeds && !(feeding_ && feeding_->best_kernel())) return false;
  if (counts.steps == 0) return true;
  const auto choice = choices_.find(counts.kind);
  if (choice == choices_.end() || !choice->second.best_kernel()) return false;
  const StencilCandidate& best = choice->second.best();
  const auto rest = remainders_.find(scratch_for(best));
  const auto left = static_cast<int>(counts.fusable % best.fuse);
  return scratch_.has(binding, scratch_for(best)) && rest != remainders_.end() && rest->second.contains(1) &&
         (left == 0 || rest->second.contains(left));
}

/// If the scratch that the best candidate needs is not available, `counts` is changed to do without any.
void CompiledStencil::prepare(const Binding& binding, StepCounts& counts) {
  if (is_prepared(binding, counts)) return;
  group_->agree("arguments to run_stencil", [&] { return counts.steps; });
  if (counts.feeds) {
    if (!feeding_)
      feeding_ = std::make_unique<KernelChoice>(*group_, program_, candidates_.for_feeding(), tuning(),
                                                candidates_.choices() + " feeding");
    feeding_->prepare([&](const StencilCandidate& candidate) { return build(binding, candidate, true); });
  }
  if (counts.steps == 0) return;
  try {
    prepare_steps(binding, counts);
  } catch (const Error& error) {
    const auto choice = choices_.find(counts.kind);
    if (error.kind() != Error::Kind::out_of_memory || choice == choices_.end() ||
        scratch_for(choice->second.best()).empty())
      throw;
    scratch_.release(binding, [](int /*argument*/) { return false; });
    shortage_ = {error.what()};
    counts.kind.may_use_scratch = false;
    prepare_steps(binding, counts);
  }
}

void CompiledStencil::prepare_steps(const Binding& binding, const StepCounts& counts) {
  const CallKind& kind = counts.kind;
  if (!choices_.contains(kind)) {
    choices_.try_emplace(kind, *group_, program_, candidates_.for_steps(kind), tuning(),
                         concat(candidates_.choices(), " up to ", kind.most, kind.is_one_step ? " once" : "",
                                kind.may_use_scratch ? "" : " without scratch"));
  }
  KernelChoice& choice = choices_.at(kind);
  choice.prepare([&](const StencilCandidate& candidate) { return build(binding, candidate, false); });
  const StencilCandidate& best = choice.best();
  const std::span scratch = scratch_for(best);
  scratch_.reserve(binding, scratch);
  Remainders& rest = remainders_[{scratch.begin(), scratch.end()}];
  if (best.fuse == 1) rest[1] = {depth_of(best), choice.best_kernel()};
  for (const int left : {1, static_cast<int>(counts.fusable % best.fuse)}) {
    if (left == 0 || rest.contains(left)) continue;
    const StencilCandidate candidate = candidates_.for_remainder(best, left);
    if (candidate.fuse == 1 && left > 1) {
      rest[left] = rest.at(1);
      continue;
    }
    const auto kernel = build(binding, candidate, false);
    choice.offer(candidate, kernel);
    rest[left] = {depth_of(candidate), kernel};
  }
}

/// The chosen kernel comes first.
std::string CompiledStencil::source_of(const StepCounts& counts) const {
  std::string source;
  if (counts.steps > 0) {
    const KernelChoice& choice = choices_.at(counts.kind);
    const Remainders& rest = remainders_.find(scratch_for(choice.best()))->second;
    source = choice.best_kernel()->source();
    if (const auto left = static_cast<int>(counts.fusable % choice.best().fuse); left > 1 && rest.at(left).depth > 1)
      source += rest.at(left).kernel->source();
    if (choice.best().fuse > 1) source += rest.at(1).kernel->source();
  }
  return counts.feeds ? source + feeding_->best_kernel()->source() : source;
}

std::string CompiledStencil::reason_for(const Binding& binding, const StepCounts& counts,
                                        const StencilPlan& plan) const {
  const int depth = depth_of({.fuse = plan.fuse, .fuse_stages = plan.fuse_stages});
  const auto is_deeper_and_timed = [&](const StencilCandidate& other) {
    return depth_of(other) > depth && other.seconds_per_step > 0;
  };
  std::string reason = concat("depth ", plan.fuse, depth == 1 ? ", stages fused: " : ": ");
  if (shortage_ && !counts.kind.may_use_scratch) {
    reason += concat("limited by scratch memory, which is not available: ", shortage_->text);
  } else if (std::ranges::any_of(plan.candidates, is_deeper_and_timed)) {
    reason += "deeper passes were timed, and were no faster";
  } else if (counts.steps == 0 && counts.feeds && fusion_.least_depth() == 1) {
    reason += "the step that feeds reductions does not fuse";
  } else {
    const auto [text, array] = candidates_.reason_for(depth, counts.kind, counts.closing);
    reason += text;
    if (const auto at = reason.find("{}"); at != std::string::npos)
      reason.replace(at, 2, binding.arrays[array].state->label);
  }
  if (depth == unfused && candidates_.drops_tile()) reason += "; the device cannot run this .tile, so it is ignored";
  return reason;
}

StencilPlan CompiledStencil::explain(Binding& binding, const StencilOptions& options) {
  scratch_.start(binding);
  StepCounts counts = count_steps(options.steps);
  prepare(binding, counts);
  StencilPlan plan;
  plan.scratch_bytes = scratch_.bytes({});
  if (counts.steps > 0 || counts.feeds) {
    const KernelChoice& choice = counts.steps > 0 ? choices_.at(counts.kind) : *feeding_;
    const StencilCandidate& best = choice.best();
    const std::span candidates = choice.tuner().candidates();
    plan = {.fuse = best.fuse,
            .reason = {},
            .tile = best.tile,
            .source = source_of(counts),
            .cells_per_thread = best.cells_per_thread,
            .tuning = choice.tuner().progress(),
            .candidates = {candidates.begin(), candidates.end()},
            .scratch_bytes = scratch_.bytes(scratch_for(best)),
            .fuse_stages = best.fuse_stages};
  }
  plan.reason = reason_for(binding, counts, plan);
  return plan;
}

void CompiledStencil::swap_storages(const StencilRun& run, int one, int other) {
  if (one == other) return;
  std::swap(run.binding.arrays[one].state->storage, run.binding.arrays[other].state->storage);
  halos_.swap_storages(one, other);
}

void CompiledStencil::end_stage(const StencilRun& run, const Stage& stage) {
  for (int k = 0; k < program_.arrays(); ++k) {
    if (stage.accesses[k].is_written) halos_.mark_written(k);
  }
  for_each_swap(stage.order, [&](int one, int other) { swap_storages(run, one, other); });
  scratch_.follow(stage);
}

void CompiledStencil::relocate(const StencilRun& run, const StencilKernel& kernel, int depth) {
  for (const auto& [one, other] : kernel.relocations()) swap_storages(run, one, other);
  for (const int number : runner_->scratch_arguments(depth)) {
    scratch_.relocate(run.binding, number);
    const ArgumentShape& argument = program_.arguments[number];
    for (int k = 0; k < argument.count(); ++k) halos_.mark_relocated(argument.first + k);
  }
}

/// A copy costs no more than the further pass that would bring the arrays back too.
void CompiledStencil::restore(StencilRun& run) {
  if (!scratch_.restore(run.binding)) return;
  halos_.forget();
  run.busy_cells.reset();
}

/// A pass has one exchange for all its steps, and an unfused step one for each stage.
void CompiledStencil::advance(StencilRun& run, StencilKernel& kernel, int depth, bool overlaps) {
  for (int step = 0; step < steps_at(depth); ++step) {
    for (int stage = 0; stage < std::ssize(program_.stages); ++stage) {
      if (depth == unfused || (step == 0 && stage == 0)) {
        auto [halo, has_messages] = halos_.start(run.binding.arrays, depth, stage, std::exchange(run.busy_cells, {}));
        if (program_.stages[stage].sweeps()) {
          halo.wait();
          sweep_columns(kernel, run, program_, stage);
        } else {
          kernel.run(run, stage, halo, has_messages && overlaps);
        }
        relocate(run, kernel, depth);
      }
      end_stage(run, program_.stages[stage]);
    }
  }
  if (depth == unfused && !probes_.empty()) runner_->record(run);
  run.steps_done += steps_at(depth);
}

void CompiledStencil::run_steps(StencilRun& run, const StepCounts& counts, bool overlaps) {
  KernelChoice& choice = choices_.at(counts.kind);
  const auto reserve = [&](const StencilCandidate& candidate) {
    scratch_.reserve(run.binding, scratch_for(candidate));
  };
  reserve(choice.best());
  const Remainders& remainders = remainders_.find(scratch_for(choice.best()))->second;
  choice.run(
      counts.steps, counts.fusable,
      [&](const StencilCandidate& candidate) { return build(run.binding, candidate, false); }, reserve,
      [&](StencilKernel& kernel, int depth) {
        advance(run, kernel, depth, overlaps);
        if (counts.kind.is_one_step) restore(run);  // so that it is timed too
      });
  while (run.steps_done < counts.steps) {
    const auto left = static_cast<int>(std::max<Index>(counts.fusable - run.steps_done, 1));
    const Remainder& rest = std::prev(remainders.upper_bound(left))->second;
    advance(run, *rest.kernel, rest.depth, overlaps);
  }
  restore(run);
  const Tuner& tuner = choice.tuner();
  const StencilCandidate& challenger = tuner.candidates()[tuner.challenger().value_or(tuner.best())];
  scratch_.release(run.binding, [&](int argument) {
    return std::ranges::binary_search(scratch_for(choice.best()), argument) ||
           std::ranges::binary_search(scratch_for(challenger), argument);
  });
}

void CompiledStencil::run_feeding_step(StencilRun& run, bool overlaps, void* record) {
  const ErasedReducer& reducer = run.binding.feeds.reducer;
  auto reduction = context_->reductions.take();
  reduction->start(reducer);
  run.reduction = reduction.get();
  feeding_->run(
      1, 0, [&](const StencilCandidate& candidate) { return build(run.binding, candidate, true); },
      [](const StencilCandidate& /*candidate*/) {},
      [&](StencilKernel& kernel, int depth) { advance(run, kernel, depth, overlaps); });
  if (run.binding.arrays[program_.grid].state->distribution().has_first_copy(group_->node()))
    reduction->take_result(*context_->queue, record);
  context_->reductions.give_back(std::move(reduction));
  group_->all_reduce({static_cast<std::byte*>(record), reducer.record_bytes},
                     [&](void* earlier, const void* later) { reducer.combine(reducer.reducer, earlier, later, 1); });
}

void CompiledStencil::add_notes_to_profile(const std::string& name, const StepCounts& counts) {
  const auto add = [&](const KernelChoice& choice, const char* what) {
    const Index bytes = scratch_.bytes(scratch_for(choice.best()));
    if (choice.tuner().candidates().size() == 1 && bytes == 0) return;
    context_->profile->set_note(concat("stencil ", name, what),
                                choice.report() + (bytes > 0 ? concat("  ", bytes, " bytes of scratch\n") : ""));
  };
  if (counts.steps > 0)
    add(choices_.at(counts.kind), counts.kind.most < candidates_.deepest() ? " in short calls" : "");
  if (counts.feeds) add(*feeding_, " with reductions");
}

/// The ranks compare notes only if the cells are new, or the records are large enough to be a likely shortage.
void CompiledStencil::start_probes(const StencilOptions& options) {
  const std::uint64_t cells = fingerprint_of_cells(options.probes);
  const auto start = [&] {
    for (std::size_t k = 0; k < probes_.size(); ++k)
      probes_[k].start(state_of(options.probes[k]), program_.fields[probes_[k].array()], options.steps);
    return cells;
  };
  double bytes = 0;
  for (const AnyProbes& each : options.probes) bytes += bytes_of_rows(state_of(each), options.steps);
  if (cells == probed_cells_ && bytes < bytes_worth_checking) {
    or_abort(start);
  } else {
    group_->agree("probes of run_stencil", start);
    probed_cells_ = cells;
  }
}

void CompiledStencil::run(const Trace& trace, Binding& binding, const StencilOptions& options, void* record) {
  StepCounts counts = count_steps(options.steps);
  const auto name = [&] {
    std::vector<const ArrayState*> arrays;
    for (const Argument& argument : binding.arguments) {
      if (!argument.is_temporary && !fusion_.is_spare(argument.first)) arrays.push_back(argument.given.array);
    }
    return options.name.empty() ? names_of(arrays) : options.name;
  };
  scratch_.start(binding);
  if (shortage_ && !is_prepared(binding, counts)) {
    shortage_->steps += counts.steps;
    counts.kind.may_use_scratch = shortage_->steps >= steps_between_attempts;
    if (counts.kind.may_use_scratch) shortage_.reset();
  }
  if (!is_prepared(binding, counts)) {
    const ProfileScope scope(*context_, "prepare", name);
    prepare(binding, counts);
  }
  const ProfileScope scope(*context_, "stencil", name);
  if (scope.is_open()) scope.add_bytes(options.steps * bytes_per_step(program_));
  if (!probes_.empty()) start_probes(options);
  or_abort([&] {
    StencilRun run{binding, trace, options.first_step};
    halos_.forget();
    if (counts.steps > 0) run_steps(run, counts, options.overlap);
    if (counts.feeds) run_feeding_step(run, options.overlap, record);
    binding.settle();
    for (ProbeRecorder& recorder : probes_) recorder.finish(*group_, options.steps);
    if (scope.is_open() && group_->is_root()) add_notes_to_profile(name(), counts);
  });
}

}  // namespace parterre::detail
