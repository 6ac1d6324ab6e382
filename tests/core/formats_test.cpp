// The formats with named arrays: checksums, adding arrays, series, and damage. tests/apps compares with other
// libraries.
#include <filesystem>
#include <numeric>
#include <parterre/parterre.hpp>

#include "core/io/contents.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/file_size_limit.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/shared_folder.hpp"

namespace formats_tests {

namespace pt = parterre;
using pt::FileFormat;
using pt::Index;
using pt::detail::read_file;
using support::SharedFolder;

struct Kind {
  std::string file;
  FileFormat format;
};

std::vector<Kind> named_kinds() {
  std::vector<Kind> kinds{{"a.h5", FileFormat::hdf5},
                          {"a.nc", FileFormat::netcdf},
                          {"four.nc", FileFormat::netcdf4},
                          {"a.npz", FileFormat::npz}};
  std::erase_if(kinds, [](const Kind& kind) { return !pt::has_format(kind.format); });
  return kinds;
}

template <class T>
std::vector<T> counted(Index count, T first) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class T>
pt::Array<T, 2> plane(const pt::Runtime& runtime, T first, Index rows = 3, Index columns = 4) {
  pt::Array<T, 2> array(pt::Template<2>(runtime, {rows, columns}));
  array.assign(counted(rows * columns, first));
  return array;
}

/// Collective. Flips a bit of the first 4 bytes in the file that spell `number` in either byte order.
void damage(const SharedFolder& folder, const std::string& name, int number) {
  std::string bytes = read_file(folder.path + name);
  std::string spelled(reinterpret_cast<const char*>(&number), sizeof number);
  if (bytes.find(spelled) == std::string::npos) std::ranges::reverse(spelled);
  bytes.at(bytes.find(spelled)) ^= 4;
  std::ignore = folder.write(name, bytes);
}

TEST(NamedFormats, GiveAnySectionBackInTheSameBytesAsOneRankWrites) {
  if (named_kinds().empty()) GTEST_SKIP() << "built without these formats";
  support::for_each_seed_on_ranks(12, [](const pt::Runtime& runtime, support::Draw& draw) {
    const std::vector<Index> shape = support::draw_shape(draw, 3, 40);
    const support::Operand<int> saved(runtime, draw, shape, 1000);
    support::Operand<int> loaded(runtime, draw, shape);
    const Kind kind = named_kinds()[draw.between(0, std::ssize(named_kinds()) - 1)];
    const SharedFolder folder(runtime);
    const auto has = [](const auto& operand) {
      return pt::detail::nodes_of(*pt::detail::template_of(*operand.array)).is_member();
    };
    if (has(saved))
      pt::detail::save(folder.path + kind.file, std::array{pt::detail::NamedSection{"u", saved.erased()}},
                       {.format = kind.format});
    pt::barrier(runtime);
    if (!has(loaded)) return;
    pt::detail::load(folder.path + kind.file, std::array{pt::detail::NamedSection{"u", loaded.erased()}}, {});
    loaded.write(loaded.part, saved.values());
    EXPECT_EQ(loaded.differences(), 0);
  });
  for (const Kind& kind : named_kinds()) {
    std::string first_bytes;
    for (const int ranks : {1, 3}) {
      support::on_ranks(ranks, [&](const pt::Runtime& runtime) {
        const SharedFolder folder(runtime);
        pt::save(folder.path + kind.file, {{"u", plane(runtime, 0.5, 5, 7)}}, {.format = kind.format});
        if (ranks == 1) first_bytes = read_file(folder.path + kind.file);
        EXPECT_TRUE(runtime.rank() > 0 || read_file(folder.path + kind.file) == first_bytes) << kind.file;
      });
    }
  }
}

TEST(HardCase, AFlippedBitIsRefusedByTheFileAndTheArray) {
  support::on_ranks(3, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    for (const Kind& kind : named_kinds()) {
      const std::string path = folder.path + kind.file;
      pt::Array<int, 2> past = plane(runtime, 100);
      pt::Array<int, 2> now = plane(runtime, 0x12345670);
      pt::save(path, {{"past", past}, {"now", now}}, {.format = kind.format});
      EXPECT_TRUE(pt::file_info(runtime, path).array("now").has_checksum);
      damage(folder, kind.file, 0x12345677);
      past.fill(0);
      EXPECT_ERROR(pt::load(path, {{"past", past}, {"now", now}}), kind.file, R"("now")", "checksum",
                   ".verify = false");
      EXPECT_EQ(past.to_vector(), std::vector(12, 0));
      pt::load(path, {{"past", past}, {"now", now}}, {.verify = false});
      EXPECT_EQ(past.to_vector(), counted(12, 100));
      EXPECT_NE(now.get({1, 3}), 0x12345677);
    }
  });
}

