// HDF5's handles, types and errors.
#pragma once

#include <hdf5.h>

#include <utility>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// Keeps HDF5 from printing its errors, without changing that for the program's own calls.
class QuietErrors {
 public:
  QuietErrors() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;
  ~QuietErrors() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

/// With the innermost cause of the last call's failure.
[[noreturn]] void throw_hdf5_error();

/// Throws for a negative result.
template <class Result>
Result succeeded(Result result) {
  if (result < 0) throw_hdf5_error();
  return result;
}

class Hdf5Object {
 public:
  Hdf5Object(hid_t id) : id_(succeeded(id)) {}
  Hdf5Object(Hdf5Object&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Object& operator=(Hdf5Object&&) = delete;
  ~Hdf5Object() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Access properties. A temporary file is private and a finished file never changes, and parallel file systems often
/// have no locks.
Hdf5Object without_locks();

Hdf5Object make_space(const std::vector<Index>& shape);

/// Bool, half precision and complex numbers are as h5py has them. MATLAB has other names for the parts of the last.
Hdf5Object make_type(const FileNumber& number, bool has_long_part_names = false);

}  // namespace parterre::detail
