// What the blocks of each page take for granted. Only the tutorial runs, so nothing here is defined.
#pragma once

#include <cstdio>
#include <parterre/parterre.hpp>

namespace pt = parterre;
using pt::Index;

extern int argc;
extern char** argv;
extern MPI_Comm communicator;
extern const pt::Runtime runtime;
extern const pt::Template<2> grid;
extern const pt::Section<2> inner;
extern pt::Array<double, 2> u, v, next, past, now;
extern Index n, step;
extern double rate, seconds;
extern const pt::Accelerator device;
extern const pt::View<double, 2> in, out;
extern const pt::ReadOnlyView<double, 2> body;

namespace page_devices {
extern const pt::Kernel kernel;
extern const pt::Queue queue;
extern Index rows, columns;
}  // namespace page_devices

namespace page_halos {
extern pt::Array<bool, 2> mask;
extern std::vector<pt::Array<float, 3>> fields;
}  // namespace page_halos

namespace page_kernels {
extern const pt::Kernel one_kernel, another_kernel;
extern const pt::Arguments arguments;
void old_step();
void new_step();
}  // namespace page_kernels

namespace page_moving {
extern pt::Array<int, 2> a, b, c;
extern pt::Array<int, 1> row, line;
extern std::vector<int> values;
}  // namespace page_moving

namespace page_nodes {
extern const pt::Nodes grid;
extern const pt::Template<2> cells;
void work();
}  // namespace page_nodes

namespace page_pictures {
extern pt::Array<float, 3> cube;
}

namespace page_reductions {
extern const pt::View<int, 2> a, b;
}

namespace page_stencils {
extern std::vector<double> samples;
}
