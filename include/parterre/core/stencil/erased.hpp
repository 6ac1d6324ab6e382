// A call of a stencil with its types erased, so that compiled code can plan and run it.
#pragma once

#include <array>
#include <parterre/core/component_array.hpp>
#include <parterre/core/stencil/stages.hpp>
#include <parterre/core/stencil/sweeps.hpp>
#include <parterre/core/stencil/temporary.hpp>
#include <parterre/core/stencil/tracing.hpp>
#include <parterre/gpu/erased_loop.hpp>
#include <span>

namespace parterre::detail {

struct ErasedStage {
  const void* kernel;
  void (*trace)(const void* kernel);
  Sweeps sweeps;
  /// Null for everywhere.
  const StageCells* cells = nullptr;
};

/// Joins a tile of stored values to one operator's part of a Record.
using FoldFunction = void (*)(const StoredBlock& values, const Range* tile, const void* reducer,
                              const Numbering& numbering, void* record);

/// All operators of a stencil, as one tuple.
struct ErasedFeeds {
  ErasedReducer reducer{};
  std::span<const BuiltinOperator> operators{};
  std::span<const FoldFunction> folds{};
};

/// An array, with or without components, or else a temporary.
struct ErasedArgument {
  ArrayState* array;
  const TemporaryOptions* temporary;
  Number type;
  bool is_const;
};

struct ErasedStencil {
  int dimensions;
  std::span<const ErasedStage> stages;
  std::span<const ErasedArgument> arguments;
  ErasedFeeds feeds{};
};

/// Writes the Record of the reductions, if there are any. Their locations count through the box that it returns.
Box run_stencil(const ErasedStencil& stencil, const StencilOptions& options, void* record);
StencilPlan explain_stencil(const ErasedStencil& stencil, const StencilOptions& options);
void tabulate(const ErasedStage& stage, const std::shared_ptr<ArrayState>& array, Number type);

template <class Signature, class Kernel>
ErasedStage erase_stage(const Kernel& kernel) {
#if defined(__FAST_MATH__)
  static_assert(never<Kernel>,
                "a stencil needs each operation rounded as written: build this file without -ffast-math");
#endif
  return {&kernel, &trace_kernel<Signature, Kernel>, sweeps_of<Signature, Kernel>()};
}

template <class Signature, class Kernel>
ErasedStage erase_stage(const Restricted<Kernel>& restricted) {
  ErasedStage stage = erase_stage<Signature>(restricted.kernel);
  stage.cells = &restricted.cells;
  return stage;
}

template <class Signature, class Kernel>
std::array<ErasedStage, 1> erase_stages(const Kernel& kernel) {
  return {{erase_stage<Signature>(kernel)}};
}

template <class Signature, class... Kernels>
std::array<ErasedStage, sizeof...(Kernels)> erase_stages(const Stages<Kernels...>& stages) {
  return std::apply(
      [](const auto&... each) {
        return std::array<ErasedStage, sizeof...(Kernels)>{{erase_stage<Signature>(each)...}};
      },
      stages.kernels);
}

template <std::size_t I, class... Ops>
static void fold_fed(const StoredBlock& values, const Range* tile, const void* reducer, const Numbering& numbering,
                     void* record) {
  using Op = std::tuple_element_t<I, std::tuple<Ops...>>;
  using Several = Reducer<std::tuple<Ops...>>;
  auto& whole = *static_cast<Record<Several>*>(record);
  using Fed = typename FedType<Op>::type;
  if constexpr (Reducer<Op>::exact_sums > 0) {
    const Index strides[] = {values.strides[0], values.strides[1], 1};
    add_tile_exactly(whole.exact()[Several::template exact_before<I>], static_cast<const Fed*>(values.first), strides,
                     tile);
  } else {
    Record<Reducer<Op>> own{slot<I>(whole.value)};
    const StoredRows<Fed> rows{values};
    reduce_tile<3, Reducer<Op>, decltype(rows)>(&rows, tile, &slot<I>(static_cast<const Several*>(reducer)->each),
                                                numbering, &own);
    slot<I>(whole.value) = own.value;
  }
}

/// Static, as reduce_tile is.
template <class... Ops, std::size_t... I>
static std::span<const FoldFunction> folds_of(std::index_sequence<I...> /*positions*/) {
  static constexpr std::array<FoldFunction, sizeof...(I)> each{{&fold_fed<I, Ops...>...}};
  return each;
}

template <class... Ops>
PT_INLINE ErasedFeeds erase_feeds(const Reducing<std::tuple<Ops...>>& reducing) {
  static_assert(
      (Builtin<Ops>::template accepts<double> && ...),
      "a stencil feeds Parterre's operators on real numbers, or yours if it has a static member `expression`");
  return {reducing.erased(), builtin_operators<std::tuple<Ops...>>,
          folds_of<Ops...>(std::index_sequence_for<Ops...>{})};
}

template <class Given>
struct ArgumentOf {
  static_assert(never<Given>, "a stencil takes std::tie(...) of whole Arrays; its option `section` cuts them");
};

template <class T, int N, bool IsComponentArray>
struct ArrayArgumentOf {
  static_assert(is_number<T>, "a stencil's arrays hold integers, bool, float, double or complex numbers");
  template <bool IsConst>
  using Type = ArgumentType<std::conditional_t<IsConst, const T, T>, N, IsComponentArray>;

