#include "comm/attendance.hpp"

#include <array>
#include <parterre/message.hpp>
#include <utility>

#include "comm/job.hpp"

namespace parterre::detail {
namespace {

constexpr int invitation_tag = 1;

MPI_Comm duplicate(MPI_Comm parent) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(parent, &copy), "duplicate the communicator");
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

}  // namespace

bool all_complete(std::span<MPI_Request> requests) {
  int complete = 0;
  check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &complete, MPI_STATUSES_IGNORE),
            "complete a message");
  return complete != 0;
}

void wait_attentively(std::span<MPI_Request> requests, const Attendances& attendances) {
  constexpr unsigned polls_per_check = 256;
  for (unsigned polls = 1; !all_complete(requests); ++polls) {
    if (polls % polls_per_check == 0) attendances[polls / polls_per_check % attendances.size()]->check_predecessor();
  }
}

Attendance::Attendance(MPI_Comm parent) : work_(duplicate(parent)), control_(duplicate(parent)) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(control_, &rank);
  MPI_Comm_size(control_, &size);
  successor_ = (rank + 1) % size;
  check_mpi(MPI_Irecv(&incoming_, sizeof(Notice), MPI_BYTE, (rank + size - 1) % size, 0, control_, &receive_),
            "post a receive");
}

void Attendance::count_collective() {
  ++collectives_;
  latest_error()[0] = '\0';  // the program has gone on, so that error does not explain a later departure
  reap_adopted();
}

void Attendance::check_predecessor() {
  if (!all_complete({&receive_, 1}) || incoming_.collectives >= collectives_) return;
  if (!stranded_since_) stranded_since_ = Clock::now();
  if (Clock::now() - *stranded_since_ < failure_grace) return;
  report_departure(incoming_);
}

void Attendance::report_departure(const Notice& notice) {
  const char* const error = notice.latest_error.data();
  abort_job(concat("left the job while other ranks wait for it in a collective call",
                   *error != '\0' ? concat(", after this error: ", error)
                                  : "; every rank must make the same calls, or end the job with runtime.abort()"),
            notice.world_rank);
}

void Attendance::invite(int next, int previous, std::uint64_t token, const Attendances& watched) {
  std::uint64_t received = 0;
  std::array<MPI_Request, 2> requests{};
  check_mpi(MPI_Irecv(&received, 1, MPI_UINT64_T, previous, invitation_tag, control_, &requests.front()),
            "post a receive");
  check_mpi(MPI_Isend(&token, 1, MPI_UINT64_T, next, invitation_tag, control_, &requests.back()), "send a message");
  wait_attentively(requests, watched);
  if (received != token) {
    abort_job(concat("this rank and rank ", previous,
                     " of its runtime start collective calls on different sections of nodes; "
                     "ranks that share two sections must use them in the same order"));
  }
}

void Attendance::check_invitations() {
  int invited = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, invitation_tag, control_, &invited, MPI_STATUS_IGNORE);
  if (invited == 0) return;
  if (!invited_since_) invited_since_ = Clock::now();
  if (Clock::now() - *invited_since_ >= failure_grace) report_departure(outgoing_);
}

void Attendance::adopt(std::vector<MPI_Request> requests, std::shared_ptr<void> memory) {
  adopted_.push_back({std::move(requests), std::move(memory)});
}

void Attendance::reap_adopted() {
  std::erase_if(adopted_, [](Adopted& adopted) { return all_complete(adopted.requests); });
}

void Attendance::leave(bool by_exception) {
  if (std::exchange(left_, true)) return;
  by_exception_ = by_exception;
  outgoing_ = {collectives_, world_rank(), latest_error()};
  farewell_.assign(2, MPI_REQUEST_NULL);
  check_mpi(MPI_Isend(&outgoing_, sizeof(Notice), MPI_BYTE, successor_, 0, control_, &farewell_.front()),
            "send a message");
  check_mpi(MPI_Ibarrier(control_, &farewell_.back()), "start a barrier");
}

bool Attendance::try_close() {
  check_predecessor();
  check_invitations();
  reap_adopted();
  if (!all_complete(farewell_) || !predecessor_has_left() || stranded_since_ || !adopted_.empty()) return false;
  MPI_Comm_free(&work_);
  MPI_Comm_free(&control_);
  return true;
}

}  // namespace parterre::detail
