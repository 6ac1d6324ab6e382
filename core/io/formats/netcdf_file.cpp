#include "core/io/formats/netcdf_file.hpp"

#include <fcntl.h>

#include <parterre/message.hpp>

#include "comm/file.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

constexpr std::array<std::pair<nc_type, FileNumber>, 10> netcdf_numbers{{{NC_BYTE, {'i', 1}},
                                                                         {NC_SHORT, {'i', 2}},
                                                                         {NC_INT, {'i', 4}},
                                                                         {NC_INT64, {'i', 8}},
                                                                         {NC_UBYTE, {'u', 1}},
                                                                         {NC_USHORT, {'u', 2}},
                                                                         {NC_UINT, {'u', 4}},
                                                                         {NC_UINT64, {'u', 8}},
                                                                         {NC_FLOAT, {'f', 4}},
                                                                         {NC_DOUBLE, {'f', 8}}}};

}  // namespace

void check_netcdf(int status) {
  if (status != NC_NOERR) fail(Error::Kind::failure, "NetCDF reports \"", nc_strerror(status), '"');
}

nc_type netcdf_type(const FileNumber& number) {
  if (number.kind == 'b') return NC_BYTE;
  const FileNumber part{number.is_floating() ? 'f' : number.kind, number.part_bytes()};
  const auto* const found = std::ranges::find(netcdf_numbers, part, &std::pair<nc_type, FileNumber>::second);
  return found == netcdf_numbers.end() ? NC_NAT : found->first;
}

FileNumber number_of_netcdf_type(nc_type type) {
  const auto* const found = std::ranges::find(netcdf_numbers, type, &std::pair<nc_type, FileNumber>::first);
  return found == netcdf_numbers.end() ? FileNumber() : found->second;
}

NetcdfFile::NetcdfFile(const std::string& path, int mode, bool creates) {
  // The library would take some paths for URLs, and backslashes for slashes.
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (file.number < 0) fail(Error::Kind::failure, error_text(errno));
  const std::string name = concat("/proc/self/fd/", file.number);
  int id = -1;
  check_netcdf(creates ? nc_create(name.c_str(), mode, &id) : nc_open(name.c_str(), mode, &id));
  id_ = id;
}

NetcdfFile::~NetcdfFile() {
  if (id_ >= 0) nc_abort(id_);
}

NetcdfVariable NetcdfFile::variable(const std::string& name) const {
  const std::size_t slash = name.rfind('/');
  NetcdfVariable found{id_, 0};
  if (slash != std::string::npos) check_netcdf(nc_inq_grp_full_ncid(id_, name.substr(0, slash).c_str(), &found.group));
  check_netcdf(nc_inq_varid(found.group, name.substr(slash + 1).c_str(), &found.id));
  return found;
}

void NetcdfFile::close() { check_netcdf(nc_close(std::exchange(id_, -1))); }

bool is_unlimited(int group, int dimension) {
  do {
    const auto ids = netcdf_ids([&](int* count, int* list) { return nc_inq_unlimdims(group, count, list); });
    if (std::ranges::count(ids, dimension) > 0) return true;
  } while (nc_inq_grp_parent(group, &group) == NC_NOERR);
  return false;
}

}  // namespace parterre::detail
