// Random numbers that are a function of a seed, a step and a place. So they have the same bits on any rank count and
// back end, in any order of evaluation.
#pragma once

#include <parterre/core/stencil.hpp>
#include <parterre/core/stencil/philox.hpp>

namespace parterre {
namespace detail {

enum class RandomKind : std::uint8_t { bits, uniform, normal };

template <class T>
concept RandomCounter = StencilOperand<T> && std::is_integral_v<TypeOf<T>>;

template <RandomKind Kind, class T, class Mode, class Counter, class Step>
PT_INLINE Value<T, Mode> random_in(std::uint64_t key, const Counter& counter, const Step& step) {
  using Bits = RandomBits<Mode>;
  const PhiloxBlock<Mode> block =
      philox(Bits(held_as<std::uint64_t, Mode>(key)),
             {Bits(held_as<std::uint64_t, Mode>(counter)), Bits(held_as<std::uint64_t, Mode>(step))});
  if constexpr (Kind == RandomKind::bits) {
    return block.first;
  } else if constexpr (Kind == RandomKind::uniform) {
    return RandomNumbers<T, Mode>::uniform(block);
  } else {
    return RandomNumbers<T, Mode>::normal(block);
  }
}

/// A plain number if both operands are plain.
template <RandomKind Kind, class T, class Counter, class Step>
PT_INLINE auto random_of(std::uint64_t key, const Counter& counter, const Step& step) {
  using Mode = typename FirstMode<Counter, Step>::type;
  if constexpr (!TracedOperands<Counter, Step>) {
    return random_in<Kind, T, Computing>(key, counter, step).held;
  } else if constexpr (std::is_void_v<Mode>) {
    return defer<T>([=](auto mode) { return random_in<Kind, T, decltype(mode)>(key, counter, step); });
  } else {
    return random_in<Kind, T, Mode>(key, counter, step);
  }
}

template <class Argument, int... D>
PT_INLINE auto counter_at(const Argument& array, std::integer_sequence<int, D...> /*dimensions*/) {
  return cell_counter(array.index(D)...);
}

template <class T, int N, class Access>
PT_INLINE auto counter_at(const ArrayArgument<T, N, Access>& array) {
  return counter_at(array, std::make_integer_sequence<int, N>{});
}

template <class T>
concept KernelArray = requires(const T& array) { counter_at(array); };

}  // namespace detail

/// A generator without state: the same call gives the same number again. A stencil's kernel captures one, or makes its
/// own. Two numbers are independent if their seeds, streams, steps or places differ. Nothing here is collective.
class Random {
 public:
  /// Give each use within a step a `stream` of its own, such as each component of a force.
  PT_INLINE constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : key_(seed + stream * 0x9E3779B97F4A7C15) {}

  /// In a stencil's kernel, a number from 0 to below 1 for pt::step() and the global index of `array`'s cell.
  template <class T = double, detail::KernelArray Argument>
  [[nodiscard]] PT_INLINE auto uniform(const Argument& array) const {
    return uniform<T>(detail::counter_at(array), parterre::step());
  }

  /// The same for any two integers, such as a point's id and a step. They may be traced or plain.
  template <class T = double, detail::RandomCounter Counter, detail::RandomCounter Step>
  [[nodiscard]] PT_INLINE auto uniform(Counter counter, Step step) const {
    return detail::random_of<detail::RandomKind::uniform, T>(key_, counter, step);
  }

  /// As uniform(), with the normal distribution of mean 0 and deviation 1.
  template <class T = double, detail::KernelArray Argument>
  [[nodiscard]] PT_INLINE auto normal(const Argument& array) const {
    return normal<T>(detail::counter_at(array), parterre::step());
  }

  /// The same for any two integers.
  template <class T = double, detail::RandomCounter Counter, detail::RandomCounter Step>
  [[nodiscard]] PT_INLINE auto normal(Counter counter, Step step) const {
    return detail::random_of<detail::RandomKind::normal, T>(key_, counter, step);
  }

  /// As uniform(), a std::uint64_t whose bits are all random.
  template <detail::KernelArray Argument>
  [[nodiscard]] PT_INLINE auto bits(const Argument& array) const {
    return bits(detail::counter_at(array), parterre::step());
  }

  /// The same for any two integers.
  template <detail::RandomCounter Counter, detail::RandomCounter Step>
  [[nodiscard]] PT_INLINE auto bits(Counter counter, Step step) const {
    return detail::random_of<detail::RandomKind::bits, std::uint64_t>(key_, counter, step);
  }

  /// Internal.
  friend std::uint64_t key_of(const Random& random) { return random.key_; }

 private:
  std::uint64_t key_;
};

/// The numbers of fill_uniform.
struct UniformOptions {
  /// The least that there can be.
  double low = 0;
  /// All are below this.
  double high = 1;
  /// What pt::step() would be in a stencil that draws the same.
  Index step = 0;
};

/// The numbers of fill_normal.
struct NormalOptions {
  /// Their mean.
  double mean = 0;
  /// Their standard deviation.
  double deviation = 1;
  /// What pt::step() would be in a stencil that draws the same.
  Index step = 0;
};

namespace detail {

// Collective. Throw on every rank unless the arguments are right, and the same.
void check_fill(const ArrayState& array, std::uint64_t key, const UniformOptions& options);
void check_fill(const ArrayState& array, std::uint64_t key, const NormalOptions& options);

}  // namespace detail

/// Collective. Sets each cell of an array of float or double to a uniform random number for its global index. Ordered
/// after earlier work on the queue.
template <class T, int N>
void fill_uniform(Array<T, N>& array, const Random& random, const UniformOptions& options = {}) {
  detail::check_fill(*state_of(array), key_of(random), options);
  const auto low = static_cast<T>(options.low);
  const T width = static_cast<T>(options.high) - low;
  const T most = std::nextafter(static_cast<T>(options.high), low);
  parterre::tabulate(array, [=, at = options.step](auto... index) {
    return parterre::min(low + width * random.uniform<T>(detail::cell_counter(index...), at), most);
  });
}

/// Collective. The same with the normal distribution.
template <class T, int N>
void fill_normal(Array<T, N>& array, const Random& random, const NormalOptions& options = {}) {
  detail::check_fill(*state_of(array), key_of(random), options);
  const auto mean = static_cast<T>(options.mean);
  const auto deviation = static_cast<T>(options.deviation);
  parterre::tabulate(array, [=, at = options.step](auto... index) {
    return mean + deviation * random.normal<T>(detail::cell_counter(index...), at);
  });
}

}  // namespace parterre
