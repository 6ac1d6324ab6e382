// A series in classic NetCDF, whose frames lie at the end of the file. A frame is written beyond the last one, and
// counts only once the header's number of frames is raised.
#include <filesystem>
#include <map>

#include "comm/agreement.hpp"
#include "core/io/checksum.hpp"
#include "core/io/contents.hpp"
#include "core/io/conversion.hpp"
#include "core/io/formats/classic_header.hpp"
#include "core/io/formats/netcdf.hpp"
#include "core/io/pieces.hpp"
#include "core/io/save.hpp"
#include "core/io/series_writer.hpp"
#include "core/profile/scope.hpp"
#include "util/record.hpp"

namespace parterre::detail {
namespace {

template <class T>
std::string big_endian(T value) {
  swap_byte_order(bytes_of(value).data(), 1, {'u', sizeof value, true});
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The first node's part of adding a frame to the file at `location`.
class NetcdfFrame {
 public:
  /// Finds the place for a frame: after those before `time`, which are all unless it `resumes`. Sets the offsets and
  /// the byte order of `datasets`.
  NetcdfFrame(const std::string& path, const std::string& location, double time, bool resumes,
              std::span<Dataset> datasets)
      : input_(while_reading(path, [&] { return InputFile(location); })), output_(path, location), time_(time) {
    while_writing(path, [&] { match(inspect_file(location, FileFormat::automatic), datasets); });
    frame_ = times_.shape[0];
    while (resumes && frame_ > 0 && while_reading(path, [&] { return time_of(frame_ - 1); }) >= time) --frame_;
    for (Dataset& each : datasets) each.offset += frame_ * times_.frame_stride;
    if (frame_ < times_.shape[0]) {
      set_classic_frames(input_, output_, frame_);
      output_.sync();
    }
    const Index start = first_offset_ + frame_ * times_.frame_stride;
    output_.truncate(start);
    output_.check_room(start + times_.frame_stride);
  }

  /// Once the numbers are on the disk.
  void commit(std::span<const Dataset> datasets, std::span<const std::uint32_t> checksums) const {
    const Index shift = frame_ * times_.frame_stride;
    output_.write(times_.offset + shift, big_endian(time_));
    for (std::size_t k = 0; k < datasets.size(); ++k) {
      if (datasets[k].has_checksum()) output_.write(datasets[k].frame_checksums + shift, big_endian(checksums[k]));
    }
    output_.truncate(first_offset_ + shift + times_.frame_stride);
    output_.sync();
    set_classic_frames(input_, output_, frame_ + 1);
    output_.sync();
  }

 private:
  /// Throws unless the file's frames have the datasets, and nothing else.
  void match(const FileContents& contents, std::span<Dataset> datasets) {
    std::map<std::string, const Dataset*> variables;
    for (const Dataset& each : contents.datasets) {
      if (each.frame_stride == 0) continue;
      variables.emplace(each.name, &each);
      first_offset_ = std::min(first_offset_, each.offset);
    }
    const auto take = [&](const std::string& name, const std::vector<Index>& shape, FileNumber number) {
      number.is_big_endian = true;
      const auto found = variables.extract(name);
      if (found.empty() || found.mapped()->number != number || found.mapped()->packing.float_bytes > 0 ||
          !std::ranges::equal(std::span(found.mapped()->shape).subspan(1), shape)) {
        misuse("it is no classic NetCDF series whose frames have \"", name, "\" as ", describe(number),
               " of the shape (", join(shape, ", "),
               "); give every frame the arrays of the first, or start a new series");
      }
      return *found.mapped();
    };
    times_ = take(time_name, {}, {'f', 8});
    for (Dataset& each : datasets) {
      const auto checksums = variables.extract(frame_checksums_name(each.name));
      each = take(each.name, each.shape, each.number);
      if (!checksums.empty()) each.frame_checksums = checksums.mapped()->offset;
    }
    if (!variables.empty())
      misuse("its frames also have \"", variables.begin()->first, "\"; give every frame the arrays of the first");
    if (times_.shape[0] > (contents.file_bytes - first_offset_) / times_.frame_stride)
      misuse("it is truncated; copy it again, or start a new series");
  }

  [[nodiscard]] double time_of(Index frame) const {
    double time = 0;
    input_.read(times_.offset + frame * times_.frame_stride, bytes_of(time));
    swap_byte_order(bytes_of(time).data(), 1, times_.number);
    return time;
  }

  InputFile input_;
  OutputFile output_;
  double time_;
  Dataset times_;
  /// Where the first frame starts.
  Index first_offset_ = std::numeric_limits<Index>::max();
  Index frame_ = 0;
};

class NetcdfSeries final : public SeriesWriter {
 public:
  using SeriesWriter::SeriesWriter;

  void append(Group& group, double time, std::span<const NamedSection> arrays) override {
    const ProfileScope scope(group.context(), "save", [&] { return names_of(arrays); });
    Communicator& communicator = group.communicator();
    std::vector<Dataset> datasets = datasets_for(path(), arrays, "");
    std::optional<TemporaryFile> temporary;
    std::optional<NetcdfFrame> frame;
    SharedFile file(communicator, path(), [&](MPI_Info hints) {
      std::error_code ignored;
      std::string location = std::filesystem::absolute(path(), ignored);
      // A new series replaces an older file only with its first frame.
      if (!has_started_ && !(options().resume && std::filesystem::exists(location, ignored))) {
        location = temporary.emplace(path(), 0, hints).location();
        while_writing(path(), [&] { lay_out(location, datasets); });
      }
      frame.emplace(path(), location, time, !has_started_, datasets);
      return location;
    });
    datasets = from_texts<std::vector<Dataset>>({ask_first_rank(communicator, [&] { return to_text(datasets); })})[0];
    std::vector<std::uint32_t> checksums(arrays.size());
    for (std::size_t k = 0; k < arrays.size(); ++k)
      checksums[k] = write_cells(group, file, datasets[k], arrays[k].cells, true);
    scope.add_bytes(file.bytes_written());
    file.close();
    join_checksums(group, checksums);
    ask_first_rank(communicator, [&] {
      if (frame) frame->commit(datasets, checksums);
      if (temporary) temporary->commit();
      return std::string();
    });
    has_started_ = true;
  }

 private:
  void lay_out(const std::string& location, std::vector<Dataset> datasets) const {
    const SaveOptions described{.attributes = options().attributes, .dimensions = dimensions_for(datasets.front())};
    lay_out_netcdf(location, datasets, {FileFormat::netcdf, &described, false, options().time_units});
  }

  /// The origin and the spacing are those of the first array.
  [[nodiscard]] std::vector<FileDimension> dimensions_for(const Dataset& first) const {
    std::vector<FileDimension> dimensions = options().dimensions;
    if (options().origin.empty() && options().spacing.empty()) return dimensions;
    const auto count = static_cast<int>(first.shape.size());
    for (int d = 0; options().dimensions.empty() && d < count; ++d)
      dimensions.push_back(
          {std::ssize(first.dimensions) == count ? first.dimensions[d] : usual_dimension_name(d, count)});
    const std::vector<double> origin = per_dimension(".origin", options().origin, count, 0);
    const std::vector<double> spacing = per_dimension(".spacing", options().spacing, count, 1);
    for (int d = 0; d < std::min<Index>(count, std::ssize(dimensions)); ++d) {
      std::vector<double>& coordinates = dimensions[d].coordinates;
      if (!coordinates.empty()) continue;
      for (Index k = 0; k < first.shape[d]; ++k) coordinates.push_back(origin[d] + static_cast<double>(k) * spacing[d]);
    }
    return dimensions;
  }

  bool has_started_ = false;
};

}  // namespace

std::shared_ptr<SeriesWriter> make_netcdf_series(const std::string& path, const TimeSeriesOptions& options) {
  return std::make_shared<NetcdfSeries>(path, options);
}

}  // namespace parterre::detail
