#include "core/io/formats/npz.hpp"

#include <zip.h>

#include <cstring>
#include <ctime>
#include <map>
#include <parterre/message.hpp>

#include "core/io/checksum.hpp"
#include "core/io/conversion.hpp"
#include "core/io/file_box.hpp"
#include "core/io/formats/npy.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view attribute_folder = "attributes/";
constexpr std::string_view member_ending = ".npy";
constexpr Index max_attribute_bytes = Index{1} << 24;

[[noreturn]] void throw_zip_error(zip_error_t* error) {
  fail(Error::Kind::failure, "libzip reports \"", zip_error_strerror(error), "\"; copy or write the file again");
}

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipArchive open_zip(const std::string& path, int flags) {
  int code = 0;
  ZipArchive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) misuse("it is a zip archive that is truncated or damaged; copy or write it again");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
  throw_zip_error(&error);
}

/// Reads a member from front to back.
class ZipMember {
 public:
  ZipMember(zip_t* archive, Index index) : file_(zip_fopen_index(archive, index, 0), zip_fclose) {
    if (!file_ || zip_stat_index(archive, index, 0, &about) != 0) throw_zip_error(zip_get_error(archive));
  }

  void read(std::byte* bytes, Index count) {
    const zip_int64_t found = zip_fread(file_.get(), bytes, count);
    if (found < 0) throw_zip_error(zip_file_get_error(file_.get()));
    if (found < count) misuse("an array in it is truncated; copy or write it again");
    at_ += count;
  }

  /// Fewer bytes where the member ends.
  std::string text(Index count) {
    std::string bytes(std::clamp<Index>(size() - at_, 0, count), '\0');
    read(reinterpret_cast<std::byte*>(bytes.data()), std::ssize(bytes));
    return bytes;
  }

  void skip_to(Index offset) {
    if (offset > at_ && !is_compressed() && zip_fseek(file_.get(), offset, SEEK_SET) == 0) at_ = offset;
    while (at_ < std::min(offset, size())) text(std::min<Index>(offset - at_, 1 << 20));
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(about.size); }
  [[nodiscard]] bool is_compressed() const { return about.comp_method != ZIP_CM_STORE; }

  /// Reads up to the first number.
  std::string header() {
    std::string start = text(12);
    if (!start.starts_with(npy_magic)) misuse("its member \"", about.name, "\" is no .npy file; write it again");
    const Index length = npy_header_bytes(start);
    return start + text(std::max<Index>(length - 12, 0));
  }

  zip_stat_t about{};

 private:
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  Index at_ = 0;
};

Dataset describe_member(ZipMember& member, const std::string& header) {
  Dataset dataset = parse_npy_header(header, member.size());
  // The archive's CRC-32 covers the header too.
  const Index rest = member.size() - dataset.offset;
  if (dataset.number.kind != 0 && rest != element_count(dataset.shape) * dataset.number.bytes)
    misuse("its member \"", member.about.name, "\" is longer than its header says; copy or write it again");
  dataset.checksum = member.about.crc ^ checksum_part(std::as_bytes(std::span(header)), rest);
  dataset.offset = scattered;
  dataset.reader = FileFormat::npz;
  dataset.is_encoded = member.is_compressed();
  return dataset;
}

/// Nothing unless the member is of a kind that pack_npz writes.
std::optional<FileAttribute> read_npz_attribute(ZipMember& member, const std::string& header, const Dataset& dataset,
                                                const std::string& name) {
  const bool is_text = dataset.shape.empty() && header.find("'|S") != std::string::npos;
  const bool is_numeric = dataset.number.bytes == 8 && (dataset.number.kind == 'i' || dataset.number.kind == 'f');
  if ((!is_text && !is_numeric) || dataset.shape.size() > 1 || member.size() > max_attribute_bytes) return std::nullopt;
  const std::string bytes = member.text(max_attribute_bytes);
  if (checksum_part(std::as_bytes(std::span<const char>(header + bytes)), 0) != member.about.crc)
    fail(Error::Kind::failure, "its attribute \"", name, "\" does not match its checksum; use a sound copy");
  if (is_text) return FileAttribute{name, bytes.substr(0, bytes.find('\0'))};
  const auto numbers = [&]<class T>(std::vector<T> list) {
    list.resize(element_count(dataset.shape));
    std::copy_n(bytes.data(), list.size() * sizeof(T), reinterpret_cast<char*>(list.data()));
    swap_byte_order(reinterpret_cast<std::byte*>(list.data()), std::ssize(list), dataset.number);
    return dataset.shape.empty() ? FileAttribute{name, list[0]} : FileAttribute{name, list};
  };
  return dataset.number.kind == 'i' ? numbers(std::vector<Index>()) : numbers(std::vector<double>());
}

