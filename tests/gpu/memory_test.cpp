// Buffers, queues, strided vectors and mapped host arrays.
#include <algorithm>
#include <array>
#include <numeric>

#include "tests/gpu/on_backend.hpp"

namespace parterre {
namespace {

using Ints = std::vector<int>;
class Memory : public support::OnBackend {};

TEST_P(Memory, StartsAsZeroAndCopiesWithOffsets) {
  const DeviceBuffer<int> a(accelerator(), 8);
  const DeviceBuffer<int> b(accelerator(), 6);
  queue().write(a.subspan(2, 4), Ints{1, 2, 3, 4});
  queue().copy(b.subspan(3), a.subspan(1).subspan(2, 3));
  queue().copy(a.subspan(6), a.subspan(2, 2));
  queue().fill(b.subspan(1, 1), -7);
  EXPECT_EQ(to_host(a), (Ints{0, 0, 1, 2, 3, 4, 1, 2}));
  EXPECT_EQ(to_host(b), (Ints{0, -7, 0, 2, 3, 4}));
  EXPECT_EQ(a.subspan(3).native(), a.native());
  EXPECT_EQ(a.subspan(3).native_offset(), 3);
  EXPECT_EQ(a.subspan(3).data(), GetParam() == Backend::opencl ? nullptr : static_cast<int*>(a.native()) + 3);
  EXPECT_EQ(queue().native() == nullptr, GetParam() == Backend::host);
}

TEST_P(Memory, CopiesAsynchronouslyThroughPinnedMemoryOnOrderedQueues) {
  constexpr Index size = 300000;
  PinnedBuffer<int> from(accelerator(), size);
  PinnedBuffer<int> to(accelerator(), size);
  EXPECT_EQ(std::ranges::count(to, 0), size);
  std::iota(from.begin(), from.end(), 1);
  const DeviceBuffer<int> first(accelerator(), size);
  const DeviceBuffer<int> second(accelerator(), size);
  const Queue other = accelerator().make_queue();

  queue().write(first, from, {.async = true});
  other.order_after(queue());
  other.copy(second, first, {.async = true});
  other.read(to, second, {.async = true});
  other.wait();
  EXPECT_TRUE(std::ranges::equal(to, from));

  other.fill(second, 9);
  other.read(to, second, {.async = true});
  accelerator().synchronize();
  EXPECT_EQ(std::ranges::count(to, 9), size);
}

TEST_P(Memory, OutlivesItsAcceleratorAndIsAccountedFor) {
  std::optional<Accelerator> own(std::in_place, AcceleratorOptions{.backend = GetParam()});
  const Queue own_queue = own->queue();
  DeviceBuffer<int> buffer(*own, 100);
  const DeviceSpan<int> part = buffer.subspan(98);
  EXPECT_EQ(own->memory_use().bytes, 400);
  own.reset();
  {
    const DeviceBuffer<int> taken = std::move(buffer);
  }
  EXPECT_EQ(buffer.size(), 0);  // NOLINT(bugprone-use-after-move)
  own_queue.fill(part, 5);
  Ints values(2);
  own_queue.read(values, part);
  EXPECT_EQ(values, (Ints{5, 5}));
}

TEST_P(Memory, TakesEmptyBuffersAndRefusesBadRequests) {
  const DeviceBuffer<int> none(accelerator(), 0);
  const DeviceBuffer<int> four(accelerator(), 4);
  queue().write(none, Ints{});
  queue().copy(four.subspan(4), none);
  queue().pack({none, none, {3, 5, 0}});
  EXPECT_EQ(PinnedBuffer<int>(accelerator(), 0).size(), 0);

  EXPECT_ERROR(DeviceBuffer<int>(accelerator(), -1), "-1 elements");
  EXPECT_ERROR(DeviceBuffer<int>(accelerator(), Index{1} << 45), "cannot allocate 128.0 TiB");
  EXPECT_ERROR(PinnedBuffer<int>(accelerator(), Index{1} << 45), "cannot allocate 128.0 TiB");
  EXPECT_ERROR(four.subspan(3, 2), "2 elements at offset 3", "span of 4");
  EXPECT_ERROR(four.subspan(-1), "offset -1");
  EXPECT_ERROR(queue().write(four, Ints{1, 2, 3}), "3 elements", "subspan");
  EXPECT_ERROR(queue().copy(four.subspan(1), four.subspan(0, 3)), "separate memory");
  EXPECT_ERROR(queue().pack({four, four.subspan(1), {1, 2, 2}}), "separate memory");
  EXPECT_ERROR(queue().pack({none, four, {1, 2, 2}}), "packed span of 0");
  EXPECT_ERROR(queue().pack({none, four, {2, 3, 2}}), "does not fit its span of 4");
  EXPECT_ERROR(queue().unpack({none, four, {2, 1, 2}}), "stride must be at least");
  const Accelerator another({.backend = GetParam()});
  EXPECT_ERROR(another.queue().fill(four, 1), "another accelerator");
  EXPECT_ERROR(another.queue().order_after(queue()), "another accelerator");
  EXPECT_EQ(to_host(four), Ints(4));
}

/// A drawn vector, and what packing and unpacking it should give.
template <std::size_t Bytes>
struct VectorTrial {
  using Element = std::array<unsigned char, Bytes>;

