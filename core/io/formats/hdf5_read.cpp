#include <parterre/message.hpp>

#include "comm/file.hpp"
#include "core/io/attributes.hpp"
#include "core/io/checksum.hpp"
#include "core/io/formats/cf_conventions.hpp"
#include "core/io/formats/hdf5.hpp"
#include "core/io/formats/hdf5_objects.hpp"

namespace parterre::detail {
namespace {

/// If the program has the file open too, HDF5 demands the same settings for locks.
Hdf5Object open_to_read(const std::string& path) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, without_locks());
  return file >= 0 ? file : H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
}

std::vector<Index> extents_of_space(const Hdf5Object& space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::vector<hsize_t> extents(succeeded(H5Sget_simple_extent_ndims(space)));
  succeeded(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.end()};
}

FileNumber number_of_type(const Hdf5Object& type) {
  for (const char order : {'<', '>'}) {
    for (const char kind : {'f', 'i', 'u', 'c', 'b'}) {
      const FileNumber number = parse_dtype(concat(order, kind, H5Tget_size(type)));
      if (number.kind != 0 && H5Tequal(type, make_type(number)) > 0) return number;
      if (number.kind == 'c' && H5Tequal(type, make_type(number, true)) > 0) return number;
    }
  }
  return {};
}

std::string read_text(const Hdf5Object& attribute, const Hdf5Object& type) {
  if (H5Tis_variable_str(type) <= 0) {
    std::string padded(H5Tget_size(type), '\0');
    succeeded(H5Aread(attribute, type, padded.data()));
    if (H5Tget_strpad(type) == H5T_STR_SPACEPAD) padded.erase(padded.find_last_not_of(' ') + 1);
    return padded.substr(0, padded.find('\0'));
  }
  char* letters = nullptr;
  succeeded(H5Aread(attribute, type, static_cast<void*>(&letters)));
  std::string text = letters != nullptr ? letters : "";
  H5free_memory(letters);
  return text;
}

void add_attribute(std::vector<FileAttribute>& all, const Hdf5Object& owner, const std::string& name) {
  constexpr Index most_entries = Index{1} << 24;
  const Hdf5Object attribute = H5Aopen(owner, name.c_str(), H5P_DEFAULT);
  const Hdf5Object type = H5Aget_type(attribute);
  const std::vector<Index> shape = extents_of_space(H5Aget_space(attribute));
  if (shape.size() > 1 || (!shape.empty() && (shape[0] < 0 || shape[0] > most_entries))) return;
  const auto add_numbers = [&]<class T>(std::vector<T> list, hid_t wanted) {
    list.resize(shape.empty() ? 1 : shape[0]);
    if (!list.empty()) succeeded(H5Aread(attribute, wanted, list.data()));
    all.push_back(shape.empty() ? FileAttribute{name, list[0]} : FileAttribute{name, list});
  };
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_INTEGER || kind == H5T_ENUM) add_numbers(std::vector<Index>(), H5T_NATIVE_INT64);
  if (kind == H5T_FLOAT) add_numbers(std::vector<double>(), H5T_NATIVE_DOUBLE);
  if (kind == H5T_STRING && (shape.empty() || shape[0] == 1)) all.push_back({name, read_text(attribute, type)});
}

