#pragma once

#include <mpi.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <parterre/error.hpp>
#include <parterre/function_ref.hpp>
#include <span>
#include <string>
#include <vector>

namespace parterre::detail {

using Clock = std::chrono::steady_clock;

/// How long a rank that failed waits for its peers to fail too, and a blocked rank for the failed one to say why.
inline constexpr std::chrono::milliseconds failure_grace{1500};

/// What the profile, the checking mode and builds ask of the waits of one runtime.
struct WaitMonitor {
  /// A wait that does not end soon sleeps between its polls.
  bool sleeps = false;
  bool is_timed = false;
  double seconds = 0;
  /// That transfers have delivered to this rank.
  std::int64_t delivered_bytes = 0;
  /// A wait that lasts beyond this ends the job with `timeout_message`.
  std::optional<Clock::time_point> deadline;
  std::string timeout_message;
};

/// A text that each rank sends to rank 0 when it leaves, such as its profile. No rank waits for it.
class ExitReport {
 public:
  virtual ~ExitReport() = default;

  virtual std::string local_report() = 0;
  /// On rank 0, once for each rank, in any order.
  virtual void receive_report(const std::string& report) = 0;
  /// On rank 0, after the last report.
  virtual void finish_reports() = 0;
};

/// Finds out when a rank has left a communicator that the others still use, however it left.
///
/// Ranks count their collective operations. One that leaves sends its count to the next rank, and enters a
/// non-blocking barrier. If any rank left early, then somewhere on that ring a rank is further along than a
/// predecessor that has left; it sees this as soon as it has to wait, and ends the job. The cost is one message per
/// rank, and leaving never blocks.
class FailureDetector {
 public:
  /// Collective. Duplicates `parent`.
  explicit FailureDetector(MPI_Comm parent);
  FailureDetector(const FailureDetector&) = delete;
  FailureDetector& operator=(const FailureDetector&) = delete;
  ~FailureDetector() = default;

  /// The duplicate for all other traffic; MPI_COMM_NULL once closed.
  [[nodiscard]] MPI_Comm communicator() const { return work_; }

  /// Collective and blocking the first time. A duplicate for the program's own messages.
  MPI_Comm user_communicator();
  [[nodiscard]] bool has_user_communicator() const { return user_ != MPI_COMM_NULL; }

  /// All ranks set one, or none.
  void set_exit_report(std::shared_ptr<ExitReport> report) { exit_report_ = std::move(report); }
  WaitMonitor& monitor() { return monitor_; }

  void count_collective();

  /// Ends the job if this rank waits for a predecessor that will never come.
  void check_predecessor();

  /// For the members of a new communicator, before the blocking call that makes it. Each sends the `next` one a token
  /// and waits for that of the `previous` one. A rank that has left ends the job when it finds a token.
  void handshake(int next, int previous, std::uint64_t token,
                 const std::vector<std::shared_ptr<FailureDetector>>& watched);

  /// Keeps `is_over`, and calls it now and then until it returns true. The communicators stay open that long.
  void detach(std::function<bool()> is_over) { detached_.push_back(std::move(is_over)); }
  /// Keeps `memory` alive until every rank has left.
  void keep_until_closed(std::shared_ptr<void> memory) { kept_.push_back(std::move(memory)); }

  /// Does nothing the second time.
  void leave(bool by_exception);
  [[nodiscard]] bool has_left() const { return left_; }
  [[nodiscard]] bool left_by_exception() const { return by_exception_; }

  /// Unlike the barrier, this needs no MPI calls from a predecessor that has left and gone on with other work.
  [[nodiscard]] bool predecessor_has_left() const { return receive_ == MPI_REQUEST_NULL; }

  /// After leave(): frees the communicators and returns true if every rank has left.
  bool try_close();

 private:
  struct ExitNotice {
    std::uint64_t collectives = 0;
    int world_rank = 0;
    ErrorText latest_error{};
  };

  bool has_all_reports();
  void free_detached();
  void check_handshakes();
  [[noreturn]] static void report_departure(const ExitNotice& notice);

  MPI_Comm work_ = MPI_COMM_NULL;
  MPI_Comm control_ = MPI_COMM_NULL;
  MPI_Comm user_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  WaitMonitor monitor_;
  std::shared_ptr<ExitReport> exit_report_;
  std::string local_report_;
  int reports_received_ = 0;
  std::uint64_t collectives_ = 0;
  ExitNotice incoming_;
  ExitNotice outgoing_;
  MPI_Request receive_ = MPI_REQUEST_NULL;
  std::vector<MPI_Request> exit_requests_;
  std::vector<std::function<bool()>> detached_;
  std::vector<std::shared_ptr<void>> kept_;
  std::optional<Clock::time_point> blocked_since_;
  std::optional<Clock::time_point> handshake_since_;
  bool left_ = false;
  bool by_exception_ = false;
};

using FailureDetectors = std::vector<std::shared_ptr<FailureDetector>>;

/// Polls, and ends the job if a detector shows that it may wait in vain. Uses the first one's monitor.
void poll_until(FunctionRef<bool()> is_done, const FailureDetectors& detectors);
void poll_until(std::span<MPI_Request> requests, const FailureDetectors& detectors);

/// Tests requests once; completed ones become MPI_REQUEST_NULL.
bool all_complete(std::span<MPI_Request> requests);

}  // namespace parterre::detail
