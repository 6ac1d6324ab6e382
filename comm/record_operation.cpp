// MPI gives an operation no state of its own, so the reducer is an attribute of the datatype.
#include "comm/record_operation.hpp"

#include <cstring>
#include <vector>

#include "comm/job.hpp"

namespace parterre::detail {
namespace {

int reducer_key() {
  static const int key = [] {
    int created = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &created, nullptr),
              "create a key");
    return created;
  }();
  return key;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void combine_for_mpi(void* earlier, void* later, int* count, MPI_Datatype* type) {
  void* attribute = nullptr;
  int found = 0;
  MPI_Type_get_attr(*type, reducer_key(), static_cast<void*>(&attribute), &found);
  if (found == 0) abort_job("MPI passed a reduction a datatype that is not its own");
  const auto& reducer = *static_cast<const ErasedReducer*>(attribute);
  or_abort([&] {
    // MPI wants the result in the later operand, and the earlier one unchanged.
    const auto* const first = static_cast<const std::byte*>(later);
    const std::vector<std::byte> next(first, first + *count * reducer.record_bytes);
    std::memcpy(later, earlier, next.size());
    reducer.combine(reducer.reducer, later, next.data(), *count);
  });
}

}  // namespace

RecordOperation::RecordOperation(const ErasedReducer& reducer, std::shared_ptr<const void> owner)
    : reducer_(reducer), owner_(std::move(owner)) {
  check_mpi(MPI_Type_contiguous(static_cast<int>(reducer.record_bytes), MPI_BYTE, &type_), "create a datatype");
  check_mpi(MPI_Type_commit(&type_), "create a datatype");
  check_mpi(MPI_Type_set_attr(type_, reducer_key(), &reducer_), "create a datatype");
  // Not declared commutative, so that the order cannot depend on when messages arrive.
  check_mpi(MPI_Op_create(combine_for_mpi, 0, &op_), "create an operation");
}

RecordOperation::~RecordOperation() {
  if (!mpi_running()) return;
  MPI_Op_free(&op_);
  MPI_Type_free(&type_);
}

}  // namespace parterre::detail
