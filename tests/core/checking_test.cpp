// What the checking mode throws. What ends the job is in tests/apps/bugs.cpp.
#include <parterre/parterre.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace checking_tests {

namespace pt = parterre;

TEST(CheckingMode, NamesRanksThatMakeDifferentCalls) {
  const support::ScopedVariable checking("PARTERRE_CHECK", "collectives");
  support::on_communicator(3, [](MPI_Comm communicator) {
    const pt::Runtime runtime(communicator);
    const pt::Template<1> grid(runtime, {12});
    pt::Array<int, 1> u(grid, {.name = "u", .shadow = 2});
    pt::Array<int, 1> v(grid, {.name = "v", .shadow = 2});
    pt::reflect(u);
    const bool strays = runtime.rank() == 2;
    const int number = strays ? 2 : 1;
    EXPECT_ERROR(strays ? pt::barrier(runtime) : pt::reflect(u), R"(rank 0 is in reflect of "u")",
                 "rank 2 is in barrier");
    EXPECT_ERROR(pt::reflect(strays ? v : u), R"(rank 2 is in reflect of "v")");
    EXPECT_ERROR(pt::reflect(u, {.width = number}), "width {1, 1}", "width {2, 2}");
    EXPECT_ERROR(u.get({number}), R"(get of "u" #1 at (1))", "at (2)");
    EXPECT_ERROR(u.set({number}, 0), R"(set of "u")");
    EXPECT_ERROR(strays ? pt::all_reduce(runtime, 1, pt::Max<int>{}) : pt::all_reduce(runtime, 1, pt::Sum<int>{}),
                 "by Sum<int>", "by Max<int>");
    EXPECT_ERROR(pt::reduce(u.section({0, 4 * number}), pt::Sum<int>{}), "{0, 4}", "{0, 8}");
    EXPECT_ERROR(pt::gmove_async(u.section(number), v.section(0)), R"(gmove to "u" #1 at (2))");
    int value = 0;
    EXPECT_ERROR(pt::bcast(runtime, value, number), "from node 1", "from node 2");
    EXPECT_ERROR(strays ? pt::sort(u) : static_cast<void>(pt::Template<1>(runtime, {3})), "Template", "sort");
    EXPECT_ERROR(pt::run_stencil([](auto a) { a(0) = 1; }, std::tie(u), {.steps = number}), "1 step", "2 steps");
    EXPECT_EQ(u.to_vector(), std::vector(12, 0));
  });
}

TEST(CheckingMode, RefusesBadSettings) {
  support::on_communicator(1, [](MPI_Comm communicator) {
    for (const char* name : {"PARTERRE_CHECK", "PARTERRE_CHECK_TIMEOUT", "PARTERRE_PROFILE", "PARTERRE_TRACE"}) {
      const support::ScopedVariable wrong(name, "/no/such/value");
      EXPECT_ERROR(pt::Runtime(communicator), name, "/no/such/value");
    }
  });
}

}  // namespace checking_tests
