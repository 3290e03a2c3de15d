#include "models/training/search/plan_space.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

constexpr int least_context_tokens = 1024;
// Beyond this a larger micro-batch gains nothing.
constexpr std::int64_t most_micro_batch_tokens = 1 << 17;
// Within a range of batches, counts of replicas have this many significant bits, and so lie at most 1.6% apart.
constexpr int replica_bits = 7;

template <class T>
std::vector<T> options(const Choice<T>& choice, T usual, std::vector<T> searched) {
  return choice.kind == choice.searched ? std::move(searched) : std::vector<T>{choice.value_or(usual)};
}

std::vector<bool> either_if(bool possible) { return possible ? std::vector{true, false} : std::vector{false}; }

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

bool is_round(std::int64_t micro_batch) {
  return micro_batch <= 6 || std::has_single_bit(static_cast<std::uint64_t>(micro_batch));
}

std::vector<int> replica_counts(const TrainingJob& job, std::int64_t least_batch) {
  std::set<int> counts;
  const auto add_divisors = [&](std::int64_t whole) {
    for (const int count : divisors_where(whole, [&](std::int64_t size) { return size <= job.gpus; }))
      counts.insert(count);
  };
  add_divisors(job.global_batch);
  if (least_batch < job.global_batch) {
    add_divisors(least_batch);
    add_divisors(job.gpus);
    for (int count = 1, step = 1; count <= job.gpus; count += step) {
      counts.insert(count);
      if (count == step << replica_bits) step *= 2;
    }
  }
  return {counts.begin(), counts.end()};
}

}  // namespace

std::vector<std::int64_t> batches_to_try(const Plan& plan, std::int64_t least, std::int64_t most) {
  const std::int64_t unit = std::int64_t{plan.data} * plan.micro_batch;
  const std::int64_t fewest = divide_up(least, unit);
  const std::int64_t largest = most / unit;
  if (fewest > largest) return {};
  std::vector batches{largest * unit};
  const std::int64_t whole_rounds = largest - largest % plan.pipeline;
  if (whole_rounds >= fewest && whole_rounds < largest) batches.push_back(whole_rounds * unit);
  if (fewest < std::max(2, plan.pipeline) && fewest * unit < batches.back()) batches.push_back(fewest * unit);
  return batches;
}

PlanSpace::PlanSpace(const PlanRequest& request, const TrainingJob& job, const Node& node, const JobRange& range)
    : request_(request),
      job_(job),
      model_(job.model),
      node_(node),
      range_{range.idle_gpus, range.least_batch.value_or(job.global_batch), range.two_sites},
      trainer_(trainer_for(job, {})),
      offers_(offers_for(job, node)),
      stack_(job.model, job.mtp_layers),
      data_sizes_(request.data.kind == request.data.stated ? std::vector{request.data.value}
                                                           : replica_counts(job, *range_.least_batch)),
      shapes_(list_shapes()) {}

// Other sizes of group would straddle nodes, and are tried only where they are the way to use every GPU.
bool PlanSpace::is_wanted_size(std::int64_t size) const {
  if (job_.gpus % size == 0) return true;
  return range_.idle_gpus && size < job_.gpus &&
         (std::has_single_bit(static_cast<std::uint64_t>(size)) || node_.scale_up.domain % size == 0);
}

std::vector<int> PlanSpace::tensor_sizes() const {
  // Wider tensor groups cross the network in every layer, and never win.
  const int widest = std::max(2 * node_.scale_up.domain, 8);
  return options(request_.tensor, 1, divisors_where(model_.heads, [&](std::int64_t size) {
                   return size <= widest && is_wanted_size(size);
                 }));
}

std::vector<int> PlanSpace::micro_batch_sizes(const Plan& shape) const {
  const std::int64_t most = std::min(job_.global_batch, most_micro_batch_tokens * shape.context / job_.sequence_length);
  std::vector<int> sizes{1};
  for (int size = 2; size <= most; ++size) {
    const bool divides = job_.global_batch % size == 0;
    // An odd size is only ever a replica's whole batch, which may take more replicas than there is room for.
    const bool has_room = *range_.least_batch / size * shape.tensor * shape.context <= job_.gpus;
    if (is_round(size) ? divides || *range_.least_batch < job_.global_batch : divides && has_room)
      sizes.push_back(size);
  }
  return options(request_.micro_batch, 1, std::move(sizes));
}

