// A transform is first written as linear forms around one DFT. The inverse of a real one is its transpose, scaled.
#include "solvers/fft/line_plan.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

namespace parterre::detail {
namespace {

using Exact = long double;
using ExactComplex = std::complex<Exact>;

/// exp(-i pi numerator / denominator), which is exact on the axes.
ExactComplex phase(Index numerator, Index denominator) {
  numerator %= 2 * denominator;
  if (2 * numerator % denominator == 0)
    return std::array<ExactComplex, 4>{{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}}.at(2 * numerator / denominator);
  return std::polar(Exact{1}, -std::numbers::pi_v<Exact> * static_cast<Exact>(numerator) / denominator);
}

/// A sum of real numbers, by their places, times weights.
using Form = std::vector<std::pair<Index, Exact>>;

Form combined(Exact a, const Form& one, Exact b = 0, const Form& other = {}) {
  Form sum;
  for (const auto& [factor, form] : {std::pair(a, &one), std::pair(b, &other)}) {
    for (const auto& [place, weight] : *form) {
      const auto found = std::ranges::find(sum, place, &Form::value_type::first);
      (found == sum.end() ? sum.emplace_back(place, 0) : *found).second += factor * weight;
    }
  }
  std::erase_if(sum, [](const auto& term) { return term.second == 0; });
  return sum;
}

struct ComplexForm {
  /// The complex number `k` of a line.
  static ComplexForm at(Index k) { return {{{2 * k, 1}}, {{2 * k + 1, 1}}}; }

  [[nodiscard]] ComplexForm times(ExactComplex w) const {
    return {combined(w.real(), re, -w.imag(), im), combined(w.imag(), re, w.real(), im)};
  }
  [[nodiscard]] ComplexForm conjugate() const { return {re, combined(-1, im)}; }
  [[nodiscard]] ComplexForm plus(const ComplexForm& other) const {
    return {combined(1, re, 1, other.re), combined(1, im, 1, other.im)};
  }

  Form re;
  Form im;
};

/// `before` gives the real and imaginary parts of a DFT's input, and `after` takes those of its output.
struct Forms {
  void add_before(const ComplexForm& number) { before.insert(before.end(), {number.re, number.im}); }
  void add_after(const ComplexForm& number) { after.insert(after.end(), {number.re, number.im}); }
  [[nodiscard]] Index length() const { return std::ssize(before) / 2; }
  void scale(Exact factor) {
    for (Form& form : after) form = combined(factor, form);
  }

  Index inputs;
  std::vector<Form> before{};
  std::vector<Form> after{};
};

/// The DFT of the real numbers `element(j)`. An even count takes one of half the length.
class RealDft {
 public:
  RealDft(Forms& forms, Index count, FunctionRef<Form(Index)> element) : count_(count) {
    for (Index j = 0; j < count; ++j) {
      forms.before.push_back(element(j));
      if (count % 2 == 1) forms.before.emplace_back();
    }
  }

  ComplexForm operator[](Index k) const {
    if (count_ % 2 == 1) return k == 0 ? ComplexForm{{{0, 1}}, {}} : ComplexForm::at(k);
    const Index half = count_ / 2;
    const ExactComplex turn = ExactComplex(0, -1) * phase(2 * k, count_);
    return ComplexForm::at(k % half)
        .times((Exact{1} + turn) / Exact{2})
        .plus(ComplexForm::at((count_ - k) % half).conjugate().times((Exact{1} - turn) / Exact{2}));
  }

