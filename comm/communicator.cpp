#include "comm/communicator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <parterre/message.hpp>
#include <thread>

#include "comm/job.hpp"
#include "comm/lifetime.hpp"

namespace parterre::detail {
namespace {

constexpr int reduction_tag = 2;
constexpr int creation_tag = 3;
constexpr int first_sparse_tag = 4;
constexpr int second_sparse_tag = 5;
// A probe that finds a message need not make progress.
constexpr int unused_tag = 7;

template <class Byte, class Visit>
void for_each_piece(std::span<Byte> bytes, std::size_t piece_bytes, const Visit& visit) {
  for (std::size_t at = 0; at < bytes.size(); at += piece_bytes) {
    visit(&bytes[at], static_cast<int>(std::min(piece_bytes, bytes.size() - at)));
  }
}

std::vector<std::string> gather_texts(const std::string& text, MPI_Comm among) {
  int members = 0;
  MPI_Comm_size(among, &members);
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(members);
  check_mpi(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, among), "gather");
  std::vector<int> starts(members + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  check_mpi(MPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, among),
            "gather");
  std::vector<std::string> texts(members);
  for (int k = 0; k < members; ++k) texts[k] = all.substr(starts[k], lengths[k]);
  return texts;
}

/// Lives until the end of the expression that duplicates it.
class Subset {
 public:
  Subset(FailureDetector& parent, const FailureDetectors& related, int rank, const Members& members) {
    const int node = members.node_of(rank);
    const int size = members.size();
    parent.handshake(members.rank_of((node + 1) % size), members.rank_of((node + size - 1) % size),
                     members.fingerprint(), related);
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group chosen = MPI_GROUP_NULL;
    MPI_Comm_group(parent.communicator(), &all);
    check_mpi(MPI_Group_incl(all, size, members.ranks().data(), &chosen), "choose nodes");
    check_mpi(MPI_Comm_create_group(parent.communicator(), chosen, creation_tag, &communicator_),
              "create a communicator");
    MPI_Group_free(&chosen);
    MPI_Group_free(&all);
  }
  Subset(const Subset&) = delete;
  Subset& operator=(const Subset&) = delete;
  ~Subset() { MPI_Comm_free(&communicator_); }

  [[nodiscard]] MPI_Comm get() const { return communicator_; }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
};

}  // namespace

Participants::Participants(int rank, int size)
    : count(static_cast<int>(std::bit_floor(static_cast<unsigned>(size)))),
      pairs(size - count),
      is_paired(rank < 2 * pairs),
      own(is_paired ? rank / 2 : rank - pairs) {}

Communicator::Communicator(Communicator& parent, const Members& members)
    : Communicator(Subset(*parent.detector_, *parent.related_, parent.rank_, members).get()) {
  max_message_bytes_ = parent.max_message_bytes_;
  related_ = parent.related_;
  related_->push_back(detector_);
}

Communicator::Communicator(MPI_Comm parent) : detector_(open_failure_detector(parent)) {
  MPI_Comm_rank(detector_->communicator(), &rank_);
  MPI_Comm_size(detector_->communicator(), &size_);
}

Communicator::~Communicator() { detector_->leave(std::uncaught_exceptions() > exceptions_at_start_); }

void Communicator::check_open() const {
  if (detector_->has_left()) misuse("a collective call came after MPI_Finalize; move it before that");
}

MPI_Comm Communicator::user_communicator() {
  if (!detector_->has_user_communicator()) barrier();  // every rank is here, so the blocking call returns
  return detector_->user_communicator();
}

void Communicator::begin_exchange() {
  check_open();
  detector_->count_collective();
}

void Communicator::wait(std::span<MPI_Request> requests) { poll_until(requests, *related_); }

void Communicator::wait_on_memory(FunctionRef<bool()> is_done, bool is_crowded) {
  constexpr Index polls_per_progress = 64;
  // Some tens of microseconds. Other programs may want the core too.
  const Index busy_polls = is_crowded ? 0 : 4096;
  Index polls = 0;
  poll_until(
      [&] {
        if (is_done()) return true;
        ++polls;
        if (polls <= busy_polls && polls % polls_per_progress != 0) return false;
        int has_message = 0;
        check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, unused_tag, native(), &has_message, MPI_STATUS_IGNORE), "make progress");
        if (polls > busy_polls) std::this_thread::yield();
        return false;
      },
      *related_);
}

void Communicator::send_and_receive(std::span<const std::byte> outgoing, int to, std::span<std::byte> incoming,
                                    int from) {
  std::array<MPI_Request, 2> requests{};
  check_mpi(MPI_Irecv(incoming.data(), static_cast<int>(incoming.size()), MPI_BYTE, from, reduction_tag,
                      detector_->communicator(), &requests.front()),
            "post a receive");
  check_mpi(MPI_Isend(outgoing.data(), static_cast<int>(outgoing.size()), MPI_BYTE, to, reduction_tag,
                      detector_->communicator(), &requests.back()),
            "post a send");
  wait(requests);
}

