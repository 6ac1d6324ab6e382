#include "gpu/compile/compiler.hpp"

#include <parterre/message.hpp>

namespace parterre::detail {

void reject_source(const Source& source, std::string_view compiler, std::string_view log) {
  constexpr std::size_t longest_log = 16384;
  log = log.substr(0, log.find_last_not_of(std::string_view("\n \0", 3)) + 1);
  misuse(source.label, " does not compile; ", compiler, " says:\n", log.substr(0, longest_log),
         log.size() > longest_log ? "\n(the rest is cut)" : "");
}

}  // namespace parterre::detail
