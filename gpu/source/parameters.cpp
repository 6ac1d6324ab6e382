#include "gpu/source/parameters.hpp"

#include <parterre/choices.hpp>
#include <set>

#include "gpu/accelerator/settings.hpp"

namespace parterre::detail {
namespace {

using Role = Parameter::Role;

/// Whether the generated code uses the integer.
bool is_needed(Role role, int dimension, int dimensions, Framework framework) {
  const bool fortran = framework == Framework::fortran;
  switch (role) {
    case Role::offset: return framework == Framework::opencl;
    case Role::size: return fortran && dimensions == 0;
    case Role::gtol: return true;
    case Role::acc: return !fortran && dimension + 1 < dimensions;
    case Role::last: return fortran;
    default: return false;
  }
}

void check_distinct(const std::vector<Parameter>& parameters, std::span<const Constant> constants, bool ignore_case) {
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (!seen.insert(ignore_case ? lower_case(name) : name).second) {
      misuse("two of a kernel's arguments and constants, or of the names made from them, are called \"", name, '"',
             ignore_case ? " in Fortran, which ignores letter case" : "", "; rename one");
    }
  };
  for (const Constant& constant : constants) add(constant.name());
  for (const Parameter& parameter : parameters) add(parameter.name);
}

}  // namespace

std::vector<NamedData> look_up(const Arguments& arguments) {
  std::vector<NamedData> found;
  found.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    const ArgumentState& state = state_of(argument);
    found.push_back({state.name, state.is_output, state.look_up()});
  }
  return found;
}

std::string signature_of(std::span<const NamedData> arguments) {
  std::string signature;
  for (const NamedData& argument : arguments) {
    signature += argument.name;
    signature += {'\0', static_cast<char>(argument.is_output), static_cast<char>(argument.is_scalar()),
                  static_cast<char>(argument.data.type), static_cast<char>(argument.dimensions())};
  }
  return signature;
}

std::string parameter_name(const std::string& argument, Role role, int dimension) {
  switch (role) {
    case Role::offset: return concat("pt_offset_", argument);
    case Role::size: return concat(argument, "_size");
    case Role::gtol: return concat(argument, "_gtol", dimension);
    case Role::acc: return concat(argument, "_acc", dimension);
    case Role::begin: return concat(argument, "_begin", dimension);
    case Role::end: return concat(argument, "_end", dimension);
    case Role::extent: return concat(argument, "_extent", dimension);
    case Role::last: return concat("pt_last", dimension, '_', argument);
    default: return argument;
  }
}

std::vector<Parameter> list_parameters(std::span<const NamedData> arguments, Framework framework, std::string_view body,
                                       std::span<const Constant> constants) {
  const std::string lower_body = lower_case(body);
  std::vector<Parameter> parameters;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const NamedData& argument = arguments[k];
    check_name(argument.name, "argument");
    parameters.push_back({argument.is_scalar() ? Role::scalar : Role::memory, k, 0, argument.name});
    if (argument.is_scalar()) continue;
    const auto offer = [&](Role role, int d) {
      std::string name = parameter_name(argument.name, role, d);
      if (is_needed(role, d, argument.dimensions(), framework) ||
          lower_body.find(lower_case(name)) != std::string::npos) {
        parameters.push_back({role, k, d, std::move(name)});
      }
    };
    offer(Role::offset, 0);
    offer(Role::size, 0);
    for (int d = 0; d < argument.dimensions(); ++d) {
      for (const Role role : {Role::gtol, Role::acc, Role::begin, Role::end, Role::extent, Role::last}) offer(role, d);
    }
  }
  check_distinct(parameters, constants, framework == Framework::fortran);
  return parameters;
}

Index value_of(const Parameter& parameter, const ArgumentData& data) {
  const ArrayShape& shape = data.shape;
  const int d = parameter.dimension;
  switch (parameter.role) {
    case Role::offset: return data.device.offset;
    case Role::gtol: return shape.gtol[d];
    case Role::acc: return shape.acc[d];
    case Role::begin: return shape.owned[d].begin;
    case Role::end: return shape.owned[d].end;
    case Role::extent: return shape.extents[d];
    case Role::last: return shape.gtol[d] + shape.stored[d] - 1;
    default: return data.device.size;
  }
}

}  // namespace parterre::detail
