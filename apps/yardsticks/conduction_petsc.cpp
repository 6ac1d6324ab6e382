// Usage: conduction_petsc N
// parterre-conduction --solver cg with PETSc: its CG on an assembled matrix, without a preconditioner.
#include <petscksp.h>

#include <string>

#include "yardsticks/conduction_rows.hpp"

int main(int argc, char** argv) {
  PetscInitialize(&argc, &argv, nullptr, nullptr);
  conduction::Rows rows(argc > 1 ? std::stoi(argv[1]) : 1000);
  const int n = rows.n;
  const int own = (rows.last - rows.first) * n;
  Mat matrix = nullptr;
  MatCreateAIJ(PETSC_COMM_WORLD, own, own, n * n, n * n, 5, nullptr, 2, nullptr, &matrix);
  for (PetscInt k = rows.first * n; k < rows.last * n; ++k) {
    const std::array<double, 5> values = rows.entries(k / n, k % n);
    std::array<PetscInt, 5> columns{k, k - n, k - 1, k + 1, k + n};
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      if (values.at(entry) == 0) columns.at(entry) = -1;
    }
    MatSetValues(matrix, 1, &k, 5, columns.data(), values.data(), INSERT_VALUES);
  }
  MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY);
  MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
  Vec u = nullptr;
  Vec before = nullptr;
  VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, own, PETSC_DECIDE, rows.u.data(), &u);
  VecDuplicate(u, &before);
  KSP solver = nullptr;
  PC preconditioner = nullptr;
  KSPCreate(PETSC_COMM_WORLD, &solver);
  KSPSetOperators(solver, matrix, matrix);
  KSPSetType(solver, KSPCG);
  KSPGetPC(solver, &preconditioner);
  PCSetType(preconditioner, PCNONE);
  // Without a preconditioner this is the 2-norm, and saves a dot product.
  KSPSetNormType(solver, KSP_NORM_NATURAL);
  KSPSetInitialGuessNonzero(solver, PETSC_TRUE);
  KSPSetTolerances(solver, conduction::tolerance, 0, PETSC_DEFAULT, 1000 * n);
  KSPSetUp(solver);

  long iterations = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int step = 0; step < conduction::steps; ++step) {
    VecCopy(u, before);
    KSPSolve(solver, before, u);
    PetscInt taken = 0;
    KSPGetIterationNumber(solver, &taken);
    iterations += taken;
  }
  rows.report(MPI_Wtime() - start, iterations);
  return PetscFinalize();
}
