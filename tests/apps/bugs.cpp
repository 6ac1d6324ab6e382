// Makes the mistake that its argument names, for test_checking.py. On 2 ranks, rank 1 owns rows 4 to 7.
#include <functional>
#include <parterre/parterre.hpp>
#include <string_view>

namespace bugs {

namespace pt = parterre;
using pt::Index;

/// to(i, j) = 1 + from(i + down, j + right).
template <class From>
struct Shift {
  pt::View<int, 2> to;
  From from;
  Index down, right;

  PT_KERNEL void operator()(Index i, Index j) const { to(i, j) = 1 + from(i + down, j + right); }
};

struct Deposit {
  pt::View<int, 2> to;

  PT_KERNEL void operator()(Index i, Index j) const { pt::atomic_add(to(i - 1, j), 1); }
};

class Scene {
 public:
  explicit Scene(const pt::Runtime& runtime)
      : grid(pt::Nodes(runtime), {8, 6}),
        u(grid, {.name = "u", .shadow = 1, .boundary = pt::Boundary::periodic()}),
        v(grid, {.name = "v", .shadow = 1, .boundary = pt::Boundary::periodic()}) {
    u.fill(3);
    pt::reflect(u);
  }

  /// Writes v(i, j).
  template <class From>
  void read(Index i, Index j, From from, Index down, Index right) {
    pt::forall(grid.section(i, j), Shift<From>{v.view(), from, down, right}, {.name = "shift"});
  }

  void read_u(Index down, Index right) { read(4, 0, u.read_only_view(), down, right); }
  void raise_u(const pt::Iterations<2>& cells) { pt::forall(cells, Shift<pt::View<int, 2>>{u.view(), u.view(), 0, 0}); }

  pt::Template<2> grid;
  pt::Array<int, 2> u, v;
};

/// What programs do on purpose.
void behave(Scene& scene) {
  scene.read_u(-1, -1);
  scene.raise_u(scene.grid.section().expand(1, {.clip = false}));
  scene.read_u(-1, -1);

  scene.raise_u(scene.grid.section().margin(-1));
  pt::Exchange halo = pt::reflect_async(scene.u);
  scene.raise_u(scene.grid.section().expand(-1));
  halo.wait();
  scene.read_u(-1, -1);

  scene.u.fill(0);
  pt::forall(scene.grid, Deposit{scene.u.view()});
  pt::reduce_shadow(scene.u);
}

void stray(Scene& scene, std::string_view bug) {
  if (bug == "outside") scene.read_u(-2, 1);
  if (bug == "far-outside") scene.read_u(Index{1} << 40, 0);
  if (bug == "not-its-turn") {
    const pt::Array<int, 2> dealt(pt::Template<2>(scene.grid.nodes(), {8, 6}, {pt::cyclic(), pt::whole()}),
                                  {.name = "dealt"});
    scene.read(4, 0, dealt.general_view(), 1, 0);
    scene.read(4, 0, dealt.general_view(), 2, 0);
  }
}

void forget(Scene& scene, std::string_view bug) {
  if (bug == "stale-after-stencil") {
    pt::run_stencil([](auto a) { a(0, 0) = 5; }, std::tie(scene.u));
  } else {
    scene.raise_u(scene.grid.section());
  }
  if (bug == "stale-corner") pt::reflect(scene.u, {.corners = false});
  if (bug == "stale-in-a-plain-view") scene.read(4, 0, scene.u.view(), -1, 0);
  scene.read_u(-1, 0);
  scene.read_u(-1, -1);
}

void hurry(Scene& scene, std::string_view bug) {
  const pt::Exchange flight = bug == "flight-of-gmove" ? pt::gmove_async(scene.v, scene.u) : pt::reflect_async(scene.u);
  if (bug == "flight-written") scene.raise_u(scene.grid.section(4, 2));
  if (bug == "flight-read") scene.read_u(-1, 0);
  if (bug == "flight-of-gmove") scene.u.set({6, 3}, 9);
}

}  // namespace bugs

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the runtime reports it
  const parterre::Runtime runtime(argc, argv);
  const std::string_view bug = argv[1];
  bugs::Scene scene(runtime);
  if (bug == "none") bugs::behave(scene);
  bugs::stray(scene, bug);
  if (bug.starts_with("stale")) bugs::forget(scene, bug);
  if (bug.starts_with("flight")) bugs::hurry(scene, bug);
  if (bug == "absent" && runtime.rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  parterre::barrier(runtime);
}
