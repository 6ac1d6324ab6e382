// Every back end's copies and fills, against a byte-by-byte loop.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "gpu/accelerator/state.hpp"
#include "tests/gpu/on_backend.hpp"

namespace parterre::detail {
namespace {

using Bytes = std::vector<std::byte>;
constexpr Index buffer_bytes = 1 << 19;

class QueueTest : public support::OnBackend {
 protected:
  void SetUp() override {
    OnBackend::SetUp();
    if (IsSkipped()) return;
    device_ = state_of(accelerator())->device;
    queue_ = device_->make_queue();
  }

  Buffer upload(const Bytes& bytes) {
    Buffer buffer(*device_, bytes.size());
    queue_->upload(buffer.at(), bytes.data(), bytes.size());
    queue_->finish();
    return buffer;
  }

  Bytes download(const Buffer& buffer) {
    Bytes bytes(buffer.size());
    queue_->download(bytes.data(), buffer.at(), bytes.size());
    queue_->finish();
    return bytes;
  }

  std::shared_ptr<Device> device_;
  std::unique_ptr<DeviceQueue> queue_;
};

Bytes noise(support::Draw& draw, Index size) {
  Bytes bytes(size);
  auto state = static_cast<std::uint32_t>(draw.between(1, 1 << 30));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>((state = state * 1664525 + 1013904223) >> 24);
  return bytes;
}

/// Distinct places for the items: packed, or with gaps, and sometimes backwards.
StridedBytes draw_side(support::Draw& draw, const Dims<Index>& counts, Index item_bytes) {
  StridedBytes side{.offset = item_bytes * draw.between(0, 4), .strides = counts};
  Index stride = item_bytes * (draw.chance(25) ? 2 : 1);
  for (int d = counts.size() - 1; d >= 0; --d) {
    const bool backwards = draw.chance(15);
    side.strides[d] = backwards ? -stride : stride;
    if (backwards) side.offset += (counts[d] - 1) * stride;
    stride = stride * counts[d] + (draw.chance(50) ? item_bytes : 0);
  }
  return side;
}

RegionCopy draw_copy(support::Draw& draw) {
  constexpr std::array<Index, 9> item_sizes{1, 2, 3, 4, 8, 12, 16, 24, 33};
  RegionCopy copy{.counts = {}, .item_bytes = item_sizes.at(draw.between(0, 8)), .from = {}, .to = {}};
  const Index dimensions = draw.between(1, 7);
  for (int d = 0; d < dimensions; ++d) copy.counts.push_back(draw.between(1, dimensions < 3 ? 60 : 10 - dimensions));
  copy.from = draw_side(draw, copy.counts, copy.item_bytes);
  copy.to = draw_side(draw, copy.counts, copy.item_bytes);
  return copy;
}

void copy_serially(const RegionCopy& copy, const Bytes& from, Bytes& to) {
  std::vector<Range> ranges;
  for (const Index count : copy.counts) ranges.push_back({0, count});
  for (const support::Cell& cell : support::cells_of(ranges)) {
    const auto at = [&](const StridedBytes& side) {
      return std::inner_product(cell.begin(), cell.end(), side.strides.begin(), side.offset);
    };
    for (Index k = 0; k < copy.item_bytes; ++k) to.at(at(copy.to) + k) = from.at(at(copy.from) + k);
  }
}

TEST_P(QueueTest, CopiesAndFillsStridedRegions) {
  support::for_each_seed(150, [&](support::Draw& draw) {
    RegionCopy copy = draw_copy(draw);
    const Bytes source = noise(draw, buffer_bytes);
    Bytes expected = noise(draw, buffer_bytes);
    const Buffer from = upload(source);
    const Buffer to = upload(expected);

    queue_->copy(copy, from.handle(), to.handle());
    copy_serially(copy, source, expected);
    ASSERT_TRUE(download(to) == expected);

    queue_->fill(to.handle(), copy.counts, copy.to, std::span(source).first(copy.item_bytes));
    copy.from = {.strides = Dims<Index>::filled(copy.counts.size(), 0)};
    copy_serially(copy, source, expected);
    ASSERT_TRUE(download(to) == expected);
  });
}

TEST_P(QueueTest, RunsATableOverMoreBuffersThanOneLaunchTakes) {
  support::Draw draw(7);
  const Bytes source = noise(draw, buffer_bytes);
  std::vector<Buffer> buffers;
  std::vector<Bytes> expected{source};
  std::vector<RegionCopy> copies;
  for (int k = 1; k <= 70; ++k) {
    copies.push_back(draw_copy(draw));
    copies.back().to.buffer = k;
    expected.emplace_back(buffer_bytes);
  }
  std::vector<MemoryHandle> handles;
  handles.reserve(expected.size());
  for (const Bytes& bytes : expected) handles.push_back(buffers.emplace_back(upload(bytes)).handle());

  const auto table = device_->make_copy_table(copies, *queue_);
  queue_->copy(*table, handles);
  for (const RegionCopy& copy : copies) copy_serially(copy, source, expected[copy.to.buffer]);
  for (std::size_t k = 0; k < buffers.size(); ++k) EXPECT_TRUE(download(buffers[k]) == expected[k]) << k;
}

TEST_P(QueueTest, AccountsForMemoryAndNamesAShortage) {
  {
    const Buffer buffer(*device_, 1000);
    EXPECT_EQ(device_->memory_use().bytes, 1000);
  }
  EXPECT_ERROR(Buffer(*device_, std::size_t{1} << 58), "cannot allocate 256.0 PiB", "free");
  EXPECT_EQ(device_->memory_use().bytes, 0);
  EXPECT_EQ(device_->memory_use().peak_bytes, 1000);
}

RUN_ON_EVERY_BACKEND(QueueTest);

}  // namespace
}  // namespace parterre::detail