TEST(Checksums, CoverAFileOfManyRounds) {
  if (!pt::has_hdf5()) GTEST_SKIP() << "built without HDF5";
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    pt::Array<Index, 2> a(pt::Template<2>(runtime, {3, 2'900'000}));
    a.set({2, 2'899'998}, 0x12345677);
    pt::save(folder.path + "a.h5", a);
    pt::load(folder.path + "a.h5", a);
    if (runtime.rank() == 0) {
      std::FILE* const file = std::fopen((folder.path + "a.h5").c_str(), "r+");
      std::fseek(file, 40'000'000, SEEK_SET);
      std::fputc(1, file);
      std::fclose(file);
    }
    EXPECT_ERROR(pt::load(folder.path + "a.h5", a), "checksum", "now has those values");
  });
}

TEST(Append, AddsAndReplacesArraysAndKeepsTheRest) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    for (const Kind& kind : named_kinds()) {
      const std::string path = folder.path + kind.file;
      const std::string long_text(6000, 't');  // so that a classic file's numbers move
      pt::save(path, {{"a", plane(runtime, 1)}, {"b", plane(runtime, 2.0)}},
               {.format = kind.format, .attributes = {{"step", 1}, {"kept", 0.5}}, .append = true});
      pt::save(path, {{"c", plane(runtime, 3.0F, 5, 2)}, {"b", plane(runtime, 4.0)}},
               {.attributes = {{"step", 2}, {"text", long_text}}, .append = true});
      const pt::FileInfo info = pt::file_info(runtime, path);
      EXPECT_EQ(info.format, kind.format);
      EXPECT_EQ(std::ranges::count(info.arrays, true, &pt::ArrayInfo::has_checksum), 3) << kind.file;
      EXPECT_EQ(info.attribute<Index>("step"), 2);
      EXPECT_EQ(info.attribute<double>("kept"), 0.5);
      EXPECT_EQ(info.attribute<std::string>("text"), long_text);
      auto a = plane(runtime, 0);
      auto b = plane(runtime, 0.0);
      auto c = plane(runtime, 0.0F, 5, 2);
      pt::load(path, {{"a", a}, {"b", b}, {"c", c}});
      EXPECT_EQ(a.to_vector(), counted(12, 1));
      EXPECT_EQ(b.to_vector(), counted(12, 4.0));
      EXPECT_EQ(c.to_vector(), counted(10, 3.0F));

      const std::string before = read_file(path);
      const pt::Array<double, 1> large(pt::Template<1>(runtime, {100'000}));
      pt::save(folder.path + "warm.npy", large);  // so that a device compiles nothing under the limit
      const support::FileSizeLimit limit(500'000);
      EXPECT_ERROR(pt::save(path, {{"d", large}}, {.append = true}), kind.file, "cannot write");
      EXPECT_TRUE(read_file(path) == before);
    }
    const auto a = plane(runtime, 1);
    EXPECT_ERROR(pt::save(folder.path + "new.npy", a, {.append = true}), "only HDF5, NetCDF and .npz");
    EXPECT_ERROR(pt::save(folder.write("text.h5", "1,2"), a, {.append = true}), "text.h5", "only to HDF5");
    if (!pt::has_hdf5()) return;
    pt::save(folder.path + "a.h5", {{"group/a", a}}, {.append = true});
    EXPECT_ERROR(pt::save(folder.path + "a.h5", {{"group", a}}, {.append = true}), "is a group");
  });
}

class Netcdf : public testing::Test {
 protected:
  void SetUp() override {
    if (!pt::has_format(FileFormat::netcdf)) GTEST_SKIP() << "built without NetCDF";
  }
};

TEST_F(Netcdf, UnpacksAndMasksByTheAttributes) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const std::string path = folder.path + "a.nc";
    pt::save(path,
             {{"packed", plane<short>(runtime, 0), {.attributes = {{"scale_factor", 0.25}, {"add_offset", 270.0}}}},
              {"masked", plane(runtime, -1005.0F), {.attributes = {{"_FillValue", -999}}}}});
    auto single = plane(runtime, 0.0F);
    auto whole = plane(runtime, 7);
    pt::load(path, {{"packed", single}});
    EXPECT_EQ(single.get({2, 3}), 272.75F);
    EXPECT_ERROR(pt::load(path, {{"packed", whole}}), "270.25 at (0, 1)");
    EXPECT_ERROR(pt::load(path, {{"masked", whole}}), R"("masked")", "missing value at (1, 2)", ".missing");
    EXPECT_ERROR(pt::load(path, {{"masked", whole}}, {.missing = 0.5}), "cannot hold 0.5");
    EXPECT_EQ(whole.to_vector(), counted(12, 7));
    pt::load(path, {{"masked", single}});
    EXPECT_TRUE(std::isnan(single.get({1, 2})) && single.get({1, 3}) == -998);
    pt::load(path, {{"masked", whole}}, {.missing = 5});
    EXPECT_TRUE(whole.get({1, 2}) == 5 && whole.get({1, 3}) == -998);
    pt::load(path, {{"packed", whole}}, {.decode = false});
    EXPECT_EQ(whole.to_vector(), counted(12, 0));
  });
}

