// Arrays in files.
#pragma once

#include <parterre/core/array.hpp>
#include <string>

namespace parterre {
namespace detail {

void save(const std::string& path, const ErasedSection& section);

}  // namespace detail

/// Collective. Writes an Array or an ArraySection of numbers as a NumPy .npy file, whose bytes do not depend on the
/// ranks. The file is written beside `path` and then renamed, so a failure leaves what was there whole.
template <detail::Distributed Cells>
void save(const std::string& path, const Cells& cells) {
  static_assert(detail::is_number<detail::CellType<Cells>>, "a file holds numbers: use an array per component");
  detail::save(path, detail::readable(cells));
}

}  // namespace parterre
