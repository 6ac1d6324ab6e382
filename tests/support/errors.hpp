#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <parterre/error.hpp>
#include <parterre/function_ref.hpp>
#include <string_view>

namespace support {

/// Succeeds if `work` throws a pt::Error whose message holds each of the phrases.
testing::AssertionResult throws_error(parterre::detail::FunctionRef<void()> work,
                                      std::initializer_list<std::string_view> phrases);

}  // namespace support

#define EXPECT_ERROR(expression, ...) \
  EXPECT_TRUE(::support::throws_error([&] { static_cast<void>(expression); }, {__VA_ARGS__}))