void Communicator::post_step_send(std::span<const std::byte> bytes, int peer) {
  for_each_piece(bytes, max_message_bytes_, [&](const std::byte* piece, int count) {
    check_mpi(MPI_Isend(piece, count, MPI_BYTE, peer, reduction_tag, native(), &step_requests_.emplace_back()),
              "post a send");
  });
}

void Communicator::post_step_receive(std::span<std::byte> bytes, int peer) {
  for_each_piece(bytes, max_message_bytes_, [&](std::byte* piece, int count) {
    check_mpi(MPI_Irecv(piece, count, MPI_BYTE, peer, reduction_tag, native(), &step_requests_.emplace_back()),
              "post a receive");
  });
}

void Communicator::swap_bytes(std::span<const std::byte> outgoing, int to, std::span<std::byte> incoming, int from) {
  step_requests_.clear();
  post_step_receive(incoming, from);
  post_step_send(outgoing, to);
  wait(step_requests_);
}

void Communicator::swap_bytes(std::span<const PeerBytes> outgoing, std::span<const PeerBytes> incoming) {
  step_requests_.clear();
  for (const PeerBytes& message : incoming) post_step_receive(message.bytes, message.peer);
  for (const PeerBytes& message : outgoing) post_step_send(message.bytes, message.peer);
  wait(step_requests_);
}

// Recursive doubling. MPI's own all-reduce may combine in a different order on each rank, and its blocking form
// cannot notice a rank that has left.
void Communicator::all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) {
  begin_exchange();
  incoming_.resize(value.size());
  const std::span<std::byte> other(incoming_);

  const Participants participants(rank_, size_);
  const bool paired = participants.is_paired;
  if (paired && rank_ % 2 == 1) {
    send_and_receive(value, rank_ - 1, other, rank_ - 1);
    std::ranges::copy(other, value.begin());
    return;
  }
  if (paired) {
    send_and_receive({}, MPI_PROC_NULL, other, rank_ + 1);
    combine(value.data(), other.data());
  }
  for (int bit = 1; bit < participants.count; bit *= 2) {
    const int partner = participants.rank_of(participants.own ^ bit);
    send_and_receive(value, partner, other, partner);
    if (partner < rank_) std::ranges::swap_ranges(value, other);
    combine(value.data(), other.data());
  }
  if (paired) send_and_receive(value, rank_ + 1, {}, MPI_PROC_NULL);
}

void Communicator::post_broadcast(std::span<std::byte> bytes, int root, std::vector<MPI_Request>& requests) {
  begin_exchange();
  for_each_piece(bytes, max_message_bytes_, [&](std::byte* piece, int count) {
    check_mpi(MPI_Ibcast(piece, count, MPI_BYTE, root, detector_->communicator(), &requests.emplace_back()),
              "start a broadcast");
  });
}

void Communicator::post_all_reduce(std::span<std::byte> records, const RecordOperation& operation,
                                   std::vector<MPI_Request>& requests) {
  begin_exchange();
  const std::size_t each = operation.record_bytes();
  for_each_piece(records, std::max<std::size_t>(max_message_bytes_ / each, 1) * each, [&](std::byte* piece, int bytes) {
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, piece, static_cast<int>(bytes / each), operation.type(), operation.op(),
                             detector_->communicator(), &requests.emplace_back()),
              "start a reduction");
  });
}

void Communicator::run_collective(FunctionRef<int(MPI_Request*)> start) {
  begin_exchange();
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(&request), "start a collective");
  wait({&request, 1});
}

void Communicator::broadcast(std::span<std::byte> bytes, int root) {
  for_each_piece(bytes, max_message_bytes_, [&](std::byte* piece, int count) {
    run_collective([&](MPI_Request* request) {
      return MPI_Ibcast(piece, count, MPI_BYTE, root, detector_->communicator(), request);
    });
  });
}

void Communicator::broadcast_device_bytes(std::span<std::byte> bytes, int root) {
  for_each_piece(bytes, max_message_bytes_, [&](std::byte* piece, int count) {
    check_mpi(MPI_Bcast(piece, count, MPI_BYTE, root, detector_->communicator()), "broadcast");
  });
}

// Bruck's algorithm: a rank collects the bytes of the ranks from its own on, twice as many after each round. MPI's
// non-blocking all-gather may send a message to every rank.
std::vector<std::byte> Communicator::all_gather(std::span<const std::byte> bytes) {
  begin_exchange();
  std::vector<std::byte> all(bytes.size() * size_);
  std::ranges::copy(bytes, all.begin());
  for (int held = 1; held < size_; held *= 2) {
    const std::size_t more = std::min(held, size_ - held) * bytes.size();
    swap_bytes(std::span(all).first(more), (rank_ + size_ - held) % size_,
               std::span(all).subspan(held * bytes.size(), more), (rank_ + held) % size_);
  }
  std::rotate(all.begin(), all.end() - rank_ * std::ssize(bytes), all.end());  // NOLINT(modernize-use-ranges): Clang 15
  return all;
}

