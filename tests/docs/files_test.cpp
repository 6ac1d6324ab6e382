// The listings about files, pictures and errors.
#include <bit>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "tests/docs/manual.hpp"
#include "tests/support/shared_folder.hpp"

namespace manual {
namespace {

/// Runs in an empty folder, as the listings name their files without one.
class ManualFiles : public Manual {
 protected:
  ManualFiles() { std::filesystem::current_path(folder.path); }
  ~ManualFiles() override { std::filesystem::current_path(before); }

  static std::string contents(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::filesystem::path before = std::filesystem::current_path();
  support::SharedFolder folder{runtime};
};

TEST_F(ManualFiles, SaveAndLoad) {
  pt::save("model.npy", u.section({0, 5}, {0, 7}));
  pt::save("u.npy", u);

  pt::Template<2> model_grid(runtime, pt::file_info(runtime, "model.npy").extents<2>());  // the file's shape
  pt::Array<double, 2> model(model_grid);
  pt::load("model.npy", model);
  EXPECT_EQ(model.to_vector(), table(5, 7, numbered));
  EXPECT_EQ(std::filesystem::file_size("u.npy"), 128U + 8 * 144);
}

TEST_F(ManualFiles, Checkpoint) {
  if (!pt::has_hdf5()) GTEST_SKIP() << "this build has no HDF5";
  pt::Array<double, 2>& past = u;
  pt::Array<double, 2>& now = next;
  Index step = 40;
  const double seconds = 0.5;
  pt::save("state.h5", {{"past", past}, {"now", now}}, {.attributes = {{"step", step}, {"time", seconds}}});

  step = 0;
  past.fill(-1);
  now.fill(-1);
  step = pt::file_info(runtime, "state.h5").attribute<pt::Index>("step");
  pt::load("state.h5", {{"past", past}, {"now", now}});
  EXPECT_EQ(step, 40);
  EXPECT_EQ(past.to_vector(), table(n, n, numbered));
  EXPECT_EQ(now.to_vector(), std::vector<double>(n * n));

  pt::save("state.h5", {{"mean", u}}, {.append = true});
  EXPECT_EQ(pt::file_info(runtime, "state.h5").arrays.size(), 3U);
}

TEST_F(ManualFiles, Netcdf) {
  if (!pt::has_format(pt::FileFormat::netcdf)) GTEST_SKIP() << "this build has no NetCDF";
  const std::vector<double> latitudes = table(1, n, numbered);
  const std::vector<double> longitudes = table(n, 1, numbered);
  pt::save("air.nc", {{"t", u, {.units = "K", .attributes = {{"long_name", "air temperature"}}}}},
           {.dimensions = {{"lat", latitudes, "degrees_north"}, {"lon", longitudes, "degrees_east"}}});
  EXPECT_EQ(pt::file_info(runtime, "air.nc").array().dimensions, (std::vector<std::string>{"lat", "lon"}));

  pt::TimeSeries series("run.nc", {.spacing = {0.5}, .time_units = "hours since 2000-01-01"});
  series.append(6, {{"t", u, {.units = "K"}}});
  pt::Array<double, 2> last(pt::Template<2>(runtime, pt::file_info(runtime, "run.nc").frame_extents<2>("t")));
  pt::load("run.nc", {{"t", last}}, {.frame = -1});
  EXPECT_EQ(last.to_vector(), table(n, n, numbered));
}

TEST_F(ManualFiles, Table) {
  std::ignore = folder.write("points.csv", "name, x, y\nnorth, 3, 7.5\nsouth, 4, 1.25\n");
  pt::Array<double, 2> points(pt::Template<2>(runtime, {pt::file_info(runtime, "points.csv").extents<2>()[0], 2}));
  pt::load("points.csv", points, {.columns = {"y", "x"}});
  EXPECT_EQ(points.to_vector(), (std::vector{7.5, 3.0, 1.25, 4.0}));
}

TEST_F(ManualFiles, RawFile) {
  std::string bytes(3600, 'h');
  for (const float value : table<float>(n, n, numbered)) {
    for (int shift = 24; shift >= 0; shift -= 8)
      bytes += static_cast<char>(std::bit_cast<std::uint32_t>(value) >> shift);
  }
  std::ignore = folder.write("survey.dat", bytes);
  pt::load("survey.dat", u, {.offset = 3600, .dtype = ">f4", .fortran_order = true});
  EXPECT_EQ(u.to_vector(), table(n, n, [](Index i, Index j) { return numbered(j, i); }));
}

TEST_F(ManualFiles, TimeSeries) {
  if (runtime.rank() == 0) std::filesystem::create_directory("out");
  pt::barrier(runtime);
  const pt::Array<double, 2>& v = next;
  const double seconds = 0.25;
  pt::TimeSeries series("out/run.xdmf", {.spacing = {0.5}});
  series.append(seconds, {{"u", u}, {"v", v}});  // one frame
  EXPECT_NE(contents("out/run.xdmf").find("run.000000.v.npy"), std::string::npos);
  pt::load("out/run.000000.u.npy", next);
  EXPECT_EQ(next.to_vector(), table(n, n, numbered));
}

TEST_F(ManualFiles, Png) {
  if (!pt::has_png()) GTEST_SKIP() << "this build has no libpng";
  const pt::Array<float, 3> cube(pt::Template<3>(runtime, {65, 5, 7}));
  pt::save_png("slice.png", cube.section(64, pt::all, pt::all), {.colors = pt::ColorMap::diverging, .scale = 4});
  const std::string width_28_and_height_20("IHDR\0\0\0\x1c\0\0\0\x14", 12);
  EXPECT_EQ(contents("slice.png").substr(12, 12), width_28_and_height_20);
}

TEST_F(ManualFiles, CaughtError) {
  try {
    pt::load("restart.npy", u);
  } catch (const pt::Error& error) {  // on every rank, and u is unchanged
    if (runtime.rank() == 0) std::printf("starting afresh: %s\n", error.what());
    u.fill(1.0);
  }
  EXPECT_EQ(u.to_vector(), std::vector<double>(n * n, 1.0));
}

}  // namespace
}  // namespace manual
