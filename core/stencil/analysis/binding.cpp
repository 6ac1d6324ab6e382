#include "core/stencil/analysis/binding.hpp"

#include <cstring>
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "gpu/host/system.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr int max_temporary_components = 1 << 10;

/// The same cells in the same storage, without what belongs to one array alone.
std::shared_ptr<ArrayState> likeness_of(const ArrayState& array) {
  auto copy = std::make_shared<ArrayState>(array);
  copy->watch = nullptr;
  copy->parts.clear();
  copy->spares.clear();
  for (auto& component : copy->components) component = likeness_of(*component);
  return copy;
}

Boundary part_of_boundary(const ArrayState& array, const Boundary& boundary, int part) {
  if (kind_of(boundary) != BoundaryKind::fixed) return boundary;
  const FixedElement element(array, fixed_value_of(boundary), false);
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, static_cast<const T*>(element.bytes()) + part, sizeof value);
    return Boundary::fixed(value);
  };
  return array.element.number == Number::complex32 ? as(0.0F) : as(0.0);
}

std::shared_ptr<ArrayState> make_part(const ArrayState& array, int part) {
  auto state = likeness_of(array);
  state->element = {array.element.bytes / 2, part_of(array.element.number.value_or(Number::complex64))};
  state->layout.element_bytes /= 2;
  state->layout.lead = 2 * array.layout.lead + part;
  state->layout.tail *= 2;
  for (Index& stride : state->layout.acc) stride *= 2;
  state->fingerprint = fingerprint_of(array.fingerprint, -2 - part);
  for (Sides<Boundary>& sides : state->boundary)
    sides = {part_of_boundary(array, sides.low, part), part_of_boundary(array, sides.high, part)};
  return state;
}

}  // namespace

Dims<int> axes_of_profile(const ArrayState& profile, const ArrayState& full, std::string_view call) {
  const Distribution& own = profile.distribution();
  const Distribution& grid = full.distribution();
  Dims<int> axes;
  for (int d = 0; d < own.dimensions(); ++d) {
    int along = axes.empty() ? 0 : axes.back() + 1;
    while (along < grid.dimensions() && grid.axis(along).template_dimension() != own.axis(d).template_dimension())
      ++along;
    if (along == grid.dimensions()) {
      misuse(call, " cannot tell along which dimension of ", full.label, " dimension ", d, " of ", profile.label,
             " runs; create it on the grid() of that array, with an .align that names the dimensions in their order, "
             "such as {{.dimension = 0}}");
    }
    axes.push_back(along);
  }
  return axes;
}

const ArrayState& Argument::model() const { return components > 0 ? *given.array->components.front() : *given.array; }

std::string Argument::label() const {
  if (!is_temporary) return given.array->label;
  return given.temporary->name.empty() ? "an unnamed temporary" : concat("temporary \"", given.temporary->name, '"');
}

void Binding::bind(const ErasedStencil& stencil) {
  dimensions = stencil.dimensions;
  stages = stencil.stages;
  feeds = stencil.feeds;
  arguments.clear();
  arrays.clear();
  temporaries.clear();
  for (const ErasedArgument& given : stencil.arguments) {
    const auto number = static_cast<int>(arguments.size());
    Argument& argument = arguments.emplace_back();
    argument.given = given;
    argument.is_temporary = given.array == nullptr;
    argument.type = part_of(given.type);
    argument.parts = is_complex(given.type) ? 2 : 1;
    argument.components =
        argument.is_temporary ? given.temporary->components : static_cast<int>(given.array->components.size());
    argument.first = static_cast<int>(argument.is_temporary ? temporaries.size() : arrays.size());
    if (!argument.is_temporary) {
      add_arrays(*given.array, given.is_const, number);
    } else if (argument.components < 0 || argument.components > max_temporary_components) {
      misuse(argument.label(), " cannot have ", argument.components, " components; give 0 to ",
             max_temporary_components);
    } else {
      temporaries.insert(temporaries.end(), argument.count(), number);
    }
  }
  for (Argument& argument : arguments) {
    if (!argument.is_temporary && argument.model().shadow.size() < dimensions) {
      argument.axes = axes_of_profile(argument.model(), first_full(), "run_stencil");
    } else {
      for (int d = 0; d < dimensions; ++d) argument.axes.push_back(d);
    }
  }
}

void Binding::add_arrays(ArrayState& state, bool is_const, int argument) {
  if (is_complex(state.element.number.value_or(Number::u8)) && state.components.empty() && state.parts.empty())
    state.parts = {make_part(state, 0), make_part(state, 1)};
  const auto& inner = state.components.empty() ? state.parts : state.components;
  if (inner.empty()) arrays.push_back({&state, is_const, argument});
  for (const auto& each : inner) {
    each->storage = state.storage;
    add_arrays(*each, is_const, argument);
  }
}

void Binding::add_spare(int like, ArrayState& spare) {
  Argument argument = arguments[like];
  argument.given.array = &spare;
  argument.first = static_cast<int>(arrays.size());
  arguments.push_back(argument);
  add_arrays(spare, false, static_cast<int>(arguments.size()) - 1);
}

void Binding::settle() const {
  for (const Argument& argument : arguments) {
    if (argument.is_temporary || argument.given.array->storage == arrays[argument.first].state->storage) continue;
    argument.given.array->storage = arrays[argument.first].state->storage;
    for (const auto& component : argument.given.array->components) component->storage = argument.given.array->storage;
  }
}

const ArrayState& Binding::first_full() const {
  return *std::ranges::find(arrays, dimensions, [](const StencilArray& array) {
            return array.state->shadow.size();
          })->state;
}

int Binding::first_sharing(int argument) const {
  const ErasedArgument& own = arguments[argument].given;
  const auto shares = [&](const Argument& other) {
    return own.array == nullptr || other.is_temporary ? own.temporary == other.given.temporary
                                                      : is_same_or_component(*own.array, *other.given.array);
  };
  return static_cast<int>(std::ranges::find_if(arguments, shares) - arguments.begin());
}

ArrayState& spare_of(ArrayState& array, int number) {
  Context& context = array.context();
  while (std::ssize(array.spares) <= number) {
    const auto bytes = static_cast<double>(array.layout.bytes) * static_cast<double>(context.host_ranks.size());
    if (const auto shortage = context.device->info().is_gpu ? std::nullopt : host_shortage(bytes))
      fail(Error::Kind::out_of_memory, "it takes ", describe_bytes(bytes), " on ", *shortage);
    auto spare = likeness_of(array);
    spare->storage = std::make_shared<Buffer>(*context.device, array.layout.bytes);
    if (array.layout.bytes > 0) context.queue->zero(spare->storage->at(), array.layout.bytes);
    array.spares.push_back(std::move(spare));
  }
  return *array.spares[number];
}

}  // namespace parterre::detail
