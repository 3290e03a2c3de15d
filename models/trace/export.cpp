#include "models/trace/export.hpp"

#include <memory>
#include <utility>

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

std::string traced_group_name(int group) { return std::to_string(group + 1); }

TraceNode traced_node(const UnfoldedStep& step, const UnfoldedStep::Op& op) {
  using Kind = UnfoldedStep::Kind;
  TraceNode node{.name = op.name, .size = op.call.size, .tag = op.tag};
  if (op.kind == Kind::compute) {
    node.kind = TraceNodeKind::compute;
    node.duration = op.duration;
  } else if (op.kind == Kind::collective) {
    node.kind = TraceNodeKind::collective;
    node.collective = traced_collective(op.call.operation);
    node.remote_share = static_cast<float>(op.call.remote_share);
    node.group = traced_group_name(op.group);
    const auto members = static_cast<double>(step.groups[op.group].size());
    if (op.call.operation == Operation::all_gather) node.size = node.size / members;
  } else {
    node.kind = op.kind == Kind::send ? TraceNodeKind::send : TraceNodeKind::receive;
    node.peer = op.peer;
  }
  return node;
}

TraceStream::Rank traced_rank(const std::shared_ptr<const UnfoldedStep>& step, int gpu, Seconds input_stall) {
  UnfoldedStep::Rank own = step->rank(gpu);
  const std::uint64_t first_op = input_stall.value > 0 ? 1 : 0;
  TraceStream::Rank rank{{.world_size = step->ranks}, first_op + own.operations, first_op + own.operations};
  for (const int group : own.groups) rank.head.groups.try_emplace(traced_group_name(group), step->groups[group]);
  rank.each = [step, each = std::move(own.each), first_op,
               input_stall](const std::function<void(const TraceNode&)>& visit) {
    if (first_op > 0) visit({.name = "input", .kind = TraceNodeKind::host, .duration = input_stall});
    std::uint64_t id = first_op;
    each([&](const UnfoldedStep::Op& op) {
      TraceNode node = traced_node(*step, op);
      node.id = id++;
      for (const int earlier : op.after) node.data_dependencies.push_back(first_op + earlier);
      if (op.after.empty() && first_op > 0) node.data_dependencies = {0};
      visit(node);
    });
  };
  return rank;
}

}  // namespace

TraceStream trace_of_step(UnfoldedStep step, Seconds input_stall) {
  const auto shared = std::make_shared<const UnfoldedStep>(std::move(step));
  return {shared->ranks, [shared, input_stall](int gpu) { return traced_rank(shared, gpu, input_stall); }};
}

}  // namespace rackcast
