// The values within a stencil's kernel. The kernel is instantiated in several modes: Tracing records what it does as a
// graph, Computing does it for one cell on the CPU, and Lanes for a vector of cells.
#pragma once

#include <bit>
#include <parterre/core/stencil/operations.hpp>
#include <parterre/number.hpp>

namespace parterre::detail {

template <class T>
concept PlainNumber = std::is_arithmetic_v<T>;

template <class T>
concept StencilOperand = Traced<T> || PlainNumber<T>;

template <class... T>
concept TracedOperands = (StencilOperand<T> && ...) && (Traced<T> || ...);

template <class T>
struct OperandTraits {
  using Type = T;
  using Mode = void;
};

template <Traced T>
struct OperandTraits<T> {
  using Type = typename T::value_type;
  using Mode = typename T::Mode;
};

template <class T>
using TypeOf = typename OperandTraits<T>::Type;

/// That of the first operand that has one; else void.
template <class... T>
struct FirstMode : std::type_identity<void> {};

template <class First, class... Rest>
struct FirstMode<First, Rest...>
    : std::conditional_t<std::is_void_v<typename OperandTraits<First>::Mode>, FirstMode<Rest...>,
                         std::type_identity<typename OperandTraits<First>::Mode>> {};

template <class T>
std::uint64_t padded_bits(T number) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &number, sizeof number);
  return bits;
}

struct TableState;

// These add a node to the graph that this thread is tracing, and give its number.
int trace_number(Operation kind, Number type, std::uint64_t bits);
int trace_operation(Operation operation, Number type, int a = -1, int b = -1, int c = -1);
int trace_lookup(const TableState& table, int index);

struct Tracing {
  template <class T>
  using Held = int;

  template <Operation Kind, class T>
  static int number(T value) {
    return trace_number(Kind, number_of<T>(), padded_bits(value));
  }

  template <Operation Op, class Result, class... Nodes>
  static int apply(Nodes... operands) {
    return trace_operation(Op, number_of<Result>(), operands...);
  }
};

struct Computing {
  template <class T>
  using Held = T;

  template <Operation Kind, class T>
  static PT_INLINE T number(T value) {
    return value;
  }

  template <Operation Op, class Result, class First, class... Rest>
  static PT_INLINE Result apply(First first, Rest... rest) {
    if constexpr (loose_math && std::is_floating_point_v<First>) {
      return apply_strictly<Op, Result>(unforeseen(first), unforeseen(rest)...);
    } else {
      return apply_plainly<Op, Result>(first, rest...);
    }
  }

  template <class T>
  static PT_INLINE T lookup(const T* entries, std::uint64_t size, std::uint64_t index) {
    return entries[index < size ? index : size];
  }

 private:
  /// Where the file's flags let the compiler ignore NaNs, their bits decide what a comparison gives.
  template <Operation Op, class Result, class... Floats>
  static PT_INLINE Result apply_strictly(Floats... operands) {
    if constexpr (std::is_same_v<Result, bool>) {
      if ((is_nan(operands) || ...)) return Op == Operation::not_equal || Op == Operation::convert;
    }
    return apply_plainly<Op, Result>(operands...);
  }

  template <Operation Op, class Result, class First, class... Rest>
  static PT_INLINE Result apply_plainly(First first, Rest... rest) {
    if constexpr (Op == Operation::convert) {
      return static_cast<Result>(first);
    } else if constexpr (Op == Operation::reinterpret) {
      return __builtin_bit_cast(Result, first);
    } else if constexpr (Op == Operation::where) {
      return choose(first, rest...);
    } else {
      return compute<Op>(first, rest...);
    }
  }

  template <class T>
  static PT_INLINE T choose(bool condition, T if_true, T if_false) {
    return condition ? if_true : if_false;
  }
};

/// Explains why a traced value is no plain number.
struct Opaque : StencilValue {
  template <PlainNumber Plain>
  operator Plain() const {
    static_assert(!std::is_same_v<Plain, bool>,
                  "a stencil cannot branch on a traced value: choose with pt::where(condition, if_true, if_false)");
    static_assert(
        std::is_same_v<Plain, bool>,
        "a traced value is not a plain number: hold it in an `auto` variable, and convert it with pt::cast<T>");
    return {};
  }
};

