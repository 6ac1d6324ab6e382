#include "gpu/accelerator/mappings.hpp"

#include <parterre/message.hpp>

#include "gpu/device.hpp"

namespace parterre::detail {
namespace {

std::uintptr_t start_of(const HostSpan& array) { return reinterpret_cast<std::uintptr_t>(array.data); }
std::uintptr_t end_of(const HostSpan& array) { return start_of(array) + array.size * array.element_bytes; }

}  // namespace

void Mappings::check_unmapped(const HostSpan& array) const {
  auto earlier = copies_.lower_bound(end_of(array));
  if (array.size == 0 || earlier == copies_.begin()) return;
  --earlier;
  if (earlier->first + earlier->second->size() > start_of(array)) {
    misuse("enter_data got ", counted(array.size, "element"),
           " that overlap a mapped array; call exit_data first, also before a mapped array is freed or resized");
  }
}

void Mappings::add(const HostSpan& array, std::shared_ptr<const Buffer> copy) {
  if (array.size > 0) copies_[start_of(array)] = std::move(copy);
}

std::optional<ErasedSpan> Mappings::find(const HostSpan& array) const {
  if (array.size == 0) return ErasedSpan{.element_bytes = array.element_bytes};
  auto found = copies_.upper_bound(start_of(array));
  if (found == copies_.begin()) return std::nullopt;
  const auto& [start, copy] = *--found;
  const auto offset = static_cast<Index>(start_of(array) - start);
  if (end_of(array) > start + copy->size() || offset % array.element_bytes != 0) return std::nullopt;
  return ErasedSpan{copy, array.element_bytes, offset / array.element_bytes, array.size};
}

ErasedSpan Mappings::at(const HostSpan& array, std::string_view user) const {
  auto found = find(array);
  if (!found) {
    misuse(user, " is a host array of ", counted(array.size, "element"),
           " that is not mapped; call enter_data for it on this accelerator, and do not resize it until exit_data");
  }
  return std::move(*found);
}

void Mappings::check_whole(const HostSpan& array) const {
  const ErasedSpan copy = at(array, "the argument of exit_data");
  if (copy.memory && static_cast<Index>(copy.memory->size()) != array.size * array.element_bytes) {
    misuse("exit_data got a part of a mapped array; pass the whole, or copy a part back with update");
  }
}

void Mappings::remove(const HostSpan& array) {
  if (array.size > 0) copies_.erase(start_of(array));
}

}  // namespace parterre::detail
