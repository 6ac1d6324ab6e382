// More than 2^31 cells on each rank, as bytes: fused and single steps, a loop, a move, a sum, and a file if given a
// path.
#include <cstdio>
#include <parterre/parterre.hpp>

namespace huge_array {

namespace pt = parterre;
using pt::Index;
using Bytes = pt::Array<std::uint8_t, 3>;

constexpr Index side = 1300;

/// What a cell holds after `steps` shifts along the diagonal.
struct Pattern {
  Index rows;
  Index steps;

  template <class Value>
  constexpr auto operator()(Value i, Value j, Value k) const {
    return ((i + rows - steps) % rows * 7 + (j + side - steps) % side * 3 + (k + side - steps) % side) % 251;
  }
};

struct IsWrong {
  pt::ReadOnlyView<std::uint8_t, 3> u;
  Pattern pattern;

  PT_KERNEL Index operator()(Index i, Index j, Index k) const { return u(i, j, k) == pattern(i, j, k) ? 0 : 1; }
};

bool run(const pt::Runtime& runtime, const char* path) {
  const Index rows = side * runtime.size();
  const pt::Template<3> grid(pt::Nodes(runtime), {rows, side, side});
  Bytes u(grid, {.name = "u", .shadow = 2});
  Bytes next(grid, {.name = "next", .shadow = 2});
  bool is_right = true;
  const auto check = [&](const char* what, Index wrong) {
    if (runtime.rank() == 0) std::printf("%s: %s\n", what, wrong == 0 ? "right" : "WRONG");
    is_right = is_right && wrong == 0;
  };
  const auto count_wrong = [&](const Bytes& array, Index steps) {
    return pt::reduce(grid, pt::Sum<Index>{}, IsWrong{array.read_only_view(), {rows, steps}});
  };
  const auto shift = [](auto out, auto in) {
    out(0, 0, 0) = in(-1, -1, -1);
    return std::tuple(in, out);
  };

  u.fill(1);
  check("the sum of ones", pt::reduce(u, pt::Sum<Index>{}) - rows * side * side);
  pt::tabulate(u, [&](auto i, auto j, auto k) { return Pattern{rows, 0}(i, j, k); });
  pt::run_stencil(shift, std::tie(next, u), {.steps = 3, .border = pt::Border::wrap, .fuse = 2});
  check("three steps", count_wrong(u, 3));
  pt::gmove(next, u);
  check("gmove", count_wrong(next, 3));
  if (path == nullptr) return is_right;
  pt::save(path, u);
  next.fill(0);
  pt::load(path, next);
  check("save and load", count_wrong(next, 3));
  return is_right;
}

}  // namespace huge_array

int main(int argc, char** argv) {
  const parterre::Runtime runtime(argc, argv);
  return huge_array::run(runtime, argc > 1 ? argv[1] : nullptr) ? 0 : 1;
}
