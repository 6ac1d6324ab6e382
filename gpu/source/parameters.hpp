// What a launch's arguments become in a kernel's signature.
#pragma once

#include <parterre/gpu/argument.hpp>
#include <span>
#include <string>
#include <vector>

namespace parterre::detail {

/// An argument, as it stands at a launch.
struct NamedData {
  std::string name;
  bool is_output;
  ArgumentData data;

  [[nodiscard]] bool is_scalar() const { return data.kind == ArgumentData::Kind::scalar; }
  /// 0 unless it is a distributed array.
  [[nodiscard]] int dimensions() const { return data.shape.extents.size(); }
};

std::vector<NamedData> look_up(const Arguments& arguments);

/// The same for all launches that one compiled kernel serves, and on all ranks.
std::string signature_of(std::span<const NamedData> arguments);

struct Parameter {
  /// All but the first two are 64-bit integers.
  enum class Role : std::uint8_t { scalar, memory, offset, size, gtol, acc, begin, end, extent, last };

  Role role;
  std::size_t argument;
  int dimension;
  std::string name;
};

/// The name of one of the integers that describe an argument, such as u_gtol0.
std::string parameter_name(const std::string& argument, Parameter::Role role, int dimension = 0);

/// Each argument, followed by the integers that describe it. Those that the body neither names nor needs are left out,
/// as a launch may have as little as 1 KiB for all. Throws on a bad name, or on two of one name.
std::vector<Parameter> list_parameters(std::span<const NamedData> arguments, Framework framework, std::string_view body,
                                       std::span<const Constant> constants);

/// For the roles that are integers.
Index value_of(const Parameter& parameter, const ArgumentData& data);

}  // namespace parterre::detail
