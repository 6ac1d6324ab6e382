#include "tests/support/errors.hpp"

namespace support {

testing::AssertionResult throws_error(parterre::detail::FunctionRef<void()> work,
                                      std::initializer_list<std::string_view> phrases) {
  try {
    work();
  } catch (const parterre::Error& error) {
    for (const std::string_view phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << phrase << "\" is not in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace support
