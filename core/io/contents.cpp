#include "core/io/contents.hpp"

#include "comm/agreement.hpp"
#include "comm/file.hpp"
#include "core/io/file_names.hpp"
#include "core/io/formats/hdf5.hpp"
#include "core/io/formats/matlab.hpp"
#include "core/io/formats/netcdf.hpp"
#include "core/io/formats/npy.hpp"
#include "core/io/formats/npz.hpp"
#include "core/io/formats/table.hpp"
#include "util/record.hpp"

namespace parterre::detail {
namespace {

using namespace std::string_view_literals;

/// HDF5's signature may follow a block of the user's, of 512 bytes times a power of two.
bool is_hdf5(const InputFile& file) {
  for (Index at = 0; at < file.size(); at = std::max<Index>(2 * at, 512)) {
    if (file.text(at, 8) == "\x89HDF\r\n\x1A\n") return true;
  }
  return false;
}

/// NetCDF-4 counts as HDF5 here.
FileFormat format_by_content(const std::string& path, const InputFile& file) {
  const std::string start = file.text(0, 4096);
  if (start.starts_with(npy_magic)) return FileFormat::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return FileFormat::npz;
  if (start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5")) return FileFormat::netcdf;
  if (is_hdf5(file)) return FileFormat::hdf5;
  if (start.size() >= 128 && (start.substr(124, 4) == "\0\1IM"sv || start.substr(124, 4) == "\1\0MI"sv))
    return FileFormat::matlab;
  if (looks_like_text(start)) return FileFormat::csv;
  // MATLAB's version 4 has no signature.
  return extension_of(path) == ".mat" && !start.empty() ? FileFormat::matlab : FileFormat::automatic;
}

[[noreturn]] void refuse_foreign(const std::string& start) {
  if (start.empty()) misuse("it is empty; copy or write it again");
  constexpr std::array<std::pair<std::string_view, const char*>, 9> others{{
      {"\x1F\x8B", "is compressed by gzip; unpack it first"},
      {"BZh", "is compressed by bzip2; unpack it first"},
      {"\xFD\x37zXZ", "is compressed by xz; unpack it first"},
      {"GRIB", "is a GRIB file; convert it to NetCDF, as with cdo -f nc copy"},
      {"\x0E\x03\x13\x01", "is an HDF4 file; convert it with h4toh5"},
      {"\x89PNG", "is a picture; save its numbers as .npy"},
      {"II*\0"sv, "is a TIFF file; convert it to NetCDF, as with gdal_translate"},
      {"PAR1", "is a Parquet file; save it as CSV"},
      {"\xD0\xCF\x11\xE0", "is a spreadsheet or a document; save it as CSV"},
  }};
  for (const auto& [signature, refusal] : others) {
    if (start.starts_with(signature)) misuse("it ", refusal);
  }
  misuse("it is neither NumPy, HDF5, NetCDF, MATLAB nor a table of numbers; to load bare numbers, pass ",
         "{.format = pt::FileFormat::raw}");
}

FileContents list_hdf5_or_netcdf4(const std::string& path, bool takes_netcdf, const Wanted& wanted) {
  if constexpr (with_hdf5) {
    FileContents contents = list_hdf5(path, wanted);
    if constexpr (with_netcdf) {
      if (takes_netcdf && contents.format == FileFormat::netcdf4) return list_netcdf4(path, wanted, contents);
    }
    contents.format = FileFormat::hdf5;
    return contents;
  }
  refuse_lacking(FileFormat::hdf5);
}

/// `format` is that of the content.
FileContents list_file(const std::string& path, const InputFile& file, FileFormat format, bool takes_netcdf,
                       const Wanted& wanted) {
  if (format == FileFormat::npy)
    return {format, 0, {parse_npy_header(file.text(0, max_npy_header_bytes), file.size())}};
  if (format == FileFormat::csv) return {format, 0, {describe_table(path)}};
  if (format == FileFormat::hdf5) return list_hdf5_or_netcdf4(path, takes_netcdf, wanted);
  if constexpr (with_netcdf) {
    if (format == FileFormat::netcdf) return list_classic_netcdf(path, wanted);
  }
  if constexpr (with_libzip) {
    if (format == FileFormat::npz) return list_npz(path, wanted);
  }
  if constexpr (with_matio) {
    if (format == FileFormat::matlab) return list_matlab(path);
  }
  refuse_lacking(format);
}

/// Whether a file whose content is in the format `found` is read as a caller has `asked`.
bool serves(FileFormat found, FileFormat asked) {
  if (asked == FileFormat::automatic || asked == found) return true;
  if (is_netcdf(asked)) return found == FileFormat::netcdf || found == FileFormat::hdf5;
  return asked == FileFormat::matlab && (found == FileFormat::hdf5 || found == FileFormat::automatic);
}

}  // namespace

FileContents inspect_file(const std::string& path, FileFormat format, const Wanted& wanted) {
  const InputFile file(path);
  if (format == FileFormat::raw) return {FileFormat::raw, file.size()};
  FileFormat found = format_by_content(path, file);
  if (!serves(found, format)) misuse("it is not a file in the format ", name_of(format), "; leave out .format");
  if (found == FileFormat::automatic) found = format;

  // Bare numbers can start with any bytes, and a short signature proves little.
  const bool may_be_raw = format == FileFormat::automatic && format_by_extension(path) == FileFormat::raw &&
                          found != FileFormat::npy && found != FileFormat::hdf5;
  if (may_be_raw && (found == FileFormat::automatic || found == FileFormat::csv)) return {FileFormat::raw, file.size()};
  if (found == FileFormat::automatic) refuse_foreign(file.text(0, 8));
  try {
    const bool takes_netcdf = format != FileFormat::hdf5;
    FileContents contents = list_file(path, file, found, takes_netcdf, wanted);
    if (holds_names(found) && contents.datasets.size() < wanted.names.size())
      contents = list_file(path, file, found, takes_netcdf, {});
    contents.file_bytes = file.size();
    if (!may_be_raw || !contents.datasets.empty()) return contents;
  } catch (const Error&) {
    if (!may_be_raw) throw;
  }
  return {FileFormat::raw, file.size()};
}

FileFormat named_format_of(const std::string& path) {
  const InputFile file(path);
  const FileFormat found = format_by_content(path, file);
  if constexpr (with_hdf5) {
    // The root's marks are enough, so no dataset is listed.
    if (found == FileFormat::hdf5)
      return file.text(0, 6) == "MATLAB" ? FileFormat::automatic : list_hdf5(path, {std::set{std::string()}}).format;
  }
  return holds_names(found) ? found : FileFormat::automatic;
}

FileContents read_contents(Group& group, const std::string& path, FileFormat format, const Wanted& wanted) {
  const std::string text = ask_first_rank(group.communicator(), [&] {
    return to_text(while_reading(path, [&] { return inspect_file(path, format, wanted); }));
  });
  return std::move(from_texts<FileContents>({text}).front());
}

DatasetOpener open_with_library(const std::string& path, FileFormat reader) {
  if constexpr (with_hdf5) {
    if (reader == FileFormat::hdf5) return open_hdf5(path);
  }
  if constexpr (with_netcdf) {
    if (reader == FileFormat::netcdf4) return open_netcdf(path);
  }
  if constexpr (with_libzip) {
    if (reader == FileFormat::npz) return open_npz(path);
  }
  if constexpr (with_matio) {
    if (reader == FileFormat::matlab) return open_matlab(path);
  }
  refuse_lacking(reader);
}

}  // namespace parterre::detail
