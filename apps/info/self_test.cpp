#include "info/self_test.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

namespace apps {
namespace self_test {

using pt::Index;
using Cells = pt::Array<std::int64_t, 3>;

constexpr Index halo_width = 2;
constexpr Index face_cells = Index{1} << 19;
constexpr double seconds_per_timing = 0.1;

/// A cell's number in row-major order, around the periodic ends. Each round of a check adds to it.
struct Numbering {
  pt::Point<3> extents;
  Index round;

  PT_KERNEL Index operator()(Index i, Index j, Index k) const {
    return round + (wrapped(i, 0) * extents[1] + wrapped(j, 1)) * extents[2] + wrapped(k, 2);
  }
  [[nodiscard]] PT_KERNEL Index wrapped(Index i, int d) const { return (i % extents[d] + extents[d]) % extents[d]; }
};

struct Number {
  pt::View<std::int64_t, 3> cells;
  Numbering number;

  PT_KERNEL void operator()(Index i, Index j, Index k) const { cells(i, j, k) = number(i, j, k); }
};

struct CountWrong {
  pt::View<const std::int64_t, 3> cells;
  pt::View<std::int64_t, 1> wrong;
  Numbering number;
  Index rank;

  PT_KERNEL void operator()(Index i, Index j, Index k) const {
    if (cells(i, j, k) != number(i, j, k)) pt::atomic_exchange(wrong(rank), 1);
  }
};

// The two bodies above, for the back end that cannot run C++.
constexpr const char* opencl_text = R"([opencl]
const Index i = cells_begin0 - w0 + (Index)get_global_id(2), j = cells_begin1 - w1 + (Index)get_global_id(1);
const Index k = cells_begin2 - w2 + (Index)get_global_id(0);
if (i >= cells_end0 + w0 || j >= cells_end1 + w1 || k >= cells_end2 + w2) return;
#define WRAPPED(x, n) (((x) % (n) + (n)) % (n))
const Index number = round + (WRAPPED(i, cells_extent0) * cells_extent1 + WRAPPED(j, cells_extent1)) * cells_extent2 +
                     WRAPPED(k, cells_extent2);
if (!checks) cells(i, j, k) = number;
if (checks && cells(i, j, k) != number) wrong(wrong_begin0) = 1;
)";

/// Writes cells and checks shadows, on any back end.
class Inspector {
 public:
  explicit Inspector(const pt::Runtime& runtime)
      : rank_(runtime.rank()), wrong_(pt::Template<1>(runtime, {runtime.size()})) {
    if (runtime.backend() != pt::Backend::opencl) return;
    kernel_ = pt::Kernel::from_text(runtime.accelerator(), opencl_text, {.frameworks = {pt::Framework::opencl}});
  }

  /// Whether an exchange brings every shadow cell its number, twice in a row.
  bool halos_arrive(Cells& cells) {
    wrong_.fill(0);
    for (const Index round : {7, 0}) {
      visit(cells, round, false);
      pt::reflect(cells);
      visit(cells, round, true);
    }
    const std::vector<std::int64_t> flags = wrong_.to_vector();
    return std::ranges::count(flags, 0) == std::ssize(flags);
  }

 private:
  void visit(Cells& cells, Index round, bool checks) {
    const pt::Template<3> grid = cells.grid();
    const auto width = [&](int d) { return checks ? cells.shadow(d).low : 0; };
    const Numbering number{grid.extents(), round};
    if (kernel_) {
      const auto span = [&](int d) {
        return grid.local_range(d).empty() ? 0 : grid.local_range(d).count() + 2 * width(d);
      };
      kernel_->launch({pt::output("cells", cells), pt::output("wrong", wrong_), pt::input("round", round),
                       pt::input("checks", checks), pt::input("w0", width(0)), pt::input("w1", width(1)),
                       pt::input("w2", width(2))},
                      {.threads = {span(2), span(1), span(0)}, .block = {16, 4, 4}});
    } else if (checks) {
      pt::forall(grid.section().expand({width(0), width(1), width(2)}, {.clip = false}),
                 CountWrong{cells.view(), wrong_.view(), number, rank_});
    } else {
      pt::forall(grid, Number{cells.view(), number});
    }
  }

