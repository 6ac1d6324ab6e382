#include "core/stencil/generator/kernel_text.hpp"

#include <numeric>

#include "gpu/kernels/kernel_texts.hpp"
#include "gpu/reduce/cell_reduction.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// OpenCL promises 1 KiB of arguments, and CUDA 4 KiB.
constexpr std::size_t max_opencl_parameters = 48;
constexpr std::size_t max_vendor_parameters = 256;
/// Below this extent, coordinates have 32 bits.
constexpr Index max_narrow_extent = Index{1} << 29;

std::string structure(const char* name, const Code& members) {
  return fmt::format("typedef struct {{\n{}}} {};\n", members.text(), name);
}

}  // namespace

std::string CellVector::cell(const std::string& variable, int number) const {
  return cells == 1 ? variable : fmt::format("{}.at[{}]", variable, number);
}

std::string CellVector::store(const std::string& address, const std::vector<std::string>& values,
                              const std::string& condition) const {
  if (cells == 1) return fmt::format("if ({}) *({}) = {};", condition, address, values.front());
  return fmt::format("{{ const {0} cells = {{{{{1}}}}}; PT_STORE{2}_IF({3}, (PT_GLOBAL {0}*)({4}), cells); }}", type,
                     fmt::join(values, ", "), is_full ? "_16" : "", condition, address);
}

int vector_cells(const Program& program, int array, int most) {
  const Field& field = program.fields[array];
  if (field.map.dimensions.back().stride != 1) return 1;
  Index cells = std::gcd<Index>(most, max_word_bytes / field.layout.element_bytes);
  for (int d = 0; d + 1 < program.dimensions(); ++d) cells = std::gcd(cells, field.map.dimensions[d].stride);
  return static_cast<int>(std::gcd(cells, field.map.offset(program.origin())));
}

KernelText::KernelText(const Program& program, Framework framework, bool feeds, int probes)
    : program_(&program), framework_(framework), result_{.probes = probes, .feeds = feeds} {
  for (const Stage& stage : program.stages) {
    std::vector<int> roots(stage.graph.assignments.size());
    std::ranges::transform(stage.graph.assignments, roots.begin(), &Assignment::value);
    for (const int number : stage.graph.dependencies(roots)) {
      const Node& node = stage.graph.nodes[number];
      if (node.operation == Operation::lookup || node.operation == Operation::source) {
        result_.tables.push_back(node.b);
        table_types_.push_back(node.operation == Operation::lookup ? node.type : Number::u64);
        has_sources_ = has_sources_ || node.operation == Operation::source;
      } else if (node.operation == Operation::parameter) {
        parameter_numbers_[node.a] = result_.parameters.size();
        result_.parameters.push_back(node.a);
        parameter_types_.push_back(node.type);
      }
    }
  }
  result_.parameters_lie_apart =
      result_.parameters.size() > (framework == Framework::opencl ? max_opencl_parameters : max_vendor_parameters);
}

std::string KernelText::fixed(const std::string& name, Index value) {
  fixed_.emplace(name, value);
  return "args." + name;
}

std::string KernelText::coordinate(const std::string& name, int dimension, Index index) {
  // No cell lies as far away as this, and a narrow coordinate can hold it.
  const Range near = grown(program_->whole[dimension], max_narrow_extent);
  return "(pt_index)" + fixed(fmt::format("{}{}", name, dimension),
                              std::clamp(index, near.begin, near.end) - program_->owned[dimension].begin);
}

Interval KernelText::stored(int array, int dimension) {
  // Arrays that store the same cells share these arguments, of which OpenCL allows few.
  const auto& fields = program_->fields;
  const auto first = std::ranges::find(fields, fields[array].stored, &Field::stored) - fields.begin();
  const Range& cells = fields[array].stored[dimension];
  return {coordinate(fmt::format("stored{}_begin", first), dimension, cells.begin),
          coordinate(fmt::format("stored{}_end", first), dimension, cells.end)};
}

std::string KernelText::position(Coordinates cell) {
  const Numbering numbering = program_->numbering();
  std::uint64_t origin = numbering.origin;
  std::string sum;
  for (int d = 0; d < program_->dimensions(); ++d) {
    origin += numbering.weights[d] * program_->owned[d].begin;
    sum += fmt::format(" + ({}) * {}", cell(d),
                       fixed(fmt::format("weight{}", d), static_cast<Index>(numbering.weights[d])));
  }
  return fixed("position", static_cast<Index>(origin)) + sum;
}

