#include "library/commands/starter/drafting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <utility>

#include "library/commands/starter/job_size.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/overrides.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::command {
namespace {

constexpr int usual_gpus = 64;
constexpr int usual_gpus_per_node = 8;
// Adam's state, gradients and weights take 18 bytes a parameter; as much again leaves room for activations.
constexpr double roomy_bytes_per_parameter = 36;

std::string origin_of(const Statement& statement) {
  const std::string& setting = statement.setting;
  const std::string source = setting.empty() ? statement.place : fmt::format("{} ({})", statement.place, setting);
  switch (statement.basis) {
    case Statement::read:
      return "read from " + source;
    case Statement::derived:
      return "read from " + source + ", and worked out";
    case Statement::tool_default:
      return statement.place.empty() ? "assumed: the trainer's default" : "assumed: not set in " + source;
    case Statement::hinted:
      break;
  }
  return "assumed from a hint in " + source;
}

// A plain number stays one; anything else is text, which the scenario's reader understands ("2T") or refuses.
Json flag_value(const std::string& text) {
  const std::optional<std::int64_t> number = scan::integer(text);
  return number && text[0] != '0' ? Json(*number) : Json(text);
}

bool is_size(std::string_view key) { return key == "cluster.gpus" || key == "cluster.nodes"; }

// A guess from the number of NVLinks does not outweigh a log that names its GPU, and a test on part of a node does not
// shrink the node.
bool job_knows_better(const Statements& job, const Statement& of_cluster) {
  const auto own = std::ranges::find(job.values, of_cluster.key, &Statement::key);
  if (own == job.values.end() || own->basis == Statement::hinted || is_size(own->key)) return false;
  if (own->key == "cluster.node.gpus" && of_cluster.basis == Statement::derived) {
    return scan::integer(of_cluster.value) < scan::integer(own->value);
  }
  return of_cluster.basis == Statement::hinted;
}

class Drafter {
 public:
  Drafter(const UsersFiles& files, const StarterChoices& choices, const LoadOptions& load, const Scenario* site,
          DraftOf purpose)
      : files_(files), choices_(choices), load_(load), site_(site), purpose_(purpose) {
    for (const std::string& set : load.sets) sets_.push_back(parse_set(set));
  }

  // `gpus` is the cluster's size where nothing states one.
  Drafted draft(int gpus) {
    made_ = {};
    given_.clear();
    try {
      made_.draft.set("version", scenario_version);
      made_.draft.set("name", "");
      made_.draft.set("workload.kind", "training", "assumed");
      draft_cluster(gpus);
      draft_workload();
      draft_rest();
    } catch (const InputError& error) {
      throw error.in_file(made_.draft.place(error.fault().key));
    }
    return std::move(made_);
  }

  // Where the size was assumed: the GPUs that the last draft's job needs. Otherwise 0.
  int gpus_needed() const { return gpus_needed_; }

 private:
  Draft& keys() { return made_.draft; }

  void put(const std::string& key, const Json& value, std::string origin, std::string place = {}) {
    if (is_size(key)) keys().erase(key == "cluster.gpus" ? "cluster.nodes" : "cluster.gpus");
    keys().set(key, value, std::move(origin), std::move(place));
  }

  void put(const Statement& statement) {
    put(statement.key, parse_json(statement.value, statement.place), origin_of(statement), statement.place);
  }

  void give(const std::string& key, const Json& value, const std::string& flag) {
    put(key, value, "given with " + flag);
    given_.push_back(key);
  }

  void give_text(const std::string& key, const std::string& text, const std::string& flag) {
    if (!text.empty()) give(key, flag_value(text), flag);
  }

  void give_sets(std::string_view under) {
    for (const auto& [key, value] : sets_) {
      if (is_within(key, under)) give(key, value, "--set");
    }
  }

  bool was_given(std::string_view key) const {
    return std::ranges::any_of(
        given_, [&](const std::string& given) { return is_within(key, given) || (is_size(key) && is_size(given)); });
  }

