// The rows of halo exchanges: periodic cubes of doubles, corners included.
#include <map>

#include "bench/bench.hpp"

namespace bench {
namespace {

using Cube = pt::Array<double, 3>;

/// Adding each shadow cell to its source shows, on any back end, whether all of them are right.
bool has_right_shadows(Cube& cube, const plain::HaloCase& shape, int number) {
  pt::reduce_shadow(cube);
  const auto count_wrong = [&](auto u, auto wrong) {
    const auto copies = [&](int d) {
      const auto local = u.index(d) % shape.side;
      return 1 + pt::where(local < shape.width, 1, 0) + pt::where(local >= shape.side - shape.width, 1, 0);
    };
    const auto expected = shape.value(number, u.index(0), u.index(1), u.index(2)) * copies(0) * copies(1) * copies(2);
    wrong.feed(pt::where(u(0, 0, 0) == expected, 0, 1));
  };
  return pt::run_stencil(count_wrong, std::tie(cube), pt::Sum<Index>{}) == 0;
}

class HaloComparison {
 public:
  HaloComparison(const Bench& bench, const pt::Runtime& runtime, const plain::HaloCase& shape)
      : bench_(&bench), runtime_(&runtime), shape_(shape), machine_(bench.machine) {
    machine_.stages = machine_.on_gpu && runtime.transport() == pt::Transport::staged;
    const Index cells = shape.arrays * (shape.stored() * shape.stored() * shape.width + 2000);
    exchanges_ = static_cast<int>(std::max<Index>(bench.pick(100'000, 2'000'000, 2'000'000) / cells, 2));
  }

  /// One side at a time holds its arrays, so that large ones fit. Small ones take several turns.
  Row run() {
    for (int turn = 0; turn < (shape_.side <= 128 && !bench_->is_quick ? 3 : 1); ++turn) {
      time_parterre();
      for (const auto& [name, make] : plain::halo_baselines(machine_, shape_)) {
        const auto baseline = make();
        time(name, [&] { baseline->exchange(); });
        is_right_ = baseline->is_right() && is_right_;
      }
    }
    Row row{"", "us", static_cast<double>(exchanges_), median(times_.extract("").mapped()), {}, is_right_};
    for (const auto& [name, times] : times_) row.baselines.push_back({name, median(times)});
    return row;
  }

 private:
  void time(const std::string& name, const Work& exchange) {
    const Work all = [&] {
      for (int done = 0; done < exchanges_; ++done) exchange();
      runtime_->wait();
    };
    times_[name].push_back(bench_->time_in_turn({all}).front());
  }

  void time_parterre() {
    const auto& [a, b, c] = shape_.parts;
    const pt::Template<3> grid(pt::Nodes(*runtime_, {a, b, c}), {a * shape_.side, b * shape_.side, c * shape_.side});
    std::vector<Cube> cubes;
    for (int k = 0; k < shape_.arrays; ++k) {
      cubes.emplace_back(grid, pt::ArrayOptions{.shadow = shape_.width, .boundary = pt::Boundary::periodic()});
      pt::tabulate(cubes.back(), [&](auto z, auto y, auto x) { return shape_.value(k, z, y, x); });
    }
    time("", [&] { pt::reflect(cubes); });
    for (int k = 0; k < shape_.arrays; ++k) is_right_ = has_right_shadows(cubes[k], shape_, k) && is_right_;
  }

  const Bench* bench_;
  const pt::Runtime* runtime_;
  plain::HaloCase shape_;
  plain::Machine machine_;
  int exchanges_;
  std::map<std::string, std::vector<double>> times_;
  bool is_right_ = true;
};

void measure_cut(Bench& bench, const pt::Runtime& runtime, const std::array<int, 3>& parts, const std::string& suffix) {
  for (int side = 16; side <= bench.pick(32, 512, 512); side *= 2) {
    for (const int width : {1, 4}) {
      for (const int arrays : {1, 5}) {
        const std::string name = "halo " + std::to_string(side) + "^3, width " + std::to_string(width) +
                                 (arrays == 1 ? ", 1 array" : ", 5 arrays") + suffix;
        bench.add(name, [&] { return HaloComparison(bench, runtime, {parts, side, width, arrays}).run(); });
      }
    }
  }
}

/// On the most even node grid, and on the CPU also with its extents turned, so that each axis is cut the most.
void measure_with(Bench& bench, const pt::Runtime& runtime, const std::string& suffix) {
  std::array<int, 3> even{};
  MPI_Dims_create(runtime.size(), 3, even.data());
  measure_cut(bench, runtime, even, suffix);
  if (bench.machine.on_gpu || even[0] == even[2]) return;
  measure_cut(bench, runtime, {even[2], even[0], even[1]}, ", axis 1" + suffix);
  measure_cut(bench, runtime, {even[1], even[2], even[0]}, ", axis 2" + suffix);
}

bool has_links(const pt::Runtime& runtime) {
  const auto is_link = [](const pt::PeerChannel& each) { return each.channel != pt::Channel::mpi; };
  return pt::all_reduce(runtime, std::ranges::any_of(runtime.placement().channels, is_link) ? 1 : 0, pt::Max<int>{}) ==
         1;
}

}  // namespace

void measure_halos(Bench& bench) {
  if (!bench.machine.on_gpu) {
    measure_with(bench, bench.runtime, "");
    return;
  }
  if (has_links(bench.runtime)) measure_with(bench, bench.runtime, ", ipc");
  for (const pt::Transport transport : {pt::Transport::direct, pt::Transport::staged}) {
    if (transport == pt::Transport::direct && bench.machine.stages) continue;
    const pt::Runtime runtime(MPI_COMM_WORLD,
                              {.backend = pt::Backend::cuda, .transport = transport, .channel = pt::Channel::mpi});
    measure_with(bench, runtime, ", " + std::string(to_string(transport)));
  }
}

}  // namespace bench
