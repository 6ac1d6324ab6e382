#pragma once

#include "comm/job.hpp"
#include "core/runtime/context.hpp"

namespace parterre::detail {

/// Records a call in the profile. Without one it only sets running_call. Within another call, only parts count.
class ProfileScope {
 public:
  enum class Role : std::uint8_t {
    call,  ///< Waits for the device at both ends, so that queued work counts where it belongs.
    part,
  };

  /// `name()` gives a std::string.
  template <class Name>
  ProfileScope(Context& context, const char* kind, const Name& name, Role role = Role::call) {
    if (outer_call_ == nullptr) running_call = kind;
    Profile* const profile = context.profile.get();
    if (profile != nullptr && (role == Role::part || profile->open_row == no_row))
      open(context, profile->count_call(kind, name(), role == Role::part), false);
  }

  ProfileScope(Context& context, const char* kind) : ProfileScope(context, kind, [] { return std::string(); }) {}

  /// Goes on with the row() of an earlier scope.
  ProfileScope(Context& context, int row) {
    if (row != no_row && (context.profile->row(row).is_part || context.profile->open_row == no_row))
      open(context, row, true);
  }

  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;

  ~ProfileScope() {
    if (is_open()) close();
    running_call = outer_call_;
  }

  [[nodiscard]] bool is_open() const { return row_ != no_row; }
  [[nodiscard]] int row() const { return row_; }

  /// Counts these, instead of what transfers deliver.
  void add_bytes(Index bytes) const { bytes_ = bytes_.value_or(0) + bytes; }

 private:
  void open(Context& context, int row, bool is_resumed);
  void close() noexcept;
  void wait_for_device() const;

  const char* outer_call_ = running_call;
  Context* context_ = nullptr;
  int row_ = no_row;
  int outer_row_ = no_row;
  bool is_resumed_ = false;
  Clock::time_point start_;
  double waited_before_ = 0;
  Index delivered_before_ = 0;
  mutable std::optional<Index> bytes_;
};

}  // namespace parterre::detail
