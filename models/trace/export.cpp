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

// A send from every member to the next, as context parallelism's ring makes, is a send and a receive of each.
bool is_ring_shift(const UnfoldedStep::Op& op) {
  return op.kind == UnfoldedStep::Kind::collective && op.call.operation == Operation::send_recv;
}

class RankExporter {
 public:
  RankExporter(const UnfoldedStep& step, int rank, Seconds input_stall)
      : step_(step), rank_(rank), trace_{.world_size = static_cast<int>(step.ranks.size())} {
    if (input_stall.value > 0) roots_ = {add({.name = "input", .kind = TraceNodeKind::host, .duration = input_stall})};
  }

  RankTrace write() && {
    trace_.nodes.reserve(step_.ranks[rank_].size() + 1);
    for (const UnfoldedStep::Op& op : step_.ranks[rank_]) {
      TraceNode node{.name = op.name, .size = op.call.size, .tag = op.tag};
      for (const int earlier : op.after) {
        for (std::uint64_t id = starts_[earlier]; id < ends_[earlier]; ++id) node.data_dependencies.push_back(id);
      }
      if (op.after.empty()) node.data_dependencies = roots_;
      starts_.push_back(trace_.nodes.size());
      add_op(op, std::move(node));
      ends_.push_back(trace_.nodes.size());
    }
    return std::move(trace_);
  }

 private:
  std::uint64_t add(TraceNode node) {
    node.id = trace_.nodes.size();
    return trace_.nodes.emplace_back(std::move(node)).id;
  }

  void add_message(TraceNode node, TraceNodeKind kind, int peer) {
    node.kind = kind;
    node.peer = peer;
    add(std::move(node));
  }

  void add_op(const UnfoldedStep::Op& op, TraceNode node) {
    if (op.kind == UnfoldedStep::Kind::compute) {
      node.kind = TraceNodeKind::compute;
      node.duration = op.duration;
      add(std::move(node));
    } else if (op.kind != UnfoldedStep::Kind::collective) {
      add_message(std::move(node), op.kind == UnfoldedStep::Kind::send ? TraceNodeKind::send : TraceNodeKind::receive,
                  op.peer);
    } else if (is_ring_shift(op)) {
      const Group& group = step_.groups[op.group];
      const std::size_t place = std::ranges::find(group, rank_) - group.begin();
      add_message(node, TraceNodeKind::send, group[(place + 1) % group.size()]);
      add_message(std::move(node), TraceNodeKind::receive, group[(place + group.size() - 1) % group.size()]);
    } else {
      const Group& group = step_.groups[op.group];
      node.kind = TraceNodeKind::collective;
      node.collective = traced_collective(op.call.operation);
      node.remote_share = static_cast<float>(op.call.remote_share);
      node.group = std::to_string(op.group + 1);
      if (op.call.operation == Operation::all_gather) node.size = node.size / static_cast<double>(group.size());
      trace_.groups.try_emplace(node.group, group);
      add(std::move(node));
    }
  }

  const UnfoldedStep& step_;
  int rank_;
  RankTrace trace_;
  std::vector<std::uint64_t> roots_;
  std::vector<std::uint64_t> starts_, ends_;  // each operation's range of nodes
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
