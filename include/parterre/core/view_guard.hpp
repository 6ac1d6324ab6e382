// What views check in the checking mode, in files that are built with PARTERRE_CHECKED.
#pragma once

#include <parterre/templates/slot_map.hpp>

#if defined(PARTERRE_CHECKED)
#include <parterre/gpu/atomics.hpp>
#endif

namespace parterre::detail {

/// Lies in device memory, one for each array. Loops note in it what they touch, and the host reads that afterwards.
struct ViewGuard {
  enum class Fault : std::uint8_t { none, index, offset };

  /// Where an access goes that has no cell.
  static constexpr Index no_offset = -(Index{1} << 62);

  /// In a cyclic dimension the whole extent, of which the rank has the blocks of `part`.
  Range stored[max_dimensions];
  SlotMap slots[max_dimensions];
  Index part[max_dimensions] = {};
  Index elements = 0;
  void* spare_element = nullptr;
  /// One flag per element for views that only read, and then one for those that may write.
  unsigned char* touches = nullptr;

  bool is_touched = false;
  unsigned faults = 0;
  // The first one.
  Fault fault = Fault::none;
  Index place[max_dimensions] = {};

#if defined(PARTERRE_CHECKED)
  PT_KERNEL bool admits(const Index* index, int dimensions) {
    for (int d = 0; d < dimensions; ++d) {
      if (index[d] < stored[d].begin || index[d] >= stored[d].end || slots[d].part(index[d]) != part[d]) {
        note(Fault::index, index, dimensions);
        return false;
      }
    }
    return true;
  }

  template <class T>
  PT_KERNEL T& touch(T* data, Index offset) {
    if (offset < 0 || offset >= elements) {
      note(Fault::offset, &offset, 1);
      return *static_cast<T*>(spare_element);
    }
    is_touched = true;
    touches[std::is_const_v<T> ? offset : elements + offset] = 1;
    return data[offset];
  }

  PT_KERNEL void note(Fault kind, const Index* where, int dimensions) {
    if (atomic_exchange(faults, 1U) != 0) return;
    fault = kind;
    for (int d = 0; d < dimensions; ++d) place[d] = where[d];
  }
#endif
};

}  // namespace parterre::detail
