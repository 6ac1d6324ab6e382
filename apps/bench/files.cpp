// The rows of files: NetCDF against HDF5, what checksums cost, and whether many frames or arrays cost more each.
#include <unistd.h>

#include <filesystem>

#include "bench/bench.hpp"

namespace bench {
namespace {

using Plane = pt::Array<double, 2>;

/// A new folder for one row's files.
class RowFolder {
 public:
  RowFolder(const Bench& bench, const std::string& parent) : runtime_(&bench.runtime) {
    int process = getpid();
    pt::bcast(bench.runtime, process);
    path_ = parent + "/parterre-bench-" + std::to_string(process);
    std::error_code ignored;  // the first save names the cause
    if (bench.runtime.rank() == 0) std::filesystem::create_directory(path_, ignored);
  }
  RowFolder(const RowFolder&) = delete;
  RowFolder& operator=(const RowFolder&) = delete;
  ~RowFolder() {
    pt::barrier(*runtime_);
    std::error_code ignored;
    if (runtime_->rank() == 0) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  const pt::Runtime* runtime_;
  std::string path_;
};

struct FileKind {
  std::string name;
  std::string extension;
  pt::SaveOptions options;
};

Plane noisy_plane(const Bench& bench, Index rows, Index columns) {
  Plane plane(pt::Template<2>(pt::Nodes(bench.runtime), {rows, columns}));
  fill_with_noise(plane);
  return plane;
}

/// Loads come from the page cache, where checksums and byte order weigh most.
Row race_files(const Bench& bench, const std::string& parent, const FileKind& ours, const FileKind& theirs,
               bool loads) {
  const RowFolder folder(bench, parent);
  const Index side = bench.pick(128, 8192, 8192);
  const Plane saved = noisy_plane(bench, side * bench.stretch(), side);
  Plane loaded(saved.grid());
  const std::array paths{folder / ("ours" + ours.extension), folder / ("theirs" + theirs.extension)};
  const std::vector<Work> saves{[&] { pt::save(paths[0], saved, ours.options); },
                                [&] { pt::save(paths[1], saved, theirs.options); }};
  const std::vector<Work> reads{[&] { pt::load(paths[0], loaded); }, [&] { pt::load(paths[1], loaded); }};
  for (const Work& save : saves) save();
  const auto seconds = bench.time_in_turn(loads ? reads : saves);
  loaded.fill(0);
  reads[0]();
  return {"",
          "GB/s",
          8e-9 * static_cast<double>(saved.section().size()),
          seconds[0],
          {{theirs.name, seconds[1]}},
          checksum(loaded) == checksum(saved)};
}

/// The time for each of `many` items, against that for each of a tenth as many.
Row race_growth(const Bench& bench, Index many, const std::function<void(Index)>& work,
                const std::function<bool()>& is_right) {
  const auto seconds = bench.time_in_turn({[&] { work(many / 10); }, [&] { work(many); }});
  return {"", "us", static_cast<double>(many), seconds[1], {{"a tenth as many", 10 * seconds[0]}}, is_right()};
}

Row race_frames(const Bench& bench, const std::string& parent, const std::string& extension) {
  const RowFolder folder(bench, parent);
  const Plane frame = noisy_plane(bench, 8, 8);
  const Index many = bench.pick(20, 2000, 2000);
  const auto write = [&](Index count) {
    pt::TimeSeries series(folder / (std::to_string(count) + extension));
    for (Index k = 0; k < count; ++k) series.append(static_cast<double>(k), {{"u", frame}});
  };
  return race_growth(bench, many, write, [&] {
    Plane last(frame.grid());
    const std::string number = std::to_string(1000000 + many - 1).substr(1);
    if (extension == ".nc") pt::load(folder / (std::to_string(many) + extension), last, {.frame = many - 1});
    if (extension != ".nc") pt::load(folder / (std::to_string(many) + '.' + number + ".u.npy"), last);
    return checksum(last) == checksum(frame);
  });
}

Row race_named_arrays(const Bench& bench, const std::string& parent, const std::string& extension, bool loads) {
  const RowFolder folder(bench, parent);
  const Plane saved = noisy_plane(bench, 8, 8);
  Plane loaded(saved.grid());
  const Index many = bench.pick(20, 4000, 4000);
  const auto with_names = [&]<class Named>(Index count, auto& cells, std::vector<Named> all) {
    for (Index k = 0; k < count; ++k) all.emplace_back('u' + std::to_string(k), cells);
    return std::pair(folder / (std::to_string(count) + extension), all);
  };
  const std::function save = [&](Index count) {
    const auto [path, arrays] = with_names(count, saved, std::vector<pt::SavedArray>());
    pt::save(path, arrays);
  };
  const std::function load = [&](Index count) {
    const auto [path, arrays] = with_names(count, loaded, std::vector<pt::LoadedArray>());
    pt::load(path, arrays);
  };
  for (const Index count : {many / 10, many}) save(count);
  return race_growth(bench, many, loads ? load : save, [&] {
    loaded.fill(0);
    load(many);
    return checksum(loaded) == checksum(saved);
  });
}

}  // namespace

void measure_files(Bench& bench, const std::string& folder) {
  const FileKind hdf5{"HDF5", ".h5", {.format = pt::FileFormat::hdf5}};
  const FileKind unchecked{"without", ".h5", {.checksums = false}};
  const FileKind netcdf{"NetCDF", ".nc", {.format = pt::FileFormat::netcdf}};
  const FileKind netcdf4{"NetCDF-4", ".nc", {.format = pt::FileFormat::netcdf4}};
  const FileKind npz{".npz", ".npz", {.format = pt::FileFormat::npz}};
  for (const bool loads : {false, true}) {
    const std::string start = loads ? "file: load " : "file: save ";
    if (pt::has_hdf5())
      bench.add(start + "with checksums", [&] { return race_files(bench, folder, hdf5, unchecked, loads); });
    for (const FileKind* kind : {&netcdf, &netcdf4, &npz}) {
      if (pt::has_hdf5() && pt::has_format(kind->options.format))
        bench.add(start + kind->name, [&] { return race_files(bench, folder, *kind, hdf5, loads); });
    }
    for (const FileKind* kind : {&hdf5, &netcdf, &npz}) {
      if (pt::has_format(kind->options.format))
        bench.add(start + "many arrays, " + kind->name,
                  [&] { return race_named_arrays(bench, folder, kind->extension, loads); });
    }
  }
  bench.add("file: many frames, XDMF", [&] { return race_frames(bench, folder, ".xdmf"); });
  if (pt::has_format(pt::FileFormat::netcdf))
    bench.add("file: many frames, NetCDF", [&] { return race_frames(bench, folder, ".nc"); });
}

}  // namespace bench
