// Finds the fastest plans on several kinds of node. Each kind alone is searched as any cluster is. For each set of two
// or more, it always looks closer at the candidate whose estimate is least, until the plans in hand beat every estimate
// that is left. The estimates are optimistic but, unlike the bounds on one kind, not proved so.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>

#include "models/training/folding/typical_step.hpp"
#include "models/training/search/fitting.hpp"
#include "models/training/search/layer_bounds.hpp"
#include "models/training/span/spanned_step.hpp"

namespace rackcast {

using namespace training;

namespace {

constexpr std::size_t most_searched_kinds = 4;
// Of the bubble of even stages, what uneven ones are sure to keep.
constexpr double sure_bubble = 0.7;
// The chains of `least_step_time` add up estimates of collectives, which can be a little above the simulated ones.
constexpr double chain_margin = 0.98;
// For each set of kinds.
constexpr int most_fitted_orders = 2000;
constexpr int most_simulated_plans = 300;

// The quickest plans so far, one for each layout.
class SpanLeaders {
 public:
  explicit SpanLeaders(int keep) : keep_(keep) {}

  Seconds to_beat() const {
    return std::ssize(best_) == keep_ ? time_a_sequence(best_.back().found)
                                      : Seconds{std::numeric_limits<double>::infinity()};
  }
  void offer(SpannedPlan spanned) {
    const auto layout = [](const SpannedPlan& it) {
      const Plan& plan = it.found.plan;
      return std::tuple(plan.tensor, plan.context, plan.pipeline, plan.expert, it.shares.size(), it.shares[0].kind);
    };
    const auto time = [](const SpannedPlan& it) { return time_a_sequence(it.found); };
    const auto rival = std::ranges::find(best_, layout(spanned), layout);
    if (rival == best_.end()) {
      best_.push_back(std::move(spanned));
    } else if (time(spanned) < time(*rival)) {
      *rival = std::move(spanned);
    }
    std::ranges::stable_sort(best_, {}, time);
    if (std::ssize(best_) > keep_) best_.pop_back();
  }
  std::vector<SpannedPlan> take() { return std::move(best_); }

 private:
  int keep_;
  std::vector<SpannedPlan> best_;
};

struct SpanQuestion {
  const PlanRequest& request;
  const StageDeal& asked;
  const NodesByKind& nodes;
  const Profile& profile;
  const SimulationOptions& options;
  JobRange range;
};

// The plans that use every kind of one set.
class SetSearch {
 public:
  SetSearch(const SpanQuestion& question, TrainingJob job, std::vector<int> set, SpanLeaders& leaders,
            SpanSearch& counts)
      : question_(question), job_(std::move(job)), set_(std::move(set)), leaders_(leaders), counts_(counts) {
    for (const int kind : set_) kinds_.emplace_back(question, job_, kind);
    offers_ = space().offers();
    for (const Kind& kind : kinds_) keep_common_offers(kind.space.offers());
  }

  // Where the stated keys leave no plan that the trainer starts, its rules are waived. Offloading is the last resort.
  void run() {
    SwitchChoice choice(job_, offers_, [this](const Plan& shape, const Switches& switches) {
      return kinds_.front().bounds.of_shape(shape, switches).model;
    });
    search(choice);
    if (!started_ && refused_) {
      keeps_rules_ = false;
      search(choice);
    }
    if (fits_ || !started_ || question_.request.offload.kind != question_.request.offload.searched) return;
    offload_ = offers_.offload;
    search(choice);
  }

 private:
  struct Kind {
    Kind(const SpanQuestion& question, const TrainingJob& job, int index)
        : cluster(question.nodes[index]->cluster()),
          space(question.request, job, cluster.node, question.range),
          trials(job, cluster, question.profile, on_nodes(question.options, question.nodes[index])),
          bounds(trials.set_up(), space.may_split_backward()),
          rules(job.software.base, cluster.node) {}
    const Cluster& cluster;
    PlanSpace space;
    Trials trials;
    LayerBounds bounds;
    LaunchRules rules;
  };

  enum class Step { shape, placement, order, fitted, simulated };
  struct Branch {
    Step step = Step::shape;
    Draft draft;
    const SwitchLadder* ladder = nullptr;
    const std::vector<KindCost>* costs = nullptr;  // by kind of the job
    StageDeal deal{};
    Switches switches{};
  };

  const PlanSpace& space() const { return kinds_.front().space; }

  void keep_common_offers(const TrainerOffers& own) {
    std::erase_if(offers_.dispatchers, [&](Dispatcher it) { return std::ranges::count(own.dispatchers, it) == 0; });
    std::erase_if(offers_.cuda_graphs, [&](CudaGraphs it) { return std::ranges::count(own.cuda_graphs, it) == 0; });
    offers_.fp8_attention = offers_.fp8_attention && own.fp8_attention;
    offers_.fp8_weights = offers_.fp8_weights && own.fp8_weights;
  }

