// Tridiagonal systems on the CPU.
#pragma once

#include <array>
#include <limits>
#include <parterre/index.hpp>
#include <parterre/number.hpp>
#include <string>

#include "gpu/kernels/kernel_types.hpp"

namespace parterre::detail {

#include "gpu/kernels/column_types.h"

/// The arguments of pt_solve_columns, in gpu/kernels/tridiagonal.h.
struct ColumnSystems {
  pt_systems shape{};
  Number type{};
  bool is_periodic = false;
  std::array<void*, pt_system_operands> operands{};
  void* scratch = nullptr;
  const void* from_before = nullptr;
  void* to_next = nullptr;
  double tolerance = 0;
  double last_tolerance = 0;

  /// How many numbers the scratch keeps for each cell.
  [[nodiscard]] Index planes() const { return is_periodic ? 3 : 2; }
};

inline constexpr Index no_failure = std::numeric_limits<Index>::max();

/// How many whole columns a thread solves at once, and so needs scratch for.
Index host_block_columns(const ColumnSystems& systems);

/// Gives the first place of a zero pivot, as its column times the length plus its row.
Index solve_on_host(const ColumnSystems& systems, int threads);

/// The text that a device compiles instead, after the library's prelude.
std::string tridiagonal_source(Number type, bool is_periodic);

}  // namespace parterre::detail
