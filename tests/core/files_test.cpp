#include <sys/stat.h>

#include <complex>
#include <filesystem>
#include <parterre/parterre.hpp>

#include "core/io/formats/npy.hpp"
#include "gpu/compile/files.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/file_size_limit.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/shared_folder.hpp"

namespace files_tests {

namespace pt = parterre;
using pt::Index;
using pt::detail::read_file;
using support::SharedFolder;

/// A call of MPI_File_open that succeeded.
struct Opening {
  bool created = false;
  ino_t file = 0;
  std::string striping_factor{};
};

std::vector<Opening> openings;

ino_t inode_of(const std::string& path) {
  struct stat about{};
  return stat(path.c_str(), &about) == 0 ? about.st_ino : 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int MPI_File_open(MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh) {
  const bool created = inode_of(filename) == 0;
  std::array<char, 16> value{};
  int found = 0;
  if (info != MPI_INFO_NULL) MPI_Info_get(info, "striping_factor", value.size() - 1, value.data(), &found);
  const int status = PMPI_File_open(comm, filename, amode, info, fh);
  if (status == MPI_SUCCESS) openings.push_back({created, inode_of(filename), value.data()});
  return status;
}

/// As NumPy writes it, for a short description.
template <class T>
std::string npy_bytes(std::string description, const std::vector<T>& values) {
  description.resize(description.size() < 54 ? 53 : 117, ' ');
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(description.size() + 1) + '\0' + description + '\n' +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

TEST(Save, WritesAnySectionOfAnyMappingInRowMajorOrder) {
  support::for_each_seed_on_ranks(15, [](const pt::Runtime& runtime, support::Draw& draw) {
    const std::vector<pt::Index> shape = support::draw_shape(draw, 3, 60);
    const support::Operand<int> operand(runtime, draw, shape);
    const SharedFolder folder(runtime);
    if (!pt::detail::nodes_of(*pt::detail::template_of(*operand.array)).is_member()) return;
    pt::detail::save(folder.path + "a.npy", std::array{pt::detail::NamedSection{"", operand.erased()}}, {});
    std::string extents;
    for (const pt::Index extent : shape) extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
    EXPECT_EQ(read_file(folder.path + "a.npy"), npy_bytes("{'descr': '<i4', 'fortran_order': False, 'shape': (" +
                                                              extents + (shape.size() == 1 ? ",), }" : "), }"),
                                                          operand.values()));
  });
}

TEST(Save, TakesSeveralRoundsAndReplacesAFile) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const std::string path = folder.path + "ufs:résultat 1.npy";
    pt::Array<std::complex<double>, 2> a(pt::Template<2>(runtime, {3, 400000}));
    a.set({2, 399999}, {1, -2});
    a.set({1, 7}, {3, 4});
    pt::save(path, a);
    EXPECT_TRUE(read_file(path) ==
                npy_bytes("{'descr': '<c16', 'fortran_order': False, 'shape': (3, 400000), }", a.to_vector()));
    pt::save(path, a.section(1, {7, 8}));
    EXPECT_EQ(read_file(path), npy_bytes("{'descr': '<c16', 'fortran_order': False, 'shape': (1,), }",
                                         std::vector{std::complex(3.0, 4.0)}));
    EXPECT_EQ(folder.entries(), 1);
  });
}

TEST(Save, NamesTheFileAndTheCauseOnEveryRank) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const pt::Array<bool, 1> a(pt::Template<1>(runtime, {3}));
    EXPECT_ERROR(pt::save(folder.path + "missing/a.npy", a), "missing/a.npy", "No such file or directory");
    EXPECT_ERROR(pt::save(folder.path, a), "no regular file");
    EXPECT_ERROR(pt::save(folder.path + std::to_string(runtime.rank()), a), "differ in their file names");
    pt::barrier(a.grid().nodes());
    EXPECT_EQ(folder.entries(), 0);
  });
}

