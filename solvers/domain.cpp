#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <parterre/message.hpp>
#include <parterre/solvers/poisson.hpp>
#include <parterre/solvers/v_cycle.hpp>

namespace parterre::detail {
namespace {

using Condition = Wall::Condition;

bool are_positive(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double each) { return each > 0 && std::isfinite(each); });
}

void check_entries(const char* solver, const char* option, Index given, int dimensions) {
  if (given <= 1 || given == dimensions) return;
  misuse(solver, " got ", given, " entries in ", option, " for ", counted(dimensions, "dimension"),
         "; give one for all or one for each");
}

Transform transform_between(const Sides<Wall>& walls, bool is_on_faces) {
  if (walls.low.condition == Condition::periodic) return Transform::hartley;
  const bool is_odd = walls.low.condition == Condition::dirichlet;
  const std::array kinds =
      is_odd ? std::array{Transform::sine1, Transform::sine2, Transform::sine3, Transform::sine4}
             : std::array{Transform::cosine1, Transform::cosine2, Transform::cosine3, Transform::cosine4};
  return kinds.at((walls.low.condition == walls.high.condition ? 0 : 2) + (is_on_faces ? 0 : 1));
}

/// The distance from value `k` to its neighbour on one side, or to the wall.
double distance_from(const BoxAxis& axis, const std::vector<double>& widths, bool is_on_faces, Index k, bool is_high) {
  const auto width = [&](Index cell) {
    const Index cells = std::ssize(widths);
    return axis.wraps() || (cell >= 0 && cell < cells) ? widths[(cell + cells) % cells] : 0;
  };
  if (!is_on_faces) return (width(k) + width(is_high ? k + 1 : k - 1)) / 2;
  const Index face = k + (axis.walls.low.condition == Condition::dirichlet ? 1 : 0);
  return width(is_high ? face : face - 1);
}

/// To a row of a LineOperator. Gives the coupling to the neighbour there, which only a periodic "wall" has.
double add_side(double* row, const Wall& wall, double distance, double width) {
  if (wall.condition == Condition::neumann) {
    row[LineOperator::constant] += wall.value / width;
    return 0;
  }
  const double coupling = 1 / (distance * width);
  row[LineOperator::centre] += coupling;
  if (wall.condition == Condition::periodic) return coupling;
  row[LineOperator::constant] += coupling * wall.value;
  return 0;
}

}  // namespace

std::vector<BoxAxis> make_box(const char* solver, int dimensions, const std::vector<double>& spacing,
                              const Walls& walls) {
  check_entries(solver, ".spacing", std::ssize(spacing), dimensions);
  check_entries(solver, ".walls", walls.size(), dimensions);
  if (!are_positive(spacing))
    misuse(solver, " got the .spacing ", join(spacing, ", "), "; give finite numbers above 0");
  std::vector<BoxAxis> box(dimensions, {1, {}});
  for (int d = 0; d < dimensions; ++d) {
    if (!spacing.empty()) box[d].spacing = spacing[spacing.size() == 1 ? 0 : d];
    if (walls.size() > 0) box[d].walls = walls[d];
    if (box[d].wraps() != (box[d].walls.high.condition == Condition::periodic))
      misuse(solver, " got a periodic wall on only one side of dimension ", d, "; make both periodic, or neither");
  }
  return box;
}