  template <class Given>
  static ErasedArgument erased(Given& array) {
    return {state_of(array).get(), nullptr, number_of<T>(), std::is_const_v<Given>};
  }
};

template <class T, int N>
struct ArgumentOf<Array<T, N>> : ArrayArgumentOf<T, N, false> {};

template <class T, int N>
struct ArgumentOf<ComponentArray<T, N>> : ArrayArgumentOf<T, N, true> {};

template <class T>
struct ArgumentOf<Temporary<T>> {
  template <bool>
  using Type = ArgumentType<T, 0>;

  static ErasedArgument erased(const Temporary<T>& given) { return {nullptr, &given.options(), number_of<T>(), false}; }
};

template <class Given>
using TypeOfArgument = typename ArgumentOf<std::remove_const_t<Given>>::template Type<std::is_const_v<Given>>;

/// Holds what an ErasedStencil points to, apart from the kernel.
template <class Kernel, class Arrays, class... Fed>
class StencilCall;

template <class Kernel, class... Arrays, class... Fed>
class StencilCall<Kernel, std::tuple<Arrays&...>, Fed...> {
  using Own = Signature<Types<TypeOfArgument<Arrays>...>, Types<Fed...>>;

 public:
  static constexpr int dimensions = Own::dimensions;

  StencilCall(const Kernel& kernel, const std::tuple<Arrays&...>& arrays)
      : stages_(erase_stages<Own>(kernel)), arguments_(std::apply(erase_arguments, arrays)) {}

  [[nodiscard]] ErasedStencil erased(const ErasedFeeds& feeds = {}) const {
    return {dimensions, stages_, arguments_, feeds};
  }

 private:
  static std::array<ErasedArgument, sizeof...(Arrays)> erase_arguments(Arrays&... arrays) {
    return {{ArgumentOf<std::remove_const_t<Arrays>>::erased(arrays)...}};
  }

  decltype(erase_stages<Own>(std::declval<const Kernel&>())) stages_;
  std::array<ErasedArgument, sizeof...(Arrays)> arguments_;
};

template <class Op>
concept StencilOperator = !std::is_same_v<Op, StencilOptions> && !requires { std::tuple_size<Op>::value; };

template <class Function, int... D>
struct Tabulation {
  template <class Out>
  PT_INLINE void operator()(const Out& out) const {
    out(0 * D...) = function(out.index(D)...);
  }

  Function function;
};

template <class Function, int... D>
Tabulation<Function, D...> tabulation(const Function& function, std::integer_sequence<int, D...> /*dimensions*/) {
  return {function};
}

}  // namespace parterre::detail
