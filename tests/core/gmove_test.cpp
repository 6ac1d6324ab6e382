#include <parterre/parterre.hpp>
#include <set>

#include "core/array/array_state.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::on_ranks;

template <class T>
void check_gmove(const Runtime& runtime, support::Draw& draw) {
  const std::vector<Index> shape = support::draw_shape(draw, 4, 80);
  support::Operand<T> to(runtime, draw, shape);
  const support::Operand<T> from(runtime, draw, draw.chance(10) ? std::vector<Index>{} : shape, 10000);
  if (draw.chance(50)) {
    detail::gmove(to.erased(), from.erased());
  } else {
    detail::start_gmove(to.erased(), from.erased()).wait();
  }
  to.write(to.part, from.values());
  EXPECT_EQ(to.differences(), 0);
  EXPECT_EQ(from.differences(), 0);

  std::vector<T> values = to.values();
  if (nodes_of(*template_of(*from.array)).is_member()) {
    std::vector<T> fetched(values.size());
    detail::gmove(detail::host_span(fetched), from.erased());
    EXPECT_TRUE(fetched == values);
  }
  std::ranges::reverse(values);
  detail::gmove(to.erased(), detail::host_span(values));
  to.write(to.part, values);
  EXPECT_EQ(to.differences(), 0);
}

TEST(Gmove, CopiesBetweenAnyTwoMappingsAndHostBuffers) {
  support::for_each_seed_on_ranks(100, check_gmove<double>);
  support::for_each_seed_on_ranks(30, check_gmove<support::Triple>);
}

TEST(Gmove, RepeatsASourceOfFewerDimensions) {
  support::for_each_seed_on_ranks(40, [](const Runtime& runtime, support::Draw& draw) {
    std::vector<Index> shape = support::draw_shape(draw, 3, 12);
    shape.push_back(draw.between(1, 5));
    support::Operand<int> to(runtime, draw, shape);
    MoveOptions options;
    for (int d = 0; d < to.drawn.dimensions(); ++d) {
      if ((to.part.dropped >> d) % 2 == 0 && (options.along.empty() || draw.chance(50)))
        options.along.insert(options.along.begin() + draw.between(0, std::ssize(options.along)), d);
    }
    if (options.along.size() > 1 && draw.chance(50)) options.along.pop_back();
    shape.clear();
    for (const int d : options.along) shape.push_back(to.part.ranges[d].count());
    const support::Operand<int> from(runtime, draw, shape, 10000);
    const std::vector<int> values = from.values();

    const Index way = draw.between(0, 4);
    const auto source = way % 2 == 0 ? detail::MoveOperand(from.erased()) : detail::host_span(values);
    if (way < 2) detail::gmove(to.erased(), source, options);
    if (way == 4) detail::start_gmove(to.erased(), source, options).wait();
    if ((way == 2 || way == 3) && runtime.rank() == 0) detail::request_gmove(to.erased(), source, true, options);
    fence(runtime);
    for (const support::Cell& cell : support::cells_of(to.part.ranges)) {
      Index k = 0;
      for (const int d : options.along) {
        const Range& range = to.part.ranges[d];
        k = k * range.count() + (cell[d] - range.begin) / range.step;
      }
      to.serial[to.drawn.position(cell)] = values.at(k);
    }
    EXPECT_EQ(to.differences(), 0);
  });
}

