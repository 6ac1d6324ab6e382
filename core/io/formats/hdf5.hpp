// What the HDF5 library does for Parterre: it lays out and lists files, and unpacks chunks. Contiguous numbers are
// read and written as in the other formats. Nothing here is collective, and failures throw their cause.
#pragma once

#include <parterre/message.hpp>
#include <span>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// Creates a file with room for the datasets, or with `appends` adds them to the one there. Sets their offsets.
void lay_out_hdf5(const std::string& path, std::span<Dataset> datasets, std::span<const FileAttribute> attributes,
                  bool appends);
void store_hdf5_checksums(const std::string& path, std::span<const Dataset> datasets);

/// The datasets of all groups, and the attributes of the root. The format is netcdf4 if NetCDF has marked the file.
FileContents list_hdf5(const std::string& path, const Wanted& wanted);
DatasetOpener open_hdf5(const std::string& path);

/// For a plug-in filter that is not installed.
[[noreturn]] inline void refuse_filter(int number, std::string_view name) {
  fail(Error::Kind::unsupported, "it is compressed by the HDF5 filter ", name, name.empty() ? "" : ", ", "number ",
       number,
       ", which is not installed; install that plug-in and name its folder in HDF5_PLUGIN_PATH, or save the file with ",
       "gzip compression");
}

}  // namespace parterre::detail
