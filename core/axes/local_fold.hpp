// One rank's part of a reduction along axes.
#pragma once

#include <parterre/core/axis_blocks.hpp>

#include "core/axes/section_share.hpp"

namespace parterre::detail {

/// Folds cells into a dense list of values, one for each output.
class LocalFold {
 public:
  /// Collective. `call` must outlive this, and so must what `fold` points to.
  LocalFold(const IntrinsicCall& call, const ErasedAxisFold& fold);

  /// Null on the host.
  [[nodiscard]] Module* module() const { return module_; }

  /// So many identities.
  [[nodiscard]] Column identities(Index count) const;
  [[nodiscard]] Column fold(const CellLoops& cells) const;
  /// For AxisOutputs::share_with_partners.
  void combine(Column& own, Column& others, bool others_are_earlier) const;

 private:
  [[nodiscard]] Column fold_on_host(const CellLoops& cells) const;
  [[nodiscard]] Column fold_on_device(CellLoops cells) const;

  const IntrinsicCall* call_;
  ErasedAxisFold fold_;
  Index cell_bytes_;
  Index value_bytes_;
  Module* module_ = nullptr;
};

}  // namespace parterre::detail
