// The first node gathers a picture at one byte per pixel, and writes it with a palette.
#if PARTERRE_WITH_PNG
#include <png.h>
#endif

#include <cmath>
#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/file.hpp"
#include "core/io/color_map.hpp"
#include "core/io/conversion.hpp"
#include "core/io/file_names.hpp"
#include "core/io/pieces.hpp"
#include "core/profile/scope.hpp"

namespace parterre::detail {
namespace {

// An odd number, so that a diverging map has a middle. The palette's last entry is for NaNs.
constexpr int shades = 255;
constexpr Color nan_color{128, 128, 128};
constexpr Index max_picture_side = 32768;

struct ValueRange {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
};

std::span<const double> as_doubles(const FilePiece& piece, const ErasedSection& cells) {
  // As with a scale of 1, so that large integers round.
  convert_in_place(piece.numbers, cell_count(piece.cells),
                   {file_number(number_in(cells)), Number::f64, {.float_bytes = 8}});
  return {reinterpret_cast<const double*>(piece.numbers), static_cast<std::size_t>(cell_count(piece.cells))};
}

ValueRange choose_range(Group& group, const ErasedSection& cells, const PngOptions& options) {
  ValueRange found;
  take_pieces(group, cells, [&](const FilePiece& piece) {
    for (const double value : as_doubles(piece, cells)) {
      if (std::isfinite(value)) found = {std::min(found.low, value), std::max(found.high, value)};
    }
  });
  group.all_reduce(bytes_of(found), [](void* earlier, const void* later) {
    auto& one = *static_cast<ValueRange*>(earlier);
    const auto& other = *static_cast<const ValueRange*>(later);
    one = {std::min(one.low, other.low), std::max(one.high, other.high)};
  });
  if (found.low > found.high) found = {0, 0};
  if (options.colors == ColorMap::diverging) {
    const double reach = std::abs(options.high.value_or(options.low.value_or(std::max(-found.low, found.high))));
    found = {-reach, reach};
  }
  const double low = options.low.value_or(std::min(found.low, options.high.value_or(found.low)));
  return {low, options.high.value_or(std::max(found.high, low))};
}

std::uint8_t shade_of(double value, const ValueRange& range) {
  if (std::isnan(value)) return shades;
  if (value < range.low || value > range.high) return value < range.low ? 0 : shades - 1;
  const double width = range.high / 2 - range.low / 2;
  return static_cast<std::uint8_t>(std::lround((width > 0 ? (value / 2 - range.low / 2) / width : 0.5) * (shades - 1)));
}

void check_picture(const ErasedSection& cells, const PngOptions& options) {
  if (!has_png())
    fail(Error::Kind::unsupported, "this build of Parterre has no PNG; install libpng-dev, and build it again");
  const Dims<Index> shape = shape_of(cells);
  if (shape.size() != 2 || product(shape) == 0) {
    misuse("save_png got ", describe_shape(shape), " cells of ", cells.array->label,
           "; pass a slice with two dimensions, such as section(k, pt::all, pt::all)");
  }
  if (options.scale < 1 || std::max(shape[0], shape[1]) > max_picture_side / options.scale) {
    misuse("save_png cannot draw ", describe_shape(shape), " cells at the .scale ", options.scale,
           "; a side takes 1 to ", max_picture_side, " pixels, so change the scale, or take a section with a step");
  }
  if (!std::isfinite(options.low.value_or(0)) || !std::isfinite(options.high.value_or(0)) ||
      (options.low && options.high && *options.low >= *options.high)) {
    misuse("save_png's .low and .high give no range; use finite numbers, with .low below .high");
  }
}

void write_png([[maybe_unused]] const std::string& path, [[maybe_unused]] const std::vector<std::uint8_t>& pixels,
               [[maybe_unused]] Index width, ColorMap map) {
  std::vector<Color> palette = palette_of(map, shades);
  palette.push_back(nan_color);
#if PARTERRE_WITH_PNG
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(std::ssize(pixels) / width);
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = shades + 1;
  const TemporaryFile temporary(path, 0);
  if (png_image_write_to_file(&image, temporary.location().c_str(), 0, pixels.data(), 0, palette.data()) == 0)
    refuse_to_write(path, image.message);
  temporary.commit();
#endif
}

}  // namespace

void save_png(const std::string& path, const ErasedSection& cells, const PngOptions& options) {
  const std::array arrays{NamedSection{"", cells}};
  Group& group = file_group("save_png", path, arrays, options.scale);
  std::vector<std::uint8_t> pixels;
  const Index scale = options.scale;
  agree(group.communicator(), "pictures", [&] {
    check_picture(cells, options);
    if (group.is_root()) pixels.resize(cell_count(cells.box) * scale * scale);
    return 0;
  });
  const ProfileScope scope(group.context(), "save_png", [&] { return names_of(arrays); });
  const ValueRange range = choose_range(group, cells, options);
  const Index columns = shape_of(cells)[1];
  const auto paint = [&](const FilePiece& piece) {
    for (Index cell = piece.first; const double value : as_doubles(piece, cells)) {
      for (Index row = cell / columns * scale; row < (cell / columns + 1) * scale; ++row)
        std::fill_n(&pixels[(row * columns + cell % columns) * scale], scale, shade_of(value, range));
      ++cell;
    }
  };
  take_pieces(group, cells, paint, {.is_serial = true});
  ask_first_rank(group.communicator(), [&] {
    warn_if_misnamed(path, "PNG", {".png"});
    write_png(path, pixels, columns * scale, options.colors);
    return std::string();
  });
}

}  // namespace parterre::detail

bool parterre::has_png() { return PARTERRE_WITH_PNG != 0; }
