// A transform of 512^3 complex numbers on one GPU, by Parterre and by cuFFT's own 3-D plan, on the same memory.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdio>
#include <parterre/solvers.hpp>

namespace fft_cuda {

namespace pt = parterre;

constexpr int side = 512;
constexpr double target = 0.8;

void check(bool is_right, const char* what) {
  if (!is_right) throw pt::Error(pt::Error::Kind::failure, what);
}

template <class Real>
void compare(const pt::Runtime& runtime) {
  using Complex = std::complex<Real>;
  constexpr pt::Index count = pt::Index{side} * side * side;
  const pt::Template<3> grid(runtime, {side, side, side});
  pt::DeviceBuffer<Complex> given(runtime.accelerator(), count);
  pt::DeviceBuffer<Complex> found(runtime.accelerator(), count);
  auto field = pt::Array<Complex, 3>::wrap(grid, {.data = given.data(), .size = count});
  auto spectrum = pt::Array<Complex, 3>::wrap(grid, {.data = found.data(), .size = count});
  pt::tabulate(field,
               [](auto z, auto y, auto x) { return pt::make_complex(0.01 * (z * y % 7), 0.01 * ((x + z) % 11)); });

  pt::Fft<Complex, 3> fft(grid);
  cufftHandle plan = 0;
  check(cufftPlan3d(&plan, side, side, side, sizeof(Real) == 4 ? CUFFT_C2C : CUFFT_Z2Z) == CUFFT_SUCCESS &&
            cufftSetStream(plan, static_cast<cudaStream_t>(runtime.native_queue())) == CUFFT_SUCCESS,
        "cuFFT has no plan");
  const auto by_cufft = [&] {
    if constexpr (sizeof(Real) == 4) {
      cufftExecC2C(plan, reinterpret_cast<cufftComplex*>(given.data()), reinterpret_cast<cufftComplex*>(found.data()),
                   CUFFT_FORWARD);
    } else {
      cufftExecZ2Z(plan, reinterpret_cast<cufftDoubleComplex*>(given.data()),
                   reinterpret_cast<cufftDoubleComplex*>(found.data()), CUFFT_FORWARD);
    }
  };
  const auto seconds_of = [&](const auto& transform) {
    constexpr int repeats = 20;
    spectrum.fill(0);
    transform();
    runtime.wait();
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < repeats; ++k) transform();
    runtime.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
  };
  const double theirs = seconds_of(by_cufft);
  const Complex expected = spectrum.get({47, 0, 47});
  const double ours = seconds_of([&] { fft.forward(spectrum, field); });
  cufftDestroy(plan);
  check(std::abs(spectrum.get({47, 0, 47}) - expected) < 1e-3 * std::abs(expected), "the two spectra differ");
  std::printf("%s: Parterre %.3f ms, cuFFT %.3f ms, ratio %.2f, target %.1f: %s\n",
              sizeof(Real) == 4 ? "float" : "double", 1e3 * ours, 1e3 * theirs, theirs / ours, target,
              theirs / ours >= target ? "met" : "MISSED");
}

}  // namespace fft_cuda

int main(int argc, char** argv) {
  const parterre::Runtime runtime(argc, argv, {.backend = parterre::Backend::cuda});
  fft_cuda::compare<double>(runtime);
  fft_cuda::compare<float>(runtime);
}