std::string KernelText::within(const Box& box, const Box& assumed, Coordinates cell) {
  if (is_empty(box)) return "0";
  if (std::ranges::count(boxes_, box) == 0) boxes_.push_back(box);
  const std::string name = fmt::format("region{}", std::ranges::find(boxes_, box) - boxes_.begin());
  std::string condition;
  for (int d = 0; d < box.size(); ++d) {
    const auto begin = [&] { return coordinate(name + "_begin", d, box[d].begin); };
    const auto end = [&] { return coordinate(name + "_end", d, box[d].end); };
    if (box[d].begin > assumed[d].begin) condition = both(condition, cell(d) + " >= " + begin());
    if (box[d].end < assumed[d].end) condition = both(condition, cell(d) + " < " + end());
    if (box[d].step > 1) {
      condition = both(condition, fmt::format("({} - {}) % (pt_index){} == 0", cell(d), begin(),
                                              fixed(fmt::format("{}_step{}", name, d), box[d].step)));
    }
  }
  return condition;
}

std::string KernelText::has_parity(int parity, Coordinates cell) {
  const Dims<Index> origin = program_->origin();
  std::string sum = "(pt_index)" + fixed("origin_parity", std::accumulate(origin.begin(), origin.end(), Index{0}) & 1);
  for (int d = 0; d < origin.size(); ++d) sum += fmt::format(" + ({})", cell(d));
  return fmt::format("(({}) & 1) == {}", sum, parity);
}

std::string KernelText::parameter(int number) const {
  return fmt::format("{}number{}", result_.parameters_lie_apart ? "numbers->" : "args.", parameter_numbers_.at(number));
}

/// A table has a zero after its last entry.
std::string KernelText::table(int number) const {
  return fmt::format("table{}", std::ranges::find(result_.tables, number) - result_.tables.begin());
}

std::string KernelText::lookup(int number, const std::string& index) const {
  return fmt::format("{0}[PT_LEAST({1}, args.{0}_size)]", table(number), index);
}

int KernelText::layout_of(int array) const {
  const CellMap& map = program_->fields[program_->leader(array)].map;
  int first = 0;
  while (program_->leader(first) != first || program_->fields[first].map != map) ++first;
  return first;
}

std::string KernelText::columns(int array, const std::string& count) const {
  const Index stride = program_->fields[array].map.dimensions.back().stride;
  return stride == 1 ? count : fmt::format("{} * ({})", stride, count);
}

std::string KernelText::stride(int array, int dimension) {
  return fixed(fmt::format("stride{}_{}", layout_of(array), dimension),
               program_->fields[array].map.dimensions[dimension].stride);
}

std::string KernelText::origin_offset(int array) {
  const int first = layout_of(array);
  return fixed(fmt::format("offset{}", first), program_->fields[first].map.offset(program_->origin()));
}

void KernelText::declare_offsets(Code& code) {
  const int last = program_->dimensions() - 1;
  for (int k = 0; k < program_->arrays(); ++k) {
    if (layout_of(k) != k || program_->fields[k].is_scaled()) continue;
    std::string sum = origin_offset(k);
    for (int d = 0; d < last; ++d) sum += fmt::format(" + i{} * {}", d, stride(k, d));
    code.line("pt_long at{} = {} + {};", k, sum, columns(k, coordinate_name(last)));
  }
}

std::string KernelText::advance(Index cells) {
  std::string text = fmt::format("i0 += {}", cells);
  for (int k = 0; k < program_->arrays(); ++k) {
    if (layout_of(k) != k || program_->fields[k].is_scaled()) continue;
    text += program_->dimensions() > 1 ? fmt::format(", at{} += {} * {}", k, cells, stride(k, 0))
                                       : fmt::format(", at{} += {}", k, columns(k, std::to_string(cells)));
  }
  return text;
}

std::string KernelText::add_rows(std::string sum, int array, const Offsets& offsets) {
  for (int d = 0; d + 1 < offsets.size(); ++d) {
    if (offsets[d] != 0) sum = fmt::format("{} * {}", plus(sum, offsets[d]), stride(array, d));
  }
  return sum;
}

