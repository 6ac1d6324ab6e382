// After the frames comes a processing instruction full of blanks, which readers pass over. A frame is written into it,
// followed by a new start of the instruction. Then one write of a few bytes blanks the old start.
#include "core/io/formats/xdmf_index.hpp"

#include <filesystem>
#include <fstream>
#include <parterre/message.hpp>

#include "comm/file.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view series_start = R"(<?xml version="1.0" encoding="UTF-8"?>
<Xdmf Version="2.0"><Domain><Grid Name="series" GridType="Collection" CollectionType="Temporal">
)";
constexpr std::string_view series_end = "?>\n</Grid></Domain></Xdmf>\n";
constexpr std::string_view room_start = "<?room \n";
constexpr Index room_start_bytes = room_start.size();

/// Below libxml2's limit for an instruction.
constexpr Index max_room_bytes = Index{4} << 20;

double time_of(const std::string& frame) {
  std::istringstream text(frame.substr(frame_start.size()));
  text.imbue(std::locale::classic());
  double time = 0;
  text >> time;
  return time;
}

/// Pads a text so that the start of the room, if it follows, lies within one sector.
std::string padded_for_room(std::string text) {
  text.resize(round_up(text.size(), room_start.size()), ' ');
  return text;
}

}  // namespace

Index XdmfIndex::start(bool keeps, double time) {
  std::string kept;
  Index count = 0;
  std::ifstream file(keeps ? path_ : "");
  for (std::string line; std::getline(file, line) && line.find("<?room") == std::string::npos;) {
    if (!line.starts_with(frame_start) || time_of(line) >= time) continue;
    kept += line + '\n';
    ++count;
  }
  rewrite(kept);
  return count;
}

void XdmfIndex::rewrite(std::string frames) {
  const std::string start = padded_for_room(concat(series_start, frames));
  const std::string text =
      concat(start, room_start, std::string(std::min(std::ssize(frames), max_room_bytes), ' '), series_end);
  const TemporaryFile temporary(path_, 0);
  temporary.open().write(0, text);
  temporary.commit();
  frames_ = std::move(frames);
  room_at_ = std::ssize(start);
  size_ = std::ssize(text);
}

void XdmfIndex::add(const std::string& frame) {
  const std::string text = concat(padded_for_room(frame + '\n'), room_start);
  std::error_code ignored;
  const bool is_unchanged = std::cmp_equal(std::filesystem::file_size(path_, ignored), size_);
  if (!is_unchanged || room_at_ + room_start_bytes + std::ssize(text) > size_ - std::ssize(series_end)) {
    rewrite(concat(frames_, frame, '\n'));
    return;
  }
  const Index size = std::exchange(size_, 0);  // after a failure, the room is not blank
  const OutputFile file(path_, path_);
  file.write(room_at_ + room_start_bytes, text);
  file.sync();
  file.write(room_at_, std::string(room_start_bytes - 1, ' '));
  file.sync();
  frames_ += frame + '\n';
  room_at_ += std::ssize(text);
  size_ = size;
}

}  // namespace parterre::detail
