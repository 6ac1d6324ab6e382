#pragma once

#include <map>
#include <memory>
#include <parterre/gpu/accelerator.hpp>
#include <string_view>

namespace parterre::detail {

/// The host arrays that have a copy on a device. An empty array always counts as mapped.
class Mappings {
 public:
  /// Throws if any byte of the array is mapped.
  void check_unmapped(const HostSpan& array) const;
  void add(const HostSpan& array, std::shared_ptr<const Buffer> copy);

  /// The copy of an array, or of a part of one.
  [[nodiscard]] std::optional<ErasedSpan> find(const HostSpan& array) const;
  /// Throws, naming `user`, if there is none.
  [[nodiscard]] ErasedSpan at(const HostSpan& array, std::string_view user) const;

  /// Throws unless the array is mapped as a whole.
  void check_whole(const HostSpan& array) const;
  void remove(const HostSpan& array);

 private:
  /// By host address.
  std::map<std::uintptr_t, std::shared_ptr<const Buffer>> copies_;
};

}  // namespace parterre::detail
