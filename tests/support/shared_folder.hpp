#pragma once

#include <filesystem>
#include <parterre/core/collectives.hpp>

#include "gpu/compile/files.hpp"

namespace support {

/// Rank 0's temporary folder, under its name on every rank.
class SharedFolder {
 public:
  explicit SharedFolder(const parterre::Runtime& runtime) : nodes_(runtime, {runtime.size()}) {
    std::array<char, 512> text{};
    (own_ / "").copy(text.data(), text.size() - 1);
    parterre::bcast(nodes_, text, 0);
    path = text.data();
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder() { parterre::barrier(nodes_); }

  [[nodiscard]] long entries() const { return std::distance(std::filesystem::directory_iterator(path), {}); }

  /// Collective. Gives the file's path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view bytes) const {
    parterre::barrier(nodes_);
    if (nodes_.rank() == 0) std::filesystem::remove(path + name);
    if (nodes_.rank() == 0) parterre::detail::write_file(path + name, bytes);
    parterre::barrier(nodes_);
    return path + name;
  }

  std::string path;

 private:
  parterre::Nodes nodes_;
  parterre::detail::TemporaryFolder own_;
};

}  // namespace support
