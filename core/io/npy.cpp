#include "core/io/npy.hpp"

#include <bit>
#include <parterre/message.hpp>

#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view npy_start{"\x93NUMPY\x01\x00", 8};
constexpr std::size_t npy_alignment = 64;

char kind_letter(Number type) {
  if (type == Number::boolean) return 'b';
  if (is_complex(type)) return 'c';
  if (is_floating(type)) return 'f';
  return is_signed_integer(type) ? 'i' : 'u';
}

}  // namespace

std::string npy_header(Number type, const Dims<Index>& shape) {
  const Index bytes = traits_of(type).bytes;
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  std::string text =
      concat("{'descr': '", bytes == 1 ? '|' : order, kind_letter(type), bytes, "', 'fortran_order': False, 'shape': (",
             join(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  const std::size_t before = npy_start.size() + 2;
  text.resize(round_up(before + text.size() + 1, npy_alignment) - before - 1, ' ');
  text += '\n';
  return concat(npy_start, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256), text);
}

}  // namespace parterre::detail
