// Where a file keeps an array, whatever its format.
#pragma once

#include <parterre/core/files.hpp>

#include "core/io/file_number.hpp"

namespace parterre::detail {

/// The offset of an array that only HDF5 itself can read.
inline constexpr Index scattered = -1;

struct Dataset {
  std::string name{};
  std::vector<Index> shape{};
  FileNumber number{};
  bool is_fortran_order = false;
  /// Of the first element.
  Index offset = 0;
  /// The shape of the pieces that HDF5 stores; empty if there are none.
  std::vector<Index> chunk{};
};

struct FileContents {
  FileFormat format = FileFormat::automatic;
  Index file_bytes = 0;
  std::vector<Dataset> datasets{};
  std::vector<FileAttribute> attributes{};
};

}  // namespace parterre::detail