TEST(Gmove, RepeatsByTheShapesOnlyIfTheyLeaveNoDoubt) {
  on_ranks(3, [](const Runtime& runtime) {
    Array<int, 3> a(Template<3>(runtime, {2, 3, 2}), {.name = "a"});
    const auto two = support::counting_array(Template<1>(runtime, {2}), {.name = "two"});
    const auto three = support::counting_array(Template<1>(runtime, {3}), {.name = "three"});
    std::vector<int> host(3);
    gmove(a, three);
    EXPECT_ERROR(gmove(a, two), "array \"a\"", "array \"two\"", "{.along = {0}} or {.along = {2}}");
    EXPECT_ERROR(gmove(a.section(all, 0, all), three), "2x2", "extents of some of those dimensions");
    EXPECT_ERROR(gmove(a, two, {.along = {1}}), "{.along = {1}} takes a source of the shape 3");
    EXPECT_ERROR(gmove(a, two, {.along = {3}}), "array \"a\"", "drops: 0, 1, 2");
    EXPECT_ERROR(gmove(a, two, {.along = {0, 0}}), "at most once");
    EXPECT_ERROR(gmove(a.section(0, all, all), two, {.along = {0}}), "drops: 1, 2");
    EXPECT_ERROR(gmove(a, two, {.along = {runtime.rank() == 0 ? 0 : 2}}), "differ in their arguments to gmove");
    EXPECT_ERROR(gmove(a, host), "give it 12", ".along");
    EXPECT_ERROR(gmove(a, host, {.along = {0}}), "give it 2 elements");
    EXPECT_ERROR(gmove(host, three, {.along = {0}}), "leave out .along");
    EXPECT_EQ(a.to_vector(), (std::vector{0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2}));
    gmove(a, two, {.along = {0}});
    gmove(a.section(all, {0, 2}, all), a.section(all, 0, 0), {.along = {2}});
    EXPECT_EQ(a.to_vector(), (std::vector{0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1}));
  });
}

TEST(Gmove, PacksARepeatedSourceOnceForAllPeers) {
  support::on_ranks_over_mpi(4, [](const Runtime& runtime) {
    Array<int, 2> a(Template<2>(runtime, {4, 1000}, {block(), whole()}));
    a.section(0, all).fill(1);
    gmove(a, a.section(0, all));  // plans
    std::set<const void*> buffers;
    support::spy().on_buffer = [&](const void* buffer) { buffers.insert(buffer); };
    gmove_async(a, a.section(0, all)).wait();
    support::spy().on_buffer = nullptr;
    EXPECT_EQ(buffers.size(), 1);
    EXPECT_EQ(a.to_vector(), std::vector(4000, 1));
  });
}

TEST(Gmove, ReadsEverythingBeforeItWrites) {
  support::for_each_seed_on_ranks(30, [](const Runtime& runtime, support::Draw& draw) {
    support::Operand<int> a(runtime, draw, support::draw_shape(draw, 2, 60));
    support::DrawnSection mirrored = a.part;
    for (std::size_t d = 0; d < mirrored.ranges.size(); ++d) {
      const Index sum = a.part.bounds[d].begin + a.part.bounds[d].end - 1;
      mirrored.ranges[d] = {sum - a.part.ranges[d].begin, sum - a.part.ranges[d].end, -a.part.ranges[d].step};
    }
    detail::gmove(a.erased(), a.section(mirrored));
    a.write(a.part, a.read(mirrored));
    EXPECT_EQ(a.differences(), 0);
  });
}

TEST(Gmove, HandlesSevenBlockCyclicDimensions) {
  on_ranks(4, [](const Runtime& runtime) {
    const Template<7> grid(Nodes(runtime, {2, 2, 1, 1, 1, 1, 1}), {8, 8, 2, 3, 2, 3, 2}, {cyclic(2)});
    Array<int, 7> dealt(grid);
    Array<int, 7> blocks(Template<7>(runtime, {2, 3, 2, 3, 2, 8, 8}), {.shadow = {0, 0, 0, 1, 0, 1, 1}});
    const std::vector<int> numbers = support::counting(dealt.section().size());
    dealt.assign(numbers);
    transpose(blocks, dealt);
    EXPECT_EQ(blocks.get({1, 2, 0, 1, 1, 5, 6}), (((((6 * 8 + 5) * 2 + 1) * 3 + 1) * 2 + 0) * 3 + 2) * 2 + 1);
    dealt.fill(0);
    transpose(dealt, blocks);
    EXPECT_TRUE(dealt.to_vector() == numbers);
  });
}