  void guess(const std::string& key, const Json& value) {
    if (!keys().has(key)) made_.guessed.push_back(key);
    keys().assume(key, value);
  }

  void take_remarks(const Statements& stated) {
    made_.unmodelled.insert(made_.unmodelled.end(), stated.unmodelled.begin(), stated.unmodelled.end());
    made_.questions.insert(made_.questions.end(), stated.questions.begin(), stated.questions.end());
    made_.warnings.insert(made_.warnings.end(), stated.warnings.begin(), stated.warnings.end());
  }

  void take_cluster_files(const Statements& job) {
    if (site_ != nullptr) {
      const Json resolved = scenario_json(*site_);
      for (const char* key : {"cluster", "cost", "reliability"}) {
        if (resolved.contains(key)) put(key, resolved[key], "read from " + site_->origin.file);
      }
      for (const std::string& path : files_.site_paths()) {
        made_.warnings.push_back(
            fmt::format("{} is left out, since the cluster and its prices are those of {}", path, site_->origin.file));
      }
      return;
    }
    const Statements cluster = files_.cluster();
    take_remarks(cluster);
    for (const Statement& statement : job.values) {
      if (statement.key.starts_with("cluster.") && !is_size(statement.key)) put(statement);
    }
    for (const Statement& statement : cluster.values) {
      if (!job_knows_better(job, statement)) put(statement);
    }
    std::erase_if(made_.questions, [&](const OpenQuestion& question) {
      const auto own = std::ranges::find(job.values, question.key, &Statement::key);
      return own != job.values.end() && own->basis != Statement::hinted;
    });
    if (keys().has("cluster.groups")) keys().erase("cluster.node");
  }

  void take_cluster_flags() {
    if (choices_.gpus && choices_.nodes) refuse("--nodes", "", "--gpus gives the size too", "give one of them");
    if (keys().has("cluster.groups") &&
        (choices_.sizes_the_cluster() || choices_.gpus_per_node || !choices_.gpu.empty())) {
      refuse("cluster.groups", "", "the files describe several kinds of node, so a flag cannot say which it means",
             "change one with --set cluster.groups.NAME.nodes=N or .node.gpu=NAME");
    }
    const auto give_count = [&](const char* key, const char* flag, const std::optional<std::int64_t>& count, int most) {
      if (!count) return;
      require_within(flag, *count, 1, most);
      give(key, *count, flag);
    };
    const int drawn_nodes = keys().count("cluster.nodes", 0);
    give_count("cluster.gpus", "--gpus", choices_.gpus, most_starter_gpus);
    give_count("cluster.nodes", "--nodes", choices_.nodes, most_starter_gpus);
    give_text("cluster.node.gpu", choices_.gpu, "--gpu");
    give_count("cluster.node.gpus", "--gpus-per-node", choices_.gpus_per_node, most_starter_gpus_per_node);
    give_text("cluster.fabric.technology", choices_.technology, "--technology");

    const std::int64_t nodes =
        choices_.nodes.value_or(choices_.gpus.value_or(0) / keys().count("cluster.node.gpus", usual_gpus_per_node));
    if (has_drawn_fabric() && nodes > drawn_nodes) {
      made_.warnings.push_back(fmt::format(
          "the files' fabric has room for {} nodes, so a fat tree is assumed for the larger cluster", drawn_nodes));
      forget_drawn_fabric();
    }
  }

  void forget_drawn_fabric() {
    keys().erase("cluster.fabric.topology");
    keys().erase("cluster.fabric.node_names");
  }

