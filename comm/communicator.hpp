#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <parterre/function_ref.hpp>
#include <span>
#include <string>
#include <vector>

#include "comm/failure_detector.hpp"
#include "comm/record_operation.hpp"
#include "templates/members.hpp"

namespace parterre::detail {

inline constexpr std::size_t default_max_message_bytes = std::size_t{1} << 30;

// Of the messages of transfers, and of those that take a detour from a link.
inline constexpr int exchange_tag = 1;
inline constexpr int detour_tag = 6;

/// Bytes that go to a peer, or come from it.
struct PeerBytes {
  int peer;
  std::span<std::byte> bytes;
};

/// How an all-reduce gets a power of two of participants. The first ranks pair up, and the even one acts for both.
struct Participants {
  Participants(int rank, int size);

  [[nodiscard]] int rank_of(int participant) const { return participant + std::min(participant, pairs); }

  int count;
  int pairs;
  bool is_paired;
  /// This rank's number among the participants, or that of the rank that acts for it.
  int own;
};

/// A private duplicate of a communicator. No wait on it outlasts a rank that has left, and a failing MPI call ends the
/// job. All ranks start operations in one order and MPI keeps messages in order, so one tag serves each kind of
/// traffic.
class Communicator {
 public:
  /// Collective.
  explicit Communicator(MPI_Comm parent);
  /// Collective over `members`, which are ranks of `parent`, and over them only.
  Communicator(Communicator& parent, const Members& members);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] MPI_Comm native() const { return detector_->communicator(); }

  /// Collective the first time. A duplicate for the program's own messages.
  MPI_Comm user_communicator();

  /// Shared by a runtime's communicator and all that are made from it.
  WaitMonitor& monitor() { return related_->front()->monitor(); }
  void set_exit_report(std::shared_ptr<ExitReport> report) { detector_->set_exit_report(std::move(report)); }

  /// Must be the same on all ranks, and fit an int.
  void set_max_message_bytes(std::size_t bytes) { max_message_bytes_ = bytes; }
  [[nodiscard]] std::size_t max_message_bytes() const { return max_message_bytes_; }

  /// Throws once MPI has been finalised.
  void check_open() const;

  /// Every rank calls this once per exchange, also if it has nothing to post.
  void begin_exchange();
  void wait(std::span<MPI_Request> requests);
  /// For something that another rank of this host writes to memory. Keeps MPI progressing, and yields the core: soon,
  /// or at once if the host `is_crowded` with more ranks than cores.
  void wait_on_memory(FunctionRef<bool()> is_done, bool is_crowded);
  /// For work that nobody waits for, and memory that outlives this.
  [[nodiscard]] FailureDetector& detector() const { return *detector_; }

  /// One step of a collective, after begin_exchange(). Waits for both messages; an empty one is not sent.
  void swap_bytes(std::span<const std::byte> outgoing, int to, std::span<std::byte> incoming, int from);
  /// The same with any number of messages.
  void swap_bytes(std::span<const PeerBytes> outgoing, std::span<const PeerBytes> incoming);

  // Collectives.

  /// `combine(earlier, later)` updates its first argument. Values are combined in rank order and in the same tree on
  /// every rank, so all get the same bits.
  void all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine);
  void broadcast(std::span<std::byte> bytes, int root);
  void broadcast(std::string& text, int root);
  /// Broadcasts side by side, each from the first of its `ranks`. Every rank names the list that it is in.
  void broadcast_among(std::string& text, std::span<const int> ranks);
  /// For memory that only MPI's blocking collectives take. Every rank must be known to have arrived.
  void broadcast_device_bytes(std::span<std::byte> bytes, int root);
  void barrier();
  /// Each rank's bytes, which are equally many, in rank order.
  std::vector<std::byte> all_gather(std::span<const std::byte> bytes);
  /// From one number for each rank, the one from each. A 0 takes no message.
  std::vector<Index> sparse_all_to_all(std::span<const Index> numbers);
  /// Replaces each number by its sum over all ranks.
  void sum(std::span<Index> numbers);
  /// The same over the ranks before this one.
  void exclusive_sum(std::span<Index> numbers);
  std::vector<std::string> all_gather(const std::string& text);
  /// The texts of the ranks that share this rank's memory, in rank order.
  std::vector<std::string> all_gather_on_host(const std::string& text);

  // These start a collective, in place, and append its requests.
  void post_broadcast(std::span<std::byte> bytes, int root, std::vector<MPI_Request>& requests);
  void post_all_reduce(std::span<std::byte> records, const RecordOperation& operation,
                       std::vector<MPI_Request>& requests);

 private:
  /// `start(request)` returns MPI's status.
  void run_collective(FunctionRef<int(MPI_Request*)> start);
  void post_step_send(std::span<const std::byte> bytes, int peer);
  void post_step_receive(std::span<std::byte> bytes, int peer);
  void send_and_receive(std::span<const std::byte> outgoing, int to, std::span<std::byte> incoming, int from);

  std::shared_ptr<FailureDetector> detector_;
  // Of a runtime's communicator and all that are made from it. The rank that can see a departure may be waiting in any.
  std::shared_ptr<FailureDetectors> related_ = std::make_shared<FailureDetectors>(1, detector_);
  int exceptions_at_start_ = std::uncaught_exceptions();
  int rank_ = 0;
  int size_ = 0;
  bool uses_second_sparse_tag_ = false;
  std::size_t max_message_bytes_ = default_max_message_bytes;
  std::vector<std::byte> incoming_;
  std::vector<MPI_Request> step_requests_;
};

template <class T>
std::span<std::byte> bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace parterre::detail
