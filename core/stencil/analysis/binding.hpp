// A call's arguments, taken apart into arrays of real numbers: one for each component, and for each part of a complex
// number. Everything after tracing works on those.
#pragma once

#include <parterre/core/stencil/erased.hpp>
#include <vector>

namespace parterre::detail {

struct ArgumentShape {
  bool is_temporary = false;
  /// Of the real numbers.
  Number type{};
  /// 0 if it takes no `[]`.
  int components = 0;
  /// 2 for complex numbers.
  int parts = 1;
  /// For each of its dimensions, that of the stencil.
  Dims<int> axes{};
  /// The number of its first array among the arrays, or among the temporaries. The others follow, parts innermost.
  int first = 0;

  [[nodiscard]] int count() const { return std::max(components, 1) * parts; }
};

struct Argument : ArgumentShape {
  ErasedArgument given{};

  /// The array, or its first component.
  [[nodiscard]] const ArrayState& model() const;
  [[nodiscard]] std::string label() const;
};

struct StencilArray {
  ArrayState* state;
  bool is_const;
  int argument;
};

struct Binding {
  /// Throws if an array of fewer dimensions fits no dimensions of the others. Reuses its memory.
  void bind(const ErasedStencil& stencil);
  /// Appends an argument that the kernel does not see: `spare`, which is laid out like another argument.
  void add_spare(int like, ArrayState& spare);
  /// Gives each argument the storage that its arrays have ended up with.
  void settle() const;

  /// The first array that has all dimensions.
  [[nodiscard]] const ArrayState& first_full() const;
  /// The first argument that has cells in common with this one, which may be itself.
  [[nodiscard]] int first_sharing(int argument) const;

  int dimensions = 0;
  std::span<const ErasedStage> stages;
  ErasedFeeds feeds;
  std::vector<Argument> arguments;
  std::vector<StencilArray> arrays;
  /// For each real number that a temporary holds per cell, its argument.
  std::vector<int> temporaries;

 private:
  void add_arrays(ArrayState& state, bool is_const, int argument);
};

/// For each dimension of a profile, that of `full` along which it runs. A collapsed one pairs with the next collapsed
/// one there. Throws, in the name of `call`, if there is none.
Dims<int> axes_of_profile(const ArrayState& profile, const ArrayState& full, std::string_view call);

/// One of the spare copies of an array, with any contents. They are allocated when first asked for, and live as long as
/// the array. Not collective.
ArrayState& spare_of(ArrayState& array, int number);

}  // namespace parterre::detail
