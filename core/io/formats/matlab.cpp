#include "core/io/formats/matlab.hpp"

#include <matio.h>

#include <cstring>
#include <parterre/message.hpp>

#include "comm/file.hpp"
#include "core/io/conversion.hpp"
#include "core/io/file_box.hpp"

namespace parterre::detail {
namespace {

/// matio reports some failures only to its log.
std::string& matio_complaint() {
  static thread_local std::string text;
  return text;
}

void check_matio(bool succeeded) {
  const std::string complaint = std::exchange(matio_complaint(), {});
  if (succeeded && complaint.empty()) return;
  misuse("it is a MATLAB file that is truncated or damaged", complaint.empty() ? "" : concat(" (", complaint, ')'),
         "; copy or write it again");
}

/// From version 5 on, each variable starts with its type and length. matio takes a cut one for a whole one.
void check_variables_whole(const std::string& path) {
  const InputFile file(path);
  const FileNumber word{'u', 4, file.text(126, 2) == "MI"};
  for (Index at = 128; at + 8 <= file.size();) {
    std::uint32_t length = 0;
    file.read(at + 4, bytes_of(length));
    swap_byte_order(bytes_of(length).data(), 1, word);
    at += 8 + Index{length};
    check_matio(at <= file.size());
  }
}

class MatlabFile {
 public:
  explicit MatlabFile(const std::string& path) {
    // NOLINTNEXTLINE(readability-non-const-parameter): matio's type
    Mat_LogInitFunc("parterre", [](int level, char* message) {
      if (level <= MATIO_LOG_LEVEL_CRITICAL) matio_complaint() = message;
    });
    file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
    check_matio(file_ != nullptr);
    if (Mat_GetVersion(file_.get()) == MAT_FT_MAT5) check_variables_whole(path);
    while (matvar_t* const variable = Mat_VarReadNextInfo(file_.get())) variables.emplace_back(variable, Mat_VarFree);
    check_matio(true);
  }

  /// Every `stride`-th element from `first` on. `numbers` has the type that describe_variable gives.
  void read(Index position, int first, int stride, int count, int each, std::byte* numbers) const {
    matvar_t* const variable = variables.at(position).get();
    if (variable->isComplex == 0) {
      check_matio(Mat_VarReadDataLinear(file_.get(), variable, numbers, first, stride, count) == 0);
      return;
    }
    const std::size_t part = each / 2;
    std::vector<std::byte> parts(2 * part * count);
    mat_complex_split_t split{parts.data(), &parts[part * count]};
    check_matio(Mat_VarReadDataLinear(file_.get(), variable, &split, first, stride, count) == 0);
    for (Index k = 0; k < 2 * Index{count}; ++k)
      std::memcpy(numbers + k * part, &parts[(k % 2 * count + k / 2) * part], part);
  }

  std::vector<std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>> variables;

 private:
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_{nullptr, Mat_Close};
};

FileNumber number_of_variable(const matvar_t& variable) {
  const matio_classes type = variable.class_type;
  if (type < MAT_C_DOUBLE || type > MAT_C_UINT64) return {};
  const auto bytes = static_cast<int>(Mat_SizeOfClass(type));
  if (type == MAT_C_DOUBLE || type == MAT_C_SINGLE)
    return variable.isComplex != 0 ? FileNumber{'c', 2 * bytes} : FileNumber{'f', bytes};
  if (variable.isComplex != 0) return {};
  if (variable.isLogical != 0 && bytes == 1) return {'b', 1};
  return {(type - MAT_C_INT8) % 2 == 0 ? 'i' : 'u', bytes};
}

Dataset describe_variable(const matvar_t& variable, Index position) {
  Dataset dataset{.name = variable.name != nullptr ? variable.name : "",
                  .number = number_of_variable(variable),
                  .is_fortran_order = true,
                  .offset = scattered,
                  .reader = FileFormat::matlab,
                  .position = position,
                  .is_encoded = true,
                  .refusal = "is no full array of numbers; save such an array as a variable of its own"};
  if (variable.dims != nullptr) dataset.shape.assign(variable.dims, variable.dims + variable.rank);
  check_matio(dataset.number.kind == 0 || std::in_range<int>(element_count(dataset.shape)));
  return dataset;
}

}  // namespace

FileContents list_matlab(const std::string& path) {
  const MatlabFile file(path);
  FileContents contents{FileFormat::matlab};
  for (Index k = 0; k < std::ssize(file.variables); ++k) {
    // MATLAB keeps the data of objects in a variable without a name.
    if (Dataset found = describe_variable(*file.variables[k], k); !found.name.empty())
      contents.datasets.push_back(std::move(found));
  }
  return contents;
}

DatasetOpener open_matlab(const std::string& path) {
  return [file = std::make_shared<MatlabFile>(path)](const Dataset& dataset) -> BoxReader {
    return [file, shape = dataset.stored_shape(), position = dataset.position, each = dataset.number.bytes](
               const FileBox& cells, std::byte* numbers) {
      // A piece is one run, or with a frame chosen, equally spaced elements.
      Index first = 0;
      Index last = 0;
      Index count = 1;
      for (std::size_t d = 0; d < cells.size(); ++d) {
        first = first * shape[d] + cells[d].begin;
        last = last * shape[d] + cells[d].end - 1;
        count *= cells[d].count();
      }
      file->read(position, static_cast<int>(first), count > 1 ? static_cast<int>((last - first) / (count - 1)) : 1,
                 static_cast<int>(count), each, numbers);
    };
  };
}

}  // namespace parterre::detail
