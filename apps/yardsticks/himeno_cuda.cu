// The Himeno benchmark in plain CUDA on one GPU. It reads all 13 input arrays on every sweep and
// brings the residual to the host on every sweep, as a distributed run must.
// Usage: himeno_cuda I J K SWEEPS
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "himeno_kernel.cuh"

namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void initialise(float* fields, float* p, float* q, int ni, size_t plane) {
  size_t cells = ni * plane, at = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (at >= cells) return;
  const float start[field_count] = {1, 1, 1, float(1.0 / 6), 0, 0, 0, 1, 1, 1, 1, 0};
  for (int f = 0; f < field_count; ++f) fields[f * cells + at] = start[f];
  int i = at / plane;
  p[at] = q[at] = float(i * i) / float((ni - 1) * (ni - 1));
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
