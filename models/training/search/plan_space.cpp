#include "models/training/search/plan_space.hpp"

#include <algorithm>
#include <bit>

#include "models/training/trainer.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

constexpr int least_context_tokens = 1024;
// Beyond this a larger micro-batch gains nothing.
constexpr std::int64_t most_micro_batch_tokens = 1 << 17;

template <class T>
std::vector<T> options(const Choice<T>& choice, T usual, std::vector<T> searched) {
  return choice.kind == choice.searched ? std::move(searched) : std::vector<T>{choice.value_or(usual)};
}

template <class Keep>
std::vector<int> divisors_where(std::int64_t whole, Keep keep) {
  std::vector<int> kept;
  for (const std::int64_t divisor : divisors(whole)) {
    if (divisor == 1 || keep(divisor)) kept.push_back(static_cast<int>(divisor));
  }
  return kept;
}

// Replaces each plan by one for every value that `values` gives for it.
template <class T, class Values>
void vary(std::vector<Plan>& plans, T Plan::* key, Values values) {
  std::vector<Plan> varied;
  for (Plan plan : plans) {
    for (const T value : values(plan)) {
      plan.*key = value;
      varied.push_back(plan);
    }
  }
  plans = std::move(varied);
}

class PlanSpace {
 public:
  PlanSpace(const PlanRequest& request, const TrainingJob& job, const Node& node)
      : request_(request), job_(job), model_(job.model), node_(node), trainer_(trainer_for(job, {})) {}

  std::vector<Plan> list() && {
    vary_layout();
    drop_faulty();
    vary_experts();
    drop_faulty();
    vary_batch_and_sharding();
    drop_faulty();
    vary_switches();
    vary_virtual_stages();
    drop_faulty();
    return std::move(plans_);
  }

 private:
  void drop_faulty() {
    std::optional<Fault> first;
    std::erase_if(plans_, [&](const Plan& plan) {
      std::optional<Fault> fault = plan_fault(plan, job_);
      const bool faulty = fault.has_value();
      if (!first) first = std::move(fault);
      return faulty;
    });
    if (plans_.empty()) throw InputError(*first);
  }

  void vary_layout() {
    // Wider tensor groups cross the network in every layer, and never win. Megatron also needs the key-value heads to
    // be a multiple or a divisor of the group.
    const int widest = std::max(2 * node_.scale_up.domain, 8);
    vary(plans_, &Plan::tensor, [&](const Plan&) {
      return options(request_.tensor, 1, divisors_where(job_.gpus, [&](std::int64_t size) {
                       return size <= widest && model_.heads % size == 0 &&
                              (model_.kv_heads % size == 0 || size % model_.kv_heads == 0);
                     }));
    });
    vary(plans_, &Plan::context, [&](const Plan& plan) {
      return options(request_.context, 1, divisors_where(std::max(1, job_.gpus / plan.tensor), [&](std::int64_t size) {
                       return job_.software.flash_attention && job_.sequence_length % (2 * size) == 0 &&
                              job_.sequence_length / size >= least_context_tokens;
                     }));
    });
    const auto left = [&](const Plan& plan) {
      return std::max(1, job_.gpus / plan.tensor / plan.context / plan.pipeline);
    };
    vary(plans_, &Plan::pipeline, [&](const Plan& plan) {
      return options(request_.pipeline, 1,
                     divisors_where(left(plan), [&](std::int64_t size) { return size <= model_.layers; }));
    });
    for (Plan& plan : plans_) plan.data = request_.data.value_or(left(plan));
  }

  void vary_experts() {
    const int experts = model_.experts ? model_.experts->count : 1;
    vary(plans_, &Plan::expert, [&](const Plan& plan) {
      return options(request_.expert, 1,
                     divisors_where(experts, [&](std::int64_t size) { return job_.gpus / plan.pipeline % size == 0; }));
    });
    vary(plans_, &Plan::expert_tensor, [&](const Plan& plan) {
      const int usual = usual_expert_tensor(plan, job_);
      return options(request_.expert_tensor, usual, usual > 1 ? std::vector{1, usual} : std::vector{1});
    });
  }

