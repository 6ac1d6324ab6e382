#include <parterre/core/reflect.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::Cell;
using support::on_ranks;
using support::picture;
using Triple = std::array<unsigned char, 3>;

template <class T>
T value_for(Index number) {
  if constexpr (std::is_same_v<T, Triple>) {
    return {static_cast<unsigned char>(number), static_cast<unsigned char>(number >> 8), 7};
  } else {
    return static_cast<T>(number);
  }
}

/// An array whose owned cells hold their position, and whose shadows hold a mark.
template <class T, int N>
class MarkedArray {
 public:
  MarkedArray(const Template<N>& grid, const support::DrawnTemplate& drawn, const support::DrawnHalo& halo,
              const Boundaries& boundary)
      : array(grid, {.shadow = halo.shadow, .boundary = boundary}),
        drawn_(&drawn),
        halo_(&halo),
        owned_(drawn.owned(grid.nodes().rank())),
        before_(array) {
    for (const Cell& cell : halo.stored_cells(owned_)) before_.set(cell, value_for<T>(-1));
    for (const Cell& cell : support::cells_of(owned_)) before_.set(cell, value_for<T>(drawn.position(cell)));
    before_.store();
  }

  void expect_reflected() const {
    const support::Storage after(array);
    int wrong = 0;
    for (const Cell& cell : halo_->stored_cells(owned_)) {
      const Cell from = halo_->source(cell, owned_, drawn_->extents);
      const T expected = from.empty() ? before_.get<T>(cell) : value_for<T>(drawn_->position(from));
      if (after.get<T>(cell) != expected) ++wrong;
    }
    EXPECT_EQ(wrong, 0);
  }

  Array<T, N> array;

 private:
  const support::DrawnTemplate* drawn_;
  const support::DrawnHalo* halo_;
  std::vector<Range> owned_;
  support::Storage before_;
};

template <int N>
void check_halos(const Runtime& runtime, support::Draw& draw) {
  const support::DrawnTemplate drawn(draw, N, runtime.size(), N < 3 ? 30 : 9 - N);
  const support::DrawnHalo halo(draw, N, N < 3 ? 12 / N : 2);
  const Template<N> grid = support::make_template<N>(runtime, drawn);
  const bool boundary_per_call = draw.chance(30);
  const Boundaries own = boundary_per_call ? Boundaries{} : Boundaries(halo.boundary);
  const ReflectOptions options{halo.width, halo.corners, boundary_per_call ? Boundaries(halo.boundary) : Boundaries{}};

  MarkedArray<double, N> doubles(grid, drawn, halo, own);
  MarkedArray<Triple, N> triples(grid, drawn, halo, own);
  if (draw.chance(50)) {
    reflect(std::tie(triples.array, doubles.array), options);
  } else {
    Exchange first = reflect_async(doubles.array, options);
    Exchange second = reflect_async(triples.array, options);
    if (runtime.rank() % 2 == 1) second.wait();  // ranks need not wait in one order
    first.wait();
    second.wait();
  }
  doubles.expect_reflected();
  triples.expect_reflected();
}

TEST(Reflect, GivesEachSelectedShadowCellItsOwnersValue) {
  support::for_each_seed_on_ranks(50, check_halos<1>);
  support::for_each_seed_on_ranks(50, check_halos<2>);
  support::for_each_seed_on_ranks(40, check_halos<3>);
  support::for_each_seed_on_ranks(30, check_halos<4>);
}

TEST(Reflect, FillsUnequalPeriodicShadowsOfUnevenBlocks) {
  on_ranks(4, [](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {10}, {block()}),
                                     {.shadow = Sides{1, 2}, .boundary = Boundary::periodic()});
    reflect(a);
    EXPECT_EQ(picture(a), (std::array{"9|0 1 2|3 4", "2|3 4 5|6 7", "5|6 7 8|9 0", "8|9|0 1"}.at(runtime.rank())));
  });
}

TEST(Reflect, SendsOneMessagePerPeerForAllArrays) {
  on_ranks(4, [](const Runtime& runtime) {
    const ArrayOptions options{.shadow = 1, .boundary = Boundary::periodic()};
    Array<float, 2> a(Template<2>(runtime, {8, 8}), options);
    Array<char, 2> b(a.grid(), options);
    auto line = support::counting_array(Template<1>(runtime, {4}), options);
    reflect(std::tie(a, b, line));
    const long before = support::spy().sends;
    reflect(std::tie(a, b, line));
    EXPECT_EQ(support::spy().sends - before, 3);
    EXPECT_EQ(picture(line), (std::array{"3|0|1", "0|1|2", "1|2|3", "2|3|0"}.at(runtime.rank())));
  });
}

TEST(Reflect, TakesAVectorOfManyArrays) {
  on_ranks(2, [](const Runtime& runtime) {
    const Template<1> line(runtime, {2});
    std::vector<Array<int, 1>> arrays;
    reflect(arrays);
    for (int k = 0; k < 40; ++k) arrays.emplace_back(line, ArrayOptions{.shadow = 1}).assign({k, -k});
    reflect(arrays);
    for (int k = 0; k < 40; ++k) {
      EXPECT_EQ(support::Storage(arrays[k]).get<int>({1 - runtime.rank()}), runtime.rank() == 0 ? -k : k);
    }
  });
}

TEST(Reflect, CompletesWhenItsHandleIsDroppedAndOutlivesItsArray) {
  on_ranks(2, [](const Runtime& runtime) {
    const Template<1> line(runtime, {4});
    Exchange orphan;
    {
      auto gone = support::counting_array(line, {.shadow = 1});
      orphan = reflect_async(gone);
    }
    auto a = support::counting_array(line, {.shadow = 1});
    static_cast<void>(reflect_async(a));
    orphan.wait();
    EXPECT_EQ(picture(a), runtime.rank() == 0 ? "0|0 1|2" : "1|2 3|0");
  });
}

TEST(Reflect, WorksAfterAnExceptionHasAbandonedAnExchange) {
  on_ranks(2, [](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {4}), {.shadow = 1});
    const auto interrupted = [&] {
      const Exchange exchange = reflect_async(a);
      return a.get({4});
    };
    EXPECT_ERROR(interrupted(), "out of range");
    a.assign({5, 6, 7, 8});
    reflect(a);
    EXPECT_EQ(picture(a), runtime.rank() == 0 ? "0|5 6|7" : "6|7 8|0");
  });
}

TEST(Reflect, RefusesBadOptions) {
  on_ranks(2, [](const Runtime& runtime) {
    Array<int, 2> u(Template<2>(runtime, {4, 4}), {.name = "u", .shadow = 1});
    EXPECT_ERROR(reflect(u, {.width = {1, 2}}), "dimension 1", "array \"u\"", "wider .shadow");
    EXPECT_ERROR(reflect(u, {.width = -1}), "is -1");
    EXPECT_ERROR(reflect(u, {.corners = runtime.rank() == 0}), "differ in their arguments to reflect");
  });
}

}  // namespace
}  // namespace parterre
