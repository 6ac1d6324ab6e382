// Steps of several kernels, kernels that act on some cells only, and kernels that sweep along columns.
#pragma once

#include <parterre/core/stencil/options.hpp>
#include <tuple>

namespace parterre {

/// The squares of a chessboard, in any number of dimensions.
enum class Colour : std::uint8_t {
  red,    ///< The cells whose global indices have an even sum.
  black,  ///< The others.
};

namespace detail {

/// The order in which a stage that sweeps takes its cells.
struct ColumnOrder {
  int dimension;
  bool descends;
};

/// Where a stage acts.
struct StageCells {
  /// Empty for everywhere.
  Box section{};
  std::optional<Colour> colour{};
  std::optional<ColumnOrder> order{};
};

template <class Kernel>
struct Restricted {
  Kernel kernel;
  StageCells cells;
};

template <class Kernel>
Restricted<Kernel> as_restricted(const Kernel& kernel) {
  return {kernel, {}};
}

template <class Kernel>
Restricted<Kernel> as_restricted(const Restricted<Kernel>& restricted) {
  return restricted;
}

template <class Kernel>
auto with_order(const Kernel& kernel, ColumnOrder order) {
  auto restricted = detail::as_restricted(kernel);
  restricted.cells.order = order;
  return restricted;
}

template <class... Kernels>
struct Stages {
  std::tuple<Kernels...> kernels;
};

}  // namespace detail

/// One step of several kernels, each of which takes all the arguments, and sees the whole result of the one before.
template <class First, class... Rest>
[[nodiscard]] detail::Stages<First, Rest...> stages(const First& first, const Rest&... rest) {
  return {{first, rest...}};
}

/// A kernel, or a stage, whose assignments are cut to a section.
template <int N, class Kernel>
[[nodiscard]] detail::Restricted<Kernel> on(const Section<N>& section, const Kernel& kernel) {
  return {kernel, {detail::AnySection(section).box}};
}

/// The same for one that sweeps.
template <int N, class Kernel>
[[nodiscard]] detail::Restricted<Kernel> on(const Section<N>& section, detail::Restricted<Kernel> kernel) {
  kernel.cells.section = detail::AnySection(section).box;
  return kernel;
}

/// A kernel, or a stage, whose assignments are cut to the cells of one colour.
template <class Kernel>
[[nodiscard]] detail::Restricted<Kernel> on(Colour colour, const Kernel& kernel) {
  return {kernel, {{}, colour}};
}

/// A kernel, or a stage, whose assignments are cut to a section's cells of one colour.
template <int N, class Kernel>
[[nodiscard]] detail::Restricted<Kernel> on(const Section<N>& section, Colour colour, const Kernel& kernel) {
  return {kernel, {detail::AnySection(section).box, colour}};
}

/// A kernel, or a stage, that takes the cells of each column along `dimension` one after another, from the lowest index
/// up. Within its column it may read the arrays that it writes: new values behind it, and old ones ahead.
template <class Kernel>
[[nodiscard]] auto ascending(int dimension, const Kernel& kernel) {
  return detail::with_order(kernel, {dimension, false});
}

/// The same from the highest index down.
template <class Kernel>
[[nodiscard]] auto descending(int dimension, const Kernel& kernel) {
  return detail::with_order(kernel, {dimension, true});
}

}  // namespace parterre
