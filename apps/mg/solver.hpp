#pragma once

#include <cmath>
#include <vector>

#include "mg/kernels.hpp"

namespace mg {

class Solver {
 public:
  Solver(const pt::Template<3>& finest, const Weights& smoother, pt::LoopOptions options)
      : smoother_(smoother), options_(std::move(options)), v_(finest, {.name = "v"}) {
    // Coarse index X lives with fine index 2 X + 1. A rank without coarse cells still has the shadows that it reads.
    for (Index stride = 1; stride < finest.extents()[0]; stride *= 2) {
      const Grid& u = u_.emplace_back(finest, pt::ArrayOptions{.name = "u",
                                                               .align = {{.stride = stride, .offset = stride - 1}},
                                                               .shadow = 1,
                                                               .boundary = pt::Boundary::periodic()});
      r_.emplace_back(u.grid(), pt::ArrayOptions{.name = "r", .shadow = 1, .boundary = pt::Boundary::periodic()});
    }
    place_charges();
  }

  void start() {
    u_.front().fill(0);
    pt::reflect(u_.front());
    find_residual(0, v_);
  }

  void iterate() {
    const auto coarsest = static_cast<int>(u_.size()) - 1;
    for (int level = 1; level <= coarsest; ++level) {
      pt::forall(r_[level].grid(), Restrict{r_[level].view(), r_[level - 1].read_only_view(), projection}, options_);
      pt::reflect(r_[level]);
      u_[level].fill(0);
    }
    smooth(coarsest);
    for (int level = coarsest - 1; level >= 0; --level) {
      pt::forall(u_[level].grid(), Prolong{u_[level].view(), u_[level + 1].read_only_view()}, options_);
      pt::reflect(u_[level]);
      find_residual(level, level == 0 ? v_ : r_[level]);
      smooth(level);
    }
    find_residual(0, v_);
  }

  /// Starts afresh, and gives the last norm.
  template <class AfterIteration>
  double solve(int iterations, const AfterIteration& after) {
    start();
    for (int done = 0; done < iterations; after(++done)) iterate();
    return norm();
  }

  /// The cells that are not 0 on the right side, and their values.
  std::vector<std::pair<pt::Point<3>, double>> charges;

  /// The same bits on any number of ranks.
  [[nodiscard]] double norm() const {
    const double sum = pt::reduce(v_.grid(), pt::ExactSum<double>{}, Square{r_.front().read_only_view()}, options_);
    return std::sqrt(sum / static_cast<double>(v_.section().size()));
  }

 private:
  /// +1 at the ten largest random numbers, and -1 at the ten smallest.
  void place_charges() {
    Grid& numbers = r_.front();
    pt::forall(numbers.grid(), Generate{numbers.view(), numbers.extents()[0]}, options_);
    for (int found = 0; found < 10; ++found) {
      const auto [least, most] = pt::reduce(numbers, std::tuple(pt::FirstMin<double>{}, pt::FirstMax<double>{}));
      v_.set(charges.emplace_back(least.index, -1).first, -1);
      v_.set(charges.emplace_back(most.index, 1).first, 1);
      for (const pt::Point<3>& taken : {least.index, most.index}) numbers.set(taken, 0x1p45);
    }
  }

  void find_residual(int level, const Grid& right_side) {
    pt::forall(r_[level].grid(), Residual{r_[level].view(), right_side.view(), u_[level].read_only_view(), poisson},
               options_);
    pt::reflect(r_[level]);
  }

  void smooth(int level) {
    pt::forall(u_[level].grid(), Smooth{u_[level].view(), r_[level].read_only_view(), smoother_}, options_);
    pt::reflect(u_[level]);
  }

  Weights smoother_;
  pt::LoopOptions options_;
  Grid v_;
  // By level, the finest first.
  std::vector<Grid> u_;
  std::vector<Grid> r_;
};

}  // namespace mg
