// FT of the NAS Parallel Benchmarks: diffusion in a periodic box, by 3-D Fourier transforms.
#include <parterre/solvers.hpp>

#include "common/app.hpp"
#include "ft/problem.hpp"

namespace ft {

namespace pt = parterre;
using pt::Index;
using Complex = std::complex<double>;
using Field = pt::Array<Complex, 3>;

/// Point m gets the terms 2 m + 1 and 2 m + 2. Their factor is the product of one for each index.
void fill_with_random_numbers(Field& field) {
  std::uint64_t step = multiplier * multiplier;
  const auto powers = [&](int d) {
    std::vector<std::uint64_t> all(field.extents()[d], 1);
    for (std::size_t k = 1; k < all.size(); ++k) all[k] = all[k - 1] * step;
    step *= all.back();
    return pt::Table(all);
  };
  const auto of_x = powers(2);
  const auto of_y = powers(1);
  const auto of_z = powers(0);
  pt::tabulate(field, [&](auto z, auto y, auto x) {
    const auto term = pt::lookup(of_z, z) * pt::lookup(of_y, y) * pt::lookup(of_x, x) * (seed * multiplier);
    return pt::make_complex(0x1p-46 * pt::cast<double>(term & mask),
                            0x1p-46 * pt::cast<double>(term * multiplier & mask));
  });
}

Complex checksum_of(const Field& field) {
  const pt::Point<3> n = field.extents();
  Complex sum = 0;
  for (Index q = 1; q <= sampled_points; ++q) sum += field.get({5 * q % n[0], 3 * q % n[1], q % n[2]});
  return sum;
}

void draw(const std::string& path, const Field& field) {
  pt::Array<double, 3> real_part(field.grid());
  pt::run_stencil([](auto to, auto from) { to(0, 0, 0) = real(from(0, 0, 0)); }, std::tie(real_part, field));
  pt::save_png(path, real_part.section(0, pt::all, pt::all));
}

apps::Report run(const pt::Runtime& runtime, const apps::App& app, const Problem& problem, const std::string& png) {
  apps::check_files(runtime, {{"--png", png}});
  const pt::Point<3> size(problem.size[0], problem.size[1], problem.size[2]);
  // Slabs need one transpose, and the default grid may need three.
  const pt::Template<3> grid = app.nodes().empty() && size[0] >= runtime.size()
                                   ? pt::Template<3>(pt::Nodes(runtime), size)
                                   : app.make_template<3>(runtime, size);
  pt::Fft<Complex, 3> fft(grid, {.transposed = true});
  Field field(grid, {.name = "field"});
  Field spectrum(fft.spectrum_grid(), {.name = "spectrum"});
  const auto decay_along = [&](int d) {
    std::vector<double> factors(size[d]);
    for (Index k = 0; k < size[d]; ++k) factors[k] = decay(k, size[d]);
    pt::Array<double, 1> profile(fft.spectrum_grid(), {.align = {{.dimension = d}}});
    profile.assign(factors);
    return profile;
  };
  const std::array decays{decay_along(0), decay_along(1), decay_along(2)};
  const auto step = [&] {
    const auto evolve = [](auto modes, auto z, auto y, auto x) { modes(0, 0, 0) *= z(0) * y(0) * x(0); };
    pt::run_stencil(evolve, std::tie(spectrum, decays[0], decays[1], decays[2]), {.name = "evolve"});
    fft.backward(field, spectrum);
  };
  fft.forward(spectrum, field);  // these plan the transposes and load the kernels
  step();

  fill_with_random_numbers(field);
  std::vector<Complex> sums;
  apps::Progress progress(grid.nodes(), problem.steps);
  const double seconds = apps::seconds_for(grid.nodes(), [&] {
    fft.forward(spectrum, field);
    for (int done = 0; done < problem.steps; progress.show(++done)) {
      step();
      sums.push_back(checksum_of(field));
    }
  });
  if (!png.empty()) draw(png, field);

  std::vector<std::array<double, 2>> pairs(sums.size());
  std::ranges::transform(sums, pairs.begin(), [](Complex sum) { return std::array{sum.real(), sum.imag()}; });
  apps::Report report = apps::start_report(runtime, grid.nodes(), seconds);
  report.add("size", std::vector(size.begin(), size.end()));
  report.add("steps", std::int64_t{problem.steps});
  report.add("checksums", pairs);
  report.add("mops", operations(static_cast<double>(grid.section().size()), problem.steps) / seconds);
  const auto* const official = std::ranges::find(problems, problem.size, &Problem::size);
  if (official == problems.end() || official->first == 0.0) {
    report.set_verified(std::nullopt);
  } else {
    report.set_verified(is_official(sums[0], official->first) &&
                        (problem.steps < official->steps || is_official(sums[official->steps - 1], official->last)));
  }
  return report;
}

}  // namespace ft

int main(int argc, char** argv) {
  std::string name = "none";
  std::vector<parterre::Index> size;
  int steps = 0;
  std::string png;
  apps::App app("parterre-ft",
                "FT of the NAS Parallel Benchmarks. The checksums are verified against the official ones.");
  app.flags().choice("--class", name, {"S", "W", "A", "B"}, "From 64^3 to 256x256x512; S if there is no --size");
  app.flags().extents("--size", size, 3, 3, "Any other grid, as NZxNYxNX");
  app.flags().number("--steps", steps, 1, "If not given, those of the class, or 6");
  app.flags().file("--png", png, "A picture of the real part in the first plane, at the end");
  return app.run(argc, argv, [&](const parterre::Runtime& runtime) {
    if (name != "none" && !size.empty()) apps::reject_usage("--class and --size both set the grid; give one of them");
    ft::Problem problem = *std::ranges::find(ft::problems, name == "none" ? "S" : name, &ft::Problem::name);
    std::ranges::copy(size, problem.size.begin());
    if (steps > 0) problem.steps = steps;
    return ft::run(runtime, app, problem, png);
  });
}