  Index rank_;
  pt::Array<std::int64_t, 1> wrong_;
  std::optional<pt::Kernel> kernel_;
};

/// For cells that hold their numbers.
bool reductions_agree(const Cells& cells) {
  const Index count = cells.section().size();
  const auto result = pt::reduce(cells, std::tuple(pt::Sum<Index>{}, pt::Min<Index>{}, pt::Max<Index>{}));
  int right = result == std::tuple(count * (count - 1) / 2, 0, count - 1) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return right == 1;
}

/// Whether the code that each rank's device compiles for a stencil rounds a * b + c twice, as written.
template <class Real>
bool rounds_each_operation(const pt::Runtime& runtime) {
  const pt::Template<1> line(runtime, {Index{1024} * runtime.size()});
  pt::Array<Real, 1> factors(line);
  pt::Array<Real, 1> sums(line);
  // Rounding the square of 1 + small drops small * small, which a fused multiply-add keeps.
  const Real small = std::ldexp(Real{1}, -std::numeric_limits<Real>::digits / 2 - 2);
  factors.fill(1 + small);
  sums.fill(-1 - 2 * small);
  pt::run_stencil([](auto sum, auto factor) { sum(0) = factor(0) * factor(0) + sum(0); }, std::tie(sums, factors));
  return pt::reduce(sums, std::tuple(pt::Min<Real>{}, pt::Max<Real>{})) == std::tuple(Real{0}, Real{0});
}

/// Adds to `report`, and returns whether all was right.
bool test_rounding(const pt::Runtime& runtime, Report& report) {
  int has_doubles = runtime.accelerator().description().has_doubles ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &has_doubles, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  const bool right =
      rounds_each_operation<float>(runtime) && (has_doubles == 0 || rounds_each_operation<double>(runtime));
  report.add("rounding_verified", right);
  if (!right) {
    report.add("rounding_reason",
               std::string("the device's compiler fuses a * b + c, so a stencil's last bits can differ "
                           "between back ends and rank counts; use another back end or driver"));
  }
  return right;
}

/// A ring in which each rank sends `cells` to either neighbour.
Cells make_ring(const pt::Runtime& runtime, Index cells) {
  const pt::Template<3> ring(pt::Nodes(runtime), {2 * runtime.size(), 1, cells});
  return Cells(ring, {.name = "ring", .shadow = {1, 0, 0}, .boundary = pt::Boundary::periodic()});
}

/// The mean over as many exchanges as take a measurable time.
double seconds_per_exchange(Cells& ring) {
  for (int repeats = 2;; repeats *= 2) {
    double seconds = seconds_for(ring.grid().nodes(), [&] {
      for (int k = 0; k < repeats; ++k) pt::reflect(ring);
    });
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (seconds >= seconds_per_timing) return seconds / repeats;
  }
}

double three_digits(double value) {
  const double scale = std::pow(10.0, 2 - std::floor(std::log10(value)));
  return std::round(value * scale) / scale;
}

/// Adds to `row`, and returns whether all was right.
bool test_exchanges(const App& app, const pt::Runtime& runtime, Report::Fields& row) {
  // Primes, so that blocks are uneven; on many ranks they are also narrower than the halo, or empty.
  Cells cube(app.make_template<3>(runtime, {23, 19, 37}),
             {.name = "cube", .shadow = halo_width, .boundary = pt::Boundary::periodic()});
  Cells small = make_ring(runtime, 1);
  Cells large = make_ring(runtime, face_cells);
  Inspector inspector(runtime);
  bool halos = true;
  for (Cells* cells : {&cube, &small, &large}) halos = inspector.halos_arrive(*cells) && halos;
  const bool reductions = reductions_agree(cube) && reductions_agree(small);
  row.emplace_back("halos_verified", halos);
  row.emplace_back("reductions_verified", reductions);
  row.emplace_back("latency_microseconds", three_digits(1e6 * seconds_per_exchange(small)));
  row.emplace_back("bandwidth_gigabytes_per_second",
                   three_digits(2 * face_cells * sizeof(std::int64_t) * 1e-9 / seconds_per_exchange(large)));
  return halos && reductions;
}

bool uses(const pt::Runtime& runtime, pt::Channel channel) {
  const bool here = std::ranges::count(runtime.placement().channels, channel, &pt::PeerChannel::channel) > 0;
  return pt::all_reduce(runtime, here ? 1 : 0, pt::Max<int>{}) == 1;
}

/// Tests a runtime with these options if there can be one. Adds to `row`, and returns whether nothing was wrong.
bool test_runtime(const App& app, const pt::RuntimeOptions& options, Report::Fields& row) {
  const auto lacks = [&](const std::string& reason) {
    row.emplace_back("available", false);
    row.emplace_back("reason", reason);
    return true;
  };
  std::optional<pt::Runtime> runtime;
  try {
    runtime.emplace(MPI_COMM_WORLD, options);
  } catch (const pt::Error& error) {
    if (error.kind() != pt::Error::Kind::unsupported) throw;
    return lacks(error.what());
  }
  if (options.channel != pt::Channel::mpi && !uses(*runtime, options.channel)) {
    const std::vector<pt::PeerChannel>& channels = runtime->placement().channels;
    return lacks(channels.empty() ? "this rank is alone on its host" : channels.front().reason);
  }
  row.emplace_back("available", true);
  return test_exchanges(app, *runtime, row);
}

}  // namespace self_test

void run_self_test(const App& app, const pt::Runtime& runtime, Report& report) {
  bool verified = self_test::test_rounding(runtime, report);
  std::vector<Report::Fields> transports;
  for (const pt::Transport transport : {pt::Transport::direct, pt::Transport::staged}) {
    Report::Fields& row = transports.emplace_back();
    row.emplace_back("transport", std::string(to_string(transport)));
    verified = self_test::test_runtime(
                   app, {.backend = runtime.backend(), .transport = transport, .channel = pt::Channel::mpi}, row) &&
               verified;
  }
  std::vector<Report::Fields> channels;
  for (const pt::Channel channel : {pt::Channel::shared_memory, pt::Channel::ipc}) {
    Report::Fields& row = channels.emplace_back();
    row.emplace_back("channel", std::string(to_string(channel)));
    verified = self_test::test_runtime(app, {.backend = runtime.backend(), .channel = channel}, row) && verified;
  }
  report.set_verified(verified);
  report.add_rows("transports", std::move(transports));
  report.add_rows("host_channels", std::move(channels));
}

}  // namespace apps
