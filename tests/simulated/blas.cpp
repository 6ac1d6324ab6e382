// What the library asks of cuBLAS, for the simulated GPU. A handle is a pointer to its stream. Matrices are
// column-major.
#include <complex>

#include "tests/simulated/gpu.hpp"

namespace {

template <class T>
int simulated_gemm(void** stream, int a_form, int b_form, int rows, int columns, int depth, const T* alpha, const T* a,
                   long a_stride, const T* b, long b_stride, const T* beta, T* c, long c_stride) {
  if (a_form != 0 || b_form != 0 || !simulated::is_device_memory(c)) return 7;
  simulated::enqueue(*stream, [=, times = *alpha, kept = *beta] {
    for (long j = 0; j < columns; ++j) {
      for (long i = 0; i < rows; ++i) {
        T sum{};
        for (long k = 0; k < depth; ++k) sum += a[k * a_stride + i] * b[j * b_stride + k];
        c[j * c_stride + i] = times * sum + kept * c[j * c_stride + i];
      }
    }
  });
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define SIMULATED_GEMM(name, T)                                                                                   \
  extern "C" int name(void** handle, int a_form, int b_form, int rows, int columns, int depth, const T* alpha,    \
                      const T* a, int a_stride, const T* b, int b_stride, const T* beta, T* c, int c_stride) {    \
    return simulated_gemm(handle, a_form, b_form, rows, columns, depth, alpha, a, a_stride, b, b_stride, beta, c, \
                          c_stride);                                                                              \
  }
SIMULATED_GEMM(cublasSgemm_v2, float)
SIMULATED_GEMM(cublasDgemm_v2, double)
SIMULATED_GEMM(cublasCgemm_v2, std::complex<float>)
SIMULATED_GEMM(cublasZgemm_v2, std::complex<double>)

extern "C" int cublasCreate_v2(void*** handle) {
  *handle = new void*;
  return 0;
}

extern "C" int cublasSetStream_v2(void** handle, void* stream) {
  *handle = stream;
  return 0;
}

extern "C" int cublasDestroy_v2(void** handle) {
  delete handle;
  return 0;
}
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
