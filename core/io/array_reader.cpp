#include "core/io/array_reader.hpp"

#include "comm/agreement.hpp"
#include "core/io/checksum.hpp"
#include "core/io/contents.hpp"
#include "core/io/file_box.hpp"
#include "core/io/file_names.hpp"
#include "core/io/formats/table.hpp"

namespace parterre::detail {
namespace {

/// MATLAB's library unpacks a variable from its start for each piece, so those are few.
constexpr Index bytes_per_matlab_piece = Index{128} << 20;
/// These are still in the core's own cache for their checksum.
constexpr Index bytes_per_checked_read = 192'000;

/// Where the last element ends, or beyond any file.
long double end_of_dataset(const Dataset& dataset) {
  const auto bytes_from = [&](std::size_t d) {
    return static_cast<long double>(element_count(std::span(dataset.shape).subspan(d))) * dataset.number.bytes;
  };
  if (dataset.frame_stride == 0) return dataset.offset + bytes_from(0);
  return dataset.offset + static_cast<long double>(dataset.shape[0] - 1) * dataset.frame_stride + bytes_from(1);
}

}  // namespace

ArrayReader::ArrayReader(Dataset dataset, const ErasedSection& cells, const LoadOptions& options, Index file_bytes)
    : dataset_(std::move(dataset)), cells_(cells), options_(&options) {
  if (dataset_.number.kind == 0) {
    misuse(subject(), ' ',
           dataset_.refusal.empty() ? "does not hold plain numbers; save it as integers or floats" : dataset_.refusal);
  }
  if (dataset_.reader == FileFormat::csv) {
    // A table's reader gives the cells' own type.
    dataset_.number = file_number(number_in(cells));
    if (!options.columns.empty()) dataset_.shape = {dataset_.shape[0], std::ssize(options.columns)};
  } else if (!options.columns.empty()) {
    misuse("it is no table with a header; leave out .columns");
  }
  conversion_ = {dataset_.number, number_in(cells), options.decode ? dataset_.packing : Packing(), options.missing};
  stored_shape_ = dataset_.stored_shape();
  choose_frame();
  match_shapes();
  check_types();
  if (dataset_.offset != scattered && stored_bytes() > 0 &&
      (dataset_.offset < 0 || end_of_dataset(dataset_) > static_cast<long double>(file_bytes)))
    misuse(subject(), " is truncated; copy or write it again");
  const bool is_whole = cell_count(cells_.box) == element_count(stored_shape_);
  verifies_ = options.verify && stored_bytes() > 0 &&
              (dataset_.frame_checksums != no_checksum || dataset_.checksum == failed_checksum ||
               (dataset_.checksum != no_checksum && is_whole));
}

std::string ArrayReader::subject() const {
  return dataset_.name.empty() ? "it" : concat("its array \"", dataset_.name, '"');
}

void ArrayReader::choose_frame() {
  for (const Index extent : stored_shape_) chosen_.push_back({0, extent});
  if (!options_->frame) return;
  const int dimension = std::max(dataset_.time_dimension, 0);
  const Index frames = dataset_.shape.empty() ? 0 : dataset_.shape[dimension];
  const Index frame = *options_->frame + (*options_->frame < 0 ? frames : 0);
  if (frame < 0 || frame >= frames) {
    misuse(subject(), " has ", counted(frames, "frame"), ", and no frame ", *options_->frame,
           "; give .frame one that it has, counted from 0, or -1 for the last");
  }
  chosen_[dataset_.is_fortran_order ? std::ssize(chosen_) - 1 - dimension : dimension] = {frame, frame + 1};
}

void ArrayReader::match_shapes() {
  const Dims<Index> wanted = shape_of(cells_);
  for (int d = 0; d < cells_.box.size(); ++d) cells_.dropped |= cells_.box[d].count() == 1 ? 1U << d : 0;
  std::vector<Index> found;
  for (int d = 0; d < std::ssize(chosen_); ++d) {
    if (chosen_[d].count() == 1) continue;
    axes_.push_back(d);
    found.insert(dataset_.is_fortran_order ? found.begin() : found.end(), chosen_[d].count());
  }
  if (std::ranges::equal(found, shape_of(cells_))) return;
  const bool is_series = !options_->frame && (dataset_.time_dimension >= 0 || std::ssize(found) == wanted.size() + 1);
  misuse(subject(), " has the shape (", join(dataset_.shape, ", "), ')',
         options_->frame ? concat(" with frames of (", join(found, ", "), ')') : "", ", but ", cells_.array->label,
         " takes (", join(wanted, ", "), "); ", is_series ? "choose one time with .frame, or " : "",
         "get the shape from pt::file_info, or load into a section");
}

void ArrayReader::check_types() const {
  const std::string target = concat(describe(file_number(conversion_.to)), " of ", cells_.array->label);
  if (!conversion_.is_possible()) {
    misuse(subject(), " holds ", describe(dataset_.number), ", which would lose values in the ", target,
           "; use an array of that type, or convert the file");
  }
  std::array<std::byte, 16> ignored{};
  if (options_->missing && !store_number(*options_->missing, conversion_.to, ignored.data()))
    misuse("the ", target, " cannot hold ", *options_->missing, "; give .missing a value of that type");
}

FileBox ArrayReader::box_of(const FilePiece& piece) const {
  FileBox box = chosen_;
  for (int k = 0; k < std::ssize(axes_); ++k) box[axes_[k]] = piece.cells[k];
  return box;
}

std::uint32_t ArrayReader::read_runs(const InputFile& file, const FileBox& box, std::byte* numbers) const {
  const Index each = dataset_.number.bytes;
  const Index per_frame = element_count(std::span(stored_shape_).subspan(dataset_.frame_stride > 0 ? 1 : 0));
  const Index most = verifies_ ? bytes_per_checked_read / each : per_frame;
  std::uint32_t checksum = 0;
  for_each_run(box, stored_shape_, [&](Index first, Index count) {
    for (const Index end = first + count; first < end;) {
      const Index part = std::min({end - first, per_frame - first % per_frame, most});
      file.read(dataset_.offset + first / per_frame * dataset_.frame_stride + first % per_frame * each,
                {numbers, static_cast<std::size_t>(part * each)});
      checksum ^= checksum_of_run(first, part, numbers);
      numbers += part * each;
      first += part;
    }
  });
  return checksum;
}

std::uint32_t ArrayReader::read_scattered(const BoxReader& read_box, const FileBox& box, std::byte* numbers) const {
  read_box(box, numbers);
  std::uint32_t checksum = 0;
  if (!verifies_) return checksum;
  for_each_run(box, stored_shape_, [&](Index first, Index count) {
    checksum ^= checksum_of_run(first, count, numbers);
    numbers += count * dataset_.number.bytes;
  });
  return checksum;
}

std::uint32_t ArrayReader::checksum_of_run(Index first, Index count, const std::byte* numbers) const {
  if (!verifies_) return 0;
  const Index each = dataset_.number.bytes;
  // What is verified is the whole, or one frame of a series.
  const Index end = chosen_.empty() ? 1 : element_count(stored_shape_) / stored_shape_[0] * chosen_[0].end;
  return checksum_part({numbers, static_cast<std::size_t>(count * each)}, (end - first - count) * each);
}

Index ArrayReader::stored_checksum(const InputFile& file) const {
  if (dataset_.frame_checksums == no_checksum) return dataset_.checksum;
  const Index frame_bytes = stored_bytes() / chosen_[0].count();
  std::uint32_t whole = 0;
  for (Index frame = chosen_[0].begin; frame < chosen_[0].end; ++frame) {
    std::uint32_t own = 0;
    file.read(dataset_.frame_checksums + frame * dataset_.frame_stride, bytes_of(own));
    swap_byte_order(bytes_of(own).data(), 1, {'u', 4, true});
    whole = checksum_part(whole, frame_bytes) ^ own;
  }
  return whole;
}

void ArrayReader::refuse(const Misfit& misfit, const FileBox& box) const {
  std::vector<Index> indices = indices_in(box, misfit.position);
  if (dataset_.is_fortran_order) std::ranges::reverse(indices);
  const std::string place = concat(" at (", join(indices, ", "), "), which the ", describe(file_number(conversion_.to)),
                                   " of ", cells_.array->label, " cannot hold");
  if (misfit.value.empty()) misuse(subject(), " has a missing value", place, "; give .missing a value to put there");
  misuse(subject(), " has ", misfit.value, place, " exactly; use an array of a type that does, or correct the file");
}

BoxReader ArrayReader::open_reader(OpenFile& file) const {
  if (dataset_.reader == FileFormat::csv) return open_table(file.path, dataset_, conversion_.to, *options_);
  DatasetOpener& library = file.libraries[dataset_.reader];
  if (!library) library = open_with_library(file.path, dataset_.reader);
  return library(dataset_);
}

void ArrayReader::read(Group& group, OpenFile& file, bool stores) {
  PieceOptions pieces{.is_reversed = dataset_.is_fortran_order, .is_serial = dataset_.reader == FileFormat::csv};
  if (dataset_.reader == FileFormat::matlab) pieces.bytes_per_piece = bytes_per_matlab_piece;
  if (!dataset_.chunk.empty()) {
    for (const int d : axes_) pieces.chunk.push_back(dataset_.chunk[d]);
  }
  BoxReader read_box;
  std::uint32_t checksum = 0;
  const auto fill = [&](const FilePiece& piece) {
    const FileBox box = box_of(piece);
    if (dataset_.offset == scattered && !read_box) read_box = open_reader(file);
    checksum ^= read_box ? read_scattered(read_box, box, piece.numbers) : read_runs(file.bytes, box, piece.numbers);
    if (stores) bytes_read_ += cell_count(piece.cells) * dataset_.number.bytes;
    if (const auto misfit = convert_in_place(piece.numbers, cell_count(piece.cells), conversion_)) refuse(*misfit, box);
  };
  give_pieces(group, cells_, fill, pieces, stores);
  if (!verifies_) return;

  join_checksums(group, {&checksum, 1});
  ask_first_rank(group.communicator(), [&] {
    if (checksum == stored_checksum(file.bytes)) return std::string();
    fail(Error::Kind::failure, subject(),
         " does not match its checksum, so it was damaged or changed after it was saved",
         stores ? concat(", and ", cells_.array->label, " now has those values") : "",
         "; use a sound copy, or pass .verify = false if it was changed on purpose");
  });
  verifies_ = false;
}

}  // namespace parterre::detail
