#include <cstring>

#include "comm/job.hpp"
#include "core/intrinsics/workshop.hpp"
#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

/// Collective. The sum of `total` over the nodes before this one, on the device.
Buffer sum_before(const Workshop& shop, std::span<const std::byte> total, Number type) {
  const std::vector<std::byte> totals = shop.group().communicator().all_gather(total);
  return with_sum_type(type, [&](auto sum) {
    for (int node = 0; node < shop.group().node(); ++node) {
      auto next = sum;
      std::memcpy(&next, &totals[node * sizeof next], sizeof next);
      sum += next;
    }
    return uploaded(shop.device(), shop.queue(), bytes_of(sum));
  });
}

}  // namespace

void scan(const ErasedSection& to, const ErasedSection& from, const ScanOptions& options) {
  const Number type = from.array->element.number.value_or(Number::u64);
  const Workshop shop("scan", std::array{to, from}, [&] {
    check_same_shape("scan", to, from, "its source");
    from.array->context().device->check_supports(type, "this scan");
    return options.inclusive ? 1 : 0;
  });
  if (!shop.has_this_rank() || cell_count(to.box) == 0) return;
  or_abort([&] {
    DeviceQueue& queue = shop.queue();
    const Flat flat = shop.flatten(from);
    const Column& own = flat.own;
    const Index each = own.element_bytes;
    // With one more element, the exclusive sums end with the total, and from the second on are the inclusive ones.
    const Column sums = shop.column(own.count + 1, each);
    if (own.count > 0) queue.copy_bytes(sums.memory->at(), own.memory->at(), own.bytes());
    queue.zero(sums.memory->at(own.bytes()), each);
    queue.exclusive_scan(sums.memory->at(), sums.count, type);
    std::vector<std::byte> total(each);
    shop.read(total.data(), sums, own.count, 1);
    const Buffer offset = sum_before(shop, total, type);
    if (own.count > 0) {
      queue.copy_bytes(own.memory->at(), sums.memory->at(options.inclusive ? each : 0), own.bytes());
      const RegionCopy add_offset{{own.count}, each, {0, 0, {0}}, {1, 0, {each}}, Arithmetic::plus_source, type};
      queue.copy(*shop.device().make_copy_table({&add_offset, 1}, queue),
                 std::array{offset.handle(), own.memory->handle()});
    }
    shop.move(to, flat.section);
  });
}

}  // namespace parterre::detail
