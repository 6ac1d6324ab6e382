// The first node has a format's library lay the file out, all nodes write the numbers, and the first one finishes it.
#include "core/io/save.hpp"

#include <filesystem>

#include "comm/agreement.hpp"
#include "core/io/attributes.hpp"
#include "core/io/checksum.hpp"
#include "core/io/contents.hpp"
#include "core/io/conversion.hpp"
#include "core/io/file_box.hpp"
#include "core/io/file_names.hpp"
#include "core/io/formats/hdf5.hpp"
#include "core/io/formats/netcdf.hpp"
#include "core/io/formats/npy.hpp"
#include "core/io/formats/npz.hpp"
#include "core/io/formats/table.hpp"
#include "core/io/pieces.hpp"
#include "core/profile/scope.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"
#include "util/record.hpp"

namespace parterre::detail {
namespace {

// What a format may need beside the numbers, for the file and for each array and attribute.
constexpr Index header_bytes_per_entry = Index{64} << 10;

FileFormat format_to_save(const std::string& path, std::span<const NamedSection> arrays, const SaveOptions& options) {
  const bool has_names =
      arrays.size() > 1 || !arrays.front().name.empty() || !options.attributes.empty() || options.append;
  FileFormat format = options.format != FileFormat::automatic ? options.format : format_by_extension(path);
  if (options.offset && options.format == FileFormat::automatic && format != FileFormat::npy &&
      format != FileFormat::hdf5)
    format = FileFormat::automatic;
  if (format == FileFormat::automatic) {
    if (extension_of(path) == ".png") misuse("save writes numbers, not the picture \"", path, "\"; use pt::save_png");
    format = options.offset ? FileFormat::raw : FileFormat::npy;
    if (has_names) format = FileFormat::hdf5;
  }
  if (format == FileFormat::matlab)
    misuse("cannot write \"", path, "\": MATLAB's format is only read; use .nc or .h5, which MATLAB reads too");
  if (has_names && !holds_names(format)) {
    misuse("cannot write \"", path,
           "\": only HDF5, NetCDF and .npz hold named arrays and attributes; use the extension .h5, .nc or .npz");
  }
  if (options.offset && (format != FileFormat::raw || *options.offset < 0 || *options.offset > max_cells))
    misuse("cannot write \"", path, "\": .offset is ", *options.offset, "; use 0 or more, and only for a raw file");
  return format;
}

/// That of the content. Automatic if there is no file.
FileFormat format_to_append(const std::string& path, const SaveOptions& options) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return FileFormat::automatic;
  return while_writing(path, [&] {
    const FileFormat found = named_format_of(path);
    if (found == FileFormat::automatic)
      misuse("arrays can be added only to HDF5, NetCDF and .npz files, and it is none; save to another path");
    if (options.format != FileFormat::automatic && options.format != found &&
        !(is_netcdf(options.format) && is_netcdf(found)))
      misuse("it is a file of ", name_of(found), "; leave out .format");
    return found;
  });
}

/// The first node's part of a save. Its errors name the path.
class FileWriter {
 public:
  FileWriter(const std::string& path, FileFormat format, const SaveOptions& options, bool appends)
      : path_(&path), options_(&options), format_(format), appends_(appends) {}

  /// Sets the datasets' offsets, and gives the location of the file that all nodes then write.
  std::string lay_out(std::vector<Dataset>& datasets, MPI_Info hints) {
    const TemporaryFile& file = temporary_.emplace(*path_, room_for(datasets), hints);
    if (options_->offset || (appends_ && format_ != FileFormat::npz)) file.copy_existing(file.location());
    if (format_ == FileFormat::raw) datasets.front().offset = options_->offset.value_or(0);
    if (format_ == FileFormat::npy || format_ == FileFormat::npz) lay_out_npy(file.open(), datasets);
    while_writing(*path_, [&] {
      if constexpr (with_hdf5) {
        if (format_ == FileFormat::hdf5) lay_out_hdf5(file.location(), datasets, options_->attributes, appends_);
      }
      if constexpr (with_netcdf) {
        if (format_ == FileFormat::netcdf && !appends_ && !fits_classic_netcdf(datasets)) format_ = FileFormat::netcdf4;
        if (!has_format(format_)) refuse_lacking(format_);
        if (is_netcdf(format_)) lay_out_netcdf(file.location(), datasets, {format_, options_, appends_});
      }
    });
    return file.location();
  }

  /// Once the numbers are there, and the datasets have their checksums.
  void finish(const std::vector<Dataset>& datasets) const {
    if (!temporary_) return;
    const std::string& location = temporary_->location();
    const std::string archive = location + ".zip";
    if (format_ == FileFormat::npz && appends_) temporary_->copy_existing(archive);
    while_writing(*path_, [&] {
      if constexpr (with_hdf5) {
        if (format_ == FileFormat::hdf5 && options_->checksums) store_hdf5_checksums(location, datasets);
      }
      if constexpr (with_netcdf) {
        if (is_netcdf(format_) && options_->checksums) store_netcdf_checksums(location, datasets);
      }
      if constexpr (with_libzip) {
        if (format_ != FileFormat::npz) return;
        pack_npz(archive, location, datasets, options_->attributes);
        std::error_code error;
        std::filesystem::rename(archive, location, error);
        if (error) fail(Error::Kind::failure, error.message());
      }
    });
    temporary_->commit();
  }

