#include <limits>
#include <map>
#include <parterre/message.hpp>

#include "core/io/attributes.hpp"
#include "core/io/checksum.hpp"
#include "core/io/contents.hpp"
#include "core/io/file_box.hpp"
#include "core/io/formats/netcdf.hpp"
#include "core/io/formats/netcdf_dimensions.hpp"

namespace parterre::detail {
namespace {

/// Of the numbers in a classic file. It also leaves room for more attributes.
constexpr std::size_t classic_alignment = 4096;

bool fits_int(Index value) { return std::in_range<int>(value); }

bool needs_int64(const FileAttribute& attribute) {
  const auto* const one = std::get_if<Index>(&attribute.value);
  const auto* const list = std::get_if<std::vector<Index>>(&attribute.value);
  return (one != nullptr && !fits_int(*one)) || (list != nullptr && !std::ranges::all_of(*list, fits_int));
}

/// CDF-2, which every reader knows, unless it takes the types or the sizes of CDF-5.
int creation_mode(std::span<const Dataset> datasets, const NetcdfLayout& layout) {
  if (layout.format == FileFormat::netcdf4) return NC_NETCDF4;
  const auto needs_cdf5 = [](const Dataset& each) {
    const Index count = element_count(each.shape);
    return netcdf_type(each.number) > NC_DOUBLE || !fits_int(count) || count * each.number.bytes > 0xFFFFFFFC ||
           std::ranges::any_of(each.attributes, needs_int64);
  };
  return std::ranges::any_of(datasets, needs_cdf5) || std::ranges::any_of(layout.options->attributes, needs_int64)
             ? NC_64BIT_DATA
             : NC_64BIT_OFFSET;
}

template <class T>
auto as_span(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::span(&value, 1);
  } else {
    return std::span(value);
  }
}

/// `type` is that of the variable, which its fill values and limits must have.
void put_attribute(const NetcdfVariable& owner, const FileAttribute& attribute, nc_type type = NC_NAT) {
  const char* const name = attribute.name.c_str();
  const bool has_variables_type =
      type != NC_NAT &&
      (attribute.name == "_FillValue" || attribute.name == "missing_value" || attribute.name.starts_with("valid_"));
  const auto put = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return nc_put_att_text(owner.group, owner.id, name, value.size(), value.data());
    } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, std::vector<double>>) {
      const std::span<const double> list = as_span(value);
      return nc_put_att_double(owner.group, owner.id, name, has_variables_type ? type : NC_DOUBLE, list.size(),
                               list.data());
    } else {
      const std::span<const Index> list = as_span(value);
      const nc_type integer = needs_int64(attribute) ? NC_INT64 : NC_INT;
      return nc_put_att_long(owner.group, owner.id, name, has_variables_type ? type : integer, list.size(),
                             list.data());
    }
  };
  if (const int status = std::visit(put, attribute.value); status != NC_NOERR)
    misuse("NetCDF refuses the attribute \"", name, "\" with \"", nc_strerror(status),
           "\"; rename it, or leave it out");
}

class NetcdfDefiner {
 public:
  NetcdfDefiner(const std::string& path, std::span<const Dataset> datasets, const NetcdfLayout& layout)
      : layout_(&layout),
        file_(path, layout.appends ? NC_WRITE : creation_mode(datasets, layout), !layout.appends),
        dimensions_(file_.root(), layout.options->dimensions, datasets) {
    int before = 0;
    check_netcdf(nc_set_fill(file_.root(), NC_NOFILL, &before));
    if (layout.appends) check_netcdf(nc_redef(file_.root()));
    for (const FileAttribute& each : layout.options->attributes) put_attribute({file_.root(), NC_GLOBAL}, each);
    if (!layout.time_units) return;
    check_netcdf(nc_def_dim(file_.root(), time_name, NC_UNLIMITED, &time_));
    const NetcdfVariable times = define_variable(file_.root(), time_name, NC_DOUBLE, {time_});
    if (!layout.time_units->empty()) put_attribute(times, {"units", *layout.time_units});
  }

