#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <functional>
#include <string>

#include "sim/error.hpp"

namespace rackcast::reading {

// The message with which `read` refuses its input; empty where it accepts it.
inline std::string refusal(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

// Other people's files are kept outside the repository.
inline std::string samples(const std::string& folder) { return "../shared/samples/" + folder + "/"; }

inline bool samples_are_absent() { return ::access(samples(".").c_str(), F_OK) != 0; }

inline doctest::Approx near(double value, double tolerance = 1e-9) {
  return doctest::Approx(value).epsilon(tolerance).scale(1e-30);
}

}  // namespace rackcast::reading

// A case that reads the samples, and is skipped without them. CTest runs this suite on its own, to report the skip.
#define SAMPLE_CASE(name) \
  TEST_CASE((name) * doctest::test_suite("samples") * doctest::skip(rackcast::reading::samples_are_absent()))

// The lambda keeps alive a temporary that `text` is part of.
#define CHECK_MENTIONS(text, part) \
  [&](const std::string& whole_text) { CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text); }(text)
#define CHECK_REFUSED(call, part) CHECK_MENTIONS(rackcast::reading::refusal([&] { call; }), part)
