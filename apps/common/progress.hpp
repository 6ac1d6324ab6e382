#pragma once

#include <chrono>
#include <functional>
#include <parterre/core/nodes.hpp>
#include <string>

namespace apps {

/// Shows how far a long run is and how long it will take, in one line of standard error, if that is a terminal.
class Progress {
 public:
  /// Collective.
  Progress(const parterre::Nodes& nodes, double total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Clears the line.
  ~Progress();

  /// Not collective.
  void show(double done);

  /// Collective. Has `advance(steps)` do all of the total: at once, unless somebody watches.
  void run(const std::function<void(int)>& advance);

 private:
  [[nodiscard]] double seconds() const;

  parterre::Nodes nodes_;
  double total_;
  bool is_watched_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shown_at_ = 0;
};

}  // namespace apps
