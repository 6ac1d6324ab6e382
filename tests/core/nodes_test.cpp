#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::on_ranks;

std::vector<int> ranks_of(const Nodes& nodes) {
  std::vector<int> ranks(nodes.size());
  for (int node = 0; node < nodes.size(); ++node) ranks[node] = nodes.runtime_rank(node);
  return ranks;
}

TEST(NodeSections, AreRowsColumnsAndStridedSubsets) {
  on_ranks(4, [](const Runtime& runtime) {
    const Nodes grid(runtime, {2, open_extent});
    const Nodes column = grid.section(all, 1);
    EXPECT_EQ(ranks_of(column), (std::vector{1, 3}));
    EXPECT_EQ(column.extents(), std::vector<Index>{2});
    EXPECT_EQ(column.rank(), runtime.rank() % 2 == 1 ? runtime.rank() / 2 : -1);
    EXPECT_EQ(grid.section({1, 2}, all).extents(), (std::vector<Index>{1, 2}));
    EXPECT_EQ(ranks_of(Nodes(Nodes(runtime).section({3, -1, -1}), {2, 2}).section(all, 0)), (std::vector{3, 1}));
    EXPECT_ERROR(grid.section(0), "1 slice", "2x2");
    EXPECT_ERROR(grid.section(0, 2), "index 2 is out of range");
    EXPECT_ERROR(grid.section(0, {1, 1}), "is empty");
    EXPECT_ERROR(Nodes(column, {3}), "is given 2 ranks");
  });
}

TEST(NodeSections, GetACommunicatorFromTheirMembersWhenFirstNeeded) {
  support::on_communicator(3, [](MPI_Comm communicator) {
    const Runtime runtime(communicator);
    const long before = support::spy().live_communicators;
    EXPECT_EQ(Nodes(runtime).section({1, 3}).size(), 2);
    EXPECT_EQ(support::spy().live_communicators, before);
    if (runtime.rank() == 0) return;
    barrier(Nodes(runtime).section({1, 3}));
    const long with_one = support::spy().live_communicators;
    for (int k = 0; k < 20; ++k) barrier(Nodes(runtime).section({1, 3}));
    EXPECT_GT(with_one, before);
    EXPECT_EQ(support::spy().live_communicators, with_one);
  });
}

TEST(Tasks, RunSideBySideAndNest) {
  on_ranks(5, [](const Runtime& runtime) {
    const Nodes everyone(runtime);
    long result = -1;
    const bool is_first = task(everyone.section({0, 2}), [&](const Nodes& pair) {
      auto a = support::counting_array(Template<1>(pair, {5}), {.shadow = 1, .boundary = Boundary::periodic()});
      reflect(a);
      EXPECT_EQ(support::picture(a), pair.rank() == 0 ? "4|0 1 2|3" : "2|3 4|0");
      result = reduce(a, Sum<long>{});
    });
    task(everyone.section({2, 5}), [&](const Nodes& three) {
      result = all_reduce(three, runtime.rank(), Sum<long>{});
      task(three.section({0, 3, 2}),
           [&](const Nodes& ends) { result += 100 * all_reduce(ends, runtime.rank(), Sum<long>{}); });
    });
    EXPECT_EQ(is_first, runtime.rank() < 2);
    EXPECT_EQ(result, (std::array{10, 10, 609, 9, 609}.at(runtime.rank())));
  });
}

TEST(Tasks, RunOnTheOwnersOfATemplateSection) {
  on_ranks(4, [](const Runtime& runtime) {
    const Template<1> line(runtime, {20}, {cyclic()});
    int others = 0;
    const bool ran = task(line.section({18, -1, -6}),
                          [&](const Nodes& owners) { others = all_reduce(owners, 1 << runtime.rank(), BitOr<int>{}); });
    EXPECT_EQ(ran, runtime.rank() % 2 == 0);
    EXPECT_EQ(others, ran ? 5 : 0);
    EXPECT_FALSE(task(line.section({3, 3}), [] { ADD_FAILURE(); }));
  });
}

TEST(Tasks, LaunchSourceKernelsOnTheirOwnArrays) {
  on_ranks(2, [](const Runtime& runtime) {
    const Kernel mark = Kernel::from_text(runtime.accelerator(), "[cuda, hip, opencl, cpp]\nu(u_begin0) = 7;");
    task(Nodes(runtime).section(1), [&](const Nodes& alone) {
      Array<int, 1> u(Template<1>(alone, {2}, {}, {.lower_bounds = {-4}}));
      mark.launch({output("u", u)});
      EXPECT_EQ(u.to_vector(), (std::vector{7, 0}));
    });
  });
}

TEST(Templates, AnswerOwnerAndLocalIndexQueries) {
  on_ranks(3, [](const Runtime& runtime) {
    const Template<1> line(runtime, {14}, {cyclic(3)}, {.lower_bounds = {1}});
    const std::vector<Index> own =
        std::array<std::vector<Index>, 3>{{{1, 2, 3, 10, 11, 12}, {4, 5, 6, 13, 14}, {7, 8, 9}}}.at(runtime.rank());
    EXPECT_EQ(line.local_extents()[0], std::ssize(own));
    for (Index k = 0; k < std::ssize(own); ++k) {
      EXPECT_EQ(line.owner({own[k]}), runtime.rank());
      EXPECT_EQ(line.local_index({own[k]})[0], k);
      EXPECT_EQ(line.global_index({k})[0], own[k]);
    }
    const Array<int, 1> a(line);
    EXPECT_EQ(a.lower_bounds()[0], 1);
    EXPECT_EQ(a.general_view().gtol(0), 9);
    EXPECT_ERROR(line.owner({0}), "use indices from 1 to 14");
    EXPECT_ERROR(line.global_index({6}), "share of the template");
    EXPECT_ERROR(line.local_range(0), "cyclic", "global_index()");
    EXPECT_ERROR(line.section().expand(1), "cyclic");
  });
}

}  // namespace
}  // namespace parterre
