#include "models/training/work/dispatch.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast::training {
namespace {

// The multiprocessors that Megatron's recipes give each library, and what one of them moves over NVLink: DeepEP's
// documentation has 494 GB/s on 24 of a B200, and HybridEP's 546 GB/s on 32 of a GB200.
struct Library {
  int multiprocessors;
  DataRate rate_of_each;
};
constexpr Library deepep{20, gigabytes_per_second(19)};
constexpr Library hybridep{32, gigabytes_per_second(17)};

double log_choose(double all, double chosen) {
  double sum = 0;
  for (int taken = 0; taken < chosen; ++taken) sum += std::log((all - taken) / (chosen - taken));
  return sum;
}

}  // namespace

double parts_visited(const layers::Routed& routed, double parts) {
  const double groups = routed.groups;
  const double visited = routed.visited_groups;
  // Within the groups that it chose, a token's experts are spread evenly.
  if (parts >= groups) {
    const double open = std::max(1.0, parts * visited / groups);
    return open * (1 - std::pow(1 - 1 / open, routed.active));
  }
  // A part holds several groups, of which the token chose a hypergeometric number.
  const double held = std::round(groups / parts);
  double missed = 0;
  for (int chosen = 0; chosen <= std::min(held, visited); ++chosen) {
    if (visited - chosen > groups - held) continue;
    const double chance =
        std::exp(log_choose(held, chosen) + log_choose(groups - held, visited - chosen) - log_choose(groups, visited));
    missed += chance * std::pow(1 - chosen / visited, routed.active);
  }
  return parts * (1 - missed);
}

Dispatch plan_dispatch(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes,
                       const layers::Routed& routed) {
  const Trainer& trainer = share.trainer;
  const GroupShape& shape = shapes[Axis::expert];
  const double rows = share.routed_rows(routed);
  const Bytes every_copy{rows / share.plan.expert_tensor * routed.width() * share.value_bytes};
  Dispatch dispatch{{Axis::expert, {Operation::all_to_all, every_copy}}, {}, {}, rows};
  if (shape.ranks == 1) return dispatch;

  const Dispatcher dispatcher = dispatcher_of(trainer, share.plan, setup.network.cluster().node);
  if (dispatcher == Dispatcher::alltoall) {
    dispatch.host_time = trainer.fitted.alltoall_host_time;
    if (shape.domains > 1) dispatch.wait = trainer.fitted.dispatch_wait;
    // Rows arrive in the order of their senders, and are sorted again by expert.
    if (routed.local > 1) dispatch.sorted_rows *= 2;
    return dispatch;
  }

  const Library& library = dispatcher == Dispatcher::deepep ? deepep : hybridep;
  const double ranks = parts_visited(routed, shape.ranks);
  Exchange& exchange = dispatch.exchange;
  exchange.call.size = every_copy * (ranks / routed.active);
  exchange.call.remote_share = parts_visited(routed, shape.domains) / ranks;
  exchange.multiprocessors = std::min(library.multiprocessors, setup.operators.gpu().multiprocessors);
  exchange.least = exchange.call.size / (library.rate_of_each * exchange.multiprocessors);
  dispatch.wait = trainer.fitted.fused_dispatch_wait;
  return dispatch;
}

}  // namespace rackcast::training
