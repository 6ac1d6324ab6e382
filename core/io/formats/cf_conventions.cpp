#include "core/io/formats/cf_conventions.hpp"

#include <cmath>
#include <parterre/choices.hpp>

#include "core/io/attributes.hpp"

namespace parterre::detail {
namespace {

bool holds_floats(const Dataset& dataset, const char* name) {
  const FileAttribute* const found = find_attribute(dataset.attributes, name);
  return found != nullptr &&
         (std::holds_alternative<double>(found->value) || std::holds_alternative<std::vector<double>>(found->value));
}

/// An attribute's numbers as the variable would store them. Those of an unsigned variable may be given as signed.
std::vector<long double> stored_numbers(const Dataset& dataset, const char* name) {
  std::vector<long double> numbers = number_attribute(dataset.attributes, name);
  const long double wrap = std::ldexp(1.0L, 8 * dataset.number.bytes);
  for (long double& number : numbers) {
    if (dataset.number.kind == 'f' && dataset.number.bytes == 4) number = static_cast<float>(number);
    if (dataset.number.kind == 'u' && number < 0 && number >= -wrap / 2 && !holds_floats(dataset, name)) number += wrap;
  }
  return numbers;
}

/// What NetCDF leaves in cells that were never written. Bytes have too few values to spare one.
std::vector<long double> default_fill(const FileNumber& number) {
  if (number.kind == 'f') return {9.9692099683868690e+36};
  if (number.bytes == 1) return {};
  const long double half = std::ldexp(1.0L, 8 * number.bytes - 1);
  const int from_the_end = number.bytes == 8 ? 2 : 1;
  return {number.kind == 'i' ? from_the_end - half : 2 * half - from_the_end};
}

void add_missing(Dataset& dataset, const std::vector<long double>& marks) {
  for (const long double mark : marks) {
    if (dataset.number.kind == 'f') {
      dataset.packing.missing_floats.push_back(static_cast<double>(mark));
    } else if (std::trunc(mark) == mark && mark >= (dataset.number.kind == 'u' ? 0 : -0x1p63L) &&
               mark < (dataset.number.kind == 'u' ? 0x1p64L : 0x1p63L)) {
      dataset.packing.missing_integers.push_back(static_cast<Index>(mark < 0x1p63L ? mark : mark - 0x1p64L));
    }
  }
}

void find_valid_range(Dataset& dataset) {
  Packing& packing = dataset.packing;
  const auto limit = [&](const char* name, std::size_t entry, std::size_t side) {
    const std::vector<long double> numbers = stored_numbers(dataset, name);
    if (entry >= numbers.size()) return;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (packing.valid_range.empty()) packing.valid_range = {-infinity, infinity};
    packing.valid_range[side] = static_cast<double>(numbers[entry]);
    // A range in the type of the scale, and not in that of the variable, is one of values.
    packing.is_range_unpacked = packing.float_bytes > 0 && dataset.number.is_integer() && holds_floats(dataset, name);
  };
  limit("valid_min", 0, 0);
  limit("valid_max", 0, 1);
  limit("valid_range", 0, 0);
  limit("valid_range", 1, 1);
}

}  // namespace

void follow_type_conventions(Dataset& dataset) {
  FileNumber& number = dataset.number;
  if (number.kind == 'i' && lower_case(text_attribute(dataset.attributes, "_Unsigned")) == "true") number.kind = 'u';
  if (number.kind == 'i' && number.bytes == 1 && text_attribute(dataset.attributes, "dtype") == "bool")
    number.kind = 'b';
  if (number.kind == 'f' && !dataset.dimensions.empty() && dataset.dimensions.back() == complex_dimension &&
      dataset.shape.back() == 2) {
    number = {'c', 2 * number.bytes, number.is_big_endian};
    dataset.shape.pop_back();
    dataset.dimensions.pop_back();
  }
}

void find_packing(Dataset& dataset, FunctionRef<bool(const char*)> is_single) {
  if (!dataset.number.is_integer() && dataset.number.kind != 'f') return;
  Packing& packing = dataset.packing;
  bool are_single = dataset.number.bytes <= (dataset.number.kind == 'f' ? 4 : 2);
  const auto factor = [&](const char* name, double neutral) {
    const std::vector<long double> numbers = number_attribute(dataset.attributes, name);
    if (numbers.empty()) return neutral;
    are_single = are_single && holds_floats(dataset, name) && is_single(name);
    return static_cast<double>(numbers.front());
  };
  packing.scale = factor("scale_factor", 1);
  packing.offset = factor("add_offset", 0);
  if (packing.scale != 1 || packing.offset != 0) packing.float_bytes = are_single ? 4 : 8;

  const std::vector<long double> fill = stored_numbers(dataset, "_FillValue");
  // Parterre writes every cell, so where its checksum stands, the default is an ordinary number.
  const bool may_be_unwritten = !dataset.has_checksum() && find_attribute(dataset.attributes, "_Unsigned") == nullptr;
  add_missing(dataset, fill.empty() && may_be_unwritten ? default_fill(dataset.number) : fill);
  add_missing(dataset, stored_numbers(dataset, "missing_value"));
  find_valid_range(dataset);
}

void mark_coordinates(FileContents& contents) {
  std::set<std::string> named;
  const auto note = [&](const std::vector<FileAttribute>& attributes) {
    for (const char* key :
         {"coordinates", "bounds", "climatology", "grid_mapping", "cell_measures", "ancillary_variables"}) {
      std::istringstream words(text_attribute(attributes, key));
      for (std::string word; words >> word;) named.insert(word);
    }
  };
  note(contents.attributes);
  for (const Dataset& each : contents.datasets) note(each.attributes);
  for (Dataset& each : contents.datasets) {
    const std::string name = each.name.substr(each.name.rfind('/') + 1);
    each.is_coordinate = each.is_coordinate || named.contains(name) || each.dimensions == std::vector{name};
  }
}

}  // namespace parterre::detail
