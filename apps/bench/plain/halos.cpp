// Halo exchanges as they are commonly written: array by array and axis by axis. Each axis takes the ghosts of those
// before it along, which fills the corners.
#include "bench/plain/device.hpp"

namespace plain {
namespace {

template <bool Packs>
struct MoveFace {
  double* cube;
  double* packed;
  Cells face;
  Index stored;

  PT_KERNEL void operator()(Index z, Index y, Index x) const {
    double& cell = cube[(z * stored + y) * stored + x];
    double& slot =
        packed[((z - face.first[0]) * face.count(1) + y - face.first[1]) * face.count(2) + x - face.first[2]];
    (Packs ? slot : cell) = Packs ? cell : slot;
  }
};

class Cubes : public HaloExchange {
 public:
  Cubes(const Machine& given, const HaloCase& wanted) : machine(given), shape(wanted) {
    check_room(machine, 8.0 * shape.arrays * static_cast<double>(plane() * shape.stored()));
    for (int d = 2, stride = 1; d >= 0; stride *= shape.parts[d--]) {
      place_[d] = machine.rank / stride % shape.parts[d];
      for (const int side : {0, 1}) {
        const int there = (place_[d] + shape.parts[d] + 2 * side - 1) % shape.parts[d];
        neighbours[d][side] = machine.rank + (there - place_[d]) * stride;
      }
    }
    for (int k = 0; k < shape.arrays; ++k) {
      double* const cube = cubes.emplace_back(machine, plane() * shape.stored()).data();
      for (Index z = 0; z < shape.stored(); ++z)
        copy_bytes(machine, cube + z * plane(), plane_values(k, z, false).data(), plane() * sizeof(double));
    }
  }

  [[nodiscard]] bool is_right() const final {
    double wrong = 0;
    std::vector<double> found(plane());
    for (int k = 0; k < shape.arrays; ++k) {
      for (Index z = 0; z < shape.stored(); ++z) {
        copy_bytes(machine, found.data(), cubes[k].data() + z * plane(), plane() * sizeof(double));
        wrong += found == plane_values(k, z, true) ? 0 : 1;
      }
    }
    return sum_over_ranks(machine, wrong) == 0;
  }

  /// The cells that go to the neighbour on a side, or the ghosts that come from there.
  [[nodiscard]] Cells face(int axis, int side, bool is_ghost) const {
    Cells cells{};
    for (int d = 0; d < 3; ++d) {
      cells.first[d] = d > axis ? 0 : shape.width;
      cells.last[d] = shape.stored() - cells.first[d];
    }
    const Index inward = is_ghost ? 0 : shape.width;
    cells.first[axis] = side == 0 ? inward : shape.side + shape.width - inward;
    cells.last[axis] = cells.first[axis] + shape.width;
    return cells;
  }

  [[nodiscard]] Index plane() const { return shape.stored() * shape.stored(); }

  Machine machine;
  HaloCase shape;
  std::vector<Memory<double>> cubes;
  int neighbours[3][2] = {};

 private:
  [[nodiscard]] std::vector<double> plane_values(int array, Index z, bool with_ghosts) const {
    const auto global = [&](int d, Index at) {
      const Index extent = Index{shape.parts[d]} * shape.side;
      return (Index{place_[d]} * shape.side + at - shape.width + extent) % extent;
    };
    const auto is_set = [&](Index at) { return with_ghosts || (at >= shape.width && at < shape.width + shape.side); };
    std::vector<double> values(plane());
    for (Index y = 0; y < shape.stored(); ++y) {
      for (Index x = 0; x < shape.stored() && is_set(z) && is_set(y); ++x) {
        if (is_set(x))
          values[y * shape.stored() + x] =
              static_cast<double>(shape.value(array, global(0, z), global(1, y), global(2, x)));
      }
    }
    return values;
  }

  int place_[3] = {};
};

/// Planes need no packing, and what a rank packs for itself it unpacks from the same buffer.
class HandPacked final : public Cubes {
 public:
  HandPacked(const Machine& given, const HaloCase& wanted)
      : Cubes(given, wanted), buffers_(given, 4 * plane() * wanted.width), messages_(given) {}

