// Arrays of numbers in files. An operand is an Array, an ArraySection or a ComponentArray, whose component is the last
// axis, of any distribution. Every call is collective, gives no rank more than a piece of the data, and throws the same
// error on all ranks.
#pragma once

#include <optional>
#include <parterre/core/array.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace parterre {

/// How a file stores arrays.
enum class FileFormat : std::uint8_t {
  automatic,  ///< For load, by a file's content. For save, by its extension, or else by the options.
  npy,        ///< NumPy's: one array.
  raw,        ///< The numbers alone.
  hdf5,       ///< Named arrays and attributes. MATLAB's version 7.3 is such a file.
  netcdf,     ///< The same with named dimensions. save writes classic NetCDF, unless only NetCDF-4 holds the arrays.
  netcdf4,    ///< NetCDF-4. load takes this and `netcdf` for either kind.
  npz,        ///< NumPy's archive of named arrays.
  csv,        ///< One table of numbers, as text.
  matlab,     ///< MATLAB's versions 4 to 7, which only load takes.
};

/// Whether this build reads and writes HDF5.
bool has_hdf5();

/// Whether this build has the library that a format needs, if it needs one.
bool has_format(FileFormat format);

/// A small value that a file keeps beside its arrays, such as `{"step", 100}`.
struct FileAttribute {
  std::string name;  ///< Unique within the file, or within its array.
  std::variant<Index, double, std::string, std::vector<Index>, std::vector<double>>
      value;  ///< A number, a text or a list of numbers.

  /// Whether the names and the values are equal.
  bool operator==(const FileAttribute&) const = default;
};

/// A dimension of a NetCDF file, such as `{"lat", latitudes, "degrees_north"}`.
struct FileDimension {
  /// Unique within the file.
  std::string name;
  /// The position of each cell along it. If there are none, the file has no coordinate variable for it.
  std::vector<double> coordinates{};
  /// Of the coordinates.
  std::string units{};
};

/// What a file says about one array. A format that has no room for these leaves them out.
struct ArrayDescription {
  /// For NetCDF: a name for each dimension. The default is the file's dimensions, if they fit the array.
  std::vector<std::string> dimensions{};
  /// For NetCDF and HDF5, such as "m s-1".
  std::string units{};
  /// For NetCDF and HDF5, such as `{"long_name", "eastward wind"}`.
  std::vector<FileAttribute> attributes{};
};

/// How save writes a file. Attributes, dimensions and descriptions are those of the first node.
struct SaveOptions {
  /// The format to write.
  FileFormat format = FileFormat::automatic;
  /// For HDF5, NetCDF and .npz.
  std::vector<FileAttribute> attributes{};
  /// For raw files: writes from this byte on, and keeps the other bytes of a file that exists.
  std::optional<Index> offset{};
  /// For NetCDF, in the order of the indices. The default is z, y and x, without coordinates.
  std::vector<FileDimension> dimensions{};
  /// For NetCDF and HDF5: of each array whose description has none.
  std::string units{};
  /// Keeps the other arrays and attributes of a file that exists.
  bool append = false;
  /// For NetCDF and HDF5: whether each array gets a checksum.
  bool checksums = true;
};

/// How load reads a file.
struct LoadOptions {
  /// The format to expect.
  FileFormat format = FileFormat::automatic;
  /// For a raw file: the byte at which the numbers start. Without it, they must fill the file.
  std::optional<Index> offset{};
  /// For a raw file: in NumPy's notation, such as ">f4". The default is the array's type, in this machine's byte order.
  std::string dtype{};
  /// For a raw file: the first index runs fastest.
  bool fortran_order = false;
  /// Reads one time of a series: this index of the time dimension, or else of the first. The last one is -1.
  std::optional<Index> frame{};
  /// The value for cells that the file marks as missing. Without it they become NaN, and integers refuse them.
  std::optional<double> missing{};
  /// For a table with a header: the columns to read, by name. The default is all of them.
  std::vector<std::string> columns{};
  /// For NetCDF: whether packed and missing values are decoded, by the CF conventions.
  bool decode = true;
  /// Whether checksums are verified.
  bool verify = true;
};

/// An array in a file.
struct ArrayInfo {
  /// Empty in an .npy file or a table.
  std::string name;
  /// The number of elements in each dimension.
  std::vector<Index> extents;
  /// Of the values as load decodes them, in NumPy's notation; empty if the elements are not numbers.
  std::string dtype;
  /// In NetCDF, the name of each dimension.
  std::vector<std::string> dimensions{};
  /// In NetCDF, the dimension along which the frames of a series lie, if there is one.
  std::optional<int> time_dimension{};
  /// In a table with a header, the name of each column.
  std::vector<std::string> columns{};
  /// In NetCDF and HDF5, its own attributes, such as "units".
  std::vector<FileAttribute> attributes{};
  /// Whether it only describes other arrays, as coordinates and their bounds do.
  bool is_coordinate = false;
  /// Whether the file has a checksum for it.
  bool has_checksum = false;
};

