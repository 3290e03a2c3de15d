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

// Other people's files are kept outside the repository. Empty, with a report of the skip, where they are absent.
inline std::string samples(const std::string& folder) {
  std::string path = "../shared/samples/" + folder + "/";
  if (::access(path.c_str(), R_OK) == 0) return path;
  MESSAGE("skipped: the samples in " << folder << " are absent");
  return {};
}

inline doctest::Approx near(double value, double tolerance = 1e-9) {
  return doctest::Approx(value).epsilon(tolerance).scale(1e-30);
}

}  // namespace rackcast::reading

// The lambda keeps alive a temporary that `text` is part of.
#define CHECK_MENTIONS(text, part) \
  [&](const std::string& whole_text) { CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text); }(text)
#define CHECK_REFUSED(call, part) CHECK_MENTIONS(rackcast::reading::refusal([&] { call; }), part)
