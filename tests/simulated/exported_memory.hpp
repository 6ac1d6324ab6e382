// Memory of the simulated GPU that other processes can open. It counts who has it open.
#pragma once

#include <cstddef>

#include "gpu/device.hpp"

namespace simulated {

/// One process's mapping.
class ExportedBlock {
 public:
  explicit ExportedBlock(std::size_t bytes);
  explicit ExportedBlock(const parterre::detail::ExportedMemory& exported);
  ExportedBlock(const ExportedBlock&) = delete;
  ExportedBlock& operator=(const ExportedBlock&) = delete;
  ~ExportedBlock();

  [[nodiscard]] char* data() const;
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] parterre::detail::ExportedMemory exported() const;
  /// In how many processes, its owner included.
  [[nodiscard]] int openings() const;

 private:
  void map();

  std::size_t bytes_;
  int descriptor_;
  char* mapping_ = nullptr;
};

}  // namespace simulated
