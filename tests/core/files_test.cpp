#include <complex>
#include <filesystem>
#include <parterre/parterre.hpp>

#include "gpu/compile/files.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace files_tests {

namespace pt = parterre;
using pt::detail::read_file;

/// Rank 0's temporary folder, under its name on every rank.
class SharedFolder {
 public:
  explicit SharedFolder(const pt::Runtime& runtime) : nodes_(runtime, {runtime.size()}) {
    std::array<char, 512> text{};
    (own_ / "").copy(text.data(), text.size() - 1);
    pt::bcast(nodes_, text, 0);
    path = text.data();
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder() { pt::barrier(nodes_); }

  [[nodiscard]] long entries() const { return std::distance(std::filesystem::directory_iterator(path), {}); }

  std::string path;

 private:
  pt::Nodes nodes_;
  pt::detail::TemporaryFolder own_;
};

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
    pt::detail::save(folder.path + "a.npy", operand.erased());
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

}  // namespace files_tests
