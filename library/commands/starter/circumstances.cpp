#include "library/commands/starter/circumstances.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "library/commands/scenario_input.hpp"
#include "scenarios/io/files_read_once.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/overrides.hpp"

namespace rackcast::command {
namespace {

// The first key of the job or the node that nothing states, as a fault.
std::optional<Fault> first_unknown(const Drafted& drafted, std::string_view under) {
  const auto remedy = [](const std::string& key) {
    if (key.ends_with(".node.gpu")) return std::string("name it with --gpu; rackcast catalog gpus lists them");
    if (key == "workload.model") return std::string("add its config.json to the files, or name it with --model");
    return fmt::format("add the file that does, or give it with --set {}=VALUE", key);
  };
  for (const OpenQuestion& question : drafted.blocking()) {
    if (question.key.starts_with(under)) {
      return Fault{question.place, question.key, {}, "it is not known, as " + question.reason, remedy(question.key)};
    }
  }
  for (const std::string& key : drafted.guessed) {
    if (key.starts_with(under) && is_essential(key)) return Fault{{}, key, {}, "no file states it", remedy(key)};
  }
  return std::nullopt;
}

Scenario read_draft(const Draft& draft, const Json& document, const SharedFiles& files) {
  try {
    return read_scenario(document, "", files);
  } catch (const InputError& error) {
    throw error.in_file(draft.place(error.fault().key));
  }
}

}  // namespace

Circumstances::Circumstances(const EvidenceChoice& choice, const Context& context)
    : files_(files_read_once(context.load.files)), timed_paths_(choice.paths) {
  const StarterChoices& choices = choice.described;
  const LoadOptions load{.sets = context.load.sets, .files = files_};
  if (!choice.scenario.empty()) {
    ran_ = site_ = open_scenario(choice.scenario, {.load = load, .notice = context.notice}).base();
  }
  if (!choices.sizes_the_cluster() && (choices.search || !choices.global_batch.empty() || !choices.tokens.empty())) {
    refuse("--nodes", "", "--search, --global-batch and --tokens are for a prediction, and none is asked for",
           "give the size to predict, with --nodes or --gpus");
  }
  const bool told = choices.sizes_the_cluster() || choices.gpus_per_node || !choices.model.empty() ||
                    !choices.gpu.empty() || !choices.technology.empty() || !choices.sequence_length.empty();
  const UsersFiles users(choice.paths, *files_, UsersFiles::Unknown::timed);
  if (!users.timed_paths().empty() && (told || users.describe())) {
    timed_paths_ = users.timed_paths();
    describe_run(users, choices, load);
    if (choices.sizes_the_cluster()) describe_prediction(users, choices, load);
  } else if (told && choice.paths.empty()) {
    refuse("FILE", "", "the built-in measurements say for themselves what ran", "name your own job's files and logs");
  } else if (!site_ && !load.sets.empty()) {
    refuse("--set", load.sets.front(), "there is no scenario to change", "add --scenario FILE");
  }
}

void Circumstances::warn(const std::string& warning) {
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

void Circumstances::warn_of_guessed_network(const Drafted& drafted) {
  if (std::ranges::count(drafted.guessed, "cluster.fabric.technology") == 0) return;
  warn("no file says what network joins the nodes, so it is taken for InfiniBand; --technology names another");
}

void Circumstances::describe_run(const UsersFiles& users, StarterChoices choices, const LoadOptions& load) {
  choices.gpus = choices.nodes = std::nullopt;
  choices.global_batch.clear();
  const Drafted drafted = draft_scenario(users, choices, load, site_ ? &*site_ : nullptr, DraftOf::what_ran);
  for (const std::string& remark : drafted.remarks()) warn(remark);
  if (const std::optional<Fault> fault = first_unknown(drafted, "cluster.")) throw InputError(*fault);
  if (users.time_collectives() || drafted.gpus_that_ran > drafted.draft.count("cluster.node.gpus", 0)) {
    warn_of_guessed_network(drafted);
  }

  std::optional<Fault> unknown = first_unknown(drafted, "workload.");
  if (!unknown && drafted.gpus_that_ran == 0) {
    unknown = Fault{{}, "workload.gpus", {}, "no file says how many GPUs ran", "give them with --set workload.gpus=N"};
  }
  if (unknown && !site_ && users.time_steps()) throw InputError(*unknown);
  Json document = drafted.draft.document();
  if (unknown) document.erase("workload");
  Scenario scenario = read_draft(drafted.draft, document, files_);
  if (unknown && site_) scenario.workload = site_->workload;
  if (unknown && site_ && users.time_steps()) {
    warn(fmt::format("the job's files do not give {}, so the job is taken from {}, but for what its logs state",
                     unknown->key, site_->origin.file));
  }
  for (const std::string& log : unknown ? std::vector<std::string>{} : users.unsized_logs()) {
    warn(fmt::format("{} does not say how many GPUs ran, so it is taken for a run on {}", log, drafted.gpus_that_ran));
  }
  ran_ = std::move(scenario);
}

void Circumstances::describe_prediction(const UsersFiles& users, const StarterChoices& choices, LoadOptions load) {
  // That says how many GPUs the logged run had.
  std::erase_if(load.sets, [](const std::string& set) { return parse_set(set).first == "workload.gpus"; });
  Drafted drafted = draft_scenario(users, choices, load, site_ ? &*site_ : nullptr);
  if (const std::optional<Fault> fault = first_unknown(drafted, "")) throw InputError(*fault);
  if (drafted.states_plan) add_plan_variants(drafted, users.time_steps(), choices.search);
  for (const std::string& remark : drafted.remarks()) warn(remark);
  warn_of_guessed_network(drafted);
  if (drafted.assumes_tokens) {
    warn(fmt::format("the whole run is taken to be {} tokens; --tokens gives its length",
                     drafted.draft.value("workload.tokens").get<std::string>()));
  }
  drafted.draft.erase("cluster.profile");
  Json base = drafted.draft.document();
  base.erase("variants");
  read_draft(drafted.draft, base, files_);
  to_predict_ = drafted.draft.json_text({});
}

}  // namespace rackcast::command
