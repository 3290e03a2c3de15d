// What people type: JSON, quantities, scenarios, --set, profiles, records, shards and the kit's command line.
#include "scenarios/schema/scenario.hpp"

#include <nlohmann/json.hpp>

#include "calibrate/fit/pairs.hpp"
#include "calibrate/fit/records.hpp"
#include "host/launcher.hpp"
#include "host/text.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/toml.hpp"
#include "scenarios/keys/units.hpp"
#include "scenarios/keys/yaml.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/sweep.hpp"
#include "scenarios/study/spread/merge.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace rackcast::fuzzing {
namespace {

// A scenario may name files. Those that a fuzzed one names must lie in the folder that the fuzzer runs in.
bool may_leave_folder(std::string_view text) {
  return std::ranges::any_of(std::array{"\"/", "=/", "\\/", "..", "\\u002", "\"-\""},
                             [&](const char* part) { return scan::contains(text, part); });
}

void read_quantities(std::string_view text) {
  for (const Unit unit : {Unit::plain, Unit::ratio, Unit::seconds, Unit::bytes, Unit::data_rate, Unit::flops,
                          Unit::flop_rate, Unit::watts}) {
    double value = 0;
    if (!accepts([&] { value = parse_quantity(text, unit); })) continue;
    ensure(parse_quantity(exact_quantity(value, unit), unit) == value, "a quantity does not read back");
    rounded_quantity(value, unit);
  }
}

void read_scenario_file(std::string_view text, const LoadOptions& options) {
  std::optional<Scenario> scenario;
  accepts([&] {
    const ScenarioFile file = ScenarioFile::parse(text, input_name, options);
    const std::size_t last_point = count_combinations(file.sweep()) - 1;
    scenario = file.variant(file.variant_names().size() - 1, settings_at(file.sweep(), last_point));
  });
  // Outside `accepts`: a resolved scenario must never be refused.
  if (scenario) read_scenario(scenario_json(*scenario), input_name, options.files);
}

void read_kit_arguments(const std::string& line) {
  const std::vector<std::string> words = kit::split(line, ' ');
  const auto variable = [&](const char* name) -> const char* {
    for (const std::string& word : words) {
      if (word.starts_with(std::string(name) + "=")) return &word[word.find('=') + 1];
    }
    return nullptr;
  };
  try {
    kit::detect_launch(variable);
    kit::parse_options(words);
  } catch (const kit::UsageError&) {
    return;
  }
}

void read_line(const std::string& line) {
  read_quantities(line);
  read_kit_arguments(line);
  accepts([&] { parse_shard(line); });
  read_scenario_file(R"({"workload": {"model": "gpt2", "sequence_length": 64, "global_batch": 16},
                         "cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}})",
                     {.sets = {line}});
}

void read_typed_text(std::string_view bytes) {
  std::string text;
  if (!accepts([&] { text = decode_text(bytes, input_name); })) return;
  Json document;
  if (accepts([&] { document = parse_json(text, input_name); })) accepts([&] { read_profile(document, input_name); });
  accepts([&] { parse_yaml(text, input_name); });
  accepts([&] { parse_toml(text, input_name); });
  accepts([&] { stream_json_list(text, input_name, "results", [](const Json&) {}); });
  accepts([&] { merge_shards({"shard"}, memory_files({{"shard", text}})); });
  if (may_leave_folder(text)) return;
  read_scenario_file(text, {});
  accepts([&] { read_records(text, input_name, "fuzz", nullptr); });
  accepts([&] { read_pairs(text, input_name); });
  read_line(text.substr(0, text.find('\n')));
}

}  // namespace
}  // namespace rackcast::fuzzing

int fuzz_scenario(const std::uint8_t* data, std::size_t size) {
  rackcast::fuzzing::read_typed_text(rackcast::fuzzing::bytes_of(data, size));
  return 0;
}
