#pragma once

#include <cstdint>
#include <vector>

#include "models/layers/layer_stack.hpp"
#include "models/training/launch/offers.hpp"
#include "models/training/trainer.hpp"
#include "models/training/training.hpp"

namespace rackcast::training {

// A plan, or the keys of one that are chosen so far, with the batch that it runs.
struct Draft {
  Plan plan;
  std::int64_t batch = 0;

  int gpus() const { return plan.tensor * plan.context * plan.pipeline * plan.data; }
  std::int64_t micro_batches() const { return batch / plan.data / plan.micro_batch; }
};

// The plans that a request allows, as a tree that a search need not walk whole. Each level fills in more keys.
class PlanSpace {
 public:
  // The request, the job and the node must outlive it.
  PlanSpace(const PlanRequest& request, const TrainingJob& job, const Node& node, const JobRange& range);

  // The ways to split a layer and to run one micro-batch through it.
  const std::vector<Plan>& shapes() const { return shapes_; }
  // The shape's stages, replicas and batches, on more than `above` GPUs and at most `most`.
  std::vector<Draft> placements(const Plan& shape, int above, int most) const;
  // A placement's schedules, virtual stages and orders of ranks.
  std::vector<Plan> orders(const Draft& placement) const;
  // Its ZeRO stages, shard groups and overlap of their traffic.
  std::vector<Plan> shardings(const Plan& order) const;

  // A job has more GPUs than this.
  int too_few_gpus() const { return range_.idle_gpus ? 0 : job_.gpus - 1; }
  // Whether any order may split its backward passes.
  bool may_split_backward() const;

  const PlanRequest& request() const { return request_; }
  const TrainerOffers& offers() const { return offers_; }
  const Trainer& trainer() const { return trainer_; }
  const layers::LayerStack& stack() const { return stack_; }

 private:
  std::vector<Plan> list_shapes() const;
  bool is_wanted_size(std::int64_t size) const;
  std::vector<int> tensor_sizes() const;
  std::vector<int> micro_batch_sizes(const Plan& shape) const;
  std::vector<int> virtual_stage_counts(const Plan& plan, std::int64_t micro_batches) const;
  std::vector<PipelineSchedule> schedules() const;
  bool can_place(const Plan& plan) const;
  void add_batches(const Plan& plan, std::vector<Draft>& drafts) const;

  const PlanRequest& request_;
  const TrainingJob& job_;
  const Transformer& model_;
  const Node& node_;
  JobRange range_;
  Trainer trainer_;
  TrainerOffers offers_;
  layers::LayerStack stack_;
  std::vector<int> data_sizes_;  // ascending
  std::vector<Plan> shapes_;
};

// The batches from `least` to `most` that are worth trying under a plan; none where none divides. The largest spreads
// a step's fixed costs best, whole rounds suit an interleaved pipeline, and the smallest may hold fewer activations.
std::vector<std::int64_t> batches_to_try(const Plan& plan, std::int64_t least, std::int64_t most);

}  // namespace rackcast::training
