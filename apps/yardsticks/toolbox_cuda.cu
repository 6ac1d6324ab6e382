// Parterre's pack against a device copy of the same bytes, and its sum against CUB's. Every result is checked.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <parterre/parterre.hpp>
#include <string>
#include <vector>

namespace pt = parterre;
using pt::Index;

namespace {

constexpr int rounds = 15;
constexpr int calls_per_round = 40;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "toolbox_cuda: %s failed\n", what);
  std::exit(1);
}

template <class Work>
double seconds_per_call(const pt::Queue& queue, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < calls_per_round; ++k) work();
  queue.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls_per_round;
}

/// Times the two in turn, and prints the ratio of their medians.
template <class Ours, class Theirs>
void compare(const pt::Queue& queue, const std::string& name, double target, const Ours& ours, const Theirs& theirs) {
  std::vector<double> times[2];
  for (int round = 0; round < rounds; ++round) {
    times[0].push_back(seconds_per_call(queue, ours));
    times[1].push_back(seconds_per_call(queue, theirs));
  }
  for (auto& each : times) std::sort(each.begin(), each.end());
  const double ratio = times[1][rounds / 2] / times[0][rounds / 2];
  std::printf("%-44s Parterre %8.1f us, baseline %8.1f us, ratio %.2f, target %.1f: %s\n", name.c_str(),
              1e6 * times[0][rounds / 2], 1e6 * times[1][rounds / 2], ratio, target,
              ratio >= target ? "met" : "MISSED");
}

/// Small whole numbers, so that sums of doubles are exact.
template <class T>
std::vector<T> pattern(Index size) {
  std::vector<T> values(size);
  for (Index k = 0; k < size; ++k) values[k] = static_cast<T>(k % 251 + 1);
  return values;
}

void compare_pack(const pt::Accelerator& gpu, const char* face, const pt::StridedVector& vector) {
  const pt::Queue queue = gpu.queue();
  const Index size = vector.block_length * vector.count;
  const std::vector<double> values = pattern<double>(vector.stride * vector.count);
  const pt::DeviceBuffer<double> strided(gpu, std::ssize(values));
  const pt::DeviceBuffer<double> packed(gpu, size);
  queue.write(strided, values);

  const auto pack = [&] { queue.pack({packed, strided, vector}); };
  pack();
  std::vector<double> result(size);
  queue.read(result, packed);
  for (Index k = 0; k < size; ++k) {
    require(result[k] == values[k / vector.block_length * vector.stride + k % vector.block_length], "pack");
  }

  double* const to = packed.data();
  const double* const from = strided.data();
  const auto stream = static_cast<cudaStream_t>(queue.native());
  const auto copy = [&] { cudaMemcpyAsync(to, from, size * sizeof(double), cudaMemcpyDeviceToDevice, stream); };
  compare(queue, "pack, " + std::string(face) + ", " + std::to_string(size * sizeof(double) >> 20) + " MiB", 0.8, pack,
          copy);
}

/// Both sides hand the sum to the host.
template <class T>
void compare_sum(const pt::Accelerator& gpu, const char* type, Index size) {
  const pt::Queue queue = gpu.queue();
  const std::vector<T> values = pattern<T>(size);
  const pt::DeviceBuffer<T> numbers(gpu, size);
  queue.write(numbers, values);

  const auto stream = static_cast<cudaStream_t>(queue.native());
  const pt::DeviceBuffer<T> total(gpu, 1);
  pt::PinnedBuffer<T> cub_sum(gpu, 1);
  std::size_t work_bytes = 0;
  cub::DeviceReduce::Sum(nullptr, work_bytes, numbers.data(), total.data(), static_cast<int>(size), stream);
  const pt::DeviceBuffer<char> work(gpu, static_cast<Index>(work_bytes));
  const auto by_cub = [&] {
    cub::DeviceReduce::Sum(work.data(), work_bytes, numbers.data(), total.data(), static_cast<int>(size), stream);
    cudaMemcpyAsync(cub_sum.data(), total.data(), sizeof(T), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
  };
  T sum = 0;
  compare(
      queue, "sum, " + std::string(type) + ", " + std::to_string(size * sizeof(T) >> 20) + " MiB", 0.9,
      [&] { sum = queue.reduce(numbers, pt::Sum<T>{}); }, by_cub);

  double exact = 0;
  for (const T value : values) exact += value;
  for (const double each : {sum, cub_sum[0]})
    require(std::abs(each - exact) <= (sizeof(T) == 4 ? 1e-5 * exact : 0), "sum");
}

}  // namespace

int main() try {
  const pt::Accelerator gpu({.backend = pt::Backend::cuda});
  std::printf("pack against cudaMemcpyAsync, and sum against CUB, on %s\n", gpu.description().name.c_str());
  for (const Index side : {512, 1024, 4096}) {
    compare_pack(gpu, "contiguous", {side * side, side * side, 1});
    compare_pack(gpu, "row-strided", {side, 4 * side + 16, side});
    compare_pack(gpu, "row-strided, odd rows", {side + 1, 4 * side + 16, side});
  }
  for (const Index size : {Index{1} << 22, Index{1} << 27}) {
    compare_sum<double>(gpu, "double", size);
    compare_sum<float>(gpu, "float", size);
  }
  require(cudaGetLastError() == cudaSuccess, "a CUDA call");
} catch (const pt::Error& error) {
  std::fprintf(stderr, "toolbox_cuda: %s\n", error.what());
  return 1;
}
