#pragma once

#include <iterator>
#include <memory>
#include <parterre/gpu/config.hpp>
#include <parterre/gpu/device_span.hpp>
#include <parterre/gpu/devices.hpp>
#include <parterre/gpu/launch.hpp>
#include <parterre/gpu/queue.hpp>
#include <string>
#include <vector>

namespace parterre {
namespace detail {

struct AcceleratorState;
class ProcessGroup;

template <class T>
concept DeviceMemory =
    std::is_base_of_v<DeviceSpan<typename std::remove_cvref_t<T>::value_type>, std::remove_cvref_t<T>>;

/// Contiguous host memory: a std::vector, std::array, std::span or C array.
template <class T>
concept HostArray = !DeviceMemory<T> && requires(T& array) {
  { std::data(array) } -> std::convertible_to<const void*>;
  std::size(array);
};

template <class T>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<T&>()))>;

/// It refers to elements that it does not own.
template <class T>
concept Span = requires { std::remove_cvref_t<T>::extent; } ||
               std::is_same_v<std::remove_cvref_t<T>, DeviceSpan<typename std::remove_cvref_t<T>::value_type>>;

/// One that outlives the call: a variable, or a span.
template <class T>
concept LastingHostArray = HostArray<T> && (std::is_lvalue_reference_v<T> || Span<T>);

struct HostSpan {
  void* data = nullptr;
  Index element_bytes = 1;
  Index size = 0;
  bool writable = false;
};

template <HostArray T>
HostSpan host_span(T& array) {
  using Element = ElementOf<T>;
  static_assert(std::is_trivially_copyable_v<Element>, "a host array's elements must be trivially copyable");
  return {const_cast<std::remove_const_t<Element>*>(std::data(array)), sizeof(Element), std::ssize(array),
          !std::is_const_v<Element>};
}

enum class InitialContents : std::uint8_t { any_bytes, queued_zeros, zeros, pinned_zeros };

ErasedSpan allocate(AcceleratorState& accelerator, Index size, Index element_bytes, InitialContents contents);

}  // namespace detail

/// How Accelerator::enter_data() and Accelerator::exit_data() copy.
struct DataOptions {
  /// Copies to the device on entry, or back on exit. Without it the device's elements start as zero, or are dropped.
  bool copy = true;
  /// Returns at once. The host array must then stay alive and untouched until wait().
  bool async = false;
};

/// The direction of Accelerator::update().
enum class Toward : std::uint8_t { device, host };

/// How an accelerator got the code that it built at run time.
struct CompileCounts {
  int compiled = 0;         ///< Programs that a compiler built.
  int read_from_cache = 0;  ///< Programs that came from the cache on disk.
};

/// A device with a queue, and the settings of the source kernels that run on it. Needs no MPI, and nothing here is
/// collective. Copies refer to the same accelerator, which is for one thread at a time.
class Accelerator {
 public:
  /// Opens the device that the options and the environment choose.
  explicit Accelerator(const AcceleratorOptions& options = {});
  /// Internal.
  explicit Accelerator(std::shared_ptr<detail::AcceleratorState> state, detail::ProcessGroup* makers = nullptr)
      : state_(std::move(state)), makers_(makers) {}

  // An accelerator is never left empty: moving one copies it.
  Accelerator(const Accelerator&) = default;
  Accelerator& operator=(const Accelerator&) = default;
  ~Accelerator() = default;

  /// The name that messages use.
  [[nodiscard]] const std::string& name() const;
  /// The back end on which its buffers lie; never `automatic`.
  [[nodiscard]] Backend backend() const;
  /// The device and its attributes.
  [[nodiscard]] DeviceDescription description() const;
  /// What the device accepts in a launch.
  [[nodiscard]] const LaunchLimits& launch_limits() const;
  /// The rate of clock_cycles() in this device's kernels, in Hz.
  [[nodiscard]] double cycles_per_second() const;
  /// The memory that Parterre holds for this device.
  [[nodiscard]] MemoryUse memory_use() const;

  /// The frameworks that its kernels may use, in order of preference.
  [[nodiscard]] std::vector<Framework> frameworks() const;
  /// Whether this build and this machine have a device for the framework.
  [[nodiscard]] bool has_device_for(Framework framework) const;
  /// The folder of the compile cache; empty if nothing is kept on disk.
  [[nodiscard]] const std::string& cache_folder() const;
  /// How many programs it has compiled, and how many it found in the cache.
  [[nodiscard]] CompileCounts compile_counts() const;

