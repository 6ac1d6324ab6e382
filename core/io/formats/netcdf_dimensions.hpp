// Names the dimensions of the arrays that go into a NetCDF file, and defines them with their coordinates.
#pragma once

#include <map>
#include <span>

#include "core/io/formats/netcdf_file.hpp"

namespace parterre::detail {

/// All lie in the root group of a file in define mode. Errors give their cause and the fix.
class NetcdfDimensions {
 public:
  /// `given` must outlive this.
  NetcdfDimensions(int root, std::span<const FileDimension> given, std::span<const Dataset> datasets);

  /// Defines those that the file does not have yet.
  std::vector<int> of_array(const Dataset& dataset);

  /// Once the file has left define mode.
  void write_coordinates() const;

 private:
  [[nodiscard]] std::vector<std::string> names_for(const Dataset& dataset) const;
  /// Whether the name is free, or that of a dimension of this length.
  [[nodiscard]] bool suits(const std::string& name, Index extent) const;
  int define(const std::string& name, Index extent, const Dataset& dataset);
  void define_coordinate(const FileDimension& dimension, int id);

  int root_;
  std::span<const FileDimension> given_;
  std::set<std::string> array_names_;
  std::set<std::string> used_;
  /// By the numbers of their variables.
  std::map<int, const FileDimension*> coordinates_;
  /// Those of them that the file had before.
  std::set<int> older_;
};

}  // namespace parterre::detail
