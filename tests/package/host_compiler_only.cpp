// Everything but loops over a lambda works on any back end from a file that no device compiler built.
#include <parterre/solvers.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  const pt::Runtime runtime(argc, argv);
  pt::Array<int, 1> a(pt::Template<1>(runtime, {5}), {.shadow = 1});
  a.fill(7);
  a.set({3}, 1);
  pt::reflect(a);
  const pt::Fft<float, 1> fft(a.grid());
  return a.to_vector() == std::vector{7, 7, 7, 1, 7} && fft.spectrum_grid().extents()[0] == 3 ? 0 : 1;
}
