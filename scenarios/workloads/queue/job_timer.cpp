#include "scenarios/workloads/queue/job_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "models/collectives/parameters.hpp"
#include "models/neighbours/neighbourhood.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/findings.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast {
namespace {

constexpr double fullest_tenant_load = 0.95;

Seconds time_of_a_unit(const Summary& summary) {
  return summary.output.per_second > 0 ? Seconds{1 / summary.output.per_second} : summary.time / summary.amount;
}

double with_crowding(double tenant_load, int crowding) {
  return std::min(fullest_tenant_load, tenant_load + (1 - tenant_load) * crowding / 10);
}

}  // namespace

JobTimer::JobTimer(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options)
    : scenario_(scenario),
      profile_(profile),
      options_{.every_rank = options.every_rank, .checkpoint = options.checkpoint, .network = options.network},
      findings_(options.findings),
      scenario_hash_(findings_ == nullptr ? 0 : hash_text(json_text(scenario_json(scenario), -1))),
      groups_(queue_groups(scenario)) {}

const std::shared_ptr<const Hardware>& JobTimer::hardware_at(int crowding) {
  std::shared_ptr<const Hardware>& hardware = hardware_[crowding];
  if (hardware) return hardware;
  Machine machine = machine_of(scenario_);
  machine.fabric.tenant_load = with_crowding(machine.fabric.tenant_load, crowding);
  hardware = build_hardware(std::move(machine), profile_);
  return hardware;
}

int JobTimer::add(const Scenario& workload, std::string name, const std::string& key, bool may_shrink) {
  Scenario own = workload;
  Json keys = write_keys([&](Keys& writer) { declare_any_workload(writer, own); }, *scenario_.origin.files);
  kind_of(own).forget_size(keys, own);
  if (keys.contains("gpus")) keys["gpus"] = 1;
  const std::string identity =
      fmt::format("{} {} {}", name, may_shrink, keys.dump(-1, ' ', false, Json::error_handler_t::replace));
  const auto [entry, is_new] = numbers_.try_emplace(identity, static_cast<int>(works_.size()));
  if (!is_new) return entry->second;
  if (name.empty()) name = kind_of(own).model_name(own);
  if (name.empty()) name = kind_of(own).name();
  works_.push_back({std::move(keys), std::move(name), key, may_shrink});
  return entry->second;
}

// Nodes are dealt evenly to the largest blocks.
std::vector<int> JobTimer::nodes_for_shape(const PlacementShape& shape) const {
  struct Block {
    int first = 0, size = 0, taken = 0;
  };
  const NodePool& pool = pools_[shape.pool];
  std::vector<Block> blocks;
  blocks.reserve(pool.blocks.size());
  int first = first_node_of(scenario_, groups_[shape.pool]);
  for (const int size : pool.blocks) blocks.push_back({std::exchange(first, first + size), size});
  std::ranges::stable_sort(blocks, std::greater{}, &Block::size);
  blocks.resize(std::max(shape.blocks, pool.fewest_blocks(shape.gpus)));
  for (int left = pool.nodes_for(shape.gpus), turn = 0; left > 0; ++turn) {
    Block& block = blocks[turn % blocks.size()];
    if (block.taken == block.size) continue;
    ++block.taken;
    --left;
  }
  std::vector<int> nodes;
  for (const Block& block : blocks) {
    for (int node = 0; node < block.taken; ++node) nodes.push_back(block.first + node);
  }
  return nodes;
}

Scenario JobTimer::job_scenario(int gpus, const Cluster& cluster) const {
  Scenario own{.seed = scenario_.seed, .cluster = cluster, .origin = scenario_.origin};
  own.economics.storage = scenario_.economics.storage;
  own.economics.loader = scenario_.economics.loader;
  own.cluster.nodes = (gpus + cluster.node.gpus - 1) / cluster.node.gpus;
  own.cluster.placement = Placement::packed;
  return own;
}

// Without a shape, or where the kind cannot be given nodes, the job has a cluster of its own size.
JobTimer::MaybeTiming JobTimer::run(Work& work, int gpus, const Cluster& cluster, const PlacementShape* shape,
                                    const Timing* planned) {
  if (options_.checkpoint) options_.checkpoint();
  Scenario own = job_scenario(gpus, cluster);
  try {
    if (planned != nullptr) {
      own.workload = planned->workload;
    } else {
      if (work.keys.contains("gpus")) work.keys["gpus"] = gpus;
      read_keys(work.keys, "workload", "", [&](Keys& keys) { declare_any_workload(keys, own); }, *own.origin.files);
    }
    const WorkloadKind& kind = kind_of(own);
    EvaluateOptions options = options_;
    if (shape != nullptr) own.cluster.fabric.tenant_load = with_crowding(cluster.fabric.tenant_load, shape->crowding);
    if (shape != nullptr && kind.shares_a_fabric() && !kind.drives_nics()) {
      auto nodes = std::make_shared<const Allocation>(hardware_at(shape->crowding), nodes_for_shape(*shape));
      options.neighbours = std::make_shared<const Neighbourhood>(std::move(nodes), std::vector<Neighbour>{}, own.seed);
    }
    Result result{own};
    kind.evaluate(result, own, profile_, options);
    if (!result.summary.fits) refuse("workload", "", "it does not fit in memory", "give it more GPUs, or another plan");
    const Summary& summary = result.summary;
    return Timing{std::move(result.scenario.workload),
                  summary.plan,
                  summary.time,
                  time_of_a_unit(summary),
                  summary.output.healthy_run_time,
                  summary.use.gpus,
                  summary.use.busy_share,
                  load_between_switches(summary.tiers)};
  } catch (const InputError& error) {
    work.fault = error.fault();
    return std::nullopt;
  }
}

