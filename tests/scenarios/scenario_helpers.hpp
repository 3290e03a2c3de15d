#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"

namespace rackcast::scenario_tests {

// Names the fixtures' folder, so that a scenario finds the files there.
inline constexpr const char* file_name = "tests/fixtures/scenarios/test.json";

// GPT-2 on two nodes of eight H100. `more` adds top-level keys, from line 4 on.
inline std::string small_text(const std::string& more = "") {
  return R"({
"workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "tokens": 1e10, "plan": {"micro_batch": 2}},
"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}},
)" + more +
         "}";
}

inline ScenarioFile small_file(const std::string& more = "", const std::vector<std::string>& sets = {}) {
  return ScenarioFile::parse(small_text(more), file_name, {sets});
}

inline Scenario small_with(const std::vector<std::string>& sets) { return small_file("", sets).base(); }

// The message of the InputError that `work` must throw.
inline std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  FAIL("it was not refused");
  return {};
}

inline void check_says(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) CHECK_MESSAGE(text.find(part) != std::string::npos, part, " is not in: ", text);
}

inline void check_refused(const std::vector<std::string>& sets, const std::vector<std::string>& parts) {
  INFO(sets.back());
  check_says(refusal_of([&] { small_with(sets); }), parts);
}

}  // namespace rackcast::scenario_tests