  void search(SwitchChoice& choice) {
    for (const Plan& shape : space().shapes()) {
      const int smallest = std::lcm(shape.tensor * shape.context, shape.expert * shape.expert_tensor);
      if (std::ranges::any_of(kinds_, [&](const Kind& kind) { return kind.cluster.gpus() < smallest; })) continue;
      for (const SwitchLadder& ladder : choice.ladders(shape)) open_shape(shape, ladder);
    }
    int fitted = 0, simulated = 0;
    while (!open_.empty() && open_.begin()->first < leaders_.to_beat()) {
      if (question_.options.checkpoint) question_.options.checkpoint();
      const Branch branch = std::move(open_.extract(open_.begin()).mapped());
      if (branch.step == Step::shape) list_placements(branch);
      if (branch.step == Step::placement) list_orders(branch);
      // The limit counts from the first plan that fits.
      if (branch.step == Step::order && (!fits_ || ++fitted <= most_fitted_orders)) list_fitting(branch);
      if (branch.step == Step::fitted && ++simulated <= most_simulated_plans) time_step(branch);
      if (branch.step == Step::simulated) leaders_.offer(step_of(branch)->simulate());
    }
    open_.clear();
  }

  void push(Branch branch, Step step, Seconds step_time) {
    branch.step = step;
    const Seconds a_sequence = step_time / static_cast<double>(branch.draft.batch);
    if (a_sequence < leaders_.to_beat()) open_.emplace(a_sequence, std::move(branch));
  }

  Seconds whole_model(const KindCost& cost) const {
    return cost.layer * (job_.model.layers + job_.mtp_layers) + cost.head;
  }

  void open_shape(const Plan& shape, const SwitchLadder& ladder) {
    if (question_.options.checkpoint) question_.options.checkpoint();
    std::vector<KindCost>& costs = costs_.emplace_back(question_.nodes.size());
    double sequences_per_s = 0;
    for (std::size_t index = 0; index < set_.size(); ++index) {
      const LayerTimes& times = kinds_[index].bounds.of_shape(shape, ladder.front());
      const Seconds head = times.blocks[Block::head().index].busy;
      costs[set_[index]] = {(times.model - head) / times.layers, {}, head};
      sequences_per_s += 1 / kinds_[index].bounds.spread(times, shape, kinds_[index].cluster.gpus()).value;
    }
    push({.draft = {shape, 1}, .ladder = &ladder, .costs = &costs}, Step::shape, {1 / sequences_per_s});
  }

  // Each kind takes a stage, and the quickest take the rest. Empty where they have too little room.
  std::vector<int> place_stages(const Draft& draft, const std::vector<KindCost>& costs) const {
    const int stage_gpus = draft.gpus() / draft.plan.pipeline;
    const auto room = [&](int kind) { return question_.nodes[kind]->cluster().gpus() / stage_gpus; };
    if (const std::vector<int>& stated = question_.asked.kinds; !stated.empty()) {
      const auto has_room = [&](int kind) { return std::ranges::count(stated, kind) <= room(kind); };
      return std::ranges::all_of(set_, has_room) ? stated : std::vector<int>{};
    }
    int left = draft.plan.pipeline - static_cast<int>(set_.size());
    if (left < 0 || std::ranges::any_of(set_, [&](int kind) { return room(kind) == 0; })) return {};
    std::vector<int> by_speed = set_;
    std::ranges::stable_sort(by_speed, {}, [&](int kind) { return costs[kind].layer; });
    std::vector<int> kinds;
    for (const int kind : by_speed) {
      const int more = std::min(left, room(kind) - 1);
      kinds.insert(kinds.end(), 1 + more, kind);
      left -= more;
    }
    std::ranges::sort(kinds);
    return left == 0 ? kinds : std::vector<int>{};
  }

  // A micro-batch's time in each stage, were the model cut to make them all alike.
  Seconds even_stage(const Branch& branch) const {
    double per_second = 0;
    for (const int kind : branch.deal.kinds) per_second += 1 / whole_model((*branch.costs)[kind]).value;
    return {1 / per_second};
  }

  void list_placements(Branch branch) {
    const Plan shape = branch.draft.plan;
    for (const Draft& draft : space().placements(shape, space().too_few_gpus(), job_.gpus)) {
      branch.draft = draft;
      branch.deal.kinds = place_stages(draft, *branch.costs);
      if (branch.deal.kinds.empty()) continue;
      push(branch, Step::placement, even_stage(branch) * static_cast<double>(draft.micro_batches()));
    }
  }