 private:
  Index count_;
};

/// The transpose of a DFT is that DFT between two conjugations. Input k is first multiplied by `weight(k)`.
Forms transposed(const Forms& forms, FunctionRef<Exact(Index)> weight) {
  Forms result{std::ssize(forms.after), std::vector<Form>(forms.before.size()), std::vector<Form>(forms.inputs)};
  const auto sign = [](Index place) { return place % 2 == 0 ? 1 : -1; };
  for (Index k = 0; k < std::ssize(forms.after); ++k) {
    for (const auto& [place, each] : forms.after[k])
      result.before[place].emplace_back(k, sign(place) * each * weight(k));
  }
  for (Index k = 0; k < std::ssize(forms.before); ++k) {
    for (const auto& [place, each] : forms.before[k]) result.after[place].emplace_back(k, sign(k) * each);
  }
  return result;
}

Form input_at(Index j, Exact weight = 1) { return {{j, weight}}; }

Forms complex_forms(Index n, bool is_backward) {
  Forms forms{2 * n};
  for (Index k = 0; k < n; ++k) {
    const ComplexForm number = is_backward ? ComplexForm::at(k).conjugate() : ComplexForm::at(k);
    forms.add_before(number);
    forms.add_after(number);
  }
  forms.scale(is_backward ? Exact{1} / n : 1);
  return forms;
}

Forms halving_forms(Index n, bool is_backward) {
  Forms forms{n};
  const RealDft dft(forms, n, [](Index j) { return input_at(j); });
  for (Index k = 0; k <= n / 2; ++k) forms.add_after(dft[k]);
  if (!is_backward) return forms;
  return transposed(forms, [&](Index place) { return (place < 2 || place / 2 * 2 == n ? Exact{1} : Exact{2}) / n; });
}

Forms hartley_forms(Index n) {
  Forms forms{n};
  const RealDft dft(forms, n, [](Index j) { return input_at(j); });
  for (Index k = 0; k < n; ++k) forms.after.push_back(dft[k].times({1, 1}).re);
  return forms;
}

/// By the DFT of the line with its mirror image.
Forms first_kind_forms(Index n, bool is_sine) {
  Forms forms{n};
  const Index half = is_sine ? n + 1 : n - 1;
  const RealDft dft(forms, std::max<Index>(2 * half, 1), [&](Index j) {
    if (!is_sine) return input_at(j <= half ? j : 2 * half - j);
    if (j % half == 0) return Form{};
    return j < half ? input_at(j - 1) : input_at(2 * half - j - 1, -1);
  });
  for (Index k = 0; k < n; ++k) forms.after.push_back(is_sine ? combined(-1, dft[k + 1].im) : dft[k].re);
  return forms;
}

/// By Makhoul's order: the even cells up, and then the odd ones down.
Forms second_kind_forms(Index n, bool is_sine) {
  Forms forms{n};
  const RealDft dft(forms, n,
                    [&](Index j) { return 2 * j < n ? input_at(2 * j) : input_at(2 * (n - j) - 1, is_sine ? -1 : 1); });
  for (Index place = 0; place < n; ++place) {
    const Index k = is_sine ? n - 1 - place : place;
    forms.after.push_back(dft[k].times(Exact{2} * phase(k, 2 * n)).re);
  }
  return forms;
}

Forms third_kind_forms(Index n, bool is_sine) {
  return transposed(second_kind_forms(n, is_sine), [&](Index k) { return k == (is_sine ? n - 1 : 0) ? 0.5L : 1; });
}

/// The sine is the cosine of the reversed line, with every other sign changed.
Forms fourth_kind_forms(Index n, bool is_sine) {
  Forms forms{n, {}, std::vector<Form>(n)};
  const auto cell = [&](Index j, Exact weight = 1) { return input_at(is_sine ? n - 1 - j : j, weight); };
  for (Index j = 0; j < n / 2 && n % 2 == 0; ++j) {
    forms.add_before(ComplexForm{cell(2 * j), cell(n - 1 - 2 * j)}.times(phase(4 * j + 1, 4 * n)));
    const ComplexForm pair = ComplexForm::at(j).times(Exact{2} * phase(j, n)).conjugate();
    forms.after[2 * j] = pair.re;
    forms.after[n - 1 - 2 * j] = pair.im;
  }
  for (Index j = 0; j < n && n % 2 == 1; ++j) {
    forms.add_before(ComplexForm{2 * j < n ? cell(2 * j) : cell(2 * (n - j) - 1, -1), {}}.times(phase(j, n)));
    forms.after[j] = ComplexForm::at(j).times(Exact{2} * phase(2 * j + 1, 4 * n)).re;
  }
  for (Index k = 1; k < n && is_sine; k += 2) forms.after[k] = combined(-1, forms.after[k]);
  return forms;
}

Forms forms_of(const LineProblem& problem) {
  const Index n = problem.length;
  const Transform kind = problem.kind;
  if (kind == Transform::fourier)
    return problem.is_field_complex ? complex_forms(n, problem.is_backward) : halving_forms(n, problem.is_backward);
  const auto normalised = [&](Forms forms, Index period) {
    forms.scale(problem.is_backward ? Exact{1} / period : 1);
    return forms;
  };
  const bool is_sine = kind >= Transform::sine1;
  if (kind == Transform::hartley) return normalised(hartley_forms(n), n);
  if (kind == Transform::cosine1) return normalised(first_kind_forms(n, false), std::max<Index>(2 * n - 2, 1));
  if (kind == Transform::sine1) return normalised(first_kind_forms(n, true), 2 * n + 2);
  if (kind == Transform::cosine4 || kind == Transform::sine4) return normalised(fourth_kind_forms(n, is_sine), 2 * n);
  const bool is_second = (kind == Transform::cosine2 || kind == Transform::sine2) != problem.is_backward;
  return normalised(is_second ? second_kind_forms(n, is_sine) : third_kind_forms(n, is_sine), 2 * n);
}

/// Empty if a prime factor is too large.
std::vector<int> radices_of(Index length) {
  std::vector<int> radices;
  if (length == 1) return {1};
  for (; length % 8 == 0 && (length % 16 != 0 || length % 32 == 0); length /= 8) radices.push_back(8);
  for (const int radix : {4, 2}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  for (const int radix : odd_radices) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<int>();
}

void add_number(LinePlan<Exact>& plan, ExactComplex number) {
  plan.numbers.insert(plan.numbers.end(), {number.real(), number.imag()});
}

void add_passes(LinePlan<Exact>& plan, Index length) {
  plan.length = static_cast<int>(length);
  int stride = plan.length;
  for (const int radix : radices_of(length)) {
    stride /= radix;
    const auto roots = static_cast<int>(plan.numbers.size());
    plan.passes.push_back({radix, stride, roots, roots + 2 * radix});
    for (Index k = 0; k < radix; ++k) add_number(plan, std::conj(phase(2 * k, radix)));
    for (Index j = 0; j < stride; ++j) {
      for (Index p = 1; p < radix; ++p) add_number(plan, phase(2 * j * p, Index{radix} * stride));
    }
  }
}

/// Where the passes leave output `k`.
int scrambled(const LinePlan<Exact>& plan, Index k) {
  Index place = 0;
  for (const FftPass& pass : plan.passes) {
    place += k % pass.radix * pass.stride;
    k /= pass.radix;
  }
  return static_cast<int>(place);
}

/// Turns the DFT into a convolution with a chirp, of a length that has small factors only.
void add_convolution(LinePlan<Exact>& plan, Forms& forms) {
  const Index n = forms.length();
  Index length = 2 * n - 1;
  while (length % 8 != 0 || radices_of(length).empty() || radices_of(length).back() % 2 * radices_of(length).back() > 5)
    ++length;
  add_passes(plan, length);
  std::vector<Split<Exact>> filter(length);
  for (Index j = 0; j < n; ++j) {
    const ExactComplex chirp = phase(j * j, n);
    filter[j] = filter[(length - j) % length] = {chirp.real() / length, -chirp.imag() / length};
    auto [re, im] = ComplexForm{forms.before[2 * j], forms.before[2 * j + 1]}.times(chirp);
    forms.before[2 * j] = std::move(re);
    forms.before[2 * j + 1] = std::move(im);
  }
  forms.before.resize(2 * length);
  for (const FftPass& pass : plan.passes) run_pass(filter.data(), plan.length, pass, plan.numbers.data(), false);
  plan.filter = static_cast<int>(plan.numbers.size());
  for (const auto& [re, im] : filter) add_number(plan, {re, im});
  for (Form& form : forms.after) {
    for (const auto& [place, weight] : std::exchange(form, {})) {
      const ComplexForm output = ComplexForm::at(place / 2).conjugate().times(phase(place / 2 * (place / 2), n));
      form = combined(1, form, weight, place % 2 == 0 ? output.re : output.im);
    }
  }
}

/// Short forms are filled up with weights of 0.
SparseMap add_map(LinePlan<Exact>& plan, const std::vector<Form>& forms) {
  std::size_t width = 1;
  for (const Form& form : forms) width = std::max(width, form.size());
  const SparseMap map{static_cast<int>(width), static_cast<int>(plan.places.size()),
                      static_cast<int>(plan.numbers.size())};
  for (Form form : forms) {
    form.resize(width, {form.empty() ? 0 : form[0].first, 0});
    for (const auto& [place, weight] : form) {
      plan.places.push_back(static_cast<int>(place));
      plan.numbers.push_back(weight);
    }
  }
  return map;
}

LinePlan<Exact> make_exact_plan(const LineProblem& problem) {
  LinePlan<Exact> plan;
  if (problem.kind == Transform::fourier && problem.is_field_complex && !radices_of(problem.length).empty()) {
    add_passes(plan, problem.length);
    plan.inputs = plan.outputs = 2 * plan.length;
    plan.swaps = problem.is_backward;
    plan.scale = problem.is_backward ? Exact{1} / plan.length : 1;
    for (Index k = 0; k < plan.length; ++k) plan.places.push_back(scrambled(plan, k));
    return plan;
  }
  Forms forms = forms_of(problem);
  plan.inputs = static_cast<int>(forms.inputs);
  plan.outputs = static_cast<int>(forms.after.size());
  if (radices_of(forms.length()).empty()) {
    add_convolution(plan, forms);
  } else {
    add_passes(plan, forms.length());
    for (Form& form : forms.after) {
      for (auto& [place, weight] : form) place = Index{2} * scrambled(plan, place / 2) + place % 2;
    }
  }
  plan.before = add_map(plan, forms.before);
  plan.after = add_map(plan, forms.after);
  return plan;
}

}  // namespace

template <class Real>
LinePlan<Real> make_line_plan(const LineProblem& problem) {
  LinePlan<Exact> plan = make_exact_plan(problem);
  return {plan.inputs,
          plan.outputs,
          plan.length,
          plan.passes,
          plan.before,
          plan.after,
          static_cast<Real>(plan.scale),
          plan.swaps,
          plan.filter,
          {plan.numbers.begin(), plan.numbers.end()},
          std::move(plan.places)};
}

template LinePlan<float> make_line_plan(const LineProblem&);
template LinePlan<double> make_line_plan(const LineProblem&);

}  // namespace parterre::detail
