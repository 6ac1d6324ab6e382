#include "bench/plain/device.hpp"

#include <fstream>

#include "bench/formulas.hpp"

#if defined(__CUDACC__)
#include <cub/device/device_reduce.cuh>
#endif

namespace plain {
namespace {

struct Noise {
  double* values;
  Index first;

  PT_KERNEL void operator()(Index /*z*/, Index /*y*/, Index k) const { values[k] = noise(first + k); }
};

double available_host_bytes() {
  std::ifstream facts("/proc/meminfo");
  double kibibytes = 0;
  for (std::string word; facts >> word;) {
    if (word == "MemAvailable:") facts >> kibibytes;
  }
  return 1024 * kibibytes;
}

}  // namespace

bool has_cuda() {
#if defined(__CUDACC__)
  return true;
#else
  return false;
#endif
}

void Machine::finish() const {
#if defined(__CUDACC__)
  if (on_gpu) check(cudaGetLastError());
  if (on_gpu) check(cudaStreamSynchronize(nullptr));
#endif
}

void check_room(const Machine& machine, double bytes) {
  MPI_Comm host = MPI_COMM_NULL;
  int sharers = 1;
  MPI_Comm_split_type(machine.communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &sharers);
  double room = available_host_bytes() / sharers;
#if defined(__CUDACC__)
  if (machine.on_gpu) {
    int device = 0;
    int bus = 0;
    int domain = 0;
    check(cudaGetDevice(&device));
    check(cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, device));
    check(cudaDeviceGetAttribute(&domain, cudaDevAttrPciDomainId, device));
    MPI_Comm card = MPI_COMM_NULL;
    MPI_Comm_split(host, domain % 0x10000 * 256 + bus, 0, &card);
    MPI_Comm_size(card, &sharers);
    MPI_Comm_free(&card);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    room = static_cast<double>(free) / sharers;
  }
#endif
  MPI_Comm_free(&host);
  if (sum_over_ranks(machine, bytes > 0.95 * room ? 1.0 : 0.0) > 0)
    throw parterre::Error(parterre::Error::Kind::out_of_memory, "a baseline does not fit");
}

void copy_bytes([[maybe_unused]] const Machine& machine, void* to, const void* from, std::size_t bytes) {
#if defined(__CUDACC__)
  if (machine.on_gpu) {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    return;
  }
#endif
  std::memcpy(to, from, bytes);
}

std::shared_ptr<void> allocate([[maybe_unused]] const Machine& machine, std::size_t bytes,
                               [[maybe_unused]] bool is_pinned) {
#if defined(__CUDACC__)
  if (machine.on_gpu) {
    void* memory = nullptr;
    check(is_pinned ? cudaMallocHost(&memory, bytes + 1) : cudaMalloc(&memory, bytes + 1));
    if (!is_pinned) check(cudaMemset(memory, 0, bytes));
    return {memory, is_pinned ? cudaFreeHost : cudaFree};
  }
#endif
  const auto zeros = std::make_shared<std::vector<double>>(bytes / sizeof(double) + 1);
  return {zeros, zeros->data()};
}

std::uint64_t checksum(const Machine& machine, const double* values, Index count) {
  constexpr Index most = Index{1} << 20;
  std::uint64_t sum = 0;
  std::vector<std::uint64_t> words;
  for (Index at = 0; at < count; at += most) {
    words.resize(std::min(most, count - at));
    copy_bytes(machine, words.data(), values + at, words.size() * sizeof(double));
    for (const std::uint64_t word : words) sum += word;
  }
  return sum_over_ranks(machine, sum);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the body writes
void fill_with_noise(const Machine& machine, double* values, Index first, Index count) {
  for_cells(machine, {{0, 0, 0}, {1, 1, count}}, Noise{values, first});
}

double sum_values([[maybe_unused]] const Machine& machine, const double* values, Index count) {
  double sum = 0;
#if defined(__CUDACC__)
  if (machine.on_gpu) {
    constexpr std::size_t work_offset = 32;
    std::size_t work_bytes = std::size_t{1} << 20;
    static double* const work = (new Memory<double>(machine, work_offset + work_bytes / sizeof(double)))->data();
    check(cub::DeviceReduce::Sum(work + work_offset, work_bytes, values, work, count));
    copy_bytes(machine, &sum, work, sizeof sum);
    return sum;
  }
#endif
  std::array<double, 16> lanes{};
  Index at = 0;
  for (; at + std::ssize(lanes) <= count; at += std::ssize(lanes)) {
    for (std::size_t k = 0; k < lanes.size(); ++k) lanes[k] += values[at + k];
  }
  for (; at < count; ++at) sum += values[at];
  for (const double lane : lanes) sum += lane;
  return sum;
}

void Messages::run() {
  const auto travels = [&](const Message& message) {
    return message.peer != machine_.rank && message.peer != MPI_PROC_NULL;
  };
  std::size_t bytes = 0;
  auto own = receives_.begin();
  for (const Message& message : receives_) bytes += travels(message) ? message.bytes : 0;
  for (const Message& message : sends_) {
    bytes += travels(message) ? message.bytes : 0;
    if (message.peer != machine_.rank) continue;
    while (own->peer != machine_.rank) ++own;
    copy_bytes(machine_, (own++)->data, message.data, message.bytes);
  }
  std::erase_if(sends_, std::not_fn(travels));
  std::erase_if(receives_, std::not_fn(travels));
  if (machine_.stages && bytes > pinned_bytes_) pinned_ = allocate(machine_, pinned_bytes_ = bytes, true);
  if (bytes > 0) machine_.finish();

  auto* next = static_cast<char*>(pinned_.get());
  const auto place = [&](const Message& message) {
    return machine_.stages ? std::exchange(next, next + message.bytes) : message.data;
  };
  for (const Message& message : receives_) {
    MPI_Irecv(place(message), static_cast<int>(message.bytes), MPI_BYTE, message.peer, message.tag,
              machine_.communicator, &requests_.emplace_back());
  }
  for (const Message& message : sends_) {
    void* const data = place(message);
    if (machine_.stages) copy_bytes(machine_, data, message.data, message.bytes);
    MPI_Isend(data, static_cast<int>(message.bytes), MPI_BYTE, message.peer, message.tag, machine_.communicator,
              &requests_.emplace_back());
  }
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  next = static_cast<char*>(pinned_.get());
  for (const Message& message : receives_) {
    if (machine_.stages) copy_bytes(machine_, message.data, place(message), message.bytes);
  }
  sends_.clear();
  receives_.clear();
  requests_.clear();
}

}  // namespace plain
