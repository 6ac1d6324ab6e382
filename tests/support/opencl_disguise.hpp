#pragma once

namespace support {

/// For a scope, changes what the OpenCL driver says about its devices.
class OpenclDisguise {
 public:
  enum class As : char { itself, gpu, without_doubles };

  explicit OpenclDisguise(As disguise) { current = disguise; }
  OpenclDisguise(const OpenclDisguise&) = delete;
  OpenclDisguise& operator=(const OpenclDisguise&) = delete;
  ~OpenclDisguise() { current = As::itself; }

  static inline As current = As::itself;
};

}  // namespace support
