// The Himeno benchmark in plain CUDA on one GPU. It reads all 13 input arrays on every sweep and
// brings the residual to the host on every sweep, as a distributed run must.
// Usage: himeno_cuda I J K SWEEPS
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

enum Field { a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, bnd, wrk1, field_count };

__global__ void initialise(float* fields, float* p, float* q, int ni, size_t plane) {
  size_t cells = ni * plane, at = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (at >= cells) return;
  const float start[field_count] = {1, 1, 1, float(1.0 / 6), 0, 0, 0, 1, 1, 1, 1, 0};
  for (int f = 0; f < field_count; ++f) fields[f * cells + at] = start[f];
  int i = at / plane;
  p[at] = q[at] = float(i * i) / float((ni - 1) * (ni - 1));
}

__global__ void sweep(const float* __restrict__ fields, const float* __restrict__ p, float* __restrict__ q,
                      double* gosa, int ni, int nj, int nk, int planes) {
  int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  long di = long(nj) * nk, dj = nk, cells = ni * di;
  int first = 1 + blockIdx.z * planes, last = min(first + planes, ni - 1);
  double sum = 0;
  if (k >= 1 && k < nk - 1 && j >= 1 && j < nj - 1) {
    for (int i = first; i < last; ++i) {
      long at = i * di + j * dj + k;
      auto f = [&](Field field) { return __ldcs(fields + field * cells + at); };
      const float* c = p + at;
      float s = f(a0) * c[di] + f(a1) * c[dj] + f(a2) * c[1] +
                f(b0) * (c[di + dj] - c[di - dj] - c[dj - di] + c[-di - dj]) +
                f(b1) * (c[dj + 1] - c[1 - dj] - c[dj - 1] + c[-dj - 1]) +
                f(b2) * (c[di + 1] - c[1 - di] - c[di - 1] + c[-di - 1]) + f(c0) * c[-di] + f(c1) * c[-dj] +
                f(c2) * c[-1] + f(wrk1);
      float delta = (s * f(a3) - c[0]) * f(bnd);
      sum += double(delta) * delta;
      q[at] = c[0] + 0.8f * delta;
    }
  }
  __shared__ double block_sum;
  bool leader = threadIdx.x == 0 && threadIdx.y == 0;
  if (leader) block_sum = 0;
  __syncthreads();
  for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&block_sum, sum);
  __syncthreads();
  if (leader) atomicAdd(gosa, block_sum);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return std::fprintf(stderr, "usage: %s I J K SWEEPS\n", argv[0]), 2;
  int ni = std::atoi(argv[1]), nj = std::atoi(argv[2]), nk = std::atoi(argv[3]), sweeps = std::atoi(argv[4]);
  size_t plane = size_t(nj) * nk, cells = ni * plane;
  float *fields, *p, *q;
  double *device_gosa, gosa = 0;
  check(cudaMalloc(&fields, field_count * cells * sizeof(float)));
  check(cudaMalloc(&p, cells * sizeof(float)));
  check(cudaMalloc(&q, cells * sizeof(float)));
  check(cudaMalloc(&device_gosa, sizeof(double)));

  struct Shape {
    unsigned x, y;
    int planes;
  };
  for (Shape shape : {Shape{128, 2, 4}, {128, 2, 16}, {64, 4, 8}, {256, 1, 2}, {128, 4, 32}}) {
    dim3 block(shape.x, shape.y);
    dim3 grid((nk + shape.x - 1) / shape.x, (nj + shape.y - 1) / shape.y, (ni - 3 + shape.planes) / shape.planes);
    sweep<<<1, block>>>(fields, p, q, device_gosa, 0, 0, 0, 0);  // loads the kernel before the clock starts
    initialise<<<(cells + 255) / 256, 256>>>(fields, p, q, ni, plane);
    check(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int s = 0; s < sweeps; ++s) {
      check(cudaMemsetAsync(device_gosa, 0, sizeof(double)));
      sweep<<<grid, block>>>(fields, p, q, device_gosa, ni, nj, nk, shape.planes);
      check(cudaGetLastError());
      check(cudaMemcpy(&gosa, device_gosa, sizeof(double), cudaMemcpyDeviceToHost));
      std::swap(p, q);
    }
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    double rate = double(ni - 2) * (nj - 2) * (nk - 2) * sweeps / took.count() * 1e-9;
    std::printf("himeno %ux%u planes=%-2d %8.1f GFLOP/s %7.0f GB/s  gosa %.10e\n", shape.x, shape.y, shape.planes,
                34 * rate, 56 * rate, gosa);
  }
}
