#include "tests/gpu/on_backend.hpp"

#include <parterre/choices.hpp>

#include "tests/support/variables.hpp"

namespace support {

void OnBackend::SetUp() {
  const ScopedVariable threads("OMP_NUM_THREADS", "3");
  try {
    accelerator_ = std::make_unique<parterre::Accelerator>(parterre::AcceleratorOptions{.backend = GetParam()});
  } catch (const parterre::Error& error) {
    const bool demanded = parterre::detail::environment("DEMANDED_BACKEND") == to_string(GetParam());
    if (error.kind() != parterre::Error::Kind::unsupported || demanded) throw;
    GTEST_SKIP() << error.what();
  }
}

}  // namespace support
