#include "models/training/blueprint.hpp"

#include <algorithm>
#include <utility>

#include "models/memo.hpp"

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

struct Blueprint::Shared {
  explicit Shared(const TrainingJob& first_job) : stack(first_job.model, first_job.mtp_layers) {}

  layers::LayerStack stack;
  Memo<3, std::vector<LayerShare>> shares;
  Memo<6, PipelineLayout> layouts;
};

Blueprint::Blueprint(const TrainingJob& whole_job, const Profile& profile, const Node& node)
    : shared_(std::make_shared<Shared>(whole_job)),
      job(whole_job),
      trainer(trainer_for(job, profile, node)),
      stack(shared_->stack) {}

Blueprint::Blueprint(const TrainingJob& whole_job, Trainer its_trainer, const Blueprint& like)
    : shared_(like.shared_), job(whole_job), trainer(its_trainer), stack(like.stack) {}

const std::vector<LayerShare>& Blueprint::layers(const Plan& plan) const {
  return shared_->shares.of({plan.tensor, plan.expert, plan.expert_tensor}, [&] {
    const std::vector<layers::LayerSteps> unsplit = job.lora ? stack.describe({}) : std::vector<layers::LayerSteps>{};
    std::vector<LayerShare> shares;
    for (layers::LayerSteps& steps : stack.describe({plan.tensor, plan.expert, plan.expert_tensor})) {
      const Weights held = steps.weights();
      const Weights trained =
          job.lora ? Weights{adapter_parameters(job, trainer, unsplit[shares.size()]) / plan.tensor} : held;
      const bool quantized = job.lora && job.lora->quantized_base;
      const Weights matrices{held.dense - steps.vectors.dense, held.expert - steps.vectors.expert};
      shares.push_back({std::move(steps), held, trained, quantized ? matrices : Weights{}});
    }
    return shares;
  });
}

const PipelineLayout& Blueprint::layout(const Plan& plan, std::int64_t count) const {
  // Long steps of whole rounds all open alike, and only the opening bears on a layout.
  if (plan.virtual_stages == 1 || count % plan.pipeline == 0) count = std::min(count, std::int64_t{4} * plan.pipeline);
  const int recomputed =
      plan.recompute != Recompute::full ? 0 : (plan.recompute_layers > 0 ? plan.recompute_layers : -1);
  const int paired = plan.overlap_experts ? 1 : 0;
  return shared_->layouts.of(
      {plan.pipeline, plan.virtual_stages, count, static_cast<int>(plan.schedule), paired, recomputed}, [&] {
        if (recomputed == 0) return PipelineLayout(stack, plan, count);
        // Recomputation changes neither the order of the passes nor where the model is cut.
        Plan kept = plan;
        kept.recompute = Recompute::none;
        const PipelineLayout& plain = layout(kept, count);
        std::vector<int> chunk_layers(plain.chunks.size());
        std::ranges::transform(plain.chunks, chunk_layers.begin(), &Chunk::layers);
        return PipelineLayout(stack, plan, plain.schedule, chunk_layers);
      });
}

}  // namespace rackcast::training