/// What a file holds. Nothing here is collective, and the lookups throw if they find nothing that suits.
struct FileInfo {
  std::string path;                           ///< As given to file_info.
  FileFormat format = FileFormat::automatic;  ///< The format that was found.
  std::vector<ArrayInfo> arrays{};            ///< One for an .npy file or a table, and else any number.
  std::vector<FileAttribute> attributes{};    ///< Those of the whole file.

  /// The array of this name. Without a name, the only one apart from coordinates, texts and single numbers.
  [[nodiscard]] const ArrayInfo& array(std::string_view name = {}) const;

  /// That array's shape, for a Template. If it has more than N dimensions, those of length 1 are left out, from the
  /// first on.
  template <int N>
  [[nodiscard]] Point<N> extents(std::string_view name = {}) const {
    return detail::to_point<N>(checked_shape(name, N, false));
  }

  /// The same for one frame of it, as LoadOptions::frame chooses.
  template <int N>
  [[nodiscard]] Point<N> frame_extents(std::string_view name = {}) const {
    return detail::to_point<N>(checked_shape(name, N, true));
  }

  /// Whether there is an attribute of this name.
  [[nodiscard]] bool has_attribute(std::string_view name) const;

  /// The value of an attribute. `T` is one of a FileAttribute's types. Integers also serve as doubles, and a number as
  /// a list of one.
  template <class T>
  [[nodiscard]] T attribute(std::string_view name) const {
    return std::get<T>(converted({std::string(name), T{}}).value);
  }

 private:
  [[nodiscard]] detail::Dims<Index> checked_shape(std::string_view name, int dimensions, bool of_frame) const;
  [[nodiscard]] FileAttribute converted(const FileAttribute& like) const;
};

namespace detail {

struct NamedSection {
  std::string name;
  ErasedSection cells;
  ArrayDescription description{};
};

template <class Cells>
constexpr void check_storable() {
  static_assert(is_number<CellType<Cells>>, "a file holds numbers: use a ComponentArray");
}

}  // namespace detail

/// Cells to write, and their name in the file: `{"pressure", p}`, or `{"pressure", p, {.units = "Pa"}}`.
class SavedArray {
 public:
  /// From an Array or an ArraySection of numbers.
  template <detail::Distributed Cells>
  SavedArray(std::string name, const Cells& cells, ArrayDescription description = {})
      : named_{std::move(name), detail::readable(cells), std::move(description)} {
    detail::check_storable<Cells>();
  }

  /// Internal.
  friend const detail::NamedSection& erased(const SavedArray& array) { return array.named_; }

 private:
  detail::NamedSection named_;
};

/// Cells to fill, and their name in the file.
class LoadedArray {
 public:
  /// From an Array or an ArraySection of numbers.
  template <detail::Distributed Cells>
  LoadedArray(std::string name, Cells&& cells) : named_{std::move(name), detail::writable(cells)} {
    detail::check_storable<Cells>();
  }

  /// Internal.
  friend const detail::NamedSection& erased(const LoadedArray& array) { return array.named_; }

 private:
  detail::NamedSection named_;
};

namespace detail {

/// An empty name stands for the array's own, or for the only one in the file.
void save(const std::string& path, std::span<const NamedSection> arrays, const SaveOptions& options);
void load(const std::string& path, std::span<const NamedSection> arrays, const LoadOptions& options);

}  // namespace detail

/// Collective. Writes an Array or an ArraySection, after earlier work on the queue. The file's bytes do not depend on
/// the ranks. It is written beside `path` and then renamed, so a failure leaves what was there whole.
template <detail::Distributed Cells>
void save(const std::string& path, const Cells& cells, const SaveOptions& options = {}) {
  detail::save(path, std::array{erased(SavedArray("", cells))}, options);
}

/// Collective. The same for several arrays, as HDF5, NetCDF or .npz.
void save(const std::string& path, const std::vector<SavedArray>& arrays, const SaveOptions& options = {});

/// Collective. Fills an Array or an ArraySection from a file, after earlier work on the queue. The shapes must match,
/// apart from dimensions of length 1, and the cells must hold the file's values exactly; otherwise no cell changes.
/// Shadows are not changed. Of several arrays in a file, this takes the one with the Array's name.
template <detail::Distributed Cells>
void load(const std::string& path, Cells&& cells, const LoadOptions& options = {}) {
  detail::load(path, std::array{erased(LoadedArray("", cells))}, options);
}

/// Collective. The same for several named arrays. All are checked before any changes.
void load(const std::string& path, const std::vector<LoadedArray>& arrays, const LoadOptions& options = {});

/// Collective. Tells what a file holds, in any format but raw.
[[nodiscard]] FileInfo file_info(const Nodes& nodes, const std::string& path);

}  // namespace parterre
