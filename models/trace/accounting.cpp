#include "models/trace/accounting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace rackcast {
namespace {

constexpr std::size_t most_drawn_ranks = 64;

// In the order in which they claim an instant; the collectives lie between compute and sends.
constexpr int compute_activity = 0;
constexpr int send_activity = trace_collective_count + 1;
constexpr int host_activity = send_activity + 1;
constexpr int waiting_activity = host_activity + 1;

int activity_of(const TraceNode& node) {
  switch (node.kind) {
    case TraceNodeKind::compute:
      return compute_activity;
    case TraceNodeKind::collective:
      return 1 + static_cast<int>(node.collective == TraceCollective::reduce_scatter_block
                                      ? TraceCollective::reduce_scatter
                                      : node.collective);
    case TraceNodeKind::send:
      return send_activity;
    case TraceNodeKind::host:
      return host_activity;
    default:
      return waiting_activity;
  }
}

const char* activity_name(int activity) {
  if (activity == compute_activity) return "compute";
  if (activity < send_activity) return trace_collective_name(static_cast<TraceCollective>(activity - 1));
  if (activity == send_activity) return "sends";
  return activity == host_activity ? "host" : "waiting";
}

}  // namespace

std::vector<StepPart> replay_breakdown(const MatchedTrace& matched, const Execution& execution) {
  std::array<Seconds, waiting_activity + 1> totals{};
  std::vector<std::tuple<std::int64_t, int, int>> changes;  // when, the activity, and +1 or -1
  for (const std::vector<TaskId>& tasks : matched.tasks_of_rank) {
    changes.assign({{0, waiting_activity, 1}, {execution.end.nanoseconds, waiting_activity, 0}});
    for (const TaskId task : tasks) {
      const int activity = activity_of(*matched.tasks[task].node);
      changes.emplace_back(execution.spans[task].start.nanoseconds, activity, 1);
      changes.emplace_back(execution.spans[task].end.nanoseconds, activity, -1);
    }
    std::ranges::sort(changes);
    std::array<int, waiting_activity + 1> running{};
    std::int64_t last = 0;
    for (const auto& [at, activity, change] : changes) {
      if (at > last) {
        totals[std::ranges::find_if(running, [](int count) { return count > 0; }) - running.begin()] +=
            Time{at - last}.seconds();
      }
      last = at;
      running[activity] += change;
    }
  }
  std::vector<StepPart> parts;
  for (int activity = 0; activity <= waiting_activity; ++activity) {
    const Seconds mean = totals[activity] / static_cast<double>(matched.tasks_of_rank.size());
    if (mean.value > 0) parts.push_back({activity_name(activity), mean});
  }
  return parts;
}

std::vector<Timeline::Track> replay_tracks(const MatchedTrace& matched, const Execution& execution) {
  std::vector<Timeline::Track> tracks;
  for (std::size_t rank = 0; rank < std::min(most_drawn_ranks, matched.tasks_of_rank.size()); ++rank) {
    std::map<std::pair<int, std::int64_t>, Timeline::Track> lanes;  // compute, then channels, then the host
    for (const TaskId task : matched.tasks_of_rank[rank]) {
      const MatchedTrace::Work& work = matched.tasks[task];
      const int activity = activity_of(*work.node);
      if (activity == waiting_activity) continue;
      const bool transfer = work.channel != absent;
      const std::int64_t stream = work.node->stream;
      Timeline::Track& lane = lanes[transfer ? std::pair(1, std::int64_t{work.channel}) : std::pair(activity, stream)];
      if (lane.slices.empty()) {
        lane.rank = fmt::format("rank {}", rank);
        lane.stream = transfer ? matched.channels[work.channel].name : activity_name(activity);
        if (!transfer && stream != 0) lane.stream += fmt::format(" {}", stream);
      }
      lane.slices.push_back({work.node->name.empty() ? activity_name(activity) : work.node->name,
                             activity_name(activity), execution.spans[task].start.seconds(),
                             execution.spans[task].end.seconds()});
    }
    for (auto& entry : lanes) {
      std::ranges::sort(entry.second.slices, {}, &Timeline::Slice::start);
      tracks.push_back(std::move(entry.second));
    }
  }
  return tracks;
}

}  // namespace rackcast
