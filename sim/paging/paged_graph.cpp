#include "sim/paging/paged_graph.hpp"

#include <utility>

namespace rackcast {
namespace {

class OneGraphClock final : public Clock {
 public:
  using Clock::handle_events;
  void end_graph(Event /*event*/) { stop(); }
};

// A run is at one place in the graph for each processor, and reaches into its neighbours' for their shared tasks.
std::size_t pages_for(int processors) { return 256 + 3 * static_cast<std::size_t>(processors); }

}  // namespace

PagedGraph::PagedGraph(const OpenScratch& open, int processor_count)
    : paging{open, pages_for(processor_count)},
      tasks(paging),
      edges(paging),
      processors(processor_count),
      edges_end(processor_count) {}

void PagedGraph::take(TaskGraph& graph, ProcessorId processor) {
  for (const Task& task : graph.tasks) tasks.push_back(task);
  for (const auto& [first, second] : graph.edges) edges.push_back({first, second});
  edges_end[processor] = edges.size();
  graph.paged_out = static_cast<TaskId>(tasks.size());
  graph.tasks.clear();
  graph.edges.clear();
}

PagedExecution execute_paged(const PagedGraph& graph, std::span<const Demand> demands) {
  OneGraphClock clock;
  const std::unique_ptr<NetworkModel> network = make_rates_model(clock);
  network->add(demands);
  BasicGraphRun<PagedGraph> run(clock, *network, graph, {0, static_cast<int>(demands.size())},
                                clock.listen<&OneGraphClock::end_graph>(&clock), {});
  clock.handle_events();
  network->check();
  return std::move(run.result());
}

}  // namespace rackcast
