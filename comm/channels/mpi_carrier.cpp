#include "comm/channels/mpi_carrier.hpp"

#include <algorithm>

#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t staged_chunk_bytes = std::size_t{1} << 20;
// Within a host, Open MPI sends up to this much at once, and first asks the receiver for more. Some short messages
// cost less than asking.
constexpr std::size_t eager_bytes = 4000;
constexpr std::size_t most_eager_pieces = 16;

}  // namespace

void MpiCarrier::cut(std::vector<Piece>& pieces, FunctionRef<bool(int)> is_on_host) const {
  std::vector<Piece> shorter;
  for (const Piece& piece : pieces) {
    std::size_t most = is_staged_ ? std::min(max_message_bytes_, staged_chunk_bytes) : max_message_bytes_;
    if (piece.bytes <= most_eager_pieces * eager_bytes && (is_staged_ || device_->is_host()) && is_on_host(piece.peer))
      most = std::min(most, eager_bytes);
    for (std::size_t at = 0; at < piece.bytes; at += most) {
      shorter.push_back({piece.peer, piece.offset + at, std::min(most, piece.bytes - at), piece.array_buffer,
                         piece.array_offset + at});
    }
  }
  pieces = std::move(shorter);
}

bool MpiCarrier::follow_pack(PendingExchange& run, DeviceQueue& queue) {
  const std::size_t bytes = is_staged_ ? run.transfer->send_bytes : 0;
  for (std::size_t chunk = 0; chunk * staged_chunk_bytes < bytes; ++chunk) {
    const std::size_t at = chunk * staged_chunk_bytes;
    queue.download(run.on_host.address() + at, run.on_device.at(at), std::min(staged_chunk_bytes, bytes - at));
    if (chunk > run.downloaded.size()) run.downloaded.push_back(device_->make_event());
    queue.record(chunk == 0 ? *run.packed : *run.downloaded[chunk - 1]);
  }
  return bytes > 0;
}

void MpiCarrier::post(PendingExchange& run, const Piece& piece, bool is_send) const {
  const bool is_in_place = piece.array_buffer != exchange_buffer && run.completion == Completion::at_once;
  std::byte* const first = is_in_place ? address_of({run.handles[piece.array_buffer], piece.array_offset})
                                       : (is_staged_ ? run.on_host : run.on_device).address() + piece.offset;
  const MpiMessage message{{first, piece.bytes}, piece.peer, is_send};
  // Arrays change their addresses as they are swapped.
  run.requests.push_back(
      run.has_persistent_requests && !is_in_place
          ? run.transfer->requests.start(run.requests.size(), message, exchange_tag, run.communicator->native())
          : post_message(message, exchange_tag, run.communicator->native()));
}

void MpiCarrier::send(PendingExchange& run) {
  const Transfer& transfer = *run.transfer;
  run.has_persistent_requests =
      transfer.requests.try_take(transfer.receive_pieces.size() + transfer.send_pieces.size());
  for (const Piece& piece : transfer.receive_pieces) post(run, piece, false);
  std::size_t last_downloaded = 0;
  for (const Piece& piece : transfer.send_pieces) {
    const std::size_t chunk = (piece.offset + piece.bytes - 1) / staged_chunk_bytes;
    if (is_staged_ && chunk > last_downloaded) {
      run.downloaded[chunk - 1]->wait();
      last_downloaded = chunk;
    }
    post(run, piece, true);
  }
}

void MpiCarrier::receive(PendingExchange& run, DeviceQueue& queue) {
  const std::vector<Piece>& pieces = run.transfer->receive_pieces;
  for (std::size_t first = 0, last = 0; is_staged_ && last < pieces.size(); ++last) {
    const std::size_t at = pieces[first].offset;
    const std::size_t bytes = pieces[last].offset + pieces[last].bytes - at;
    if (bytes < staged_chunk_bytes && last + 1 < pieces.size()) continue;
    run.communicator->wait(std::span(run.requests).subspan(first, last + 1 - first));
    queue.upload(run.on_device.at(at), run.on_host.address() + at, bytes);
    first = last + 1;
  }
  if (!run.requests.empty()) run.communicator->wait(run.requests);
}

void MpiCarrier::close(PendingExchange& run) {
  if (std::exchange(run.has_persistent_requests, false)) run.transfer->requests.give_back();
}

}  // namespace parterre::detail
