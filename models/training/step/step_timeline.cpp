#include "models/training/step/step_timeline.hpp"

#include <fmt/core.h>

#include <map>

#include "topologies/routing/tier_loads.hpp"

namespace rackcast::training {
namespace {

constexpr std::array phase_names{"forward", "backward", "input gradient", "weight gradient"};

Timeline::Slice slice_of(const StepMark& mark, const TaskNote& note, const Execution& execution) {
  Timeline::Slice slice{"optimizer", "optimizer", execution.spans[mark.first].start.seconds(),
                        execution.spans[mark.last].end.seconds()};
  if (mark.pass) {
    slice.category = mark.pass->kind.forward() ? "forward" : "backward";
    slice.name = fmt::format("{} {}, chunk {}", phase_names.at(static_cast<int>(mark.pass->kind.phase)),
                             mark.pass->micro_batch, mark.pass->chunk);
  }
  if (mark.lane != StepMark::Lane::compute) slice.category = part_name(note.part);
  if (mark.lane == StepMark::Lane::data) slice.name = operation_name(note.call.operation);
  return slice;
}

}  // namespace

Timeline draw_step(const StepGraph& graph, const std::vector<TaskNote>& notes, Folding& folding, bool every_unit,
                   const Surroundings& surroundings) {
  static constexpr std::array lane_names{"compute", "data parallel", "forward sends", "backward sends"};
  const std::vector<Demand>& demands = folding.transfers().demands();
  const Execution execution = execute(graph.tasks, demands, surroundings, true);
  std::map<std::pair<int, StepMark::Lane>, std::vector<Timeline::Slice>> lanes;
  for (const StepMark& mark : graph.marks) {
    const bool first = mark.unit == 0 || folding.stage_of(mark.unit - 1) != folding.stage_of(mark.unit);
    if (!every_unit && !first) continue;
    lanes[{mark.unit, mark.lane}].push_back(slice_of(mark, notes[graph.tasks.tasks[mark.first].label], execution));
  }
  Timeline timeline{.counters = tier_counters(folding.transfers().allocation().links(), demands, execution)};
  for (auto& [lane, slices] : lanes) {
    const std::string unit =
        every_unit ? fmt::format("rank {}", lane.first) : fmt::format("stage {}", folding.stage_of(lane.first));
    timeline.tracks.push_back({unit, lane_names.at(static_cast<int>(lane.second)), std::move(slices)});
  }
  return timeline;
}

}  // namespace rackcast::training
