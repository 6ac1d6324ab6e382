// Files to look at.
#pragma once

#include <parterre/core/files.hpp>

namespace parterre {

/// The colours of a picture. Equal steps of the value look equally large in both maps.
enum class ColorMap : std::uint8_t {
  sequential,  ///< From dark violet through green to light yellow.
  diverging,   ///< From blue through white to red, for values around zero.
};

/// How save_png turns numbers into pixels.
struct PngOptions {
  /// The colour map.
  ColorMap colors = ColorMap::sequential;
  /// The value at the low end of the map. The defaults of both ends are the extreme finite values; for `diverging`,
  /// symmetric about 0.
  std::optional<double> low{};
  /// The value at the high end.
  std::optional<double> high{};
  /// Pixels along each side of a cell.
  int scale = 1;
};

/// Whether this build writes PNG.
bool has_png();

namespace detail {
void save_png(const std::string& path, const ErasedSection& cells, const PngOptions& options);
}  // namespace detail

/// Collective. Draws an Array or an ArraySection whose shape has two dimensions: the first runs down, and the second
/// across. NaNs are grey. Ordered after earlier work on the queue.
template <detail::Distributed Cells>
void save_png(const std::string& path, const Cells& cells, const PngOptions& options = {}) {
  static_assert(detail::is_real_number<detail::CellType<Cells>>, "a picture shows real numbers");
  detail::save_png(path, detail::readable(cells), options);
}

/// The geometry of a TimeSeries, and how it starts.
struct TimeSeriesOptions {
  /// The position of the first cell: one entry for all dimensions or one for each. The default is 0.
  std::vector<double> origin{};
  /// The distance between cells, given likewise. The default is 1.
  std::vector<double> spacing{};
  /// For a restart: keeps the frames of an existing series that lie before the first new one.
  bool resume = false;
  /// For NetCDF: as for save. A dimension without coordinates gets them from `origin` and `spacing`, if one is given.
  std::vector<FileDimension> dimensions{};
  /// For NetCDF: of the times, such as "s" or "hours since 2000-01-01".
  std::string time_units{};
  /// For NetCDF: those of the whole file.
  std::vector<FileAttribute> attributes{};
};

namespace detail {
class SeriesWriter;
}

/// Arrays at many times. With the extension .nc, one NetCDF file with an unlimited time dimension. Otherwise an XDMF
/// file that ParaView opens, with one .npy file per frame and array beside it.
class TimeSeries {
 public:
  /// Not collective. Nothing is written before the first frame.
  explicit TimeSeries(std::string path, TimeSeriesOptions options = {})
      : path_(std::move(path)), options_(std::move(options)) {}

  // Move-only, as two copies would overwrite each other's frames.
  TimeSeries(TimeSeries&&) noexcept = default;
  TimeSeries& operator=(TimeSeries&&) noexcept = default;
  ~TimeSeries() = default;

  /// Collective. Adds a frame. For XDMF its arrays are real, and have one shape of up to three dimensions. For NetCDF
  /// every frame has the arrays of the first. Times must increase. The series is whole after every call. Ordered after
  /// earlier work on the queue.
  void append(double time, const std::vector<SavedArray>& arrays);

 private:
  std::string path_;
  TimeSeriesOptions options_;
  /// Null before the first frame.
  std::shared_ptr<detail::SeriesWriter> writer_;
  double last_time_ = 0;
};

}  // namespace parterre
