#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/keys/toml.hpp"
#include "scenarios/keys/yaml.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

TEST_CASE("YAML's plain scalars are typed as in 1.2, and its keys keep their order") {
  CHECK(parse_yaml("z: 2:1\nb: '8'\nc: 1e3\nd: 1_024\ne: 010\nf: ~\ng: True\nh: no\n1: -2\ni: 400 Gb/s", "f").dump() ==
        R"({"z":"2:1","b":"8","c":1000.0,"d":1024,"e":"010","f":null,"g":true,"h":"no","1":-2,"i":"400 Gb/s"})");
  CHECK(parse_yaml("a: 1\nb: off\na: yes", "f", nullptr, true).dump() == R"({"a":true,"b":false})");
  CHECK(parse_yaml("```yaml\n---\na:\n\u00A0\u00A0b: 1\n---\n```\n", "f").dump() == R"({"a":{"b":1}})");
}

TEST_CASE("a YAML mapping's own keys win over merged ones, and earlier merges over later") {
  const Json document = parse_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: *a", "f");
  CHECK(document["c"].dump() == R"({"x":3,"y":1,"z":2})");
  CHECK(document["d"] == document["a"]);
}

TEST_CASE("a YAML slip is named, with its place") {
  CHECK_REFUSED(parse_yaml("# nothing\n", "f"), "f: it is empty");
  CHECK_REFUSED(parse_yaml("a:\n  b: 1\n  b: 2\n", "f"), "f:3:3: a.b: this key is given twice");
  CHECK_REFUSED(parse_yaml("a:\n\tb: 1\n\tc: 2\n", "f"), "indented with a tab");
  CHECK_REFUSED(parse_yaml("a: \"x\nb: 1\n", "f"), "a quote is never closed");
  CHECK_REFUSED(parse_yaml("a: [1, 2\nb: 1\n", "f"), "a bracket is not closed");
  CHECK_REFUSED(parse_yaml("a: 1\n  b: 2\n", "f"), "f:2:");
  CHECK_REFUSED(parse_yaml("a: 1\n---\nb: 2\n", "f"), "a second document");
  CHECK_REFUSED(parse_yaml(",", "f"), "stray comma");
  CHECK_REFUSED(parse_yaml("a: &a [*a]", "f"), "inside its own anchor");
}

TEST_CASE("YAML and TOML past a limit are refused") {
  // Nine levels of ten aliases would be a billion values.
  std::string laughs = "k0: &k0 [ha]\n";
  for (int level = 1; level <= 9; ++level) {
    laughs +=
        fmt::format("k{0}: &k{0} [*k{1},*k{1},*k{1},*k{1},*k{1},*k{1},*k{1},*k{1},*k{1},*k{1}]\n", level, level - 1);
  }
  CHECK_REFUSED(parse_yaml(laughs, "f"), "aliases stand for over 4 MiB");
  std::string chain = "k0: &k0 []\n";
  for (int level = 1; level <= 70; ++level) chain += fmt::format("k{0}: &k{0} [*k{1}]\n", level, level - 1);
  CHECK_REFUSED(parse_yaml(chain, "f"), "deeper than 64 levels");
  CHECK_REFUSED(parse_yaml(std::string(65, '[') + std::string(65, ']'), "f"), "deeper than 64 levels");
  CHECK_REFUSED(parse_yaml(std::string((1 << 20) + 1, '#'), "f"), "over 1 MiB");

  CHECK_REFUSED(parse_toml(std::string((1 << 20) + 1, '#'), "f"), "over 1 MiB");
  CHECK_REFUSED(parse_toml("a = " + std::string(70, '[') + std::string(70, ']'), "f"), "deeper than 64 levels");
  std::string dotted;
  for (int level = 0; level < 100'000; ++level) dotted += "a.";
  CHECK_REFUSED(parse_toml(dotted + "a = 1", "f"), "over 1000 dots");
}

TEST_CASE("TOML is read with each value's place") {
  KeyPositions positions;
  const Json document = parse_toml("[t]\nb = [1, 2.5]\na = 'x' # note\nd = 2026-01-02\n", "f", &positions);
  CHECK(document.dump() == R"({"t":{"a":"x","b":[1,2.5],"d":"2026-01-02"}})");
  CHECK(positions.at("t.a") == "3:5");
  CHECK_REFUSED(parse_toml("a = 1\nb = x\n", "f"), "f:2:5: b = x: this is not valid TOML");
}

TEST_CASE("a YAML scenario is the same as its JSON, whatever the file is called, and its faults have their lines") {
  const std::string yaml =
      "# An offer\nworkload:\n  model: gpt2\n  sequence_length: 1024\n  global_batch: 64\n"
      "cluster:\n  nodes: 2\n  node: node.yaml\n  fabric: {oversubscription: 2:1}\n";
  const std::string json = R"({"workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64},
    "cluster": {"nodes": 2, "node": "node.yaml", "fabric": {"oversubscription": "2:1"}}})";
  const LoadOptions options{.files = memory_files({{"node.yaml", "gpu: h200-sxm\ngpus: 4\n"}})};
  for (const char* name : {"offer.yaml", "offer.json", "standard input"}) {
    const ScenarioFile file = ScenarioFile::parse(yaml, name, options);
    CHECK(file.fingerprint() == ScenarioFile::parse(json, name, options).fingerprint());
    CHECK(file.base().cluster.gpus() == 8);
    CHECK(file.base().cluster.fabric.oversubscription.at(0) == 2);
  }
  CHECK_REFUSED(ScenarioFile::parse(yaml + "  placment: packed\n", "offer.yaml", options).base(), "offer.yaml:10:3");
}
