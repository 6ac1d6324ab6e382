// What a NetCDF variable's attributes say about its numbers, by the CF conventions and the NetCDF User Guide.
#pragma once

#include <parterre/function_ref.hpp>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// The last dimension of a variable that holds the parts of complex numbers.
inline constexpr const char* complex_dimension = "complex";

/// Finds the types that classic NetCDF lacks: unsigned integers, bool as xarray marks it, and complex numbers.
void follow_type_conventions(Dataset& dataset);

/// Finds the scale, the offset and the missing values. `is_single(name)` tells whether an attribute has 4 bytes.
void find_packing(Dataset& dataset, FunctionRef<bool(const char*)> is_single);

/// Marks the variables that others name as their coordinates, bounds and the like.
void mark_coordinates(FileContents& contents);

}  // namespace parterre::detail
