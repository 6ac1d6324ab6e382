// Moves between two sections, for gmove and for all that is built on it.
#pragma once

#include <parterre/core/gmove.hpp>

#include "core/array/array_state.hpp"
#include "core/move/pairing.hpp"

namespace parterre::detail {

/// The nodes of both. Throws if they belong to different runtimes.
Group& group_of_both(const ErasedSection& one, const ErasedSection& other, std::string_view call);

// These are collective over `group`, which has the nodes of both sides, and their arguments are known to be right. They
// keep their plans in the group's work_moves, and a failure ends the job.
Exchange start_move(Group& group, const ErasedSection& to, const ErasedSection& from, const Pairing& pairing,
                    Delivery delivery, std::function<void(PendingExchange&)> deliver,
                    Completion completion = Completion::within_call);
void move_once(Group& group, const ErasedSection& to, const ErasedSection& from, bool reverses = false);

/// Starts to give every member of the array's nodes the section, in `values`.
Exchange start_gather(const ErasedSection& section, const HostSpan& values, Completion completion);

}  // namespace parterre::detail