  // The measurements are replayed on as many nodes as each took, so two are enough to give them a fabric.
  void make_room_for_runs() {
    const Cluster cluster = cluster_for_job();
    const int needed = std::max(2, divide_up(made_.gpus_that_ran, cluster.node.gpus));
    if (group_.empty() && cluster.nodes >= needed) return;
    if (has_drawn_fabric()) {
      made_.warnings.emplace_back("the measurements are replayed on a fat tree, and not on the files' own fabric");
      forget_drawn_fabric();
    }
    if (!group_.empty()) {
      made_.warnings.push_back(
          fmt::format("the measurements are taken to be of {}, the group with the most GPUs", group_));
      const std::string node = "cluster.groups." + std::exchange(group_, "") + ".node";
      put("cluster.node", keys().value(node), "", keys().place(node));
      keys().erase("cluster.groups");
      for (OpenQuestion& question : made_.questions) {
        if (is_within(question.key, node)) question.key.replace(0, node.size(), "cluster.node");
      }
      std::erase_if(made_.questions, [](const OpenQuestion& it) { return is_within(it.key, "cluster.groups"); });
    }
    put("cluster.nodes", std::max(needed, cluster.nodes), "assumed");
  }

  bool has_drawn_fabric() {
    const Json topology = keys().value("cluster.fabric.topology");
    return topology.is_object() ||
           (topology.is_string() && topology.get<std::string>().find_first_of("./") != std::string::npos);
  }

  void draft_cluster(int gpus) {
    const Statements job = files_.job(0);
    give_sets("workload.gpus");
    made_.gpus_that_ran = std::min(keys().count("workload.gpus", stated_gpus(job)), most_starter_gpus);
    take_cluster_files(job);
    take_cluster_flags();
    give_sets("cluster");
    assumed_size_ = false;
    if (!keys().has("cluster.groups")) {
      assumed_size_ = !keys().has("cluster.gpus") && !keys().has("cluster.nodes");
      const int total = keys().count("cluster.gpus", assumed_size_ ? std::max(made_.gpus_that_ran, 0) : 0);
      guess("cluster.node.gpu", "h100-sxm");
      keys().assume("cluster.node.gpus", total > 0 ? std::min(total, usual_gpus_per_node) : usual_gpus_per_node);
      if (assumed_size_) size_for_job(job, gpus);
    }
    for (const OpenQuestion& question : made_.questions) {
      if (question.key.starts_with("cluster.") && is_essential(question.key)) guess(question.key, "h100-sxm");
    }
    guess("cluster.fabric.technology", "infiniband");
    if (purpose_ == DraftOf::what_ran && site_ == nullptr) make_room_for_runs();
    keys().assume("cluster.fabric.topology",
                  keys().value("cluster.fabric.technology") == "slingshot" ? "dragonfly" : "fat-tree");
    keys().assume("cluster.fabric.oversubscription", "1:1");
  }

  // Whole nodes, for the GPUs on which the job ran or else for `gpus`.
  void size_for_job(const Statements& job, int gpus) {
    const int node = keys().count("cluster.node.gpus", usual_gpus_per_node);
    const auto stated = std::ranges::find(job.values, "cluster.gpus", &Statement::key);
    assumed_size_ = made_.gpus_that_ran == 0;
    const int whole = divide_up(assumed_size_ ? gpus : made_.gpus_that_ran, node) * node;
    const bool read = !assumed_size_ && !was_given("workload.gpus");
    put("cluster.gpus", whole, read ? origin_of(*stated) : "assumed", read ? stated->place : "");
  }

  // The draft's cluster; with groups, the largest of them, on which the job is then told to run.
  Cluster cluster_for_job() {
    const Scenario scenario = read_scenario(Json{{"cluster", keys().value("cluster")}}, "", load_.files);
    if (scenario.groups.empty()) return scenario.cluster;
    const ClusterGroup& largest = *std::ranges::max_element(
        scenario.groups, {}, [](const ClusterGroup& group) { return group.nodes * group.node.gpus; });
    group_ = largest.name;
    return cluster_of(scenario, largest);
  }

