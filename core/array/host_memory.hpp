// Host memory that is no array's storage.
#pragma once

#include <parterre/function_ref.hpp>
#include <string>
#include <string_view>

namespace parterre::detail {

/// Runs `allocate`, which takes `bytes` from the heap. If the host lacks them, this rank throws an Error with the size,
/// the words of `purpose()`, such as "a Table of 9 entries", and the `fix`.
void allocate_on_host(double bytes, FunctionRef<void()> allocate, FunctionRef<std::string()> purpose,
                      std::string_view fix);

}  // namespace parterre::detail
