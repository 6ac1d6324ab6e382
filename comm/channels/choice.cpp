#include "comm/channels/choice.hpp"

#include <limits>
#include <parterre/choices.hpp>

#include "comm/agreement.hpp"
#include "util/record.hpp"

namespace parterre {
namespace {

constexpr std::array<std::string_view, 4> channel_names{"auto", "mpi", "shared_memory", "ipc"};

}  // namespace

std::string_view to_string(Channel channel) { return channel_names.at(static_cast<std::size_t>(channel)); }

namespace detail {

/// What a rank tells the others of its host while they try a channel.
struct TrialNote {
  /// Why it can have no link; empty if it can.
  std::string problem;
  std::string file_name;
  std::string gpu;
  std::vector<std::int64_t> exported;
  /// Why it cannot write to each rank of the host.
  std::vector<std::string> peer_problems;
};

template <class Visit>
void for_each_field(TrialNote& note, Visit& visit) {
  visit(note.problem, note.file_name, note.gpu, note.exported, note.peer_problems);
}

namespace {

std::size_t shared_memory_limit() {
  const auto text = environment("PARTERRE_SHARED_MEMORY_BYTES");
  if (!text) return std::numeric_limits<std::size_t>::max();
  const auto limit = parse_integer<std::size_t>(*text);
  if (!limit) misuse("PARTERRE_SHARED_MEMORY_BYTES is \"", *text, "\"; use a whole number of bytes, from 0");
  return *limit;
}

/// The channel to try, without its peers.
PeerChannel resolve_channel(Channel requested, Channel named, Backend backend, const TransportChoice& transport) {
  Channel own = backend == Backend::host ? Channel::shared_memory : Channel::ipc;
  if (backend == Backend::opencl) own = Channel::mpi;
  const Channel wanted = requested == Channel::automatic ? named : requested;
  if (wanted != Channel::automatic) {
    if (wanted != Channel::mpi && wanted != own) {
      fail(Error::Kind::unsupported, "the ", to_string(wanted), " channel cannot serve the ", to_string(backend),
           " back end; use PARTERRE_CHANNEL=", to_string(own), ", or leave the channel to be chosen");
    }
    return {{}, wanted, wanted == requested ? "requested by the program" : "set by PARTERRE_CHANNEL"};
  }
  if (own == Channel::mpi) return {{}, own, "processes cannot share an OpenCL buffer"};
  if (transport.is_named)
    return {{}, Channel::mpi, concat("the ", to_string(transport.transport), " transport is ", transport.reason)};
  return {{}, own, own == Channel::ipc ? "on one host, and each can write to the other's GPU" : "on one host"};
}

/// The ranks of a host try shared memory, and on GPUs also IPC. The methods are collective.
class ChannelTrial {
 public:
  ChannelTrial(Communicator& communicator, const std::vector<int>& ranks)
      : communicator_(&communicator),
        ranks_(ranks),
        own_(static_cast<int>(std::ranges::find(ranks, communicator.rank()) - ranks.begin())),
        notes_(ranks.size()) {
    notes_[own_].peer_problems.resize(ranks.size());
  }

  void open_file(std::size_t limit_bytes) {
    const auto open = [&] {
      file_ = std::make_shared<SharedSegment>(notes_[0].file_name, size(), own_ == 0, limit_bytes);
    };
    if (own_ == 0 && size() > 1) {
      notes_[0].file_name = SharedSegment::new_name();
      attempt(notes_[0].problem, open);
    }
    share_notes();
    std::string& problem = notes_[own_].problem;
    if (own_ > 0 && notes_[0].problem.empty()) attempt(problem, open);
    if (own_ > 0 && !file_ && problem.empty()) problem = notes_[0].problem;
    if (limit_bytes == 0) problem = on_own_rank("PARTERRE_SHARED_MEMORY_BYTES is 0");
    share_notes();
    if (own_ == 0 && file_) SharedSegment::remove_name(notes_[0].file_name);
  }