// A synchronous send ends once it has been received, and a rank enters the barrier when all of its own have ended. So
// when the barrier ends, no message is under way. One rank may start the next call while another still listens in this
// one, so calls take turns at two tags.
std::vector<Index> Communicator::sparse_all_to_all(std::span<const Index> numbers) {
  begin_exchange();
  uses_second_sparse_tag_ = !uses_second_sparse_tag_;
  const int tag = uses_second_sparse_tag_ ? second_sparse_tag : first_sparse_tag;
  std::vector<Index> received(size_);
  received[rank_] = numbers[rank_];
  step_requests_.clear();
  for (int peer = 0; peer < size_; ++peer) {
    if (peer == rank_ || numbers[peer] == 0) continue;
    check_mpi(MPI_Issend(&numbers[peer], 1, MPI_INT64_T, peer, tag, native(), &step_requests_.emplace_back()),
              "post a send");
  }
  const auto listen_until_complete = [&] {
    int has_arrived = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, native(), &has_arrived, &status), "look for a message");
    if (has_arrived == 0) return all_complete(step_requests_);
    const int peer = status.MPI_SOURCE;
    check_mpi(MPI_Irecv(&received[peer], 1, MPI_INT64_T, peer, tag, native(), &step_requests_.emplace_back()),
              "post a receive");
    return false;
  };
  poll_until(listen_until_complete, *related_);
  step_requests_.clear();
  check_mpi(MPI_Ibarrier(native(), &step_requests_.emplace_back()), "start a barrier");
  poll_until(listen_until_complete, *related_);
  return received;
}

void Communicator::sum(std::span<Index> numbers) {
  all_reduce(std::as_writable_bytes(numbers), [&](void* earlier, const void* later) {
    for (std::size_t k = 0; k < numbers.size(); ++k)
      static_cast<Index*>(earlier)[k] += static_cast<const Index*>(later)[k];
  });
}

// After each round a rank has the sum over twice as many ranks up to its own. MPI's non-blocking scan may pass its sums
// along a chain of all ranks.
void Communicator::exclusive_sum(std::span<Index> numbers) {
  begin_exchange();
  std::vector<Index> sums(numbers.begin(), numbers.end());
  std::vector<Index> earlier(numbers.size());
  std::ranges::fill(numbers, 0);
  for (int distance = 1; distance < size_; distance *= 2) {
    const std::size_t sent = rank_ + distance < size_ ? sums.size() : 0;
    const std::size_t received = rank_ >= distance ? sums.size() : 0;
    swap_bytes(std::as_bytes(std::span(sums).first(sent)), rank_ + distance,
               std::as_writable_bytes(std::span(earlier).first(received)), rank_ - distance);
    for (std::size_t k = 0; k < received; ++k) {
      sums[k] += earlier[k];
      numbers[k] += earlier[k];
    }
  }
}

void Communicator::broadcast(std::string& text, int root) {
  std::size_t length = text.size();
  broadcast(bytes_of(length), root);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), root);
}

// A binomial tree: in each round, every rank that has the text sends it to one that has not.
void Communicator::broadcast_among(std::string& text, std::span<const int> ranks) {
  begin_exchange();
  const auto place = static_cast<std::size_t>(std::ranges::find(ranks, rank_) - ranks.begin());
  std::size_t length = text.size();
  if (place > 0) {
    const int parent = ranks[place - std::bit_floor(place)];
    swap_bytes({}, parent, bytes_of(length), parent);
    text.resize(length);
    swap_bytes({}, parent, std::as_writable_bytes(std::span(text)), parent);
  }
  for (std::size_t step = std::bit_ceil(place + 1); place + step < ranks.size(); step *= 2) {
    const int child = ranks[place + step];
    swap_bytes(bytes_of(length), child, {}, child);
    swap_bytes(std::as_bytes(std::span(text)), child, {}, child);
  }
}

void Communicator::barrier() {
  all_reduce({}, [](void*, const void*) {});
}

std::vector<std::string> Communicator::all_gather(const std::string& text) {
  barrier();  // every rank is here, so the blocking calls return
  return gather_texts(text, detector_->communicator());
}

std::vector<std::string> Communicator::all_gather_on_host(const std::string& text) {
  barrier();
  MPI_Comm host = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(detector_->communicator(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host),
            "find the ranks of this host");
  std::vector<std::string> texts = gather_texts(text, host);
  MPI_Comm_free(&host);
  return texts;
}

}  // namespace parterre::detail
