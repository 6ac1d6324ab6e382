// The MPI job as a whole: starting it, and ending it early.
#pragma once

#include <exception>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace parterre::detail {

bool mpi_started();
/// Started and not yet finalised.
bool mpi_running();

/// This process's number on its host, as the launcher tells it before MPI has started.
std::optional<int> launcher_local_rank();

/// The rank in MPI_COMM_WORLD; 0 when MPI is not running.
int world_rank();

/// Prints "parterre: rank R: message" for a rank of MPI_COMM_WORLD, and ends every rank.
[[noreturn]] void abort_job(std::string_view message, int rank = world_rank(), int status = 1) noexcept;

/// Ends the job unless an MPI call succeeded: peers cannot be told of the failure.
void check_mpi(int status, std::string_view action) noexcept;

/// Makes an exception that escapes end the job with its message.
void install_terminate_handler();

/// The public call that this thread is in, such as "gmove"; null outside any.
inline thread_local const char* running_call = nullptr;

/// The message for a std::bad_alloc, which does not tell its size, during the work on `subject`.
std::string describe_full_host(std::string_view subject);

/// Runs work whose failure on one rank would leave the others waiting.
template <class Work>
auto or_abort(const Work& work) noexcept {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    abort_job(describe_full_host(running_call != nullptr ? running_call : "this program"));
  } catch (const std::exception& error) {
    abort_job(error.what());
  } catch (...) {
    abort_job("an exception of unknown type was thrown");
  }
}

}  // namespace parterre::detail
