#include "gpu/cuda/cuda_vendor.hpp"

#include <cuda_runtime_api.h>

#include <parterre/message.hpp>

namespace parterre::detail {
namespace {

const char* advice(cudaError_t status) {
  switch (status) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion: return "; rebuild for this GPU with -DCMAKE_CUDA_ARCHITECTURES=native";
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
      return "; an earlier kernel probably used an index outside the rank's cells and shadows, or host memory";
    case cudaErrorDevicesUnavailable: return "; the GPU is in exclusive mode, so launch one rank per GPU";
    default: return "";
  }
}

void check(cudaError_t status, const char* action) {
  // The runtime may unload before arrays with static lifetime are destroyed, and then has nothing left to free.
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  cudaGetLastError();  // so that the program's own checks do not find it again
  fail(Error::Kind::failure, "CUDA failed to ", action, ": ", cudaGetErrorString(status), advice(status));
}

Dim3 to_dim3(const int (&sizes)[3]) {
  return {static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1]), static_cast<unsigned>(sizes[2])};
}

DeviceInfo describe(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe a GPU");
  char bus_id[32] = {};
  check(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, device), "find a GPU's PCI address");
  return {
      .backend = Backend::cuda,
      .number = device,
      .name = properties.name,
      .pci_bus_id = bus_id,
      .memory_bytes = properties.totalGlobalMem,
      .row_alignment = 128,
      .limits = {.max_block_size = static_cast<unsigned>(properties.maxThreadsPerBlock),
                 .max_block = to_dim3(properties.maxThreadsDim),
                 .max_grid = to_dim3(properties.maxGridSize),
                 .warp_size = static_cast<unsigned>(properties.warpSize),
                 .resident_threads = Index{properties.multiProcessorCount} * properties.maxThreadsPerMultiProcessor}};
}

cudaStream_t as_stream(Vendor::Stream stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(Vendor::Event event) { return static_cast<cudaEvent_t>(event); }

class CudaVendor final : public Vendor {
 public:
  [[nodiscard]] Backend backend() const override { return Backend::cuda; }
  [[nodiscard]] LibraryKernels kernels() const override { return cuda_library_kernels(); }

  DeviceList list_devices() override {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
      cudaGetLastError();
      int driver = 0;
      cudaDriverGetVersion(&driver);
      return {{}, driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(status)};
    }
    DeviceList list{{}, "no GPU is visible"};
    for (int device = 0; device < count; ++device) list.devices.push_back(describe(device));
    return list;
  }

  void select(int device) override { check(cudaSetDevice(device), "select the GPU"); }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    void* memory = nullptr;
    const cudaError_t status = kind == MemoryKind::device ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocate memory");
    return memory;
  }

  void release(void* memory, MemoryKind kind) override {
    check(kind == MemoryKind::device ? cudaFree(memory) : cudaFreeHost(memory), "free memory");
  }

  std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "report free memory");
    return free;
  }

  Stream create_stream() override {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    return stream;
  }

  void destroy_stream(Stream stream) override { check(cudaStreamDestroy(as_stream(stream)), "destroy a stream"); }

  Event create_event() override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    return event;
  }

  void destroy_event(Event event) override { check(cudaEventDestroy(as_event(event)), "destroy an event"); }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)), "copy memory");
  }

  void zero(void* to, std::size_t bytes, Stream stream) override {
    check(cudaMemsetAsync(to, 0, bytes, as_stream(stream)), "clear memory");
  }

  unsigned max_block_size(const void* kernel) override {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "describe a kernel");
    return attributes.maxThreadsPerBlock;
  }

  void launch(const void* kernel, const LaunchShape& shape, std::span<const void* const> arguments,
              Stream stream) override {
    check(cudaLaunchKernel(kernel, {shape.grid.x, shape.grid.y, shape.grid.z},
                           {shape.block.x, shape.block.y, shape.block.z}, const_cast<void**>(arguments.data()), 0,
                           as_stream(stream)),
          "launch a kernel");
  }

  void record(Event event, Stream stream) override {
    check(cudaEventRecord(as_event(event), as_stream(stream)), "record an event");
  }

  void stream_wait(Stream stream, Event event) override {
    check(cudaStreamWaitEvent(as_stream(stream), as_event(event), 0), "order two streams");
  }

  void finish_stream(Stream stream) override { check(cudaStreamSynchronize(as_stream(stream)), "finish queued work"); }
  void finish_device() override { check(cudaDeviceSynchronize(), "finish queued work"); }
};

}  // namespace

std::shared_ptr<Vendor> make_cuda_vendor() { return std::make_shared<CudaVendor>(); }

}  // namespace parterre::detail