TEST(Save, HasMpiCreateTheFileWithTheUsersHints) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const pt::Array<int, 1> a(pt::Template<1>(runtime, {30}));
    const support::ScopedVariable hints("PARTERRE_IO_HINTS",
                                        runtime.rank() == 0 ? "striping_unit=1048576  striping_factor=8" : "");
    const auto check = [&](const std::string& path, const pt::SaveOptions& options) {
      openings.clear();
      pt::save(path, a, options);
      ASSERT_FALSE(openings.empty());
      EXPECT_EQ(openings.front().created, runtime.rank() == 0) << path;
      for (const Opening& opening : openings) {
        EXPECT_EQ(opening.striping_factor, "8") << path;
        EXPECT_EQ(opening.file, inode_of(path)) << path;
      }
      pt::barrier(runtime);
    };
    check(folder.path + "a.npy", {});
    check(folder.write("a.raw", "before"), {.offset = 4});
    if (pt::has_hdf5()) check(folder.path + "a.h5", {});
  });
}

TEST(Save, RefusesMalformedHints) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const pt::Array<int, 1> a(pt::Template<1>(runtime, {30}));
    for (const std::string& word : std::vector<std::string>{"wide", "=8", "a=", "a=1,b=2", std::string(300, 'a') + "=1",
                                                            "a=" + std::string(2000, '1')}) {
      const support::ScopedVariable hints("PARTERRE_IO_HINTS", runtime.rank() == 0 ? word : "");
      EXPECT_ERROR(pt::save(folder.path + "a.npy", a), "PARTERRE_IO_HINTS", word, "name=value");
    }
    EXPECT_EQ(folder.entries(), 0);
  });
}

TEST(Save, LeavesThePreviousFileWholeWhenThereIsNoRoom) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const pt::Array<double, 1> a(pt::Template<1>(runtime, {300000}));
    pt::save(folder.path + "warm.npy", a);  // so that a device compiles nothing under the limit
    for (const char* name : {"a.npy", "a.raw", "a.csv", pt::has_hdf5() ? "a.h5" : "b.npy",
                             pt::has_format(pt::FileFormat::netcdf) ? "a.nc" : "c.npy",
                             pt::has_format(pt::FileFormat::npz) ? "a.npz" : "d.npy"}) {
      const std::string path = folder.write(name, "before");
      const support::FileSizeLimit limit(500'000);
      EXPECT_ERROR(pt::save(path, a), name, "cannot write");
      EXPECT_EQ(read_file(path), "before");
    }
    pt::barrier(runtime);
    EXPECT_EQ(folder.entries(), 7);
  });
}

/// The values of a shape in row-major order, as the bytes of big-endian shorts in Fortran's order.
std::string turned_shorts(const std::vector<int>& values, const std::vector<Index>& shape) {
  std::string bytes(2 * values.size(), '\0');
  for (Index k = 0; k < std::ssize(values); ++k) {
    Index place = 0;
    for (Index d = std::ssize(shape) - 1, rest = k; d >= 0; rest /= shape[d--])
      place = place * shape[d] + rest % shape[d];
    bytes[2 * place] = static_cast<char>(values[k] >> 8);
    bytes[2 * place + 1] = static_cast<char>(values[k]);
  }
  return bytes;
}

TEST(Load, FillsAnySectionOfAnyMappingFromEitherOrder) {
  support::for_each_seed_on_ranks(20, [](const pt::Runtime& runtime, support::Draw& draw) {
    const std::vector<Index> shape = support::draw_shape(draw, 3, 40);
    support::Operand<int> operand(runtime, draw, shape);
    std::vector<int> values = operand.values();
    for (int& value : values) value = static_cast<int>(draw.between(-30000, 30000));
    const bool is_turned = draw.chance(50);
    const std::string plain(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int));
    const SharedFolder folder(runtime);
    const std::string path = folder.write("a", "abc" + (is_turned ? turned_shorts(values, shape) : plain) + "z");
    if (!pt::detail::nodes_of(*pt::detail::template_of(*operand.array)).is_member()) return;
    pt::detail::load(path, std::array{pt::detail::NamedSection{"", operand.erased()}},
                     {.offset = 3, .dtype = is_turned ? ">i2" : "", .fortran_order = is_turned});
    operand.write(operand.part, values);
    EXPECT_EQ(operand.differences(), 0);
  });
}