  /// The queue of the calls below and of kernels. A Runtime's accelerator shares it with loops and exchanges.
  [[nodiscard]] Queue queue() const;
  /// Another queue, whose work runs beside that of queue().
  [[nodiscard]] Queue make_queue() const;
  /// Waits for queue(), and frees what asynchronous exits have left.
  void wait() const;
  /// Waits for the whole device.
  void synchronize() const;

  /// Gives a host array a copy on the device, also on the host back end. The array must not move until exit_data.
  /// Ordered after earlier work on queue().
  template <detail::LastingHostArray T>
  void enter_data(T&& array, const DataOptions& options = {}) const {
    enter(detail::host_span(array), options);
  }

  /// Ends the mapping of a whole array, and copies it back, after earlier work on queue().
  template <detail::LastingHostArray T>
  void exit_data(T&& array, const DataOptions& options = {}) const {
    exit(detail::host_span(array), options);
  }

  /// Copies a mapped array, or a part of one, after earlier work on queue().
  template <detail::LastingHostArray T>
  void update(T&& array, Toward direction, const CopyOptions& options = {}) const {
    update_part(detail::host_span(array), direction, options);
  }

  /// Whether a host array lies within one that is mapped.
  template <detail::HostArray T>
  [[nodiscard]] bool is_mapped(T&& array) const {
    return holds(detail::host_span(array));
  }

  /// The device's copy of a mapped array, or of a part of one.
  template <detail::HostArray T>
  [[nodiscard]] auto mapped(T&& array) const {
    return DeviceSpan<std::remove_const_t<detail::ElementOf<T>>>(copy_of(detail::host_span(array)));
  }

  /// Internal. Those who make kernels together; null for all that share the accelerator.
  friend detail::ProcessGroup* makers_of(const Accelerator& accelerator) { return accelerator.makers_; }
  /// Internal.
  friend const std::shared_ptr<detail::AcceleratorState>& state_of(const Accelerator& accelerator) {
    return accelerator.state_;
  }

 private:
  void enter(const detail::HostSpan& array, const DataOptions& options) const;
  void exit(const detail::HostSpan& array, const DataOptions& options) const;
  void update_part(const detail::HostSpan& array, Toward direction, const CopyOptions& options) const;
  [[nodiscard]] bool holds(const detail::HostSpan& array) const;
  [[nodiscard]] detail::ErasedSpan copy_of(const detail::HostSpan& array) const;

  std::shared_ptr<detail::AcceleratorState> state_;
  detail::ProcessGroup* makers_ = nullptr;
};

/// Device memory that starts as zero bytes, ready for any queue. Move-only. Freeing it waits for the device.
template <class T>
class DeviceBuffer : public DeviceSpan<T> {
 public:
  /// Allocates `size` elements on the accelerator's device.
  DeviceBuffer(const Accelerator& accelerator, Index size)
      : DeviceSpan<T>(detail::allocate(*state_of(accelerator), size, sizeof(T), detail::InitialContents::zeros)) {}

  DeviceBuffer(DeviceBuffer&&) noexcept = default;
  DeviceBuffer& operator=(DeviceBuffer&&) noexcept = default;
  ~DeviceBuffer() = default;
};

/// Host memory that the device copies at full speed and truly asynchronously. It starts as zero bytes, and converts to
/// a std::span. Move-only. Freeing it waits for the device.
template <class T>
class PinnedBuffer {
 public:
  /// The type of an element.
  using value_type = T;

  /// Allocates `size` elements that the accelerator's device can copy.
  PinnedBuffer(const Accelerator& accelerator, Index size)
      : memory_(detail::allocate(*state_of(accelerator), size, sizeof(T), detail::InitialContents::pinned_zeros)),
        data_(memory_.data()) {}

  PinnedBuffer(PinnedBuffer&&) noexcept = default;
  PinnedBuffer& operator=(PinnedBuffer&&) noexcept = default;
  ~PinnedBuffer() = default;

  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(memory_.size()); }
  /// The first element.
  [[nodiscard]] T* data() { return data_; }
  /// The first element.
  [[nodiscard]] const T* data() const { return data_; }
  /// The first element.
  [[nodiscard]] T* begin() { return data_; }
  /// The first element.
  [[nodiscard]] const T* begin() const { return data_; }
  /// One past the last element.
  [[nodiscard]] T* end() { return data_ + size(); }
  /// One past the last element.
  [[nodiscard]] const T* end() const { return data_ + size(); }
  /// Element k, unchecked.
  T& operator[](Index k) { return data_[k]; }
  /// Element k, unchecked.
  const T& operator[](Index k) const { return data_[k]; }

 private:
  DeviceSpan<T> memory_;
  T* data_;
};

}  // namespace parterre
