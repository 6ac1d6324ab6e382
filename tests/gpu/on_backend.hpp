// Runs a suite on each back end that has a device. The one that DEMANDED_BACKEND names must have one.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <parterre/gpu/accelerator.hpp>
#include <string>
#include <vector>

#include "tests/support/draw.hpp"
#include "tests/support/errors.hpp"

namespace support {

class OnBackend : public testing::TestWithParam<parterre::Backend> {
 public:
  /// Made for each test, with three threads on the host.
  [[nodiscard]] const parterre::Accelerator& accelerator() const { return *accelerator_; }
  [[nodiscard]] parterre::Queue queue() const { return accelerator().queue(); }

  template <class T>
  [[nodiscard]] parterre::DeviceBuffer<T> to_device(const std::vector<T>& values) const {
    parterre::DeviceBuffer<T> buffer(accelerator(), std::ssize(values));
    queue().write(buffer, values);
    return buffer;
  }

  template <class T>
  [[nodiscard]] std::vector<T> to_host(const parterre::DeviceSpan<T>& span) const {
    std::vector<T> values(span.size());
    queue().read(values, span);
    return values;
  }

 protected:
  void SetUp() override;

 private:
  std::unique_ptr<parterre::Accelerator> accelerator_;
};

inline std::string backend_name(const testing::TestParamInfo<parterre::Backend>& each) {
  return std::string(to_string(each.param));
}

}  // namespace support

#define RUN_ON_BACKENDS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), support::backend_name)
#define RUN_ON_EVERY_BACKEND(Suite)                                                                   \
  RUN_ON_BACKENDS(Suite, parterre::Backend::host, parterre::Backend::opencl, parterre::Backend::cuda, \
                  parterre::Backend::hip)