template <class To, class From>
void expect_conversion(const pt::Runtime& runtime, const std::string& dtype, const std::vector<From>& stored,
                       const std::vector<To>& expected, const char* refusal = "") {
  const SharedFolder folder(runtime);
  const std::string path =
      folder.write("a.npy", npy_bytes("{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (2,), }", stored));
  pt::Array<To, 1> a(pt::Template<1>(runtime, {2}), {.name = "a"});
  if (expected.empty()) {
    EXPECT_ERROR(pt::load(path, a), "a.npy", refusal, R"(array "a")");
    EXPECT_EQ(a.to_vector(), std::vector<To>(2));
  } else {
    pt::load(path, a);
    EXPECT_EQ(a.to_vector(), expected);
  }
}

TEST(Load, ConvertsOnlyWhatTheTypeHoldsExactly) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    using Complex = std::complex<double>;
    expect_conversion<Index, unsigned>(runtime, "<u4", {4294967295, 1}, {4294967295, 1});
    expect_conversion<Index, Index>(runtime, ">i8", {0x0100000000000040, -1}, {0x4000000000000001, -1});
    expect_conversion<float, std::uint16_t>(runtime, "<f2", {0xFBFF, 1}, {-65504, 0x1p-24F});
    expect_conversion<Complex, std::complex<float>>(runtime, "<c8", {{1, 0.1F}, {3, 4}}, {{1, 0.1F}, {3, 4}});
    expect_conversion<Complex, int>(runtime, "<i4", {-7, 2147483647}, {-7, 2147483647});
    expect_conversion<bool, char>(runtime, "|b1", {0, 2}, {false, true});
    expect_conversion<float, double>(runtime, "<f8", {1, 2}, {}, "would lose values");
    expect_conversion<double, Complex>(runtime, "<c16", {1, 2}, {}, "would lose values");
    expect_conversion<float, int>(runtime, "<i4", {1 << 30, -2}, {0x1p30F, -2});
    expect_conversion<float, int>(runtime, "<i4", {1, 16777217}, {}, "16777217 at (1)");
    expect_conversion<int, unsigned>(runtime, "<u4", {1, 2147483648}, {}, "2147483648 at (1)");
    expect_conversion<bool, char>(runtime, "|u1", {0, 1}, {false, true});
    expect_conversion<bool, char>(runtime, "|u1", {1, 2}, {}, "2 at (1)");
    expect_conversion<Complex, Index>(runtime, "<i8", {-(Index{1} << 62), 2}, {-0x1p62, 2});
    expect_conversion<double, Index>(runtime, "<i8", {1, 9007199254740993}, {}, "9007199254740993 at (1)");
    expect_conversion<Index, std::uint64_t>(runtime, "<u8", {1, ~0UL}, {}, "18446744073709551615 at (1)");
    expect_conversion<unsigned char, Index>(runtime, "<i8", {-1, 255}, {}, "-1 at (0)");
    expect_conversion<short, double>(runtime, "<f8", {-32768, 7}, {-32768, 7});
    expect_conversion<Index, double>(runtime, "<f8", {1, 0x1p63}, {}, "at (1)");
    expect_conversion<Index, float>(runtime, "<f4", {1, 2.5}, {}, "2.5 at (1)");
    expect_conversion<Index, float>(runtime, "<f4", {1, NAN}, {}, "nan at (1)");
  });
}

