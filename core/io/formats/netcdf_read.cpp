#include <netcdf.h>
#include <netcdf_filter.h>

#include <cmath>
#include <map>
#include <parterre/choices.hpp>

#include "core/io/attributes.hpp"
#include "core/io/checksum.hpp"
#include "core/io/file_box.hpp"
#include "core/io/formats/cf_conventions.hpp"
#include "core/io/formats/classic_header.hpp"
#include "core/io/formats/hdf5.hpp"
#include "core/io/formats/netcdf.hpp"
#include "core/io/formats/netcdf_file.hpp"
#include "templates/box.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

/// Nothing for the types that a FileAttribute cannot hold.
std::optional<FileAttribute> read_netcdf_attribute(const NetcdfVariable& owner, const std::string& name) {
  nc_type type = NC_NAT;
  std::size_t size = 0;
  if (nc_inq_att(owner.group, owner.id, name.c_str(), &type, &size) != NC_NOERR) return std::nullopt;
  const auto numbers = [&]<class T>(std::vector<T> list, const auto& get) {
    list.resize(size);
    if (size > 0) check_netcdf(get(owner.group, owner.id, name.c_str(), list.data()));
    return size == 1 ? FileAttribute{name, list[0]} : FileAttribute{name, list};
  };
  const FileNumber number = number_of_netcdf_type(type);
  if (number.kind == 'f') return numbers(std::vector<double>(), nc_get_att_double);
  if (number.is_integer() && number.bytes == 8) return numbers(std::vector<Index>(), nc_get_att);
  if (number.is_integer()) return numbers(std::vector<Index>(), nc_get_att_long);
  if (type == NC_CHAR) {
    std::string text(size, '\0');
    check_netcdf(nc_get_att_text(owner.group, owner.id, name.c_str(), text.data()));
    return FileAttribute{name, text.substr(0, text.find('\0'))};
  }
  if (type != NC_STRING || size != 1) return std::nullopt;
  char* letters = nullptr;
  check_netcdf(nc_get_att_string(owner.group, owner.id, name.c_str(), &letters));
  FileAttribute text{name, std::string(letters != nullptr ? letters : "")};
  nc_free_string(1, &letters);
  return text;
}

std::vector<FileAttribute> read_netcdf_attributes(const NetcdfVariable& owner) {
  int count = 0;
  check_netcdf(nc_inq_varnatts(owner.group, owner.id, &count));
  std::vector<FileAttribute> all;
  for (int k = 0; k < count; ++k) {
    const std::string name = netcdf_name([&](char* text) { return nc_inq_attname(owner.group, owner.id, k, text); });
    if (auto attribute = read_netcdf_attribute(owner, name)) all.push_back(std::move(*attribute));
  }
  return all;
}

/// By its name, or by the units of its coordinate, such as "days since 1970-01-01".
bool is_time_dimension(int group, const std::string& name) {
  NetcdfVariable coordinate{group, 0};
  if (lower_case(name) == time_name) return true;
  if (nc_inq_varid(group, name.c_str(), &coordinate.id) != NC_NOERR) return false;
  const auto units = read_netcdf_attribute(coordinate, "units");
  return units && text_attribute({&*units, 1}, "units").find(" since ") != std::string::npos;
}

struct ListedVariable {
  NetcdfVariable place;
  Dataset dataset;
  /// Whether its first dimension is unlimited.
  bool has_records = false;
};

