// A hand-written CUDA kernel on a Parterre array, launched through the thread-mapping helpers.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;
using pt::Index;

__global__ void number_cells(pt::MappedThreads<2> threads, pt::View<int, 2> a) {
  threads.for_each(pt::this_thread(), [&](Index i, Index j) { a(i, j) = static_cast<int>(1000 * i + j); });
}

int main(int argc, char** argv) {
  pt::Runtime runtime(argc, argv, {.backend = pt::Backend::cuda});
  pt::Template<2> grid(runtime, {300, 500});
  pt::Array<int, 2> a(grid);

  const pt::MappedThreads<2> threads({grid.owned(0), grid.owned(1)}, runtime.launch_limits(),
                                     {.block = pt::Dim3{32, 8}});
  if (const auto [blocks, block] = threads.shape(); !threads.shape().empty()) {
    const auto stream = static_cast<cudaStream_t>(runtime.native_queue());
    number_cells<<<dim3(blocks.x, blocks.y), dim3(block.x, block.y), 0, stream>>>(threads, a.view());
  }

  const int corner = a.get({299, 499});
  if (runtime.rank() == 0) std::printf("the last cell holds %d\n", corner);
}
