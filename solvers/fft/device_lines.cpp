// Launches the kernel of line_kernel.hpp.
#include <parterre/gpu/kernel.hpp>
#include <parterre/message.hpp>

#include "solvers/fft/line_kernel.hpp"
#include "solvers/fft/lines.hpp"

namespace parterre::detail {
namespace {

// What OpenCL promises.
constexpr Index opencl_shared_bytes = Index{32} << 10;
// Lines that do not fit shared memory take about so much, which a GPU's last cache holds.
constexpr Index spill_bytes = Index{32} << 20;
constexpr Index max_blocks_in_row = Index{1} << 22;

template <class Real>
class DeviceLines final : public LineRunner {
 public:
  DeviceLines(const LineProblem& problem, const Accelerator& device)
      : problem_(problem),
        device_(device),
        plan_(make_line_plan<Real>(problem)),
        shape_(plan_.length, problem.dimension + 1 < problem.dimensions,
               (device.backend() == Backend::opencl ? opencl_shared_bytes : max_shared_bytes) / pair_bytes,
               device.launch_limits().max_block_size),
        numbers_(device, std::ssize(plan_.numbers)),
        places_(device, std::ssize(plan_.places)),
        spill_(device, 2) {
    device.queue().write(numbers_, plan_.numbers);
    device.queue().write(places_, plan_.places);
  }

  void run(const Lines& lines, FunctionRef<Arguments()> arrays) override {
    Arguments arguments = arrays();
    const Kernel& kernel = kernel_for(arguments.size() == 1);
    Index count = 1;
    for (int d = 0; d < lines.extents.size(); ++d) {
      count *= lines.extents[d];
      arguments.insert(arguments.end(),
                       {input(concat("extent", d), lines.extents[d]), input(concat("to_across", d), lines.to.across[d]),
                        input(concat("from_across", d), lines.from.across[d])});
    }
    Index blocks = (count + shape_.lines - 1) / shape_.lines;
    if (!shape_.is_shared) {
      const Index pairs = shape_.lines * shape_.pitch;
      blocks = std::min(blocks, std::max<Index>(spill_bytes / (pairs * pair_bytes), 1));
      if (spill_.size() < 2 * blocks * pairs) spill_ = DeviceBuffer<Real>(device_, 2 * blocks * pairs);
    }
    arguments.insert(arguments.end(),
                     {input("count", count), input("to_along", lines.to.along), input("from_along", lines.from.along),
                      input("numbers", numbers_), input("places", places_), output("spill", spill_)});
    const Index rows = (blocks + max_blocks_in_row - 1) / max_blocks_in_row;
    kernel.launch(arguments, {.grid = {std::min(blocks, max_blocks_in_row), rows}, .block = shape_.threads});
  }

 private:
  static constexpr Index pair_bytes = 2 * sizeof(Real);

  /// Collective the first time.
  const Kernel& kernel_for(bool is_in_place) {
    std::optional<Kernel>& kernel = kernels_.at(is_in_place ? 1 : 0);
    if (kernel) return *kernel;
    Framework framework = Framework::opencl;
    if (device_.backend() == Backend::cuda) framework = Framework::cuda;
    if (device_.backend() == Backend::hip) framework = Framework::hip;
    return kernel.emplace(Kernel::from_text(device_, line_kernel_text(problem_, plan_, shape_, is_in_place),
                                            {.name = "FFT", .frameworks = {framework}}));
  }

  LineProblem problem_;
  Accelerator device_;
  LinePlan<Real> plan_;
  LineShape shape_;
  DeviceBuffer<Real> numbers_;
  DeviceBuffer<int> places_;
  DeviceBuffer<Real> spill_;
  std::array<std::optional<Kernel>, 2> kernels_;
};

}  // namespace

std::unique_ptr<LineRunner> make_device_runner(const LineProblem& problem, const Accelerator& device) {
  if (problem.is_float) return std::make_unique<DeviceLines<float>>(problem, device);
  return std::make_unique<DeviceLines<double>>(problem, device);
}

}  // namespace parterre::detail
