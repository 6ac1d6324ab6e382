#pragma once

#include <memory>
#include <vector>

namespace parterre::detail {

/// Idle work space, kept so that repeated operations allocate nothing.
template <class Item>
class Pool {
 public:
  /// The idle item for which `cost(item)` is least, or a new one.
  template <class Cost>
  std::unique_ptr<Item> take(const Cost& cost) {
    if (idle_.empty()) {
      idle_.reserve(++created_);
      return std::make_unique<Item>();
    }
    for (auto& item : idle_) {
      if (cost(*item) < cost(*idle_.back())) item.swap(idle_.back());
    }
    auto item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

  std::unique_ptr<Item> take() {
    return take([](const Item&) { return 0; });
  }

  /// Never allocates.
  void give_back(std::unique_ptr<Item> item) noexcept { idle_.push_back(std::move(item)); }

 private:
  std::vector<std::unique_ptr<Item>> idle_;
  std::size_t created_ = 0;
};

}  // namespace parterre::detail
