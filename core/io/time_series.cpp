#include <cmath>
#include <filesystem>
#include <parterre/message.hpp>
#include <set>

#include "comm/agreement.hpp"
#include "comm/file.hpp"
#include "core/io/contents.hpp"
#include "core/io/file_names.hpp"
#include "core/io/pieces.hpp"
#include "core/io/series_writer.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

void check_frame_names(std::span<const NamedSection> arrays) {
  std::set<std::string_view> names;
  for (const NamedSection& each : arrays) {
    if (each.name.empty() || each.name.find('/') != std::string::npos || !names.insert(each.name).second) {
      misuse("a frame of a TimeSeries has the array name \"", each.name,
             "\"; give each a name of its own, without a slash");
    }
  }
}

/// Collective. A series that is resumed keeps its form, whatever its name.
std::shared_ptr<SeriesWriter> make_series(Group& group, const std::string& path, const TimeSeriesOptions& options) {
  const auto is_xdmf_there = [&] {
    std::error_code ignored;
    const bool is_there = options.resume && std::filesystem::is_regular_file(path, ignored);
    return std::string(is_there && while_reading(path, [&] { return InputFile(path).text(0, 5); }) == "<?xml" ? "yes"
                                                                                                              : "");
  };
  if (format_by_extension(path) != FileFormat::netcdf || !ask_first_rank(group.communicator(), is_xdmf_there).empty()) {
    if (group.is_root()) warn_if_misnamed(path, "XDMF", {".xdmf", ".xmf", ".xml"});
    return make_xdmf_series(path, options);
  }
  if constexpr (with_netcdf) return make_netcdf_series(path, options);
  refuse_lacking(FileFormat::netcdf);
}

}  // namespace

std::vector<double> SeriesWriter::per_dimension(const char* option, const std::vector<double>& given, int dimensions,
                                                double fallback) {
  if (given.size() <= 1) {
    std::vector<double> same(dimensions, given.empty() ? fallback : given[0]);
    return same;
  }
  if (std::ssize(given) == dimensions) return given;
  misuse("a TimeSeries has ", given.size(), " entries in ", option, " for ", counted(dimensions, "dimension"),
         "; give one for all or one for each");
}

}  // namespace parterre::detail

void parterre::TimeSeries::append(double time, const std::vector<SavedArray>& arrays) {
  const std::vector<detail::NamedSection> frame = detail::erase_all(arrays);
  detail::Group& group =
      detail::file_group("TimeSeries::append", path_, frame,
                         detail::fingerprint_of(std::bit_cast<std::uint64_t>(time), options_.resume ? 1 : 0));
  detail::check_frame_names(frame);
  if (!std::isfinite(time) || (writer_ && time <= last_time_))
    detail::misuse("a frame of \"", path_, "\" has the time ", time, "; use finite times that increase");
  const auto writer = writer_ ? writer_ : detail::make_series(group, path_, options_);
  writer->append(group, time, frame);
  writer_ = writer;
  last_time_ = time;
}
