#include "core/io/checksum.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <charconv>
#include <parterre/message.hpp>

#include "core/io/attributes.hpp"
#include "core/io/crc.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t checksum_digits = 8;

std::string checksum_subject(const Dataset& dataset, bool has_offset) {
  const auto shape = std::span(dataset.shape).subspan(dataset.frame_stride > 0 ? 1 : 0);
  return concat(" of ", shape.empty() ? "1" : join(shape, "x"), ' ', to_dtype(dataset.number),
                has_offset ? concat(" at byte ", dataset.offset) : "");
}

/// Whether a dataset that differs from its checksum's subject does so in a way that no other tool's copy would: in the
/// very place in a classic NetCDF file, or in HDF5 by a number type of the same size alone.
bool is_header_damaged(const Dataset& dataset, const std::string& subject, bool has_offset) {
  if (has_offset) return dataset.number.is_big_endian && subject.ends_with(concat(" at byte ", dataset.offset));
  Dataset claimed = dataset;
  claimed.number = parse_dtype(subject.substr(subject.rfind(' ') + 1));
  return claimed.number.bytes == dataset.number.bytes && subject == checksum_subject(claimed, false);
}

}  // namespace

std::uint32_t checksum_part(std::span<const std::byte> bytes, Index following) {
  return checksum_part(crc_of(bytes), following);
}

std::uint32_t checksum_part(std::uint32_t own, Index following) {
  return static_cast<std::uint32_t>(crc32_combine(own, 0, following));
}

void join_checksums(Group& group, std::span<std::uint32_t> parts) {
  group.all_reduce(std::as_writable_bytes(parts), [&](void* earlier, const void* later) {
    for (std::size_t k = 0; k < parts.size_bytes(); ++k)
      static_cast<std::byte*>(earlier)[k] ^= static_cast<const std::byte*>(later)[k];
  });
}

std::string checksum_text(const Dataset& dataset, bool has_offset) {
  return (dataset.frame_stride > 0 ? "by frame" : fmt::format("{:08x}", dataset.checksum)) +
         checksum_subject(dataset, has_offset);
}

std::string checksum_placeholder(const Dataset& dataset) {
  constexpr std::size_t room_for_offset = 32;
  std::string text = checksum_subject(dataset, false);
  text.assign(checksum_digits + text.size() + room_for_offset, ' ');
  return text;
}

bool take_checksum(Dataset& dataset, bool has_offset) {
  const std::string text = text_attribute(dataset.attributes, checksum_attribute);
  std::erase_if(dataset.attributes, [](const FileAttribute& each) { return each.name == checksum_attribute; });
  if (text.size() < checksum_digits) return false;
  if (const std::string subject = text.substr(checksum_digits); subject != checksum_subject(dataset, has_offset)) {
    if (is_header_damaged(dataset, subject, has_offset)) dataset.checksum = failed_checksum;
    return false;
  }
  if (dataset.frame_stride > 0) return true;
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + checksum_digits, number, 16);
  dataset.checksum = number;
  return true;
}

}  // namespace parterre::detail
