#include "scenarios/schema/scenario_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/io/paths.hpp"
#include "scenarios/keys/merge.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "scenarios/schema/overrides.hpp"
#include "scenarios/schema/profile_file.hpp"

namespace rackcast {
namespace {

std::string compact_json(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void declare_design(Keys& keys, DesignLimits& limits) {
  keys.number({"budget_usd", "The most to spend: capital when owned, the run's cost when rented"}, limits.budget_usd,
              {1, 1e15});
  keys.quantity({"deadline", "The longest that the run may take; needs `workload.tokens`"}, limits.deadline);
  keys.quantity({"power", "The most that the site supplies: the hardware's rating and its cooling, by `cost.pue`"},
                limits.power, {1, 1e12});
  if (limits.deadline && !limits.budget_usd) keys.assume(limits.goal, DesignGoal::cheapest);
  keys.choice({"goal", "What the best cluster is best at", "`cheapest` with a deadline and no budget, else `fastest`"},
              limits.goal, {"fastest", "cheapest", "cheapest-per-token"});
}

bool counts_the_cluster(std::string_view key) { return key == "cluster.nodes" || key == "cluster.gpus"; }

Json take_member(Json& object, const char* name) {
  Json value = object.contains(name) ? std::move(object[name]) : Json();
  object.erase(name);
  if (!value.is_null() && !value.is_object()) {
    refuse(name, quote_value(value), "it must be an object", R"(write {"NAME": ...})");
  }
  return value.is_null() ? Json::object() : value;
}

std::string stated_name(const Json& scenario) {
  const Json name = scenario.value("name", Json());
  if (name.is_null()) return "";
  return name.is_string() ? name.get<std::string>() : compact_json(name);
}

[[noreturn]] void refuse_large_sweep() {
  refuse("sweep", "", fmt::format("it has more than {} points", most_sweep_points), "sweep fewer keys or values");
}

// {"from", "to"} with a "step" or a "factor".
std::vector<std::string> expand_sweep_range(const Json& range, const std::string& key) {
  double from = 0;
  double to = 0;
  std::optional<double> step;
  std::optional<double> factor;
  read_keys(range, key, "", [&](Keys& keys) {
    keys.number({"from", "The first value", required}, from);
    keys.number({"to", "The last value", required}, to, {from, positive.high});
    keys.number({"step", "What is added to each value to get the next"}, step, positive);
    keys.number({"factor", "What each value is multiplied by to get the next"}, factor, {1.0001, 1e9});
    if (step && factor) keys.reject("factor", "there is a step too", "give one of them");
  });
  std::vector<std::string> values;
  for (std::size_t index = 0; index <= most_sweep_points; ++index) {
    const auto steps = static_cast<double>(index);
    const double value = factor ? from * std::pow(*factor, steps) : from + steps * step.value_or(1);
    if (value > to * (1 + 1e-12)) return values;
    values.push_back(fmt::format("{:.12g}", value));
  }
  refuse_large_sweep();
}

SweepAxis read_sweep_axis(const std::string& key, const Json& values) {
  SweepAxis axis{key};
  if (values.is_object() && values.contains("from")) {
    axis.values = expand_sweep_range(values, "sweep." + key);
  } else if (values.is_array()) {
    for (const Json& value : values) axis.values.push_back(compact_json(value));
  }
  if (axis.values.empty()) {
    refuse("sweep." + key, quote_value(values), "it is not a list of values",
           R"(write a dotted key and a list, like "cluster.nodes": [2, 4, 8], or {"from": 2, "to": 8, "factor": 2})");
  }
  return axis;
}

}  // namespace

struct ScenarioFile::Contents {  // NOLINT(bugprone-exception-escape): a Json's destructor may allocate
  std::string name, text;
  Origin origin;
  Json base;
  std::vector<std::string> variant_names;
  std::vector<Json> patches;  // empty without variants
  std::vector<SweepAxis> sweep;
  DesignLimits design;
  std::vector<KeyPatch> sets;
  std::optional<std::uint64_t> seed;
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<SimulationMemory> memory;
  std::uint64_t fingerprint = 0;

  void take_sets(const std::vector<std::string>& written) {
    for (const std::string& set : written) {
      auto [key, value] = parse_set(set);
      origin.set_keys.push_back(key);
      fingerprint = hash_text(set, fingerprint);
      if (key.starts_with("sweep.")) {
        if (!base["sweep"].is_object()) base["sweep"] = Json::object();
        base["sweep"][key.substr(key.find('.') + 1)] = std::move(value);
      } else if (key == "name" || key == "sweep" || is_within(key, "variants") || is_within(key, "design")) {
        apply_setting(base, key, value);
      } else {
        sets.emplace_back(std::move(key), std::move(value));
      }
    }
  }

  void take_variants() {
    const Json variants = take_member(base, "variants");
    if (variants.size() > most_variants) {
      refuse("variants", "", fmt::format("there are more than {}", most_variants), "use a sweep for so many");
    }
    for (const auto& [variant, patch] : variants.get_ref<const Json::object_t&>()) {
      if (patch.is_null()) continue;
      if (!patch.is_object()) {
        refuse("variants." + variant, quote_value(patch), "a variant must be an object",
               "give the keys that differ, or {} for none");
      }
      variant_names.push_back(variant);
      patches.push_back(patch);
    }
    if (patches.empty()) variant_names.push_back(name);
  }

