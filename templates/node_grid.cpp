#include "templates/node_grid.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <parterre/message.hpp>
#include <utility>
#include <vector>

#include "templates/distribution.hpp"

namespace parterre::detail {
namespace {

std::string describe_grid(std::span<const Index> extents) {
  std::vector<std::string> parts;
  for (const Index extent : extents) parts.push_back(extent == open_extent ? "*" : concat(extent));
  return join(parts, "x");
}

std::vector<Index> divisors_descending(Index number) {
  std::vector<Index> divisors;
  for (Index k = 1; k * k <= number; ++k) {
    if (number % k != 0) continue;
    divisors.push_back(k);
    if (k * k != number) divisors.push_back(number / k);
  }
  std::ranges::sort(divisors, std::greater{});
  return divisors;
}

/// How many of `parts` nodes get indices; nothing if the format does not allow that many nodes.
std::optional<Index> busy_parts(const FormatSpec& format, Index extent, Index parts) {
  switch (format.kind) {
    case FormatSpec::Kind::whole:
      if (parts == 1) return 1;
      break;
    case FormatSpec::Kind::balanced: return std::min(parts, extent);
    case FormatSpec::Kind::block: {
      const Index least = ceil_div(extent, parts);
      if (format.width.value_or(least) >= least) return ceil_div(extent, format.width.value_or(least));
      break;
    }
    case FormatSpec::Kind::cyclic:
      return std::min(parts, ceil_div(extent, std::max<Index>(format.width.value_or(1), 1)));
    case FormatSpec::Kind::gblock:
      if (std::ssize(format.sizes) == parts) return parts - std::ranges::count(format.sizes, 0);
      break;
  }
  return std::nullopt;
}

/// Tries every factorisation of the rank count, larger factors first, and keeps the first of the best.
class GridSearch {
 public:
  GridSearch(const Dims<Index>& extents, std::vector<Format> formats, int ranks, int last_weight, int ranks_per_host)
      : last_weight_(last_weight),
        ranks_per_host_(ranks_per_host),
        extents_(extents),
        formats_(std::move(formats)),
        divisors_(divisors_descending(ranks)),
        parts_(extents) {
    extend(0, ranks, 1, 0);
  }

  [[nodiscard]] const std::optional<Dims<Index>>& best() const { return best_; }

 private:
  void extend(int d, Index ranks_left, Index busy_ranks, long double cut_area) {
    if (d == extents_.size()) {
      const std::pair cost(-busy_ranks, cut_area);
      if (ranks_left == 1 && (!best_ || cost < best_cost_)) {
        best_ = parts_;
        best_cost_ = cost;
      }
      return;
    }
    const Index cells = product(extents_) / extents_[d];
    const long double face = static_cast<long double>(cells) * (d + 1 == extents_.size() ? last_weight_ : 1);
    for (const Index parts : divisors_) {
      if (ranks_left % parts != 0) continue;
      const auto busy = busy_parts(spec_of(formats_[d]), extents_[d], parts);
      if (!busy) continue;
      parts_[d] = parts;
      const long double weight = 1 + (remote_face_weight - 1) * remote_share(ranks_left / parts, parts);
      extend(d + 1, ranks_left / parts, busy_ranks * *busy,
             cut_area + static_cast<long double>(*busy - 1) * face * weight);
    }
  }

  /// The share of the neighbours along a dimension that are on different hosts. They are `stride` ranks apart.
  [[nodiscard]] long double remote_share(Index stride, Index parts) const {
    if (ranks_per_host_ == 0 || parts == 1) return 0;
    if (stride >= ranks_per_host_) return 1;
    // Over many lines of the grid, hosts begin equally often at each multiple of `step` within a line. Each such border
    // parts `stride` pairs, and fewer near the ends of the line.
    const Index line = stride * parts;
    const Index step = std::gcd(line, ranks_per_host_);
    Index remote = (line / step - 1) * stride;
    for (Index within = step; within < stride; within += step) remote -= 2 * (stride - within);
    const Index lines = ranks_per_host_ / step;
    return static_cast<long double>(remote) / static_cast<long double>(lines * (line - stride));
  }

  int last_weight_;
  Index ranks_per_host_;
  Dims<Index> extents_;
  std::vector<Format> formats_;
  std::vector<Index> divisors_;
  Dims<Index> parts_;
  std::optional<Dims<Index>> best_;
  std::pair<Index, long double> best_cost_;
};

}  // namespace

Dims<Index> resolve_node_grid(std::span<const Index> extents, int ranks) {
  const std::string name = describe_grid(extents);
  if (extents.empty() || extents.size() > max_dimensions) {
    misuse("a node grid has 1 to ", max_dimensions, " dimensions, not ", extents.size(), "; give that many extents");
  }
  const auto open_count = std::ranges::count(extents, open_extent);
  if (open_count > 1) misuse("the node grid ", name, " has several open extents; leave at most one open");

  double nodes = 1;
  for (const Index extent : extents) {
    if (extent == open_extent) continue;
    if (extent < 1) misuse("the node grid ", name, " has the extent ", extent, "; every extent must be at least 1");
    nodes *= static_cast<double>(extent);
  }
  if (open_count == 0 && nodes != ranks) {
    misuse("the node grid ", name, " has ", std::setprecision(15), nodes, nodes == 1 ? " node" : " nodes",
           ", but is given ", counted(ranks, "rank"), "; use extents whose product is ", ranks,
           ", or launch with mpirun -n ", nodes);
  }
  if (nodes > ranks || ranks % static_cast<int>(nodes) != 0) {
    misuse("the node grid ", name, " needs a multiple of ", std::setprecision(15), nodes, " ranks, but is given ",
           ranks, "; change the fixed extents or the rank count");
  }
  Dims<Index> grid(extents.data(), extents.data() + extents.size());
  std::ranges::replace(grid, open_extent, ranks / static_cast<Index>(nodes));
  return grid;
}

Dims<Index> choose_node_grid(const Dims<Index>& extents, std::span<const Format> formats, int ranks, int last_weight,
                             int ranks_per_host) {
  check_extents(extents);
  const std::vector<Format> each = formats_per_dimension(formats, extents.size(), extents.size());
  const bool is_large = product(extents) / ranks >= least_weighted_share;
  const auto parts = GridSearch(extents, each, ranks, is_large ? last_weight : 1, ranks_per_host).best();
  if (!parts) {
    misuse("no grid of ", counted(ranks, "rank"), " suits the formats of the ", join(extents, "x"),
           " template; gblock needs one size per node, and block(w) enough nodes to cover the extent");
  }
  Dims<Index> grid;
  for (int d = 0; d < extents.size(); ++d) {
    if (is_distributed(each[d])) grid.push_back((*parts)[d]);
  }
  return grid;
}

Dims<Index> coordinates_of(const Dims<Index>& grid, int rank) {
  Dims<Index> coordinates = grid;
  Index rest = rank;
  for (int d = grid.size() - 1; d >= 0; --d) {
    coordinates[d] = rest % grid[d];
    rest /= grid[d];
  }
  return coordinates;
}

int rank_at(const Dims<Index>& grid, const Dims<Index>& coordinates) {
  Index rank = 0;
  for (int d = 0; d < grid.size(); ++d) rank = rank * grid[d] + coordinates[d];
  return static_cast<int>(rank);
}

}  // namespace parterre::detail
