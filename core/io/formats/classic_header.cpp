// By the NetCDF classic format specification, for CDF-1, CDF-2 and CDF-5.
#include "core/io/formats/classic_header.hpp"

#include <parterre/message.hpp>

#include "templates/box.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr Index max_name_bytes = 256;
constexpr Index max_variable_dimensions = 1024;

int count_bytes_of(char version) { return version == 5 ? 8 : 4; }

class ClassicHeader {
 public:
  explicit ClassicHeader(const InputFile& file) : file_(&file), version_(static_cast<char>(number(4) % 256)) {}

  std::vector<Index> offsets() {
    count(max_cells);  // the frames
    for (Index left = list(10); left > 0; --left) {
      skip_name();
      extents_.push_back(count(max_cells));
    }
    skip_attributes();
    std::vector<Index> offsets;
    for (Index left = list(11); left > 0; --left) {
      skip_name();
      Index cells = 1;
      for (Index dimensions = count(max_variable_dimensions); dimensions > 0; --dimensions) {
        const Index extent = extents_[count(std::ssize(extents_) - 1)];
        if (__builtin_mul_overflow(cells, std::max<Index>(extent, 1), &cells) || cells > max_cells / 1024) refuse();
      }
      skip_attributes();
      type_bytes();
      number(count_bytes_of(version_));  // the size, which follows from the shape
      offsets.push_back(within(number(version_ == 1 ? 4 : 8), max_cells));
    }
    return offsets;
  }

 private:
  [[noreturn]] void refuse() const {
    misuse("its NetCDF header is damaged or truncated near byte ", at_, "; copy or write it again");
  }

  [[nodiscard]] Index within(std::uint64_t value, Index most) const {
    if (most < 0 || value > static_cast<std::uint64_t>(most)) refuse();
    return static_cast<Index>(value);
  }

  std::uint64_t number(int bytes) {
    if (at_ + bytes > start_ + std::ssize(block_)) block_ = file_->text(start_ = at_, 1 << 16);
    if (at_ + bytes > start_ + std::ssize(block_)) refuse();
    std::uint64_t value = 0;
    for (int k = 0; k < bytes; ++k) value = 256 * value + static_cast<unsigned char>(block_[at_++ - start_]);
    return value;
  }

  Index count(Index most) { return within(number(count_bytes_of(version_)), most); }

  /// The length of a list, which has this tag unless it is empty.
  Index list(std::uint64_t tag) {
    const std::uint64_t found = number(4);
    return count(found == tag ? file_->size() : 0);
  }

  int type_bytes() {
    constexpr std::array sizes{0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const int bytes = sizes.at(within(number(4), version_ == 5 ? 11 : 6));
    if (bytes == 0) refuse();
    return bytes;
  }

  void skip_name() {
    const Index bytes = count(max_name_bytes);
    at_ += round_up<Index>(bytes, 4);
  }

  void skip_attributes() {
    for (Index left = list(12); left > 0; --left) {
      skip_name();
      const Index each = type_bytes();
      const Index entries = count((file_->size() - at_) / each);
      at_ += round_up<Index>(entries * each, 4);
    }
  }

  const InputFile* file_;
  /// A part of the file, from `start_` on.
  std::string block_;
  Index start_ = 0;
  Index at_ = 0;
  char version_;
  std::vector<Index> extents_;
};

}  // namespace

std::vector<Index> classic_offsets(const InputFile& file) { return ClassicHeader(file).offsets(); }

void set_classic_frames(const InputFile& file, const OutputFile& output, Index frames) {
  std::string bytes;
  for (int k = count_bytes_of(file.text(3, 1)[0]) - 1; k >= 0; --k) bytes += static_cast<char>(frames >> 8 * k);
  output.write(4, bytes);
}

}  // namespace parterre::detail