  void take_job(int gpus) {
    job_ = files_.job(gpus);
    for (const Statement& statement : job_.values) {
      // They follow from the cluster's size, which the user may change.
      if (statement.key == "workload.gpus" || statement.key == "workload.plan.data") continue;
      if (!statement.key.starts_with("cluster.")) put(statement);
    }
    give_text("workload.model", choices_.model, "--model");
    give_text("workload.sequence_length", choices_.sequence_length, "--sequence-length");
    give_text("workload.global_batch", choices_.global_batch, "--global-batch");
    give_text("workload.tokens", choices_.tokens, "--tokens");
    give_sets("workload");
    made_.gpus_that_ran = keys().count("workload.gpus", made_.gpus_that_ran);
  }

  // A job stays at the size at which it ran, unless the user asks for another, or the cluster is too small for it.
  int size_job(int available) {
    const int ran = made_.gpus_that_ran;
    const bool stays = purpose_ == DraftOf::what_ran || (ran <= available && !was_given("cluster.gpus"));
    if (ran > 0 && (stays || was_given("workload.gpus"))) {
      take_job(ran);
      if (ran != available && !was_given("workload.gpus"))
        put("workload.gpus", ran, "read from the job's files: it ran on so many");
      return ran;
    }
    const int replica = gpus_of_a_replica(keys());
    if (assumed_size_) gpus_needed_ = divide_up(available, replica) * replica;
    const int gpus = available / replica * replica;
    if (gpus == 0 && !assumed_size_) {
      refuse("workload.plan", "", fmt::format("it needs {} GPUs or more, and the cluster has {}", replica, available),
             "ask for a larger cluster, or search for a plan with --set workload.plan=auto");
    }
    if (gpus == 0 || gpus == available) return available;
    take_job(gpus);
    put("workload.gpus", gpus, fmt::format("assumed: the plan takes GPUs {} at a time", replica));
    return gpus;
  }

  void draft_training(int gpus, const Gpu& gpu) {
    guess("workload.sequence_length", 4096);
    if (gpus != made_.gpus_that_ran && !was_given("workload.global_batch")) {
      if (auto raised = fit_batch(keys(), gpus)) made_.warnings.push_back(std::move(*raised));
    }
    guess("workload.global_batch", std::int64_t{4} * gpus * keys().count("workload.plan.micro_batch", 1));
    keys().assume("workload.precision", gpu.bf16.value > 0 ? "bf16" : "fp16");
    made_.assumes_tokens = !keys().has("workload.tokens");
    keys().assume("workload.tokens", keys().has("workload.lora") ? "1B" : "1T");
  }

  // Flags that could not be read may hold any part of the job, and Megatron cannot start without its model.
  void ask_instead_of_guessing() {
    const auto found = std::ranges::find(job_.questions, "workload", &OpenQuestion::key);
    for (const std::string& key : made_.guessed) {
      if (!is_within(key, "workload") || std::ranges::count(job_.questions, key, &OpenQuestion::key) > 0) continue;
      if (found != job_.questions.end()) {
        made_.questions.push_back({key, found->place, "no flag that could be read states it"});
      } else if (key == "workload.model" && keys().value("workload.software.base") == "megatron-core" &&
                 !job_.values.empty()) {
        made_.questions.push_back({key, files_.paths().front(), "no flag that could be read states it"});
      }
    }
  }

