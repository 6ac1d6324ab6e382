#include "common/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <parterre/core/collectives.hpp>

#include "common/app.hpp"

namespace apps {
namespace {

namespace fs = std::filesystem;

std::vector<pt::Index> without_ones(std::vector<pt::Index> shape, std::size_t least = 0) {
  while (shape.size() > least && std::ranges::count(shape, 1) > 0) shape.erase(std::ranges::find(shape, 1));
  return shape;
}

/// Whether two paths name one file, through links too, or will once it is written.
bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return fs::equivalent(one, other, ignored) || resolved(one) == resolved(other);
}

void check_format(const FileUse& output) {
  const std::string extension = extension_of(output.path);
  const std::string named = output.flag + " \"" + output.path + '"';
  if (extension == ".png" && (output.flag == "--output" || output.flag == "--traces"))
    reject_usage(named + " gets numbers, and not a picture; name it .npy or .nc");
  const auto demand = [&](const char* ending, pt::FileFormat format, const std::string& package) {
    if (extension != ending || pt::has_format(format)) return;
    throw pt::Error(pt::Error::Kind::unsupported,
                    "this build cannot write " + named + "; name it .npy, or install " + package + " and build again");
  };
  demand(".nc", pt::FileFormat::netcdf, "libnetcdf-dev");
  demand(".npz", pt::FileFormat::npz, "libzip-dev");
  demand(".h5", pt::FileFormat::hdf5, "libhdf5-openmpi-dev");
}

}  // namespace

void Input::add_flags(CommandLine& flags, const std::string& help) {
  flags.file(flag_, path_, help);
  flags.text(flag_ + "-dataset", dataset_, "Its name in that file, if there are several; else \"" + usual_name_ + '"');
  flags.any_integer(flag_ + "-frame", frame_, "One time of a series: from 0, or -1 for the last");
  flags.any_number(flag_ + "-missing", missing_, "What its missing values become; else NaN");
  flags.text(flag_ + "-dtype", dtype_, "Reads bare numbers of this NumPy type; " + raw_dtype_ + " for a .raw file");
  ignores_checksums_ = &ignores_checksums(flags);
}

const bool& ignores_checksums(CommandLine& flags) {
  return flags.shared_flag("--ignore-checksums", "Loads arrays that were changed after they were saved");
}

void Input::reject(const std::string& cause_and_fix) const {
  reject_usage(flag_ + " \"" + path_ + "\" " + cause_and_fix);
}

void Input::open(const pt::Nodes& nodes) {
  if (!is_given() && (!dataset_.empty() || !dtype_.empty() || frame_ || missing_))
    reject_usage("a flag describes the file of " + flag_ + ", but there is none; give " + flag_ + " too");
  if (!is_given()) return;
  std::optional<pt::FileInfo> file;
  try {
    if (dtype_.empty()) with_advice_in_flags(flag_, [&] { file = pt::file_info(nodes, path_); });
  } catch (const pt::Error& error) {
    const std::string extension = extension_of(path_);
    if (error.kind() != pt::Error::Kind::misuse || (extension != ".raw" && extension != ".bin")) throw;
  }
  if (file) {
    choose_array(*file);
  } else if (!dataset_.empty() || frame_) {
    reject("has bare numbers, without names or frames; leave out " + flag_ + (frame_ ? "-frame" : "-dataset"));
  }
}

void Input::choose_array(const pt::FileInfo& file) {
  const bool has_usual = std::ranges::count(file.arrays, usual_name_, &pt::ArrayInfo::name) > 0;
  try {
    array_ = file.array(dataset_.empty() && has_usual ? usual_name_ : dataset_);
  } catch (const pt::Error&) {
    std::string names;
    for (std::size_t k = 0; k < std::min<std::size_t>(file.arrays.size(), 30); ++k) {
      if (!file.arrays[k].name.empty()) names += (names.empty() ? "\"" : ", \"") + file.arrays[k].name + '"';
    }
    if (file.arrays.empty()) reject("has no arrays; give another file");
    if (names.empty()) reject("has one array, without a name; leave out " + flag_ + "-dataset");
    reject((dataset_.empty() ? "has several arrays" : "has no array \"" + dataset_ + '"') + "; name one with " + flag_ +
           "-dataset: " + names);
  }
  if (array_->dtype.empty() && array_->extents.empty())
    reject("holds records or text; save each field of numbers as an array of its own");
  is_whole_file_ = file.arrays.size() == 1 && !frame_;
}