std::string KernelText::offset(int array, const Offsets& offsets) {
  return plus(add_rows(fmt::format("at{}", layout_of(array)), array, offsets),
              program_->fields[array].map.dimensions.back().distance(offsets.back()));
}

/// A quotient is taken of a number that is not negative, so that it rounds down.
std::string KernelText::scaled_offset(int array, Coordinates cell, const Offsets& offsets) {
  std::string sum = origin_offset(array);
  for (int d = 0; d < offsets.size(); ++d) {
    const auto [multiplier, divisor] = program_->fields[array].map.dimensions[d].scale;
    std::string steps = plus(fmt::format("(pt_long)({}) * {}", cell(d), multiplier), offsets[d]);
    if (divisor > 1) {
      const std::string phase =
          fixed(fmt::format("phase{}_{}", layout_of(array), d), floor_mod(program_->owned[d].begin, divisor));
      steps =
          plus(fmt::format("({} + (pt_index){}) / {}", plus(cell(d), floor_mod(offsets[d], divisor)), phase, divisor),
               floor_div(offsets[d], divisor));
    }
    sum += d + 1 < offsets.size() ? fmt::format(" + ({}) * {}", steps, stride(array, d))
                                  : fmt::format(" + ({})", columns(array, steps));
  }
  return sum;
}

/// The part that all threads share comes first, so that a GPU keeps it in a uniform register.
std::string KernelText::pointer(int array, const Offsets& offsets, bool is_in_scratch) {
  const std::string base = fmt::format("{}{}", is_in_scratch ? "scratch" : "array", array);
  return plus(fmt::format("{} + at{}", add_rows(base, array, offsets), layout_of(array)),
              program_->fields[array].map.dimensions.back().distance(offsets.back()));
}

CellVector KernelText::vector_of(int array, int most) {
  const NumberTraits& traits = traits_of(program_->fields[array].type);
  const int cells = vector_cells(*program_, array, most);
  std::string name(traits.device_name);
  if (cells == 1) return {name, 1, false};
  std::ranges::replace(name, ' ', '_');
  name = fmt::format("{}_x{}", name, cells);
  vector_types_.insert(fmt::format("typedef struct __attribute__((aligned({}))) {{ {} at[{}]; }} {};\n",
                                   cells * traits.bytes, traits.device_name, cells, name));
  return {name, cells, cells * traits.bytes == max_word_bytes};
}

void KernelText::declare_shared(Code& code, Number type, const std::string& name, Index count) {
  code.line("PT_IN_SHARED {0}* const {1} = (PT_IN_SHARED {0}*)(shared + {2});", traits_of(type).device_name, name,
            shared_bytes_ / max_word_bytes);
  shared_bytes_ += round_up(count * traits_of(type).bytes, max_word_bytes);
}