std::vector<Plan> PlanSpace::list_shapes() const {
  std::vector<Plan> plans(1);
  vary(plans, &Plan::tensor, [&](const Plan&) { return tensor_sizes(); });
  vary(plans, &Plan::context, [&](const Plan&) {
    return options(request_.context, 1, divisors_where(job_.sequence_length, [&](std::int64_t size) {
                     return job_.software.flash_attention && job_.sequence_length % (2 * size) == 0 &&
                            job_.sequence_length / size >= least_context_tokens && is_wanted_size(size);
                   }));
  });
  vary(plans, &Plan::context_exchange, [&](const Plan& plan) {
    return options(request_.context_exchange, ContextExchange::ring,
                   plan.context > 1 ? offers_.context_exchanges : std::vector{ContextExchange::ring});
  });
  vary(plans, &Plan::expert, [&](const Plan&) {
    return options(
        request_.expert, 1,
        divisors_where(model_.experts ? model_.experts->count : 1, [](std::int64_t /*size*/) { return true; }));
  });
  // Which of the two is the usual one depends on the placement.
  vary(plans, &Plan::expert_tensor, [&](const Plan& plan) {
    if (request_.expert_tensor.kind == request_.expert_tensor.stated) return std::vector{request_.expert_tensor.value};
    return model_.experts && plan.tensor > 1 ? std::vector{1, plan.tensor} : std::vector{1};
  });
  std::erase_if(plans, [&](const Plan& plan) {
    const bool heads_divide = plan.context_exchange == ContextExchange::ring ||
                              model_.heads % (std::int64_t{plan.tensor} * plan.context) == 0;
    const std::int64_t least_stage =
        std::lcm(std::int64_t{plan.tensor} * plan.context, std::int64_t{plan.expert} * plan.expert_tensor);
    return least_stage > job_.gpus || !heads_divide || model_.heads % plan.tensor != 0 ||
           plan.context > job_.sequence_length || (model_.experts ? model_.experts->count : 1) % plan.expert != 0 ||
           stack_.split_fault({plan.tensor, plan.expert, plan.expert_tensor});
  });
  vary(plans, &Plan::overlap_experts, [&](const Plan& plan) {
    return plan.expert == 1 ? std::vector{false}
                            : options(request_.overlap_experts, false, either_if(offers_.overlap_experts));
  });
  vary(plans, &Plan::micro_batch, [&](const Plan& plan) { return micro_batch_sizes(plan); });
  vary(plans, &Plan::sequence_parallel, [&](const Plan& plan) {
    const bool possible = plan.tensor > 1 && job_.sequence_length / plan.context % plan.tensor == 0;
    return options(request_.sequence_parallel, trainer_.usual_sequence_parallel && possible, either_if(possible));
  });
  vary(plans, &Plan::overlap_tensor, [&](const Plan& plan) {
    return options(request_.overlap_tensor, trainer_.usual_overlap_tensor && plan.sequence_parallel,
                   either_if(plan.sequence_parallel));
  });
  return plans;
}

bool PlanSpace::can_place(const Plan& plan) const {
  const int stage = plan.tensor * plan.context * plan.data;
  const int gpus = stage * plan.pipeline;
  // GPUs stay idle by whole nodes, unless the job is within one.
  if (gpus != job_.gpus && gpus > node_.gpus && gpus % node_.gpus != 0) return false;
  if (stage % (plan.expert * plan.expert_tensor) != 0) return false;
  return request_.expert_tensor.kind != request_.expert_tensor.usual ||
         plan.expert_tensor == usual_expert_tensor(plan, job_);
}

void PlanSpace::add_batches(const Plan& plan, std::vector<Draft>& drafts) const {
  for (const std::int64_t batch : batches_to_try(plan, *range_.least_batch, job_.global_batch)) {
    const Draft draft{plan, batch};
    // An odd size of micro-batch is worth trying only as a replica's whole batch.
    if (request_.micro_batch.kind != request_.micro_batch.searched || is_round(plan.micro_batch) ||
        draft.micro_batches() == 1) {
      drafts.push_back(draft);
    }
  }
}

