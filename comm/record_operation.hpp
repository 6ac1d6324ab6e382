#pragma once

#include <mpi.h>

#include <memory>
#include <parterre/gpu/erased_loop.hpp>

namespace parterre::detail {

/// A reducer as an MPI datatype and operation. It must outlive the requests that use it.
class RecordOperation {
 public:
  /// `owner` keeps what `reducer` points to alive.
  RecordOperation(const ErasedReducer& reducer, std::shared_ptr<const void> owner);
  RecordOperation(const RecordOperation&) = delete;
  RecordOperation& operator=(const RecordOperation&) = delete;
  ~RecordOperation();

  [[nodiscard]] std::size_t record_bytes() const { return reducer_.record_bytes; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }
  [[nodiscard]] MPI_Op op() const { return op_; }

 private:
  ErasedReducer reducer_;
  std::shared_ptr<const void> owner_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  MPI_Op op_ = MPI_OP_NULL;
};

}  // namespace parterre::detail