 private:
  [[nodiscard]] Index room_for(const std::vector<Dataset>& datasets) const {
    Index bytes = options_->offset.value_or(0);
    for (const Dataset& each : datasets) bytes += element_count(each.shape) * each.number.bytes;
    if (!holds_names(format_)) return bytes;
    return bytes + (appends_ ? InputFile(*path_).size() : 0) +
           (1 + std::ssize(datasets) + std::ssize(options_->attributes)) * header_bytes_per_entry;
  }

  /// One after another, each with its header.
  static void lay_out_npy(const OutputFile& file, std::vector<Dataset>& datasets) {
    for (Index end = 0; Dataset & each : datasets) {
      const std::string header = npy_header(to_dtype(each.number), each.shape);
      file.write(end, header);
      each.offset = end + std::ssize(header);
      end = each.offset + element_count(each.shape) * each.number.bytes;
    }
  }

  const std::string* path_;
  const SaveOptions* options_;
  FileFormat format_;
  bool appends_;
  std::optional<TemporaryFile> temporary_;
};

}  // namespace

std::vector<Dataset> datasets_for(const std::string& path, std::span<const NamedSection> arrays,
                                  const std::string& units) {
  std::vector<Dataset> datasets;
  std::set<std::string> names;
  for (const auto& [given_name, cells, description] : arrays) {
    std::string name = given_name.empty() ? cells.array->name : given_name;
    name.erase(0, name.find_first_not_of('/'));
    if (name.empty()) name = "data";
    if (!names.insert(name).second)
      misuse("cannot write \"", path, "\": two arrays are named \"", name, "\"; give each a name of its own");
    const Dims<Index> shape = shape_of(cells);
    Dataset& dataset =
        datasets.emplace_back(Dataset{name, {shape.begin(), shape.end()}, file_number(number_in(cells))});
    dataset.dimensions = description.dimensions;
    dataset.attributes = description.attributes;
    const std::string& own_units = description.units.empty() ? units : description.units;
    if (!own_units.empty() && find_attribute(dataset.attributes, "units") == nullptr)
      dataset.attributes.push_back({"units", own_units});
  }
  return datasets;
}

std::uint32_t write_cells(Group& group, SharedFile& file, const Dataset& dataset, const ErasedSection& cells,
                          bool checks) {
  const Index each = dataset.number.bytes;
  std::uint32_t checksum = 0;
  take_pieces(group, cells, [&](const FilePiece& piece) {
    const Index count = cell_count(piece.cells);
    const std::span bytes(piece.numbers, count * each);
    swap_byte_order(piece.numbers, count, dataset.number);
    if (checks) checksum ^= checksum_part(bytes, (cell_count(cells.box) - piece.first - count) * each);
    file.write(dataset.offset + piece.first * each, bytes);
  });
  return checksum;
}

void save(const std::string& path, std::span<const NamedSection> arrays, const SaveOptions& options) {
  const std::uint64_t chosen =
      fingerprint_of(static_cast<std::uint64_t>(options.format), options.offset.value_or(-1), options.attributes.size(),
                     options.append ? 1 : 0, options.checksums ? 1 : 0);
  save_on(file_group("save", path, arrays, chosen), path, arrays, options);
}

void save_on(Group& group, const std::string& path, std::span<const NamedSection> arrays, const SaveOptions& options) {
  Communicator& communicator = group.communicator();
  FileFormat older = FileFormat::automatic;
  if (options.append)
    older = from_texts<FileFormat>(
        {ask_first_rank(communicator, [&] { return to_text(format_to_append(path, options)); })})[0];
  const FileFormat format =
      older != FileFormat::automatic && !options.offset ? older : format_to_save(path, arrays, options);
  if (!has_format(format)) refuse_lacking(format);
  if (group.is_root()) warn_if_misnamed(path, format);
  const ProfileScope scope(group.context(), "save", [&] { return names_of(arrays); });
  if (format == FileFormat::csv) {
    save_table(group, path, arrays.front().cells);
    return;
  }

  std::vector<Dataset> datasets = datasets_for(path, arrays, options.units);
  FileWriter writer(path, format, options, older != FileFormat::automatic);
  SharedFile file(communicator, path, [&](MPI_Info hints) { return writer.lay_out(datasets, hints); });
  datasets = from_texts<std::vector<Dataset>>({ask_first_rank(communicator, [&] { return to_text(datasets); })})[0];
  const bool checks = options.checksums && (format == FileFormat::hdf5 || is_netcdf(format));
  std::vector<std::uint32_t> checksums(arrays.size());
  for (std::size_t k = 0; k < arrays.size(); ++k)
    checksums[k] = write_cells(group, file, datasets[k], arrays[k].cells, checks);
  scope.add_bytes(file.bytes_written());
  file.close();
  if (checks) join_checksums(group, checksums);
  ask_first_rank(communicator, [&] {
    for (std::size_t k = 0; k < arrays.size(); ++k) datasets[k].checksum = checksums[k];
    writer.finish(datasets);
    return std::string();
  });
}

}  // namespace parterre::detail

void parterre::save(const std::string& path, const std::vector<SavedArray>& arrays, const SaveOptions& options) {
  detail::save(path, detail::erase_all(arrays), options);
}
