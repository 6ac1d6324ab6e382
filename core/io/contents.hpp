// Finds out what a file is, and what it holds.
#pragma once

#include <parterre/message.hpp>

#include "core/io/dataset.hpp"
#include "core/runtime/group.hpp"

namespace parterre::detail {

/// Not collective. Unless the file has all the wanted datasets, this lists everything. A raw file has no datasets.
/// Errors give only their cause.
FileContents inspect_file(const std::string& path, FileFormat format, const Wanted& wanted = {});

/// Not collective. HDF5, NetCDF or .npz if the file is one of those, and not MATLAB's; otherwise automatic.
FileFormat named_format_of(const std::string& path);

/// Collective. The first node inspects the file.
FileContents read_contents(Group& group, const std::string& path, FileFormat format, const Wanted& wanted = {});

/// With the library of a scattered dataset's `reader`, other than CSV.
DatasetOpener open_with_library(const std::string& path, FileFormat reader);

/// Collective. As file_info.
FileInfo file_info_on(Group& group, const std::string& path);
FileInfo to_info(const std::string& path, const FileContents& contents);

/// Runs `work`, whose errors give only their cause, and adds the path to them.
template <class Work>
auto while_reading(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "cannot read \"", path, "\": ", error.what());
  }
}

/// The first few names, in quotes.
std::string list_names(const std::vector<std::string>& names);

}  // namespace parterre::detail