void check_move_in_rounds(Channel channel) {
  support::on_communicator(2, [&](MPI_Comm communicator) {
    const Runtime runtime(communicator, {.channel = channel});
    constexpr Index cells = 70'001;
    using Wide = std::array<int, 64>;
    Array<Wide, 1> blocks(Template<1>(runtime, {cells}, {block()}));
    Array<Wide, 1> dealt(Template<1>(runtime, {cells}, {cyclic(3)}));
    blocks.section({0, cells, 7}).fill({7});
    const std::size_t before = runtime.memory_use().peak_bytes;
    gmove(dealt, blocks);
    EXPECT_LT(runtime.memory_use().peak_bytes - before, 1.1 * cells / 2 * sizeof(Wide));
    const long sends = support::spy().sends;
    gmove(dealt, blocks);
    if (runtime.transport() == Transport::direct && channel == Channel::mpi) {
      EXPECT_EQ(support::spy().sends - sends, 3) << "one message to compare arguments, and one in each round";
    }
    for (Index k = 0; const Wide& cell : dealt.section({0, cells, 5}).to_vector())
      ASSERT_EQ(cell[0], k++ % 7 == 0 ? 7 : 0);
  });
}

TEST(Gmove, MovesALargeArrayInRoundsWithLittleMemory) {
  for (const Channel channel : {Channel::automatic, Channel::mpi}) check_move_in_rounds(channel);
}

TEST(Gmove, HasSeveralInFlight) {
  on_ranks(3, [](const Runtime& runtime) {
    const auto a = support::counting_array(Template<1>(runtime, {6}), {});
    Array<int, 2> b(Template<2>(runtime, {2, 6}, {whole(), cyclic()}));
    std::array<int, 3> odd{};
    std::array moves{gmove_async(b.section(0, all), a), gmove_async(b.section(1, {5, -1, -1}), a),
                     gmove_async(odd, a.section({1, 6, 2}))};
    for (int k = 0; k < 3; ++k) moves.at((k + runtime.rank()) % 3).wait();
    EXPECT_EQ(b.to_vector(), (std::vector{0, 1, 2, 3, 4, 5, 5, 4, 3, 2, 1, 0}));
    EXPECT_EQ(odd, (std::array{1, 3, 5}));
    gmove(b.section(all, {0, 2}), 9);
    gmove(odd, b.section(0, 1));
    EXPECT_EQ(odd, (std::array{9, 9, 9}));
    EXPECT_EQ(b.section(all, 1).to_vector(), (std::vector{9, 9}));
  });
}

TEST(Gmove, RefusesWhatDoesNotMatchAndLeavesTheDestination) {
  on_ranks(2, [](const Runtime& runtime) {
    Array<int, 2> a(Template<2>(runtime, {4, 6}), {.name = "a"});
    Array<int, 2> b(Template<2>(runtime, {6, 4}, {cyclic()}), {.name = "b"});
    b.fill(1);
    std::vector<int> five(5);
    EXPECT_ERROR(gmove(a, b), "array \"a\" with the shape 4x6", "array \"b\", which gives the shape 6x4");
    EXPECT_ERROR(gmove(b.section(all, 0), a.section({0, 1}, all)), "1x6", "a single index drops");
    EXPECT_ERROR(gmove(a.section(runtime.rank(), all), b.section(all, 0)), "differ in their arguments to gmove");
    gmove(b.section(0, {0, 3}), b.section(1, {1, 4}));
    EXPECT_ERROR(gmove(b.section(0, {0, 3}), b.section(1, {1 - runtime.rank(), 4})), "on rank 1", "shape 4");
    EXPECT_ERROR(gmove(a, five), "5 elements", "give it 24");
    EXPECT_ERROR(gmove(five, a), "5 elements", "give it 24");
    EXPECT_ERROR(transpose(a, a), "transpose", "4x6", "6x4");
    EXPECT_ERROR(gmove_out(a, b), "gmove_out", "shape");
    EXPECT_ERROR(b.view(), "array \"b\"", "cyclic", "general_view()");
    EXPECT_EQ(a.to_vector(), std::vector<int>(24));
  });
}

