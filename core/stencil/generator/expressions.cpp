#include "core/stencil/generator/expressions.hpp"

#include <bit>
#include <parterre/message.hpp>

#include "core/stencil/generator/code.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

std::string cast_to(Number type, const std::string& value) {
  return fmt::format("({}){}", traits_of(type).device_name, value);
}

std::string as_unsigned(Number type, const std::string& value) {
  return (traits_of(type).bytes == 8 ? "(pt_ulong)" : "(unsigned int)") + value;
}

std::string lower_half(Number type, const std::string& value) {
  return (traits_of(type).bytes == 8 ? "(unsigned int)" : "(unsigned short)") + value;
}

/// Integers are computed as unsigned ones, which wrap around.
std::string infix(Number type, const std::string& a, const char* symbol, const std::string& b) {
  if (is_floating(type)) return fmt::format("{} {} {}", a, symbol, b);
  return cast_to(type, fmt::format("({} {} {})", as_unsigned(type, a), symbol, as_unsigned(type, b)));
}

/// Avoids the two divisors that can trap.
std::string integer_division(Number type, const std::string& a, char symbol, const std::string& b,
                             const std::string& by_minus_one) {
  const std::string guard = is_signed_integer(type) ? fmt::format("{} == -1 ? {} : ", b, by_minus_one) : "";
  return fmt::format("{0} == 0 ? 0 : {1}{2} {3} {0}", b, guard, a, symbol);
}

std::string same_bits(Number from, Number to, const std::string& value) {
  if (is_floating(from) == is_floating(to)) return cast_to(to, value);
  if (is_floating(from)) return cast_to(to, fmt::format("pt_bits_of_{}({})", traits_of(from).device_name, value));
  return fmt::format("pt_{}_of({})", traits_of(to).device_name, as_unsigned(from, value));
}

}  // namespace

std::string literal(Number type, std::uint64_t bits) {
  if (!is_floating(type)) return fmt::format("(({}){}UL)", traits_of(type).device_name, bits);
  const bool is_float = type == Number::f32;
  const double value = is_float ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  if (!std::isfinite(value))
    return fmt::format("pt_{}_of({}{})", traits_of(type).device_name, bits, is_float ? "U" : "UL");
  return concat('(', std::hexfloat, value, is_float ? "f)" : ")");
}

std::string negation(Number type, const std::string& value) {
  return is_floating(type) ? '-' + value : infix(type, "0", "-", value);
}

std::string expression_of(const Node& node, Number operand_type, std::span<const std::string> operands) {
  const Number type = operand_type;
  const bool is_integer = !is_floating(type);
  const std::string& a = operands.front();
  const std::string& b = operands.back();
  const auto shift_count = [&] { return fmt::format("({} & {})", b, 8 * traits_of(type).bytes - 1); };
  switch (node.operation) {
    case Operation::convert: return node.type == Number::boolean ? a + " != 0" : cast_to(node.type, a);
    case Operation::reinterpret: return same_bits(type, node.type, a);
    case Operation::where: return fmt::format("{} ? {} : {}", a, operands[1], b);
    case Operation::negate: return negation(type, a);
    case Operation::abs:
      if (!is_integer) return fmt::format("fabs({})", a);
      return is_signed_integer(type) ? fmt::format("{0} < 0 ? {1} : {0}", a, negation(type, a)) : a;
    case Operation::add: return infix(type, a, "+", b);
    case Operation::subtract: return infix(type, a, "-", b);
    case Operation::multiply: return infix(type, a, "*", b);
    case Operation::divide:
      return is_integer ? integer_division(type, a, '/', b, negation(type, a)) : infix(type, a, "/", b);
    case Operation::min: return fmt::format("{}({}, {})", is_integer ? "PT_LEAST" : "PT_MIN", a, b);
    case Operation::max: return fmt::format("{}({}, {})", is_integer ? "PT_MOST" : "PT_MAX", a, b);
    case Operation::less: return a + " < " + b;
    case Operation::less_equal: return a + " <= " + b;
    case Operation::equal: return a + " == " + b;
    case Operation::not_equal: return a + " != " + b;
    case Operation::remainder: return integer_division(type, a, '%', b, "0");
    case Operation::bit_and: return infix(type, a, "&", b);
    case Operation::bit_or: return infix(type, a, "|", b);
    case Operation::bit_xor: return infix(type, a, "^", b);
    case Operation::shift_left: return infix(type, a, "<<", shift_count());
    case Operation::shift_right: return a + " >> " + shift_count();
    case Operation::multiply_halves: return infix(type, lower_half(type, a), "*", lower_half(type, b));
#define PT_CASE(name) case Operation::name:
      PT_UNARY_FUNCTIONS(PT_CASE)
      PT_BINARY_FUNCTIONS(PT_CASE)
#undef PT_CASE
    case Operation::fma: return fmt::format("{}({})", traits_of(node.operation).name, fmt::join(operands, ", "));
    // These depend on the kernel around them, so the CellWriter writes them.
    case Operation::parameter:
    case Operation::constant:
    case Operation::read:
    case Operation::index:
    case Operation::step:
    case Operation::source:
    case Operation::lookup: break;
  }
  throw std::logic_error(fmt::format("{} is no expression of its operands", traits_of(node.operation).name));
}

}  // namespace parterre::detail
