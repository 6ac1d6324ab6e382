#pragma once

#include <memory>
#include <parterre/gpu/config.hpp>
#include <string>
#include <vector>

#include "gpu/compile/compiler.hpp"

namespace parterre::detail {

/// A kernel on the host. It gets the address of each argument's value.
using HostEntry = void(const void* const* arguments);

/// `binary` is a shared library.
std::unique_ptr<Module> load_host_module(const std::string& binary);

/// Builds cpp or fortran into a shared library. An empty command stands for the default compiler.
std::unique_ptr<Compiler> make_external_compiler(Framework framework, std::vector<std::string> command);

}  // namespace parterre::detail
