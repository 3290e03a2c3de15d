#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "calibrate/readers/job_statements.hpp"
#include "tests/reading.hpp"

namespace rackcast::job_tests {

inline Json job_json(const std::string& text, const std::map<std::string, std::string>& beside = {}) {
  return inspection_json(inspect_text(text, "job", *memory_files(beside)));
}

inline Inspection job_fixture(const std::string& name) { return inspect("tests/fixtures/trainers/" + name); }

// Each key of `expected` is in `found` with that value; null means that it is absent.
inline void check_keys(const Json& found, const Json& expected, const std::string& path = "") {
  for (const auto& [key, value] : expected.get_ref<const Json::object_t&>()) {
    const Json own = found.is_object() ? found.value(key, Json()) : Json();
    if (value.is_object()) {
      check_keys(own, value, path + key + ".");
    } else {
      CHECK_MESSAGE(own.dump() == value.dump(), (path + key));
    }
  }
}

inline void check_workload(const Json& inspected, const std::string& expected) {
  check_keys(inspected.at("workload"), Json::parse("{" + expected + "}"));
}

// Why the key is left open; empty where it is not.
inline std::string question_on(const Json& inspected, const std::string& key) {
  for (const Json& question : inspected.at("questions")) {
    if (question.at("key") == key) return question.at("reason").get<std::string>();
  }
  return "";
}

}  // namespace rackcast::job_tests