std::vector<pt::Index> Input::grid(const std::vector<pt::Index>& size, int least, int most,
                                   pt::Index components) const {
  if (!array_) {
    if (size.empty()) reject("has bare numbers, which do not tell their shape; give --size");
    return size;
  }
  std::vector<pt::Index> shape = array_->extents;
  const std::string found = "has the shape (" + format_extents(shape) + ')';
  if (components > 0) {
    if (shape.empty() || shape.back() != components)
      reject(found + "; give an array of AxBxCx" + std::to_string(components) + ", with the component last");
    shape.pop_back();
  }
  const bool has_spare_dimensions = std::ssize(shape) > most;
  if (const int time = array_->time_dimension.value_or(0);
      time < std::ssize(shape) && (frame_ || array_->time_dimension)) {
    if (!frame_ && shape == size) return size;
    if (!frame_ && shape[time] != 1) {
      reject(found + ", with " + std::to_string(shape[time]) + " frames along \"" + array_->dimensions[time] +
             "\"; choose one with " + flag_ + "-frame, or take them all for the grid with --size");
    }
    if (frame_ || std::ssize(shape) > least) shape.erase(shape.begin() + time);
  }
  if (!size.empty() && without_ones(size) == without_ones(shape)) return size;
  if (has_spare_dimensions) shape = without_ones(shape, least);
  if (std::ssize(shape) < least || std::ssize(shape) > most || std::ranges::count(shape, 0) > 0) {
    reject(found + "; give an array with cells in " + (least < most ? std::to_string(least) + " or " : "") +
           std::to_string(most) + " dimensions" +
           (std::ssize(shape) == most + 1 && !frame_ ? ", or choose one time with " + flag_ + "-frame" : ""));
  }
  if (!size.empty())
    reject(found + ", but the grid is " + format_extents(size) + "; leave out --size, and give all files one grid");
  return shape;
}

void Input::load_with(const std::vector<std::string>& columns,
                      const std::function<void(const pt::LoadOptions&)>& load) const {
  pt::LoadOptions options{.frame = frame_, .missing = missing_, .columns = columns, .verify = !*ignores_checksums_};
  if (!array_) {
    options.format = pt::FileFormat::raw;
    options.dtype = dtype_.empty() ? raw_dtype_ : dtype_;
  }
  with_advice_in_flags(flag_, [&] { load(options); });
}

void with_advice_in_flags(const std::string& flag, const std::function<void()>& work) {
  try {
    work();
  } catch (const pt::Error& error) {
    const std::vector<std::pair<std::string_view, std::string>> rewordings{
        {"to load bare numbers, pass {.format = pt::FileFormat::raw}",
         flag == "--restart" ? "give a file from --checkpoint"
                             : "to load bare numbers, give --size and " + flag + "-dtype"},
        {"check the shape and .dtype, and give .offset to read a part of a file",
         "check --size and " + flag + "-dtype"},
        {"get the shape from pt::file_info, or load into a section", "give a file of that shape"},
        {"use an array of that type, or convert the file", "convert the file to that type"},
        {"use an array of a type that does, or correct the file", "correct the file"},
        {".verify = false", "--ignore-checksums"},
        {".dtype", flag + "-dtype"},
        {".frame", flag + "-frame"},
        {".missing", flag + "-missing"}};
    std::string text = error.what();
    const std::size_t advice = text.rfind("; ");
    for (const auto& [in_code, in_flags] : rewordings) {
      if (const std::size_t at = text.find(in_code, advice); at != std::string::npos)
        text.replace(at, in_code.size(), in_flags);
    }
    throw pt::Error(error.kind(), text);
  }
}

void check_files(const pt::Nodes& nodes, const std::vector<FileUse>& outputs, const std::vector<FileUse>& inputs) {
  const auto on_first_rank = [&](bool answer) {
    pt::bcast(nodes, answer);
    return answer;
  };
  std::vector<FileUse> others = inputs;
  for (const FileUse& output : outputs) {
    if (output.path.empty()) continue;
    check_format(output);
    std::error_code ignored;
    if (on_first_rank(fs::is_directory(output.path, ignored) ||
                      access(fs::absolute(output.path, ignored).parent_path().c_str(), W_OK) != 0)) {
      throw pt::Error(
          pt::Error::Kind::failure,
          "cannot write \"" + output.path + "\"; name a file in a folder that exists, and that you can write to");
    }
    for (const FileUse& other : others) {
      if (other.path.empty() || other.flag == output.updates || !on_first_rank(is_same_file(output.path, other.path)))
        continue;
      reject_usage(output.flag + " \"" + output.path + "\" would replace the file of " + other.flag + "; give " +
                   output.flag + " a file of its own");
    }
    others.push_back(output);
  }
}

std::string extension_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

pt::FileDimension evenly_spaced(std::string name, pt::Index count, double first, double spacing, std::string units) {
  pt::FileDimension dimension{std::move(name), std::vector<double>(count), std::move(units)};
  for (pt::Index k = 0; k < count; ++k) dimension.coordinates[k] = first + static_cast<double>(k) * spacing;
  return dimension;
}

}  // namespace apps
