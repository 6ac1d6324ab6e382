// Reductions, scan and sort of a buffer, against serial loops.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <parterre/gpu/kernel.hpp>

#include "gpu/accelerator/state.hpp"
#include "tests/gpu/on_backend.hpp"
#include "tests/support/opencl_disguise.hpp"

namespace parterre {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double endless = std::numeric_limits<double>::infinity();

class Algorithms : public support::OnBackend {};

/// Whole numbers, so that floating-point sums are exact; negative ones wrap around in an unsigned type.
template <class T>
std::vector<T> whole_numbers(support::Draw& draw, Index size, Index most) {
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(draw.between(-most, most));
  return values;
}

template <class T, class Total>
void check_reductions(const Algorithms& test) {
  support::Draw draw(1);
  for (const Index size : {1, 3, 33, 256, 2047, 2049, 40000}) {
    const std::vector<T> values = whole_numbers<T>(draw, size + 3, 100);
    const auto first = values.begin() + 3;
    const auto [sum, least, most, first_least, first_most] = test.queue().reduce(
        test.to_device(values).subspan(3), std::tuple(Sum<Total>{}, Min<T>{}, Max<T>{}, FirstMin<T>{}, FirstMax<T>{}));
    Total serial = 0;
    for (auto value = first; value != values.end(); ++value) serial += *value;
    EXPECT_EQ(sum, serial) << size;
    EXPECT_TRUE(first_least.found && first_most.found);
    EXPECT_EQ(first_least.index[0], std::min_element(first, values.end()) - first);
    EXPECT_EQ(first_most.index[0], std::max_element(first, values.end()) - first);
    EXPECT_EQ(std::tuple(least, first_least.value), std::tuple(first[first_least.index[0]], least));
    EXPECT_EQ(std::tuple(most, first_most.value), std::tuple(first[first_most.index[0]], most));
  }
}

TEST_P(Algorithms, ReduceWithTheFirstLocation) {
  check_reductions<double, double>(*this);
  check_reductions<signed char, long>(*this);
}

TEST_P(Algorithms, ReduceWithNansZerosAndInfinities) {
  const auto reduced = [&](const std::vector<double>& values) {
    return queue().reduce(to_device(values), std::tuple(Sum<double>{}, Min<double>{}, Max<double>{}, FirstMin<double>{},
                                                        FirstMax<double>{}));
  };
  const auto places = [&](const std::vector<double>& values) {
    return std::pair(std::get<3>(reduced(values)).index[0], std::get<4>(reduced(values)).index[0]);
  };
  std::vector<double> values(5000, 1);
  values[7] = -endless;
  values[300] = values[4200] = not_a_number;
  EXPECT_TRUE(std::isnan(std::get<1>(reduced(values))) && std::isnan(std::get<2>(reduced(values))));
  EXPECT_EQ(places(values), (std::pair<Index, Index>(300, 300)));
  EXPECT_EQ(places({0.0, -0.0, 0.0, -0.0}), (std::pair<Index, Index>(1, 0)));
  EXPECT_EQ(places({-0.0, -0.0, 0.0}), (std::pair<Index, Index>(0, 2)));
  EXPECT_EQ(places({endless, endless}), (std::pair<Index, Index>(0, 0)));

  const auto [sum, least, most, first_least, first_most] = reduced({});
  EXPECT_EQ(std::tuple(sum, least, most), std::tuple(0, endless, -endless));
  EXPECT_FALSE(first_least.found || first_most.found);
}

TEST_P(Algorithms, SumComplexNumbers) {
  const std::vector<std::complex<float>> values(3000, {1, -2});
  EXPECT_EQ(queue().reduce(to_device(values), Sum<std::complex<double>>{}), std::complex<double>(3000, -6000));
}

template <class T>
void check_scan(const Accelerator& device, std::initializer_list<Index> sizes) {
  support::Draw draw(2);
  for (const Index size : sizes) {
    std::vector<T> expected = whole_numbers<T>(draw, size + 2, 9);
    std::vector<T> found = expected;
    T sum = 0;
    for (Index k = 1; k <= size; ++k) sum += std::exchange(expected[k], sum);
    device.enter_data(found);
    device.queue().exclusive_scan(device.mapped(found).subspan(1, size));
    device.exit_data(found);
    EXPECT_TRUE(found == expected) << size;
  }
}

template <class T>
void check_sort(const Accelerator& device, std::initializer_list<Index> sizes) {
  support::Draw draw(3);
  for (const Index size : sizes) {
    for (const bool descending : {false, true}) {
      std::vector<T> expected = whole_numbers<T>(draw, size + 2, sizeof(T) == 8 ? Index{1} << 50 : 1 << 20);
      std::vector<T> found = expected;
      std::sort(expected.begin() + 1, expected.end() - 1, [&](T a, T b) { return descending ? b < a : a < b; });
      device.enter_data(found);
      device.queue().sort(device.mapped(found).subspan(1, size), {.descending = descending});
      device.exit_data(found);
      EXPECT_TRUE(found == expected) << size;
    }
  }
}

TEST_P(Algorithms, Scan) {
  check_scan<int>(accelerator(), {0, 1, 2, 1000, 150001});
  check_scan<unsigned long>(accelerator(), {1000});
  check_scan<float>(accelerator(), {1000});
  check_scan<double>(accelerator(), {1000});
}

TEST_P(Algorithms, Sort) {
  check_sort<int>(accelerator(), {0, 1, 2, 31, 5000});
  check_sort<unsigned>(accelerator(), {5000});
  check_sort<float>(accelerator(), {5000});
  check_sort<long>(accelerator(), {5000});
  check_sort<unsigned long>(accelerator(), {5000});
  check_sort<double>(accelerator(), {5000});
}

template <class T>
void check_special_order(const Algorithms& test) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> ascending{-Limits::infinity(), -1, -Limits::denorm_min(), -0.0, 0.0, Limits::max(),
                                 Limits::infinity()};
  std::vector<T> mixed{Limits::quiet_NaN(), -Limits::quiet_NaN()};
  for (const int k : {4, 6, 0, 3, 5, 1, 2}) mixed.push_back(ascending[k]);
  for (const bool descending : {false, true}) {
    const auto buffer = test.to_device(mixed);
    test.queue().sort(buffer, {.descending = descending});
    const std::vector<T> sorted = test.to_host(buffer);
    for (int k = 0; k < 7; ++k) {
      const T expected = ascending[descending ? 6 - k : k];
      EXPECT_TRUE(sorted[k] == expected && std::signbit(sorted[k]) == std::signbit(expected)) << k;
    }
    EXPECT_TRUE(std::isnan(sorted[7]) && std::isnan(sorted[8]));
  }
}

