// Drawn stencils against the reference interpreter, which rules_test.cpp checks against plain loops.
#include <bit>
#include <parterre/choices.hpp>

#include "tests/stencil/drawn_stencil.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"

namespace stencil_properties {

namespace pt = parterre;
using pt::Index;
using support::DrawnStencil;

/// Everything that a run leaves, as bits.
struct Outcome {
  std::vector<std::vector<std::uint64_t>> parts;
  int depth = 1;

  template <class T>
  void add(const std::vector<T>& values) {
    auto& bits = parts.emplace_back();
    for (const T& value : values) bits.push_back(pt::detail::padded_bits(value));
  }
};

template <class T, int N>
pt::Array<T, N> random_array(const pt::Template<N>& grid, const pt::ArrayOptions& options, support::Draw& draw) {
  pt::Array<T, N> array(grid, options);
  std::vector<T> values(array.section().size());
  for (T& value : values) value = static_cast<T>(static_cast<double>(draw.between(-1000, 1000)) / 777);
  array.assign(values);
  return array;
}

template <int N, class... Ops>
Outcome run(const pt::Runtime& runtime, const DrawnStencil& drawn, bool by_reference, const Ops&... ops) {
  const pt::Template<N> grid(pt::Nodes(runtime, drawn.node_grid), support::to_point<N>(drawn.extents), drawn.formats,
                             {.lower_bounds = {drawn.lower_bound}});
  support::Draw draw(7);
  std::vector<pt::Array<double, N>> fields;
  fields.reserve(support::drawn_fields);
  for (int k = 0; k < support::drawn_fields; ++k) fields.push_back(random_array<double>(grid, drawn.arrays[k], draw));
  const auto coefficients = random_array<float>(grid, drawn.arrays[4], draw);
  auto counts = random_array<int>(grid, drawn.arrays[5], draw);
  std::vector<pt::Point<N>> cells;
  cells.reserve(drawn.probed_cells.size());
  for (const support::Cell& cell : drawn.probed_cells) cells.push_back(support::to_point<N>(cell));
  const pt::Probes probes(fields[drawn.probed_field], cells);

  pt::StencilOptions options = drawn.options;
  options.reference = by_reference;
  if (!drawn.section.empty()) options.section = support::section_of<N>(grid, drawn.section);
  if (!cells.empty()) options.probes = {probes};

  Outcome outcome;
  const auto arrays = std::tie(fields[0], fields[1], fields[2], fields[3], coefficients, counts);
  const auto run_kernel = [&](const auto& kernel) {
    outcome.depth = pt::explain_stencil(kernel, arrays, ops..., options).fuse;
    if constexpr (sizeof...(Ops) == 0) {
      pt::run_stencil(kernel, arrays, options);
    } else {
      const auto [sum, largest] = pt::run_stencil(kernel, arrays, ops..., options);
      outcome.add(std::vector{sum, largest.value});
      outcome.add(std::vector<Index>(largest.index.begin(), largest.index.end()));
    }
  };
  drawn.stages.size() == 1 ? run_kernel(drawn.stages[0]) : run_kernel(pt::stages(drawn.stages[0], drawn.stages[1]));
  for (const auto& field : fields) outcome.add(field.to_vector());
  outcome.add(coefficients.to_vector());
  outcome.add(counts.to_vector());
  outcome.add(probes.values());
  return outcome;
}

/// A device compiles each stencil, so it gets few, unless STENCIL_SEEDS asks for more.
template <int N, class... Ops>
void compare_with_reference(int seeds_on_host, int seeds_on_devices, const Ops&... ops) {
  const bool on_host = pt::default_backend() == pt::Backend::host;
  const auto asked = pt::detail::environment("STENCIL_SEEDS");
  const int usual = on_host ? seeds_on_host : seeds_on_devices;
  int trials = 0;
  int fused = 0;
  // Each job size draws other stencils.
  support::for_each_seed(asked ? std::stoi(std::string(*asked)) : usual, [&](support::Draw& first) {
    support::Draw draw(
        static_cast<unsigned>(first.between(0, 1 << 30) + Index{10} * support::world_size() + N + sizeof...(Ops)));
    const int ranks = static_cast<int>(draw.between(1, support::world_size()));
    const DrawnStencil drawn(draw, N, ranks, !on_host);
    support::on_ranks(ranks, [&](const pt::Runtime& runtime) {
      const Outcome expected = run<N>(runtime, drawn, true, ops...);
      const Outcome outcome = run<N>(runtime, drawn, false, ops...);
      for (std::size_t k = 0; k < expected.parts.size(); ++k) {
        EXPECT_TRUE(outcome.parts[k] == expected.parts[k]) << "part " << k << " differs at depth " << outcome.depth;
      }
      ++trials;
      fused += outcome.depth > 1 ? 1 : 0;
    });
  });
  if (support::world_rank() == 0 && trials >= 4 && (on_host || N == 2 || N == 3)) {
    EXPECT_GE(4 * fused, trials);
  }
}

TEST(DrawnStencils, MatchTheReferenceInOneDimension) { compare_with_reference<1>(30, 1); }
TEST(DrawnStencils, MatchTheReferenceInTwoDimensions) { compare_with_reference<2>(60, 4); }
TEST(DrawnStencils, MatchTheReferenceInThreeDimensions) { compare_with_reference<3>(25, 4); }

TEST(DrawnStencils, MatchTheReferenceWithReductions) {
  const std::tuple ops(pt::ExactSum<double>{}, pt::FirstMax<double>{});
  compare_with_reference<2>(20, 1, ops);
  compare_with_reference<4>(10, 1, ops);
}

}  // namespace stencil_properties