  VectorTrial(const Memory& test, support::Draw& draw)
      : vector{draw.between(1, draw.chance(50) ? 3 : 200), 0, draw.between(1, 40)},
        packed_start(draw.between(0, 4)),
        strided_start(draw.between(0, 4)),
        packed(drawn(draw, packed_start + vector.block_length * vector.count + 2)),
        strided(drawn(draw, strided_start + (vector.stride = vector.block_length + draw.between(0, 8)) * vector.count)),
        packed_buffer(test.to_device(packed)),
        strided_buffer(test.to_device(strided)) {}

  static std::vector<Element> drawn(support::Draw& draw, Index size) {
    std::vector<Element> values(size);
    for (Element& value : values) std::ranges::generate(value, [&] { return draw.between(0, 255); });
    return values;
  }

  [[nodiscard]] Packing packing() const {
    return {packed_buffer.subspan(packed_start), strided_buffer.subspan(strided_start), vector};
  }

  void expect_moved(const Memory& test, bool packs) {
    for (Index k = 0; k < vector.block_length * vector.count; ++k) {
      Element& dense = packed[packed_start + k];
      Element& spread = strided[strided_start + k / vector.block_length * vector.stride + k % vector.block_length];
      (packs ? dense : spread) = packs ? spread : dense;
    }
    EXPECT_TRUE(test.to_host(packed_buffer) == packed && test.to_host(strided_buffer) == strided) << Bytes << " bytes";
  }

  StridedVector vector;
  Index packed_start;
  Index strided_start;
  std::vector<Element> packed;
  std::vector<Element> strided;
  DeviceBuffer<Element> packed_buffer;
  DeviceBuffer<Element> strided_buffer;
};

template <std::size_t One, std::size_t Other>
void check_vectors(const Memory& test) {
  support::for_each_seed(16, [&](support::Draw& draw) {
    VectorTrial<One> one(test, draw);
    VectorTrial<Other> other(test, draw);
    const bool packs = draw.chance(50);
    const Queue queue = test.queue();
    if (draw.chance(50)) {
      packs ? queue.pack(one.packing(), other.packing()) : queue.unpack(one.packing(), other.packing());
    } else {
      for (const Packing& each : {one.packing(), other.packing()}) packs ? queue.pack(each) : queue.unpack(each);
    }
    one.expect_moved(test, packs);
    other.expect_moved(test, packs);
  });
}

TEST_P(Memory, PacksAndUnpacksOneOrTwoVectorsOfAnyElementSize) {
  check_vectors<1, 8>(*this);
  check_vectors<4, 2>(*this);
  check_vectors<3, 24>(*this);
}

TEST_P(Memory, MapsHostArraysUntilTheyExit) {
  const Accelerator& device = accelerator();
  Ints values{1, 2, 3, 4};
  device.enter_data(values);
  values = {5, 6, 7, 8};
  EXPECT_EQ(to_host(device.mapped(values)), (Ints{1, 2, 3, 4})) << "the device has a copy of its own";
  device.update(std::span(values).subspan(1, 1), Toward::device);
  device.update(std::span(values).last(1), Toward::host);
  EXPECT_EQ(values, (Ints{5, 6, 7, 4}));
  device.exit_data(values);
  EXPECT_EQ(values, (Ints{1, 6, 3, 4}));
  EXPECT_FALSE(device.is_mapped(values));

  int plain[3] = {7, 8, 9};
  device.enter_data(plain, {.copy = false});
  EXPECT_EQ(to_host(device.mapped(plain)), Ints(3));
  device.exit_data(plain, {.copy = false});
  EXPECT_EQ(plain[2], 9);
  EXPECT_EQ(device.memory_use().bytes, 0);
}

TEST_P(Memory, MapsAsynchronouslyUntilWait) {
  const Accelerator& device = accelerator();
  Ints values(100000, 3);
  device.enter_data(values, {.async = true});
  queue().fill(device.mapped(values).subspan(1), 4);
  device.exit_data(values, {.async = true});
  device.wait();
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), 0), 399999);
  EXPECT_EQ(device.memory_use().bytes, 0);
}

TEST_P(Memory, NamesMistakesInMapping) {
  const Accelerator& device = accelerator();
  Ints values(10);
  const std::span middle = std::span(values).subspan(2, 5);
  EXPECT_ERROR(device.update(values, Toward::host), "not mapped", "enter_data");
  EXPECT_ERROR(device.exit_data(values), "not mapped");
  device.enter_data(middle);
  EXPECT_ERROR(device.enter_data(values), "overlap a mapped array");
  EXPECT_ERROR(device.mapped(std::span(values).subspan(2, 6)), "not mapped");
  EXPECT_ERROR(device.exit_data(middle.first(4)), "a part of a mapped array");
  EXPECT_ERROR(device.exit_data(std::span<const int>(middle)), "const", ".copy = false");
  device.enter_data(std::span(values).first(2));
  device.enter_data(std::span(values).last(3));
  EXPECT_TRUE(device.is_mapped(middle));
}

RUN_ON_EVERY_BACKEND(Memory);

}  // namespace
}  // namespace parterre
