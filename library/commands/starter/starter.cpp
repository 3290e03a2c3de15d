#include "library/commands/starter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "library/commands/starter/drafting.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "sim/error.hpp"

namespace rackcast::command {
namespace {

void add_variants(Drafted& drafted, const UsersFiles& files, const StarterChoices& choices) {
  Draft& draft = drafted.draft;
  const auto with_fabric = [](const char* key, const char* value) {
    return Json{{"cluster", {{"fabric", {{key, value}}}}}};
  };
  const bool one_node = draft.count("cluster.nodes", 0) == 1 ||
                        draft.count("cluster.gpus", most_starter_gpus) <= draft.count("cluster.node.gpus", 0);
  if (draft.has("variants")) return;
  if (drafted.states_plan) {
    add_plan_variants(drafted, files.time_steps(), choices.search);
  } else if (one_node || !draft.place("cluster.fabric.topology").empty()) {
    draft.add_variant("Owned", {{"cost", {{"kind", "owned"}}}});
    draft.add_variant("Rented", {{"cost", {{"kind", "rented"}}}});
  } else if (std::ranges::count(drafted.guessed, "cluster.fabric.technology") > 0) {
    draft.add_variant("InfiniBand", Json::object());
    draft.add_variant("RoCE", with_fabric("technology", "roce"));
  } else {
    draft.add_variant("Non-blocking", with_fabric("oversubscription", "1:1"));
    draft.add_variant("2:1", with_fabric("oversubscription", "2:1"));
  }
}

void add_hints(Draft& draft) {
  draft.hint("workload.model", "A name from rackcast catalog models, or the path of a Hugging Face config.json.");
  draft.hint("workload.global_batch", "Sequences in one step, over all GPUs.");
  draft.hint("workload.tokens", "Of the whole run: this gives its length and its price.");
  if (draft.value("workload.plan") == "auto") {
    draft.hint("workload.plan", R"(Or state one, such as { "tensor": 8, "pipeline": 4, "zero": 1 }.)");
  }
  draft.hint("cluster.node",
             R"(See rackcast catalog gpus. A node has a NIC for each GPU, unless it states "nics" and "nic_rate".)");
  draft.hint("cost", R"(To rent instead: { "kind": "rented", "usd_per_gpu_hour": 4 }.)");
  draft.hint("variants", "Each variant is the scenario above with some keys changed.");
}

// So that a bad choice is refused here, in the terms of the file or flag that made it.
void read_back(const Draft& draft, const Context& context) {
  try {
    ScenarioFile::parse(draft.json_text({}), "init", {.files = context.load.files}).base();
  } catch (const InputError& error) {
    Fault fault = error.fault();
    // Its lines are of a file that the user has not seen.
    if (fault.file == "init" || fault.file.starts_with("init:")) fault.file = draft.place(fault.key);
    throw InputError(fault);
  }
}

std::string path_from(const std::filesystem::path& folder, const std::filesystem::path& path) {
  return path.lexically_normal().lexically_proximate(folder.lexically_normal()).string();
}

// A scenario looks for files beside itself, which may not be here.
void name_files_from(Draft& draft, const std::string& folder, const FileStore& files) {
  for (const char* key : {"workload.model", "workload.jobs", "workload.chakra", "workload.load.arrivals",
                          "cluster.fabric.topology", "cluster.profile", "cost.prices"}) {
    const Json value = draft.value(key);
    if (!value.is_string()) continue;
    const auto& path = value.get_ref<const std::string&>();
    const bool may_be_a_name = std::string_view(key) == "workload.model" || std::string_view(key).ends_with("topology");
    if (path.starts_with('/') || (may_be_a_name && !files.exists(path))) continue;
    const std::string found = folder.empty() ? path : path_from(files.absolute(folder), files.absolute(path));
    draft.reword(key, may_be_a_name && found.find_first_of("./") == std::string::npos ? "./" + found : found);
  }
}

std::vector<std::string> heading_of(const UsersFiles& files, const std::vector<std::string>& remarks) {
  std::vector<std::string> lines{"rackcast compare FILE answers this; rackcast reference lists every key."};
  if (files.paths().empty()) return lines;
  lines.push_back(fmt::format("Made from {}.", join_words(files.paths())));
  lines.emplace_back("Each value is marked as read, given or assumed. Check those that are assumed.");
  if (!remarks.empty()) lines.emplace_back();
  for (const std::string& remark : remarks) lines.push_back("- " + remark);
  return lines;
}

}  // namespace

std::string init(const StarterChoices& choices, const Context& context) {
  const UsersFiles files(choices.from, context.files());
  Drafted drafted = draft_scenario(files, choices, context.load);
  Draft& draft = drafted.draft;
  add_variants(drafted, files, choices);
  name_files_from(draft, "", context.files());

  // A guess at one of these would run, and answer for another job. Null does not run.
  std::vector<OpenQuestion> blocking = drafted.blocking();
  std::erase_if(blocking, [](const OpenQuestion& question) { return !question.key.starts_with("workload."); });
  for (const OpenQuestion& question : blocking) {
    draft.set(question.key, nullptr, fmt::format("TO ANSWER: {}: {}", question.place, question.reason));
    std::erase(drafted.guessed, question.key);
  }
  if (blocking.empty()) read_back(draft, context);

  name_files_from(draft, parent_path(choices.output), context.files());
  add_hints(draft);
  std::vector<std::string> remarks = drafted.remarks();
  if (!files.paths().empty() && !drafted.guessed.empty()) {
    remarks.push_back(fmt::format("no file states {}, so the usual is assumed", join_words(drafted.guessed, "or")));
  }
  for (const std::string& remark : remarks) {
    if (context.notice) context.notice(remark);
  }
  const std::vector<std::string> heading = heading_of(files, remarks);
  return has_yaml_name(choices.output) ? draft.yaml_text(heading) : draft.json_text(heading);
}

}  // namespace rackcast::command