TEST_P(Algorithms, SortNansLastAndMinusZeroBelowZero) {
  check_special_order<float>(*this);
  check_special_order<double>(*this);
}

void check_sort_pairs(const Accelerator& device, Index size) {
  support::Draw draw(1);
  std::vector<std::uint64_t> keys = whole_numbers<std::uint64_t>(draw, size, 9);
  std::vector<Index> places = support::indices_of({0, size});
  const DeviceBuffer<std::uint64_t> device_keys(device, size);
  const DeviceBuffer<Index> device_places(device, size);
  device.queue().write(device_keys, keys);
  device.queue().write(device_places, places);
  state_of(device.queue()).queue->sort_pairs(device_keys.native(), device_places.native(), size, 64);
  std::vector<Index> found(size);
  device.queue().read(found, device_places);
  std::ranges::stable_sort(places, {}, [&](Index place) { return keys[place]; });
  EXPECT_TRUE(found == places) << size;
}

TEST_P(Algorithms, SortPairsStably) {
  for (const Index size : {20, 70001}) check_sort_pairs(accelerator(), size);
}

// Beyond some millions of words a table lists only every few blocks' regions.
TEST_P(Algorithms, RunALongTableOfCopies) {
  constexpr Index half = 4'500'000;
  support::Draw draw(2);
  const std::vector<char> bytes = whole_numbers<char>(draw, half, 100);
  const auto from = to_device(bytes);
  const DeviceBuffer<char> to(accelerator(), half);
  std::vector<detail::RegionCopy> reversals;
  for (Index first = 0, count = 1; first < half; first += count, count = std::min(3 * count, half - first)) {
    reversals.push_back({{count}, 1, {0, first, {1}}, {1, half - 1 - first, {-1}}});
  }
  detail::QueueState& state = state_of(queue());
  const auto table = state.device->make_copy_table(reversals, *state.queue);
  state.queue->copy(*table, std::array{from.native(), to.native()});
  EXPECT_LT(table->bytes(), 16'000);
  EXPECT_TRUE(to_host(to) == std::vector(bytes.rbegin(), bytes.rend()));
}

RUN_ON_EVERY_BACKEND(Algorithms);

class DisguisedOpencl : public support::OnBackend {};

TEST_P(DisguisedOpencl, ScansAndSortsWithTheKernelsForAGpu) {
  const support::OpenclDisguise disguise(support::OpenclDisguise::As::gpu);
  const Accelerator device({.backend = Backend::opencl});
  ASSERT_TRUE(device.description().is_gpu);
  check_scan<int>(device, {1, 1000, 70001});
  check_sort<int>(device, {31, 5000});
  for (const Index size : {20, 5000}) check_sort_pairs(device, size);
}

TEST_P(DisguisedOpencl, NamesALackOfDoublesAndServesTheRest) {
  const support::OpenclDisguise disguise(support::OpenclDisguise::As::without_doubles);
  const Accelerator device({.backend = Backend::opencl});
  const DeviceBuffer<double> doubles(device, 4);
  const DeviceBuffer<float> floats(device, 4);
  EXPECT_FALSE(device.description().has_doubles);
  EXPECT_ERROR(device.queue().reduce(doubles, Max<double>{}), "needs doubles", "use float");
  EXPECT_ERROR(device.queue().reduce(floats, Sum<double>{}), "needs doubles");
  EXPECT_ERROR(device.queue().exclusive_scan(doubles), "needs doubles");
  const Kernel kernel = Kernel::from_text(device, "[opencl]\nx[0] = 1;");
  EXPECT_ERROR(kernel.launch({output("x", doubles)}), "argument \"x\"", "needs doubles");
  kernel.launch({output("x", floats)});
  EXPECT_EQ(device.queue().reduce(floats, Sum<float>{}), 1);
}

RUN_ON_BACKENDS(DisguisedOpencl, Backend::opencl);

}  // namespace
}  // namespace parterre
