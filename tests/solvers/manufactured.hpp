// A known solution in the unit box, for any walls.
#pragma once

#include <numbers>
#include <parterre/solvers.hpp>

#include "tests/support/drawn_cells.hpp"
#include "tests/support/ranks.hpp"

namespace support {

using Condition = parterre::Wall::Condition;

/// One factor of the solution: a sine that is 0 on a Dirichlet wall, and flat on a Neumann one.
struct Mode {
  Mode(Condition low, Condition high)
      : walls({low, 0}, {high, 0}),
        wavenumber(std::numbers::pi * (low == high ? 2 : 1.5)),
        phase(std::array{0.0, std::numbers::pi / 2, 0.3}.at(static_cast<int>(low))) {}

  static Mode drawn(Draw& draw) {
    if (draw.chance(25)) return {Condition::periodic, Condition::periodic};
    const auto low = static_cast<Condition>(draw.between(0, 1));
    return {low, static_cast<Condition>(draw.between(0, 1))};
  }

  [[nodiscard]] double at(double x) const { return std::sin(wavenumber * x + phase); }
  [[nodiscard]] double slope(double x) const { return wavenumber * std::cos(wavenumber * x + phase); }

  parterre::Sides<parterre::Wall> walls;
  double wavenumber;
  double phase;
};

/// Of `value(position)` at each combination of the coordinates, row-major.
template <class T, class Value>
std::vector<T> sample(const std::vector<std::vector<double>>& coordinates, const Value& value) {
  std::vector<parterre::Range> ranges;
  ranges.reserve(coordinates.size());
  for (const auto& each : coordinates) ranges.push_back({0, std::ssize(each)});
  std::vector<T> values;
  std::vector<double> position(coordinates.size());
  for (const Cell& cell : cells_of(ranges)) {
    for (std::size_t d = 0; d < cell.size(); ++d) position[d] = coordinates[d][cell[d]];
    values.push_back(static_cast<T>(value(position)));
  }
  return values;
}

/// The largest, or with `ignores_mean` half the spread.
template <class T>
double error_between(const std::vector<T>& found, const std::vector<T>& exact, bool ignores_mean = false) {
  std::vector<double> errors(exact.size());
  std::ranges::transform(found, exact, errors.begin(), std::minus{});
  if (!std::ranges::all_of(errors, [](double each) { return std::isfinite(each); })) return NAN;
  const auto [least, most] = std::ranges::minmax(errors);
  return ignores_mean ? (most - least) / 2 : std::max(-least, most);
}

/// Succeeds if `work` throws a SolveError of that cause, whose message has the phrase.
inline testing::AssertionResult fails_by(parterre::SolveError::Cause cause, std::string_view phrase,
                                         const std::function<void()>& work) {
  try {
    work();
  } catch (const parterre::SolveError& error) {
    if (error.cause() == cause && std::string_view(error.what()).find(phrase) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it gave an answer";
}

}  // namespace support
