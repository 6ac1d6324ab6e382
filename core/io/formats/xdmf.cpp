// XDMF 2, whose items point into .npy files.
#include <cstring>
#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "core/io/encoding.hpp"
#include "core/io/file_names.hpp"
#include "core/io/formats/npy.hpp"
#include "core/io/formats/xdmf_index.hpp"
#include "core/io/pieces.hpp"
#include "core/io/save.hpp"
#include "core/io/series_writer.hpp"

namespace parterre::detail {
namespace {

/// In ASCII. Throws for what XML cannot hold.
std::string xml_text(const std::string& text) {
  const auto wide = transcode(text, "UTF-8", "WCHAR_T");
  if (!wide) misuse("the name \"", text, "\" in a TimeSeries is not in UTF-8; convert it, or use ASCII");
  std::wstring letters(wide->size() / sizeof(wchar_t), L' ');
  std::memcpy(letters.data(), wide->data(), wide->size());
  std::string escaped;
  for (const wchar_t letter : letters) {
    if ((letter < ' ' && letter != '\t' && letter != '\n' && letter != '\r') || letter == 0xFFFE || letter == 0xFFFF ||
        letter > 0x10FFFF) {
      misuse("the name \"", text, "\" in a TimeSeries has the character number ", static_cast<int>(letter),
             ", which XML does not allow; leave it out");
    }
    const bool is_plain =
        letter >= ' ' && letter <= '~' && std::wstring_view(L"<>&\"").find(letter) == std::wstring_view::npos;
    escaped += is_plain ? std::string(1, static_cast<char>(letter)) : concat("&#", static_cast<int>(letter), ';');
  }
  return escaped;
}

std::string exact_text(double number) { return concat(std::setprecision(17), number); }

/// XDMF, too, lists the slowest dimension first. Missing ones come before the array's.
std::string geometry_item(std::vector<double> values, double fallback) {
  values.insert(values.begin(), 3 - values.size(), fallback);
  return concat(R"(<DataItem Dimensions="3" NumberType="Float" Precision="8" Format="XML">)", exact_text(values[0]),
                ' ', exact_text(values[1]), ' ', exact_text(values[2]), "</DataItem>");
}

/// Without the "./", VTK would strip accents from the start of the file's name.
std::string attribute_item(const NamedSection& array, const std::string& extents, const std::string& file) {
  const FileNumber number = file_number(number_in(array.cells));
  if (number.kind == 'c' || number_in(array.cells) == Number::u64) {
    misuse("XDMF has no type for the ", describe(number), " of ", array.cells.array->label,
           "; convert it to an array of double");
  }
  const char* const integer = number.bytes == 1 ? "Char" : "Int";
  return concat(R"(<Attribute Name=")", xml_text(array.name), R"(" AttributeType="Scalar" Center="Node">)",
                R"(<DataItem Dimensions=")", extents, R"(" NumberType=")",
                number.kind == 'u' || number.kind == 'b' ? "U" : "", number.kind == 'f' ? "Float" : integer,
                R"(" Precision=")", number.bytes, R"(" Format="Binary" Endian=")",
                number.is_big_endian ? "Big" : "Little", R"(" Seek=")",
                npy_header(to_dtype(number), shape_of(array.cells)).size(), "\">./",
                xml_text(file.substr(file.rfind('/') + 1)), "</DataItem></Attribute>");
}

void check_frame_shapes(std::span<const NamedSection> arrays) {
  const Dims<Index> shape = shape_of(arrays.front().cells);
  for (const NamedSection& each : arrays) {
    if (shape.empty() || shape.size() > 3 || product(shape) == 0 || shape_of(each.cells) != shape) {
      misuse("a frame of a TimeSeries got ", describe_shape(shape_of(each.cells)), " cells of ",
             each.cells.array->label,
             "; give all its arrays one shape of 1 to 3 dimensions, and cut staggered ones to a section");
    }
  }
}

class XdmfSeries final : public SeriesWriter {
 public:
  XdmfSeries(const std::string& path, const TimeSeriesOptions& options) : SeriesWriter(path, options), index_(path) {}

  void append(Group& group, double time, std::span<const NamedSection> arrays) override {
    check_frame_shapes(arrays);
    std::string frame = frame_text(time, arrays);
    // An older index must not list files that are about to be replaced.
    if (!has_started_) {
      frames_ = std::stoll(
          ask_first_rank(group.communicator(), [&] { return std::to_string(index_.start(options().resume, time)); }));
      frame = frame_text(time, arrays);
    }
    for (const NamedSection& array : arrays)
      save_on(group, file_of(array), std::array{NamedSection{"", array.cells}}, {});
    ask_first_rank(group.communicator(), [&] {
      index_.add(frame);
      return std::string();
    });
    ++frames_;
    has_started_ = true;
  }

 private:
  [[nodiscard]] std::string file_of(const NamedSection& array) const {
    const std::string stem = path().substr(0, path().size() - extension_of(path()).size());
    return concat(stem, '.', std::setw(6), std::setfill('0'), frames_, '.', array.name, ".npy");
  }

  [[nodiscard]] std::string frame_text(double time, std::span<const NamedSection> arrays) const {
    const Dims<Index> shape = shape_of(arrays.front().cells);
    std::string extents = join(shape, " ");
    for (int d = shape.size(); d < 3; ++d) extents.insert(0, "1 ");
    std::string frame =
        concat(frame_start, exact_text(time), R"("/><Topology TopologyType="3DCoRectMesh" Dimensions=")", extents,
               R"("/><Geometry GeometryType="ORIGIN_DXDYDZ">)",
               geometry_item(per_dimension(".origin", options().origin, shape.size(), 0), 0),
               geometry_item(per_dimension(".spacing", options().spacing, shape.size(), 1), 1), "</Geometry>");
    for (const NamedSection& array : arrays) frame += attribute_item(array, extents, file_of(array));
    return frame + "</Grid>";
  }

  XdmfIndex index_;
  Index frames_ = 0;
  bool has_started_ = false;
};

}  // namespace

std::shared_ptr<SeriesWriter> make_xdmf_series(const std::string& path, const TimeSeriesOptions& options) {
  return std::make_shared<XdmfSeries>(path, options);
}

}  // namespace parterre::detail