/// What `operand` is in a mode, as a T.
template <class T, class Mode, class Operand>
PT_INLINE typename Mode::template Held<T> held_as(const Operand& operand) {
  static_assert(is_real_number<TypeOf<Operand>>, "a stencil computes with integers, bool, float and double");
  if constexpr (PlainNumber<Operand>) {
    return Mode::template number<Operation::parameter>(static_cast<T>(operand));
  } else if constexpr (std::is_void_v<typename Operand::Mode> && std::is_same_v<Mode, Tracing>) {
    return held_as<T, Mode>(operand.evaluate(Mode{}));
  } else if constexpr (std::is_void_v<typename Operand::Mode>) {
    return held_as<T, Mode>(operand.evaluate(Computing{}).held);  // once for all lanes
  } else if constexpr (std::is_same_v<T, TypeOf<Operand>>) {
    return operand.held;
  } else {
    return Mode::template apply<Operation::convert, T>(operand.held);
  }
}

template <class T, class InMode>
struct Value : Opaque {
  using value_type = T;
  using Mode = InMode;
  using Held = typename Mode::template Held<T>;

  PT_INLINE explicit Value(const Held& given) : held(given) {}
  Value(const Value&) = default;
  Value& operator=(const Value&) & = default;
  ~Value() = default;

  template <StencilOperand Operand>
  PT_INLINE Value& operator=(Operand operand) & {
    held = held_as<T, Mode>(operand);
    return *this;
  }

  Held held;
};

/// A value that depends on no array, and so learns its mode only when it meets one that does.
template <class T, class Evaluate>
struct Deferred : Opaque {
  using value_type = T;
  using Mode = void;

  Evaluate evaluate;
};

/// `evaluate(mode)` gives a Value<T>.
template <class T, class Evaluate>
PT_INLINE Deferred<T, Evaluate> defer(const Evaluate& evaluate) {
  return {{}, evaluate};
}

/// Applies an operation to operands that are converted to the types `As`.
template <Operation Op, class Result, class... As>
struct Apply {
  template <class Mode, class... Operands>
  static PT_INLINE Value<Result, Mode> in(const Operands&... operands) {
    return Value<Result, Mode>(Mode::template apply<Op, Result>(held_as<As, Mode>(operands)...));
  }

  template <class... Operands>
  static PT_INLINE auto to(const Operands&... operands) {
    using Mode = typename FirstMode<Operands...>::type;
    if constexpr (std::is_void_v<Mode>) {
      return defer<Result>([=](auto mode) { return in<decltype(mode)>(operands...); });
    } else {
      return in<Mode>(operands...);
    }
  }
};

/// A snapshot of a cell. Assigning to it writes the array only while it is a temporary, as in `a(0, 0) = x`.
/// `Place` has store(held).
template <class T, class Mode, class Place>
class CellValue : public Value<T, Mode> {
  using Snapshot = Value<T, Mode>;

 public:
  PT_INLINE CellValue(const typename Snapshot::Held& read, const Place& place) : Snapshot(read), place_(place) {}
  CellValue(const CellValue&) = default;
  CellValue& operator=(const CellValue&) & = default;
  ~CellValue() = default;

  template <StencilOperand Operand>
  PT_INLINE CellValue& operator=(Operand operand) & {
    Snapshot::operator=(operand);
    return *this;
  }

  template <StencilOperand Operand>
  PT_INLINE Snapshot operator=(Operand operand) && {
    const Snapshot value(held_as<T, Mode>(operand));
    place_.store(value.held);
    return value;
  }

  template <class Complex>
    requires requires(Complex number) { number.imag(); }
  void operator=(Complex /*number*/) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(never<Complex>, "a real cell cannot hold a complex value: assign real(z), imag(z) or abs(z)");
  }

 private:
  Place place_;
};

}  // namespace parterre::detail
