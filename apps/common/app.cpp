#include "common/app.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace apps {
namespace {

/// Starts MPI if need be: help and usage errors come before the runtime, and should not be printed once per rank.
void print_once(std::FILE* stream, const std::string& text) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::fputs(text.c_str(), stream);
  std::fflush(stream);
  if (started == 0) MPI_Finalize();
}

}  // namespace

App::App(const std::string& program, const std::string& description) : program_(program), flags_(program, description) {
  flags_.choice("--backend", backend_, {"auto", "cuda", "hip", "opencl", "host"}, "Where the work runs");
  flags_.extents("--nodes", nodes_, 1, 3, "The node grid, such as 2x2x1; chosen if not given");
  flags_.flag("--json", json_, "Print one JSON object");
}

void App::add_loop_flags() {
  runs_loops_ = true;
  flags_.number("--block-size", loop_options_.block_size, 0, "GPU threads per block; 0 chooses");
  flags_.number("--iterations-per-thread", loop_options_.iterations_per_thread, 0, "Cells per GPU thread; 0 chooses");
}

void App::accept_loop_flags() {
  flags_.number("--block-size", loop_options_.block_size, 0, "Has no effect");
  flags_.number("--iterations-per-thread", loop_options_.iterations_per_thread, 0, "Has no effect");
}

void App::add_engine_flags(std::string& engine) {
  flags_.choice("--engine", engine, {"loop", "stencil"}, "How a step is written");
  engine_ = &engine;
  add_loop_flags();
}

pt::Backend App::backend() const {
  const pt::Backend named = pt::parse_backend(backend_);
  const char* const variable = std::getenv("PARTERRE_BACKEND");  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  const bool left_open = named == pt::Backend::automatic &&
                         (variable == nullptr || *variable == '\0' || variable == std::string_view("auto"));
  const bool runs_loops = runs_loops_ && (engine_ == nullptr || *engine_ == "loop");
  return runs_loops && left_open && pt::default_backend() == pt::Backend::opencl ? pt::Backend::host : named;
}

int App::run(int argc, char** argv, const std::function<Report(const pt::Runtime&)>& work) {
  try {
    if (const auto text = flags_.parse(argc, argv)) {
      print_once(stdout, *text);
      return 0;
    }
    const pt::Runtime runtime(argc, argv, {.backend = backend()});
    const Report report = work(runtime);
    print_once(stdout, json_ ? report.json() : report.text());
    if (report.failed()) print_once(stderr, program_ + ": the result does not match the reference\n");
    return report.failed() ? 1 : 0;
  } catch (const pt::Error& error) {  // the same on every rank
    print_once(stderr, program_ + ": " + error.what() + '\n');
    return error.kind() == pt::Error::Kind::misuse ? 2 : 1;
  }
}

Report start_report(const pt::Runtime& runtime, const pt::Nodes& nodes, double seconds) {
  Report report;
  report.add("backend", std::string(to_string(runtime.backend())));
  report.add("device", runtime.placement().device_name);
  report.add("ranks", std::int64_t{runtime.size()});
  report.add("nodes", nodes.extents());
  report.add("transport", std::string(to_string(runtime.transport())));
  report.add("seconds", seconds);
  return report;
}

void check_step_count(double steps, const std::string& fix) {
  constexpr double most = 1e9;
  if (steps > most)
    reject_usage(fmt::format("this would take {:.3g} steps, and the limit is {:.0e}; {}", steps, most, fix));
}

void add_memory(Report& report, const pt::Runtime& runtime) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::array<std::int64_t, 2> bytes{static_cast<std::int64_t>(runtime.memory_use().peak_bytes), usage.ru_maxrss * 1024};
  MPI_Allreduce(MPI_IN_PLACE, bytes.data(), 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  report.add("allocated_bytes", bytes[0]);
  report.add("resident_bytes", bytes[1]);
}

}  // namespace apps
