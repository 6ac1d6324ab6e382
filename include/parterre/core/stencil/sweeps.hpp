// Runs a kernel over a box of cells on the CPU. Threads, tiles and the cutting of boxes are compiled code.
#pragma once

#include <parterre/core/stencil/lanes.hpp>
#include <parterre/core/stencil/sweep_access.hpp>
#include <parterre/gpu/host_loops.hpp>
#include <span>

namespace parterre::detail {

inline constexpr Index cache_line_bytes = 64;

/// Cells that a sweep fetches into the cache one row before it needs them. They need not exist. Distances count bytes.
struct PrefetchStream {
  template <class... Outer>
  PT_INLINE void move_to_row(Outer... position) {
    [[maybe_unused]] int d = 0;
    row = first;
    ((row += strides[d++] * position), ...);
  }

  /// For the box's first cell, and for that of the current row.
  std::uintptr_t first = 0;
  std::uintptr_t row = 0;
  Index strides[max_dimensions] = {};
};

struct Sweep {
  /// In global indices. With vectors, the last step is 1 or 2, and the rows along dimension 0 make whole groups.
  Box cells;
  /// If it is 0 or 1, only the cells whose indices have such a sum, modulo 2.
  int parity = -1;
  /// How many lanes of a row's first vector lie before its first cell.
  Index lanes_before = 0;
  Index step = 0;
  /// The arguments, then the reductions.
  const SweepTarget* targets = nullptr;
  std::span<PrefetchStream> streams{};
  /// Whether a sweep by cells takes each row from its end.
  bool descends = false;
};

using SweepFunction = void (*)(const void* kernel, const Sweep& sweep);

/// The ways to run one kernel. Those with vectors may be null.
struct Sweeps {
  SweepFunction by_cells = nullptr;
  SweepFunction by_vectors = nullptr;
  /// Takes `rows` rows at once, which share their loads. It has fewer tests: no assignment to an array may have
  /// Effect::zero, nor Effect::drop if `rows` is 1.
  SweepFunction by_groups = nullptr;
  int width = 1;
  int rows = 1;
};

template <class Signature, class Mode, int Width = 1, int Rows = 1, bool IsGroup = false>
struct Sweeper {
  using Cursor = SweepCursor<Signature, Mode, Rows, IsGroup>;
  static constexpr int last = Signature::dimensions - 1;
  using Cell = Point<last + 1>;
  using Targets = std::array<LocalTarget<last + 1>, Cursor::target_count>;

  template <class T>
  [[nodiscard]] PT_INLINE SweepAccess<T, Cursor> access(int position) const {
    return SweepAccess<T, Cursor>::at(cursor, position);
  }

  /// Once for each cache line. Spread over the row, the fetches overlap with its arithmetic.
  static PT_INLINE void prefetch(std::span<const PrefetchStream> streams, Index cell) {
    const auto bytes = static_cast<std::uintptr_t>(cell) * Signature::widest_bytes;
    if (streams.empty() || (Width * Signature::widest_bytes < cache_line_bytes && bytes % cache_line_bytes != 0))
      return;
    for (const PrefetchStream& stream : streams)
      __builtin_prefetch(reinterpret_cast<const void*>(stream.row + bytes), 0, 1);  // NOLINT(performance-no-int-to-ptr)
  }

  template <class Kernel, class... Outer>
  static PT_LEADS_TO_KERNEL void run_cells(const Kernel& kernel, const Sweep& sweep, Targets& targets,
                                           const Cell& first, Index colour, Outer... outer) {
    const Range& row = sweep.cells[last];
    const Index end = row.end - first[last];
    const Index stride = sweep.descends ? -row.step : row.step;
    for (Index k = sweep.descends ? (row.count() - 1) * row.step : 0; k >= 0 && k < end; k += stride) {
      Cursor cursor{targets.data(), first, {outer..., k}, {1}, true};
      if (sweep.parity < 0 || (colour + k) % 2 == 0) Signature::call(kernel, Sweeper{&cursor});
    }
  }

