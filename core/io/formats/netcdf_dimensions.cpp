#include "core/io/formats/netcdf_dimensions.hpp"

#include <parterre/message.hpp>

#include "core/io/formats/cf_conventions.hpp"
#include "core/io/formats/netcdf.hpp"

namespace parterre::detail {

NetcdfDimensions::NetcdfDimensions(int root, std::span<const FileDimension> given, std::span<const Dataset> datasets)
    : root_(root), given_(given) {
  for (const Dataset& each : datasets) array_names_.insert(each.name);
}

bool NetcdfDimensions::suits(const std::string& name, Index extent) const {
  const auto given = std::ranges::find(given_, name, &FileDimension::name);
  if (given != given_.end() && !given->coordinates.empty() && std::ssize(given->coordinates) != extent) return false;
  int id = 0;
  std::size_t length = 0;
  if (nc_inq_dimid(root_, name.c_str(), &id) != NC_NOERR) return true;
  check_netcdf(nc_inq_dimlen(root_, id, &length));
  return std::cmp_equal(length, extent) && (extent == 0 || !is_unlimited(root_, id));
}

std::vector<std::string> NetcdfDimensions::names_for(const Dataset& dataset) const {
  const Index count = std::ssize(dataset.shape);
  if (!dataset.dimensions.empty()) {
    if (std::ssize(dataset.dimensions) == count) return dataset.dimensions;
    misuse("the array \"", dataset.name, "\" has ", counted(count, "dimension"), ", but ",
           counted(std::ssize(dataset.dimensions), "name"), " for them; give one for each");
  }
  std::vector<std::string> names;
  for (Index d = 0; d < count; ++d) {
    if (std::ssize(given_) == count && suits(given_[d].name, dataset.shape[d])) {
      names.push_back(given_[d].name);
      continue;
    }
    // A name that an array has would make that array its coordinate.
    const std::string stem = std::ssize(given_) == count ? given_[d].name : usual_dimension_name(d, count);
    std::string name = stem;
    const auto is_taken = [&] {
      int id = 0;
      return array_names_.contains(name) ||
             (nc_inq_varid(root_, name.c_str(), &id) == NC_NOERR && nc_inq_dimid(root_, name.c_str(), &id) != NC_NOERR);
    };
    for (Index tried = 0; is_taken() || !suits(name, dataset.shape[d]); ++tried)
      name = concat(stem, '_', dataset.shape[d], tried > 0 ? concat('_', tried) : "");
    names.push_back(name);
  }
  return names;
}

int NetcdfDimensions::define(const std::string& name, Index extent, const Dataset& dataset) {
  if (!suits(name, extent)) {
    misuse("the array \"", dataset.name, "\" has ", counted(extent, "cell"), " along \"", name,
           "\", but that dimension is unlimited or has another length; give this one a name of its own");
  }
  int id = 0;
  if (nc_inq_dimid(root_, name.c_str(), &id) != NC_NOERR) {
    if (nc_def_dim(root_, name.c_str(), extent, &id) == NC_EBADNAME)
      misuse("NetCDF allows no dimension \"", name, "\"; start a name with a letter, and use no slash");
    check_netcdf(nc_inq_dimid(root_, name.c_str(), &id));
  }
  const auto given = std::ranges::find(given_, name, &FileDimension::name);
  if (used_.insert(name).second && given != given_.end() && !given->coordinates.empty()) define_coordinate(*given, id);
  return id;
}

void NetcdfDimensions::define_coordinate(const FileDimension& dimension, int id) {
  const std::string& name = dimension.name;
  if (array_names_.contains(name))
    misuse("both an array and a list give the coordinates of \"", name, "\"; leave one of them out");
  int variable = 0;
  if (nc_inq_varid(root_, name.c_str(), &variable) == NC_NOERR) {
    older_.insert(variable);
  } else {
    check_netcdf(nc_def_var(root_, name.c_str(), NC_DOUBLE, 1, &id, &variable));
    if (!dimension.units.empty())
      check_netcdf(nc_put_att_text(root_, variable, "units", dimension.units.size(), dimension.units.data()));
  }
  coordinates_.emplace(variable, &dimension);
}

std::vector<int> NetcdfDimensions::of_array(const Dataset& dataset) {
  const std::vector<std::string> names = names_for(dataset);
  std::vector<int> ids;
  ids.reserve(names.size() + 1);
  for (std::size_t d = 0; d < names.size(); ++d) ids.push_back(define(names[d], dataset.shape[d], dataset));
  if (dataset.number.kind == 'c') ids.push_back(define(complex_dimension, 2, dataset));
  return ids;
}

void NetcdfDimensions::write_coordinates() const {
  for (const FileDimension& each : given_) {
    if (!used_.contains(each.name) && !each.coordinates.empty()) {
      misuse("no array lies along the dimension \"", each.name, "\" with its ",
             counted(std::ssize(each.coordinates), "coordinate"),
             "; give one dimension for each index, with one coordinate for each cell");
    }
  }
  for (const auto& [variable, dimension] : coordinates_) {
    const std::vector<double>& values = dimension->coordinates;
    const std::size_t first = 0;
    const std::size_t count = values.size();
    if (!older_.contains(variable)) {
      check_netcdf(nc_put_vara_double(root_, variable, &first, &count, values.data()));
      continue;
    }
    int dimensions = 0;
    std::vector<double> found(count);
    check_netcdf(nc_inq_varndims(root_, variable, &dimensions));
    if (dimensions == 1) check_netcdf(nc_get_vara_double(root_, variable, &first, &count, found.data()));
    const auto as_float = [](double value) { return static_cast<float>(value); };
    if (!std::ranges::equal(found, values, {}, as_float, as_float))
      misuse("the file has other coordinates along \"", dimension->name, "\"; leave them out, or use another name");
  }
}

}  // namespace parterre::detail