void KernelText::add_entry(const std::string& name, const std::string& comment, int threads,
                           const std::vector<bool>& written, const Code& body, bool is_large) {
  std::vector<std::string> parameters{"PT_BY_VALUE pt_arguments args"};
  const auto add_pointer = [&](bool is_written, std::string_view type, std::string_view pointer, const auto& number) {
    parameters.push_back(
        fmt::format("PT_GLOBAL {}{}* PT_RESTRICT {}{}", is_written ? "" : "const ", type, pointer, number));
  };
  add_pointer(false, "pt_box", "more_boxes", "");
  Code shared_storages;
  const auto add_storage = [&](const ArgumentShape& argument, std::string_view pointer, bool is_written) {
    const std::string_view type = traits_of(argument.type).device_name;
    add_pointer(is_written, type, pointer, argument.first);
    for (int k = 1; k < argument.count(); ++k) {
      std::string address = plus(fmt::format("{}{}", pointer, argument.first), k % argument.parts);
      if (k >= argument.parts) {
        address +=
            fmt::format(" + {} * {}", k / argument.parts,
                        fixed(fmt::format("component_stride{}", argument.first), program_->component_stride(argument)));
      }
      shared_storages.line("PT_GLOBAL {}{}* const {}{} = {};", is_written ? "" : "const ", type, pointer,
                           argument.first + k, address);
    }
  };
  for (const ArgumentShape& argument : program_->arguments) {
    if (argument.is_temporary) continue;
    const auto own = written.begin() + argument.first;
    add_storage(argument, "array", std::any_of(own, own + argument.count(), std::identity{}));
  }
  for (const int argument : result_.scratch_arguments) add_storage(program_->arguments[argument], "scratch", true);
  for (std::size_t k = 0; k < table_types_.size(); ++k)
    add_pointer(false, traits_of(table_types_[k]).device_name, "table", k);
  for (int k = 0; k < result_.probes; ++k) {
    add_pointer(false, "pt_long", "probes", k);
    add_pointer(true, "char", "records", k);
  }
  if (result_.parameters_lie_apart) add_pointer(false, "pt_numbers", "numbers", "");
  if (feeds())
    parameters.emplace_back(
        "PT_BY_VALUE pt_value identity, PT_GLOBAL pt_value* partials, PT_GLOBAL pt_exact_total* stripes");
  result_.source +=
      fmt::format("\n// {}\nPT_{}ENTRY_OF({}) void {}(\n    {}) {{\n{}{}{}}}\n", comment, is_large ? "LARGE_" : "",
                  threads, name, fmt::join(parameters, ",\n    "),
                  shared_bytes_ > 0 ? fmt::format("  PT_DYNAMIC_SHARED(shared, {});\n", shared_bytes_) : "",
                  shared_storages.text(), body.text());
  result_.entries.push_back({name, threads, std::exchange(shared_bytes_, 0)});
}

void KernelText::add_stages(const std::string& comment, FunctionRef<void(Code&, const Stage&)> body) {
  for (const Stage& stage : program_->stages) {
    std::vector<bool> written(stage.accesses.size());
    for (std::size_t k = 0; k < written.size(); ++k) written[k] = stage.accesses[k].is_written;
    Code code;
    if (feeds()) code.add("pt_value value = identity;");
    if (!is_empty(stage.extent)) body(code, stage);
    if (feeds()) code.add("PT_STORE_BLOCK_TOTAL(partials[args.first_partial + PT_BLOCK_NUMBER])");
    add_entry(fmt::format("pt_stage{}", result_.entries.size()), comment, pt_block_size, written, code);
  }
}

GeneratedStencil KernelText::finish() const {
  Code box;
  box.add("pt_long blocks, walk, lane_bits;");
  for (int d = 0; d < program_->dimensions(); ++d) box.line("pt_long first{0}, end{0}, tiles{0};", d);

  Code arguments;
  Code numbers;
  arguments.add("pt_long step, steps_done, first_partial, more_boxes;");
  arguments.add("pt_box box;");
  for (std::size_t k = 0; k < table_types_.size(); ++k) arguments.line("pt_ulong table{}_size;", k);
  for (std::size_t k = 0; k < parameter_types_.size(); ++k) {
    const NumberTraits& type = traits_of(parameter_types_[k]);
    (result_.parameters_lie_apart ? numbers : arguments)
        .line("{} number{}{};", type.device_name, k, type.bytes < 8 ? " __attribute__((aligned(8)))" : "");
  }
  GeneratedStencil result = result_;
  result.words.resize(ArgumentWords::tables(program_->dimensions()) + table_types_.size() +
                      (result.parameters_lie_apart ? 0 : parameter_types_.size()));
  for (const auto& [name, value] : fixed_) {
    arguments.line("pt_long {};", name);
    result.words.push_back(value);
  }

  const bool is_narrow =
      std::ranges::all_of(program_->whole, [](const Range& range) { return range.count() < max_narrow_extent; });
  result.source =
      fmt::format("{}\ntypedef {} pt_index;\n{}\n{}{}{}{}{}",
                  feeds() ? feeding_source(program_->operators, framework_) : library_prelude(framework_),
                  is_narrow ? "int" : "pt_long", stencil_text + std::string(has_sources_ ? sources_text : ""),
                  structure("pt_box", box), structure("pt_arguments", arguments),
                  result.parameters_lie_apart ? structure("pt_numbers", numbers) : "", fmt::join(vector_types_, ""),
                  result_.source);
  return result;
}

}  // namespace parterre::detail
