#include "models/training/blueprint.hpp"

#include <algorithm>

namespace rackcast::training {
namespace {

// Each adapted matrix gains rank x (inputs + outputs) parameters.
double adapter_parameters(const TrainingJob& job, const Trainer& trainer, const layers::LayerSteps& layer) {
  double widths = 0;
  for (const layers::Step& step : layer.steps) {
    const auto* projection = std::get_if<layers::Projection>(&step);
    if (projection == nullptr || !is_adapted(job, projection->role)) continue;
    for (const layers::Matrix& matrix : projection->products(trainer.joins_projections))
      widths += (matrix.inputs + matrix.outputs) * matrix.count;
  }
  return job.lora->rank * widths;
}

}  // namespace

bool is_adapted(const TrainingJob& job, layers::Role role) {
  using layers::Role;
  if (!job.lora || role == Role::expert || role == Role::router) return false;
  if (role == Role::mlp) return job.lora->targets == Lora::Targets::all;
  return role != Role::mixer_output || job.lora->targets != Lora::Targets::qkv;
}

Blueprint::Blueprint(const TrainingJob& whole_job, const Profile& profile, const Node& node)
    : job(whole_job), trainer(trainer_for(job, profile, node)), stack(job.model, job.mtp_layers) {
  if (!job.lora) return;
  for (const layers::LayerSteps& layer : stack.describe({}))
    adapters_.push_back(adapter_parameters(job, trainer, layer));
}

const std::vector<LayerShare>& Blueprint::layers(const Plan& plan) const {
  const layers::Split split{plan.tensor, plan.expert, plan.expert_tensor};
  const std::scoped_lock lock(mutex_);
  std::vector<LayerShare>& shares = layers_[split];
  if (!shares.empty()) return shares;
  for (layers::LayerSteps& steps : stack.describe(split)) {
    const Weights held = steps.weights();
    const Weights trained = job.lora ? Weights{adapters_[shares.size()] / plan.tensor} : held;
    const bool quantized = job.lora && job.lora->quantized_base;
    const Weights matrices{held.dense - steps.vectors.dense, held.expert - steps.vectors.expert};
    shares.push_back({std::move(steps), held, trained, quantized ? matrices : Weights{}});
  }
  return shares;
}

const PipelineLayout& Blueprint::layout(const Plan& plan) const {
  std::int64_t count = micro_batches(plan);
  // Long steps of whole rounds all open alike, and only the opening bears on a layout.
  if (plan.virtual_stages == 1 || count % plan.pipeline == 0) count = std::min(count, std::int64_t{4} * plan.pipeline);
  const std::scoped_lock lock(mutex_);
  const int recomputed =
      plan.recompute != Recompute::full ? 0 : (plan.recompute_layers > 0 ? plan.recompute_layers : -1);
  const std::array<std::int64_t, 6> key{
      plan.pipeline, plan.virtual_stages, count, static_cast<int>(plan.schedule), plan.overlap_experts ? 1 : 0,
      recomputed};
  return layouts_.try_emplace(key, stack, plan, count).first->second;
}

}  // namespace rackcast::training
