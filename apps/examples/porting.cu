// A code that is half ported. Its memory, its stream, one CUDA kernel and one MPI call are still its own, and Parterre
// does the halos and a second kernel.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;
using pt::Index;

// Raw pointers and local indices.
__global__ void average(pt::MappedThreads<2> threads, double* to, const double* from, Index row) {
  threads.for_each(pt::this_thread(), [&](Index i, Index j) {
    const double* const cell = from + i * row + j;
    to[i * row + j] = 0.25 * (cell[-row] + cell[row] + cell[-1] + cell[1]);
  });
}

void check(const pt::Runtime& runtime, cudaError_t status) {
  if (status != cudaSuccess) runtime.abort(cudaGetErrorString(status));
}

double solve(const pt::Runtime& runtime, const pt::Template<2>& grid, double* memory, Index size, cudaStream_t stream) {
  const pt::ArrayOptions options{.shadow = 1, .boundary = pt::Boundary::periodic()};
  auto u = pt::Array<double, 2>::wrap(grid, {.data = memory, .size = size}, options);
  auto next = pt::Array<double, 2>::wrap(grid, {.data = memory + size, .size = size}, options);
  u.fill(0);
  u.set({150, 250}, 1);

  const pt::Point<2> owned = u.local().extents;
  const pt::MappedThreads<2> threads({pt::Range{0, owned[0]}, pt::Range{0, owned[1]}}, runtime.launch_limits());
  const auto [blocks, block] = threads.shape();
  for (int step = 0; step < 10; ++step, std::swap(u, next)) {
    pt::reflect(u);
    if (threads.shape().empty()) continue;
    average<<<dim3(blocks.x, blocks.y, blocks.z), dim3(block.x, block.y, block.z), 0, stream>>>(
        threads, next.local().data, u.local().data, u.local().strides[0]);
    check(runtime, cudaGetLastError());
  }
  return pt::reduce(u, pt::Max<double>{});
}

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv, {.backend = pt::Backend::cuda});
  pt::Template<2> grid(runtime, {300, 500});

  cudaStream_t stream = nullptr;
  check(runtime, cudaStreamCreate(&stream));
  runtime.use_native_queue(stream);
  const Index size = (grid.local_extents()[0] + 2) * (grid.local_extents()[1] + 2) / 2 * 2 + 2;  // whole 16 bytes
  double* memory = nullptr;
  check(runtime, cudaMalloc(&memory, 2 * size * sizeof(double)));

  const double peak = solve(runtime, grid, memory, size, stream);
  long cells = grid.section().local_count();
  MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPI_LONG, MPI_SUM, runtime.communicator());
  if (runtime.rank() == 0) std::printf("%ld cells, peak %.17g\n", cells, peak);

  check(runtime, cudaFree(memory));
  check(runtime, cudaStreamDestroy(stream));
}
