// Assertions on Results, and skips that CI does not accept.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "dio/result.h"

namespace dio::test {

// The value of a Result that has to be good. Otherwise throws, which fails the test with the error's message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message() + "; hint: " + result.error().hint);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// The message and hint of a Result that has to be bad.
template <class T>
std::string failure(const Result<T>& result) {
  if (result) throw std::runtime_error("expected an error, but it worked");
  return result.error().message() + "\nhint: " + result.error().hint;
}

bool in_ci();
// Whether scripts/guest runs this, on an emulated machine that is some fifty times slower.
bool in_guest();

}  // namespace dio::test

// Ends a test that lacks something it needs: a failure in CI, a skip with the reason elsewhere.
#define DIO_NEEDS(available, what)                           \
  do {                                                       \
    if (available) break;                                    \
    if (dio::test::in_ci()) FAIL() << "CI needs " << (what); \
    GTEST_SKIP() << "needs " << (what);                      \
  } while (false)
