// What a file holds, as a program sees it.
#include "core/array/array_state.hpp"
#include "core/io/attributes.hpp"
#include "core/io/contents.hpp"
#include "core/io/file_names.hpp"
#include "util/fingerprint.hpp"

namespace parterre {
namespace detail {
namespace {

template <class Named>
std::string list_names_of(const std::vector<Named>& all) {
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Named::name);
  return list_names(names);
}

/// The arrays that a user may mean without naming one.
std::vector<const ArrayInfo*> main_arrays(const std::vector<ArrayInfo>& arrays) {
  std::vector<const ArrayInfo*> found;
  for (const ArrayInfo& each : arrays) {
    const bool is_single = std::ranges::all_of(each.extents, [](Index extent) { return extent == 1; });
    if (!each.is_coordinate && !each.dtype.empty() && !is_single) found.push_back(&each);
  }
  return found;
}

}  // namespace

std::string list_names(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  if (names.empty()) return "none";
  return concat('"', join(std::span(names).first(std::min(names.size(), most)), R"(", ")"), '"',
                names.size() > most ? ", ..." : "");
}

FileInfo to_info(const std::string& path, const FileContents& contents) {
  FileInfo info{path, contents.format, {}, contents.attributes};
  for (const Dataset& each : contents.datasets) {
    const int unpacked = each.packing.float_bytes;
    info.arrays.push_back({each.name, each.shape, to_dtype(unpacked > 0 ? FileNumber{'f', unpacked} : each.number),
                           each.dimensions, each.time_dimension < 0 ? std::nullopt : std::optional(each.time_dimension),
                           each.columns, each.attributes, each.is_coordinate, each.has_checksum()});
  }
  return info;
}

}  // namespace detail

const ArrayInfo& FileInfo::array(std::string_view name) const {
  if (name.empty() && arrays.size() == 1) return arrays.front();
  if (name.empty()) {
    if (const auto main = detail::main_arrays(arrays); main.size() == 1) return *main.front();
  }
  if (name.starts_with('/')) name.remove_prefix(1);
  const auto found = std::ranges::find(arrays, name, &ArrayInfo::name);
  if (found != arrays.end()) return *found;
  if (!detail::holds_names(format) && format != FileFormat::matlab) {
    detail::misuse('"', path, "\" has no array \"", name, "\", as a file of ", detail::name_of(format),
                   " has no names; leave out the name");
  }
  detail::misuse('"', path, "\" has ",
                 name.empty() ? "not exactly one array" : detail::concat("no array \"", name, '"'),
                 "; name one of those that it has: ", detail::list_names_of(arrays));
}

detail::Dims<Index> FileInfo::checked_shape(std::string_view name, int dimensions, bool of_frame) const {
  const ArrayInfo& found = array(name);
  std::vector<Index> shape = found.extents;
  if (of_frame && !shape.empty()) shape.erase(shape.begin() + found.time_dimension.value_or(0));
  while (std::ssize(shape) > dimensions && std::ranges::count(shape, 1) > 0) shape.erase(std::ranges::find(shape, 1));
  if (std::ssize(shape) != dimensions) {
    detail::misuse("the array in \"", path, "\" has the shape (", detail::join(found.extents, ", "),
                   "); give one with ", detail::counted(dimensions, "dimension"), of_frame ? " in a frame" : "",
                   found.time_dimension && !of_frame ? ", or ask for its frame_extents" : "");
  }
  return {shape.data(), shape.data() + dimensions};
}

bool FileInfo::has_attribute(std::string_view name) const {
  return detail::find_attribute(attributes, name) != nullptr;
}

FileAttribute FileInfo::converted(const FileAttribute& like) const {
  const FileAttribute* const found = detail::find_attribute(attributes, like.name);
  if (found == nullptr)
    detail::misuse('"', path, "\" has no attribute \"", like.name, "\"; it has ", detail::list_names_of(attributes));
  if (found->value.index() == like.value.index()) return *found;
  const auto* const integer = std::get_if<Index>(&found->value);
  if (integer != nullptr && std::holds_alternative<double>(like.value))
    return {like.name, static_cast<double>(*integer)};
  if (integer != nullptr && std::holds_alternative<std::vector<Index>>(like.value))
    return {like.name, std::vector{*integer}};
  if (!std::holds_alternative<std::string>(found->value) && std::holds_alternative<std::vector<double>>(like.value)) {
    const std::vector<long double> numbers = detail::number_attribute(attributes, like.name);
    return {like.name, std::vector<double>(numbers.begin(), numbers.end())};
  }
  constexpr std::array types{"pt::Index", "double", "std::string", "std::vector<pt::Index>", "std::vector<double>"};
  detail::misuse("the attribute \"", like.name, "\" of \"", path, "\" is no ", types.at(like.value.index()),
                 "; read it as a ", types.at(found->value.index()));
}

FileInfo file_info(const Nodes& nodes, const std::string& path) {
  return detail::file_info_on(*state_of(nodes).group, path);
}

FileInfo detail::file_info_on(Group& group, const std::string& path) {
  group.check_member("file_info");
  group.agree("arguments to file_info", [&] { return detail::hash_of(path); });
  const detail::FileContents contents = read_contents(group, path, FileFormat::automatic);
  if (contents.format == FileFormat::raw)
    detail::misuse('"', path,
                   "\" is a raw file, which does not tell its shape; use a format with a header, such as .npy");
  return to_info(path, contents);
}

}  // namespace parterre
