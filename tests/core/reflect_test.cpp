#include <complex>
#include <map>
#include <parterre/core/reflect.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/drawn_halo.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::Cell;
using support::on_ranks;
using support::picture;
using support::Triple;
using support::value_for;

/// An array in which every stored cell of every rank has a value of its own.
template <class T>
class MarkedArray {
 public:
  MarkedArray(const Runtime& runtime, const support::DrawnHalo& halo, const Boundaries& boundary)
      : array(support::make_array(runtime, *halo.array, detail::element_type<T>,
                                  {.shadow = halo.shadow, .boundary = boundary})),
        halo_(&halo),
        rank_(runtime.rank()),
        ranks_(runtime.size()) {
    support::Storage storage(array);
    for (const Cell& cell : halo.stored_cells(rank_)) storage.set(cell, value_for<T>(mark(rank_, cell)));
    storage.store();
  }

  void expect_reflected() const {
    expect_stored([&](const Cell& cell) {
      const support::HaloSource source = halo_->source(rank_, cell);
      if (source.fixed != 0) return source.sign * source.fixed;
      return source.cell.empty() ? mark(rank_, cell)
                                 : source.sign * mark(halo_->array->owner_for(rank_, source.cell), source.cell);
    });
  }

  void expect_reduced() const {
    std::map<Cell, Index> added;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (const Cell& cell : halo_->stored_cells(rank)) {
        const support::HaloSource source = halo_->source(rank, cell);
        if (source.cell.empty() || halo_->array->owner_for(rank, source.cell) != rank_) continue;
        added[source.cell] += source.sign * mark(rank, cell);
      }
    }
    expect_stored([&](const Cell& cell) { return mark(rank_, cell) + added[cell]; });
  }

  std::shared_ptr<detail::ArrayState> array;

 private:
  static Index mark(int rank, const Cell& cell) {
    Index number = rank + 1;
    for (const Index index : cell) number = (number * 131 + index + 100) % 30011;
    return number;
  }

  void expect_stored(const std::function<Index(const Cell&)>& expected) const {
    const support::Storage after(array);
    int wrong = 0;
    for (const Cell& cell : halo_->stored_cells(rank_))
      wrong += after.get<T>(cell) == value_for<T>(expected(cell)) ? 0 : 1;
    EXPECT_EQ(wrong, 0);
  }

  const support::DrawnHalo* halo_;
  int rank_;
  int ranks_;
};

template <class Other, detail::HaloDirection Direction>
void check_halos(const Runtime& runtime, support::Draw& draw) {
  const int dimensions = static_cast<int>(draw.between(1, 4));
  const support::DrawnArray drawn(draw, runtime.size(),
                                  support::draw_bounds(draw, dimensions, dimensions < 3 ? 24 : 8 - dimensions));
  const support::DrawnHalo halo(draw, drawn, dimensions < 3 ? 10 / dimensions : 5 - dimensions,
                                !std::is_same_v<Other, Triple>);
  const bool boundary_per_call = draw.chance(30);
  const Boundaries own = boundary_per_call ? Boundaries{} : Boundaries(halo.boundary);
  const ReflectOptions options{"", halo.width, halo.corners,
                               boundary_per_call ? Boundaries(halo.boundary) : Boundaries{}};

  const MarkedArray<double> doubles(runtime, halo, own);
  const MarkedArray<Other> others(runtime, halo, own);
  const std::array<const detail::ArrayState*, 2> both{others.array.get(), doubles.array.get()};
  if (draw.chance(50)) {
    start_halo(both, options, Direction).wait();
  } else {
    Exchange first = start_halo(std::span(both).first(1), options, Direction);
    Exchange second = start_halo(std::span(both).last(1), options, Direction);
    if (runtime.rank() % 2 == 1) second.wait();  // ranks need not wait in one order
    first.wait();
    second.wait();
  }
  if constexpr (Direction == detail::HaloDirection::to_shadows) {
    doubles.expect_reflected();
    others.expect_reflected();
  } else {
    doubles.expect_reduced();
    others.expect_reduced();
  }
}

TEST(Reflect, GivesEachSelectedShadowCellItsSourcesValue) {
  support::for_each_seed_on_ranks(70, check_halos<Triple, detail::HaloDirection::to_shadows>);
  support::for_each_seed_on_ranks(90, check_halos<std::int16_t, detail::HaloDirection::to_shadows>);
}

TEST(Reflect, FillsTheCornersOneDimensionAtATimeIfItCarriesShadows) {
  support::for_each_seed_on_ranks(30, [](const Runtime& runtime, support::Draw& draw) {
    const int dimensions = static_cast<int>(draw.between(2, 3));
    const support::DrawnArray drawn(draw, runtime.size(), support::draw_bounds(draw, dimensions, 6));
    support::DrawnHalo halo(draw, drawn, 3, true);
    halo.width = halo.shadow;
    halo.corners = true;
    // Cells beyond an end without a boundary would be carried too.
    for (Sides<Boundary>& sides : halo.boundary) {
      for (Boundary* side : {&sides.low, &sides.high}) *side = *side == Boundary::none() ? Boundary::nearest() : *side;
    }
    const MarkedArray<double> marked(runtime, halo, Boundaries(halo.boundary));
    const std::array<const detail::ArrayState*, 1> one{marked.array.get()};
    for (int d = 0; d < dimensions; ++d) {
      std::vector<Sides<Index>> width(dimensions, 0);
      width[d] = halo.shadow[d];
      start_halo(one, {.width = width, .carry_shadows = true}, detail::HaloDirection::to_shadows).wait();
    }
    marked.expect_reflected();
  });
}

