#include "core/io/formats/hdf5_objects.hpp"

#include <parterre/message.hpp>

namespace parterre::detail {

void throw_hdf5_error() {
  std::string cause;
  const auto note = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &cause);
  fail(Error::Kind::failure, "HDF5 reports \"", cause, '"');
}

Hdf5Object without_locks() {
  Hdf5Object access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  succeeded(H5Pset_file_locking(access, false, true));
#endif
  return access;
}

Hdf5Object make_space(const std::vector<Index>& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return shape.empty() ? H5Screate(H5S_SCALAR) : H5Screate_simple(static_cast<int>(shape.size()), extents.data(), {});
}

Hdf5Object make_type(const FileNumber& number, bool has_long_part_names) {
  if (number.kind == 'b') {
    Hdf5Object type = H5Tenum_create(H5T_NATIVE_INT8);
    for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}})
      succeeded(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
    return type;
  }
  if (number.kind == 'c') {
    const Hdf5Object part = make_type({'f', number.bytes / 2, number.is_big_endian});
    Hdf5Object type = H5Tcreate(H5T_COMPOUND, number.bytes);
    succeeded(H5Tinsert(type, has_long_part_names ? "real" : "r", 0, part));
    succeeded(H5Tinsert(type, has_long_part_names ? "imag" : "i", number.bytes / 2, part));
    return type;
  }
  const hid_t floating = number.bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
  const hid_t integer = number.kind == 'i' ? H5T_STD_I64LE : H5T_STD_U64LE;
  Hdf5Object type = H5Tcopy(number.kind == 'f' ? floating : integer);
  if (number.kind == 'f' && number.bytes == 2) {
    succeeded(H5Tset_fields(type, 15, 10, 5, 0, 10));
    succeeded(H5Tset_ebias(type, 15));
  }
  succeeded(H5Tset_size(type, number.bytes));
  succeeded(H5Tset_order(type, number.is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE));
  return type;
}

}  // namespace parterre::detail
