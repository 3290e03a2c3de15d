#include "models/training/search/fitting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "models/training/memory/memory.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

// Whether the request leaves room for that kind of recomputation.
bool allows(const PlanRequest& request, Recompute kind) {
  if (request.recompute.kind != request.recompute.searched) return request.recompute.value_or(Recompute::none) == kind;
  if (request.recompute_layers.value_or(0) > 0) return kind == Recompute::full;
  return request.recompute_modules.value_or({}).empty() || kind == Recompute::selective;
}

std::vector<EnumSet<RecomputedModule>> growing_module_sets(const PlanSpace& space, const TrainingJob& job) {
  const PlanRequest& request = space.request();
  if (!allows(request, Recompute::selective)) return {};
  if (request.recompute_modules.kind != request.recompute_modules.searched || !space.offers().recompute_modules) {
    // Beside a fused attention kernel, recomputing its core saves nothing.
    const bool saves = space.trainer().recomputes_products || !job.software.flash_attention;
    const EnumSet<RecomputedModule> stated = request.recompute_modules.value_or({});
    if (saves || !stated.empty() || !allows(request, Recompute::none)) return {stated};
    return {};
  }
  std::vector<EnumSet<RecomputedModule>> sets;
  const auto add_if = [&](bool present, RecomputedModule module) {
    if (!present) return;
    sets.push_back(sets.empty() ? EnumSet<RecomputedModule>{} : sets.back());
    sets.back().add(module);
  };
  // Those that save most for their time come first.
  const Transformer& model = job.model;
  add_if(!job.software.flash_attention, RecomputedModule::attention_core);
  add_if(model.latent_attention.has_value(), RecomputedModule::latent_up);
  add_if(model.experts.has_value(), RecomputedModule::expert_activation);
  add_if(true, RecomputedModule::norms);
  add_if(!model.experts || model.experts->dense_layers > 0, RecomputedModule::mlp);
  add_if(model.experts.has_value(), RecomputedModule::experts);
  return sets;
}

// A stated feature that the trainer lacks is wanted all the same. To obey the rule against it would leave only the
// plans in which it has nothing to act on.
LaunchRules::Set rules_against_stated_features(const LaunchRules& rules, const PlanSpace& space,
                                               const TrainingJob& job) {
  const PlanRequest& request = space.request();
  const Plan offered{.context = 2,
                     .pipeline = 2,
                     .virtual_stages = 2,
                     .data = 2,
                     .expert = 2,
                     .schedule = space.offers().schedules.back(),
                     .context_exchange = space.offers().context_exchanges.front()};
  Plan asked = offered;
  asked.schedule = request.schedule.value_or(offered.schedule);
  asked.context_exchange = request.context_exchange.value_or(offered.context_exchange);
  asked.rank_order = request.rank_order.value_or(offered.rank_order);
  asked.overlap_experts = request.overlap_experts.value_or(false);
  TrainingJob probe = job;
  probe.global_batch = 16;
  const LaunchRules::Set broken = rules.broken(probe, asked);
  probe.software.dispatcher.reset();
  return broken & ~rules.broken(probe, offered);
}

// Of two shardings of one plan. Overlap takes no memory, and ZeRO 1 only ever saves some.
bool is_as_lean(const Plan& plan, const Plan& other) {
  return plan.zero == other.zero ? plan.shard_group == other.shard_group : plan.zero == 1 && other.zero == 0;
}

// CUDA graphs take memory only where a graph of the whole step pads the experts.
bool take_same_memory(const TrainingJob& job, Switches some, const Switches& others) {
  const auto pads = [&](const Switches& it) { return job.model.experts && it.cuda_graphs == CudaGraphs::step; };
  if (pads(some) != pads(others)) return false;
  some.cuda_graphs = others.cuda_graphs;
  return some == others;
}

void keep_fewest(LaunchRules::Set& fewest, LaunchRules::Set broken) {
  if (broken != 0 && (fewest == 0 || std::popcount(broken) < std::popcount(fewest))) fewest = broken;
}

}  // namespace

std::vector<Plan> growing_recomputation(const PlanSpace& space, const TrainingJob& job, Plan plan) {
  const PlanRequest& request = space.request();
  std::vector<Plan> plans;
  if (allows(request, Recompute::none)) plans.push_back(plan);
  plan.recompute = Recompute::selective;
  for (const EnumSet<RecomputedModule> modules : growing_module_sets(space, job)) {
    plan.recompute_modules = modules;
    plans.push_back(plan);
  }
  if (!allows(request, Recompute::full)) return plans;
  plan.recompute = Recompute::full;
  plan.recompute_modules = {};
  // Trainers take a count for each chunk.
  const int chunks = plan.pipeline * plan.virtual_stages;
  plan.recompute_layers = job.model.layers / 2 / chunks * chunks;
  const bool partly =
      request.recompute_layers.kind == request.recompute_layers.searched && space.offers().recompute_layers;
  if (partly && plan.recompute_layers > 0) plans.push_back(plan);
  plan.recompute_layers = request.recompute_layers.value_or(0);
  plans.push_back(plan);
  return plans;
}