template <class Info>
herr_t collect_name(hid_t /*place*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

/// Those that a FileAttribute can hold.
std::vector<FileAttribute> read_attributes(const Hdf5Object& owner) {
  std::vector<std::string> names;
  succeeded(H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5A_info_t>, &names));
  std::vector<FileAttribute> attributes;
  for (const std::string& name : names) add_attribute(attributes, owner, name);
  return attributes;
}

bool has_any_attribute(const Hdf5Object& owner, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&](const char* name) { return H5Aexists(owner, name) > 0; });
}

std::string file_name_of(hid_t object) {
  std::string name(succeeded(H5Fget_name(object, nullptr, 0)), '\0');
  H5Fget_name(object, name.data(), name.size() + 1);
  return name;
}

class Hdf5Lister {
 public:
  explicit Hdf5Lister(const std::string& path) : file_(open_to_read(path)) {
    // MATLAB and Julia name themselves in a block before HDF5's own.
    const std::string start = InputFile(path).text(0, 32);
    is_column_major_ = start.starts_with("MATLAB 7.3") || start.starts_with("HDF5-based Julia Data") ||
                       start.starts_with("Julia data file");
    if (has_any_attribute(file_, {"_NCProperties", "_nc3_strict"})) contents_.format = FileFormat::netcdf4;
  }

  FileContents list(const Wanted& wanted) {
    std::vector<std::string> names(wanted.names.begin(), wanted.names.end());
    if (wanted.is_everything()) {
      contents_.attributes = read_attributes(file_);
      succeeded(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect_name<H5L_info_t>, &names));
    }
    for (const std::string& name : names) {
      // A link may dangle.
      if (name.empty() || H5Oexists_by_name(file_, name.c_str(), H5P_DEFAULT) <= 0) continue;
      const Hdf5Object object = H5Oopen(file_, name.c_str(), H5P_DEFAULT);
      if (H5Iget_type(object) == H5I_DATASET) contents_.datasets.push_back(describe_dataset(object, name));
    }
    if (contents_.format == FileFormat::netcdf4) mark_coordinates(contents_);
    return std::move(contents_);
  }

 private:
  Dataset describe_dataset(const Hdf5Object& object, const std::string& name) {
    Dataset dataset{name, extents_of_space(H5Dget_space(object)), number_of_type(H5Dget_type(object))};
    dataset.attributes = read_attributes(object);
    find_storage(dataset, object);
    dataset.is_coordinate =
        text_attribute(dataset.attributes, "CLASS") == "DIMENSION_SCALE" || name.starts_with("#refs#/");
    take_checksum(dataset, false);
    follow_column_major_writers(dataset);

    if (has_any_attribute(object, {"_Netcdf4Dimid", "_Netcdf4Coordinates"})) contents_.format = FileFormat::netcdf4;
    // Early NetCDF-4 files show only by their dimensions.
    const bool is_early_netcdf =
        has_any_attribute(object, {"DIMENSION_LIST"}) &&
        has_any_attribute(object, {"scale_factor", "add_offset", "_FillValue", "missing_value"});
    if (contents_.format == FileFormat::netcdf4 || is_early_netcdf) {
      follow_type_conventions(dataset);
      find_packing(dataset, [&](const char* attribute) {
        return H5Tget_size(Hdf5Object(H5Aget_type(Hdf5Object(H5Aopen(object, attribute, H5P_DEFAULT))))) == 4;
      });
    }
    return dataset;
  }

  void find_storage(Dataset& dataset, const Hdf5Object& object) const {
    const Hdf5Object creation = H5Dget_create_plist(object);
    // A link may lead to another file, where an offset means nothing.
    const bool is_stored = H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                           H5Dget_storage_size(object) > 0 && file_name_of(object) == file_name_of(file_);
    dataset.offset = is_stored ? static_cast<Index>(H5Dget_offset(object)) : scattered;
    dataset.reader = FileFormat::hdf5;
    dataset.is_encoded = !is_stored;
    if (H5Pget_layout(creation) == H5D_CHUNKED) {
      std::vector<hsize_t> chunk(dataset.shape.size());
      succeeded(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
      dataset.chunk.assign(chunk.begin(), chunk.end());
    }
  }

  /// MATLAB, Octave and Julia store an array with its dimensions in reverse.
  void follow_column_major_writers(Dataset& dataset) const {
    const std::string matlab_class = text_attribute(dataset.attributes, "MATLAB_class");
    const std::string group = dataset.name.substr(0, dataset.name.rfind('/') + 1) + '.';
    if (!is_column_major_ && matlab_class.empty() &&
        H5Aexists_by_name(file_, group.c_str(), "OCTAVE_NEW_FORMAT", H5P_DEFAULT) <= 0)
      return;
    dataset.is_fortran_order = true;
    std::ranges::reverse(dataset.shape);
    if (matlab_class == "logical" && dataset.number.bytes == 1) dataset.number.kind = 'b';
    // An empty array holds its shape, and an object a reference.
    if (matlab_class == "char" || find_attribute(dataset.attributes, "MATLAB_empty") != nullptr ||
        (find_attribute(dataset.attributes, "MATLAB_object_decode") != nullptr))
      dataset.number = {};
  }

  Hdf5Object file_;
  FileContents contents_{FileFormat::hdf5};
  bool is_column_major_ = false;
};

/// Throws if a filter that the dataset needs is not installed.
void check_filters(const Hdf5Object& dataset) {
  const Hdf5Object creation = H5Dget_create_plist(dataset);
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (filter >= 0 && H5Zfilter_avail(filter) <= 0) refuse_filter(filter, name.data());
  }
}

void read_hyperslab(const Hdf5Object& dataset, const FileBox& cells, std::byte* numbers) {
  const Hdf5Object stored = H5Dget_space(dataset);
  std::vector<hsize_t> first;
  std::vector<hsize_t> extents;
  for (const Range& range : cells) {
    first.push_back(range.begin);
    extents.push_back(range.count());
  }
  if (H5Sget_simple_extent_type(stored) == H5S_SIMPLE)
    succeeded(H5Sselect_hyperslab(stored, H5S_SELECT_SET, first.data(), nullptr, extents.data(), nullptr));
  succeeded(H5Dread(dataset, Hdf5Object(H5Dget_type(dataset)), make_space({extents.begin(), extents.end()}), stored,
                    H5P_DEFAULT, numbers));
}

}  // namespace

FileContents list_hdf5(const std::string& path, const Wanted& wanted) {
  const QuietErrors quiet;
  return Hdf5Lister(path).list(wanted);
}

DatasetOpener open_hdf5(const std::string& path) {
  const QuietErrors while_opening;
  return [file = std::make_shared<Hdf5Object>(open_to_read(path))](const Dataset& wanted) -> BoxReader {
    const QuietErrors while_finding;
    const auto dataset = std::make_shared<Hdf5Object>(H5Dopen2(*file, wanted.name.c_str(), H5P_DEFAULT));
    return [dataset](const FileBox& cells, std::byte* numbers) {
      const QuietErrors quiet;
      try {
        read_hyperslab(*dataset, cells, numbers);
      } catch (const Error&) {
        check_filters(*dataset);
        throw;
      }
    };
  };
}

}  // namespace parterre::detail
