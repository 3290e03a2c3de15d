#include "models/training/folding/step_rhythm.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "models/training/folding/step_builder.hpp"

namespace rackcast::training {
namespace {

// A longer step is cut to fewer micro-batches, and a pass's calls are taken several at a time.
constexpr double most_tasks_of_a_rhythm = 200e3;
constexpr double most_folded_bursts = 100e3;

// The collectives inside a whole pass, spread evenly over it.
void add_folded_bursts(std::vector<std::vector<Burst>>& bursts, const TaskGraph& graph, const Execution& execution,
                       StepBuilder& builder) {
  const Transfers& transfers = builder.folding().transfers();
  const std::vector<Demand>& demands = builder.folding().transfers().demands();
  std::vector<Seconds> per_byte(demands.size());  // zero for those that no other job can meet
  for (std::size_t id = 0; id < demands.size(); ++id) {
    if (leaves_a_leaf(transfers.allocation().links(), demands[id])) per_byte[id] = demands[id].time_alone({1});
  }
  const auto most_calls = static_cast<int>(most_folded_bursts / static_cast<double>(graph.tasks.size())) + 1;
  for (std::size_t id = 0; id < graph.tasks.size(); ++id) {
    const Execution::Span& span = execution.spans[id];
    for (const TaskNote::Folded& folded : builder.notes()[graph.tasks[id].label].folded_in) {
      if (per_byte[folded.demand].value == 0) continue;
      const int calls = std::min(folded.calls, most_calls);
      const Bytes bytes = folded.bytes / calls;
      for (int call = 0; call < calls; ++call) {
        const Seconds start = span.start.seconds() + (span.end - span.start).seconds() * call / calls;
        bursts[folded.demand].push_back({start, start + per_byte[folded.demand] * bytes.value, bytes});
      }
    }
  }
}

}  // namespace

Rhythm step_rhythm(const StepModel& step, std::uint64_t hash_seed) {
  StepBuilder builder(step, FoldLevel::neighbour, hash_seed);
  const StepGraph graph = builder.build(builder.micro_batches_within(most_tasks_of_a_rhythm));
  const std::vector<Demand>& demands = builder.folding().transfers().demands();
  const Execution execution = execute(graph.tasks, demands);
  std::vector<std::vector<Burst>> bursts = bursts_of(graph.tasks, execution);
  add_folded_bursts(bursts, graph.tasks, execution, builder);
  return rhythm_of(step.setup.network.links(), demands, std::move(bursts), execution.end.seconds());
}

}  // namespace rackcast::training
