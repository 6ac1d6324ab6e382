// The ghost update of PETSc's DMDA, in place on local vectors.
#include "bench/plain/baselines.hpp"

#if !defined(WITH_PETSC)

plain::MakeHalo plain::petsc_halo(const Machine& /*machine*/, const HaloCase& /*shape*/) { return nullptr; }

#else

#include <petscdmda.h>

namespace plain {
namespace {

void require_success(PetscErrorCode status) {
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, 1);  // PETSc has printed the cause
}

/// PETSc lists the fastest dimension first.
class Dmda final : public HaloExchange {
 public:
  Dmda(const Machine& machine, const HaloCase& shape) : machine_(machine), shape_(shape), vectors_(shape.arrays) {
    require_success(PetscInitializeNoArguments());
    const auto& [p, n, m] = shape.parts;
    require_success(DMDACreate3d(machine.communicator, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_PERIODIC,
                                 DMDA_STENCIL_BOX, m * shape.side, n * shape.side, p * shape.side, m, n, p, 1,
                                 shape.width, nullptr, nullptr, nullptr, &grid_));
    require_success(DMSetUp(grid_));
    for (Vec& vector : vectors_) require_success(DMCreateLocalVector(grid_, &vector));
    visit([](double& cell, double value, bool is_owned) { cell = is_owned ? value : 0; });
  }
  Dmda(const Dmda&) = delete;
  Dmda& operator=(const Dmda&) = delete;

  ~Dmda() override {
    for (Vec& vector : vectors_) VecDestroy(&vector);
    DMDestroy(&grid_);
    PetscFinalize();
  }

  void exchange() override {
    for (Vec vector : vectors_) {
      require_success(DMLocalToLocalBegin(grid_, vector, INSERT_VALUES, vector));
      require_success(DMLocalToLocalEnd(grid_, vector, INSERT_VALUES, vector));
    }
  }

  [[nodiscard]] bool is_right() const override {
    int wrong = 0;
    visit([&](const double& cell, double value, bool /*is_owned*/) { wrong |= cell == value ? 0 : 1; });
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, machine_.communicator);
    return wrong == 0;
  }

 private:
  void visit(const std::function<void(double& cell, double value, bool is_owned)>& each) const {
    std::array<PetscInt, 3> first{};
    require_success(DMDAGetGhostCorners(grid_, &first[2], &first[1], first.data(), nullptr, nullptr, nullptr));
    const Index stored = shape_.stored();
    for (int k = 0; k < shape_.arrays; ++k) {
      double* cells = nullptr;
      require_success(VecGetArray(vectors_[k], &cells));
      for (Index at = 0; at < stored * stored * stored; ++at) {
        std::array index{at / stored / stored, at / stored % stored, at % stored};
        bool is_owned = true;
        for (int d = 0; d < 3; ++d) {
          const Index extent = Index{shape_.parts[d]} * shape_.side;
          is_owned = is_owned && index[d] >= shape_.width && index[d] < shape_.width + shape_.side;
          index[d] = (first[d] + index[d] + extent) % extent;
        }
        each(cells[at], static_cast<double>(shape_.value(k, index[0], index[1], index[2])), is_owned);
      }
      require_success(VecRestoreArray(vectors_[k], &cells));
    }
  }

  Machine machine_;
  HaloCase shape_;
  DM grid_ = nullptr;
  std::vector<Vec> vectors_;
};

}  // namespace

MakeHalo petsc_halo(const Machine& machine, const HaloCase& shape) {
  const Index cells = shape.stored() * shape.stored() * shape.stored() * machine.ranks;
  if (cells > std::numeric_limits<PetscInt>::max()) return nullptr;
  return [=] { return std::make_unique<Dmda>(machine, shape); };
}

}  // namespace plain

#endif
