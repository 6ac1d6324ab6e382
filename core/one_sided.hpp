#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <parterre/gpu/accelerator.hpp>
#include <vector>

#include "templates/transfer_plan.hpp"

namespace parterre::detail {

struct ArrayState;

/// Names an array to other ranks. All members make an array together, so they count its family alike. A family is all
/// the arrays on the whole runtime, or those of one name on the same section of nodes.
struct ArrayId {
  std::uint64_t family = 0;
  /// From 1.
  std::uint64_t serial = 0;

  auto operator<=>(const ArrayId&) const = default;
};

/// One side of a get or a put. It travels as bytes.
struct RequestSide {
  /// Serial 0 is the requester's host memory.
  ArrayId array;
  /// How many arrays of the family the requester has made.
  std::uint64_t family_size;
  /// The fingerprint of the array's members.
  std::uint64_t nodes;
  Box box;
};

struct Request {
  RequestSide to;
  RequestSide from;
  Pairing pairing;
  Index element_bytes;
  void* host;
  bool is_put;
};

/// The arrays that other ranks can name, and this rank's requests since its last fence.
class OneSided {
 public:
  OneSided() = default;
  OneSided(const OneSided&) = delete;
  OneSided& operator=(const OneSided&) = delete;
  /// Warns of requests that no fence has carried out.
  ~OneSided();

  ArrayId enrol(const std::shared_ptr<ArrayState>& array);
  void forget(const ArrayId& id) noexcept { arrays_.erase(id); }
  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<ArrayState> find(const ArrayId& id) const;
  [[nodiscard]] std::uint64_t family_size(std::uint64_t family) const;

  std::vector<Request> requests;

 private:
  std::map<std::uint64_t, std::uint64_t> family_sizes_;
  std::map<ArrayId, std::weak_ptr<ArrayState>> arrays_;
};

}  // namespace parterre::detail
