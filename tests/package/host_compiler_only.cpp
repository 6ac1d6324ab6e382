// Everything but loops over a lambda works on any back end from a file that no device compiler built.
#include <parterre/parterre.hpp>

namespace pt = parterre;

int main(int argc, char** argv) {
  const pt::Runtime runtime(argc, argv);
  pt::Array<int, 1> a(pt::Template<1>(runtime, {5}), {.shadow = 1});
  a.fill(7);
  a.set({3}, 1);
  pt::reflect(a);
  return a.to_vector() == std::vector{7, 7, 7, 1, 7} ? 0 : 1;
}
