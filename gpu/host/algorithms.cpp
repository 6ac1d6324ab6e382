#include "gpu/host/algorithms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numeric>
#include <span>

#include "gpu/algorithms/key_map.hpp"

namespace parterre::detail {
namespace {

constexpr int digit_bits = 8;
constexpr std::size_t digits = std::size_t{1} << digit_bits;
constexpr Index most_inserted = 24;

struct SortedPairs {
  [[nodiscard]] SortedPairs from(Index first) const { return {keys + first, values + first}; }

  std::uint64_t* keys;
  std::uint64_t* values;
};

/// `to` may be `from`.
void insert_in_order(SortedPairs from, SortedPairs to, Index count) {
  for (Index k = 0; k < count; ++k) {
    const std::uint64_t key = from.keys[k];
    const std::uint64_t value = from.values[k];
    Index place = k;
    for (; place > 0 && to.keys[place - 1] > key; --place) {
      to.keys[place] = to.keys[place - 1];
      to.values[place] = to.values[place - 1];
    }
    to.keys[place] = key;
    to.values[place] = value;
  }
}

/// Stable. The highest digit comes first, so that the parts soon fit the cache. Keys differ only in their lowest
/// `bits`.
void sort_by_digits(SortedPairs from, SortedPairs spare, Index count, int bits, bool ends_in_spare) {
  if (count <= most_inserted || bits == 0) {
    insert_in_order(from, ends_in_spare ? spare : from, count);
    return;
  }
  const int width =
      std::min({digit_bits, bits, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 2});
  const int shift = bits - width;
  const std::size_t mask = (std::size_t{1} << width) - 1;
  std::array<Index, digits> ends;
  std::fill_n(ends.begin(), mask + 1, 0);
  for (Index k = 0; k < count; ++k) ++ends[(from.keys[k] >> shift) & mask];
  if (ends[(from.keys[0] >> shift) & mask] == count) {
    sort_by_digits(from, spare, count, shift, ends_in_spare);
    return;
  }
  std::exclusive_scan(ends.begin(), ends.begin() + mask + 1, ends.begin(), Index{0});
  for (Index k = 0; k < count; ++k) {
    const Index place = ends[(from.keys[k] >> shift) & mask]++;
    spare.keys[place] = from.keys[k];
    spare.values[place] = from.values[k];
  }
  Index first = 0;
  for (const Index end : std::span(ends).first(mask + 1)) {
    if (end > first) sort_by_digits(spare.from(first), from.from(first), end - first, shift, !ends_in_spare);
    first = end;
  }
}

}  // namespace

void scan_on_host(void* numbers, Index count, Number type) {
  with_sum_type(type, [&](auto sum) {
    for (auto& number : std::span(static_cast<decltype(sum)*>(numbers), count)) {
      const auto next = sum + number;
      number = sum;
      sum = next;
    }
  });
}

void sort_on_host(void* numbers, Index count, Number type, bool descending) {
  const pt_key_map map = key_map(type, descending);
  with_key_type(type, [&]<class Key>(Key /*zero*/) {
    const std::span keys(static_cast<Key*>(numbers), count);
    for (Key& key : keys) key = static_cast<Key>(PT_TO_KEY(map, key));
    std::ranges::sort(keys);
    for (Key& key : keys) key = static_cast<Key>(PT_FROM_KEY(map, key));
  });
}

// A radix sort, from the lowest digit up.
void sort_pairs_on_host(void* keys, void* values, Index count, int key_bits) {
  const auto spare = std::make_unique_for_overwrite<std::uint64_t[]>(2 * count);
  const SortedPairs given{static_cast<std::uint64_t*>(keys), static_cast<std::uint64_t*>(values)};
  sort_by_digits(given, {spare.get(), spare.get() + count}, count, key_bits, false);
}

}  // namespace parterre::detail
