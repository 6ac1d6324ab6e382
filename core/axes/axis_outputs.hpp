// The outputs of a call that removes some dimensions. Each rank keeps a dense list of those that its cells belong to.
#pragma once

#include "core/axes/axis_choice.hpp"
#include "core/axes/section_share.hpp"

namespace parterre::detail {

/// A rank's partners are those that have the same outputs, from other cells.
class AxisOutputs {
 public:
  /// A step in which all partners come to know what each has.
  struct Round {
    int partner;
    bool sends;
    bool receives;
    /// If not, what arrives replaces the rank's own.
    bool combines;
  };

  /// Collective. `call` must outlive this.
  AxisOutputs(const IntrinsicCall& call, const ErasedSection& from, const AxisChoice& choice);

  /// On this rank.
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] const SectionShare& share() const { return share_; }
  /// For a share that is not empty. The other strides are 0, or with `locates` count through the removed dimensions.
  [[nodiscard]] CellLoops cells(bool locates) const;
  /// Of a removed dimension, in that count.
  [[nodiscard]] Index weight(int dimension) const;

  /// Collective. Comes before the rounds, or share_with_partners(), however often they run.
  void begin_exchange() const;
  [[nodiscard]] const std::vector<Round>& rounds() const { return rounds_; }
  [[nodiscard]] Group& group() const { return source_.array->group(); }
  /// Gives all partners the same bytes. `combine(own, others, others_are_earlier)` updates the first, and may trade
  /// them.
  void share_with_partners(Column& values, FunctionRef<void(Column&, Column&, bool)> combine) const;

  /// Collective. Sets `to` from the start of each of the values.
  void deliver(const ErasedSection& to, const Column& values) const;
  /// Collective. The reverse.
  [[nodiscard]] Column collect(const ErasedSection& from) const;

 private:
  void plan_rounds();
  /// `section` if it lies where the outputs do; else a work array that does.
  [[nodiscard]] ErasedSection beside_outputs(const ErasedSection& section) const;
  /// From values of this size to such a section.
  [[nodiscard]] RegionCopy copy_into(const ErasedSection& section, Index value_bytes) const;
  [[nodiscard]] bool is_kept(int dimension) const { return std::ranges::count(choice_.kept, dimension) > 0; }

  const IntrinsicCall* call_;
  ErasedSection source_;
  AxisChoice choice_;
  SectionShare share_;
  Index count_;
  std::vector<Round> rounds_;
};

/// Collective. Runs the kernels of gpu/kernels/axis_items.h.
ItemRunner axis_items(const IntrinsicCall& call);

}  // namespace parterre::detail
