#include "core/stencil/plan.hpp"

#include <chrono>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/array_state.hpp"
#include "core/profile/scope.hpp"
#include "templates/fingerprint.hpp"

namespace parterre::detail {
namespace {

constexpr int max_chosen_depth = 8;
constexpr int max_forced_depth = 32;
// With fewer cells on a rank, a pass saves less than it costs to set up.
constexpr Index min_fused_cells = Index{1} << 16;

/// Staggered arrays end at different cells, so each counts with its own.
Box cells_without_messages(const Program& program, const Stage& stage) {
  Box cells = program.owned;
  for (int k = 0; k < program.arrays(); ++k) {
    const Use& use = stage.uses[k];
    for (int d = 0; d < cells.size(); ++d) {
      if (program.is_split(d) && use.halo.width[d] != 0)
        cells[d] = meet(cells[d], shrunk(program.fields[k].owned[d], use.reach[d]));
    }
  }
  return cells;
}

/// What this rank would read and write without fusion.
Index bytes_per_step(const Program& program) {
  Index bytes = 0;
  for (const Stage& stage : program.stages)
    bytes += cell_count(meet(program.owned, stage.extent)) * bytes_per_cell(program, stage);
  return bytes;
}

}  // namespace

CompiledStencil::CompiledStencil(const Trace& trace, const ErasedStencil& stencil, const StencilOptions& options)
    : context_(&stencil.arrays.front().state->context()),
      group_(&stencil.arrays.front().state->group()),
      program_(analyse(trace, stencil, options)) {
  for (const AnyProbes& each : options.probes) {
    const int array = position_of(state_of(each), stencil.arrays);
    probes_.emplace_back(state_of(each), array, program_.fields[array], *context_->device, *context_->queue);
  }
  runner_ =
      (context_->device->is_host() ? make_host_runner : make_device_runner)({*context_, program_, fusion_, probes_});
  for (const Stage& stage : program_.stages) {
    auto& wishes = stage_wishes_.emplace_back();
    for (const Use& use : stage.uses) wishes.push_back({is_zero(use.halo.width) ? nullptr : &use.halo});
    interiors_.push_back(cells_without_messages(program_, stage));
  }
  choose_fusion(options);
}

void CompiledStencil::choose_fusion(const StencilOptions& options) {
  Index share = 1;
  for (int d = 0; d < program_.dimensions(); ++d) share *= program_.typical_share(d);
  if (options.fuse == 0 && share < min_fused_cells) {
    choice_ = {1, {"a rank has too few cells to gain"}};
    return;
  }
  choice_ = fusion_.deepest(options.fuse == 0 ? max_chosen_depth : std::min(options.fuse, max_forced_depth));
  if (choice_.limit.text.empty()) {
    choice_.limit.text = options.fuse == choice_.depth ? "as .fuse asks" : "deeper passes would gain little";
  }
  if (choice_.depth > 1) choice_ = runner_->choose(choice_, options);
  if (choice_.depth == 1) return;
  if (options.fuse == 0) trial_.open();
  deep_halos_ = fusion_.halos(choice_.depth);
  for (int k = 0; k < program_.arrays(); ++k) {
    const bool is_live = fusion_.lifetime(k).is_live;
    const bool is_wanted = !is_zero(deep_halos_[k].width) && (is_live || fusion_.keeps_cells(k));
    pass_wishes_.push_back({is_wanted ? &deep_halos_[k] : nullptr, !is_live});
  }
}

int CompiledStencil::closing_steps() const {
  return std::max(runner_->closing_steps(), program_.operators.empty() ? 0 : 1);
}

CompiledStencil::Agenda CompiledStencil::agenda_for(Index steps) const {
  Agenda agenda;
  const Index fusable = choice_.depth > 1 ? std::max<Index>(steps - closing_steps(), 0) : 0;
  agenda.passes = fusable / choice_.depth;
  agenda.last_depth = static_cast<int>(fusable % choice_.depth);
  // While it is unknown whether passes gain, a short call has none.
  if (trial_.is_open() && agenda.passes == 0) agenda.last_depth = 0;
  while (agenda.last_depth > 0 && !runner_->has_pass(agenda.last_depth)) --agenda.last_depth;
  agenda.has_feeding_step = steps > 0 && !program_.operators.empty();
  agenda.has_plain_steps = steps > (agenda.has_feeding_step ? 1 : 0);
  return agenda;
}

std::string CompiledStencil::prepare(const ErasedStencil& stencil, const Agenda& agenda) {
  std::string source;
  group_->agree("arguments to run_stencil", [&] {
    if (agenda.passes > 0) source += runner_->prepare_pass(choice_.depth);
    if (agenda.last_depth > 0) source += runner_->prepare_pass(agenda.last_depth);
    if (agenda.has_plain_steps) source += runner_->prepare_steps(false);
    if (agenda.has_feeding_step) source += runner_->prepare_steps(true);
    const bool is_fused = agenda.passes > 0 || agenda.last_depth > 0;
    halos_.prepare(stencil.arrays, is_fused ? pass_wishes_ : stage_wishes_.front());
    return fingerprint_of(agenda.passes, agenda.last_depth, agenda.has_plain_steps ? 1 : 0);
  });
  prepared_.insert(agenda.needs());
  return source;
}

StencilPlan CompiledStencil::explain(const ErasedStencil& stencil, const StencilOptions& options) {
  const Agenda agenda = agenda_for(options.steps);
  StencilPlan plan{agenda.passes > 0 ? choice_.depth : std::max(agenda.last_depth, 1),
                   choice_.limit.text,
                   {},
                   prepare(stencil, agenda)};
  if (const auto at = plan.reason.find("{}"); at != std::string::npos)
    plan.reason.replace(at, 2, stencil.arrays[choice_.limit.array].state->label);
  if (plan.fuse < choice_.depth) {
    plan.reason = concat("limited by .steps; depth ", choice_.depth, " needs ", choice_.depth + closing_steps(),
                         " steps in one call");
  }
  plan.reason = concat("depth ", plan.fuse, ": ", plan.reason);
  if (plan.fuse > 1) plan.tile = choice_.tile;
  return plan;
}

void CompiledStencil::trade(const StencilRun& run, int one, int other) {
  if (one == other) return;
  std::swap(run.stencil.arrays[one].state->storage, run.stencil.arrays[other].state->storage);
  halos_.trade(one, other);
}

void CompiledStencil::trade_after(const StencilRun& run, const Stage& stage) {
  for (int k = 0; k < program_.arrays(); ++k) {
    if (stage.uses[k].is_written) halos_.mark_written(k);
  }
  for_each_swap(stage.order, [&](int one, int other) { trade(run, one, other); });
}

void CompiledStencil::run_step(StencilRun& run, bool overlaps) {
  for (int number = 0; number < std::ssize(program_.stages); ++number) {
    const Stage& stage = program_.stages[number];
    bool is_in_flight = false;
    Exchange halo = halos_.start(run.stencil.arrays, stage_wishes_[number], is_in_flight);
    const Box cells = meet(program_.owned, stage.extent);
    const Box interior = is_in_flight && overlaps ? meet(cells, interiors_[number]) : Box::filled(cells.size(), {});
    if (!is_empty(interior)) runner_->run_stage(run, number, interior);
    halo.wait();
    for_each_slab(cells, interior, [&](const Box& slab) { runner_->run_stage(run, number, slab); });
    trade_after(run, stage);
  }
  if (!probes_.empty()) runner_->record(run);
  ++run.steps_done;
}

void CompiledStencil::run_pass(StencilRun& run, int depth, bool overlaps) {
  bool is_in_flight = false;
  Exchange halo = halos_.start(run.stencil.arrays, pass_wishes_, is_in_flight);
  for (const auto& [one, other] : runner_->run_pass(run, depth, halo, is_in_flight && overlaps)) trade(run, one, other);
  for (int step = 0; step < depth; ++step) {
    for (const Stage& stage : program_.stages) trade_after(run, stage);
  }
  run.steps_done += depth;
}

void CompiledStencil::run_steps(StencilRun& run, const StencilOptions& options, const Agenda& agenda) {
  const auto advance = [&](int depth) {
    const bool is_timed = trial_.wants(depth > 1) && agenda.passes > 0 && (depth == 1 || depth == choice_.depth);
    if (is_timed) context_->queue->finish();
    const auto start = is_timed ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point{};
    depth > 1 ? run_pass(run, depth, options.overlap) : run_step(run, options.overlap);
    if (!is_timed) return;
    context_->queue->finish();
    trial_.add(depth > 1, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / depth);
    if (trial_.is_open()) return;
    auto& best = trial_.best();
    group_->all_reduce(bytes_of(best), [](void* earlier, const void* later) {
      for (const int k : {0, 1})
        static_cast<double*>(earlier)[k] =
            std::max(static_cast<double*>(earlier)[k], static_cast<const double*>(later)[k]);
    });
    if (best[1] > best[0]) choice_ = {1, {concat("passes of depth ", choice_.depth, " were timed, and were slower")}};
  };

  const Index plain_steps = options.steps - (agenda.has_feeding_step ? 1 : 0);
  while (run.steps_done < plain_steps) {
    const Index fusable = options.steps - closing_steps() - run.steps_done;
    int depth = agenda.passes > 0 && fusable >= choice_.depth ? choice_.depth : agenda.last_depth;
    if (depth > fusable || depth > choice_.depth || (trial_.wants(false) && !trial_.wants(true))) depth = 1;
    advance(std::max(depth, 1));
  }
}

void CompiledStencil::run(const Trace& trace, const ErasedStencil& stencil, const StencilOptions& options,
                          void* record) {
  const Agenda agenda = agenda_for(options.steps);
  const auto name = [&] {
    std::vector<const ArrayState*> arrays;
    for (const StencilArray& array : stencil.arrays) arrays.push_back(array.state);
    return options.name.empty() ? names_of(arrays) : options.name;
  };
  if (!prepared_.contains(agenda.needs())) {
    const ProfileScope scope(*context_, "prepare", name);
    prepare(stencil, agenda);
  }
  const ProfileScope scope(*context_, "stencil", name);
  if (scope.is_open()) scope.add_bytes(options.steps * bytes_per_step(program_));
  or_abort([&] {
    StencilRun run{stencil, trace, options.first_step};
    halos_.forget();
    for (ProbeRecorder& recorder : probes_) recorder.start(options.steps);
    run_steps(run, options, agenda);
    if (agenda.has_feeding_step) {
      const ErasedReducer& reducer = stencil.feeds.reducer;
      auto reduction = context_->reductions.take();
      reduction->start(reducer);
      run.reduction = reduction.get();
      run_step(run, options.overlap);
      if (stencil.arrays.front().state->distribution().has_first_copy(group_->node()))
        reduction->take_result(*context_->queue, record);
      context_->reductions.give_back(std::move(reduction));
      group_->all_reduce(
          {static_cast<std::byte*>(record), reducer.record_bytes},
          [&](void* earlier, const void* later) { reducer.combine(reducer.reducer, earlier, later, 1); });
    }
    for (std::size_t k = 0; k < probes_.size(); ++k)
      probes_[k].finish(*group_, state_of(options.probes[k]), options.steps);
  });
}

}  // namespace parterre::detail
