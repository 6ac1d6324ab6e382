#include "core/stencil/generator/cell_writer.hpp"

#include "core/stencil/generator/expressions.hpp"

namespace parterre::detail {

CellWriter::CellWriter(KernelText& text, Code& code, const Stage& stage, CellAccess access)
    : text_(&text), code_(&code), stage_(&stage), access_(std::move(access)), values_(stage.graph.nodes.size()) {}

std::string CellWriter::within(const Box& box) {
  const std::string condition = access_.is_at_edge ? text_->within(box, access_.assumed, access_.coordinate) : "";
  return condition.empty() ? condition : code_->let(Number::i32, "is_within", condition);
}

std::string CellWriter::choose(Number type, const std::string& condition, const std::string& if_true,
                               const std::string& if_false) {
  return condition.empty() ? if_true
                           : code_->let(type, "chosen", fmt::format("{} ? {} : {}", condition, if_true, if_false));
}

CellWriter::Write CellWriter::write(int assignment) {
  const AssignmentCells& cells = stage_->cells[assignment];
  const int root = stage_->graph.assignments[assignment].value;
  std::string condition = within(cells.written);
  if (stage_->parity >= 0 && access_.is_at_edge) {
    condition =
        both(condition, code_->let(Number::i32, "has_colour", text_->has_parity(stage_->parity, access_.coordinate)));
  }
  const std::string value = value_of(root);
  if (clip(cells.written, cells.computed) == cells.written) return {condition, value};
  const Number type = stage_->graph.nodes[root].type;
  return {condition, choose(type, within(cells.computed), value, literal(type, 0))};
}

std::string CellWriter::assigned(int assignment) {
  const Assignment& own = stage_->graph.assignments[assignment];
  const auto [condition, value] = write(assignment);
  if (condition.empty()) return value;
  return choose(stage_->graph.nodes[own.value].type, condition, value,
                own.previous == no_assignment ? access_.kept(own.target) : assigned(own.previous));
}

std::vector<std::string> CellWriter::feeds(const std::string& condition) {
  std::vector<std::string> statements;
  for (int n = 0; n < std::ssize(stage_->cells) && text_->feeds(); ++n) {
    const int reduction = stage_->graph.assignments[n].target - text_->program().arrays();
    if (reduction < 0) continue;
    const Write fed = write(n);
    const std::string all = both(condition, fed.condition);
    statements.push_back(fmt::format("if ({}) value = pt_feed{}(value, {}, {}, PT_STRIPE);", all.empty() ? "1" : all,
                                     reduction, fed.value, text_->position(access_.coordinate)));
  }
  return statements;
}

std::string CellWriter::value_of(int root) {
  for (const int node : stage_->graph.dependencies({&root, 1})) {
    if (values_[node].empty()) values_[node] = evaluate(stage_->graph.nodes[node]);
  }
  return values_[root];
}

/// The cells of a row share one look at the filter.
std::string CellWriter::source(const Node& node) {
  CellAccess first = access_;
  if (!first.row_start.empty()) {
    const int last = text_->program().dimensions() - 1;
    first.coordinate = [&, last](int d) { return d == last ? access_.row_start : access_.coordinate(d); };
  }
  const std::string table = text_->table(node.b);
  const std::string key = CellWriter(*text_, *code_, *stage_, first).value_of(node.a);
  const std::string may_have =
      code_->let(Number::i32, "may_have", fmt::format("pt_may_have_source({}, (pt_ulong){})", table, key));
  return fmt::format("{} ? pt_sum_{}_sources({}, (pt_ulong){}, (pt_ulong)({})) : 0", may_have,
                     traits_of(node.type).device_name, table, values_[node.a], plus("args.step", access_.step));
}

/// Its operands have been written.
std::string CellWriter::evaluate(const Node& node) {
  const Operation operation = node.operation;
  const Program& program = text_->program();
  const auto let = [&](const std::string& expression) {
    return code_->let(node.type, traits_of(operation).name, expression);
  };
  if (operation == Operation::parameter) return text_->parameter(node.a);
  if (operation == Operation::constant) return literal(node.type, node.bits);
  if (operation == Operation::read) return read(node, stage_->graph.offsets[node.b], program.dimensions() - 1, false);
  if (operation == Operation::step) return let(plus("args.step", access_.step));
  if (operation == Operation::lookup) return let(text_->lookup(node.b, values_[node.a]));
  if (operation == Operation::source) return let(source(node));
  if (operation == Operation::index)
    return let(text_->fixed(fmt::format("origin{}", node.a), program.owned[node.a].begin) + " + " +
               access_.coordinate(node.a));
  std::vector<std::string> operands;
  for (const int operand : node.operands()) operands.push_back(values_[operand]);
  const std::string expression = expression_of(node, stage_->graph.nodes[node.a].type, operands);
  const bool compares = operation == Operation::less || operation == Operation::less_equal ||
                        operation == Operation::equal || operation == Operation::not_equal;
  const std::optional<int> along = access_.siblings_along;
  const bool is_shared = compares && along && !varies_along(node.a, *along) && !varies_along(node.b, *along);
  return let(is_shared ? fmt::format("PT_SHARED_TRUTH({})", expression) : expression);
}

bool CellWriter::varies_along(int node, int dimension) const {
  return std::ranges::any_of(stage_->graph.dependencies({&node, 1}), [&](int number) {
    const Node& used = stage_->graph.nodes[number];
    if (used.operation == Operation::index) return used.a == dimension;
    return used.operation == Operation::read && std::ranges::count(text_->program().fields[used.a].axes, dimension) > 0;
  });
}

/// Dimensions are extended first to last, so a cell is traced back last to first.
std::string CellWriter::read(const Node& node, Offsets offsets, int dimension, bool is_negated) {
  if (dimension < 0 || !access_.is_at_edge || !access_.applies_borders) {
    const std::string stored = node.c == no_assignment ? access_.read(node.a, offsets) : assigned(node.c);
    return is_negated ? code_->let(node.type, "mirrored", negation(node.type, stored)) : stored;
  }
  const Field& field = text_->program().fields[node.a];
  const Index offset = offsets[dimension];
  const auto where = [&](const Range& range) {
    Box box = Box::filled(offsets.size(), unbounded);
    box[dimension] = range;
    return within(box);
  };
  std::string result = read(node, offsets, dimension - 1, is_negated);
  for (const Reflection& reflection : reflections_of(field, dimension, offset)) {
    offsets[dimension] = reflection.offset;
    const std::string image = read(node, offsets, dimension - 1, is_negated != reflection.negates);
    result = choose(node.type, where({reflection.index, reflection.index + 1}), image, result);
  }
  const Range inside = shifted(field.bounds[dimension], -offset);
  for (const bool is_high : {false, true}) {
    const BorderRule& rule = is_high ? field.rules[dimension].high : field.rules[dimension].low;
    if (rule.kind != BoundaryKind::fixed) continue;
    result = choose(node.type, where(is_high ? Range{unbounded.begin, inside.end} : Range{inside.begin, unbounded.end}),
                    result, literal(node.type, is_negated ? rule.negated_value : rule.value));
  }
  return result;
}

}  // namespace parterre::detail