TEST_F(Netcdf, RefusesDimensionsThatDoNotFit) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const std::string path = folder.path + "a.nc";
    const auto a = plane(runtime, 1.0);
    EXPECT_ERROR(pt::save(path, a, {.dimensions = {{"y", {1, 2}}, {"x"}}}), "a.nc", R"("y")", "2 coordinates");
    EXPECT_ERROR(pt::save(path, {{"a", a, {.dimensions = {"y"}}}}), "2 dimensions", "1 name");
    EXPECT_ERROR(pt::save(path, {{"a", a, {.dimensions = {"y", "y"}}}}), "4 cells along \"y\"");
    EXPECT_ERROR(pt::save(path, {{"y", a, {.dimensions = {"y", "x"}}}}), "name of a dimension");
    EXPECT_ERROR(pt::save(path, {{"a\1", a}}), "another name");
    pt::barrier(runtime);
    EXPECT_EQ(folder.entries(), 0);
    pt::barrier(runtime);
    pt::save(path, {{"a", a}}, {.dimensions = {{"y", {1, 2, 3}}, {"x"}}});
    EXPECT_ERROR(pt::save(path, {{"b", a}}, {.dimensions = {{"y", {1, 2, 4}}, {"x"}}, .append = true}),
                 "other coordinates");
    EXPECT_ERROR(pt::save(path, {{"a", plane(runtime, 1)}}, {.append = true}), "cannot remove");
    EXPECT_EQ(pt::file_info(runtime, path).array().dimensions, (std::vector<std::string>{"y", "x"}));
  });
}

