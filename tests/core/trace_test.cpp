#include <gtest/gtest.h>

#include "core/profile/summary.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

TEST(HardCase, TheTraceIsJsonWhateverBytesANameHas) {
  // Each name, and how RFC 8259 and RFC 3629 allow it to be written.
  const std::vector<std::pair<std::string, std::string>> names{
      {"a\x01\r\"\\", R"(a\u0001\u000d\u0022\u005c)"},
      {"Z\xFCrich caf\xE9", R"(Z\u00fcrich caf\u00e9)"},
      {"\xCE\xB8 \xE2\x82\xAC \xF0\x9F\x8C\x8A", "\xCE\xB8 \xE2\x82\xAC \xF0\x9F\x8C\x8A"},
      {"overlong \xC0\xAF", R"(overlong \u00c0\u00af)"},
      {"surrogate \xED\xA0\x80", R"(surrogate \u00ed\u00a0\u0080)"},
      {"beyond \xF4\x90\x80\x80", R"(beyond \u00f4\u0090\u0080\u0080)"},
      {"cut \xE2\x82", R"(cut \u00e2\u0082)"}};
  const TemporaryFolder folder;
  RankProfile profile{0, 1, {}, {}, 0};
  for (const auto& [name, written] : names) {
    profile.events.push_back({static_cast<int>(profile.rows.size()), false, 0, 1, 0, 0});
    profile.rows.push_back({"forall", name});
  }
  ProfileSummary summary(folder / "trace.json");
  summary.add(encode(profile));
  summary.finish(false);
  const std::string trace = read_file(folder / "trace.json");
  for (const auto& [name, written] : names)
    EXPECT_NE(trace.find(R"("name": "forall )" + written + "\", "), std::string::npos) << written;
}

}  // namespace
}  // namespace parterre::detail
