// Without maps, the first pass reads the array and the last one writes it, so a line of 512 cells goes through shared
// memory twice.
#include "solvers/fft/line_kernel.hpp"

#include <algorithm>
#include <bit>
#include <parterre/message.hpp>

namespace parterre::detail {
namespace {

/// A variable of the kernel. Each operation declares another.
struct Named {
  [[nodiscard]] Named let(const std::string& expression) const {
    const std::string made = concat('t', text->size());
    *text += concat("  const real ", made, " = ", expression, ";\n");
    return {text, made};
  }

  Named operator+(const Named& other) const { return let(name + " + " + other.name); }
  Named operator-(const Named& other) const { return let(name + " - " + other.name); }
  Named operator*(const Named& other) const { return let(name + " * " + other.name); }
  Named operator*(double number) const { return let(concat(name, " * ", std::hexfloat, number)); }
  Named operator*(float number) const { return let(concat(name, " * ", std::hexfloat, number, 'f')); }

  std::string* text = nullptr;
  std::string name;
};

template <class Real>
class LineWriter {
 public:
  LineWriter(const LineProblem& problem, const LinePlan<Real>& plan, const LineShape& shape)
      : problem_(&problem), plan_(&plan), shape_(&shape) {}

  std::string write(bool is_in_place) {
    const std::string real = sizeof(Real) == 4 ? "float" : "double";
    add("typedef ", real, " real;\ntypedef ", real, "2 pair;");
    add("#define PADDED(place) ((place) + ((place) >> 3) + ((place) >> 6))\n#define AT(place) z[PADDED(place)]");
    if (shape_->is_shared) add("SHARED pair tile[", shape_->lines * shape_->pitch, "];");
    const int per_line = shape_->threads / shape_->lines;
    add("const int own = THREAD ", shape_->is_strided ? concat("% ", shape_->lines) : concat("/ ", per_line), ';');
    add(shape_->is_shared ? "IN_SHARED pair* z = tile" : "GLOBAL pair* z = (GLOBAL pair*)spill + BLOCK * ",
        shape_->is_shared ? "" : concat(shape_->lines * shape_->pitch), " + own * ", shape_->pitch, ';');
    add(shape_->is_shared ? "const Index turn = BLOCK;\n{"
                          : concat("for (Index turn = BLOCK; turn * ", shape_->lines, " < count; turn += BLOCKS) {"));
    add("Index line = turn * ", shape_->lines, " + own;");
    add("const int first = line >= count ? 1 << 30 : THREAD ",
        shape_->is_strided ? concat("/ ", shape_->lines) : concat("% ", per_line), ';');
    find_line(is_in_place);
    transform();
    add(shape_->is_shared ? "}" : "SYNC;\n}");
    return std::move(text_);
  }

 private:
  template <class... Parts>
  void add(const Parts&... parts) {
    text_ += concat(parts..., '\n');
  }
  Named let(const std::string& expression) { return Named{&text_, ""}.let(expression); }

  void find_line(bool is_in_place) {
    const auto start = [&](const char* array) {
      std::vector<std::string> indices(problem_->dimensions);
      for (int d = 0; d < problem_->dimensions; ++d) indices[d] = concat(array, "_begin", d);
      return concat('&', array, '(', join(indices, ", "), ')');
    };
    add("GLOBAL real* target = (GLOBAL real*)", start("to"), ';');
    add("GLOBAL const real* source = (GLOBAL const real*)", start(is_in_place ? "to" : "from"), ';');
    for (int d = others() - 1; d > 0; --d) {
      add("{\n  const Index outer = line / extent", d, ", inner = line - outer * extent", d, ';');
      add("  target += inner * to_across", d, ", source += inner * from_across", d, ", line = outer;\n}");
    }
    add("target += line * to_across0, source += line * from_across0;");
  }

  [[nodiscard]] int others() const {
    return problem_->dimensions - (problem_->dimension + 1 == problem_->dimensions ? 0 : 1);
  }