std::vector<Draft> PlanSpace::placements(const Plan& shape, int above, int most) const {
  const bool searched = request_.pipeline.kind == request_.pipeline.searched;
  const int ranks = shape.tensor * shape.context;
  const int deepest = std::min(most / ranks, searched ? model_.layers : request_.pipeline.value_or(1));
  std::vector<Draft> drafts;
  Plan plan = shape;
  for (plan.pipeline = request_.pipeline.value_or(1); plan.pipeline <= deepest; ++plan.pipeline) {
    const int replica = ranks * plan.pipeline;
    for (auto data = std::ranges::upper_bound(data_sizes_, above / replica);
         data != data_sizes_.end() && *data <= most / replica; ++data) {
      plan.data = *data;
      if (can_place(plan)) add_batches(plan, drafts);
    }
  }
  return drafts;
}

std::vector<PipelineSchedule> PlanSpace::schedules() const {
  return options(request_.schedule, PipelineSchedule::one_forward_one_backward, offers_.schedules);
}

bool PlanSpace::may_split_backward() const {
  return schedules() != std::vector{PipelineSchedule::one_forward_one_backward};
}

std::vector<int> PlanSpace::virtual_stage_counts(const Plan& plan, std::int64_t micro_batches) const {
  // Only whole rounds of micro-batches, and chunks that leave no more than one slot empty.
  std::vector<int> counts{1};
  const bool interleaves =
      plan.pipeline > 1 && micro_batches % plan.pipeline == 0 && plan.schedule != PipelineSchedule::dualpipe_v;
  for (int count = 2; interleaves && count * plan.pipeline <= model_.layers + 2; ++count) {
    const int chunks = count * plan.pipeline;
    if (model_.layers % chunks == 0 || (model_.layers + 2) % chunks == 0 || (model_.layers + 3) % chunks == 0) {
      counts.push_back(count);
    }
  }
  return options(request_.virtual_stages, 1, std::move(counts));
}

std::vector<Plan> PlanSpace::orders(const Draft& placement) const {
  std::vector<Plan> plans{placement.plan};
  vary(plans, &Plan::schedule,
       [&](const Plan& plan) { return plan.pipeline > 1 ? schedules() : std::vector{schedules().front()}; });
  vary(plans, &Plan::virtual_stages,
       [&](const Plan& plan) { return virtual_stage_counts(plan, placement.micro_batches()); });
  vary(plans, &Plan::rank_order, [&](const Plan& plan) {
    return options(request_.rank_order, RankOrder::data_first,
                   plan.pipeline > 1 && plan.data > 1 ? std::vector{RankOrder::data_first, RankOrder::pipeline_first}
                                                      : std::vector{RankOrder::data_first});
  });
  for (Plan& plan : plans) plan = settled(plan);
  return plans;
}

std::vector<Plan> PlanSpace::shardings(const Plan& order) const {
  const int all = order.data * order.context;
  std::vector<Plan> plans{order};
  vary(plans, &Plan::zero, [&](const Plan& plan) {
    if (all > 1 || (model_.experts && plan.tensor > plan.expert * plan.expert_tensor)) {
      return options(request_.zero, trainer_.usual_zero, {1, 0, 2, 3});
    }
    return std::vector{request_.zero.value_or(trainer_.usual_zero)};
  });
  vary(plans, &Plan::shard_group, [&](const Plan& plan) {
    // Hybrid sharding keeps FSDP's traffic inside the scale-up domain.
    const int local = node_.scale_up.domain / plan.tensor;
    const bool hybrid = plan.zero == 3 && local > 1 && local < all && all % local == 0;
    std::vector sizes = hybrid ? std::vector{all, local} : std::vector{all};
    if (range_.two_sites && plan.zero > 0 && plan.data % 2 == 0 && all / 2 != sizes.back()) sizes.push_back(all / 2);
    return options(request_.shard_group, all, std::move(sizes));
  });
  std::erase_if(plans, [&](const Plan& plan) { return all % plan.shard_group != 0; });
  vary(plans, &Plan::overlap_data,
       [&](const Plan&) { return options(request_.overlap_data, trainer_.usual_overlap_data, either_if(true)); });
  return plans;
}

}  // namespace rackcast::training
