// Class A of NAS FT with FFTW-MPI: measured plans, in place and out of place, and a transposed spectrum. It times what
// parterre-ft does.
#include <fftw3-mpi.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "ft/problem.hpp"

namespace ft_fftw {

using Complex = std::complex<double>;
using Index = std::ptrdiff_t;

constexpr ft::Problem problem = ft::problems[2];
constexpr Index nz = problem.size[0];
constexpr Index ny = problem.size[1];
constexpr Index nx = problem.size[2];

struct Slabs {
  Index planes = 0, first_plane = 0, rows = 0, first_row = 0;
};

void fill_with_random_numbers(Complex* field, const Slabs& own) {
  std::uint64_t term = ft::seed;
  const auto next = [&] { return 0x1p-46 * static_cast<double>((term *= ft::multiplier) & ft::mask); };
  for (Index m = 0; m < 2 * own.first_plane * ny * nx; ++m) next();
  for (Index m = 0; m < own.planes * ny * nx; ++m) field[m] = {next(), next()};
}

Complex checksum_of(const Complex* field, const Slabs& own) {
  Complex sum = 0;
  for (Index q = 1; q <= ft::sampled_points; ++q) {
    const Index z = 5 * q % nz - own.first_plane;
    if (z >= 0 && z < own.planes) sum += field[(z * ny + 3 * q % ny) * nx + q % nx];
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum / static_cast<double>(nz * ny * nx);
}

/// Gives the seconds, or 0 for a wrong result. In place, a step's factors go into the copy that it transforms.
double run(bool is_in_place) {
  Slabs own;
  const Index size = fftw_mpi_local_size_3d_transposed(nz, ny, nx, MPI_COMM_WORLD, &own.planes, &own.first_plane,
                                                       &own.rows, &own.first_row);
  std::array raw{fftw_alloc_complex(size), fftw_alloc_complex(size), fftw_alloc_complex(size)};
  const auto at = [&](int k) { return reinterpret_cast<Complex*>(raw.at(k)); };
  const int copy = is_in_place ? 0 : 2;
  const unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT;
  const std::array plans{
      fftw_mpi_plan_dft_3d(nz, ny, nx, raw[0], raw[1], MPI_COMM_WORLD, FFTW_FORWARD, flags | FFTW_MPI_TRANSPOSED_OUT),
      fftw_mpi_plan_dft_3d(nz, ny, nx, raw.at(copy), raw[0], MPI_COMM_WORLD, FFTW_BACKWARD,
                           flags | FFTW_MPI_TRANSPOSED_IN)};
  std::vector<double> along_x(nx);
  for (Index x = 0; x < nx; ++x) along_x[x] = ft::decay(x, nx);
  fill_with_random_numbers(at(0), own);

  std::vector<Complex> sums(problem.steps);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  fftw_execute(plans[0]);
  for (Complex& sum : sums) {
    for (Index line = 0; line < own.rows * nz; ++line) {
      const double factor = ft::decay(own.first_row + line / nz, ny) * ft::decay(line % nz, nz);
      Complex* __restrict const modes = at(1) + line * nx;
      Complex* __restrict const copied = at(copy) + line * nx;
      for (Index x = 0; x < nx; ++x) copied[x] = modes[x] *= factor * along_x[x];
    }
    fftw_execute(plans[1]);
    sum = checksum_of(at(0), own);
  }
  const double seconds = MPI_Wtime() - start;
  std::ranges::for_each(plans, fftw_destroy_plan);
  std::ranges::for_each(raw, fftw_free);
  return ft::is_official(sums.front(), problem.first) && ft::is_official(sums.back(), problem.last) ? seconds : 0;
}

}  // namespace ft_fftw

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double seconds = std::min(ft_fftw::run(true), ft_fftw::run(false));
  if (rank == 0) std::printf("{\"seconds\": %g, \"verified\": %s}\n", seconds, seconds > 0 ? "true" : "false");
  MPI_Finalize();
}