  void open_loop(int count) {
    add("for (int k = first; k < ", count, "; k += ", shape_->threads / shape_->lines, ") {");
  }

  /// The real number `place` of the line in the array.
  [[nodiscard]] std::string number_at(bool is_target, const std::string& place) const {
    const bool is_spectrum = is_target != problem_->is_backward;
    const bool has_pairs = problem_->kind == Transform::fourier && (is_spectrum || problem_->is_field_complex);
    const char* const along = is_target ? " * to_along" : " * from_along";
    return concat(is_target ? "target[" : "source[",
                  has_pairs ? concat('(', place, " >> 1)", along, " + (", place, " & 1)") : place + along, ']');
  }

  Named mapped(const SparseMap& map, const std::string& row, bool is_after) {
    Named sum;
    for (int term = 0; term < map.width; ++term) {
      const std::string entry = concat('(', row, ") * ", map.width, " + ");
      const std::string place = concat('p', text_.size());
      add("  const int ", place, " = places[", entry, map.places + term, "];");
      const std::string number = is_after
                                     ? concat('(', place, " & 1 ? AT(", place, " >> 1).y : AT(", place, " >> 1).x)")
                                     : number_at(false, place);
      const Named product = let(concat(number, " * numbers[", entry, map.weights + term, ']'));
      sum = term == 0 ? product : sum + product;
    }
    return sum;
  }

  Split<Named> load(const std::string& from, bool swaps = false) {
    const std::string name = concat('c', text_.size());
    add("  const pair ", name, " = ", from, ';');
    return {{&text_, name + (swaps ? ".y" : ".x")}, {&text_, name + (swaps ? ".x" : ".y")}};
  }

  void store(const std::string& to, const Named& x, const Named& y) {
    add("  { pair both; both.x = ", x.name, "; both.y = ", y.name, "; ", to, " = both; }");
  }

  Split<Named> times_number(const Split<Named>& x, const std::string& place) {
    const Split<Named> factor = load(concat("*(GLOBAL const pair*)(numbers + ", place, ')'));
    return rotated(x, factor.re, factor.im);
  }

  /// So far behind a butterfly's first number. With powers of two nothing carries, so the distance is a constant.
  [[nodiscard]] std::string shared_at(int distance) const {
    if (!std::has_single_bit(static_cast<unsigned>(plan_->length))) return concat("AT(at + ", distance, ')');
    return concat("z[PADDED(at) + PADDED(", distance, ")]");
  }

  struct PassEnds {
    bool reads_array = false;
    bool writes_array = false;
    bool is_in_time = false;
    bool filters = false;
  };

  template <std::size_t R>
  void write_butterflies(const FftPass& pass, const PassEnds& ends) {
    const int count = plan_->length / pass.radix;
    open_loop(count);
    // In the last pass, neighbouring threads take the butterflies whose outputs are neighbours.
    add("  const int j = (unsigned)k % ", pass.stride,
        ", at = ", ends.writes_array ? "places[k];" : concat("(k - j) * ", pass.radix, " + j;"));
    std::array<Split<Named>, R> x;
    const auto twiddle = [&] {
      for (int p = 1; p < pass.radix && pass.stride > 1; ++p)
        x.at(p) = times_number(x.at(p), concat("j * ", 2 * (pass.radix - 1), " + ", pass.twiddles + 2 * (p - 1)));
    };
    if (ends.reads_array) add("  GLOBAL const real* in = source + at * from_along;");
    if (ends.writes_array) add("  GLOBAL real* out = target + k * to_along;");
    for (int q = 0; q < pass.radix; ++q) {
      const std::string place = concat("(at + ", q * pass.stride, ')');
      x.at(q) = ends.reads_array
                    ? load(concat("*(GLOBAL const pair*)(in + ", q * pass.stride, " * from_along)"), plan_->swaps)
                    : load(shared_at(q * pass.stride));
      if (!ends.filters) continue;
      x.at(q) = times_number(x.at(q), concat("2 * ", place, " + ", plan_->filter));
      x.at(q).im = let('-' + x.at(q).im.name);
    }
    if (ends.is_in_time) twiddle();
    butterfly(x, &plan_->numbers[pass.roots]);
    if (!ends.is_in_time) twiddle();
    for (int p = 0; p < pass.radix; ++p) {
      const auto& [re, im] = x.at(p);
      const std::string target = concat("*(GLOBAL pair*)(out + ", p * count, " * to_along)");
      if (!ends.writes_array) store(shared_at(p * pass.stride), re, im);
      if (ends.writes_array && !plan_->swaps) store(target, re, im);
      if (ends.writes_array && plan_->swaps) store(target, im * plan_->scale, re * plan_->scale);
    }
    add(ends.writes_array ? "}" : "}\nSYNC;");
  }