LineOperator::LineOperator(const BoxAxis& axis, Index extent, bool is_on_faces, std::vector<double> widths)
    : rows(extent * components), kind(widths.empty() ? transform_between(axis.walls, is_on_faces) : Transform::none) {
  const Index cells = is_on_faces && !axis.wraps() ? extent - 1 + axis.dirichlet_walls() : extent;
  if (cells == 0) misuse("a PoissonSolver has a single face between two Neumann walls; give it at least two");
  if (widths.empty()) widths.assign(cells, axis.spacing);
  if (std::ssize(widths) != cells || !are_positive(widths)) {
    misuse("a PoissonSolver got ", widths.size(), " .widths for ", counted(cells, "cell"),
           "; give a finite number above 0 for each");
  }
  const double length = std::accumulate(widths.begin(), widths.end(), 0.0);
  for (Index k = 0; k < extent; ++k) {
    const Sides distances(distance_from(axis, widths, is_on_faces, k, false),
                          distance_from(axis, widths, is_on_faces, k, true));
    const double width = is_on_faces ? (distances.low + distances.high) / 2 : widths[k];
    double* const row = &rows[k * components];
    row[weight] = width / length;
    row[lower] = add_side(row, k == 0 ? axis.walls.low : Wall::periodic(), distances.low, width);
    row[upper] = add_side(row, k + 1 == extent ? axis.walls.high : Wall::periodic(), distances.high, width);
  }
  diagonal = kind == Transform::none ? column(centre) : wavenumbers_of(kind, extent, extent);
  if (kind == Transform::none) return;
  for (double& each : diagonal) each = std::pow(2 * std::sin(each / 2) / axis.spacing, 2);
}

std::vector<double> LineOperator::column(int component, double factor) const {
  std::vector<double> numbers(rows.size() / components);
  for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = factor * rows[k * components + component];
  return numbers;
}

PoissonProblem::PoissonProblem(const Dims<Index>& extents, const PoissonOptions& options)
    : box(make_box("a PoissonSolver", extents.size(), options.spacing, options.walls)),
      stretched(options.widths.empty() ? -1 : options.stretched_dimension),
      is_singular(options.shift == 0) {
  check_entries("a PoissonSolver", ".on_faces", std::ssize(options.on_faces), extents.size());
  if (options.widths.empty() != (options.stretched_dimension == -1) || options.stretched_dimension < -1 ||
      stretched >= extents.size()) {
    misuse("a PoissonSolver got the .stretched_dimension ", options.stretched_dimension, " and ", options.widths.size(),
           " .widths; give a dimension from 0 to ", extents.size() - 1, " with the widths of its cells, or neither");
  }
  for (int d = 0; d < extents.size(); ++d) {
    const bool is_on_faces = !options.on_faces.empty() && options.on_faces[options.on_faces.size() == 1 ? 0 : d];
    lines.emplace_back(box[d], extents[d], is_on_faces, d == stretched ? options.widths : std::vector<double>());
    kinds.push_back(lines.back().kind);
    is_singular = is_singular && box[d].dirichlet_walls() == 0;
  }
}

std::vector<double> face_factors(const BoxAxis& axis, Index finest, Index ratio) {
  // Of the centres on the two sides of a face, in the finest cells. The last cell may be narrower than the others.
  const auto distance = [&](Index width, Index face) {
    const Index cells = (finest + width - 1) / width;
    const auto half = [&](Index cell) {
      if (axis.wraps()) cell = (cell + cells) % cells;
      return cell < 0 || cell >= cells ? 0 : static_cast<double>(std::min(width, finest - cell * width)) / 2;
    };
    return half(std::min(face, cells) - 1) + half(std::min(face, cells));
  };
  const Index cells = (finest + ratio - 1) / ratio;
  std::vector<double> factors(cells + 1);
  for (Index face = 0; face <= cells; ++face)
    factors[face] =
        (ratio == 1 ? 1 / (axis.spacing * axis.spacing) : distance(ratio / 2, 2 * face)) / distance(ratio, face);
  if (axis.walls.low.condition == Condition::neumann || (axis.wraps() && cells == 1)) factors.front() = 0;
  if (axis.walls.high.condition == Condition::neumann) factors.back() = 0;
  return factors;
}

std::vector<double> smoothing_weights(int sweeps, int dimensions) {
  if (sweeps < 1 || sweeps > 8) misuse("a Multigrid got ", sweeps, " .sweeps; give 1 to 8");
  // The roots of Chebyshev's polynomial over the upper eigenvalues of the operator, over its diagonal.
  const double highest = 2;
  const double lowest = 0.6 / dimensions;
  std::vector<double> weights(sweeps);
  for (int k = 0; k < sweeps; ++k)
    weights[k] = 2 / (highest + lowest + (highest - lowest) * std::cos(std::numbers::pi * (k + 0.5) / sweeps));
  return weights;
}

}  // namespace parterre::detail