TEST(Load, NamesTheFileAndTheCauseAndChangesNoCell) {
  support::on_ranks(3, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    pt::Array<int, 1> a = support::counting_array(pt::Template<1>(runtime, {4}), {.name = "a"});
    const auto with_shape = [](const std::string& shape, int count) {
      return npy_bytes("{'descr': '<i4', 'fortran_order': False, 'shape': " + shape + "}", std::vector(count, 9));
    };
    const auto load = [&](const std::string& bytes, const char* name = "x.npy", const pt::LoadOptions& options = {}) {
      pt::load(folder.write(name, bytes), a, options);
    };
    EXPECT_ERROR(pt::load(folder.path + "none.npy", a), "none.npy", "No such file");
    EXPECT_ERROR(pt::load(folder.path, a), "no regular file");
    EXPECT_ERROR(load(""), "x.npy", "empty");
    EXPECT_ERROR(load("one two\n"), "x.npy", "neither");
    EXPECT_ERROR(load("\1\2\3"), "x.npy", "neither", "FileFormat::raw");
    EXPECT_ERROR(load("GRIB\1"), "GRIB", "convert it to NetCDF");
    EXPECT_ERROR(load("PK\3\4"), pt::has_format(pt::FileFormat::npz) ? "zip archive" : "libzip");
    EXPECT_ERROR(load(with_shape("(2, 2)", 4)), "shape (2, 2)", R"(array "a" takes (4))");
    EXPECT_ERROR(load(with_shape("(4,)", 3)), "truncated", "16 bytes", "12");
    EXPECT_ERROR(load(with_shape("(4,)", 4).substr(0, 30)), "truncated");
    EXPECT_ERROR(load(with_shape("(99999999999, 99999999999)", 4)), "no file can hold");
    EXPECT_ERROR(load(std::string("\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF{}", 14)), "4294967295 bytes");
    EXPECT_ERROR(load(with_shape("(4,)", 4), "x.npy", {.offset = 8}), "describe raw files");
    EXPECT_ERROR(load(std::string(17, 'x'), "x.raw"), "17 bytes", "take 16", ".offset");
    EXPECT_ERROR(load(std::string(17, 'x'), "x.raw", {.offset = 2}), "after the first 2");
    EXPECT_ERROR(load(std::string(16, 'x'), "x.raw", {.dtype = "int"}), "NumPy's notation");
    EXPECT_ERROR(pt::file_info(runtime, folder.path + "x.raw"), "does not tell its shape");
    EXPECT_EQ(a.to_vector(), support::counting(4));
  });
}

TEST(RawFiles, KeepTheirOtherBytes) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    pt::Array<char, 1> a(pt::Template<1>(runtime, {3}));
    a.assign({'x', 'y', 'z'});
    const std::string path = folder.write("a.dat", "0123456");
    pt::save(path, a, {.offset = 2});
    pt::save(path, a.section({2, -1, -1}), {.offset = 6});
    EXPECT_EQ(read_file(path), "01xyz5zyx");
  });
}

TEST(Save, FollowsALinkToAFileThatDoesNotExistYet) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    pt::Array<char, 1> a(pt::Template<1>(runtime, {3}));
    a.assign({'x', 'y', 'z'});
    if (runtime.rank() == 0) {
      std::filesystem::create_symlink("far.raw", folder.path + "near.raw");
      std::filesystem::create_symlink("loop.raw", folder.path + "loop.raw");
    }
    pt::save(folder.path + "near.raw", a);
    EXPECT_EQ(read_file(folder.path + "far.raw"), "xyz");
    EXPECT_TRUE(std::filesystem::is_symlink(folder.path + "near.raw"));
    EXPECT_ERROR(pt::save(folder.path + "loop.raw", a), "loop.raw", "symbolic links");
  });
}

TEST(NpyHeaders, AreRefusedOrHoldTheirNumbersHoweverTheyAreDamaged) {
  if (support::world_rank() > 0) return;
  const std::string whole =
      npy_bytes("{'descr': '<i2', 'fortran_order': True, 'shape': (3L, 4), }", std::vector<short>(12));
  const std::vector<std::string> tokens{"(", ")", ",", "'", "\"", "-", "9999999999", "0", "}", "[", "\xFF", "c16"};
  support::Draw draw(1);
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string bytes = whole;
    for (Index left = draw.between(1, 3); left > 0; --left) {
      const std::string other(1, static_cast<char>(draw.between(0, 255)));
      bytes.replace(draw.between(6, 70), draw.between(0, 2), draw.chance(50) ? other : tokens[draw.between(0, 11)]);
    }
    if (draw.chance(20)) bytes.resize(draw.between(6, std::ssize(bytes)));
    const std::vector<char> unterminated(bytes.begin(), bytes.end());
    try {
      const auto found = pt::detail::parse_npy_header({unterminated.data(), bytes.size()}, std::ssize(bytes));
      if (!found.refusal.empty()) continue;
      double size = found.number.bytes;
      for (const Index extent : found.shape) size *= static_cast<double>(extent);
      ASSERT_TRUE(found.number.kind != 0 && size >= 0 && size <= static_cast<double>(std::ssize(bytes) - found.offset));
      ++accepted;
    } catch (const pt::Error& error) {
      ASSERT_EQ(error.kind(), pt::Error::Kind::misuse);
    }
  }
  EXPECT_GT(accepted, 20);
}

