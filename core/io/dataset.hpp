// Where a file keeps an array, whatever its format.
#pragma once

#include <functional>
#include <parterre/core/files.hpp>
#include <set>

#include "core/io/file_number.hpp"

namespace parterre::detail {

/// The offset of an array that only its format's library can read.
inline constexpr Index scattered = -1;
inline constexpr Index no_checksum = -1;
/// For a header that contradicts its checksum's text. No numbers match it.
inline constexpr Index failed_checksum = -2;

/// How stored numbers become values, by the CF conventions.
struct Packing {
  /// The stored numbers that stand for a missing value: the first list for integers, and the second for floats.
  std::vector<Index> missing_integers{};
  std::vector<double> missing_floats{};
  /// Empty, or the least and the greatest number that is not missing.
  std::vector<double> valid_range{};
  /// Whether that range is one of values, and not of stored numbers.
  bool is_range_unpacked = false;
  /// The size of the floats in which `stored * scale + offset` is worked out. 0 for numbers that are not packed.
  int float_bytes = 0;
  double scale = 1;
  double offset = 0;

  [[nodiscard]] bool marks_missing() const {
    return !missing_integers.empty() || !missing_floats.empty() || !valid_range.empty();
  }
};

struct Dataset {
  std::string name{};
  std::vector<Index> shape{};
  FileNumber number{};
  bool is_fortran_order = false;
  /// Of the first element.
  Index offset = 0;
  /// In a classic NetCDF series, the bytes from one frame to the next. Otherwise 0.
  Index frame_stride = 0;
  /// Whose library reads it, if it is scattered.
  FileFormat reader = FileFormat::automatic;
  /// Where that library finds it, if not by its name: a member of an archive, or the first column of a table.
  Index position = 0;
  /// The shape of the pieces that HDF5 stores, in the file's order of dimensions; empty if there are none.
  std::vector<Index> chunk{};
  /// Whether only reading it shows that it can be read, as with compressed data.
  bool is_encoded = false;
  Packing packing{};
  /// The CRC-32 of its stored numbers.
  Index checksum = no_checksum;
  /// In a series, the offset of the first frame's checksum.
  Index frame_checksums = no_checksum;
  /// Why it cannot be loaded, with the fix, if its elements are not numbers.
  std::string refusal{};

  // As in ArrayInfo.
  std::vector<std::string> dimensions{};
  int time_dimension = -1;
  std::vector<std::string> columns{};
  std::vector<FileAttribute> attributes{};
  bool is_coordinate = false;

  [[nodiscard]] bool has_checksum() const { return checksum != no_checksum || frame_checksums != no_checksum; }
  /// The shape with the dimension that runs fastest in the file last.
  [[nodiscard]] std::vector<Index> stored_shape() const {
    return is_fortran_order ? std::vector(shape.rbegin(), shape.rend()) : shape;
  }
};

struct FileContents {
  FileFormat format = FileFormat::automatic;
  Index file_bytes = 0;
  std::vector<Dataset> datasets{};
  std::vector<FileAttribute> attributes{};
};

/// The datasets that a listing has to cover. Without names, it covers them all, and the file's attributes.
struct Wanted {
  std::set<std::string> names{};

  [[nodiscard]] bool is_everything() const { return names.empty(); }
  [[nodiscard]] bool has(const std::string& name) const { return names.empty() || names.contains(name); }
};

/// A range for each dimension of a stored shape, which may have more of them than an array.
using FileBox = std::vector<Range>;

/// Reads a box of a dataset in the file's order and number type. Failures throw their cause.
using BoxReader = std::function<void(const FileBox& cells, std::byte* numbers)>;

/// A file that a format's library has open. It gives a reader for any of its scattered datasets.
using DatasetOpener = std::function<BoxReader(const Dataset&)>;

template <class Visit>
void for_each_field(Packing& packing, Visit& visit) {
  visit(packing.missing_integers, packing.missing_floats, packing.valid_range, packing.is_range_unpacked,
        packing.float_bytes, packing.scale, packing.offset);
}

template <class Visit>
void for_each_field(Dataset& dataset, Visit& visit) {
  visit(dataset.name, dataset.shape, dataset.number.kind, dataset.number.bytes, dataset.number.is_big_endian,
        dataset.is_fortran_order, dataset.offset, dataset.frame_stride, dataset.reader, dataset.position, dataset.chunk,
        dataset.is_encoded, dataset.packing, dataset.checksum, dataset.frame_checksums, dataset.refusal,
        dataset.dimensions, dataset.time_dimension, dataset.columns, dataset.attributes, dataset.is_coordinate);
}

template <class Visit>
void for_each_field(FileContents& contents, Visit& visit) {
  visit(contents.format, contents.file_bytes, contents.datasets, contents.attributes);
}

}  // namespace parterre::detail

namespace parterre {

template <class Visit>
void for_each_field(FileAttribute& attribute, Visit& visit) {
  visit(attribute.name, attribute.value);
}

}  // namespace parterre
