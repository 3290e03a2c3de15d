#include "scenarios/keys/json.hpp"

#include <nlohmann/json.hpp>

#include "tests/reading.hpp"

using namespace rackcast;

TEST_CASE("JSON may have comments and trailing commas, and keeps its order") {
  const Json document = parse_json("// top\n{\"b\": [1, 2, /* x */], \"a\":\u00A0\"// kept, ]\", // end\n}", "f");
  CHECK(document.dump() == R"({"b":[1,2],"a":"// kept, ]"})");
  CHECK(parse_json("```json\n[1]\n```\n", "f").dump() == "[1]");
}

TEST_CASE("each key and element has its line and column") {
  KeyPositions positions;
  parse_json("{\"é\": 1, \"a\": {\n  \"sizes\": [10,200, {\"k\": 3}]}}", "f", &positions);
  CHECK(positions.at("a") == "1:10");
  CHECK(positions.at("a.sizes") == "2:3");
  CHECK(positions.at("a.sizes.1") == "2:16");
  CHECK(positions.at("a.sizes.2.k") == "2:22");
}

TEST_CASE("a JSON slip is named, with its place") {
  const std::initializer_list<std::pair<const char*, const char*>> slips = {
      {" // nothing\n", "f: it is empty"},
      {"{“a”: 1}", "curly quote"},
      {"{\"a\": 'b'}", "f:1:7: a = 'b'}: a single quote"},
      {"{\"a\": 1\n \"b\": 2}", "f:2:2: \"b\": 2}: a comma is missing"},
      {"{\"a\" 1}", "a colon is missing"},
      {"{a: 1}", "double quotes"},
      {"{\"a\": 80GiB}", "in quotes with its unit"},
      {"{\"a\": 1,536}", "a comma inside a number"},
      {"{\"a\": True}", "write true, false or null"},
      {"{\"a\": }", "has no value"},
      {"[1,,2]", "a comma too many"},
      {"{\"a\": [1}", "does not close the [ at 1:7"},
      {R"({"a": {"b": 1})", "ends before the { at 1:1"},
      {"{\"a\": \"b\n}", "no closing quote"},
      {R"({"a": "C:\data"})", "backslash"},
      {"{\"a\": \"caf\xE9\"}", "save the file as UTF-8"},
      {"{} }", "follows the end"},
      {"{\"a\": 1e999}", "too large"},
      {"{# note\n}", "start it with //"},
      {"{/* note }", "never closed"},
      {"{\"a\": {\"b\": 1,\n\"b\": 2}}", "f:2:1: a.b: this key is given twice"},
  };
  for (const auto& slip : slips) CHECK_REFUSED(parse_json(slip.first, "f"), slip.second);
}

TEST_CASE("JSON nests 64 levels and no more") {
  CHECK(parse_json(std::string(64, '[') + std::string(64, ']'), "f").is_array());
  CHECK_REFUSED(parse_json(std::string(1'000'000, '['), "f"), "f:1:65: brackets nest deeper");
}

TEST_CASE("a duplicate is found among many keys") {
  std::string text = "{";
  for (int i = 0; i < 50'000; ++i) text += "\"k" + std::to_string(i) + "\": 0,";
  CHECK(parse_json(text + "}", "f").size() == 50'000);
  CHECK_REFUSED(parse_json(text + "\"k7\": 1}", "f"), "given twice");
}

TEST_CASE("a streamed list is visited and dropped") {
  int sum = 0;
  const Json rest = stream_json_list(R"({"list": [{"n": 9, "n": 1}, {"n": 2}], "other": [3]})", "f", "list",
                                     [&](const Json& element) { sum += element.at("n").get<int>(); });
  CHECK(sum == 3);
  CHECK(rest.dump() == R"({"list":[],"other":[3]})");
}
