#include "core/stencil/kernel_text.hpp"

#include <bit>
#include <parterre/message.hpp>

#include "gpu/cell_reduction.hpp"
#include "gpu/kernel_texts.hpp"
#include "gpu/numbers.hpp"

namespace parterre::detail {
namespace {

// OpenCL promises 1 KiB of arguments, and CUDA 4 KiB.
constexpr int max_opencl_parameters = 48;
constexpr int max_vendor_parameters = 256;
constexpr Index max_narrow_extent = Index{1} << 29;

}  // namespace

std::string Statements::let(Number type, const std::string& expression) {
  const std::string_view name = traits_of(type).device_name;
  std::string& variable = names_[concat(name, ' ', expression)];
  if (variable.empty()) {
    variable = concat('v', names_.size());
    add(concat("const ", name, ' ', variable, " = ", expression, ';'));
  }
  return variable;
}

void Statements::add_if(const std::string& condition, const std::string& statement) {
  add(condition.empty() ? statement : concat("if (", condition, ") ", statement));
}

std::string plus(const std::string& name, Index amount) {
  return amount == 0 ? name : concat(name, amount < 0 ? " - " : " + ", std::abs(amount));
}

std::string both(const std::string& one, const std::string& other) {
  return one.empty() || other.empty() ? one + other : one + " && " + other;
}

std::string literal(Number type, std::uint64_t bits) {
  if (!is_floating(type)) return concat("((", traits_of(type).device_name, ')', bits, "UL)");
  const bool is_float = type == Number::f32;
  const double value = is_float ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  if (!std::isfinite(value)) return concat(is_float ? "pt_float_of(" : "pt_double_of(", bits, is_float ? "U)" : "UL)");
  return concat('(', std::hexfloat, value, is_float ? "f)" : ")");
}

KernelText::KernelText(const Program& program, Framework framework, bool feeds, int probes)
    : program_(&program),
      framework_(framework),
      feeds_(feeds),
      probes_(probes),
      parameters_lie_apart_(program.parameters >
                            (framework == Framework::opencl ? max_opencl_parameters : max_vendor_parameters)) {
  for (const char* name : {"step", "row", "walk", "lane_bits"}) add_word(concat("pt_long ", name));
  for (int d = 0; d < program.dimensions(); ++d) {
    for (const char* name : {"first", "end", "tiles"}) add_word(concat("pt_long ", name, d));
  }
  for (int table = 0; table < program.tables; ++table) add_word(concat("pt_ulong size", table));
  for (const Stage& stage : program.stages) {
    for (const Node& node : stage.graph.nodes) {
      if (node.operation == Operation::lookup) table_types_.push_back(node.type);
      if (node.operation != Operation::parameter) continue;
      const std::string member = concat(traits_of(node.type).device_name, " p", node.a,
                                        traits_of(node.type).bytes < 8 ? " __attribute__((aligned(8)))" : "");
      if (parameters_lie_apart_) {
        parameter_members_ += "  " + member + ";\n";
      } else {
        add_word(member);
      }
    }
  }
}

void KernelText::add_word(const std::string& declaration, std::uint64_t value) {
  members_ += "  " + declaration + ";\n";
  words_.push_back(value);
}

std::string KernelText::fixed(const std::string& name, Index value) {
  if (std::ranges::count(names_, name) == 0) {
    names_.push_back(name);
    add_word("pt_long " + name, value);
  }
  return "known." + name;
}

std::string KernelText::coordinate(const std::string& name, int dimension, Index index) {
  // No cell lies as far away as this, and a narrow coordinate can hold it.
  const Range near = grown(program_->whole[dimension], max_narrow_extent);
  return "(pt_at)" +
         fixed(concat(name, dimension), std::clamp(index, near.begin, near.end) - program_->owned[dimension].begin);
}

std::string KernelText::parameter(int number) const {
  return concat(parameters_lie_apart_ ? "numbers->p" : "known.p", number);
}

std::string KernelText::within(const Box& box, const Box& assumed, Coordinates cell) {
  if (is_empty(box)) return "0";
  if (std::ranges::count(boxes_, box) == 0) boxes_.push_back(box);
  const std::string name = concat("box", std::ranges::find(boxes_, box) - boxes_.begin());
  std::string condition;
  for (int d = 0; d < box.size(); ++d) {
    const auto begin = [&] { return coordinate(name + "_begin", d, box[d].begin); };
    if (box[d].begin > assumed[d].begin) condition = both(condition, concat(cell(d), " >= ", begin()));
    if (box[d].end < assumed[d].end)
      condition = both(condition, concat(cell(d), " < ", coordinate(concat(name, "_end"), d, box[d].end)));
    if (box[d].step > 1)
      condition = both(condition, concat('(', cell(d), " - ", begin(), ") % (pt_at)",
                                         fixed(concat(name, "_step", d), box[d].step), " == 0"));
  }
  return condition;
}

int KernelText::layout_of(int array) const {
  const Layout& own = program_->fields[array].layout;
  const auto first = std::ranges::find_if(program_->fields, [&](const Field& other) {
    return other.layout.lead == own.lead && other.layout.gtol == own.gtol && other.layout.acc == own.acc;
  });
  return static_cast<int>(first - program_->fields.begin());
}

std::string KernelText::stride(int layout, int dimension) {
  if (dimension == program_->dimensions() - 1) return "1";
  return fixed(concat("stride", layout, '_', dimension), program_->fields[layout].layout.acc[dimension]);
}

std::string KernelText::declare_addresses(int indent) {
  Dims<Index> origin;
  for (const Range& range : program_->owned) origin.push_back(range.begin);
  std::string text;
  for (int k = 0; k < program_->arrays(); ++k) {
    if (layout_of(k) != k) continue;
    text += concat(std::string(indent, ' '), "pt_long at", k, " = ",
                   fixed(concat("offset", k), program_->fields[k].offset(origin)));
    for (int d = 0; d < origin.size(); ++d) text += concat(" + i", d, " * ", stride(k, d));
    text += ";\n";
  }
  return text;
}

std::string KernelText::advance_addresses(Index cells) {
  std::string text = concat("i0 += ", cells);
  for (int k = 0; k < program_->arrays(); ++k) {
    if (layout_of(k) == k) text += concat(", at", k, " += ", cells, " * ", stride(k, 0));
  }
  return text;
}

std::string KernelText::address(int array, const Offsets& offsets) {
  const int layout = layout_of(array);
  std::string text = concat("at", layout);
  for (int d = 0; d + 1 < offsets.size(); ++d) {
    if (offsets[d] != 0) text = concat(plus(text, offsets[d]), " * ", stride(layout, d));
  }
  return plus(text, offsets.back());
}

void KernelText::add_entry(const std::string& name, int threads, const std::vector<bool>& written,
                           const std::string& body) {
  std::vector<std::string> parameters{"PT_BY_VALUE pt_known known"};
  const auto add_pointer = [&](bool is_written, std::string_view type, const std::string& pointer) {
    parameters.push_back(concat("PT_GLOBAL ", is_written ? "" : "const ", type, "* PT_RESTRICT ", pointer));
  };
  for (int k = 0; k < program_->arrays(); ++k)
    add_pointer(written[k], traits_of(program_->fields[k].type).device_name, concat('a', k));
  for (int k = 0; k < program_->tables; ++k)
    add_pointer(false, traits_of(table_types_[k]).device_name, concat("table", k));
  for (int k = 0; k < probes_; ++k) {
    add_pointer(false, "pt_long", concat("probes", k));
    add_pointer(true, "char", concat("rows", k));
  }
  if (parameters_lie_apart_) add_pointer(false, "pt_numbers", "numbers");
  if (feeds_)
    parameters.insert(parameters.end(), {"PT_BY_VALUE pt_value identity", "PT_GLOBAL pt_value* partials",
                                         "PT_GLOBAL pt_exact_total* stripes"});
  entries_ += concat("\n#undef PT_STENCIL_ENTRY\n#define PT_STENCIL_ENTRY PT_ENTRY_OF(", threads,
                     ")\nPT_STENCIL_ENTRY void ", name, "(\n    ", join(parameters, ",\n    "), ") {\n", body, "}\n");
}

GeneratedStencil KernelText::finish(const std::string& definitions) const {
  const bool is_narrow =
      std::ranges::all_of(program_->whole, [](const Range& range) { return range.count() < max_narrow_extent; });
  return {concat(feeds_ ? feeding_source(program_->operators, framework_) : library_prelude(framework_), "\ntypedef ",
                 is_narrow ? "int" : "pt_long", " pt_at;\n", stencil_text, "\ntypedef struct {\n", members_,
                 "} pt_known;\n",
                 parameters_lie_apart_ ? concat("typedef struct {\n", parameter_members_, "} pt_numbers;\n") : "",
                 definitions, entries_),
          words_, parameters_lie_apart_};
}

}  // namespace parterre::detail
