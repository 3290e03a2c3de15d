#include "models/training/span/spanned_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/neighbours/neighbourhood.hpp"
#include "models/training/folding/typical_step.hpp"
#include "models/training/memory/memory.hpp"

namespace rackcast {

using namespace training;

namespace {

PipelineLayout dealt_layout(const Blueprint& blueprint, const Plan& plan, std::span<const int> layers) {
  return {blueprint.stack, plan, blueprint.layout(plan).schedule, layers};
}

// Each kind in turn takes as many stages as it has room for.
std::vector<int> fill_kinds(const Plan& plan, const TrainingJob& job, const NodesByKind& nodes) {
  const int stage_gpus = job.gpus / plan.pipeline;
  std::vector<int> kinds;
  std::vector<int> sizes;
  int common = 0;
  for (const std::shared_ptr<const Allocation>& kind : nodes) {
    const int gpus = kind->cluster().gpus();
    kinds.resize(std::min<std::size_t>(plan.pipeline, kinds.size() + gpus / stage_gpus),
                 static_cast<int>(sizes.size()));
    sizes.push_back(gpus);
    common = std::gcd(common, gpus);
  }
  if (std::ssize(kinds) == plan.pipeline) return kinds;
  refuse("workload.plan.pipeline", std::to_string(plan.pipeline),
         fmt::format("each stage must run on one kind of node, and the kinds' {} GPUs have room for {} stages of {}",
                     fmt::join(sizes, " and "), kinds.size(), stage_gpus),
         fmt::format(R"(use a multiple of {} on all the GPUs, or "auto", or name one group in workload.group)",
                     std::accumulate(sizes.begin(), sizes.end(), 0) / common));
}

KindCost cost_on(const JobSetup& setup, const Plan& plan) {
  const PlannedStep planned(setup, plan);
  KindCost cost;
  int layers = 0;
  planned.layout.whole.each([&](Block block, int count) {
    BlockCounts one;
    one.add(block);
    const Blocks::Least least = planned.blocks.least(one);
    const Seconds busy = least.forward + least.backward;
    if (!block.is_layer()) (block == Block::head() ? cost.head : cost.embedding) = busy;
    if (!block.is_layer()) return;
    cost.layer += busy * count;
    layers += count;
  });
  cost.layer = cost.layer / layers;
  return cost;
}

void check_stated_layers(const std::vector<int>& layers, const Plan& plan, const TrainingJob& job) {
  const int chunks = plan.pipeline * plan.virtual_stages;
  const auto reject = [&](std::string problem, std::string remedy) {
    refuse("workload.plan.stage_layers", fmt::format("[{}]", fmt::join(layers, ", ")), std::move(problem),
           std::move(remedy));
  };
  if (std::ssize(layers) != chunks) {
    reject(fmt::format("the plan cuts the model into {} chunks", chunks),
           "give a count for each, or leave the key out");
  }
  if (const int sum = std::accumulate(layers.begin(), layers.end(), 0); sum != job.model.layers) {
    reject(fmt::format("they add up to {}, and the model has {} layers", sum, job.model.layers),
           "make the counts add up to the model's layers");
  }
  if (chunks > 2 && std::count(layers.begin() + 1, layers.end() - 1, 0) > 0) {
    reject("only the first and the last chunk may have none", "give each of the others a layer");
  }
}

}  // namespace

namespace training {

SpannedStep::SpannedStep(KindSetups setups, const Plan& plan, const StageDeal& deal)
    : deal_(deal), layout_(dealt_layout(setups[deal.kinds.front()]->blueprint, plan, deal.layers)) {
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    if (stage > 0 && deal.kinds[stage] == deal.kinds[stage - 1]) continue;
    const JobSetup& setup = *setups[deal.kinds[stage]];
    const OnKind& part = parts_.emplace_back(setup, plan, layout_.whole);
    kinds_.push_back({setup, part.share, part.shapes, part.blocks, stage});
  }
}

StepModel SpannedStep::model() const {
  const StageKind& first = kinds_.front();
  return {first.setup, first.share, first.shapes, first.blocks, layout_, std::span(kinds_).subspan(1)};
}

SpannedPlan SpannedStep::simulate() const {
  const StepModel step = model();
  SpannedPlan spanned{{simulate_step(step), step.setup.job}, deal_};
  for (int kind = 0; kind < step.kinds(); ++kind) {
    const int first = kinds_[kind].first_stage;
    const int stages = step.end_stage(kind) - first;
    spanned.shares.push_back({deal_.kinds[first], stages, step.setup.job.gpus / step.plan().pipeline * stages, 0,
                              memory_of_kind(step, kind)});
  }
  for (int chunk = 0; chunk < std::ssize(deal_.layers); ++chunk) {
    spanned.shares[step.kind_of(layout_.schedule.stage_of(chunk))].layers += deal_.layers[chunk];
  }
  return spanned;
}

std::vector<StageCost> stage_costs(const Plan& plan, const TrainingJob& job, std::span<const int> kinds,
                                   std::span<const KindCost> costs) {
  std::vector<StageCost> stages;
  for (const int kind : kinds) stages.push_back({costs[kind].layer});
  const int last = schedule_kind(plan).stage_of(plan, plan.pipeline * plan.virtual_stages - 1);
  stages.front().fixed += costs[kinds.front()].embedding;
  stages[last].fixed += costs[kinds[last]].head + stages[last].layer * job.mtp_layers;
  return stages;
}

DealtLayers deal_layers(KindSetups setups, const Plan& plan, const StageDeal& asked, std::span<const KindCost> costs) {
  std::vector<std::optional<RankShare>> shares(setups.size());
  const auto fill = [&](const PipelineLayout& layout, int stage) {
    const JobSetup& setup = *setups[asked.kinds[stage]];
    std::optional<RankShare>& share = shares[asked.kinds[stage]];
    const Bytes capacity = setup.operators.gpu().memory;
    return peak_memory(share ? *share : share.emplace(setup.blueprint, plan), layout, capacity, stage, stage + 1)
               .peak() /
           usable_memory(capacity);
  };
  const Blueprint& blueprint = setups[asked.kinds.front()]->blueprint;
  if (asked.layers.empty()) {
    return deal_within_memory(blueprint.stack, plan, blueprint.layout(plan).schedule,
                              stage_costs(plan, blueprint.job, asked.kinds, costs), fill);
  }
  const PipelineLayout layout = dealt_layout(blueprint, plan, asked.layers);
  DealtLayers stated{asked.layers, true};
  for (int stage = 0; stage < plan.pipeline; ++stage) stated.fits = stated.fits && fill(layout, stage) <= 1;
  return stated;
}

SimulationOptions on_nodes(SimulationOptions options, const std::shared_ptr<const Allocation>& nodes) {
  options.neighbours = std::make_shared<const Neighbourhood>(
      options.neighbours ? options.neighbours->around(nodes) : Neighbourhood(nodes, {}, options.seed));
  return options;
}

SpannedPlan on_one_kind(FoundPlan found, int kind) {
  const KindShare share{kind, found.plan.pipeline, found.job.gpus, found.job.model.layers, found.memory};
  return {std::move(found), {}, {share}};
}

void check_deal(const StageDeal& asked, const Plan& plan, const TrainingJob& job, const NodesByKind& nodes) {
  if (!asked.layers.empty()) check_stated_layers(asked.layers, plan, job);
  if (asked.kinds.empty()) return;
  const char* key = "workload.plan.stage_groups";
  if (std::ssize(asked.kinds) != plan.pipeline) {
    refuse(key, "", fmt::format("it names {} stages, and the pipeline has {}", asked.kinds.size(), plan.pipeline),
           "name a group for each stage, or leave the key out");
  }
  for (auto run = asked.kinds.begin(); run != asked.kinds.end();) {
    const auto stages = std::ranges::count(asked.kinds, *run);
    if (std::count(run, run + std::min(stages, asked.kinds.end() - run), *run) != stages) {
      refuse(key, "", "the stages of one kind of node do not follow one another", "list each group's stages together");
    }
    const Cluster& cluster = nodes[*run]->cluster();
    if (const auto gpus = stages * (job.gpus / plan.pipeline); gpus > cluster.gpus()) {
      refuse(key, "",
             fmt::format("{} stages need {} {}, and there are {}", stages, gpus, cluster.node.gpu.name, cluster.gpus()),
             "give that group fewer stages, or lower workload.gpus");
    }
    run += stages;
  }
}

}  // namespace training