  void take_sweep() {
    const Json axes = take_member(base, "sweep");
    std::size_t points = variant_names.size();
    for (const auto& axis : axes.get_ref<const Json::object_t&>()) {
      const bool fixed = std::ranges::any_of(sets, [&](const KeyPatch& set) {
        return set.first == axis.first || (counts_the_cluster(set.first) && counts_the_cluster(axis.first));
      });
      if (fixed || axis.second.is_null()) continue;
      sweep.push_back(read_sweep_axis(axis.first, axis.second));
      points *= sweep.back().values.size();
      if (points > most_sweep_points) refuse_large_sweep();
    }
  }

  Scenario read(const Json* patch, const std::string& variant, const std::vector<Setting>& settings) const {
    Origin place = origin;
    place.variant = variant;
    place.swept = !settings.empty();
    Json document = base;
    try {
      if (patch != nullptr) apply_patch(document, *patch);
      std::vector<KeyPatch> changes;
      changes.reserve(settings.size() + sets.size());
      for (const Setting& setting : settings) changes.emplace_back(setting.key, parse_json(setting.value, ""));
      changes.insert(changes.end(), sets.begin(), sets.end());
      apply_settings(document, std::move(changes));
      if (profile) apply_setting(document, "cluster.profile", nullptr);
    } catch (const InputError& error) {
      throw place.locate(error);
    }
    Scenario scenario = read_scenario(document, place);
    if (settings.empty()) scenario.origin.stated = std::make_shared<const Json>(std::move(document));
    scenario.name = patch != nullptr ? variant : name;
    if (seed) scenario.seed = *seed;
    if (profile) scenario.own_profile = profile;
    scenario.memory = memory;
    return scenario;
  }
};

std::uint64_t hash_text(std::string_view text, std::uint64_t earlier) {
  std::uint64_t hash = earlier ^ 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

std::string Setting::shown() const {
  return value.starts_with('"') ? parse_json(value, key).get<std::string>() : value;
}

ScenarioFile ScenarioFile::load(const std::string& path, const LoadOptions& options) {
  return parse(options.files->read_text(path, largest_scenario_file), path == "-" ? "standard input" : path, options);
}

ScenarioFile ScenarioFile::parse(std::string_view text, const std::string& path, const LoadOptions& options) {
  auto contents = std::make_shared<Contents>();
  const auto positions = std::make_shared<KeyPositions>();
  contents->base = parse_json_or_yaml(text, path, positions.get());
  contents->text = text;
  contents->origin = {.file = path, .positions = positions, .files = options.files};
  contents->memory = options.memory;
  contents->fingerprint = hash_text(compact_json(contents->base), contents->fingerprint);
  if (options.seed) {
    if (static_cast<double>(*options.seed) > largest_seed) {
      refuse("--seed", std::to_string(*options.seed), "it is too large", fmt::format("use at most {}", largest_seed));
    }
    contents->seed = options.seed;
    contents->fingerprint = hash_text(std::to_string(*options.seed), contents->fingerprint);
  }
  if (!options.profile.empty()) {
    contents->profile = std::make_shared<const Profile>(load_profile(options.profile, *options.files));
    contents->fingerprint = hash_text(compact_json(profile_json(*contents->profile)), contents->fingerprint);
  }
  try {
    Json& base = contents->base;
    if (!base.is_object()) {
      refuse("", "", "a scenario is one JSON object, or one YAML mapping",
             R"(write {"workload": {...}, "cluster": {...}})");
    }
    // A result stands for the scenario inside it.
    if (base.contains("scenario") && base.contains("warnings") && base["scenario"].is_object()) {
      base = Json(base["scenario"]);
      positions->clear();
    }
    contents->take_sets(options.sets);
    contents->name = stated_name(base);
    if (contents->name.empty()) contents->name = path_stem(path);
    contents->take_variants();
    contents->take_sweep();
    read_keys(take_member(base, "design"), "design", "", [&](Keys& keys) { declare_design(keys, contents->design); });
  } catch (const InputError& error) {
    throw contents->origin.locate(error);
  }
  ScenarioFile file;
  file.contents_ = std::move(contents);
  return file;
}

const std::string& ScenarioFile::name() const { return contents_->name; }
const std::string& ScenarioFile::text() const { return contents_->text; }
const std::string& ScenarioFile::path() const { return contents_->origin.file; }
const std::vector<std::string>& ScenarioFile::variant_names() const { return contents_->variant_names; }
bool ScenarioFile::has_variants() const { return !contents_->patches.empty(); }
const std::vector<SweepAxis>& ScenarioFile::sweep() const { return contents_->sweep; }
const DesignLimits& ScenarioFile::design() const { return contents_->design; }
const Origin& ScenarioFile::origin() const { return contents_->origin; }
std::uint64_t ScenarioFile::fingerprint() const { return contents_->fingerprint; }

Scenario ScenarioFile::base() const { return contents_->read(nullptr, "", {}); }

Scenario ScenarioFile::variant(std::size_t index, const std::vector<Setting>& settings) const {
  if (!has_variants()) return contents_->read(nullptr, "", settings);
  return contents_->read(&contents_->patches.at(index), contents_->variant_names[index], settings);
}

std::vector<Scenario> ScenarioFile::variants() const {
  std::vector<Scenario> scenarios;
  scenarios.reserve(variant_names().size());
  for (std::size_t index = 0; index < variant_names().size(); ++index) scenarios.push_back(variant(index));
  return scenarios;
}

void declare_study_keys(Keys& keys) {
  keys.ignored({"variants", "Alternatives by name, each a patch of the other keys"});
  keys.ignored({"sweep", "Dotted keys, each with a list of values or `{from, to}` with a `step` or a `factor`"});
  DesignLimits limits;
  keys.object({"design", "The limits within which `design` looks"},
              [&](Keys& inner) { declare_design(inner, limits); });
}

}  // namespace rackcast
