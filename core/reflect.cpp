#include <exception>
#include <parterre/core/reflect.hpp>

#include "comm/job.hpp"
#include "core/array_state.hpp"

namespace parterre {

Exchange::Exchange() noexcept = default;
Exchange::Exchange(Exchange&& other) noexcept = default;

Exchange::Exchange(detail::ArrayStates arrays, const ReflectOptions& options)
    : exceptions_at_start_(std::uncaught_exceptions()) {
  if (arrays.empty()) return;
  detail::TemplateState& owner = *arrays.front()->owner;
  context_ = owner.nodes.context;
  context_->communicator.check_open();
  const auto transfer = owner.halos.find(arrays, options);
  flight_ = detail::or_abort([&] {
    return context_->exchanger->start(transfer, arrays.size(), [&](std::size_t k) { return arrays[k]->storage; });
  });
}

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
    detail::or_abort([&] { context_->exchanger->abandon(std::move(flight_)); });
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
