// What a stencil's kernel is called with.
#pragma once

#include <parterre/core/stencil/functions.hpp>
#include <parterre/gpu/operators.hpp>
#include <tuple>
#include <utility>

namespace parterre::detail {

// An `Access` is what one instantiation of the kernel does with an array: load(offsets), store(offsets, held) and
// index(dimension). For a reduction it has feed(held).

template <class T, int N, class Access>
struct CellPlace {
  template <class Held>
  PT_INLINE void store(Held held) const {
    static_assert(!std::is_const_v<T>, "a stencil cannot assign to a const array");
    access.store(offsets, held);
  }

  Access access;
  Point<N> offsets;
};

/// An array, as seen from the cell that is being computed. `T` is const if the array is.
template <class T, int N, class Access>
struct ArrayArgument {
  using value_type = std::remove_const_t<T>;
  using Mode = typename Access::Mode;

  /// The cell at these offsets. At offset 0 it can be assigned to.
  template <class... Offsets>
  PT_INLINE auto operator()(Offsets... offsets) const {
    static_assert(sizeof...(Offsets) == N, "an array in a stencil takes one offset per dimension");
    static_assert((std::is_integral_v<Offsets> && ...),
                  "offsets are plain integers, the same for every cell: choose between cells with pt::where");
    const Point<N> at(offsets...);
    return CellValue<value_type, Mode, CellPlace<T, N, Access>>(access.load(at), {access, at});
  }

  /// The cell's global index.
  [[nodiscard]] PT_INLINE Value<Index, Mode> index(int dimension) const {
    return Value<Index, Mode>(access.index(dimension));
  }

  /// A variable of the type of `start`, to which traced values can be assigned and added.
  template <StencilOperand Start>
  [[nodiscard]] PT_INLINE Value<TypeOf<Start>, Mode> local(Start start) const {
    return Value<TypeOf<Start>, Mode>(held_as<TypeOf<Start>, Mode>(start));
  }

  Access access;
};

template <class T, class Access>
struct ReductionArgument {
  /// Joins a value to the result. Counts as an assignment.
  template <StencilOperand Operand>
  PT_INLINE void feed(Operand operand) const {
    access.feed(held_as<T, typename Access::Mode>(operand));
  }

  Access access;
};

/// The type of the values that an operator takes.
template <class Op>
struct FedType : std::type_identity<typename Op::value_type> {};

template <template <class> class Op, class T>
  requires(!requires { typename Op<T>::value_type; })
struct FedType<Op<T>> : std::type_identity<T> {};

template <class... T>
struct Types {};

/// The types of a stencil's elements, and of what it feeds to reductions.
template <int N, class Elements, class Fed>
struct Signature;

template <int N, class... T, class... Fed>
struct Signature<N, Types<T...>, Types<Fed...>> {
  static constexpr int dimensions = N;
  static constexpr int arrays = sizeof...(T);
  static constexpr int reductions = sizeof...(Fed);

  /// `maker` has array<T>(position) and reduction<T>(number), which give an Access.
  template <class Kernel, class Maker>
  static PT_INLINE decltype(auto) call(const Kernel& kernel, const Maker& maker) {
    return call(kernel, maker, std::make_integer_sequence<int, arrays>{},
                std::make_integer_sequence<int, reductions>{});
  }

 private:
  template <class Element, class Access>
  static PT_INLINE ArrayArgument<Element, N, Access> as_array(const Access& access) {
    return {access};
  }

  template <class Element, class Access>
  static PT_INLINE ReductionArgument<Element, Access> as_reduction(const Access& access) {
    return {access};
  }

  template <class Kernel, class... Arguments>
  static PT_INLINE decltype(auto) invoke(const Kernel& kernel, Arguments... arguments) {
    static_assert(std::is_invocable_v<const Kernel&, Arguments&...>,
                  "a stencil's kernel takes an `auto` for each array and then for each reduction, and is not mutable");
    return kernel(arguments...);
  }

  template <class Kernel, class Maker, int... A, int... R>
  static PT_INLINE decltype(auto) call(const Kernel& kernel, const Maker& maker,
                                       std::integer_sequence<int, A...> /*arrays*/,
                                       std::integer_sequence<int, R...> /*reductions*/) {
    return invoke(kernel, as_array<T>(maker.template array<std::remove_const_t<T>>(A))...,
                  as_reduction<Fed>(maker.template reduction<Fed>(R))...);
  }
};

}  // namespace parterre::detail

// Marks the functions into which a kernel is inlined. Whatever the program's flags, they round every operation as it is
// written, the kernel's own arithmetic on plain numbers included, and they vectorise.
#if defined(__GNUC__) && !defined(__clang__)
#define PT_STENCIL_DRIVER \
  __attribute__((optimize("O3", "fp-contract=off", "no-math-errno", "no-trapping-math"), flatten, noinline))
#else
#define PT_STENCIL_DRIVER __attribute__((flatten, noinline))
#endif
