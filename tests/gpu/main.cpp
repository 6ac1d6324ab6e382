#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  constexpr int skipped_status = 77;
  return status == 0 && testing::UnitTest::GetInstance()->successful_test_count() == 0 ? skipped_status : status;
}
