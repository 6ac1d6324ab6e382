#include "core/array/host_memory.hpp"

#include <new>
#include <parterre/message.hpp>

#include "gpu/host/system.hpp"

namespace parterre::detail {

void allocate_on_host(double bytes, FunctionRef<void()> allocate, FunctionRef<std::string()> purpose,
                      std::string_view fix) {
  const auto refuse = [&](const std::string& host) {
    fail(Error::Kind::out_of_memory, "cannot allocate ", describe_bytes(bytes), " for ", purpose(), " on ", host, "; ",
         fix);
  };
  if (const auto shortage = host_shortage(bytes)) refuse(*shortage);
  try {
    allocate();
  } catch (const std::bad_alloc&) {
    refuse(host_name() + ", which is out of memory");
  }
}

}  // namespace parterre::detail