TEST_F(Netcdf, SeriesGrowResumeAndVerifyEachFrame) {
  support::on_ranks(3, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const std::string path = folder.path + "s.nc";
    const auto frame = [&](int k) { return plane(runtime, 0x12345600 + 16 * k); };
    const auto odd = plane<signed char>(runtime, 1, 1, 3);
    pt::TimeSeries series(path, {.spacing = {2}});
    for (int k = 0; k < 5; ++k) series.append(k, {{"u", frame(k)}, {"odd", odd}});
    EXPECT_ERROR(series.append(9, {{"u", frame(0)}}), "s.nc", R"(also have "odd")");
    EXPECT_ERROR(series.append(9, {{"u", odd}, {"odd", odd}}), "the arrays of the first");
    pt::TimeSeries resumed(path, {.resume = true});
    resumed.append(2.5, {{"u", frame(7)}, {"odd", odd}});

    const pt::FileInfo info = pt::file_info(runtime, path);
    EXPECT_EQ(info.extents<3>("u"), pt::Point<3>(4, 3, 4));
    EXPECT_EQ(info.frame_extents<2>("u"), pt::Point<2>(3, 4));
    pt::Array<double, 1> times(pt::Template<1>(runtime, {4}));
    pt::load(path, {{"time", times}});
    EXPECT_EQ(times.to_vector(), (std::vector{0.0, 1.0, 2.0, 2.5}));
    pt::load(path, {{"x", times}});
    EXPECT_EQ(times.to_vector(), (std::vector{0.0, 2.0, 4.0, 6.0}));
    pt::Array<int, 3> all(pt::Template<3>(runtime, {4, 3, 4}));
    pt::load(path, {{"u", all}});
    EXPECT_EQ(all.get({3, 2, 3}), 0x1234567B);

    damage(folder, "s.nc", 0x12345615);
    auto one = plane(runtime, 0);
    pt::load(path, {{"u", one}}, {.frame = -2});
    EXPECT_EQ(one.to_vector(), frame(2).to_vector());
    EXPECT_ERROR(pt::load(path, {{"u", one}}, {.frame = 1}), "checksum");
    EXPECT_ERROR(pt::load(path, {{"u", all}}), "checksum");
    EXPECT_ERROR(pt::load(path, {{"u", one}}, {.frame = 4}), "4 frames");
    EXPECT_ERROR(pt::load(path, {{"u", one}}), ".frame");
    const std::string bytes = read_file(path);
    EXPECT_ERROR(pt::load(folder.write("cut.nc", bytes.substr(0, bytes.size() - 30)), {{"u", all}}), "truncated");
  });
}

TEST(TimeSeries, KeepsItsFramesWhenThereIsNoRoom) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const auto u = plane(runtime, 0.0, 200, 400);
    for (const std::string name : {"s.xdmf", pt::has_format(FileFormat::netcdf) ? "s.nc" : "t.xdmf"}) {
      pt::TimeSeries series(folder.path + name);
      for (const double time : {0, 1}) series.append(time, {{"u", u}});
      const std::string before = read_file(folder.path + name);
      {
        const support::FileSizeLimit limit(name.ends_with(".nc") ? 1'500'000 : 500'000);
        EXPECT_ERROR(series.append(2, {{"u", u}}), "cannot write");
        EXPECT_TRUE(read_file(folder.path + name) == before);
        pt::barrier(runtime);
      }
      series.append(2, {{"u", u}});
      EXPECT_FALSE(read_file(folder.path + name) == before);
    }
  });
}

TEST(HardCase, NamesThatXmlCannotHoldAreRefused) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const auto u = plane(runtime, 0.0);
    EXPECT_ERROR(pt::TimeSeries(folder.path + "a.xdmf").append(0, {{"u\1", u}}), "character number 1");
    EXPECT_ERROR(pt::TimeSeries(folder.path + "a.xdmf").append(0, {{"caf\xE9", u}}), "not in UTF-8");
    EXPECT_ERROR(pt::TimeSeries(folder.path + "caf\xE9.xdmf").append(0, {{"u", u}}), "not in UTF-8");
    EXPECT_EQ(folder.entries(), 0);
  });
}

