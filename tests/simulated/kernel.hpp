// How the simulated GPU calls a __global__ function.
#pragma once

#include <functional>
#include <parterre/error.hpp>
#include <span>
#include <type_traits>
#include <utility>

namespace simulated {

/// Copies the arguments, as a launch does, and gives what each thread runs.
using Binder = std::function<void()> (*)(std::span<const void* const> arguments);

template <auto Kernel, class... Parameters, std::size_t... I>
static std::function<void()> bind(void (* /*kernel*/)(Parameters...), std::span<const void* const> arguments,
                                  std::index_sequence<I...> /*positions*/) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a launch copies its arguments byte by byte");
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer parameter takes the size of a pointer
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a launch takes at most 4 KiB of arguments");
  if (arguments.size() != sizeof...(I)) {
    throw parterre::Error(parterre::Error::Kind::failure, "simulated GPU: wrong number of kernel arguments");
  }
  return [... copies = *static_cast<const Parameters*>(arguments[I])] { Kernel(copies...); };
}

template <class... Parameters>
constexpr auto positions_of(void (* /*kernel*/)(Parameters...)) {
  return std::index_sequence_for<Parameters...>{};
}

/// The address of a Binder. Static, or the loader would merge those of equally named kernels in different libraries.
template <auto Kernel>
static const void* entry_of() {
  static constexpr Binder binder = [](std::span<const void* const> arguments) {
    return bind<Kernel>(Kernel, arguments, positions_of(Kernel));
  };
  return static_cast<const void*>(&binder);
}

}  // namespace simulated
