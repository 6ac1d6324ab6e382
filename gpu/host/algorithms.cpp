#include "gpu/host/algorithms.hpp"

#include <algorithm>
#include <span>

#include "gpu/numbers.hpp"

namespace parterre::detail {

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

}  // namespace parterre::detail