TEST(ReduceShadow, AddsEachSelectedShadowCellToItsSource) {
  support::for_each_seed_on_ranks(80, check_halos<int, detail::HaloDirection::to_owners>);
}

TEST(ReduceShadow, CountsTheCopiesOfEachCell) {
  on_ranks(4, [](const Runtime& runtime) {
    for (const bool periodic : {true, false}) {
      Array<int, 1> a(Template<1>(runtime, {10}, {block()}), {.shadow = Sides{1, 2}});
      a.fill(1);
      reflect(a, {.boundary = Boundary::periodic()});
      reduce_shadow(a, {.boundary = periodic ? Boundary::periodic() : Boundary::none()});
      EXPECT_EQ(a.to_vector(),
                periodic ? std::vector({3, 2, 2, 2, 2, 2, 2, 2, 2, 3}) : std::vector({1, 1, 2, 2, 2, 2, 2, 2, 2, 2}));
    }
  });
}

TEST(Reflect, ExtendsByEachKindOfBoundary) {
  on_ranks(1, [](const Runtime& runtime) {
    Array<int, 1> a(Template<1>(runtime, {3}), {.shadow = 4});
    a.assign({1, 2, 3});
    const auto extended = [&](const Boundaries& boundary) {
      reflect(a, {.boundary = boundary});
      return picture(a);
    };
    EXPECT_EQ(extended(Boundary::nearest()), "1 1 1 1|1 2 3|3 3 3 3");
    EXPECT_EQ(extended(Boundary::even_about_cell()), "1 2 3 2|1 2 3|2 1 2 3");
    EXPECT_EQ(extended(Boundary::even_about_face()), "3 3 2 1|1 2 3|3 2 1 1");
    EXPECT_EQ(extended(Boundary::odd_about_cell()), "1 2 -3 -2|1 2 3|-2 -1 2 3");
    EXPECT_EQ(extended(Boundary::odd_about_face()), "3 -3 -2 -1|1 2 3|-3 -2 -1 1");
    EXPECT_EQ(extended(Sides{Boundary::fixed(7), Boundary::fixed(8.0)}), "7 7 7 7|1 2 3|8 8 8 8");
    EXPECT_EQ(extended(Sides{Boundary::fixed(-5), Boundary::fixed(6)}), "-5 -5 -5 -5|1 2 3|6 6 6 6");
  });
}

TEST(Reflect, FixesAndNegatesOtherElementTypes) {
  on_ranks(1, [](const Runtime& runtime) {
    using Complex = std::complex<float>;
    const Template<1> line(runtime, {1});
    Array<Complex, 1> z(line, {.shadow = 1, .boundary = Sides{Boundary::fixed(2), Boundary::odd_about_face()}});
    Array<Triple, 1> t(line, {.shadow = 1, .boundary = Boundary::fixed(Triple{4, 5, 6})});
    z.fill({1, -3});
    reflect(std::tie(z, t));
    EXPECT_EQ(support::Storage(z).get<Complex>({-1}), Complex(2, 0));
    EXPECT_EQ(support::Storage(z).get<Complex>({1}), Complex(-1, 3));
    EXPECT_EQ(support::Storage(t).get<Triple>({1}), (Triple{4, 5, 6}));

    EXPECT_ERROR(reflect(t, {.boundary = Boundary::odd_about_cell()}), "odd mirror", "not numbers");
    EXPECT_ERROR(reflect(t, {.boundary = Boundary::fixed(0)}), "not of the element type");
    EXPECT_ERROR(reduce_shadow(t), "not numbers");
    EXPECT_ERROR(reduce_shadow(std::tie(z, z)), "twice");
    EXPECT_ERROR((Array<int, 1>(line, {.boundary = Boundary::fixed(0.5)})), "cannot hold", "0.5");
    EXPECT_ERROR((Array<unsigned, 1>(line, {.boundary = Boundary::fixed(-1)})), "cannot hold");
  });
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
  support::on_ranks_over_mpi(4, [](const Runtime& runtime) {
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
    EXPECT_ERROR(reflect(u, {.width = full_shadow}), "is full", "wider .shadow");
    const Template<1> dealt(runtime, {4}, {cyclic()});
    EXPECT_ERROR((Array<int, 1>(dealt, {.name = "c", .shadow = 1})), "array \"c\" has a finite shadow", "cyclic",
                 "full_shadow");
    EXPECT_ERROR((Array<int, 1>(dealt, {.shadow = Sides{full_shadow, 0}})), "one side only");
  });
}

}  // namespace
}  // namespace parterre