TEST(Hdf5, KeepsNamedArraysAndAttributesInTheSameBytesOnAnyRanks) {
  if (!pt::has_hdf5()) GTEST_SKIP() << "built without HDF5";
  const std::vector<pt::FileAttribute> attributes{{"list", std::vector<Index>{1, -2}},
                                                  {"spacing", std::vector{0.1, 0.2}},
                                                  {"step", 7},
                                                  {"time", 0.1},
                                                  {"title", "caf\u00e9 \"2\""}};
  std::string first_bytes;
  for (const int ranks : {1, 3}) {
    support::on_ranks(ranks, [&](const pt::Runtime& runtime) {
      const SharedFolder folder(runtime);
      const std::string path = folder.path + "a: b.h5";
      pt::Array<int, 1> a = support::counting_array(pt::Template<1>(runtime, {7}, {pt::cyclic()}), {.name = "a"});
      pt::Array<std::complex<float>, 2> b(pt::Template<2>(runtime, {2, 3}), {.name = "b"});
      b.set({1, 2}, {5, -6});
      pt::save(path, {{"a", a}, {"fields/b", b}, {"none", a.section({0, 0})}, {"one", a.section(3)}},
               {.attributes = attributes});
      if (runtime.rank() == 0 && first_bytes.empty()) first_bytes = read_file(path);
      EXPECT_TRUE(runtime.rank() > 0 || read_file(path) == first_bytes);

      const pt::FileInfo info = pt::file_info(runtime, path);
      EXPECT_EQ(info.attributes, attributes);
      EXPECT_EQ(info.attribute<double>("step"), 7);
      EXPECT_EQ(info.extents<2>("fields/b"), pt::Point<2>(2, 3));
      EXPECT_EQ(info.array("/fields/b").dtype, "<c8");
      EXPECT_ERROR(info.attribute<Index>("time"), "read it as a double");
      EXPECT_ERROR(info.attribute<Index>("stop"), "no attribute", R"("step")");

      a.fill(0);
      b.fill({});
      EXPECT_ERROR(pt::load(path, {{"a", a}, {"b", b}}), "a: b.h5", R"("fields/b")");
      EXPECT_ERROR(pt::load(path, {{"a", a}, {"one", b}}), "shape ()");
      EXPECT_EQ(a.get({6}), 0);
      pt::load(path, a);
      pt::load(path, {{"fields/b", b}, {"one", a.section(0)}, {"none", a.section({0, 0})}});
      EXPECT_EQ(a.to_vector(), (std::vector{3, 1, 2, 3, 4, 5, 6}));
      EXPECT_EQ(b.get({1, 2}), std::complex<float>(5, -6));
      EXPECT_ERROR(pt::save(folder.path + "a.npy", {{"a", a}}), "only HDF5");
      EXPECT_ERROR(pt::save(path, {{"a", a}, {"a", b}}), "two arrays");
      EXPECT_ERROR(pt::load(folder.write("cut.h5", read_file(path).substr(0, 3000)), a), "cut.h5", "truncated");
    });
  }
}

TEST(Pictures, RefuseWhatTheyCannotShow) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const SharedFolder folder(runtime);
    const pt::Array<float, 3> a(pt::Template<3>(runtime, {2, 3, 4}));
    const auto slice = a.section(0, pt::all, pt::all);
    EXPECT_ERROR(pt::save(folder.path + "a.png", slice), "pt::save_png");
    pt::TimeSeries series(folder.path + "a.xdmf");
    EXPECT_ERROR(series.append(0, {{"a", a}, {"b", slice}}), "one shape");
    series.append(1, {{"a", a}});
    EXPECT_ERROR(series.append(1, {{"a", a}}), "times that increase");
    if (!pt::has_png()) return;
    EXPECT_ERROR(pt::save_png(folder.path + "a.png", a), "two dimensions");
    EXPECT_ERROR(pt::save_png(folder.path + "a.png", slice, {.low = 1, .high = 1}), "no range");
    EXPECT_ERROR(pt::save_png(folder.path + "no/a.png", slice), "no/a.png", "No such file");
  });
}

}  // namespace files_tests
