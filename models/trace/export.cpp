#include "models/trace/export.hpp"

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast {
namespace {

TraceCollective traced_collective(Operation operation) {
  switch (operation) {
    case Operation::all_reduce:
      return TraceCollective::all_reduce;
    case Operation::all_gather:
      return TraceCollective::all_gather;
    case Operation::reduce_scatter:
      return TraceCollective::reduce_scatter;
    case Operation::all_to_all:
      return TraceCollective::all_to_all;
    case Operation::broadcast:
      return TraceCollective::broadcast;
    default:
      throw SimulatorBug("a step has a collective that a trace cannot hold");
  }
}

class RankExporter {
 public:
  RankExporter(const UnfoldedStep& step, int rank, Seconds input_stall)
      : step_(step), rank_(rank), trace_{.world_size = static_cast<int>(step.ranks.size())} {
    if (input_stall.value > 0) roots_ = {add({.name = "input", .kind = TraceNodeKind::host, .duration = input_stall})};
  }

  RankTrace write() && {
    trace_.nodes.reserve(step_.ranks[rank_].size() + 1);
    const std::uint64_t first_op = trace_.nodes.size();
    for (const UnfoldedStep::Op& op : step_.ranks[rank_]) {
      TraceNode node = node_of(op);
      for (const int earlier : op.after) node.data_dependencies.push_back(first_op + earlier);
      if (op.after.empty()) node.data_dependencies = roots_;
      add(std::move(node));
    }
    return std::move(trace_);
  }

 private:
  std::uint64_t add(TraceNode node) {
    node.id = trace_.nodes.size();
    return trace_.nodes.emplace_back(std::move(node)).id;
  }

  TraceNode node_of(const UnfoldedStep::Op& op) {
    using Kind = UnfoldedStep::Kind;
    TraceNode node{.name = op.name, .size = op.call.size, .tag = op.tag};
    if (op.kind == Kind::compute) {
      node.kind = TraceNodeKind::compute;
      node.duration = op.duration;
    } else if (op.kind == Kind::collective) {
      const Group& group = step_.groups[op.group];
      node.kind = TraceNodeKind::collective;
      node.collective = traced_collective(op.call.operation);
      node.remote_share = static_cast<float>(op.call.remote_share);
      node.group = std::to_string(op.group + 1);
      if (op.call.operation == Operation::all_gather) node.size = node.size / static_cast<double>(group.size());
      trace_.groups.try_emplace(node.group, group);
    } else {
      node.kind = op.kind == Kind::send ? TraceNodeKind::send : TraceNodeKind::receive;
      node.peer = op.peer;
    }
    return node;
  }

  const UnfoldedStep& step_;
  int rank_;
  RankTrace trace_;
  std::vector<std::uint64_t> roots_;
};

}  // namespace

Trace trace_of_step(UnfoldedStep step, Seconds input_stall) {
  Trace trace;
  trace.reserve(step.ranks.size());
  for (int rank = 0; rank < std::ssize(step.ranks); ++rank) {
    trace.push_back(RankExporter(step, rank, input_stall).write());
    step.ranks[rank] = std::vector<UnfoldedStep::Op>();
  }
  return trace;
}

}  // namespace rackcast