/// As the library reads it.
ListedVariable list_variable(const NetcdfVariable& place, const std::string& prefix) {
  const auto [group, id] = place;
  nc_type type = NC_NAT;
  check_netcdf(nc_inq_vartype(group, id, &type));
  ListedVariable listed{
      place,
      {.name = prefix + netcdf_name([&](char* text) { return nc_inq_varname(place.group, place.id, text); }),
       .number = number_of_netcdf_type(type),
       .offset = scattered,
       .reader = FileFormat::netcdf4,
       .attributes = read_netcdf_attributes(place)}};
  Dataset& dataset = listed.dataset;
  int first_unlimited = -1;
  for (const int dimension : netcdf_ids([&](int* count, int* list) {
         return nc_inq_var(place.group, place.id, nullptr, nullptr, count, list, nullptr);
       })) {
    const auto d = static_cast<int>(dataset.shape.size());
    std::size_t extent = 0;
    dataset.dimensions.push_back(
        netcdf_name([&](char* text) { return nc_inq_dim(place.group, dimension, text, &extent); }));
    dataset.shape.push_back(static_cast<Index>(extent));
    if (dataset.time_dimension < 0 && is_time_dimension(group, dataset.dimensions.back())) dataset.time_dimension = d;
    if (first_unlimited < 0 && is_unlimited(group, dimension)) first_unlimited = d;
  }
  if (dataset.time_dimension < 0) dataset.time_dimension = first_unlimited;
  listed.has_records = first_unlimited == 0;
  follow_type_conventions(dataset);
  if (dataset.time_dimension >= std::ssize(dataset.shape)) dataset.time_dimension = -1;
  return listed;
}

void list_group(int group, const std::string& prefix, std::vector<ListedVariable>& all) {
  for (const int id : netcdf_ids([&](int* count, int* list) { return nc_inq_varids(group, count, list); }))
    all.push_back(list_variable({group, id}, prefix));
  for (const int inner : netcdf_ids([&](int* count, int* list) { return nc_inq_grps(group, count, list); }))
    list_group(inner, prefix + netcdf_name([&](char* text) { return nc_inq_grpname(inner, text); }) + '/', all);
}

/// For variables whose storage and checksums are known.
FileContents finish_listing(FileFormat format, const NetcdfFile& file, std::vector<ListedVariable> all,
                            const Wanted& wanted) {
  FileContents contents{format, 0, {}, read_netcdf_attributes({file.root(), NC_GLOBAL})};
  for (ListedVariable& each : all) {
    if (!wanted.has(each.dataset.name)) continue;
    find_packing(each.dataset, [&](const char* name) {
      nc_type type = NC_NAT;
      return nc_inq_atttype(each.place.group, each.place.id, name, &type) == NC_NOERR && type == NC_FLOAT;
    });
    contents.datasets.push_back(std::move(each.dataset));
  }
  mark_coordinates(contents);
  return contents;
}

/// A record holds one frame of each variable that has them, padded to 4 bytes unless there is only one.
Index record_bytes(const std::vector<ListedVariable>& all) {
  Index padded = 0;
  Index last = 0;
  for (const ListedVariable& each : all) {
    if (!each.has_records || each.dataset.shape.empty()) continue;
    last = element_count(std::span(each.dataset.shape).subspan(1)) * each.dataset.number.bytes;
    padded = std::min(padded + round_up<Index>(last, 4), max_cells);
  }
  return padded == round_up<Index>(last, 4) ? last : padded;
}

std::vector<unsigned> filters_of(const NetcdfVariable& place) {
  std::size_t count = 0;
  check_netcdf(nc_inq_var_filter_ids(place.group, place.id, &count, nullptr));
  std::vector<unsigned> filters(count);
  if (count > 0) check_netcdf(nc_inq_var_filter_ids(place.group, place.id, &count, filters.data()));
  return filters;
}

/// From HDF5's view of the variable. The library keeps those that are not contiguous, as a variable may be shorter than
/// its unlimited dimension.
void adopt_storage(ListedVariable& listed, const Dataset& stored) {
  Dataset& dataset = listed.dataset;
  if (text_attribute(stored.attributes, "NAME").starts_with("This is a netCDF dimension but not")) return;
  dataset.chunk = stored.chunk;
  if (dataset.number.kind == 0 && stored.shape == dataset.shape) {
    // An enumeration or a compound, as h5py makes for bool and complex numbers.
    dataset.number = stored.number;
    dataset.reader = FileFormat::hdf5;
    dataset.is_encoded = true;
  } else if (stored.offset != scattered) {
    dataset.offset = stored.offset;
    dataset.number.is_big_endian = stored.number.is_big_endian;
  }
}

