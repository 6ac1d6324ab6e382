#include "solvers/fft/lines.hpp"

namespace parterre::detail {

struct LineTransform::State {
  LineProblem problem;
  std::unique_ptr<LineRunner> runner;
};

LineTransform::LineTransform(const Accelerator& accelerator, const LineProblem& problem)
    : state_(std::make_shared<State>(State{problem, nullptr})) {
  const Index threads = accelerator.description()[DeviceAttribute::multiprocessor_count].value_or(1);
  state_->runner = accelerator.backend() == Backend::host ? make_host_runner(problem, static_cast<int>(threads))
                                                          : make_device_runner(problem, accelerator);
}

void LineTransform::run(const LineOperand& to, const LineOperand& from, FunctionRef<Arguments()> arrays) const {
  const LineProblem& problem = state_->problem;
  const int last = problem.dimensions - 1;
  // A real transform takes the two parts of complex cells as lines of their own.
  const bool splits = problem.is_field_complex && problem.kind != Transform::fourier;
  const auto stride = [](const LineOperand& operand, int d) {
    return operand.strides[d] * (operand.is_complex ? 2 : 1);
  };
  const auto side_of = [&](const LineOperand& operand) {
    return LineSide{operand.data, stride(operand, problem.dimension), operand.is_complex && !splits ? 2 : 1};
  };
  Lines lines{side_of(to), side_of(from)};
  const auto add = [&](Index extent, Index to_stride, Index from_stride) {
    lines.extents.push_back(to.extents[problem.dimension] > 0 ? extent : 0);
    lines.to.across.push_back(to_stride);
    lines.from.across.push_back(from_stride);
  };
  if (problem.dimension == last) add(splits ? 2 : 1, 1, 1);
  for (int d = 0; d <= last; ++d) {
    if (d == problem.dimension) continue;
    splits&& d == last ? add(2 * to.extents[d], 1, 1) : add(to.extents[d], stride(to, d), stride(from, d));
  }
  state_->runner->run(lines, arrays);
}

}  // namespace parterre::detail