  void draft_workload() {
    const Cluster cluster = cluster_for_job();
    take_job(cluster.gpus());
    const Json kind = keys().value("workload.kind");
    const bool planned = kind == "training" || kind == "rl";
    if (!group_.empty() && kind != "queue") keys().assume("workload.group", group_, "the group with the most GPUs");
    if (planned || kind == "serving") guess("workload.model", "llama-3.1-8b");
    const int gpus = planned ? size_job(cluster.gpus()) : cluster.gpus();
    made_.job_gpus = gpus;
    if (kind == "training") draft_training(gpus, cluster.node.gpu);
    take_remarks(job_);
    ask_instead_of_guessing();
    if (planned && gpus < cluster.gpus() && gpus == made_.gpus_that_ran && purpose_ == DraftOf::what_is_asked) {
      made_.warnings.push_back(fmt::format(
          "the job keeps its {} GPUs, and pays for all {} of the cluster; to spread it over them, give --gpus {}", gpus,
          cluster.gpus(), cluster.gpus()));
    }
    std::erase_if(made_.questions, [&](const OpenQuestion& question) { return was_given(question.key); });

    made_.states_plan = planned && keys().value("workload.plan").is_object();
    for (const OpenQuestion& question : made_.questions) {
      if (!is_within(question.key, "workload.plan") || question.key == "workload.plan.data") continue;
      const bool whole = question.key == "workload.plan";
      put(whole && made_.states_plan ? "workload.plan.base" : question.key, "auto",
          "TO ANSWER, and searched until then: " + question.reason);
    }
    made_.states_plan = made_.states_plan && keys().value("workload.plan.base").is_null();
    if (planned) keys().assume("workload.plan", "auto");
    if (assumed_size_ && kind == "training") make_room_for_model(cluster.node.gpu);
  }

  void make_room_for_model(const Gpu& gpu) {
    if (keys().has("workload.lora") || !made_.blocking().empty()) return;
    const Json job{{"model", keys().value("workload.model")}, {"sequence_length", 1024}, {"global_batch", 1024}};
    const Scenario scenario =
        read_scenario(Json{{"workload", job}, {"cluster", keys().value("cluster")}}, "", load_.files);
    const double bytes =
        roomy_bytes_per_parameter * total_parameters(std::get<TrainingWorkload>(scenario.workload).job.model);
    const int gpus = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(bytes / gpu.memory.value, 1e6))));
    const int replica = gpus_of_a_replica(keys());
    gpus_needed_ = std::max(gpus_needed_, divide_up(gpus, replica) * replica);
  }

  void draft_rest() {
    const Json kind = keys().value("workload.kind");
    const Json model = keys().value("workload.model");
    const Json name = model.is_object() ? model.value("name", model.value("base", Json())) : model;
    const bool open = std::ranges::count(made_.blocking(), "workload.model", &OpenQuestion::key) > 0;
    const bool named = !open && name.is_string() && !scan::contains(name.get<std::string>(), "/");
    const std::string job = named ? name.get<std::string>() : model.is_null() ? "My jobs" : "My model";
    const Cluster cluster = cluster_for_job();
    const std::string share = made_.job_gpus < cluster.gpus() ? fmt::format("{} of ", made_.job_gpus) : "";
    keys().set("name", fmt::format("{} on {}{} x {}", job, share, cluster.gpus(), cluster.node.gpu.name));
    if (!cluster.has_fabric() && group_.empty()) std::erase(made_.guessed, "cluster.fabric.technology");
    for (const auto& [key, value] : sets_) {
      if (!is_within(key, "cluster") && !is_within(key, "workload")) give(key, value, "--set");
    }
    keys().assume("cost.kind", "owned");
    if (keys().value("cost.kind") == "owned") {
      keys().assume("cost.years", 4);
      keys().assume("cost.utilization", 0.8);
    }
  }

  const UsersFiles& files_;
  const StarterChoices& choices_;
  const LoadOptions& load_;
  const Scenario* site_;
  DraftOf purpose_;
  std::vector<KeyPatch> sets_;

  Drafted made_;
  Statements job_;
  std::vector<std::string> given_;
  std::string group_;
  bool assumed_size_ = false;
  int gpus_needed_ = 0;
};

}  // namespace

Drafted draft_scenario(const UsersFiles& files, const StarterChoices& choices, const LoadOptions& load,
                       const Scenario* site, DraftOf purpose) {
  Drafter drafter(files, choices, load, site, purpose);
  Drafted drafted = drafter.draft(usual_gpus);
  // Without files the size is a flag's documented default.
  const int needed = files.paths().empty() ? 0 : drafter.gpus_needed();
  return needed > usual_gpus ? drafter.draft(needed) : drafted;
}

}  // namespace rackcast::command
