#pragma once

#include <array>
#include <memory>
#include <parterre/gpu/builtin_reduction.hpp>
#include <parterre/gpu/device_span.hpp>
#include <parterre/gpu/erased_loop.hpp>
#include <span>
#include <type_traits>

namespace parterre {

/// Whether a copy waits.
struct CopyOptions {
  /// Returns at once. Host memory must then stay alive and untouched until the next wait().
  bool async = false;
};

/// The direction of a sort.
struct SortOptions {
  /// Puts the greatest first.
  bool descending = false;
};

/// `count` blocks of `block_length` elements, whose starts lie `stride` elements apart.
struct StridedVector {
  Index block_length = 1;  ///< Consecutive elements in a block.
  Index stride = 1;        ///< From the start of one block to that of the next.
  Index count = 0;         ///< The number of blocks.
};

/// A strided vector from the start of `strided`, and its dense copy from the start of `packed`.
class Packing {
 public:
  /// Describes both sides; nothing is copied before Queue::pack() or Queue::unpack().
  template <class T>
  Packing(const DeviceSpan<T>& packed, const DeviceSpan<T>& strided, const StridedVector& vector)
      : packed_(erased(packed)), strided_(erased(strided)), vector_(vector) {}

 private:
  friend class Queue;

  detail::ErasedSpan packed_;
  detail::ErasedSpan strided_;
  StridedVector vector_;
};

namespace detail {

struct QueueState;

}  // namespace detail

/// Runs work on an accelerator's device in order. Different queues run side by side. Copies refer to the same queue.
/// Nothing here is collective. Destinations come first, and must not overlap their sources.
class Queue {
 public:
  /// Internal.
  explicit Queue(std::shared_ptr<detail::QueueState> state) : state_(std::move(state)) {}

  // A queue is never left empty: moving one copies it.
  Queue(const Queue&) = default;
  Queue& operator=(const Queue&) = default;
  ~Queue() = default;

  /// Waits for the work queued so far.
  void wait() const;
  /// Later work on this queue waits for the work that `other` holds now. The host does not wait.
  void order_after(const Queue& other) const;
  /// The cudaStream_t, hipStream_t or cl_command_queue; null on the host.
  [[nodiscard]] void* native() const;

  /// Copies from the host to the device, and waits unless the options say otherwise. Both sides have the same size;
  /// subspan() gives offsets.
  template <class T>
  void write(const DeviceSpan<T>& to, std::type_identity_t<std::span<const T>> from,
             const CopyOptions& options = {}) const {
    write_erased(erased(to), from.data(), std::ssize(from), options);
  }
  /// The same from the device to the host.
  template <class T>
  void read(std::type_identity_t<std::span<T>> to, const DeviceSpan<T>& from, const CopyOptions& options = {}) const {
    read_erased(to.data(), std::ssize(to), erased(from), options);
  }
  /// The same within the device.
  template <class T>
  void copy(const DeviceSpan<T>& to, const DeviceSpan<T>& from, const CopyOptions& options = {}) const {
    copy_erased(erased(to), erased(from), options);
  }

  /// Copies a strided vector to its dense form. Queued.
  void pack(const Packing& one) const { move_vectors(std::array{&one}, true); }
  /// The same for two vectors, which may differ in type, in one launch.
  void pack(const Packing& one, const Packing& other) const { move_vectors(std::array{&one, &other}, true); }
  /// Copies a dense vector back to its strided form. Queued.
  void unpack(const Packing& one) const { move_vectors(std::array{&one}, false); }
  /// The same for two vectors in one launch.
  void unpack(const Packing& one, const Packing& other) const { move_vectors(std::array{&one, &other}, false); }

  /// Sets every element. Queued.
  template <class T>
  void fill(const DeviceSpan<T>& elements, const std::type_identity_t<T>& value) const {
    fill_erased(erased(elements), &value);
  }

  /// Replaces each element by the sum of those before it. Queued.
  template <class T>
  void exclusive_scan(const DeviceSpan<T>& elements) const {
    static_assert(detail::is_word<T>, "exclusive_scan takes 32- and 64-bit integers, float and double");
    scan_erased(erased(elements), detail::number_of<T>());
  }

  /// Sorts in place, with -0 below +0, and NaNs last in either direction. Queued.
  template <class T>
  void sort(const DeviceSpan<T>& elements, const SortOptions& options = {}) const {
    static_assert(detail::is_word<T>, "sort takes 32- and 64-bit integers, float and double");
    sort_erased(erased(elements), detail::number_of<T>(), options);
  }

  /// Waits, and gives the result of one of Parterre's operators, or of a std::tuple of them in one pass.
  template <class T, class Op>
  [[nodiscard]] PT_INLINE auto reduce(const DeviceSpan<T>& elements, const Op& op) const {
    static_assert(detail::is_builtin<T, Op>,
                  "a buffer of numbers is reduced by Parterre's operators, or by one that has an expression");
    const detail::Reducing<Op> reducing(op);
    auto total = reducing.identity;
    reduce_erased(erased(elements), detail::erase_host_cells<T, Op>(), reducing.erased(), &total);
    return reducing.template deliver<1>(total, {{0, elements.size()}});
  }

  /// Internal.
  friend detail::QueueState& state_of(const Queue& queue) { return *queue.state_; }

 private:
  void write_erased(const detail::ErasedSpan& to, const void* from, Index size, const CopyOptions& options) const;
  void read_erased(void* to, Index size, const detail::ErasedSpan& from, const CopyOptions& options) const;
  void copy_erased(const detail::ErasedSpan& to, const detail::ErasedSpan& from, const CopyOptions& options) const;
  void move_vectors(std::span<const Packing* const> vectors, bool packs) const;
  void fill_erased(const detail::ErasedSpan& elements, const void* value) const;
  void scan_erased(const detail::ErasedSpan& elements, detail::Number type) const;
  void sort_erased(const detail::ErasedSpan& elements, detail::Number type, const SortOptions& options) const;
  void reduce_erased(const detail::ErasedSpan& elements, const detail::ErasedCells& how,
                     const detail::ErasedReducer& reducer, void* total) const;

  std::shared_ptr<detail::QueueState> state_;
};

}  // namespace parterre