JobTimer::MaybeTiming JobTimer::search(int work, int gpus, const Cluster& cluster, const PlacementShape* shape) {
  if (findings_ == nullptr) return run(works_[work], gpus, cluster, shape, nullptr);
  const std::string key = fmt::format("queue {:016x}, work {} on {} GPUs of {}", scenario_hash_, work, gpus,
                                      shape == nullptr ? "the record" : fmt::format("pool {}", shape->pool));
  const Json found = findings_->find(key);
  if (found.contains("fault")) {
    works_[work].fault = fault_from(found.at("fault"));
    return std::nullopt;
  }
  if (!found.is_null()) return timing_from(found, job_scenario(gpus, cluster));
  MaybeTiming timing = run(works_[work], gpus, cluster, shape, nullptr);
  findings_->keep(key, timing ? timing_json(*timing, job_scenario(gpus, cluster))
                              : Json{{"fault", fault_json(works_[work].fault)}});
  return timing;
}

void JobTimer::search_plans(int work, int gpus, const std::set<int>& pools) {
  try {
    const int timed = reference(work, gpus).gpus;
    for (const int pool : pools) together(work, pool, timed);
  } catch (const InputError&) {
    return;  // the findings hold it, and the replay reports it if it comes to that job
  }
}

const JobTimer::MaybeTiming& JobTimer::together(int work, int pool, int gpus) {
  const auto [entry, is_new] = together_.try_emplace({work, pool, gpus});
  if (is_new && gpus <= pools_[pool].gpus()) {
    const PlacementShape shape{pool, gpus, pools_[pool].fewest_blocks(gpus)};
    entry->second = search(work, gpus, cluster_of(scenario_, groups_[pool]), &shape);
  }
  return entry->second;
}

JobTimer::MaybeTiming JobTimer::on_reference(int work, int gpus) {
  if (const std::optional<Cluster>& recorded = std::get<QueueWorkload>(scenario_.workload).recorded_on) {
    return search(work, gpus, *recorded, nullptr);
  }
  for (int pool = 0; pool < std::ssize(pools_); ++pool) {
    if (const MaybeTiming& timing = together(work, pool, gpus)) return timing;
  }
  return std::nullopt;
}

void JobTimer::refuse_work(int work, int gpus) const {
  Fault fault = works_[work].fault;
  if (fault.key.starts_with("workload")) fault.key = fmt::format("{}.{}", works_[work].key, fault.key);
  fault.problem = fmt::format("for a job of {} GPU{}, {}", gpus, gpus == 1 ? "" : "s", fault.problem);
  if (works_[work].may_shrink) fault.remedy += "; from_gpus and to_gpus say which jobs do this work";
  throw InputError(std::move(fault));
}

const JobTimer::Reference& JobTimer::reference(int work, int gpus) {
  if (const auto known = references_.find({work, gpus}); known != references_.end()) return known->second;
  std::optional<Fault> first_fault;
  for (int timed = gpus; timed > 0; timed = static_cast<int>(std::bit_floor(timed - 1U))) {
    if (const MaybeTiming timing = on_reference(work, timed)) {
      return references_[{work, gpus}] = {timed, timing->step, timing->unit, timing->whole_run};
    }
    if (!first_fault) first_fault = works_[work].fault;
    if (!works_[work].may_shrink) break;
  }
  works_[work].fault = first_fault.value_or(Fault{});
  refuse_work(work, gpus);
}

Pace JobTimer::pace(int work, const PlacementShape& shape) {
  if (const auto known = paces_.find({work, shape}); known != paces_.end()) return known->second;
  const Reference& recorded = reference(work, shape.gpus);
  const ClusterGroup& group = groups_[shape.pool];
  const MaybeTiming& best = together(work, shape.pool, recorded.gpus);
  if (!best) {
    warnings_.push_back(fmt::format("Jobs of {} on {} GPU{} cannot run on {}: {}.", works_[work].name, shape.gpus,
                                    shape.gpus == 1 ? "" : "s", group.name, works_[work].fault.problem));
    return paces_[{work, shape}] = {endless};
  }
  MaybeTiming timing = best;
  const NodePool& pool = pools_[shape.pool];
  const PlacementShape timed{shape.pool, recorded.gpus, std::min(shape.blocks, pool.nodes_for(recorded.gpus)),
                             shape.crowding};
  if (timed.crowding > 0 || timed.blocks > pool.fewest_blocks(timed.gpus)) {
    timing = run(works_[work], timed.gpus, cluster_of(scenario_, group), &timed, &*best);
    // A plan may need its GPUs in one NVLink domain.
    if (!timing) timing = run(works_[work], timed.gpus, cluster_of(scenario_, group), &timed, nullptr);
    if (!timing) refuse_work(work, shape.gpus);
  }
  Pace found{timing->unit / recorded.unit, timing->busy_share};
  // A plan may leave some of the job's GPUs idle.
  if (timing->gpus > 0) found.busy_share *= std::min(1.0, 1.0 * timing->gpus / timed.gpus);
  found.uplink_load = timing->uplink_load;
  speeds_.push_back({works_[work].name, group.name, shape, 1 / found.stretch, timing->plan});
  return paces_[{work, shape}] = found;
}

}  // namespace rackcast