  // The slowest stage of whole layers, and the bubble.
  Seconds estimate_order(const Branch& branch) const {
    const Plan& plan = branch.draft.plan;
    const std::vector<StageCost> costs = stage_costs(plan, job_, branch.deal.kinds, *branch.costs);
    const std::vector<int> layers = deal_by_speed(costs, job_.model.layers, std::vector(costs.size(), 0),
                                                  std::vector(costs.size(), job_.model.layers));
    Seconds slowest;
    for (std::size_t stage = 0; stage < costs.size(); ++stage) {
      slowest = std::max(slowest, costs[stage].fixed + costs[stage].layer * layers[stage]);
    }
    const auto count = static_cast<double>(branch.draft.micro_batches());
    const double bubble =
        schedule_kind(plan).splits_backward ? 0 : sure_bubble * (plan.pipeline - 1) / plan.virtual_stages;
    return std::max(slowest * count, even_stage(branch) * (count + bubble));
  }

  // Early stages hold more activations, so the kinds are tried in their order and in reverse.
  void list_orders(Branch branch) {
    const StageDeal& asked = question_.asked;
    const TrainingJob& job = kinds_.front().trials.of(branch.draft, branch.ladder->front()).job;
    branch.deal.layers = asked.layers;
    for (const Plan& plan : space().orders(branch.draft)) {
      const bool suits =
          asked.layers.empty() || std::ssize(asked.layers) == std::int64_t{plan.pipeline} * plan.virtual_stages;
      if (!suits || plan.rank_order != RankOrder::data_first || plan_fault(plan, job, space().stack())) continue;
      check_deal(asked, plan, job, question_.nodes);
      branch.draft.plan = plan;
      push(branch, Step::order, estimate_order(branch));
      if (!asked.kinds.empty() || !asked.layers.empty()) continue;
      std::ranges::reverse(branch.deal.kinds);
      push(branch, Step::order, estimate_order(branch));
    }
  }

  std::vector<const JobSetup*> setups_of(const Branch& branch) {
    std::vector<const JobSetup*> setups(question_.nodes.size());
    for (std::size_t index = 0; index < set_.size(); ++index) {
      const Trials& trials = kinds_[index].trials;
      setups[set_[index]] = &trials.setup(trials.of(branch.draft, branch.switches));
    }
    return setups;
  }

  std::unique_ptr<SpannedStep> step_of(const Branch& branch) {
    return std::make_unique<SpannedStep>(setups_of(branch), branch.draft.plan, branch.deal);
  }

  bool starts(const Branch& branch) {
    const bool broken =
        keeps_rules_ && std::ranges::any_of(kinds_, [&](Kind& kind) {
          return kind.rules.broken(kind.trials.of(branch.draft, branch.switches).job, branch.draft.plan) != 0;
        });
    (broken ? refused_ : started_) = true;
    return !broken;
  }

  // Returns whether the layers fit as their speeds deal them, so that no leaner setting need be tried.
  bool try_fitting(Branch branch) {
    if (!starts(branch) && branch.switches.fp8_weights != job_.software.fp8_weights)
      branch.switches.fp8_weights = false;
    if (!starts(branch)) return false;
    ++counts_.candidates;
    DealtLayers dealt = deal_layers(setups_of(branch), branch.draft.plan, branch.deal, *branch.costs);
    if (!dealt.fits) return false;
    ++counts_.fitting;
    fits_ = true;
    branch.deal.layers = std::move(dealt.chunks);
    const Seconds least = step_of(branch)->model().least_step_time() * chain_margin;
    push(std::move(branch), Step::fitted, least);
    return !dealt.held_by_memory;
  }

  void list_fitting(Branch branch) {
    for (Plan sharded : space().shardings(branch.draft.plan)) {
      sharded.offload = question_.request.offload.value_or(offload_);
      for (const Plan& plan : growing_recomputation(space(), job_, sharded)) {
        branch.draft.plan = plan;
        const bool enough = std::ranges::any_of(*branch.ladder, [&](const Switches& switches) {
          branch.switches = switches;
          return try_fitting(branch);
        });
        if (enough) break;
      }
    }
  }

  void time_step(const Branch& branch) {
    ++counts_.simulated;
    push(branch, Step::simulated, searched_step(step_of(branch)->model()).time);
  }

