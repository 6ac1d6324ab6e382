#include <parterre/core/template.hpp>

#include "comm/agreement.hpp"
#include "core/template_state.hpp"
#include "templates/node_grid.hpp"
#include "templates/section.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view label = "the template";

std::shared_ptr<TemplateState> distribute(const std::shared_ptr<Context>& context, const Dims<Index>& extents,
                                          std::span<const Format> formats, FunctionRef<Dims<Index>()> node_grid) {
  std::shared_ptr<TemplateState> state;
  agree(context->communicator, "arguments to Template", [&] {
    const Dims<Index> grid = node_grid();
    const Distribution distribution(extents, formats, grid);
    state = std::make_shared<TemplateState>(
        TemplateState{{context, grid}, distribution, distribution.owned_box(context->communicator.rank())});
    return distribution.fingerprint();
  });
  return state;
}

SideWidths loop_widths(const Widths& widths, const Box& section, std::string_view name) {
  return checked_widths(widths, SideWidths::filled(section.size(), 0), -max_width, name, "the section");
}

}  // namespace

std::shared_ptr<TemplateState> make_template(const Runtime& runtime, const Dims<Index>& extents,
                                             std::span<const Format> formats) {
  return distribute(context_of(runtime), extents, formats,
                    [&] { return choose_node_grid(extents, formats, runtime.size()); });
}

std::shared_ptr<TemplateState> make_template(const Nodes& nodes, const Dims<Index>& extents,
                                             std::span<const Format> formats) {
  return distribute(state_of(nodes).context, extents, formats, [&] { return state_of(nodes).grid; });
}

Nodes nodes_of(const TemplateState& state) { return Nodes(state.nodes); }
const Dims<Index>& extents_of(const TemplateState& state) { return state.distribution.extents(); }
const Dims<Index>& parts_of(const TemplateState& state) { return state.distribution.parts(); }

int owner_of(const TemplateState& state, const Dims<Index>& index) {
  return state.distribution.owners(resolve_index(index, extents_of(state), label)).front();
}

int checked_dimension(int dimension, int dimensions) {
  if (dimension < 0 || dimension >= dimensions) {
    misuse("there is no dimension ", dimension, "; dimensions count from 0 to ", dimensions - 1, " here");
  }
  return dimension;
}

Box select(const TemplateState& owner, const Dims<Slice>& slices) {
  return resolve_section(slices, extents_of(owner), label);
}

LoopDomain local_domain(std::shared_ptr<TemplateState> owner, const Box& section) {
  Pieces pieces = local_pieces(section, owner->owned);
  return {std::move(owner), std::move(pieces)};
}

LoopDomain expanded_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                           const ExpandOptions& options) {
  Pieces pieces = expanded_pieces(section, owner->owned, loop_widths(widths, section, "expand's width"), options.clip);
  return {std::move(owner), std::move(pieces)};
}

LoopDomain margin_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                         const ExpandOptions& options) {
  Pieces pieces = margin_pieces(section, owner->owned, loop_widths(widths, section, "margin's width"), options.clip);
  return {std::move(owner), std::move(pieces)};
}

}  // namespace parterre::detail