SpannedPlan simulate_spanning(const TrainingJob& job, const Plan& plan, StageDeal asked, const NodesByKind& nodes,
                              const Profile& profile, const SimulationOptions& options) {
  check_deal(asked, plan, job, nodes);
  if (asked.kinds.empty()) asked.kinds = fill_kinds(plan, job, nodes);
  if (const int kind = asked.kinds.front(); kind == asked.kinds.back() && asked.layers.empty()) {
    return on_one_kind(
        {simulate_training(job, plan, nodes[kind]->cluster(), profile, on_nodes(options, nodes[kind])), job}, kind);
  }
  if (plan.rank_order != RankOrder::data_first) {
    refuse("workload.plan.rank_order", "\"pipeline-first\"",
           "stages on different kinds of node cannot stand side by side",
           R"(use "data-first", or name one group in workload.group)");
  }
  std::deque<JobSetup> kept;
  std::vector<const JobSetup*> setups(nodes.size());
  std::vector<KindCost> costs(nodes.size());
  for (const int kind : asked.kinds) {
    if (setups[kind] != nullptr) continue;
    setups[kind] = &kept.emplace_back(job, nodes[kind], profile, options);
    costs[kind] = cost_on(kept.back(), plan);
  }
  asked.layers = deal_layers(setups, plan, asked, costs).chunks;
  return SpannedStep(setups, plan, asked).simulate();
}

}  // namespace rackcast
