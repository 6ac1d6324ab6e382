// One device, without MPI: a tiled transpose through shared memory, a histogram by atomics, and a scan.
#include <cstdio>
#include <parterre/parterre.hpp>
#include <vector>

namespace pt = parterre;
using pt::Index;

constexpr int side = 16;
using Tile = int[side][side + 1];

int main() {
  const pt::Accelerator device;
  const pt::Queue queue = device.queue();
  const Index n = 100;
  std::vector<int> values(n * n);
  for (Index k = 0; k < n * n; ++k) values[k] = static_cast<int>(k);

  const pt::DeviceBuffer<int> matrix(device, n * n);
  const pt::DeviceBuffer<int> transposed(device, n * n);
  const pt::DeviceBuffer<int> bins(device, 4);
  queue.write(matrix, values);

  const int* in = matrix.data();
  int* out = transposed.data();
  int* counts = bins.data();
  const auto transpose = [=] PT_KERNEL(const pt::BlockThread& t, Tile& tile) {
    const auto [x, y, z] = t.thread_index();
    if (t.y() < n && t.x() < n) tile[y][x] = in[t.y() * n + t.x()];
    t.sync_block();
    const Index row = t.x() - x + y;
    const Index column = t.y() - y + x;
    if (row < n && column < n) out[row * n + column] = tile[x][y];
  };
  pt::launch_blocks<Tile>(queue, transpose, {.threads = {n, n}, .block = {side, side}});

  const auto count_squares = [=] PT_KERNEL(const pt::BlockThread& t) {
    if (t.x() < n * n) pt::atomic_add(counts[out[t.x()] * out[t.x()] % 4], 1);
  };
  pt::launch_blocks(queue, count_squares, {.threads = n * n});
  queue.exclusive_scan(bins);

  std::vector<int> starts(4);
  queue.read(starts, bins);
  const auto top = queue.reduce(transposed.subspan(0, n), pt::FirstMax<int>{});
  std::printf("bins start at %d %d %d %d; the first row peaks with %d at %d\n", starts[0], starts[1], starts[2],
              starts[3], top.value, static_cast<int>(top.index[0]));
}