  void vary_batch_and_sharding() {
    vary(plans_, &Plan::micro_batch, [&](const Plan& plan) {
      const std::int64_t batch = job_.global_batch / plan.data;
      return options(request_.micro_batch, 1, divisors_where(batch, [&](std::int64_t size) {
                       const bool round =
                           size <= 6 || size == batch || std::has_single_bit(static_cast<std::uint64_t>(size));
                       return round && size * job_.sequence_length / plan.context <= most_micro_batch_tokens;
                     }));
    });
    vary(plans_, &Plan::zero, [&](const Plan& plan) {
      const bool shared =
          plan.data * plan.context > 1 || (model_.experts && plan.tensor > plan.expert * plan.expert_tensor);
      return options(request_.zero, trainer_.usual_zero,
                     shared ? std::vector{1, 0, 2, 3} : std::vector{trainer_.usual_zero});
    });
    vary(plans_, &Plan::shard_group, [&](const Plan& plan) {
      // Hybrid sharding keeps FSDP's traffic inside the scale-up domain.
      const int all = plan.data * plan.context;
      const int local = node_.scale_up.domain / plan.tensor;
      const bool hybrid = plan.zero == 3 && local > 1 && local < all && all % local == 0;
      return options(request_.shard_group, all, hybrid ? std::vector{all, local} : std::vector{all});
    });
  }

  void vary_switches() {
    // Beside a fused attention kernel, Megatron's selective recomputation saves nothing.
    const bool selective_saves = trainer_.recomputes_products || !job_.software.flash_attention;
    vary(plans_, &Plan::recompute, [&](const Plan&) {
      return options(request_.recompute, Recompute::none,
                     selective_saves ? std::vector{Recompute::none, Recompute::selective, Recompute::full}
                                     : std::vector{Recompute::none, Recompute::full});
    });
    const auto either_if = [](bool possible) { return possible ? std::vector{true, false} : std::vector{false}; };
    vary(plans_, &Plan::sequence_parallel, [&](const Plan& plan) {
      return options(request_.sequence_parallel, trainer_.usual_sequence_parallel && plan.tensor > 1,
                     either_if(plan.tensor > 1));
    });
    vary(plans_, &Plan::overlap_tensor, [&](const Plan& plan) {
      return options(request_.overlap_tensor, trainer_.usual_overlap_tensor && plan.sequence_parallel,
                     either_if(plan.sequence_parallel));
    });
    vary(plans_, &Plan::overlap_data,
         [&](const Plan&) { return options(request_.overlap_data, trainer_.usual_overlap_data, either_if(true)); });
  }

  void vary_virtual_stages() {
    vary(plans_, &Plan::virtual_stages, [&](const Plan& plan) {
      // Only as Megatron runs them: whole rounds of micro-batches, and chunks that leave no more than one slot empty.
      std::vector<int> counts{1};
      const bool whole_rounds = job_.global_batch / plan.data / plan.micro_batch % plan.pipeline == 0;
      for (int count = 2; plan.pipeline > 1 && whole_rounds && count * plan.pipeline <= model_.layers + 2; ++count) {
        const int chunks = count * plan.pipeline;
        if (model_.layers % chunks == 0 || (model_.layers + 2) % chunks == 0 || (model_.layers + 3) % chunks == 0) {
          counts.push_back(count);
        }
      }
      return options(request_.virtual_stages, 1, std::move(counts));
    });
  }

  const PlanRequest& request_;
  const TrainingJob& job_;
  const Transformer& model_;
  const Node& node_;
  Trainer trainer_;
  std::vector<Plan> plans_{1};
};

}  // namespace

std::vector<Plan> plan_space(const PlanRequest& request, const TrainingJob& job, const Node& node) {
  return PlanSpace(request, job, node).list();
}

}  // namespace rackcast::training
