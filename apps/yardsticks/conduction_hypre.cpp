// Usage: conduction_hypre N [COARSENING RELAXATION]
// parterre-conduction with hypre: CG on a symmetric structured matrix, preconditioned by one cycle of PFMG. The time
// includes the solver's set-up, but not the matrix's assembly. The last two arguments are PFMG's RAP and relaxation
// types.
#include <HYPRE_struct_ls.h>

#include <string>

#include "yardsticks/conduction_rows.hpp"

namespace conduction_hypre {

HYPRE_StructMatrix assemble(const conduction::Rows& rows, HYPRE_StructGrid grid, int* low, int* high) {
  HYPRE_StructStencil stencil = nullptr;
  HYPRE_StructStencilCreate(2, 3, &stencil);
  std::array<std::array<int, 2>, 3> offsets{{{0, 0}, {0, -1}, {-1, 0}}};
  std::array entries{0, 1, 2};
  for (const int entry : entries) HYPRE_StructStencilSetElement(stencil, entry, offsets.at(entry).data());
  std::vector<double> values;
  for (int k = rows.first * rows.n; k < rows.last * rows.n; ++k) {
    const std::array<double, 5> all = rows.entries(k / rows.n, k % rows.n);
    values.insert(values.end(), all.begin(), all.begin() + 3);
  }
  HYPRE_StructMatrix matrix = nullptr;
  HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid, stencil, &matrix);
  HYPRE_StructMatrixSetSymmetric(matrix, 1);
  HYPRE_StructMatrixInitialize(matrix);
  HYPRE_StructMatrixSetBoxValues(matrix, low, high, 3, entries.data(), values.data());
  HYPRE_StructMatrixAssemble(matrix);
  return matrix;
}

void run(int n, int coarsening, int relaxation) {
  conduction::Rows rows(n);
  std::array low{0, rows.first};
  std::array high{n - 1, rows.last - 1};
  HYPRE_StructGrid grid = nullptr;
  HYPRE_StructGridCreate(MPI_COMM_WORLD, 2, &grid);
  HYPRE_StructGridSetExtents(grid, low.data(), high.data());
  HYPRE_StructGridAssemble(grid);
  HYPRE_StructMatrix matrix = assemble(rows, grid, low.data(), high.data());
  HYPRE_StructVector u = nullptr;
  HYPRE_StructVector before = nullptr;
  for (HYPRE_StructVector* vector : {&u, &before}) {
    HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid, vector);
    HYPRE_StructVectorInitialize(*vector);
    HYPRE_StructVectorSetBoxValues(*vector, low.data(), high.data(), rows.u.data());
    HYPRE_StructVectorAssemble(*vector);
  }

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  HYPRE_StructSolver solver = nullptr;
  HYPRE_StructSolver cycle = nullptr;
  HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &cycle);
  HYPRE_StructPFMGSetMaxIter(cycle, 1);
  HYPRE_StructPFMGSetTol(cycle, 0);
  HYPRE_StructPFMGSetZeroGuess(cycle);
  HYPRE_StructPFMGSetRAPType(cycle, coarsening);
  HYPRE_StructPFMGSetRelaxType(cycle, relaxation);
  HYPRE_StructPCGCreate(MPI_COMM_WORLD, &solver);
  HYPRE_StructPCGSetTol(solver, conduction::tolerance);
  HYPRE_StructPCGSetTwoNorm(solver, 1);
  HYPRE_StructPCGSetPrecond(solver, HYPRE_StructPFMGSolve, HYPRE_StructPFMGSetup, cycle);
  HYPRE_StructPCGSetup(solver, matrix, before, u);
  long iterations = 0;
  for (int step = 0; step < conduction::steps; ++step) {
    HYPRE_StructVectorSetBoxValues(before, low.data(), high.data(), rows.u.data());
    HYPRE_StructPCGSolve(solver, matrix, before, u);
    HYPRE_StructVectorGetBoxValues(u, low.data(), high.data(), rows.u.data());
    int taken = 0;
    HYPRE_StructPCGGetNumIterations(solver, &taken);
    iterations += taken;
  }
  rows.report(MPI_Wtime() - start, iterations);
}

}  // namespace conduction_hypre

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  HYPRE_Init();
  const auto number = [&](int k, int usual) { return argc > k ? std::stoi(argv[k]) : usual; };
  conduction_hypre::run(number(1, 1000), number(2, 0), number(3, 1));
  HYPRE_Finalize();
  MPI_Finalize();
}
