// Lets one launch read or write many files, for the tests that compare with other people's libraries.
//   file_tool read OUT FILES...  loads each array into doubles, and saves it as OUT/FILE/ARRAY.npy, or its error as
//   .txt file_tool write OUT          writes a file of each format, and adds an array to those named "their..."
#include <complex>
#include <filesystem>
#include <fstream>
#include <parterre/parterre.hpp>

namespace {

namespace fs = std::filesystem;
namespace pt = parterre;
using pt::Index;

/// Through four dimensions, of which the first have length 1 if the file has fewer.
template <class T>
void copy_array(const pt::Runtime& runtime, const std::string& path, const pt::ArrayInfo& array,
                const std::string& copy) {
  std::vector<Index> shape = array.extents;
  const bool takes_last = array.time_dimension && path.find("last") != std::string::npos;
  if (takes_last) shape.erase(shape.begin() + array.time_dimension.value_or(0));
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  pt::Array<T, 4> cells(pt::Template<4>(runtime, {shape[0], shape[1], shape[2], shape[3]}));
  pt::load(path, {{array.name, cells}}, {.frame = takes_last ? std::optional<Index>(-1) : std::nullopt});
  pt::save(copy, cells);
}

void read_file(const pt::Runtime& runtime, const fs::path& folder, const std::string& path) {
  const auto noting_errors = [&](const std::string& name, const auto& work) {
    try {
      work();
    } catch (const pt::Error& error) {
      if (runtime.rank() == 0) std::ofstream(folder / (name + ".txt")) << error.what();
    }
  };
  if (runtime.rank() == 0) fs::create_directory(folder);
  noting_errors("error", [&] {
    for (const pt::ArrayInfo& array : pt::file_info(runtime, path).arrays) {
      std::string name = array.name.empty() ? "table" : array.name;
      std::ranges::replace(name, '/', '.');
      const auto copy =
          array.dtype.find('c') == std::string::npos ? copy_array<double> : copy_array<std::complex<double>>;
      noting_errors(name, [&] { copy(runtime, path, array, folder / (name + ".npy")); });
    }
  });
}

/// 3 x 4, with `first` + 0, 1, ..., 11.
template <class T>
pt::Array<T, 2> counted_from(const pt::Runtime& runtime, T first) {
  pt::Array<T, 2> array(pt::Template<2>(runtime, {3, 4}));
  std::vector<T> values(12, first);
  for (int k = 0; k < 12; ++k) values[k] += static_cast<T>(k);
  array.assign(values);
  return array;
}

void write_files(const pt::Runtime& runtime, const fs::path& folder) {
  const auto real = counted_from(runtime, 0.1);
  const auto single = counted_from(runtime, 0.1F);
  const auto large = counted_from(runtime, Index{1} << 60);
  const auto complex = counted_from(runtime, std::complex(0.0, 2.0));
  pt::Array<bool, 2> mask(real.grid());
  mask.set({1, 2}, true);
  const std::vector<pt::FileAttribute> attributes{{"step", 7}, {"title", "caf\u00e9"}, {"box", std::vector{0.5, 2.0}}};
  const std::vector<pt::FileDimension> axes{{"lat", {-30, 0, 30}, "degrees_north"},
                                            {"lon", {0, 90, 180, 270}, "degrees_east"}};
  const std::vector<pt::SavedArray> arrays{{"t", real, {.units = "K", .attributes = {{"long_name", "temperature"}}}},
                                           {"single", single},
                                           {"edge", single.section(pt::all, {0, 3})},
                                           {"mask", mask},
                                           {"complex_cells", complex}};
  for (const char* name : {"all.nc", "all.h5", "all.npz"})
    pt::save(folder / name, arrays, {.attributes = attributes, .dimensions = axes});
  pt::save(folder / "four.nc", arrays,
           {.format = pt::FileFormat::netcdf4, .attributes = attributes, .dimensions = axes});
  pt::save(folder / "large.nc", {{"large", large}});
  pt::save(folder / "groups.nc", {{"fields/t", real}, {"none", real.section({0, 0}, pt::all)}});
  pt::save(folder / "real.csv", real);
  pt::save(folder / "single.csv", single);
  pt::save(folder / "large.csv", large);

  pt::TimeSeries series(folder / "series.nc", {.dimensions = axes, .time_units = "hours since 2000-01-01"});
  for (int k = 0; k < 3; ++k)
    series.append(6 * k, {{"t", counted_from(runtime, 100.0 * k), {.units = "K"}}, {"mask", mask}});
  pt::save(folder / "series.nc", {{"height", real, {.dimensions = {"lat", "lon"}}}}, {.append = true});
  pt::TimeSeries names(folder / "names.xdmf");
  for (int k = 0; k < 9; ++k) names.append(k, {{"a\r\t<&\"?> \u00e9\u03b8", real}});
  for (const char* name : {"their.h5", "their.npz", "their3.nc", "their4.nc"})
    pt::save(folder / name, {{"added", real, {.dimensions = {"y", "x"}}}}, {.append = true});
}

}  // namespace

int main(int argc, char** argv) {
  const pt::Runtime runtime(argc, argv);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "write") write_files(runtime, words.at(1));
  for (std::size_t k = 2; k < words.size(); ++k) read_file(runtime, words[1] / fs::path(words[k]).filename(), words[k]);
}