/// Throws if a filter of the variable is a plug-in that the library does not find.
void check_netcdf_filters(const NetcdfVariable& place) {
  const std::map<unsigned, const char*> names{{307, "bzip2"},        {32000, "lzf"}, {32001, "blosc"}, {32004, "lz4"},
                                              {32008, "bitshuffle"}, {32013, "zfp"}, {32015, "zstd"}};
  for (const unsigned filter : filters_of(place)) {
    constexpr unsigned first_plug_in = 256;
    if (filter >= first_plug_in)
      refuse_filter(static_cast<int>(filter), names.contains(filter) ? names.at(filter) : "");
  }
}

}  // namespace

FileContents list_classic_netcdf(const std::string& path, const Wanted& wanted) {
  const std::vector<Index> offsets = classic_offsets(InputFile(path));
  const NetcdfFile file(path, NC_NOWRITE);
  std::vector<ListedVariable> all;
  list_group(file.root(), "", all);
  if (all.size() != offsets.size()) misuse("it changed while it was read; let its writer finish first");
  const Index stride = record_bytes(all);
  for (ListedVariable& each : all) {
    Dataset& dataset = each.dataset;
    dataset.offset = offsets[each.place.id];
    dataset.number.is_big_endian = true;
    if (each.has_records && !dataset.shape.empty()) dataset.frame_stride = stride;
    int id = 0;
    if (take_checksum(dataset, true) && dataset.frame_stride > 0 && dataset.time_dimension == 0 &&
        nc_inq_varid(file.root(), frame_checksums_name(dataset.name).c_str(), &id) == NC_NOERR)
      dataset.frame_checksums = offsets[id];
  }
  return finish_listing(FileFormat::netcdf, file, std::move(all), wanted);
}

FileContents list_netcdf4(const std::string& path, const Wanted& wanted, const FileContents& stored) {
  std::map<std::string_view, const Dataset*> by_name;
  for (const Dataset& each : stored.datasets) by_name.emplace(each.name, &each);
  const NetcdfFile file(path, NC_NOWRITE);
  std::vector<ListedVariable> all;
  list_group(file.root(), "", all);
  for (ListedVariable& each : all) {
    Dataset& dataset = each.dataset;
    dataset.is_encoded = !filters_of(each.place).empty();
    if (const auto found = by_name.find(dataset.name); found != by_name.end()) adopt_storage(each, *found->second);
    take_checksum(dataset, true);
    // xarray gives this fill value to the floats that it writes, and may well put them where they were.
    const auto fill = number_attribute(dataset.attributes, "_FillValue");
    if (!fill.empty() && std::isnan(fill[0])) dataset.checksum = no_checksum;
  }
  return finish_listing(FileFormat::netcdf4, file, std::move(all), wanted);
}

DatasetOpener open_netcdf(const std::string& path) {
  return [file = std::make_shared<NetcdfFile>(path, NC_NOWRITE)](const Dataset& dataset) -> BoxReader {
    return [file, place = file->variable(dataset.name)](const FileBox& cells, std::byte* numbers) {
      std::vector<std::size_t> first;
      std::vector<std::size_t> extents;
      for (const Range& range : cells) {
        first.push_back(range.begin);
        extents.push_back(range.count());
      }
      // For the parts of complex numbers. Other variables ignore it.
      first.push_back(0);
      extents.push_back(2);
      const int status = nc_get_vara(place.group, place.id, first.data(), extents.data(), numbers);
      if (status == NC_ENOFILTER) check_netcdf_filters(place);
      check_netcdf(status);
    };
  };
}

}  // namespace parterre::detail