TEST(HardCase, DimensionsOfLengthOneDoNotCount) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const std::string path = folder.path + "a.npy";
    pt::Array<int, 4> padded(pt::Template<4>(runtime, {1, 3, 1, 4}));
    padded.assign(counted(12, 0));
    pt::save(path, padded);
    EXPECT_EQ(pt::file_info(runtime, path).extents<2>(), pt::Point<2>(3, 4));
    EXPECT_EQ(pt::file_info(runtime, path).extents<3>(), pt::Point<3>(3, 1, 4));
    auto a = plane(runtime, 50);
    pt::load(path, a);
    EXPECT_EQ(a.to_vector(), counted(12, 0));
    pt::save(path, plane(runtime, 7));
    pt::load(path, padded);
    EXPECT_EQ(padded.to_vector(), counted(12, 7));
    pt::load(path, a.section(0, pt::all), {.frame = 2});
    EXPECT_EQ(a.get({0, 1}), 16);
    auto turned = plane(runtime, 0, 4, 3);
    EXPECT_ERROR(pt::load(path, turned), "shape (3, 4)");
  });
}

TEST(RawFiles, MayStartLikeAnyOtherFormat) {
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    pt::Array<char, 1> a(pt::Template<1>(runtime, {8}));
    for (const std::string start : {"PK\3\4", "CDF\1", "1,2\n"}) {
      pt::load(folder.write("a.raw", start + "5678"), a);
      EXPECT_EQ(a.get({0}), start[0]);
    }
  });
}

/// Changes a few of the file's first bytes, or cuts it short.
std::string mutated(std::string bytes, Index reach, support::Draw& draw) {
  for (Index left = draw.between(1, 3); left > 0; --left) {
    constexpr std::array extremes{0, 1, 0x7F, 0x80, 0xFF};
    bytes[draw.between(0, std::min(reach, std::ssize(bytes)) - 1)] =
        static_cast<char>(draw.chance(50) ? draw.between(0, 255) : extremes.at(draw.between(0, 4)));
  }
  if (draw.chance(15)) bytes.resize(draw.between(1, std::ssize(bytes)));
  return bytes;
}

TEST(DamagedHeaders, GiveAnErrorOrTheRightArray) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "no device has a part in this";
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    std::vector<std::string> files;
    if (pt::has_format(FileFormat::netcdf)) {
      pt::save(folder.path + "2.nc", {{"u", plane(runtime, 5), {.units = "K"}}},
               {.dimensions = {{"y", {1, 2, 3}}, {"x"}}});
      pt::save(folder.path + "5.nc", {{"u", plane(runtime, 5)}, {"v", plane<Index>(runtime, 0)}});
      pt::TimeSeries(folder.path + "s.nc").append(0, {{"u", plane(runtime, 5)}});
      files = {"2.nc", "5.nc", "s.nc"};
    }
    if (pt::has_format(FileFormat::npz))
      pt::save(folder.path + files.emplace_back("a.npz"), {{"u", plane(runtime, 5)}}, {.attributes = {{"n", 1}}});
    support::Draw draw(1);
    auto u = plane(runtime, 0.0);
    for (const std::string& name : files) {
      const std::string whole = read_file(folder.path + name);
      int right = 0;
      for (int trial = 0; trial < 1500; ++trial) {
        const std::string path = folder.write("mutated", mutated(whole, 600, draw));
        try {
          pt::load(path, {{"u", u}});
          ASSERT_EQ(u.to_vector(), counted(12, 5.0)) << name << ", trial " << trial;
          ++right;
        } catch (const pt::Error& error) {
          ASSERT_NE(error.kind(), pt::Error::Kind::out_of_memory) << name << ", trial " << trial;
        }
      }
      EXPECT_GT(right, 20) << name;
    }
  });
}

}  // namespace formats_tests
