#include "comm/agreement.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <parterre/message.hpp>

#include "comm/job.hpp"

namespace parterre::detail {
namespace {

/// What a run of consecutive ranks reports.
struct AgreementState {
  std::uint64_t fingerprint;  // of its first rank
  int first_rank;
  int first_different;  // from that fingerprint
  int first_failed;
  int failures;
};

constexpr int nobody = std::numeric_limits<int>::max();

AgreementState joined(const AgreementState& earlier, const AgreementState& later) {
  const int different = later.fingerprint == earlier.fingerprint ? later.first_different : later.first_rank;
  return {earlier.fingerprint, earlier.first_rank, std::min(earlier.first_different, different),
          std::min(earlier.first_failed, later.first_failed), earlier.failures + later.failures};
}

AgreementState collect(Communicator& communicator, std::uint64_t fingerprint, bool failed) {
  const int rank = communicator.rank();
  AgreementState state{fingerprint, rank, nobody, failed ? rank : nobody, failed ? 1 : 0};
  communicator.all_reduce(bytes_of(state), [](void* earlier, const void* later) {
    *static_cast<AgreementState*>(earlier) =
        joined(*static_cast<AgreementState*>(earlier), *static_cast<const AgreementState*>(later));
  });
  return state;
}

struct Failure {
  /// Empty if there was none.
  std::string message;
  Error::Kind kind = Error::Kind::failure;
};

Failure attempt(std::string_view subject, FunctionRef<void()> work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    return {error.what(), error.kind()};
  } catch (const std::bad_alloc&) {
    return {describe_full_host(concat("the ", subject)), Error::Kind::out_of_memory};
  }
}

void share(Communicator& communicator, Failure& failure, int root) {
  communicator.broadcast(bytes_of(failure.kind), root);
  communicator.broadcast(failure.message, root);
}

}  // namespace

std::string ask_first_rank(Communicator& communicator, FunctionRef<std::string()> work) {
  std::string answer;
  Failure failure = communicator.rank() == 0 ? attempt("call on rank 0", [&] { answer = work(); }) : Failure{};
  share(communicator, failure, 0);
  if (!failure.message.empty()) fail(failure.kind, failure.message);
  communicator.broadcast(answer, 0);
  return answer;
}

void agree(Communicator& communicator, std::string_view subject, FunctionRef<std::uint64_t()> work) {
  communicator.check_open();
  std::uint64_t fingerprint = 0;
  Failure failure = attempt(subject, [&] { fingerprint = work(); });
  const AgreementState state = collect(communicator, fingerprint, !failure.message.empty());
  if (state.failures > 0) {
    share(communicator, failure, state.first_failed);
    fail(failure.kind, state.failures < communicator.size() ? concat("on rank ", state.first_failed, ", ") : "",
         failure.message);
  }
  if (state.first_different != nobody) {
    misuse("ranks 0 and ", state.first_different, " differ in their ", subject, "; make them the same on every rank");
  }
}

int first_rank_where(Communicator& communicator, bool condition) {
  return std::min(collect(communicator, 0, condition).first_failed, communicator.size());
}

}  // namespace parterre::detail
