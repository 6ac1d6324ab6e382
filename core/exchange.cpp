#include <exception>
#include <parterre/core/exchange.hpp>

#include "comm/job.hpp"
#include "core/context.hpp"

namespace parterre {

Exchange::Exchange() noexcept = default;
Exchange::Exchange(Exchange&& other) noexcept = default;

Exchange::Exchange(std::shared_ptr<detail::Context> context, std::unique_ptr<detail::Flight> flight) noexcept
    : context_(std::move(context)), flight_(std::move(flight)), exceptions_at_start_(std::uncaught_exceptions()) {}

Exchange& Exchange::operator=(Exchange&& other) noexcept {
  if (this == &other) return *this;
  wait();
  context_ = std::move(other.context_);
  flight_ = std::move(other.flight_);
  exceptions_at_start_ = other.exceptions_at_start_;
  return *this;
}

Exchange::~Exchange() {
  if (!flight_ || !detail::mpi_running()) return;
  if (std::uncaught_exceptions() > exceptions_at_start_) {
    detail::or_abort([&] { detail::Exchanger::abandon(std::move(flight_)); });
  } else {
    wait();
  }
}

void Exchange::wait() {
  if (!flight_) return;
  detail::or_abort([&] {
    context_->communicator.check_open();
    context_->exchanger->finish(std::move(flight_));
  });
}

}  // namespace parterre