Fitter::Fitter(const PlanSpace& space, const Trials& trials)
    : space_(space),
      trials_(trials),
      rules_(trials.job().software.base, trials.node()),
      may_keep_all_(allows(space.request(), Recompute::none)),
      may_recompute_layers_(allows(space.request(), Recompute::full)),
      module_sets_(growing_module_sets(space, trials.job())) {}

bool Fitter::starts(const Trial& trial, const Plan& plan, Fitting& found) const {
  const LaunchRules::Set broken = rules_.broken(trial.job, plan) & ~allowances_.waived;
  keep_fewest(found.fewest_broken, broken);
  return broken == 0;
}

TrainingMemory Fitter::weigh(const Trial& trial, const RankShare& share, Fitting& found) const {
  const Plan& plan = share.plan;
  const std::vector<LayerActivations>& activations = activations_.of(
      {plan.tensor, plan.context, plan.expert, plan.expert_tensor, plan.micro_batch, plan.sequence_parallel ? 1 : 0,
       static_cast<int>(plan.context_exchange), static_cast<int>(plan.recompute), plan.recompute_modules.bits(),
       plan.offload.bits(), trial.switches.number()},
      [&] { return activations_by_block(share, static_cast<int>(trial.blueprint.layers(plan).size())); });
  const TrainingMemory memory =
      peak_memory(share, trial.blueprint.layout(plan), trials_.node().gpu.memory, activations);
  found.least_memory = std::min(found.least_memory, memory.peak());
  if (!memory.fits) ++found.unfit;
  return memory;
}

std::optional<Plan> Fitter::fewest_modules(const Trial& trial, RankShare share, Needed& needed, Fitting& found) const {
  Plan& plan = share.plan;
  plan.recompute = Recompute::selective;
  std::optional<Plan> fewest;
  // From the most down, since most plans that come here fit under none.
  for (std::size_t count = std::min(needed.module_sets, module_sets_.size() + 1); count > 1; --count) {
    plan.recompute_modules = module_sets_[count - 2];
    if (!starts(trial, plan, found)) {
      needed.refused = true;
      continue;
    }
    if (!weigh(trial, share, found).fits) break;
    fewest = plan;
    needed.module_sets = count - 1;
  }
  return fewest;
}

std::optional<Plan> Fitter::fewest_layers(const Trial& trial, RankShare share, std::optional<Bytes> unaided,
                                          Needed& needed, Fitting& found) const {
  Plan& plan = share.plan;
  const Choice<int>& asked = space_.request().recompute_layers;
  plan.recompute = Recompute::full;
  plan.recompute_layers = asked.value_or(0);
  if (!may_recompute_layers_ || needed.layers_a_chunk == 1) return {};
  if (!starts(trial, plan, found)) {
    needed.refused = true;
    return {};
  }
  if (asked.kind != asked.searched || !space_.offers().recompute_layers) {
    if (!weigh(trial, share, found).fits) return {};
    needed.layers_a_chunk = 1;
    return plan;
  }
  // Trainers take a count for each chunk.
  const int chunks = plan.pipeline * plan.virtual_stages;
  const int layers = trial.job.model.layers;
  const auto with = [&](int count) -> const RankShare& {
    plan.recompute_layers = count * chunks < layers ? count * chunks : 0;
    return share;
  };
  int enough = std::min(divide_up(layers, chunks), needed.layers_a_chunk - 1);
  TrainingMemory within = weigh(trial, with(enough), found);
  if (!within.fits) return {};
  std::optional<Bytes> over = unaided;
  for (int too_few = 0; enough - too_few > 1;) {
    // Each further layer frees about as much as the last.
    const double way = over ? (*over - usable_memory(within.capacity)) / (*over - within.peak()) : 0.5;
    const int guess =
        std::clamp(too_few + static_cast<int>(std::ceil(way * (enough - too_few))), too_few + 1, enough - 1);
    if (const TrainingMemory memory = weigh(trial, with(guess), found); memory.fits) {
      enough = guess;
      within = memory;
    } else {
      too_few = guess;
      over = memory.peak();
    }
  }
  needed.layers_a_chunk = enough;
  return with(enough).plan;
}

