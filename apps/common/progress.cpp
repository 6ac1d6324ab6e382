#include "common/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <parterre/core/collectives.hpp>

namespace apps {
namespace {

constexpr double seconds_between_lines = 0.5;

std::string status_field(const std::string& process, const std::string& key) {
  std::ifstream status("/proc/" + process + "/status");
  for (std::string word; status >> word;) {
    if (word == key && status >> word) return word;
  }
  return {};
}

/// A launcher gives its ranks pipes or terminals of its own, so what counts is where the launcher's output goes.
bool reaches_a_terminal() {
  constexpr std::array launchers{"mpirun", "mpiexec", "orterun", "prterun", "srun"};
  std::string process = "self";
  for (int generation = 0; generation < 4 && !process.empty(); ++generation) {
    const std::string name = status_field(process, "Name:");
    if (std::ranges::any_of(launchers, [&](const char* launcher) { return name.starts_with(launcher); })) {
      std::error_code ignored;
      const std::string target = std::filesystem::read_symlink("/proc/" + process + "/fd/2", ignored);
      return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
    }
    process = status_field(process, "PPid:");
  }
  return isatty(STDERR_FILENO) != 0;
}

}  // namespace

Progress::Progress(const parterre::Nodes& nodes, double total)
    : nodes_(nodes), total_(total), is_watched_(nodes_.rank() == 0 && reaches_a_terminal()) {
  parterre::bcast(nodes_, is_watched_);
}

Progress::~Progress() {
  if (shown_at_ > 0) std::fputs("\r\033[K", stderr);
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::show(double done) {
  if (!is_watched_ || nodes_.rank() > 0 || done <= 0 || seconds() < shown_at_ + seconds_between_lines) return;
  shown_at_ = seconds();
  const auto left = static_cast<long>(shown_at_ * (total_ - done) / done);
  std::fprintf(stderr, "\r%3.0f%% done, %ld:%02ld:%02ld left\033[K", 100 * done / total_, left / 3600, left / 60 % 60,
               left % 60);
}

void Progress::run(const std::function<void(int)>& advance) {
  const auto total = static_cast<int>(total_);
  if (!is_watched_) {
    advance(total);
    return;
  }
  for (int done = 0, part = 32; done < total;) {
    const double before = seconds();
    part = std::min(part, total - done);
    advance(part);
    parterre::barrier(nodes_);
    show(done += part);
    if (seconds() - before < seconds_between_lines && part < total / 2) part *= 2;
    parterre::bcast(nodes_, part);
  }
}

}  // namespace apps