  const SpanQuestion& question_;
  const TrainingJob job_;
  std::vector<int> set_;
  SpanLeaders& leaders_;
  SpanSearch& counts_;
  std::deque<Kind> kinds_;  // in the set's order
  TrainerOffers offers_;
  EnumSet<Offloaded> offload_;
  std::deque<std::vector<KindCost>> costs_;
  std::multimap<Seconds, Branch> open_;  // by the time for one sequence
  bool keeps_rules_ = true, started_ = false, refused_ = false, fits_ = false;
};

// Every set of the kinds that have the job's precision, the smallest sets first; or the one that the stages name.
std::vector<std::vector<int>> sets_of_kinds(const TrainingJob& job, const StageDeal& asked, const NodesByKind& nodes) {
  std::vector<int> able = asked.kinds;
  std::ranges::sort(able);
  able.erase(std::unique(able.begin(), able.end()), able.end());
  if (!able.empty()) return {able};
  for (int kind = 0; kind < std::ssize(nodes); ++kind) {
    if (peak_rate(nodes[kind]->cluster().node.gpu, job.precision).value > 0) able.push_back(kind);
  }
  if (able.empty()) require_precision(nodes.front()->cluster().node.gpu, job.precision, "workload.precision");
  if (able.size() > most_searched_kinds) {
    refuse("workload.group", "",
           fmt::format("a search spans at most {} kinds of node, and there are {}", most_searched_kinds, able.size()),
           "list the groups to use, or state the plan");
  }
  std::vector<std::vector<int>> sets;
  for (unsigned members = 1; members < 1U << able.size(); ++members) {
    std::vector<int>& set = sets.emplace_back();
    for (std::size_t index = 0; index < able.size(); ++index) {
      if ((members >> index & 1U) != 0) set.push_back(able[index]);
    }
  }
  std::ranges::stable_sort(sets, {}, &std::vector<int>::size);
  return sets;
}

void search_one_kind(const SpanQuestion& question, const TrainingJob& job, int kind, const SearchOptions& search,
                     SpanLeaders& leaders, SpanSearch& counts) {
  const std::shared_ptr<const Allocation>& nodes = question.nodes[kind];
  PlanSearch alone = search_plans(job, question.request, nodes->cluster(), question.profile,
                                  on_nodes(question.options, nodes), search);
  counts.candidates += alone.candidates;
  counts.fitting += alone.fitting;
  counts.simulated += alone.simulated;
  for (FoundPlan& found : alone.best) leaders.offer(on_one_kind(std::move(found), kind));
}

}  // namespace

SpanSearch search_spanning(const TrainingJob& job, const PlanRequest& request, const StageDeal& asked,
                           const NodesByKind& nodes, const Profile& profile, const SimulationOptions& options,
                           const SearchOptions& search) {
  PlanRequest held = request;
  if (!asked.kinds.empty() && held.pipeline.kind != held.pipeline.stated) {
    held.pipeline = {held.pipeline.stated, static_cast<int>(asked.kinds.size())};
  }
  const SimulationOptions searching = options.for_search();
  const SpanQuestion question{held, asked, nodes, profile, searching, search.range};
  SpanSearch result;
  SpanLeaders leaders(search.keep);
  for (const std::vector<int>& set : sets_of_kinds(job, asked, nodes)) {
    TrainingJob own = job;
    own.gpus = 0;
    for (const int kind : set) own.gpus += nodes[kind]->cluster().gpus();
    if (own.gpus < job.gpus && !search.range.idle_gpus) continue;
    own.gpus = std::min(own.gpus, job.gpus);
    const bool joined = std::ranges::all_of(set, [&](int kind) { return nodes[kind]->cluster().node.nics > 0; });
    if (set.size() > 1 && joined) SetSearch(question, own, set, leaders, result).run();
    if (set.size() > 1 || !asked.layers.empty()) continue;
    try {
      search_one_kind(question, own, set.front(), search, leaders, result);
    } catch (const InputError&) {
      continue;  // the kinds together may yet have room
    }
  }
  result.best = leaders.take();
  if (result.best.empty()) {
    refuse("workload.plan", "",
           fmt::format("no plan with its stated keys fits on {} {} GPUs, with each stage on one kind of node",
                       search.range.idle_gpus ? "at most" : "exactly", job.gpus),
           "add nodes, free more of the plan, or name one group in workload.group to learn what it lacks");
  }
  if (!options.differs_from_search()) return result;
  for (SpannedPlan& spanned : result.best) {
    if (spanned.deal.kinds.empty()) spanned.deal.kinds.assign(spanned.found.plan.pipeline, spanned.shares.front().kind);
    spanned = simulate_spanning(spanned.found.job, spanned.found.plan, spanned.deal, nodes, profile, options);
  }
  std::ranges::stable_sort(result.best, {}, [](const SpannedPlan& it) { return time_a_sequence(it.found); });
  return result;
}

}  // namespace rackcast
