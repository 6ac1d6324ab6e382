// Tables of numbers, as people type them and as spreadsheets save them.
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/shared_folder.hpp"

namespace tables_tests {

namespace pt = parterre;
using pt::Index;
using support::SharedFolder;

template <class T>
std::vector<T> read_table(const pt::Runtime& runtime, const std::string& text, const pt::LoadOptions& options = {}) {
  const SharedFolder folder(runtime);
  const std::string path = folder.write("table", text);
  pt::Point<2> shape = pt::file_info(runtime, path).extents<2>();
  if (!options.columns.empty()) shape[1] = std::ssize(options.columns);
  pt::Array<T, 2> table(pt::Template<2>(runtime, shape));
  pt::load(path, table, options);
  return table.to_vector();
}

TEST(HardCase, TablesLoadAsPeopleTypeThem) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    std::string utf16 = "\xFF\xFE";
    for (const char letter : std::string("z\ty\tx\r\n5\t6\t7\r\n-8\t9\t10\r\n")) utf16 += {letter, '\0'};
    for (const std::string& text : std::vector<std::string>{
             "5,6,7\n-8,9,10", "z,y,x\n5,6,7\n-8,9,10\n", "\uFEFF5,6,7\r\n-8,9,10\r\n\r\n", "5 6 7\r-8   9 10\r",
             "sep=;\nz;y;x\n5;6;7,0\n-8;9;10\n", "Survey 2024,,\n,,\nz,y,x\n(m),(m),(m)\n5,6,7\n,,\n-8,9,10\n",
             "# z y x\n5.000e+00 6.000e+00 7.000e+00\n# left out: 1 2 3\n-8. 9.0D0 +10 # deep\n",
             "\"z\",\"y\",\"x\"\n\"5\", \"6\" ,7,\n\u22128,\t9,10,\n", ",0,1,2\n0,5,6,7\n1,-8,9,10\n",
             ",z,y,x\n0,5,6,7\n1,-8,9,10\n", ",,5,6,7\n,,-8,9,10\n", "[[5, 6, 7],\n [-8, 9, 10]]\n",
             "(5, 6, 7)\n-8 9 10\n", "z|y|x\n5|6|7\nz|y|x\n-8|9|10\n", "caf\xE9 title\n5,6,7\n-8,9,10\n", utf16})
      EXPECT_EQ(read_table<Index>(runtime, text), (std::vector<Index>{5, 6, 7, -8, 9, 10})) << text;
    EXPECT_EQ(
        read_table<int>(runtime, "name,x,kind,depth,note\n\"R, 1\",5,a,7,b\nR2,8,c,9,d\n", {.columns = {"depth", "x"}}),
        (std::vector{7, 5, 9, 8}));
    EXPECT_EQ(read_table<double>(runtime, "1,5;2,125\n3;NA\n", {.missing = -1}), (std::vector{1.5, 2.125, 3.0, -1.0}));
    EXPECT_EQ(read_table<double>(runtime, "-1.234.567,5;1 300,25\n"), (std::vector{-1234567.5, 1300.25}));
    EXPECT_EQ(read_table<float>(runtime, "0.1,1e-60\n"), (std::vector{0.1F, 0.0F}));
    EXPECT_EQ(read_table<std::uint64_t>(runtime, "18446744073709551615\n"), std::vector{~std::uint64_t{0}});
  });
}

TEST(Tables, NameTheLineThatIsWrongOrUnclear) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const auto read = [&](const std::string& text, const pt::LoadOptions& options = {}) {
      return read_table<int>(runtime, text, options);
    };
    EXPECT_ERROR(read("5,6,7\n8,9\n"), "line 2 has 2 fields", "line 1 has 3");
    EXPECT_ERROR(read("5,6,7\n8,9,10,11\n"), "line 2 has 4 fields");
    EXPECT_ERROR(read("5,6,7\nTotal,6,7\n"), "line 2, column 1", R"("Total")");
    EXPECT_ERROR(read("5,6,O\n8,9,10\n"), "line 1, column 3", R"("O")");
    EXPECT_ERROR(read("5,l,O\n8,9,10\n"), "line 1 has both numbers and text");
    EXPECT_ERROR(read("5,6,7\n#REF!,9,10\n"), "line 2", "#REF!");
    EXPECT_ERROR(read("z,y,x\n5,,7\n"), "line 2, column 2 has no value", ".missing");
    EXPECT_ERROR(read("z,y,x\n5,6.5,7\n"), "line 2", "6.5", "int32");
    EXPECT_ERROR(read("5;1.000;7\n"), R"("1.000" in line 1)", "thousands");
    EXPECT_ERROR(read("5,\"1,000\",7\n"), R"("1,000" in line 1)", "thousands");
    EXPECT_ERROR(read("1,5;2.5\n"), "decimal mark is unclear");
    EXPECT_ERROR(read("z,y,x\n"), "table of numbers");
    EXPECT_ERROR(read("z,y,x\n5,6,7\n", {.columns = {"depth"}}), R"(no column "depth")", R"("z", "y", "x")");
    EXPECT_ERROR(read("# shape: 2x2x2\n1,2\n3,4\n5,6\n"), "2x2x2", "3 rows");
    EXPECT_ERROR(read_table<float>(runtime, "1e60\n"), "1e60", "float32");
  });
}

TEST(Tables, GiveBackWhatWasSaved) {
  support::for_each_seed_on_ranks(6, [](const pt::Runtime& runtime, support::Draw& draw) {
    const SharedFolder folder(runtime);
    const pt::Template<3> grid(runtime, {draw.between(1, 4), draw.between(1, 4), draw.between(1, 4)});
    pt::Array<double, 3> a(grid);
    std::vector<double> values(grid.section().size());
    for (double& value : values)
      value = std::ldexp(static_cast<double>(draw.between(-1'000'000, 1'000'000)) / 7,
                         static_cast<int>(draw.between(-1070, 1000)));
    a.assign(values);
    pt::save(folder.path + "a.csv", a);
    a.fill(0);
    EXPECT_EQ(pt::file_info(runtime, folder.path + "a.csv").extents<3>(), grid.extents());
    pt::load(folder.path + "a.csv", a);
    EXPECT_EQ(a.to_vector(), values);
  });
}

TEST(Tables, GiveAnErrorOrOneNumberForEachCellHoweverTheyAreDamaged) {
  if (pt::default_backend() != pt::Backend::host) GTEST_SKIP() << "no device has a part in this";
  support::on_ranks(1, [](const pt::Runtime& runtime) {
    const std::vector<std::string> tokens{",", ";", "\"", "\n",          "\r",   "#",  " ",
                                          "(", "]", "x",  "99999999999", "\xFF", "\t", ""};
    support::Draw draw(2);
    int accepted = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string text = draw.chance(50) ? "# shape: 2x1x3\n1,2,3\n4,5,6\n" : "z,y,x\n1,2,3\n4,5,6\n";
      for (Index left = draw.between(1, 3); left > 0; --left)
        text.replace(draw.between(0, std::ssize(text) - 1), draw.between(0, 2), tokens[draw.between(0, 13)]);
      try {
        ASSERT_LE(read_table<double>(runtime, text).size(), 12U) << text;
        ++accepted;
      } catch (const pt::Error& error) {
        ASSERT_EQ(error.kind(), pt::Error::Kind::misuse) << text;
      }
    }
    EXPECT_GT(accepted, 50);
  });
}

}  // namespace tables_tests