  /// `older` is the variable of this name that the file has, or null.
  void add(Dataset& dataset, const Dataset* older) {
    const NetcdfVariable variable = older != nullptr ? reuse(dataset, *older) : define(dataset);
    if (dataset.number.kind == 'b') put_attribute(variable, {"dtype", "bool"});
    for (const FileAttribute& each : dataset.attributes) put_attribute(variable, each, netcdf_type(dataset.number));
    if (layout_->options->checksums) {
      reserve_checksum(dataset);
    } else {
      nc_del_att(variable.group, variable.id, checksum_attribute);
    }
    if (time_ < 0) return;
    // As a coordinate, so that xarray does not list it with the data.
    const std::string name = frame_checksums_name(dataset.name);
    put_attribute(define_variable(file_.root(), name, NC_INT, {time_}), {"long_name", "CRC-32 of " + dataset.name});
    const std::string others = text_attribute(dataset.attributes, "coordinates");
    put_attribute(variable, {"coordinates", others.empty() ? name : concat(others, ' ', name)});
  }

  /// A classic header cannot grow once the numbers lie behind it.
  void reserve_checksum(const Dataset& dataset) const {
    if (layout_->format == FileFormat::netcdf)
      put_attribute(file_.variable(dataset.name), {checksum_attribute, checksum_placeholder(dataset)});
  }

  void finish() {
    check_netcdf(nc__enddef(file_.root(), 0, layout_->appends ? 4 : classic_alignment, 0, 4));
    dimensions_.write_coordinates();
    // NetCDF-4 finds a place for a variable when its first number is written.
    const std::array<std::size_t, max_dimensions + 2> origin{};
    const std::uint64_t zero = 0;
    for (const auto& [group, id] : unplaced_) check_netcdf(nc_put_var1(group, id, origin.data(), &zero));
    file_.close();
  }

 private:
  static NetcdfVariable define_variable(int group, const std::string& name, nc_type type,
                                        const std::vector<int>& dimensions) {
    NetcdfVariable variable{group, 0};
    const int status =
        nc_def_var(group, name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &variable.id);
    if (status == NC_EBADTYPE || status == NC_ESTRICTNC3)
      misuse("the file's kind of NetCDF has no type for the array \"", name, "\"; save it to a new file");
    if (status != NC_NOERR)
      misuse("NetCDF refuses the array \"", name, "\" with \"", nc_strerror(status), "\"; give it another name");
    return variable;
  }

  /// The group of a name such as "fields/u", which is made if need be.
  [[nodiscard]] int group_for(const std::string& name) const {
    int group = file_.root();
    for (std::size_t first = 0, slash = 0; (slash = name.find('/', first)) != std::string::npos; first = slash + 1) {
      const std::string part = name.substr(first, slash - first);
      int inner = 0;
      if (nc_inq_ncid(group, part.c_str(), &inner) != NC_NOERR && nc_def_grp(group, part.c_str(), &inner) != NC_NOERR)
        misuse("the file cannot have a group \"", part, "\"; leave the slash out of \"", name, '"');
      group = inner;
    }
    return group;
  }

  NetcdfVariable define(Dataset& dataset) {
    const bool is_empty = element_count(dataset.shape) == 0;
    if (is_empty && layout_->format == FileFormat::netcdf)
      misuse("the array \"", dataset.name, "\" has no cells, which classic NetCDF does not allow; leave it out");
    std::vector<int> ids = dimensions_.of_array(dataset);
    if (time_ >= 0) ids.insert(ids.begin(), time_);
    const std::size_t start = dataset.name.rfind('/') + 1;
    int namesake = 0;
    if (start == 0 && nc_inq_dimid(file_.root(), dataset.name.c_str(), &namesake) == NC_NOERR &&
        ids != std::vector{namesake})
      misuse("the array \"", dataset.name, "\" has the name of a dimension, but is not its coordinate; rename one");
    const NetcdfVariable variable =
        define_variable(group_for(dataset.name), dataset.name.substr(start), netcdf_type(dataset.number), ids);
    dataset.name.resize(start);
    dataset.name += netcdf_name([&](char* text) { return nc_inq_varname(variable.group, variable.id, text); });
    if (layout_->format == FileFormat::netcdf4 && !is_empty) {
      if (!ids.empty()) check_netcdf(nc_def_var_chunking(variable.group, variable.id, NC_CONTIGUOUS, nullptr));
      unplaced_.push_back(variable);
    }
    return variable;
  }

