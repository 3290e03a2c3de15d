#include "scenarios/workloads/flows/flows_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/neighbours/shared_flows.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_flows = 20'000;
constexpr Range flow_sizes{1, 0x1p40};

void declare_flow(Keys& keys, BareFlow& flow, const Cluster& cluster, const Names& switches) {
  const std::int64_t nics = std::int64_t{cluster.nodes} * cluster.node.nics;
  const auto declare_nic = [&](const Key& key, int& nic) {
    keys.count(key, nic, {0, 1e9});
    if (nic >= nics && cluster.has_fabric()) {
      keys.reject(key.name, fmt::format("the cluster has {} NICs", nics), fmt::format("use 0 to {}", nics - 1));
    }
  };
  declare_nic({"from", "The sending NIC, counted from 0 through the nodes", required}, flow.from);
  declare_nic({"to", "The receiving NIC", required}, flow.to);
  if (flow.to == flow.from) keys.reject("to", "it is the sender", "name another NIC");
  keys.quantity({"size", "Its payload", required}, flow.size, flow_sizes);
  keys.text({"via", "A switch of a drawn topology that it must pass", "as routing decides"}, flow.via);
  if (flow.via.empty() || std::ranges::find(switches, flow.via) != switches.end()) return;
  if (switches.empty()) {
    keys.reject("via", "only the switches of a drawn topology have names",
                "list switches and links in cluster.fabric.topology, or leave the key out");
  } else {
    keys.reject("via", "no switch has this name", suggest_name(flow.via, switches));
  }
}

}  // namespace

void FlowsKind::declare(Keys& keys, Scenario& scenario) const {
  auto& job = std::get<Job>(scenario.workload);
  const Cluster& cluster = scenario.cluster;
  Names switches;
  for (const CustomFabric::Switch& each : cluster.fabric.custom.switches) switches.push_back(each.name);
  keys.list({"flows", "RDMA writes that start together, with no NCCL or host costs", required}, job.flows,
            [&](Keys& item, BareFlow& flow) {
              item.object({"", "One flow"}, [&](Keys& inner) { declare_flow(inner, flow, cluster, switches); });
            });
  if (job.flows.empty() || job.flows.size() > most_flows) {
    keys.reject("flows", job.flows.empty() ? "it is empty" : "there are too many",
                fmt::format("give from 1 to {} flows", most_flows));
  }
  if (!cluster.has_fabric()) {
    keys.reject("flows", "the cluster has no fabric", "give it at least two nodes, with a NIC in each");
  }
  keys.quantity({"window", "The most bytes that each flow has in flight", "no limit"}, job.window,
                {1e3, flow_sizes.high});
}

// The nodes up to that of its highest NIC.
int FlowsKind::gpus_asked(const Scenario& scenario) const {
  int highest = 0;
  for (const BareFlow& flow : std::get<Job>(scenario.workload).flows) highest = std::max({highest, flow.from, flow.to});
  const Node& node = scenario.cluster.node;
  return (highest / std::max(1, node.nics) + 1) * node.gpus;
}

void FlowsKind::evaluate(Result& result, const Scenario& asked, const Profile& /*profile*/,
                         const EvaluateOptions& options) const {
  const auto& job = std::get<Job>(result.scenario.workload);
  const SimulationOptions simulation = options.simulation(asked.seed);
  FlowsResult outcome =
      options.neighbours ? simulate_shared_flows(job, simulation) : simulate_flows(job, asked.cluster, simulation);
  Summary& summary = result.summary;
  summary.time = outcome.finish;
  summary.fastest = outcome.fastest;
  summary.slowest = outcome.slowest;
  summary.amount = 0;
  for (const BareFlow& flow : job.flows) summary.amount += flow.size.value;
  summary.work = "set of flows";
  summary.tiers = outcome.tiers;
  summary.use = {asked.cluster, options.neighbours ? gpus_asked(asked) : 0};
  summary.warnings = outcome.warnings;
  result.outcome = std::move(outcome);
}

void FlowsKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  const auto& job = std::get<Job>(result.scenario.workload);
  document["finish_s"] = outcome.finish.value;
  document["finish_over_hashes_s"] = Json::array({outcome.fastest.value, outcome.slowest.value});
  Json flows = Json::array();
  for (std::size_t index = 0; index < outcome.flows.size(); ++index) {
    Json json;
    json["from"] = job.flows[index].from;
    json["to"] = job.flows[index].to;
    json["finish_s"] = outcome.flows[index].time.value;
    json["fair_finish_s"] = outcome.flows[index].fair_time.value;
    flows.push_back(std::move(json));
  }
  document["flows"] = std::move(flows);
  document["tiers"] = tiers_json(outcome.tiers);
}

std::vector<SweepFigure> FlowsKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "finish_s"}});
}

}  // namespace rackcast
