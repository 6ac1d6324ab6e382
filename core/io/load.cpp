#include <map>

#include "comm/agreement.hpp"
#include "core/io/array_reader.hpp"
#include "core/io/contents.hpp"
#include "core/io/file_names.hpp"
#include "core/profile/scope.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// Up to this size, checksums are verified in a pass of their own, before any cell changes.
constexpr Index max_bytes_verified_first = Index{64} << 20;

FileFormat format_to_load(const std::string& path, const LoadOptions& options) {
  if (!options.offset && options.dtype.empty() && !options.fortran_order) return options.format;
  const FileFormat named = format_by_extension(path);
  if (options.format == FileFormat::automatic ? named == FileFormat::npy || named == FileFormat::hdf5
                                              : options.format != FileFormat::raw) {
    misuse("cannot read \"", path, "\": .offset, .dtype and .fortran_order describe raw files; leave them out, as ",
           "the header tells them, or pass .format = pt::FileFormat::raw");
  }
  return FileFormat::raw;
}

Dataset raw_dataset(const ErasedSection& cells, const LoadOptions& options, Index file_bytes) {
  if (options.frame) misuse("a raw file does not tell where its frames are; give .offset instead of .frame");
  const Dims<Index> shape = shape_of(cells);
  const FileNumber number = options.dtype.empty() ? file_number(number_in(cells)) : parse_dtype(options.dtype);
  if (number.kind == 0)
    misuse('"', options.dtype, R"(" is no number type; give .dtype in NumPy's notation, such as "<f4" or ">i2")");
  const Index offset = options.offset.value_or(0);
  if (offset < 0) misuse(".offset is ", offset, "; use 0 or more");
  const Index bytes = product(shape) * number.bytes;
  if (options.offset ? bytes > file_bytes - offset : bytes != file_bytes) {
    misuse("it has ", file_bytes, " bytes, but ", describe_shape(shape), ' ', describe(number), " for ",
           cells.array->label, " take ", bytes, offset > 0 ? concat(" after the first ", offset) : "",
           "; check the shape and .dtype, and give .offset to read a part of a file");
  }
  return {"", {shape.begin(), shape.end()}, number, options.fortran_order, offset};
}

/// The name that the call gives, or else the array's own.
std::string name_to_load(const NamedSection& array) {
  const std::string& name = array.name.empty() ? array.cells.array->name : array.name;
  return name.substr(name.starts_with('/') ? 1 : 0);
}

/// Finds each array's dataset.
class DatasetFinder {
 public:
  DatasetFinder(const std::string& path, const FileContents& contents) : path_(&path), contents_(&contents) {
    for (const Dataset& each : contents.datasets) by_name_.emplace(each.name, &each);
  }

  [[nodiscard]] const Dataset& find(const NamedSection& array) const {
    if (const auto found = by_name_.find(name_to_load(array)); found != by_name_.end()) return *found->second;
    const FileInfo info = to_info(*path_, *contents_);
    const auto dataset_of = [&](const std::string& name) {
      return &contents_->datasets[&info.array(name) - info.arrays.data()];
    };
    try {
      return *dataset_of(array.name);
    } catch (const Error&) {
      return *dataset_of(name_to_load(array));  // throws, and names what was looked for
    }
  }

 private:
  const std::string* path_;
  const FileContents* contents_;
  std::map<std::string_view, const Dataset*> by_name_;
};

std::uint64_t fingerprint_of_options(const LoadOptions& options) {
  return fingerprint_of(static_cast<std::uint64_t>(options.format), options.offset.value_or(-1), hash_of(options.dtype),
                        options.fortran_order ? 1 : 0, options.frame.value_or(std::numeric_limits<Index>::min()),
                        options.missing ? std::bit_cast<std::uint64_t>(*options.missing) + 1 : 0,
                        hash_of(join(options.columns, "\n")), options.decode ? 1 : 0, options.verify ? 1 : 0);
}

void read_arrays(Group& group, const std::string& path, const FileContents& contents, std::span<ArrayReader> readers) {
  std::unique_ptr<OpenFile> file;
  agree(group.communicator(), "files", [&] {
    file = std::make_unique<OpenFile>(path);
    const Index grown = file->bytes.size() - contents.file_bytes;
    if (grown < 0 || (grown > 0 && contents.format != FileFormat::netcdf))  // a series may be growing
      misuse("rank 0 sees another file there; use a shared file system");
    return 0;
  });
  Index bytes = 0;
  for (const ArrayReader& reader : readers) bytes += reader.stored_bytes();
  for (ArrayReader& reader : readers) {
    if (reader.may_be_refused() || (reader.verifies() && bytes <= max_bytes_verified_first))
      reader.read(group, *file, false);
  }
  for (ArrayReader& reader : readers) reader.read(group, *file, true);
}

}  // namespace

void load(const std::string& path, std::span<const NamedSection> arrays, const LoadOptions& options) {
  Group& group = file_group("load", path, arrays, fingerprint_of_options(options));
  const ProfileScope scope(group.context(), "load", [&] { return names_of(arrays); });
  Wanted wanted;
  for (const NamedSection& each : arrays) wanted.names.insert(name_to_load(each));
  const FileContents contents = read_contents(group, path, format_to_load(path, options), wanted);
  const DatasetFinder finder(path, contents);
  std::vector<ArrayReader> readers;
  readers.reserve(arrays.size());
  for (const NamedSection& each : arrays) {
    const bool is_raw = contents.format == FileFormat::raw && each.name.empty();
    const Dataset* const found = is_raw ? nullptr : &finder.find(each);
    while_reading(path, [&] {
      readers.emplace_back(is_raw ? raw_dataset(each.cells, options, contents.file_bytes) : *found, each.cells, options,
                           contents.file_bytes);
    });
  }
  while_reading(path, [&] { read_arrays(group, path, contents, readers); });
  for (const ArrayReader& reader : readers) scope.add_bytes(reader.bytes_read());
}

}  // namespace parterre::detail

void parterre::load(const std::string& path, const std::vector<LoadedArray>& arrays, const LoadOptions& options) {
  detail::load(path, detail::erase_all(arrays), options);
}
