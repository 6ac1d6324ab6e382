#include "core/io/formats/npy.hpp"

#include <parterre/choices.hpp>

namespace parterre::detail {
namespace {

constexpr std::size_t npy_alignment = 64;

/// Reads the Python literal of a header.
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view text) : rest_(text) {}

  Dataset read() {
    Dataset dataset;
    unsigned seen = 0;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (comes("[")) return {.refusal = "holds records; save each field as an array of its own"};
        read_type(dataset);
        seen |= 1;
      } else if (key == "fortran_order") {
        dataset.is_fortran_order = take("True");
        if (!dataset.is_fortran_order) expect("False");
        seen |= 2;
      } else if (key == "shape") {
        dataset.shape = shape();
        seen |= 4;
      } else {
        refuse("an unknown key");
      }
      if (!take(",") && !comes("}")) refuse("no comma after a value");
    }
    if (seen != 7) refuse("not all of descr, fortran_order and shape");
    return dataset;
  }

 private:
  [[noreturn]] static void refuse(std::string_view flaw) {
    misuse("its .npy header is damaged: it has ", flaw, "; write the file again");
  }

  bool comes(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!comes(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(concat("no ", token, " where one belongs"));
  }

  std::string_view quoted() {
    const std::size_t end = comes("'") || comes("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) refuse("no quoted text where one belongs");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_type(Dataset& dataset) {
    std::string text(quoted().substr(0, 20));
    dataset.number = parse_dtype(text);
    if (dataset.number.kind != 0) return;
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    dataset.refusal =
        concat("has elements of the type \"", text,
               "\"; save bool, integers, or floating-point or complex numbers of at most double precision");
  }

  std::vector<Index> shape() {
    std::vector<Index> extents;
    expect("(");
    while (!take(")")) {
      const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      const auto extent = parse_integer<Index>(digits);
      if (!extent || extents.size() == 64) refuse("an impossible shape");
      extents.push_back(*extent);
      rest_.remove_prefix(digits.size());
      take("L");  // as Python 2 wrote it
      if (!take(",") && !comes(")")) refuse("an impossible shape");
    }
    return extents;
  }

  std::string_view rest_;
};

[[noreturn]] void refuse_cut_header() { misuse("it is truncated within its header; copy or write it again"); }

void check_holds_data(const Dataset& dataset, Index file_bytes) {
  Index bytes = std::ranges::count(dataset.shape, 0) > 0 ? 0 : dataset.number.bytes;
  for (const Index extent : dataset.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      misuse("its header claims the shape ", join(dataset.shape, "x"), ", which no file can hold; write it again");
  }
  if (bytes > file_bytes - dataset.offset) {
    misuse("it is truncated: its header claims ", dataset.shape.empty() ? "1" : join(dataset.shape, "x"), ' ',
           describe(dataset.number), ", or ", bytes, " bytes, but only ", file_bytes - dataset.offset,
           " follow; copy or write it again");
  }
}

}  // namespace

std::string npy_header(const std::string& dtype, std::span<const Index> shape) {
  std::string text = concat("{'descr': '", dtype, "', 'fortran_order': False, 'shape': (", join(shape, ", "),
                            shape.size() == 1 ? "," : "", "), }");
  const std::size_t before = npy_magic.size() + 4;
  text.resize(round_up(before + text.size() + 1, npy_alignment) - before - 1, ' ');
  text += '\n';
  return concat(npy_magic, '\1', '\0', static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256),
                text);
}

Index npy_header_bytes(std::string_view start) {
  const auto byte_at = [&](std::size_t at) -> Index {
    if (at >= start.size()) refuse_cut_header();
    return static_cast<unsigned char>(start[at]);
  };
  const Index version = byte_at(6);
  if (version < 1 || version > 3 || byte_at(7) != 0)
    misuse("it has .npy version ", version, '.', byte_at(7), "; save it as version 1.0, 2.0 or 3.0");
  const Index first = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = first - 1; at >= 8; --at) length = 256 * length + byte_at(at);
  if (first + length > max_npy_header_bytes)
    misuse("its .npy header is damaged: it claims to take ", length, " bytes; write the file again");
  return first + length;
}

Dataset parse_npy_header(std::string_view start, Index file_bytes) {
  const Index end = npy_header_bytes(start);
  if (end > std::ssize(start)) refuse_cut_header();
  Dataset dataset = HeaderReader(start.substr(0, end).substr(start[6] == 1 ? 10 : 12)).read();
  dataset.offset = end;
  if (dataset.number.kind != 0) check_holds_data(dataset, file_bytes);
  return dataset;
}

}  // namespace parterre::detail
