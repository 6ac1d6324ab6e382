// The XML file that lists the frames of an XDMF series, one on each line.
#pragma once

#include <parterre/index.hpp>
#include <string>
#include <string_view>

namespace parterre::detail {

inline constexpr std::string_view frame_start = R"(<Grid Name="frame" GridType="Uniform"><Time Value=")";

/// On one rank. The file is valid XML at every moment, and a frame takes the same time however many it has.
class XdmfIndex {
 public:
  explicit XdmfIndex(std::string path) : path_(std::move(path)) {}

  /// Replaces the file. With `keeps`, the new one has those of its frames that lie before `time`. Gives their number.
  Index start(bool keeps, double time);

  /// `frame` is one line of ASCII, from frame_start on.
  void add(const std::string& frame);

 private:
  void rewrite(std::string frames);

  std::string path_;
  std::string frames_;
  // Of the file.
  Index room_at_ = 0;
  Index size_ = 0;
};

}  // namespace parterre::detail
