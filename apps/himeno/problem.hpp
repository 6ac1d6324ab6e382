#pragma once

#include <array>
#include <utility>
#include <vector>

#include "common/app.hpp"

namespace himeno {

namespace pt = parterre;
using pt::Index;
using Field = pt::Array<float, 3>;

/// The fourteen arrays, as the benchmark starts them.
struct Problem {
  explicit Problem(const pt::Template<3>& grid)
      : p(grid, {.name = "p", .shadow = 1}), next(grid, {.name = "wrk2", .shadow = 1}) {
    const std::array<std::pair<const char*, float>, 12> start{{{"a0", 1},
                                                               {"a1", 1},
                                                               {"a2", 1},
                                                               {"a3", 1.0F / 6},
                                                               {"b0", 0},
                                                               {"b1", 0},
                                                               {"b2", 0},
                                                               {"c0", 1},
                                                               {"c1", 1},
                                                               {"c2", 1},
                                                               {"bnd", 1},
                                                               {"wrk1", 0}}};
    for (const auto& [name, value] : start) coefficients.emplace_back(grid, pt::ArrayOptions{.name = name}).fill(value);
    const Index last = grid.extents()[0] - 1;
    const auto pressure = [last](auto i, auto /*j*/, auto /*k*/) {
      return pt::cast<float>(i * i) / static_cast<float>(last * last);
    };
    for (Field* field : {&p, &next}) pt::tabulate(*field, pressure);
  }

  Field p;
  Field next;
  std::vector<Field> coefficients;
};

}  // namespace himeno
