// The flags that `rackcast plan` prints read back as the job that they were printed for.

#include <fmt/format.h>

#include <random>

#include "models/layers/layer_order.hpp"
#include "models/training/launch/command.hpp"
#include "models/training/launch/rules.hpp"
#include "models/training/trainer.hpp"
#include "scenarios/catalog/catalog.hpp"
#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/schema/scenario.hpp"
#include "scenarios/workloads/training_keys.hpp"
#include "tests/calibrate/jobs/job_helpers.hpp"

namespace rackcast::job_tests {
namespace {

struct PlannedJob {
  TrainingJob job;
  Plan plan;
};

Scenario on_hoppers(const Json& workload) {
  return read_scenario(Json{{"workload", workload}, {"cluster", {{"nodes", 32}, {"node", "dgx-h100"}}}});
}

PlannedJob planned(const Json& workload) {
  const auto found = std::get<TrainingWorkload>(on_hoppers(workload).workload);
  return {found.job, complete_plan(found.plan, found.job)};
}

const Node& hopper_node() {
  static const Node node = read_scenario(Json{{"cluster", {{"nodes", 1}, {"node", "dgx-h100"}}}}).cluster.node;
  return node;
}

LaunchCommand printed(const PlannedJob& it) {
  return (it.job.software.base == "pytorch" ? torchtitan_launch : megatron_launch)(it.job, it.plan, hopper_node(), {});
}

PlannedJob read_back(const LaunchCommand& launch) {
  const Json found =
      job_json(fmt::format("{} {} \\\n{}\n", launch.launcher, launch.script, fmt::join(launch.flags, " \\\n")));
  CHECK(found.at("questions").dump() == "[]");
  return planned(found.at("workload"));
}

// All that a prediction takes from the job. A key that the plan's sizes leave without effect is left at its usual
// value.
Json essentials(const PlannedJob& it) {
  const TrainingJob& job = it.job;
  Plan plan = it.plan;
  if (plan.tensor == 1) plan.sequence_parallel = plan.overlap_tensor = false;
  if (plan.context == 1) plan.context_exchange = {};
  if (plan.pipeline == 1) plan.schedule = {};
  if (plan.pipeline == 1 || plan.data == 1) plan.rank_order = {};
  if (plan.shard_group == 1) plan.zero = 0;
  if (plan.zero == 0) plan.shard_group = 1;
  if (plan.data * plan.context == 1) plan.overlap_data = false;
  const double recomputed = plan.recompute_layers == 0 ? 1 : 1.0 * plan.recompute_layers / job.model.layers;
  plan.recompute_layers = 0;
  PlanRequest request = PlanRequest::exactly(plan);
  Json all = write_keys([&](Keys& keys) { declare_plan(keys, request); });
  const Trainer trainer = trainer_for(job, {}, hopper_node());
  const std::vector<std::string> kinds = layers::layer_pattern(job.model);
  // Megatron counts a hybrid's mixers and feed-forwards as layers of their own, so only their order is compared.
  std::string order;
  for (int layer = 0; layer < job.model.layers; ++layer) order += kinds[layer % kinds.size()] + "+";
  all["layers"] = {order, recomputed};
  const double towers = job.model.other_parameters;
  all["parameters"] = {total_parameters(job.model, job.mtp_layers) - towers,
                       training_flops_per_token(job.model, job.sequence_length, job.mtp_layers).value};
  all["job"] = {job.gpus, job.sequence_length, job.global_batch, job.precision, job.mtp_layers};
  all["software"] = {job.software.base,
                     job.software.compiled,
                     job.software.flash_attention,
                     job.software.optimizer,
                     trainer.graphs,
                     trainer.reduced_bytes,
                     trainer.narrow_attention,
                     trainer.narrow_weights && plan.zero > 0,
                     job.precision == Precision::fp8 ? job.software.fp8_scaling : Fp8Scaling::tensor,
                     plan.expert > 1 ? dispatcher_of(trainer, plan, hopper_node()) : Dispatcher::alltoall};
  return all;
}

void check_round_trip(const PlannedJob& job, const LaunchCommand& launch) {
  INFO(job.job.model.name, ": ", fmt::format("{}", fmt::join(launch.flags, " ")));
  CHECK(Json::diff(essentials(job), essentials(read_back(launch))).dump() == "[]");
}

class JobDraws {
 public:
  PlannedJob draw(const Transformer& model, bool titan) {
    PlannedJob it{
        {model, any({1024, 4096}), 0, any({Precision::bf16, Precision::bf16, Precision::fp8, Precision::fp16})}, {}};
    if (model.learned_positions > 0) it.job.sequence_length = model.learned_positions;
    TrainingSoftware& software = it.job.software;
    Plan& plan = it.plan;
    software.base = titan ? "pytorch" : "megatron-core";
    software.compiled = titan && any({true, false});
    software.cuda_graphs = any({CudaGraphs::none, CudaGraphs::none, CudaGraphs::layers, CudaGraphs::step});
    software.optimizer = any({Optimizer::adam, Optimizer::adam, Optimizer::adam_bf16, Optimizer::muon});
    software.fp32_gradients = titan || any({true, false});
    software.dispatcher = any({Dispatcher::alltoall, Dispatcher::alltoall, Dispatcher::deepep, Dispatcher::hybridep});
    plan.tensor = any({1, 1, 2, 4});
    plan.context = any({1, 1, 2});
    plan.pipeline = any({1, 1, 2, 4});
    plan.virtual_stages = plan.pipeline > 1 ? any({1, 2, 3}) : 1;
    plan.data = any({1, 2, 8});
    plan.micro_batch = any({1, 2});
    plan.zero = any({0, 1, 1, 2, 3, 3});
    plan.shard_group = std::max(1, plan.data / any({1, 1, 2})) * plan.context;
    plan.expert = model.experts ? any({1, 2, 8}) : 1;
    plan.expert_tensor = titan ? usual_expert_tensor(plan, it.job) : model.experts ? any({1, plan.tensor}) : 1;
    plan.recompute = any({Recompute::none, Recompute::selective, Recompute::full});
    plan.sequence_parallel = any({true, true, false});
    plan.overlap_tensor = any({true, false});
    plan.overlap_data = titan || any({true, false});
    it.job.gpus = plan.tensor * plan.context * plan.pipeline * plan.data;
    it.job.global_batch = std::int64_t{plan.data} * plan.micro_batch * 8 * any({1, 3});
    if (titan) plan.schedule = any({PipelineSchedule{}, PipelineSchedule::zero_bubble, PipelineSchedule::dualpipe_v});
    if (!titan) draw_megatron_switches(it);
    plan = settled(plan);
    return it;
  }

