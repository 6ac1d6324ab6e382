// The files that flags name: what an input holds, and whether an output would destroy one.
#pragma once

#include <functional>
#include <parterre/core/files.hpp>
#include <string>
#include <vector>

#include "common/command_line.hpp"

namespace apps {

namespace pt = parterre;

/// An array that an application reads, with the flags that say where it is.
class Input {
 public:
  /// `usual_name` is the dataset to take from a file that has several, and `raw_dtype` the type in a raw file.
  Input(std::string flag, std::string usual_name, std::string raw_dtype)
      : flag_(std::move(flag)), usual_name_(std::move(usual_name)), raw_dtype_(std::move(raw_dtype)) {}

  /// Adds the flag, and its forms that end in -dataset, -frame, -missing and -dtype. Also --ignore-checksums.
  void add_flags(CommandLine& flags, const std::string& help);

  [[nodiscard]] bool is_given() const { return !path_.empty(); }
  [[nodiscard]] const std::string& flag() const { return flag_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Collective, and comes before the calls below. Reads the header, and finds the array.
  void open(const pt::Nodes& nodes);

  /// Null for a raw file.
  [[nodiscard]] const pt::ArrayInfo* array() const { return array_ ? &*array_ : nullptr; }
  /// Whether the file holds nothing but what is read.
  [[nodiscard]] bool is_whole_file() const { return is_whole_file_; }

  /// The grid that the array lies on, with `least` to `most` dimensions. Unless `size` is empty, it must be that one.
  /// With `components`, the array has them as its last dimension.
  [[nodiscard]] std::vector<pt::Index> grid(const std::vector<pt::Index>& size, int least, int most,
                                            pt::Index components = 0) const;

  /// Collective. `columns` are those of a table.
  template <class Cells>
  void load(Cells& cells, const std::vector<std::string>& columns = {}) const {
    load_with(columns,
              [&](const pt::LoadOptions& options) { pt::load(path_, {{array_ ? array_->name : "", cells}}, options); });
  }

  /// Refuses the file as bad usage.
  [[noreturn]] void reject(const std::string& cause_and_fix) const;

 private:
  void choose_array(const pt::FileInfo& file);
  void load_with(const std::vector<std::string>& columns,
                 const std::function<void(const pt::LoadOptions&)>& load) const;

  std::string flag_;
  std::string usual_name_;
  std::string raw_dtype_;
  // From the flags.
  std::string path_;
  std::string dataset_;
  std::string dtype_;
  std::optional<pt::Index> frame_;
  std::optional<double> missing_;
  const bool* ignores_checksums_ = nullptr;

  std::optional<pt::ArrayInfo> array_;
  bool is_whole_file_ = true;
};

/// The value of --ignore-checksums, which this adds to the flags if they lack it.
const bool& ignores_checksums(CommandLine& flags);

/// Runs `work`, which reads the file of `flag`, and rewords the advice in its errors from C++ into flags.
void with_advice_in_flags(const std::string& flag, const std::function<void()>& work);

/// A flag and its file, which may be empty.
struct FileUse {
  std::string flag;
  std::string path;
  /// For an output: the flag of the input that it may replace, because it is a later state of the same thing.
  std::string updates{};
};

/// Collective. Throws now, rather than after a long run, unless rank 0 can write each output, and none would replace an
/// input or another output.
void check_files(const pt::Nodes& nodes, const std::vector<FileUse>& outputs, const std::vector<FileUse>& inputs = {});

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

/// A NetCDF dimension whose `count` cells lie `spacing` apart, from `first` on.
pt::FileDimension evenly_spaced(std::string name, pt::Index count, double first, double spacing, std::string units);

}  // namespace apps
