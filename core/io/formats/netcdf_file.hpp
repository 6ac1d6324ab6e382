// The NetCDF library's handles, types and errors.
#pragma once

#include <netcdf.h>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// Throws for a status other than NC_NOERR.
void check_netcdf(int status);

/// NC_NAT if there is none. Bool is a byte, and a complex number has the type of its parts.
nc_type netcdf_type(const FileNumber& number);
/// In this machine's byte order. Other types give a kind of 0.
FileNumber number_of_netcdf_type(nc_type type);

struct NetcdfVariable {
  int group;
  int id;
};

class NetcdfFile {
 public:
  /// Opens a file with nc_open's `mode`, or with `creates` makes it anew, with nc_create's.
  NetcdfFile(const std::string& path, int mode, bool creates = false);
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile();

  [[nodiscard]] int root() const { return id_; }
  /// By a name such as "fields/u".
  [[nodiscard]] NetcdfVariable variable(const std::string& name) const;

  /// Throws if what was written did not reach the file.
  void close();

 private:
  int id_ = -1;
};

/// Gets a name through `inquire(buffer)`, which returns a status.
template <class Inquire>
std::string netcdf_name(const Inquire& inquire) {
  std::array<char, NC_MAX_NAME + 1> name{};
  check_netcdf(inquire(name.data()));
  return name.data();
}

/// Gets a list of numbers through `inquire(&count, list)`, which returns a status.
template <class Inquire>
std::vector<int> netcdf_ids(const Inquire& inquire) {
  int count = 0;
  check_netcdf(inquire(&count, nullptr));
  std::vector<int> ids(count);
  check_netcdf(inquire(&count, ids.data()));
  return ids;
}

/// Whether a dimension that a group can see is unlimited.
bool is_unlimited(int group, int dimension);

}  // namespace parterre::detail
