#include "gpu/source/sections.hpp"

#include "tests/support/errors.hpp"

namespace parterre::detail {
namespace {

/// "framework@line:body" for each section.
std::string outline(std::string_view text) {
  std::string found;
  for (const auto& [framework, section] : read_sections(text, "k")) {
    found += std::string(to_string(framework)) + '@' + std::to_string(section.first_line) + ':' + section.body;
  }
  return found;
}

TEST(Sections, ReadAlikeHoweverTheFileWasSavedOrTyped) {
  for (const std::string_view text : {
           "note\n[cuda, hip]\na;\n[cpp]\nb;\n",
           "note\n[cuda, hip]\na;\n[cpp]\nb;",
           "note\r\n[cuda, hip]\r\na;\r\n[cpp]\r\nb;\r\n",
           "note\r[cuda, hip]\ra;\r[cpp]\rb;\r",
           "\xEF\xBB\xBFnote\n\xEF\xBB\xBF[cuda, hip]\na;\n[cpp]\nb;\n",
           "caf\xE9\n[CUDA,Hip]\na;\n[C++]\nb;\n",
           "[a note]\n  [ hip  cuda , ]\t\na;\n\t[\302\240cpp ] // the CPU\nb;\n",
       }) {
    EXPECT_EQ(outline(text), "cuda@3:a;\nhip@3:a;\ncpp@5:b;\n") << text;
  }
  EXPECT_EQ(outline("\xEF\xBB\xBF[fortran] ! first\r\n"), "fortran@2:");
}

TEST(Sections, LeaveBracketsInCodeAlone) {
  const std::string body = "[[maybe_unused]]\n[&]\n  [k]\n[0]\n[cuda](int k) {};\nx[hip]\n";
  EXPECT_EQ(outline("[cpp]\n" + body), "cpp@2:" + body);
}

TEST(Sections, NameTheLineOfAMistake) {
  EXPECT_ERROR(outline("[cpp]\n\n[fortan]\n"), "k:3:", "\"fortan\" is not a framework", "indent");
  EXPECT_ERROR(outline("\n[cuda, metal]\n"), "k:2:", "\"metal\"", "cuda, hip, opencl, cpp, fortran");
  EXPECT_ERROR(outline("[hip]\n[cpp]\n[cuda, HIP]\n"), "k:3:", "hip already has a section, on line 1");
  EXPECT_ERROR(outline("x = 1;\n"), "no section");
  EXPECT_ERROR(outline(""), "no section");
  EXPECT_ERROR(outline(std::string_view("\xFF\xFE[\0c\0", 6)), "UTF-16", "UTF-8");
}

}  // namespace
}  // namespace parterre::detail
