// A log's own counts of parameters show whether its model was read rightly.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/readers.hpp"

namespace rackcast::trainers {
namespace {

// What Megatron's first rank holds: the embedding, its stage's layers and its share of the experts. 0 where the layers
// are not dealt evenly.
double first_rank_parameters(Draft& job, const Transformer& model) {
  const int stages = job.size("plan.pipeline");
  const int depths = std::min(job.size("mtp_layers", 0), 16);
  const bool even = stages == 1 || (job.size("plan.virtual_stages") == 1 && model.layers % stages == 0 &&
                                    !job.has("pipeline_model_parallel_layout decoder_first_pipeline_num_layers "
                                             "decoder_last_pipeline_num_layers hybrid_layer_pattern") &&
                                    !job.any_on("deepspeed account_for_embedding_in_pipeline_split"));
  if (!even || job.size("plan.zero", 0) == 3) return 0;
  Transformer stage = model;
  stage.layers /= stages;
  if (stage.window) stage.window->layers = std::min(stage.layers, stage.window->layers / stages);
  if (stage.experts) stage.experts->dense_layers = std::min(stage.layers, stage.experts->dense_layers);
  if (stages > 1) stage.tied_embeddings = true;  // its head is on the last stage
  const double total = total_parameters(stage, stages == 1 ? depths : 0);
  const double tensor = job.size("plan.tensor");
  if (!stage.experts) return total / tensor;
  stage.experts->active = 0;
  const double routed = total - active_parameters(stage, stages == 1 ? depths : 0);
  return (total - routed) / tensor +
         routed / job.size("plan.expert") / job.size("plan.expert_tensor", job.size("plan.tensor"));
}

}  // namespace

bool check_parameter_counts(Draft& job) {
  if (!job.model) return true;
  const auto differs = [](double ours, double theirs, double rounding) {
    return std::abs(ours - theirs) > 0.02 * theirs + rounding;
  };
  const double on_rank = job.number("parameters_on_first_rank");
  const double ours_on_rank = on_rank > 0 ? first_rank_parameters(job, *job.model) : 0;
  const bool rank_differs = ours_on_rank > 0 && differs(ours_on_rank, on_rank, 0);
  if (rank_differs) {
    job.warn(
        fmt::format("the log counts {:.4g} billion parameters on its first rank, but the model as it was read has "
                    "{:.4g} there: it trained another model",
                    on_rank / 1e9, ours_on_rank / 1e9));
  }
  // Megatron's total is a formula that it rounds to ten million, and that does not know every kind of layer.
  const bool estimated = !job.has("parameters");
  const double total = estimated ? job.number("estimated_billions") * 1e9 : job.number("parameters");
  const double ours =
      total_parameters(*job.model, std::min(job.size("mtp_layers", 0), 16)) - job.model->other_parameters;
  if (total <= 0 || rank_differs || !differs(ours, total, estimated ? 5e6 : 0)) return !rank_differs;
  job.warn(fmt::format("the log {} {:.4g} billion parameters, but the model as it was read has {:.4g}{}",
                       estimated ? "estimates" : "counts", total / 1e9, ours / 1e9,
                       ours_on_rank > 0 ? "; the log's count of its first rank's tensors agrees with that model"
                                        : ": it may have trained another model"));
  return estimated;
}

}  // namespace rackcast::trainers