  void write_pass(const FftPass& pass, const PassEnds& ends) {
    with_radix(pass.radix, [&](auto radix) { write_butterflies<decltype(radix)::value>(pass, ends); });
  }

  void transform() {
    const std::vector<FftPass>& passes = plan_->passes;
    const bool has_maps = plan_->has_maps();
    if (has_maps) {
      open_loop(plan_->length);
      const Named re = mapped(plan_->before, "2 * k", false);
      store("AT(k)", re, mapped(plan_->before, "2 * k + 1", false));
      add("}\nSYNC;");
    }
    for (const FftPass& pass : passes)
      write_pass(pass, {!has_maps && &pass == &passes.front(), !has_maps && &pass == &passes.back()});
    for (auto pass = passes.rbegin(); plan_->filter >= 0 && pass != passes.rend(); ++pass)
      write_pass(*pass, {.is_in_time = true, .filters = pass == passes.rbegin()});
    if (!has_maps) return;
    open_loop(plan_->outputs);
    const Named output = mapped(plan_->after, "k", true);
    add("  ", number_at(true, "k"), " = ", output.name, ";\n}");
  }

  const LineProblem* problem_;
  const LinePlan<Real>* plan_;
  const LineShape* shape_;
  std::string text_;
};

}  // namespace

LineShape::LineShape(int length, bool is_strided_given, Index room, unsigned max_threads)
    : threads(static_cast<int>(std::bit_floor(std::min(max_threads, 256U)))),
      // The padding of AT, and then as much as puts neighbouring lines into different banks.
      pitch((length + length / 8 + length / 64 + 6) / 8 * 8 + 2),
      is_strided(is_strided_given),
      is_shared(pitch <= room) {
  const Index wanted = std::max(threads / ((length + 7) / 8), is_strided ? 16 : 1);
  const Index most = std::min<Index>(is_shared ? room / pitch : 4, threads);
  lines = static_cast<int>(std::bit_floor(static_cast<std::size_t>(std::min(wanted, most))));
}

template <class Real>
std::string line_kernel_text(const LineProblem& problem, const LinePlan<Real>& plan, const LineShape& shape,
                             bool is_in_place) {
  const std::string body = LineWriter(problem, plan, shape).write(is_in_place);
  return concat(R"([cuda, hip]
#define GLOBAL
#define IN_SHARED
#define SHARED __shared__
#define SYNC __syncthreads()
#define THREAD (int)threadIdx.x
#define BLOCK ((Index)blockIdx.y * gridDim.x + blockIdx.x)
#define BLOCKS ((Index)gridDim.y * gridDim.x)
)",
                body, R"([opencl]
#define GLOBAL __global
#define IN_SHARED __local
#define SHARED __local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD (int)get_local_id(0)
#define BLOCK ((Index)get_group_id(1) * (Index)get_num_groups(0) + (Index)get_group_id(0))
#define BLOCKS ((Index)get_num_groups(1) * (Index)get_num_groups(0))
)",
                body);
}

template std::string line_kernel_text(const LineProblem&, const LinePlan<float>&, const LineShape&, bool);
template std::string line_kernel_text(const LineProblem&, const LinePlan<double>&, const LineShape&, bool);

}  // namespace parterre::detail
