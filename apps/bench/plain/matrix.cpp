#include "bench/plain/device.hpp"

namespace plain {
namespace {

#if defined(__CUDACC__)
constexpr int tile = 32;

__global__ void turn_tiles(double* to, const double* from, Index rows, Index size) {
  __shared__ double held[tile][tile + 1];
  for (int k = threadIdx.y; k < tile; k += blockDim.y)
    held[k][threadIdx.x] = from[(blockIdx.y * tile + k) * size + blockIdx.x * tile + threadIdx.x];
  __syncthreads();
  for (int k = threadIdx.y; k < tile; k += blockDim.y)
    to[(blockIdx.x * tile + k) * rows + blockIdx.y * tile + threadIdx.x] = held[threadIdx.x][k];
}
#endif

class RowBlocks final : public Matrix {
 public:
  RowBlocks(const Machine& machine, Index rows, Index columns)
      : machine_(machine),
        slab_(machine, rows, columns, 0),
        rows_(slab_.last - slab_.first),
        columns_(columns),
        values_(machine, slab_.size()),
        result_(machine, slab_.size()) {
    fill_with_noise(machine, values_.data(), slab_.first * columns, slab_.size());
  }

  void copy() override { copy_bytes(machine_, result_.data(), values_.data(), bytes()); }
  double sum() override { return sum_over_ranks(machine_, sum_values(machine_, values_.data(), slab_.size())); }

  /// Columns become rows in tiles, MPI_Alltoall trades blocks, and these are put side by side.
  void transpose(bool flat_tiles) override {
    if (machine_.ranks == 1) {
      turn(result_.data(), flat_tiles);
      return;
    }
    if (!sent_) {
      sent_ = allocate(machine_, bytes(), machine_.stages);
      received_ = allocate(machine_, bytes(), machine_.stages);
    }
    turn(machine_.stages ? result_.data() : static_cast<double*>(sent_.get()), flat_tiles);
    if (machine_.stages) copy_bytes(machine_, sent_.get(), result_.data(), bytes());
    machine_.finish();
    const auto count = static_cast<int>(rows_ * rows_);
    MPI_Alltoall(sent_.get(), count, MPI_DOUBLE, received_.get(), count, MPI_DOUBLE, machine_.communicator);
    for (Index rank = 0; rank < machine_.ranks; ++rank)
      copy_block(result_.data() + rank * rows_, static_cast<const double*>(received_.get()) + rank * count);
  }

  [[nodiscard]] std::uint64_t result_checksum(Index first, Index last) const override {
    first = std::clamp(first, slab_.first, slab_.last);
    last = std::clamp(last, first, slab_.last);
    return checksum(machine_, result_.data() + slab_.offset(first), (last - first) * columns_);
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return slab_.size() * sizeof(double); }

  void turn(double* to, bool flat_tiles) const {
#if defined(__CUDACC__)
    if (machine_.on_gpu)
      return turn_tiles<<<dim3(columns_ / tile, rows_ / tile), dim3(tile, 8)>>>(to, values_.data(), rows_, columns_);
#endif
    flat_tiles ? turn_on_cpu<8, 64>(to, values_.data()) : turn_on_cpu<128, 128>(to, values_.data());
  }

  template <Index Rows, Index Columns>
  void turn_on_cpu(double* to, const double* from) const {
    for (Index left = 0; left < columns_; left += Columns) {
      for (Index top = 0; top < rows_; top += Rows) {
        for (Index j = left; j < left + Columns; ++j) {
          for (Index i = top; i < top + Rows; ++i) to[j * rows_ + i] = from[i * columns_ + j];
        }
      }
    }
  }

  void copy_block(double* to, const double* block) const {
    const std::size_t row_bytes = rows_ * sizeof(double);
#if defined(__CUDACC__)
    if (machine_.on_gpu)
      return check(
          cudaMemcpy2DAsync(to, columns_ * sizeof(double), block, row_bytes, row_bytes, rows_, cudaMemcpyDefault));
#endif
    for (Index i = 0; i < rows_; ++i) std::memcpy(to + i * columns_, block + i * rows_, row_bytes);
  }

  Machine machine_;
  Slab slab_;
  Index rows_;
  Index columns_;
  Memory<double> values_;
  Memory<double> result_;
  std::shared_ptr<void> sent_;
  std::shared_ptr<void> received_;
};

}  // namespace

std::unique_ptr<Matrix> make_matrix(const Machine& machine, Index rows, Index columns) {
  check_room(machine, 32.0 * static_cast<double>(rows * columns) / machine.ranks);
  return std::make_unique<RowBlocks>(machine, rows, columns);
}

}  // namespace plain
