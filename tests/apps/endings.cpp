// Ends a job in the way that its argument names, for test_endings.py. The last rank is the one that misbehaves.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <parterre/parterre.hpp>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

namespace pt = parterre;
using Line = pt::Array<int, 1>;

int argument_count = 0;
char** arguments = nullptr;

pt::Runtime start() { return {argument_count, arguments, {.backend = pt::Backend::host}}; }
bool is_last(const pt::Runtime& runtime) { return runtime.rank() == runtime.size() - 1; }
void sleep_for(int seconds) { std::this_thread::sleep_for(std::chrono::seconds(seconds)); }
void blow_up() { throw std::runtime_error("the boiler burst"); }

Line make_line(const pt::Runtime& runtime) {
  return Line(pt::Template<1>(runtime, {40000}), {.name = "u", .shadow = 5000, .boundary = pt::Boundary::periodic()});
}

/// The other ranks exchange halos for ever.
void exchange_until(const pt::Runtime& runtime, const std::function<void(Line&)>& misbehave) {
  Line line = make_line(runtime);
  for (int step = 0;; ++step) {
    const pt::Exchange in_flight = pt::reflect_async(line);
    if (step == 3 && is_last(runtime)) misbehave(line);
  }
}

int catching(int status, bool print, const std::function<void()>& work) {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    if (print) std::fprintf(stderr, "caught: %s\n", error.what());
    return status;
  }
}

void throw_while_exchanging(const pt::Runtime& runtime) {
  exchange_until(runtime, [](Line&) { blow_up(); });
}

void throw_while_others_compute(const pt::Runtime& runtime) {
  if (is_last(runtime)) blow_up();
  sleep_for(60);
}

int with_own_mpi(const std::function<int()>& work) {
  MPI_Init(&argument_count, &arguments);
  const int status = work();
  MPI_Finalize();
  return status;
}

int outlive_mpi() {
  std::optional<Line> line;
  with_own_mpi([&] {
    line = make_line(start());
    pt::reflect(*line);
    return 0;
  });
  return catching(0, true, [&] { pt::reflect(line.value()); });
}

int finish_late() {
  static const Line survivor = make_line(start());
  const pt::Runtime runtime = start();
  if (is_last(runtime)) sleep_for(3);
  return 0;
}

int recover_and_go_on() {
  const auto fail_everywhere = [] { catching(0, false, [] { pt::Template<1>(start(), {0}); }); };
  fail_everywhere();
  const bool last = is_last(start());
  fail_everywhere();
  if (last) sleep_for(3);
  return 0;
}

int finalise_in_a_handler() {
  MPI_Init(&argument_count, &arguments);
  const pt::Runtime runtime = start();
  try {
    throw_while_others_compute(runtime);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "caught: %s\n", error.what());
    MPI_Finalize();
  }
  return 1;
}

const std::map<std::string, std::function<int()>> endings{
    {"uncaught", [] { return throw_while_exchanging(start()), 0; }},
    {"caught-outside", [] { return catching(1, true, [] { throw_while_exchanging(start()); }); }},
    {"caught-outside-status-0", [] { return catching(0, true, [] { throw_while_others_compute(start()); }); }},
    {"caught-inside",
     [] {
       const pt::Runtime runtime = start();
       return catching(1, true, [&] { throw_while_others_compute(runtime); });
     }},
    {"caught-inside-status-0",
     [] {
       const pt::Runtime runtime = start();
       return catching(0, true, [&] { throw_while_exchanging(runtime); });
     }},
    {"caught-with-own-mpi",
     [] { return with_own_mpi([] { return catching(1, true, [] { throw_while_exchanging(start()); }); }); }},
    {"swallowed-error",
     [] { return catching(0, false, [] { exchange_until(start(), [](Line& line) { line.set({-7}, 0); }); }); }},
    {"thrown-by-a-body",
     [] {
       const pt::Runtime runtime = start();
       const pt::Template<1> line(runtime, {40000});
       return catching(0, false, [&] {
         pt::forall(line, [](pt::Index i) {
           if (i == 39999) blow_up();
         });
         pt::barrier(runtime);
       });
     }},
    {"abort",
     [] {
       const pt::Runtime runtime = start();
       return exchange_until(runtime, [&](Line&) { runtime.abort("the boiler burst"); }), 0;
     }},
    {"exit", [] { return exchange_until(start(), [](Line&) { std::exit(3); }), 0; }},  // NOLINT(concurrency-mt-unsafe)
    {"killed", [] { return exchange_until(start(), [](Line&) { std::raise(SIGKILL); }), 0; }},
    {"another-exchange",
     [] {
       const pt::Runtime runtime = start();
       Line line = make_line(runtime);
       for (const int width : {1, 5000, is_last(runtime) ? 1 : 5000}) pt::reflect(line, {.width = width});
       return 0;
     }},
    {"missing-from-a-section",
     [] {
       const pt::Runtime runtime = start();
       if (!is_last(runtime)) pt::barrier(pt::Nodes(runtime).section({1, runtime.size()}));
       return 0;
     }},
    {"missed-beside-a-section",
     [] {
       const pt::Runtime runtime = start();
       Line line = make_line(runtime);
       for (int step = 0; step < (runtime.rank() == 0 ? 1 : 2); ++step) {
         pt::gmove_async(line.section(39999), line.section(0)).wait();
         pt::barrier(pt::Nodes(runtime).section({1, 3}));
       }
       return 0;
     }},
    {"caught-and-finalised", finalise_in_a_handler},
    {"outlive-mpi", outlive_mpi},
    {"finish-late", finish_late},
    {"recover", recover_and_go_on},
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is one of the endings
  argument_count = argc;
  arguments = argv;
  return endings.at(argv[1])();
}
