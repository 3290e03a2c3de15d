#include "models/training/search/route_book.hpp"

#include <bit>
#include <utility>

namespace rackcast::training {

StageRoutes::StageRoutes(const JobSetup& setup, int stages, Open open) : setup_(setup), open_(std::move(open)) {
  Transfers transfers(setup.network, setup.tuner, 0);
  for (int stage = 0; stage < stages; ++stage) {
    shapes_.push_back(transfers.shape(open_(transfers, stage)));
    hashed_ = hashed_ || shapes_.back().domains > 1;
  }
}

const std::vector<Seconds>& StageRoutes::times_a_byte(const CallMethod& method, std::uint64_t hash_seed) const {
  const auto bits = [](auto number) { return std::bit_cast<std::int64_t>(number); };
  const Pattern& pattern = method.pattern;
  return times_.of({static_cast<int>(method.algorithm), bits(pattern.local), bits(pattern.network), bits(pattern.flows),
                    hashed_ ? bits(hash_seed) : 0},
                   [&] {
                     Transfers transfers(setup_.network, setup_.tuner, hash_seed);
                     std::vector<Seconds> times(shapes_.size());
                     for (int stage = 0; stage < std::ssize(times); ++stage) {
                       times[stage] = transfers.time_a_byte(open_(transfers, stage), method);
                     }
                     return times;
                   });
}

const StageRoutes& RouteBook::of_axis(const JobSetup& setup, const Plan& plan, Axis axis) const {
  const AxisLayout layout = axis_layout(plan, axis);
  const int domain = setup.network.interior().domain_size();
  // Where every stage fills whole domains, and no group leaves its own, the first domain stands for all.
  const bool repeats = domain % (layout.size * layout.stride) == 0 && stage_stride(plan) % domain == 0 &&
                       setup.network.domain_of(domain - 1) == 0;
  const int ranks = repeats ? domain : setup.job.gpus / plan.pipeline;
  const int stages = repeats ? 1 : plan.pipeline;
  return axes_.of({layout.size, layout.stride, ranks, stages, stages == 1 ? 0 : stage_stride(plan)}, [&] {
    return StageRoutes(setup, stages, [layout, ranks, plan](Transfers& transfers, int stage) {
      std::vector<Group> groups = layout.groups(stage * ranks, ranks);
      for (Group& group : groups) group = on_gpus(plan, std::move(group));
      return transfers.open(std::move(groups));
    });
  });
}

const StageRoutes& RouteBook::of_sends(const JobSetup& setup, const Plan& plan, Heading heading) const {
  const int gpus = setup.job.gpus;
  const int ranks = plan.tensor * plan.context;
  return sends_.of({ranks, gpus, plan.pipeline, stage_stride(plan), static_cast<int>(heading)}, [&] {
    return StageRoutes(setup, plan.pipeline, [gpus, ranks, plan, heading](Transfers& transfers, int stage) {
      const int stage_ranks = gpus / plan.pipeline;
      const int onward = heading == Heading::up ? stage_ranks : gpus - stage_ranks;
      std::vector<Send> sends;
      sends.reserve(ranks);
      for (int rank = stage * stage_ranks; rank < stage * stage_ranks + ranks; ++rank) {
        sends.emplace_back(gpu_of(plan, rank), gpu_of(plan, (rank + onward) % gpus));
      }
      return transfers.open_sends(std::move(sends));
    });
  });
}

}  // namespace rackcast::training
