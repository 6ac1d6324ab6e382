#include "comm/job.hpp"

#include <mpi.h>
#include <sys/resource.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <parterre/choices.hpp>

namespace parterre::detail {

bool mpi_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

bool mpi_running() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised == 0 && mpi_started();
}

std::optional<int> launcher_local_rank() {
  for (const char* variable : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                               "PMI_LOCAL_RANK", "SLURM_LOCALID"}) {
    const std::string_view text = environment(variable).value_or("");
    int rank = -1;
    std::from_chars(text.data(), text.data() + text.size(), rank);
    if (rank >= 0) return rank;
  }
  return std::nullopt;
}

int world_rank() {
  int rank = 0;
  if (mpi_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void abort_job(std::string_view message, int rank, int status) noexcept {
  std::cout.flush();
  std::fflush(nullptr);
  std::fprintf(stderr, "parterre: rank %d: %.*s\n", rank, static_cast<int>(message.size()), message.data());
  if (mpi_running()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

void check_mpi(int status, std::string_view action) noexcept {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  abort_job(concat("MPI failed to ", action, ": ", text.data()));
}

std::string describe_full_host(std::string_view subject) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return concat("the host is out of memory for the work on ", subject, ", and this rank has held up to ",
                describe_bytes(1024 * static_cast<double>(usage.ru_maxrss)), "; use more hosts or a smaller problem");
}

void install_terminate_handler() {
  static const std::terminate_handler previous = std::set_terminate([] {
    if (const auto escaped = std::current_exception()) or_abort([&] { std::rethrow_exception(escaped); });
    if (previous != nullptr) previous();
    std::abort();
  });
}

}  // namespace parterre::detail