  /// NetCDF cannot remove a variable, so only its numbers can be replaced.
  [[nodiscard]] NetcdfVariable reuse(const Dataset& dataset, const Dataset& older) const {
    if (older.shape != dataset.shape || older.number.kind != dataset.number.kind ||
        older.number.bytes != dataset.number.bytes || older.offset == scattered || older.frame_stride > 0 ||
        older.packing.float_bytes > 0) {
      misuse("the file has an array \"", dataset.name,
             "\" of another shape, type or storage, which NetCDF cannot remove; use another name, or a new file");
    }
    return file_.variable(dataset.name);
  }

  const NetcdfLayout* layout_;
  NetcdfFile file_;
  NetcdfDimensions dimensions_;
  /// The unlimited dimension of a series.
  int time_ = -1;
  std::vector<NetcdfVariable> unplaced_;
};

std::map<std::string, Dataset> variables_by_name(const std::string& path) {
  std::map<std::string, Dataset> variables;
  for (Dataset& each : inspect_file(path, FileFormat::netcdf).datasets) variables.emplace(each.name, std::move(each));
  return variables;
}

}  // namespace

bool fits_classic_netcdf(std::span<const Dataset> datasets) {
  return std::ranges::none_of(datasets, [](const Dataset& each) {
    return each.name.find('/') != std::string::npos || element_count(each.shape) == 0;
  });
}

void lay_out_netcdf(const std::string& path, std::span<Dataset> datasets, const NetcdfLayout& layout) {
  std::map<std::string, Dataset> older = layout.appends ? variables_by_name(path) : std::map<std::string, Dataset>();
  NetcdfDefiner definer(path, datasets, layout);
  for (Dataset& each : datasets) {
    const auto replaced = older.extract(each.name);
    definer.add(each, replaced.empty() ? nullptr : &replaced.mapped());
  }
  // The older variables may move, and their checksums say where they lie.
  std::vector<Dataset> checked;
  for (const auto& [name, each] : older) {
    if (each.checksum == failed_checksum) misuse("its header for \"", name, "\" is damaged; use a sound copy");
    if (each.has_checksum()) definer.reserve_checksum(checked.emplace_back(each));
  }
  definer.finish();

  const std::map<std::string, Dataset> placed = variables_by_name(path);
  for (Dataset& each : checked) each.offset = placed.at(each.name).offset;
  for (Dataset& each : datasets) {
    const Dataset& found = placed.at(each.name);
    if (found.offset == scattered && element_count(each.shape) > 0)
      misuse("NetCDF gives the array \"", each.name, "\" no place of its own; give it another name");
    each.offset = found.offset;
    each.number.is_big_endian = found.number.is_big_endian;
    if (layout.time_units) checked.push_back(found);
  }
  if (!checked.empty()) store_netcdf_checksums(path, checked);
}

void store_netcdf_checksums(const std::string& path, std::span<const Dataset> datasets) {
  NetcdfFile file(path, NC_WRITE);
  int format = 0;
  check_netcdf(nc_inq_format(file.root(), &format));
  if (format == NC_FORMAT_NETCDF4_CLASSIC) check_netcdf(nc_redef(file.root()));
  for (const Dataset& each : datasets)
    put_attribute(file.variable(each.name), {checksum_attribute, checksum_text(each, true)});
  file.close();
}

}  // namespace parterre::detail