TEST(Fence, RunsGetsAndThenPutsInRankOrder) {
  on_ranks(3, [](const Runtime& runtime) {
    const int rank = runtime.rank();
    auto a = support::counting_array(Template<1>(runtime, {9}, {cyclic()}), {});
    std::vector<int> got(3);
    const std::array mark{100 + rank};
    gmove_out(a.section({rank, rank + 2}), mark);
    gmove_in(got, a.section({3 * rank, 3 * rank + 3}));
    if (rank < 2) gmove_in(a.section(7 + rank), a.section(8 - rank));
    if (rank == 1) gmove_out(a.section({4, 7}), got);
    if (rank == 2) gmove_out(a.section(6), a.section(7));
    EXPECT_EQ(a.to_vector(), support::counting(9)) << "nothing happens before the fence";
    fence(runtime);
    EXPECT_EQ(got, (std::vector{3 * rank, 3 * rank + 1, 3 * rank + 2}));
    EXPECT_EQ(a.to_vector(), (std::vector{100, 101, 102, 102, 3, 4, 8, 8, 7}));
    fence(runtime);
  });
}

TEST(Fence, ServesOneRankBetweenAnyTwoMappings) {
  support::for_each_seed_on_ranks(25, [](const Runtime& runtime, support::Draw& draw) {
    const std::vector<Index> shape = support::draw_shape(draw, 3, 40);
    support::Operand<int> to(runtime, draw, shape);
    const support::Operand<int> from(runtime, draw, shape, 5000);
    std::vector<int> got(from.values().size());
    const bool asks = runtime.rank() == draw.between(0, runtime.size() - 1);
    if (asks) detail::request_gmove(to.erased(), from.erased(), true);
    if (asks) detail::request_gmove(detail::host_span(got), to.erased(), false);
    fence(runtime);
    EXPECT_TRUE(!asks || got == to.values());
    to.write(to.part, from.values());
    EXPECT_EQ(to.differences(), 0);
  });
}

TEST(Fence, LeavesRequestsOnOtherNodesForALaterOne) {
  on_ranks(2, [](const Runtime& runtime) {
    const Template<1> last(Nodes(runtime).section(1), {2});
    task(last.nodes(), [&] { static_cast<void>(Array<int, 1>(last)); });  // only its member has ever seen this one
    const auto narrow = support::counting_array(last, {});
    const auto wide = support::counting_array(Template<1>(runtime, {6}), {});
    int one = -1;
    int five = -1;
    gmove_in(five, wide.section(5));
    gmove_in(one, narrow.section(1));
    fence(last.nodes());
    EXPECT_EQ(std::pair(one, five), std::pair(runtime.rank() == 1 ? 1 : -1, -1));
    fence(runtime);
    EXPECT_EQ(std::pair(one, five), std::pair(1, 5));
  });
}

TEST(Gmove, KeepsSmallCopyTablesForACyclicArray) {
  on_ranks(2, [](const Runtime& runtime) {
    const Array<double, 1> from(Template<1>(runtime, {100'000}, {block()}));
    Array<double, 1> to(Template<1>(runtime, {100'000}, {cyclic()}));
    gmove(to, from);
    std::size_t bytes = 0;
    for (const auto& transfer : state_of(to)->group().moves.entries().back().second) {
      bytes += transfer->pack->bytes();
      for (const auto& table : transfer->unpack) bytes += table->bytes();
    }
    EXPECT_LT(bytes, 20'000);
  });
}

TEST(Fence, NamesAnArrayThatItCannotFind) {
  on_ranks(2, [](const Runtime& runtime) {
    const Template<1> last(Nodes(runtime).section(1), {2});
    std::array<int, 2> got{7, 7};
    {
      const Array<int, 1> gone(Template<1>(runtime, {2}));
      if (runtime.rank() == 0) gmove_in(got, gone);
    }
    EXPECT_ERROR(fence(runtime), "of rank 0", "has destroyed", "until the fence");
    std::vector<Array<int, 1>> alike;
    for (int k = 0; k <= runtime.rank(); ++k) alike.emplace_back(last);
    gmove_in(got, alike.back());
    EXPECT_ERROR(fence(runtime), "cannot tell from others", "names of their own");
    EXPECT_EQ(got, (std::array{7, 7}));
  });
}

}  // namespace
}  // namespace parterre