std::string attribute_as_npy(const FileAttribute& attribute) {
  const auto encode = []<class T>(const T& value) {
    const auto numbers = [](auto list, const std::vector<Index>& shape) {
      const FileNumber number{std::is_integral_v<typename decltype(list)::value_type> ? 'i' : 'f', 8};
      return npy_header(to_dtype(number), shape) +
             std::string(reinterpret_cast<const char*>(list.data()), list.size_bytes());
    };
    if constexpr (std::is_same_v<T, std::string>) {
      return npy_header(concat("|S", value.size() + 1), {}) + value + '\0';
    } else if constexpr (std::is_arithmetic_v<T>) {
      return numbers(std::span(&value, 1), {});
    } else {
      return numbers(std::span(value), {std::ssize(value)});
    }
  };
  return std::visit(encode, attribute.value);
}

/// Uncompressed, and with a fixed date, so that equal arrays give equal files.
void add_member(zip_t* archive, const std::string& name, zip_source_t* source) {
  const std::string member = concat(name, member_ending);
  const zip_int64_t index = source == nullptr ? -1 : zip_file_add(archive, member.c_str(), source, ZIP_FL_OVERWRITE);
  if (index < 0) zip_source_free(source);
  std::tm date{};
  date.tm_year = 80;
  date.tm_mday = 2;
  date.tm_isdst = -1;
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_mtime(archive, index, std::mktime(&date), 0) != 0 ||
      zip_file_set_external_attributes(archive, index, 0, ZIP_OPSYS_UNIX, 0100644U << 16) != 0)
    throw_zip_error(zip_get_error(archive));
}

}  // namespace

FileContents list_npz(const std::string& path, const Wanted& wanted) {
  const ZipArchive archive = open_zip(path, ZIP_RDONLY);
  // Of two members with one name, NumPy takes the later.
  std::map<std::string, Index> members;
  for (Index k = 0; k < zip_get_num_entries(archive.get(), 0); ++k) {
    const char* const letters = zip_get_name(archive.get(), k, ZIP_FL_ENC_RAW);
    const std::string name = letters != nullptr ? letters : "";
    if (name.ends_with(member_ending) && !name.starts_with("__MACOSX/"))
      members[name.substr(0, name.size() - member_ending.size())] = k;
  }
  if (members.empty())
    misuse("it is a zip archive without .npy files; unzip it, or if it is a spreadsheet, save it as CSV");

  FileContents contents{FileFormat::npz};
  for (const auto& [name, index] : members) {
    if (!wanted.has(name)) continue;
    ZipMember member(archive.get(), index);
    const std::string header = member.header();
    Dataset dataset = describe_member(member, header);
    dataset.name = name;
    dataset.position = index;
    const auto attribute = wanted.is_everything() && name.starts_with(attribute_folder)
                               ? read_npz_attribute(member, header, dataset, name.substr(attribute_folder.size()))
                               : std::nullopt;
    if (attribute) {
      contents.attributes.push_back(*attribute);
    } else {
      contents.datasets.push_back(std::move(dataset));
    }
  }
  return contents;
}

DatasetOpener open_npz(const std::string& path) {
  return [archive = std::shared_ptr(open_zip(path, ZIP_RDONLY))](const Dataset& dataset) -> BoxReader {
    const auto member = std::make_shared<ZipMember>(archive.get(), dataset.position);
    // A rank's boxes come in the file's order.
    return [archive, member, start = std::ssize(member->header()), shape = dataset.stored_shape(),
            each = dataset.number.bytes](const FileBox& cells, std::byte* numbers) {
      for_each_run(cells, shape, [&](Index first, Index count) {
        member->skip_to(start + first * each);
        member->read(numbers, count * each);
        numbers += count * each;
      });
    };
  };
}

void pack_npz(const std::string& archive, const std::string& members, std::span<const Dataset> datasets,
              std::span<const FileAttribute> attributes) {
  std::vector<std::string> encoded(attributes.size());  // libzip reads them when it closes the archive
  std::ranges::transform(attributes, encoded.begin(), attribute_as_npy);
  ZipArchive zip = open_zip(archive, ZIP_CREATE);
  for (const Dataset& each : datasets) {
    const Index header = std::ssize(npy_header(to_dtype(each.number), each.shape));
    add_member(zip.get(), each.name,
               zip_source_file(zip.get(), members.c_str(), each.offset - header,
                               header + element_count(each.shape) * each.number.bytes));
  }
  for (std::size_t k = 0; k < attributes.size(); ++k) {
    add_member(zip.get(), concat(attribute_folder, attributes[k].name),
               zip_source_buffer(zip.get(), encoded[k].data(), encoded[k].size(), 0));
  }
  if (zip_close(zip.get()) != 0) fail(Error::Kind::failure, zip_strerror(zip.get()));
  std::ignore = zip.release();
}

}  // namespace parterre::detail