 private:
  template <class T>
  T any(std::initializer_list<T> choices) {
    return *(choices.begin() + random_() % choices.size());
  }

  void draw_megatron_switches(PlannedJob& it) {
    TrainingSoftware& software = it.job.software;
    Plan& plan = it.plan;
    software.flash_attention = any({true, true, true, false});
    software.fp8_attention = any({true, false});
    software.fp8_weights = any({true, false});
    software.fp8_scaling = any({Fp8Scaling::tensor, Fp8Scaling::block});
    it.job.mtp_layers = any({0, 0, 1});
    plan.context_exchange = any({ContextExchange::ring, ContextExchange::all_to_all});
    plan.rank_order = any({RankOrder::data_first, RankOrder::pipeline_first});
    plan.overlap_experts = any({false, false, true});
    if (plan.recompute == Recompute::full) plan.recompute_layers = any({0, 2}) * plan.pipeline * plan.virtual_stages;
    if (plan.recompute == Recompute::selective && any({true, false})) {
      plan.recompute_modules = {RecomputedModule::norms,
                                it.job.model.experts ? RecomputedModule::expert_activation : RecomputedModule::mlp};
    }
    if (any({true, false, false})) plan.offload.add(any({Offloaded::optimizer, Offloaded::activations}));
  }

  std::mt19937 random_{19};  // NOLINT(bugprone-random-generator-seed): every run draws the same jobs
};

// The models for which `wanted` plans came back. Only plans that the trainer starts, and that its flags state whole,
// count.
int check_round_trips(bool titan, int wanted) {
  JobDraws draws;
  const LaunchRules rules(titan ? "pytorch" : "megatron-core", hopper_node());
  int models = 0;
  for (const CatalogEntry& entry : catalog_section("models")) {
    const Transformer model = trainers::model_from_keys(entry.name);
    int done = 0;
    for (int tries = 0, unstated = 0; tries < 2000 && done < wanted && unstated < 30 * (done + 1); ++tries) {
      const PlannedJob job = draws.draw(model, titan);
      if (rules.broken(job.job, job.plan) != 0 || plan_fault(job.plan, job.job)) continue;
      const LaunchCommand launch = printed(job);
      unstated += launch.left_out.empty() ? 0 : launch.flags[0].ends_with("YOUR_MODULE") ? 30 : 1;
      if (!launch.left_out.empty()) continue;
      check_round_trip(job, launch);
      ++done;
    }
    models += done == wanted ? 1 : 0;
  }
  return models;
}

}  // namespace

TEST_CASE("Megatron's printed flags read back as the same job") { CHECK(check_round_trips(false, 2) >= 44); }

TEST_CASE("torchtitan's printed flags read back as the same job") { CHECK(check_round_trips(true, 5) >= 9); }

TEST_CASE("a job file survives the way to flags and back") {
  for (const char* name : {"megatron.sbatch", "nemo.yaml", "torchtitan.toml"}) {
    const PlannedJob job = planned(inspection_json(job_fixture(name)).at("workload"));
    CHECK(printed(job).left_out.empty());
    check_round_trip(job, printed(job));
  }
}

}  // namespace rackcast::job_tests