void Fitter::climb(const Draft& draft, const SwitchLadder& ladder, Fitting& found) const {
  Needed needed;
  const Trial* last = nullptr;  // that was weighed
  for (Switches switches : ladder) {
    if (last != nullptr && !needed.refused && take_same_memory(trials_.job(), last->switches, switches)) continue;
    const Trial* trial = &trials_.of(draft, switches);
    if (switches.fp8_weights != trials_.job().software.fp8_weights && !starts(*trial, draft.plan, found)) {
      switches.fp8_weights = false;
      trial = &trials_.of(draft, switches);
    }
    // Recomputation mends no rule.
    if (!starts(*trial, draft.plan, found)) continue;
    const RankShare share(trial->blueprint, draft.plan);
    std::optional<Bytes> unaided;
    if (may_keep_all_) {
      const TrainingMemory memory = weigh(*trial, share, found);
      if (memory.fits) return found.plans.push_back({draft.plan, switches});
      unaided = memory.peak();
    }
    last = trial;
    needed.refused = false;
    if (const auto plan = fewest_modules(*trial, share, needed, found)) found.plans.push_back({*plan, switches});
    if (const auto plan = fewest_layers(*trial, share, unaided, needed, found))
      found.plans.push_back({*plan, switches});
  }
}

std::vector<EnumSet<Offloaded>> Fitter::offloads() const {
  const Choice<EnumSet<Offloaded>>& asked = space_.request().offload;
  if (asked.kind != asked.searched || !allowances_.offload) return {asked.value_or({})};
  const EnumSet<Offloaded> offered = space_.offers().offload;
  std::vector<EnumSet<Offloaded>> sets;
  for (const Offloaded what : {Offloaded::activations, Offloaded::optimizer}) {
    if (offered.has(what)) sets.push_back({what});
  }
  if (sets.size() != 1) sets.push_back(offered);
  return sets;
}

Fitting Fitter::fit(const Draft& order, const SwitchLadder& ladder, Shardings which) const {
  const TrainingJob& job = trials_.of(order, ladder.front()).job;
  std::vector<Plan> plans = space_.shardings(order.plan);
  std::vector<LaunchRules::Set> broken(plans.size());
  Fitting found;
  for (const EnumSet<Offloaded> offload : offloads()) {
    for (std::size_t index = 0; index < plans.size(); ++index) {
      plans[index].offload = offload;
      broken[index] = rules_.broken(job, plans[index]) & ~allowances_.waived;
      bool follows = false;
      for (std::size_t other = 0; other < index && !follows; ++other) {
        follows = is_as_lean(plans[other], plans[index]) && (broken[other] & ~broken[index]) == 0;
      }
      if (follows == (which == Shardings::following)) {
        climb({plans[index], order.batch}, ladder, found);
      } else {
        found.has_others = true;
      }
    }
  }
  return found;
}

// Larger micro-batches need more memory and break no fewer rules, and no choice of switches needs timing for this.
bool Fitter::any_fits(int above, int most) {
  SwitchChoice choice(trials_.job(), space_.offers(),
                      [](const Plan& /*shape*/, const Switches& /*all*/) { return Seconds{}; });
  for (const Plan& shape : space_.shapes()) {
    if (shape.micro_batch != space_.request().micro_batch.value_or(1)) continue;
    const SwitchLadder leanest{choice.ladders(shape).back().back()};
    for (const Draft& placement : space_.placements(shape, above, most)) {
      for (const Plan& order : space_.orders(placement)) {
        if (plan_fault(order, trials_.of(placement, leanest.front()).job, space_.stack())) continue;
        const Fitting found = fit({order, placement.batch}, leanest, Shardings::leading);
        least_memory_ = std::min(least_memory_, found.least_memory);
        keep_fewest(fewest_broken_, found.fewest_broken);
        if (!found.plans.empty()) return true;
      }
    }
  }
  return false;
}

// Plans on all the GPUs are few, and the likeliest to fit.
bool Fitter::any_fits() {
  const int all = trials_.job().gpus;
  return any_fits(all - 1, all) || any_fits(space_.too_few_gpus(), all - 1);
}

bool Fitter::find_allowances() {
  allowances_.waived = rules_against_stated_features(rules_, space_, trials_.job());
  bool found = any_fits();
  while (std::isinf(least_memory_.value) && fewest_broken_ != 0) {
    allowances_.waived |= std::exchange(fewest_broken_, 0);
    found = any_fits();
  }
  if (!found && space_.request().offload.kind == space_.request().offload.searched) {
    allowances_.offload = true;
    found = any_fits();
  }
  return found;
}

}  // namespace rackcast::training