  template <class Kernel, class... Outer>
  static PT_LEADS_TO_KERNEL void run_row(const Kernel& kernel, const Sweep& sweep, Targets& targets, const Cell& first,
                                         Outer... outer) {
    std::apply([&](auto&... each) PT_INLINE_LAMBDA { (each.move_to_row(outer...), ...); }, targets);
    // Even where the cell at position 0 has the parity.
    Index colour = (sweep.parity + ... + outer);
    for (const Index index : first) colour += index;
    if constexpr (Width == 1) {
      run_cells(kernel, sweep, targets, first, colour, outer...);
    } else {
      const Index end = sweep.cells[last].end - first[last];
      const Index step = sweep.cells[last].step;
      constexpr std::uint32_t all = (1U << Width) - 1;
      const auto every_other = [](Index from) { return (0x5555U << (from & 1)) & all; };
      const Index before = sweep.lanes_before;
      std::array<std::uint32_t, Rows> pattern{};
      const std::uint32_t of_step = step > 1 ? every_other(before) : all;
      for (int row = 0; row < Rows; ++row)
        pattern[row] = of_step & (sweep.parity < 0 ? all : every_other(colour + row + before));
      const Index full_vectors = step > 1 || sweep.parity >= 0 ? 0 : std::max<Index>(end - Width + 1, 0);
      const std::span streams = sweep.streams;
      for (PrefetchStream& stream : streams) stream.move_to_row(outer...);
      for (Index k = -before; k < end; k += Width) {
        prefetch(streams, k + before);
        Cursor cursor{targets.data(),
                      first,
                      {outer..., k},
                      pattern,
                      static_cast<std::uint64_t>(k) < static_cast<std::uint64_t>(full_vectors)};
        if (!cursor.is_full) [[unlikely]] {
          const std::uint32_t within = (all << std::max<Index>(-k, 0)) & (all >> std::max<Index>(k + Width - end, 0));
          for (std::uint32_t& lanes : cursor.lanes) lanes &= within;
        }
        Signature::call(kernel, Sweeper{&cursor});
      }
    }
  }

  template <class Kernel, class... Outer>
  static PT_LEADS_TO_KERNEL void run_rows(const Kernel& kernel, const Sweep& sweep, Targets& targets, const Cell& first,
                                          Outer... outer) {
    constexpr int d = sizeof...(Outer);
    if constexpr (d == last) {
      run_row(kernel, sweep, targets, first, outer...);
    } else {
      const Index end = sweep.cells[d].end - first[d];
      const Index step = sweep.cells[d].step * (d == 0 ? Rows : 1);
      for (Index k = 0; k < end; k += step) run_rows(kernel, sweep, targets, first, outer..., k);
    }
  }

  template <int... K>
  static PT_INLINE Targets copy_targets(const SweepTarget* given, std::integer_sequence<int, K...> /*all*/) {
    return {LocalTarget<last + 1>(given[K], std::make_integer_sequence<int, last + 1>{})...};
  }

  /// Local copies cannot be the target of the kernel's stores, so they stay in registers.
  template <class Kernel>
  static PT_LEADS_TO_KERNEL void run(const void* erased, const Sweep& sweep) {
    LocalCopy<Kernel> kernel = *static_cast<const Kernel*>(erased);
    Targets targets = copy_targets(sweep.targets, std::make_integer_sequence<int, Cursor::target_count>{});
    auto first = Cell::filled(0);
    for (int d = 0; d <= last; ++d) first[d] = sweep.cells[d].begin;
    computed_step = sweep.step;
    run_rows(kernel, sweep, targets, first);
  }

  Cursor* cursor;
};

template <class Sweeper, class Kernel>
PT_STENCIL_DRIVER void run_sweep(const void* kernel, const Sweep& sweep) {
  Sweeper::template run<Kernel>(kernel, sweep);
}

// A program that is built for any x86-64 still gets wide vectors where the CPU has them.
#if defined(__x86_64__) && !defined(__AVX2__)
#define PT_VECTOR_DRIVER PT_STENCIL_DRIVER __attribute__((target("avx2,fma")))
inline constexpr int sweep_register_bytes = 32;
inline bool cpu_has_sweep_registers() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#else
#define PT_VECTOR_DRIVER PT_STENCIL_DRIVER
inline constexpr int sweep_register_bytes = native_register_bytes;
inline bool cpu_has_sweep_registers() { return true; }
#endif

template <class Signature, class Kernel, int Width, int Rows, bool IsGroup, int RegisterBytes>
PT_VECTOR_DRIVER void run_vector_sweep(const void* kernel, const Sweep& sweep) {
  Sweeper<Signature, Lanes<Width, Rows, RegisterBytes>, Width, Rows, IsGroup>::template run<Kernel>(kernel, sweep);
}

/// Without optimisation, or with checks on every access, vectors would only make the build slow.
template <class Signature, class Kernel>
Sweeps sweeps_of() {
  Sweeps sweeps{&run_sweep<Sweeper<Signature, Computing>, Kernel>};
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  constexpr int width = std::clamp(sweep_register_bytes / Signature::widest_bytes, 4, 16);
  constexpr int rows = Signature::dimensions > 1 && !Signature::has_component_arrays ? 2 : 1;
  if (cpu_has_sweep_registers()) {
    sweeps = {sweeps.by_cells, &run_vector_sweep<Signature, Kernel, width, 1, false, sweep_register_bytes>,
              &run_vector_sweep<Signature, Kernel, width, rows, true, sweep_register_bytes>, width, rows};
  }
#endif
  return sweeps;
}

}  // namespace parterre::detail
