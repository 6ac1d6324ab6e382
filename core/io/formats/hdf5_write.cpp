#include <parterre/message.hpp>

#include "core/io/checksum.hpp"
#include "core/io/formats/hdf5.hpp"
#include "core/io/formats/hdf5_objects.hpp"

namespace parterre::detail {
namespace {

Hdf5Object make_text_type() {
  Hdf5Object type = H5Tcopy(H5T_C_S1);
  succeeded(H5Tset_size(type, H5T_VARIABLE));
  succeeded(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

struct AttributeWriter {
  void write(hid_t type, const std::vector<Index>& shape, const void* values) const {
    const Hdf5Object attribute = H5Acreate2(owner, name, type, make_space(shape), H5P_DEFAULT, H5P_DEFAULT);
    if (values != nullptr) succeeded(H5Awrite(attribute, type, values));
  }

  void operator()(Index value) const { write(H5T_NATIVE_INT64, {}, &value); }
  void operator()(double value) const { write(H5T_NATIVE_DOUBLE, {}, &value); }
  void operator()(const std::vector<Index>& list) const { write(H5T_NATIVE_INT64, {std::ssize(list)}, list.data()); }
  void operator()(const std::vector<double>& list) const { write(H5T_NATIVE_DOUBLE, {std::ssize(list)}, list.data()); }

  void operator()(const std::string& text) const {
    const char* const letters = text.c_str();
    write(make_text_type(), {}, static_cast<const void*>(&letters));
  }

  hid_t owner;
  const char* name;
};

/// With `replaces`, an attribute of the same name goes.
void write_attributes(hid_t owner, std::span<const FileAttribute> attributes, bool replaces) {
  for (const FileAttribute& attribute : attributes) {
    const char* const name = attribute.name.c_str();
    if (replaces && H5Aexists(owner, name) > 0) succeeded(H5Adelete(owner, name));
    std::visit(AttributeWriter{owner, name}, attribute.value);
  }
}

Hdf5Object create_hdf5(const std::string& path) {
  const Hdf5Object root = H5Pcreate(H5P_FILE_CREATE);
  succeeded(H5Pset_obj_track_times(root, false));
  return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, root, without_locks());
}

Hdf5Object open_to_change(const std::string& path) { return H5Fopen(path.c_str(), H5F_ACC_RDWR, without_locks()); }

/// Makes way for a dataset of this name. Links to other files are not followed, as those files are no copies.
void remove_dataset(const Hdf5Object& file, const std::string& name) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = name.find('/', end + 1);
    const std::string start = name.substr(0, end);
    H5L_info_t link{};
    if (H5Lget_info(file, start.c_str(), &link, H5P_DEFAULT) < 0) return;
    if (link.type != H5L_TYPE_HARD) misuse('"', start, "\" is a link there");
  }
  if (H5Iget_type(Hdf5Object(H5Oopen(file, name.c_str(), H5P_DEFAULT))) != H5I_DATASET)
    misuse('"', name, "\" is a group there");
  succeeded(H5Ldelete(file, name.c_str(), H5P_DEFAULT));
}

}  // namespace

void lay_out_hdf5(const std::string& path, std::span<Dataset> datasets, std::span<const FileAttribute> attributes,
                  bool appends) {
  const QuietErrors quiet;
  const Hdf5Object creation = H5Pcreate(H5P_DATASET_CREATE);
  const Hdf5Object linking = H5Pcreate(H5P_LINK_CREATE);
  succeeded(H5Pset_obj_track_times(creation, false));
  succeeded(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  succeeded(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  succeeded(H5Pset_create_intermediate_group(linking, 1));
  const Hdf5Object file = appends ? open_to_change(path) : create_hdf5(path);
  write_attributes(file, attributes, appends);
  for (Dataset& dataset : datasets) {
    if (appends) remove_dataset(file, dataset.name);
    const Hdf5Object object = H5Dcreate2(file, dataset.name.c_str(), make_type(dataset.number),
                                         make_space(dataset.shape), linking, creation, H5P_DEFAULT);
    write_attributes(object, dataset.attributes, false);
    dataset.offset = static_cast<Index>(H5Dget_offset(object));
  }
  succeeded(H5Fflush(file, H5F_SCOPE_LOCAL));
}

void store_hdf5_checksums(const std::string& path, std::span<const Dataset> datasets) {
  const QuietErrors quiet;
  const Hdf5Object file = open_to_change(path);
  for (const Dataset& dataset : datasets) {
    const FileAttribute checksum{checksum_attribute, checksum_text(dataset, false)};
    write_attributes(Hdf5Object(H5Dopen2(file, dataset.name.c_str(), H5P_DEFAULT)), {&checksum, 1}, true);
  }
  succeeded(H5Fflush(file, H5F_SCOPE_LOCAL));
}

}  // namespace parterre::detail