  /// Each rank exports a word for every rank, and writes its own word in each other's.
  void try_ipc(Device& device, DeviceQueue& queue) {
    Buffer words;
    notes_[own_].gpu = device.info().pci_bus_id;
    if (file_ && notes_[own_].problem.empty()) {
      attempt(notes_[own_].problem, [&] {
        words = Buffer(device, size() * sizeof(Index), MemoryKind::exportable);
        const ExportedMemory exported = device.export_memory(words.handle());
        notes_[own_].exported.assign(exported.begin(), exported.end());
      });
    }
    share_notes();
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != own_ && problem_with(peer).empty())
        attempt(notes_[own_].peer_problems[peer], [&] { write_word(device, queue, notes_[peer]); });
    }
    share_notes();
    std::vector<Index> found(size());
    if (words.size() > 0)
      attempt(notes_[own_].problem, [&] {
        queue.download(found.data(), words.at(), words.size());
        queue.finish();
      });
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != own_ && problem_with(peer).empty() && found[peer] != word_of(peer))
        notes_[own_].peer_problems[peer] = on_own_rank("what the other rank wrote to its GPU did not arrive");
    }
    share_notes();
  }

  /// The same on both ranks; empty if they can have a link.
  [[nodiscard]] std::string problem_with(int peer) const {
    const int first = std::min(own_, peer);
    const int second = std::max(own_, peer);
    for (const std::string* problem : {&notes_[first].problem, &notes_[second].problem,
                                       &notes_[first].peer_problems[second], &notes_[second].peer_problems[first]}) {
      if (!problem->empty()) return *problem;
    }
    return {};
  }

  [[nodiscard]] std::shared_ptr<Link> make_link(int peer, Device& device, Transport transport) const {
    const LinkEnd end{device.shared_from_this(),
                      file_,
                      ranks_[peer],
                      notes_[peer].gpu,
                      communicator_->native(),
                      communicator_->max_message_bytes(),
                      transport == Transport::staged};
    return std::make_shared<Link>(
        Link{ranks_[peer], {end, file_->mailbox(own_, peer)}, {end, file_->mailbox(peer, own_)}});
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(ranks_.size()); }
  static Index word_of(int rank) { return 0x5041525445525245 + rank; }
  [[nodiscard]] std::string on_own_rank(const char* problem) const {
    return concat("on rank ", ranks_[own_], ", ", problem);
  }

  void share_notes() { notes_ = from_texts<TrialNote>(communicator_->all_gather_on_host(to_text(notes_[own_]))); }

  void attempt(std::string& problem, FunctionRef<void()> work) const {
    try {
      work();
    } catch (const Error& error) {
      problem = on_own_rank(error.what());
    }
  }

  void write_word(Device& device, DeviceQueue& queue, const TrialNote& peer) const {
    ExportedMemory exported{};
    std::ranges::copy(peer.exported, exported.begin());
    const Buffer words(device, device.import_memory(exported, peer.gpu), size() * sizeof(Index));
    const Index word = word_of(own_);
    queue.upload(words.at(own_ * sizeof(Index)), &word, sizeof word);
    queue.finish();
  }

  Communicator* communicator_;
  std::vector<int> ranks_;
  int own_;
  std::vector<TrialNote> notes_;
  std::shared_ptr<SharedSegment> file_;
};

}  // namespace

std::vector<PeerChannel> choose_channels(Communicator& communicator, Device& device, DeviceQueue& queue,
                                         Channel requested, const TransportChoice& transport, HostLinks& host) {
  PeerChannel wanted;
  std::size_t limit_bytes = 0;
  agree(communicator, "channel (PARTERRE_CHANNEL)", [&] {
    limit_bytes = shared_memory_limit();
    const auto named =
        parse_choice<Channel>(environment("PARTERRE_CHANNEL").value_or("auto"), channel_names, "PARTERRE_CHANNEL");
    wanted = resolve_channel(requested, named, device.info().backend, transport);
    const Channel asked = requested == Channel::automatic ? named : requested;
    host.leaves_large_faces_to_mpi = asked == Channel::automatic && wanted.channel == Channel::shared_memory;
    return static_cast<std::uint64_t>(host.leaves_large_faces_to_mpi ? asked : wanted.channel);
  });
  ChannelTrial trial(communicator, host.ranks);
  const bool wants_links = wanted.channel != Channel::mpi && communicator.size() > 1;
  if (wants_links) trial.open_file(limit_bytes);
  if (wants_links && wanted.channel == Channel::ipc) trial.try_ipc(device, queue);

  std::vector<PeerChannel> channels;
  for (int peer = 0; peer < std::ssize(host.ranks); ++peer) {
    if (host.ranks[peer] == communicator.rank()) continue;
    const std::string problem = wants_links ? trial.problem_with(peer) : "";
    const PeerChannel chosen = problem.empty() ? wanted : PeerChannel{{}, Channel::mpi, problem};
    if (chosen.channel != Channel::mpi) host.links.push_back(trial.make_link(peer, device, transport.transport));
    const auto same = std::ranges::find(channels, chosen.reason, &PeerChannel::reason);
    (same != channels.end() ? *same : channels.emplace_back(chosen)).peers.push_back(host.ranks[peer]);
  }
  return channels;
}

}  // namespace detail
}  // namespace parterre
