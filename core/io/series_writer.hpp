// The two forms of a TimeSeries.
#pragma once

#include <parterre/core/pictures.hpp>

#include "core/runtime/group.hpp"

namespace parterre::detail {

class SeriesWriter {
 public:
  SeriesWriter(std::string path, TimeSeriesOptions options) : path_(std::move(path)), options_(std::move(options)) {}
  SeriesWriter(const SeriesWriter&) = delete;
  SeriesWriter& operator=(const SeriesWriter&) = delete;
  virtual ~SeriesWriter() = default;

  /// Collective. The time is later than that of the frame before, and the arrays have names of their own. A failure
  /// leaves the earlier frames whole.
  virtual void append(Group& group, double time, std::span<const NamedSection> arrays) = 0;

 protected:
  /// One entry for each dimension, from a list of origins or spacings that may have one for all, or none.
  static std::vector<double> per_dimension(const char* option, const std::vector<double>& given, int dimensions,
                                           double fallback);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const TimeSeriesOptions& options() const { return options_; }

 private:
  std::string path_;
  TimeSeriesOptions options_;
};

std::shared_ptr<SeriesWriter> make_xdmf_series(const std::string& path, const TimeSeriesOptions& options);
std::shared_ptr<SeriesWriter> make_netcdf_series(const std::string& path, const TimeSeriesOptions& options);

}  // namespace parterre::detail
