// What the NetCDF library does for Parterre: it lays out and lists files, and unpacks chunks. Contiguous numbers are
// read and written as in the other formats. Nothing here is collective, and failures throw their cause.
#pragma once

#include <span>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// The dimension and the coordinate of a series.
inline constexpr const char* time_name = "time";

/// The variable that has the checksum of each frame of an array in a series.
inline std::string frame_checksums_name(const std::string& array) { return array + "_crc32"; }

/// z, y and x, or with more dimensions dim_0, dim_1 and so on.
inline std::string usual_dimension_name(Index dimension, Index count) {
  return count <= 3 ? std::string(1, "zyx"[3 - count + dimension]) : "dim_" + std::to_string(dimension);
}

FileContents list_classic_netcdf(const std::string& path, const Wanted& wanted);
/// `stored` is HDF5's listing of the file, which has the offsets.
FileContents list_netcdf4(const std::string& path, const Wanted& wanted, const FileContents& stored);
DatasetOpener open_netcdf(const std::string& path);

struct NetcdfLayout {
  /// netcdf or netcdf4.
  FileFormat format;
  const SaveOptions* options;
  /// Whether the file is there, and keeps its other variables.
  bool appends = false;
  /// If set, the datasets are one frame of a series whose times have these units. The file has no frames yet.
  std::optional<std::string> time_units{};
};

/// Whether classic NetCDF can hold the datasets.
bool fits_classic_netcdf(std::span<const Dataset> datasets);

/// Makes room for the datasets, and sets their offsets, their byte order, and their names as NetCDF spells them.
void lay_out_netcdf(const std::string& path, std::span<Dataset> datasets, const NetcdfLayout& layout);
void store_netcdf_checksums(const std::string& path, std::span<const Dataset> datasets);

}  // namespace parterre::detail