  void exchange() override {
    for (const Memory<double>& cube : cubes) {
      for (const int axis : {2, 1, 0}) exchange_axis(cube.data(), axis);
    }
  }

 private:
  // NOLINTNEXTLINE(readability-non-const-parameter): the bodies write
  void exchange_axis(double* cube, int axis) {
    const Index count = face(axis, 0, false).count();
    const bool is_alone = shape.parts[axis] == 1;
    const auto place = [&](int side, bool is_ghost) {
      if (axis == 0) return cube + face(axis, side, is_ghost).first[0] * plane();
      return buffers_.data() + (is_ghost && is_alone ? 1 - side : side + (is_ghost ? 2 : 0)) * count;
    };
    for (int side = 0; side < 2 && axis > 0; ++side) {
      const Cells cells = face(axis, side, false);
      for_cells(machine, cells, MoveFace<true>{cube, place(side, false), cells, shape.stored()});
    }
    for (int side = 0; side < 2 && (axis == 0 || !is_alone); ++side) {
      messages_.receive(place(1 - side, true), count * sizeof(double), neighbours[axis][1 - side], side);
      messages_.send(place(side, false), count * sizeof(double), neighbours[axis][side], side);
    }
    messages_.run();
    for (int side = 0; side < 2 && axis > 0; ++side) {
      const Cells cells = face(axis, side, true);
      for_cells(machine, cells, MoveFace<false>{cube, place(side, true), cells, shape.stored()});
    }
  }

  Memory<double> buffers_;
  Messages messages_;
};

class Datatypes final : public Cubes {
 public:
  Datatypes(const Machine& given, const HaloCase& wanted) : Cubes(given, wanted) {
    for (int k = 0; k < std::ssize(types_); ++k) {
      const Cells cells = face(k / 4, k / 2 % 2, k % 2 == 1);
      std::array<int, 3> sizes{};
      std::array<int, 3> counts{};
      std::array<int, 3> starts{};
      for (int d = 0; d < 3; ++d) {
        sizes[d] = static_cast<int>(shape.stored());
        counts[d] = static_cast<int>(cells.count(d));
        starts[d] = static_cast<int>(cells.first[d]);
      }
      MPI_Type_create_subarray(3, sizes.data(), counts.data(), starts.data(), MPI_ORDER_C, MPI_DOUBLE, &types_[k]);
      MPI_Type_commit(&types_[k]);
    }
  }
  Datatypes(const Datatypes&) = delete;
  Datatypes& operator=(const Datatypes&) = delete;

  ~Datatypes() override {
    for (MPI_Datatype& type : types_) MPI_Type_free(&type);
  }

  void exchange() override {
    for (const Memory<double>& cube : cubes) {
      for (const int axis : {2, 1, 0}) {
        std::array<MPI_Request, 4> requests{};
        for (const int side : {0, 1}) {
          MPI_Irecv(cube.data(), 1, types_[4 * axis + 2 * side + 1], neighbours[axis][side], 1 - side,
                    machine.communicator, &requests[side]);
        }
        for (const int side : {0, 1}) {
          MPI_Isend(cube.data(), 1, types_[4 * axis + 2 * side], neighbours[axis][side], side, machine.communicator,
                    &requests[2 + side]);
        }
        MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
      }
    }
  }

 private:
  std::array<MPI_Datatype, 12> types_{};
};

}  // namespace

std::vector<std::pair<std::string, MakeHalo>> halo_baselines(const Machine& machine, const HaloCase& shape) {
  std::vector<std::pair<std::string, MakeHalo>> all{
      {"hand-packed", [=] { return std::make_unique<HandPacked>(machine, shape); }}};
  // MPI copies a datatype on a GPU piece by piece, and PETSc keeps an index for each cell, so large cubes take minutes.
  if (!machine.on_gpu || (!machine.stages && shape.side <= 32))
    all.emplace_back("datatypes", [=] { return std::make_unique<Datatypes>(machine, shape); });
  const MakeHalo petsc = petsc_halo(machine, shape);
  if (petsc && !machine.on_gpu && shape.side <= 256) all.emplace_back("PETSc", petsc);
  return all;
}

}  // namespace plain
