// What a file's name promises, and which formats this build has.
#pragma once

#include <initializer_list>
#include <parterre/core/files.hpp>

namespace parterre::detail {

inline constexpr bool with_hdf5 = PARTERRE_WITH_HDF5 != 0;
inline constexpr bool with_netcdf = PARTERRE_WITH_NETCDF != 0;
inline constexpr bool with_libzip = PARTERRE_WITH_LIBZIP != 0;
inline constexpr bool with_matio = PARTERRE_WITH_MATIO != 0;

/// For messages, such as "NetCDF".
std::string_view name_of(FileFormat format);

/// Says which library to install.
[[noreturn]] void refuse_lacking(FileFormat format);

inline bool is_netcdf(FileFormat format) { return format == FileFormat::netcdf || format == FileFormat::netcdf4; }

/// Whether save can put several named arrays, and attributes, into one file.
inline bool holds_names(FileFormat format) {
  return format == FileFormat::hdf5 || format == FileFormat::npz || is_netcdf(format);
}

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

/// The format that save writes for a name; automatic if the name leaves that open.
FileFormat format_by_extension(const std::string& path);

/// Prints a warning if a path has the extension of a known format other than the one that is `written`, whose
/// extensions are `fitting`. A process warns once for each extension.
void warn_if_misnamed(const std::string& path, std::string_view written,
                      std::initializer_list<std::string_view> fitting);
void warn_if_misnamed(const std::string& path, FileFormat written);

}  // namespace parterre::detail
