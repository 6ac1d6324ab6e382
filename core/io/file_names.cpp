#include "core/io/file_names.hpp"

#include <cstdio>
#include <mutex>
#include <parterre/choices.hpp>
#include <set>

namespace parterre::detail {
namespace {

struct FormatFacts {
  std::string_view name;
  bool is_built = true;
  /// The Debian package of its library, and the CMake variable that says where that is.
  std::string_view package{};
  std::string_view root{};
};

FormatFacts facts_of(FileFormat format) {
  switch (format) {
    case FileFormat::automatic: return {"a known format"};
    case FileFormat::npy: return {".npy"};
    case FileFormat::raw: return {"raw numbers"};
    case FileFormat::csv: return {"CSV"};
    case FileFormat::hdf5: return {"HDF5", with_hdf5, "libhdf5-openmpi-dev", "HDF5_ROOT"};
    case FileFormat::netcdf: return {"NetCDF", with_netcdf, "libnetcdf-dev", "NETCDF_ROOT"};
    case FileFormat::netcdf4:
      return {"NetCDF-4", with_netcdf && with_hdf5, "libnetcdf-dev and libhdf5-openmpi-dev",
              "NETCDF_ROOT and HDF5_ROOT"};
    case FileFormat::npz: return {".npz", with_libzip, "libzip-dev", "LIBZIP_ROOT"};
    case FileFormat::matlab: return {"MATLAB", with_matio, "libmatio-dev", "MATIO_ROOT"};
  }
  return {"an unknown format", false};
}

constexpr std::string_view known_extensions =
    ".npy .npz .raw .h5 .hdf5 .he5 .hdf .h4 .hdf4 .nc .nc3 .nc4 .cdf .netcdf .csv .tsv .txt .mat .jld .jld2 .zarr .bp "
    ".grib .grib2 .grb .grb2 .fits .segy .sgy .nii .vtk .vti .vtr .vts .vtu .vtkhdf .pvd .xdmf .xmf .cgns .silo .json "
    ".xml .yaml .xls .xlsx .parquet .feather .pkl .pickle .pt .rds .zip .gz .bz2 .xz .tar .png .jpg .jpeg .tif .tiff "
    ".gif .bmp .svg .pdf ";

}  // namespace

std::string_view name_of(FileFormat format) { return facts_of(format).name; }

void refuse_lacking(FileFormat format) {
  const FormatFacts facts = facts_of(format);
  fail(Error::Kind::unsupported, "this build of Parterre has no ", facts.name, "; install ", facts.package, " or set ",
       facts.root, ", and build it again");
}

std::string extension_of(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == std::string::npos || path[dot] == '/' ? "" : lower_case(path.substr(dot));
}

FileFormat format_by_extension(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return FileFormat::npy;
  if (extension == ".raw" || extension == ".bin") return FileFormat::raw;
  if (extension == ".h5" || extension == ".hdf5") return FileFormat::hdf5;
  if (extension == ".nc") return FileFormat::netcdf;
  if (extension == ".npz") return FileFormat::npz;
  return extension == ".csv" ? FileFormat::csv : FileFormat::automatic;
}

void warn_if_misnamed(const std::string& path, std::string_view written,
                      std::initializer_list<std::string_view> fitting) {
  const std::string extension = extension_of(path);
  if (extension.empty() || known_extensions.find(extension + ' ') == std::string_view::npos ||
      std::ranges::count(fitting, extension) > 0)
    return;
  static std::mutex guard;
  static std::set<std::string> warned;
  const std::scoped_lock lock(guard);
  if (!warned.insert(extension).second) return;
  const std::string text = concat("parterre: warning: \"", path, "\" is written as ", written, ", which a reader of ",
                                  extension, " files does not expect; name it ", *fitting.begin(), '\n');
  std::fputs(text.c_str(), stderr);
}

void warn_if_misnamed(const std::string& path, FileFormat written) {
  const std::string_view name = name_of(written);
  if (written == FileFormat::npy) warn_if_misnamed(path, name, {".npy"});
  if (written == FileFormat::npz) warn_if_misnamed(path, name, {".npz", ".zip"});
  if (written == FileFormat::csv) warn_if_misnamed(path, name, {".csv", ".txt"});
  if (written == FileFormat::hdf5) warn_if_misnamed(path, name, {".h5", ".hdf5", ".hdf"});
  if (is_netcdf(written)) warn_if_misnamed(path, name, {".nc", ".nc3", ".nc4", ".cdf", ".netcdf"});
}

}  // namespace parterre::detail

bool parterre::has_format(FileFormat format) { return detail::facts_of(format).is_built; }
bool parterre::has_hdf5() { return detail::with_hdf5; }
