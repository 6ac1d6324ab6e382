// Tridiagonal solves and sweeps, on slabs. On a GPU the baseline is a copy of as many bytes.
#include "bench/plain/columns.hpp"
#include "bench/bench.hpp"

namespace bench {
namespace {

constexpr int column_passes = 3;

pt::Template<3> column_grid(const Bench& bench) {
  const Index side = bench.pick(24, 256, 512);
  return {pt::Nodes(bench.runtime, {bench.runtime.size(), 1, 1}),
          {bench.pick(8, 128, 256) * bench.runtime.size(), bench.pick(20, 128, 256), side}};
}

/// Each side moves so many `arrays` once.
Row race_columns(const Bench& bench, const pt::Array<double, 3>& result, int arrays, const Work& ours,
                 plain::Columns& loops, const Work& theirs) {
  const Index cells = result.section().size();
  const auto copied = bench.machine.on_gpu ? plain::make_matrix(bench.machine, cells / 512, 512) : nullptr;
  const auto passes = [](const Work& work) {
    return [work] {
      for (int pass = 0; pass < column_passes; ++pass) work();
    };
  };
  const auto seconds = bench.time_in_turn({passes(ours), passes(copied ? [&] { copied->copy(); } : theirs)});
  if (copied) theirs();
  return {"",
          "GB/s",
          8e-9 * static_cast<double>(arrays * cells * column_passes),
          seconds[0],
          {copied ? Timing{"cudaMemcpy", seconds[1] * arrays / 2} : Timing{"plain MPI", seconds[1]}},
          checksum(result) == loops.checksum()};
}

Row race_solves(const Bench& bench, int dimension) {
  const pt::Template<3> grid = column_grid(bench);
  using Field = pt::Array<double, 3>;
  std::array fields{Field(grid), Field(grid), Field(grid), Field(grid), Field(grid)};
  for (Field& each : fields) fill_with_noise(each);
  pt::run_stencil([](auto diagonal) { diagonal(0, 0, 0) += 2; }, std::tie(fields[1]));
  const pt::Point<3> size = grid.extents();
  plain::Columns loops(bench.machine, {size[0], size[1], size[2]});
  const auto solve = [&] {
    pt::solve_tridiagonal(fields[4], fields[0], fields[1], fields[2], fields[3], {.dimension = dimension});
  };
  return race_columns(bench, fields[4], 5, solve, loops, [&] { loops.solve(dimension); });
}

Row race_sweeps(const Bench& bench) {
  const pt::Template<3> grid = column_grid(bench);
  pt::Array<double, 3> sum(grid, {.shadow = {0, 1, 0}});
  pt::Array<double, 3> term(grid);
  fill_with_noise(term);
  const pt::Point<3> size = grid.extents();
  plain::Columns loops(bench.machine, {size[0], size[1], size[2]});
  const auto sweep = [&] {
    pt::run_stencil(pt::ascending(1, [](auto s, auto t) { s(0, 0, 0) = 0.5 * s(0, -1, 0) + t(0, 0, 0); }),
                    std::tie(sum, term), {.border = pt::Border::src_zero});
  };
  return race_columns(bench, sum, 2, sweep, loops, [&] { loops.sweep(); });
}

}  // namespace

void measure_columns(Bench& bench) {
  bench.add("column solve, distributed axis", [&] { return race_solves(bench, 0); });
  bench.add("column solve, local strided axis", [&] { return race_solves(bench, 1); });
  bench.add("column solve, local contiguous axis", [&] { return race_solves(bench, 2); });
  bench.add("column sweep", [&] { return race_sweeps(bench); });
}

}  // namespace bench
