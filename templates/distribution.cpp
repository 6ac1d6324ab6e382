#include "templates/distribution.hpp"

#include <algorithm>
#include <parterre/message.hpp>

#include "templates/box.hpp"
#include "templates/node_grid.hpp"

namespace parterre::detail {

void check_extents(const Dims<Index>& extents) {
  Index cells = 1;
  for (int d = 0; d < extents.size(); ++d) {
    if (extents[d] < 1) {
      misuse("the template ", join(extents, "x"), " has the extent ", extents[d], " in dimension ", d,
             "; every extent must be at least 1");
    }
    if (extents[d] > max_cells / cells) {
      misuse("the template ", join(extents, "x"), " has more than 2^60 cells; use smaller extents");
    }
    cells *= extents[d];
  }
}

bool is_distributed(const Format& format) { return spec_of(format).kind != FormatSpec::Kind::whole; }

std::vector<Format> formats_per_dimension(std::span<const Format> formats, int dimensions, int split_by_default) {
  if (formats.size() > 1 && std::ssize(formats) != dimensions) {
    misuse("a template of ", counted(dimensions, "dimension"), " was given ", formats.size(),
           " formats; give one for each dimension, or one for all");
  }
  std::vector<Format> each;
  for (int d = 0; d < dimensions; ++d) {
    if (formats.empty()) {
      each.push_back(d < split_by_default ? balanced() : whole());
    } else {
      each.push_back(formats[formats.size() == 1 ? 0 : d]);
    }
  }
  if (std::ranges::none_of(each, is_distributed)) {
    misuse("every format of the template is whole(); distribute at least one dimension, for instance by balanced()");
  }
  return each;
}

Distribution::Distribution(const Dims<Index>& extents, std::span<const Format> formats, const Dims<Index>& node_grid)
    : extents_(extents) {
  check_extents(extents);
  const std::vector<Format> each = formats_per_dimension(formats, extents.size(), node_grid.size());
  const auto distributed = std::ranges::count_if(each, is_distributed);
  if (distributed != node_grid.size()) {
    misuse("the template ", join(extents, "x"), " has ", counted(distributed, "distributed dimension"),
           ", but the node grid ", join(node_grid, "x"), " has ", node_grid.size(),
           "; give the node grid one extent per format that is not whole()");
  }
  int node_dimension = 0;
  for (int d = 0; d < extents.size(); ++d) {
    parts_.push_back(is_distributed(each[d]) ? node_grid[node_dimension++] : 1);
    axes_.emplace_back(each[d], extents[d], parts_[d], d);
  }
}

Box Distribution::whole_box() const {
  Box box;
  for (const Index extent : extents_) box.push_back({0, extent});
  return box;
}

Box Distribution::owned_box(int rank) const {
  const Dims<Index> coordinates = coordinates_of(parts_, rank);
  Box box;
  for (int d = 0; d < dimensions(); ++d) box.push_back(axes_[d].owned(coordinates[d]));
  return cell_count(box) == 0 ? Box::filled(dimensions(), {}) : box;
}

std::vector<int> Distribution::owners(const Box& box) const {
  std::vector<int> ranks{0};
  for (int d = 0; d < dimensions(); ++d) {
    const std::vector<Index> parts = axes_[d].owners(box[d]);
    std::vector<int> extended;
    for (const int rank : ranks) {
      for (const Index part : parts) extended.push_back(static_cast<int>(rank * parts_[d] + part));
    }
    ranks = std::move(extended);
  }
  return ranks;
}

std::uint64_t Distribution::fingerprint() const {
  std::uint64_t result = 0;
  for (const Axis& axis : axes_) result = mix(result, axis.fingerprint());
  return result;
}

}  // namespace parterre::detail
