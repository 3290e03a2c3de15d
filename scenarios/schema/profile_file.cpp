#include "scenarios/schema/profile_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/retired_parameters.hpp"
#include "scenarios/catalog/embedded_profile.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/origin.hpp"
#include "scenarios/verdict/pair_spread.hpp"

namespace rackcast {
namespace {

constexpr int profile_version = 1;
constexpr Bytes largest_profile_file = mebibytes(16);

void declare_left_out_error(Keys& keys, LeftOutError& error) {
  keys.text({"workload", "The run's kind", required}, error.workload);
  keys.text({"architecture", "Of its GPU"}, error.architecture);
  keys.text({"software", "Its trainer or server"}, error.software);
  keys.text({"technology", "Of its network; none within one node"}, error.technology);
  keys.text({"precision", "Of its products"}, error.precision);
  keys.flag({"experts", "Whether its model has experts"}, error.experts);
  keys.flag({"lora", "Whether it trained adapters"}, error.lora);
  keys.flag({"pipelined", "Whether it had pipeline stages"}, error.pipelined);
  keys.flag({"gathers_across_nodes", "Whether FSDP gathered its weights over the network"}, error.gathers_across_nodes);
  keys.count({"gpus", "GPUs that it used"}, error.gpus);
  keys.number({"log_error", "ln(predicted ÷ measured)", required}, error.log_error, {-100, 100});
  keys.number({"weight", "How many published runs it counts for"}, error.weight, {1, 1000});
}

void declare_profile(Keys& keys, Profile& profile) {
  int version = profile_version;
  keys.count({"version", "Of the profile's format"}, version);
  if (version > profile_version) keys.reject("version", "a later Rackcast wrote this profile", "upgrade Rackcast");
  keys.ignored({"about", "Notes on the fit, for people"});
  keys.map({"parameters", "Fitted values by name, each in its parameter's unit"}, profile.values,
           [](Keys& item, double& value) { item.number({"", "One value"}, value, {-positive.high, positive.high}); });
  if (!keys.writing() || !profile.pair_spreads.empty()) {
    keys.map({"pair_spreads", "How far the predicted ratio of two runs may be off, by workload"}, profile.pair_spreads,
             [](Keys& workload, PairSpreads::mapped_type& spreads) {
               workload.map({"", "By what differs between the two"}, spreads, [](Keys& item, double& spread) {
                 item.number({"", "Half of a 90% interval of ln(ratio)"}, spread, {0, 100});
               });
             });
  }
  keys.list({"errors", "How far predictions missed runs that the fit had not seen; they set the interval"},
            profile.errors, [](Keys& item, LeftOutError& error) {
              item.object({"", "One run"}, [&](Keys& inner) { declare_left_out_error(inner, error); });
            });
}

void check_pair_spreads(Keys& keys, const PairSpreads& all) {
  Names known;
  for (const DifferenceEntry& difference : known_differences) known.push_back(difference.name);
  for (const auto& [workload, spreads] : all) {
    for (const auto& entry : spreads) {
      if (std::ranges::count(known, entry.first) > 0) continue;
      keys.reject(fmt::format("pair_spreads.{}.{}", workload, entry.first), "two runs do not differ in this",
                  suggest_name(entry.first, known));
    }
  }
}

void declare_checked_profile(Keys& keys, Profile& profile) {
  declare_profile(keys, profile);
  if (!keys.reading()) return;
  migrate_parameters(profile);
  check_pair_spreads(keys, profile.pair_spreads);
  for (const auto& [name, value] : profile.values) {
    const Parameter* parameter = find_parameter(name);
    if (parameter == nullptr) {
      Names known;
      for (const Parameter& each : all_parameters()) known.emplace_back(each.name);
      keys.reject("parameters." + name, "there is no such parameter", suggest_name(name, known));
    } else if (value < parameter->low || value > parameter->high) {
      keys.reject("parameters." + name, fmt::format("{} is beyond its physical bounds", value),
                  fmt::format("use from {} to {} ({})", parameter->low, parameter->high, parameter->unit));
    }
  }
}

LeftOutError left_out_error_of(const EmbeddedError& error) {
  return {.workload = std::string(error.workload),
          .architecture = std::string(error.architecture),
          .software = std::string(error.software),
          .technology = std::string(error.technology),
          .precision = std::string(error.precision),
          .experts = error.experts,
          .gpus = error.gpus,
          .log_error = error.log_error,
          .weight = error.weight,
          .lora = error.lora,
          .pipelined = error.pipelined,
          .gathers_across_nodes = error.gathers_across_nodes};
}

Profile read_located_profile(const Json& document, const Origin& origin) {
  Profile profile;
  try {
    read_keys(document, "", "", [&](Keys& keys) { declare_checked_profile(keys, profile); });
  } catch (const InputError& error) {
    throw origin.locate(error);
  }
  return profile;
}

}  // namespace

const std::shared_ptr<const Profile>& shipped_profile() {
  static const std::shared_ptr<const Profile> shipped = [] {
    auto profile = std::make_shared<Profile>();
    const EmbeddedProfile embedded = embedded_profile();
    // A test checks its values, so that start-up need not.
    read_keys(parse_json(embedded.rest, "catalog/profile.json"), "", "",
              [&](Keys& keys) { declare_profile(keys, *profile); });
    for (const auto& [name, value] : embedded.parameters) {
      profile->values.emplace_hint(profile->values.end(), name, value);
    }
    profile->errors.reserve(embedded.errors.size());
    for (const EmbeddedError& error : embedded.errors) profile->errors.push_back(left_out_error_of(error));
    return profile;
  }();
  return shipped;
}

Profile load_profile(const std::string& path, const FileStore& files) {
  const auto positions = std::make_shared<KeyPositions>();
  const Json document = parse_json(files.read_text(path, largest_profile_file), path, positions.get());
  return read_located_profile(document, {path, "", positions});
}

Profile read_profile(const Json& document, const std::string& file) { return read_located_profile(document, {file}); }

Json profile_json(const Profile& profile) {
  Profile copy = profile;
  return write_keys([&](Keys& keys) { declare_profile(keys, copy); });
}

Profile lay_over(const Profile& base, const Profile& over) {
  Profile profile = base;
  for (const auto& [name, value] : over.values) profile.values[name] = value;
  profile.errors.insert(profile.errors.end(), over.errors.begin(), over.errors.end());
  for (const auto& [workload, spreads] : over.pair_spreads) profile.pair_spreads[workload] = spreads;
  return profile;
}

void declare_cluster_profile(Keys& keys, std::shared_ptr<const Profile>& own) {
  std::optional<Profile> profile;
  if (own) profile = *own;
  if (keys.optional({"profile", "A file from `calibrate`, for this cluster alone; it is laid over the shipped one"},
                    profile, declare_checked_profile, "profiles")) {
    own = std::make_shared<const Profile>(std::move(*profile));
  }
}

}  // namespace rackcast
