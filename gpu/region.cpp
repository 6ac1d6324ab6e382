#include "gpu/region.hpp"

#include <algorithm>
#include <numeric>

namespace parterre::detail {

RegionCopy merge_runs(const RegionCopy& copy) {
  RegionCopy merged{.counts = {},
                    .item_bytes = copy.item_bytes,
                    .from = {copy.from.buffer, copy.from.offset},
                    .to = {copy.to.buffer, copy.to.offset}};
  // Built from the fastest dimension outwards, then reversed.
  for (int d = copy.counts.size() - 1; d >= 0; --d) {
    const Index count = copy.counts[d];
    const Index from = copy.from.strides[d];
    const Index to = copy.to.strides[d];
    if (count == 1) continue;
    if (merged.counts.empty() && from == merged.item_bytes && to == merged.item_bytes) {
      merged.item_bytes *= count;
    } else if (!merged.counts.empty() && from == merged.counts.back() * merged.from.strides.back() &&
               to == merged.counts.back() * merged.to.strides.back()) {
      merged.counts.back() *= count;
    } else {
      merged.counts.push_back(count);
      merged.from.strides.push_back(from);
      merged.to.strides.push_back(to);
    }
  }
  for (Dims<Index>* values : {&merged.counts, &merged.from.strides, &merged.to.strides}) std::ranges::reverse(*values);
  return merged;
}

Index widest_word(const RegionCopy& copy) {
  Index word = std::gcd(max_word_bytes, copy.item_bytes);
  for (const StridedBytes* side : {&copy.from, &copy.to}) {
    word = std::gcd(word, side->offset);
    for (const Index stride : side->strides) word = std::gcd(word, stride);
  }
  return word;
}

}  // namespace parterre::detail
