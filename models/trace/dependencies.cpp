#include "models/trace/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>

namespace rackcast {
namespace {

using NodeEdges = std::vector<std::pair<int, int>>;

// Sorted, since a file chooses its ids and could make a hash table slow.
class NodePlaces {
 public:
  NodePlaces(const RankTrace& trace, int rank) {
    places_.reserve(trace.nodes.size());
    for (const TraceNode& node : trace.nodes) places_.emplace_back(node.id, static_cast<int>(places_.size()));
    std::ranges::sort(places_);
    const auto twin = std::ranges::adjacent_find(places_, {}, &Place::first);
    if (twin == places_.end()) return;
    const TraceNode& node = trace.nodes[std::next(twin)->second];
    refuse_trace_node(trace, node, describe_trace_node(node, rank) + " has the id of an earlier node",
                      "give each node of a rank its own id");
  }

  std::optional<int> find(std::uint64_t id) const {
    const auto place = std::ranges::lower_bound(places_, id, {}, &Place::first);
    return place != places_.end() && place->first == id ? std::optional(place->second) : std::nullopt;
  }

 private:
  using Place = std::pair<std::uint64_t, int>;
  std::vector<Place> places_;
};

// Short of `count` where there is a cycle.
std::vector<int> nearest_order(const NodeEdges& edges, int count) {
  std::vector<int> waits_for(count);
  std::vector<std::size_t> first(count + 1);
  for (const auto& [from, to] : edges) {
    ++first[from];
    ++waits_for[to];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<int> successors(edges.size());
  for (const auto& [from, to] : edges) successors[--first[from]] = to;

  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int node = 0; node < count; ++node) {
    if (waits_for[node] == 0) ready.push(node);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    const int node = order.emplace_back(ready.top());
    ready.pop();
    for (std::size_t edge = first[node]; edge < first[node + 1]; ++edge) {
      if (--waits_for[successors[edge]] == 0) ready.push(successors[edge]);
    }
  }
  return order;
}

[[noreturn]] void refuse_rank_cycle(const RankTrace& trace, int rank, const RankDependencies& found) {
  std::vector<bool> ordered(trace.nodes.size());
  for (const int node : found.order) ordered[node] = true;
  std::vector<int> blocker(trace.nodes.size());
  int start = 0;
  for (const auto& [from, to] : found.edges) {
    if (!ordered[from]) blocker[start = to] = from;
  }
  for (std::size_t step = 0; step < blocker.size(); ++step) start = blocker[start];
  std::vector<std::string> names;
  std::size_t length = 0;
  for (int node = start; length == 0 || node != start; node = blocker[node]) {
    if (length++ < most_named_in_cycle) names.push_back(describe_trace_node(trace.nodes[node], rank));
  }
  refuse_trace_node(trace, trace.nodes[start], describe_cycle(names, length), "remove one of those dependencies");
}

}  // namespace

std::string describe_cycle(const std::vector<std::string>& first_nodes, std::size_t length) {
  std::string text = "the trace has a cycle: " + first_nodes.front();
  for (std::size_t index = 1; index < first_nodes.size(); ++index) {
    text += " waits for " + first_nodes[index] + ", which";
  }
  if (length > first_nodes.size()) text += fmt::format(", through {} more,", length - first_nodes.size());
  return text + " waits for " + first_nodes.front();
}

RankDependencies resolve_dependencies(const RankTrace& trace, int rank) {
  const NodePlaces places(trace, rank);
  const auto count = static_cast<int>(trace.nodes.size());
  RankDependencies found;
  NodeEdges control;
  for (int place = 0; place < count; ++place) {
    const TraceNode& node = trace.nodes[place];
    for (const std::uint64_t id : node.data_dependencies) {
      const std::optional<int> from = places.find(id);
      if (!from) {
        refuse_trace_node(
            trace, node,
            fmt::format("{} depends on node {}, which the file lacks", describe_trace_node(node, rank), id),
            "check that the file is whole");
      }
      found.edges.emplace_back(*from, place);
    }
    for (const std::uint64_t id : node.control_dependencies) {
      const std::optional<int> from = places.find(id);
      if (from) control.emplace_back(*from, place);
      found.dropped_control = found.dropped_control || !from;
    }
  }
  if (!control.empty() && !found.dropped_control) {
    control.insert(control.end(), found.edges.begin(), found.edges.end());
    std::vector<int> order = nearest_order(control, count);
    if (std::ssize(order) == count) return {std::move(control), std::move(order)};
    found.dropped_control = true;
  }
  found.order = nearest_order(found.edges, count);
  if (std::ssize(found.order) < count) refuse_rank_cycle(trace, rank, found);
  return found;
}

}  // namespace rackcast
