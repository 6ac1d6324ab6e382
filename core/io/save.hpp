// The steps of a save, which a time series takes too.
#pragma once

#include <parterre/message.hpp>

#include "comm/file.hpp"
#include "core/io/dataset.hpp"
#include "core/runtime/group.hpp"

namespace parterre::detail {

/// Collective over `group`, which has the arrays' nodes, and whose members are known to pass the same.
void save_on(Group& group, const std::string& path, std::span<const NamedSection> arrays, const SaveOptions& options);

/// What the file is to say about each array. Throws if two have one name.
std::vector<Dataset> datasets_for(const std::string& path, std::span<const NamedSection> arrays,
                                  const std::string& units);

/// Collective. Writes the cells from the dataset's offset on, in its byte order. Gives this rank's part of their
/// checksum, if `checks`.
std::uint32_t write_cells(Group& group, SharedFile& file, const Dataset& dataset, const ErasedSection& cells,
                          bool checks);

/// Runs `work`, whose errors give only their cause, and adds the path to them.
template <class Work>
auto while_writing(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const bool has_fix = std::string_view(error.what()).find("; ") != std::string_view::npos;
    fail(error.kind(), "cannot write \"", path, "\": ", error.what(),
         has_fix ? "" : "; check the names and the room on the disk, and keep each attribute below 64 KB");
  }
}

}  // namespace parterre::detail
