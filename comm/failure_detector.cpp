#include "comm/failure_detector.hpp"

#include <algorithm>
#include <array>
#include <parterre/message.hpp>
#include <thread>
#include <utility>

#include "comm/job.hpp"

namespace parterre::detail {
namespace {

constexpr int handshake_tag = 1;
constexpr int report_tag = 2;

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

void poll_until(FunctionRef<bool()> is_done, const FailureDetectors& detectors) {
  WaitMonitor& monitor = detectors.front()->monitor();
  const unsigned polls_per_check = monitor.sleeps ? 16 : 256;
  const auto start = monitor.is_timed ? Clock::now() : Clock::time_point{};
  unsigned checks = 0;
  for (unsigned polls = 1; !is_done(); ++polls) {
    if ((polls & (polls_per_check - 1)) != 0) continue;
    detectors[++checks % detectors.size()]->check_predecessor();
    if (monitor.deadline && Clock::now() > *monitor.deadline) abort_job(monitor.timeout_message);
    if (monitor.sleeps) std::this_thread::sleep_for(std::chrono::microseconds(10 * std::min(checks, 500U)));
  }
  if (monitor.is_timed) monitor.seconds += std::chrono::duration<double>(Clock::now() - start).count();
}

void poll_until(std::span<MPI_Request> requests, const FailureDetectors& detectors) {
  poll_until([&] { return all_complete(requests); }, detectors);
}

FailureDetector::FailureDetector(MPI_Comm parent) : work_(duplicate(parent)), control_(duplicate(parent)) {
  MPI_Comm_rank(control_, &rank_);
  MPI_Comm_size(control_, &size_);
  check_mpi(MPI_Irecv(&incoming_, sizeof(ExitNotice), MPI_BYTE, (rank_ + size_ - 1) % size_, 0, control_, &receive_),
            "post a receive");
}

MPI_Comm FailureDetector::user_communicator() {
  if (has_user_communicator()) return user_;
  user_ = duplicate(work_);
  MPI_Comm_set_errhandler(user_, MPI_ERRORS_ARE_FATAL);
  return user_;
}

void FailureDetector::count_collective() {
  ++collectives_;
  latest_error()[0] = '\0';  // the program has gone on, so that error does not explain a later departure
  free_detached();
}

void FailureDetector::check_predecessor() {
  if (!all_complete({&receive_, 1}) || incoming_.collectives >= collectives_) return;
  if (!blocked_since_) blocked_since_ = Clock::now();
  if (Clock::now() - *blocked_since_ < failure_grace) return;
  report_departure(incoming_);
}

void FailureDetector::report_departure(const ExitNotice& notice) {
  const char* const error = notice.latest_error.data();
  abort_job(concat("left the job while other ranks wait for it in a collective call",
                   *error != '\0' ? concat(", after this error: ", error)
                                  : "; every rank must make the same calls, or end the job with runtime.abort()"),
            notice.world_rank);
}

void FailureDetector::handshake(int next, int previous, std::uint64_t token, const FailureDetectors& watched) {
  std::uint64_t received = 0;
  std::array<MPI_Request, 2> requests{};
  check_mpi(MPI_Irecv(&received, 1, MPI_UINT64_T, previous, handshake_tag, control_, &requests.front()),
            "post a receive");
  check_mpi(MPI_Isend(&token, 1, MPI_UINT64_T, next, handshake_tag, control_, &requests.back()), "send a message");
  poll_until(requests, watched);
  if (received != token) {
    abort_job(concat("this rank and rank ", previous,
                     " of its runtime start collective calls on different sections of nodes; "
                     "ranks that share two sections must use them in the same order"));
  }
}

void FailureDetector::check_handshakes() {
  int has_token = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, handshake_tag, control_, &has_token, MPI_STATUS_IGNORE);
  if (has_token == 0) return;
  if (!handshake_since_) handshake_since_ = Clock::now();
  if (Clock::now() - *handshake_since_ >= failure_grace) report_departure(outgoing_);
}

void FailureDetector::free_detached() {
  std::erase_if(detached_, [](const auto& is_over) { return is_over(); });
}

void FailureDetector::leave(bool by_exception) {
  if (std::exchange(left_, true)) return;
  by_exception_ = by_exception;
  outgoing_ = {collectives_, world_rank(), latest_error()};
  exit_requests_.assign(2, MPI_REQUEST_NULL);
  check_mpi(
      MPI_Isend(&outgoing_, sizeof(ExitNotice), MPI_BYTE, (rank_ + 1) % size_, 0, control_, &exit_requests_.front()),
      "send a message");
  check_mpi(MPI_Ibarrier(control_, &exit_requests_.back()), "start a barrier");
  if (!exit_report_) return;
  local_report_ = exit_report_->local_report();
  check_mpi(MPI_Isend(local_report_.data(), static_cast<int>(local_report_.size()), MPI_CHAR, 0, report_tag, control_,
                      &exit_requests_.emplace_back()),
            "send a message");
}

bool FailureDetector::has_all_reports() {
  while (exit_report_ && rank_ == 0 && reports_received_ < size_) {
    int has_come = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, report_tag, control_, &has_come, &status);
    if (has_come == 0) return false;
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string report(length, '\0');
    check_mpi(MPI_Recv(report.data(), length, MPI_CHAR, status.MPI_SOURCE, report_tag, control_, MPI_STATUS_IGNORE),
              "receive a message");
    exit_report_->receive_report(report);
    if (++reports_received_ == size_) exit_report_->finish_reports();
  }
  return true;
}

bool FailureDetector::try_close() {
  check_predecessor();
  check_handshakes();
  free_detached();
  if (!has_all_reports() || !all_complete(exit_requests_) || !predecessor_has_left() || blocked_since_ ||
      !detached_.empty())
    return false;
  if (has_user_communicator()) MPI_Comm_free(&user_);
  MPI_Comm_free(&work_);
  MPI_Comm_free(&control_);
  return true;
}

}  // namespace parterre::detail
