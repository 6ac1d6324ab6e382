// What a loop runs over.
#pragma once

#include <memory>
#include <parterre/dims.hpp>
#include <parterre/templates/sides.hpp>
#include <parterre/templates/slice.hpp>
#include <utility>
#include <vector>

namespace parterre {

struct ExpandOptions {
  /// False lets the widened range pass the ends of the section, into the shadows beyond the template too.
  bool clip = true;
};

namespace detail {

struct TemplateState;

/// A rank's iterations of a loop.
struct LoopDomain {
  std::shared_ptr<TemplateState> owner;
  /// Disjoint and non-empty.
  std::vector<Box> pieces;
};

/// Returns `dimension`, or throws unless it is in [0, dimensions).
int checked_dimension(int dimension, int dimensions);

Box select(const TemplateState& owner, const Dims<Slice>& slices);
LoopDomain local_domain(std::shared_ptr<TemplateState> owner, const Box& section);
LoopDomain expanded_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                           const ExpandOptions& options);
LoopDomain margin_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                         const ExpandOptions& options);

/// Gives `Derived` a section() that takes exactly one slice per dimension.
template <class Derived, class Dimensions>
class Sliceable;

template <class Derived, int... D>
class Sliceable<Derived, std::integer_sequence<int, D...>> {
 public:
  /// Each argument is `pt::all`, an index, `{begin, end}` or `{begin, end, step}`. Throws if one is out of range.
  [[nodiscard]] auto section(Repeat<Slice, D>... slices) { return Derived::slice(self(), {slices...}); }
  [[nodiscard]] auto section(Repeat<Slice, D>... slices) const { return Derived::slice(self(), {slices...}); }

  /// Everything.
  [[nodiscard]] auto section() { return section(Repeat<Slice, D>{}...); }
  [[nodiscard]] auto section() const { return section(Repeat<Slice, D>{}...); }

 private:
  friend Derived;
  Sliceable() = default;

  Derived& self() { return static_cast<Derived&>(*this); }
  [[nodiscard]] const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace detail

/// The iterations that each rank runs: a Section, or what its expand() and margin() give.
template <int N>
class Iterations {
 public:
  explicit Iterations(detail::LoopDomain domain) : domain_(std::move(domain)) {}

  /// How many this rank runs.
  [[nodiscard]] Index local_count() const {
    Index count = 0;
    for (const detail::Box& piece : domain_.pieces) count += detail::cell_count(piece);
    return count;
  }

  friend const detail::LoopDomain& domain_of(const Iterations& iterations) { return iterations.domain_; }

 private:
  detail::LoopDomain domain_;
};

/// Strided ranges of a template's indices. Each is an iteration of its owner. Nothing here is collective.
template <int N>
class Section : public Iterations<N> {
 public:
  Section(std::shared_ptr<detail::TemplateState> owner, const detail::Box& box)
      : Iterations<N>(detail::local_domain(std::move(owner), box)), box_(box) {}

  /// The indices of all ranks in one dimension.
  [[nodiscard]] Range range(int dimension) const { return box_[detail::checked_dimension(dimension, N)]; }

  /// This rank's indices in one dimension; empty if the rank has no iterations.
  [[nodiscard]] Range local_range(int dimension) const {
    const auto& pieces = domain_of(*this).pieces;
    const int d = detail::checked_dimension(dimension, N);
    return pieces.empty() ? Range{} : pieces.front()[d];
  }

  /// Each rank's range, widened on each side by a number of indices, or narrowed by a negative one. Iterations stay
  /// on the section's stride, and a rank without iterations gets none.
  [[nodiscard]] Iterations<N> expand(const Widths& widths, const ExpandOptions& options = {}) const {
    return Iterations<N>(detail::expanded_domain(domain_of(*this).owner, box_, widths, options));
  }

  /// What expand() adds or removes. So expand(-w) and margin(-w) together run each iteration exactly once.
  [[nodiscard]] Iterations<N> margin(const Widths& widths, const ExpandOptions& options = {}) const {
    return Iterations<N>(detail::margin_domain(domain_of(*this).owner, box_, widths, options));
  }

 private:
  detail::Box box_;
};

}  // namespace parterre
