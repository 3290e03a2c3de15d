#include "models/trace/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/error.hpp"

namespace rackcast {
namespace {

void count_trace_call(TraceSummary& summary, const char* operation, Bytes size) {
  const auto known = std::ranges::find(summary.calls, operation, &TraceSummary::Calls::operation);
  auto& calls = known != summary.calls.end() ? *known : summary.calls.emplace_back(TraceSummary::Calls{operation});
  ++calls.count;
  calls.bytes += size;
  calls.largest = std::max(calls.largest, size);
}

}  // namespace

void add_to_summary(TraceSummary& summary, const TraceNode& node) {
  ++summary.nodes;
  summary.dependencies += std::ssize(node.data_dependencies);
  switch (node.kind) {
    case TraceNodeKind::host:
      ++summary.host_nodes;
      summary.host_time += node.duration;
      break;
    case TraceNodeKind::compute:
      ++summary.compute_nodes;
      summary.compute_time += node.duration;
      break;
    case TraceNodeKind::send:
    case TraceNodeKind::receive:
      count_trace_call(summary, node.kind == TraceNodeKind::send ? "send" : "receive", node.size);
      break;
    case TraceNodeKind::collective:
      count_trace_call(summary, trace_collective_name(node.collective), node.size);
      break;
    case TraceNodeKind::marker:
      break;
  }
}

const char* trace_collective_name(TraceCollective collective) {
  constexpr std::array<const char*, trace_collective_count> names{
      "all_reduce", "reduce",     "all_gather",     "gather",         "scatter",
      "broadcast",  "all_to_all", "reduce_scatter", "reduce_scatter", "barrier"};
  return names.at(static_cast<std::size_t>(collective));
}

void add_to_summary(TraceSummary& summary, const RankTrace& rank) {
  ++summary.files;
  if (summary.version.empty()) summary.version = rank.version;
  const int ranks = std::max({summary.ranks.value_or(0), rank.world_size, summary.files > 1 ? summary.files : 0});
  if (ranks > 0) summary.ranks = ranks;
  summary.groups.insert(rank.groups.begin(), rank.groups.end());
  for (const TraceNode& node : rank.nodes) add_to_summary(summary, node);
}

TraceSummary summarise_trace(const Trace& trace) {
  TraceSummary summary;
  for (const RankTrace& rank : trace) add_to_summary(summary, rank);
  return summary;
}

TraceStream::Rank stream_of(const RankTrace& trace) {
  TraceStream::Rank rank{{trace.file, trace.version, trace.world_size, trace.groups}, trace.nodes.size()};
  for (const TraceNode& node : trace.nodes) rank.unused_id = std::max(rank.unused_id, node.id + 1);
  rank.each = [&trace](const std::function<void(const TraceNode&)>& visit) {
    for (const TraceNode& node : trace.nodes) visit(node);
  };
  return rank;
}

std::string describe_trace_node(const TraceNode& node, int rank) {
  constexpr std::size_t longest_name = 40;
  if (node.name.empty()) return fmt::format("node {} of rank {}", node.id, rank);
  return fmt::format("node {} (\"{}{}\") of rank {}", node.id, node.name.substr(0, longest_name),
                     node.name.size() > longest_name ? "..." : "", rank);
}

void refuse_trace_node(const RankTrace& rank, const TraceNode& node, std::string problem, std::string remedy) {
  throw InputError({rank.file, fmt::format("offset {}", node.offset), {}, std::move(problem), std::move(remedy)});
}

}  // namespace rackcast
