#include "models/trace/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "models/compute/operators.hpp"
#include "models/flows/chosen_network.hpp"
#include "models/neighbours/shared_runs.hpp"
#include "models/trace/accounting.hpp"
#include "models/trace/dependencies.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

// What a GPU sustains in large kernels.
struct KernelRates {
  FlopRate matrix;
  DataRate memory;

  KernelRates(const Gpu& gpu, const Profile& profile) {
    constexpr double side = 8192;
    const Operators operators(gpu, profile);
    const Precision wide = gpu.fp16.value > 0 ? Precision::fp16 : Precision::fp32;
    const Precision precision = gpu.bf16.value > 0 ? Precision::bf16 : wide;
    matrix = Flops{2 * side * side * side} / operators.product({side, side, side, precision}).sustained;
    memory = operators.memory_rate();
  }

  Seconds roofline(const TraceNode& node) const { return std::max(node.work / matrix, node.size / memory); }
};

class ComputeTimes {
 public:
  ComputeTimes(const ReplaySettings& settings, const Gpu& gpu, const Profile& profile)
      : settings_(settings), here_(gpu, profile), there_(settings.recorded_on.value_or(gpu), profile) {}

  Seconds of(const TraceNode& node) const {
    if (node.kind == TraceNodeKind::host) return node.duration;
    return node.kind == TraceNodeKind::compute ? on_gpu(node) * settings_.compute_scale : Seconds{};
  }

 private:
  Seconds on_gpu(const TraceNode& node) const {
    if (node.duration.value == 0) return here_.roofline(node);
    if (!settings_.recorded_on) return node.duration;
    if (there_.roofline(node).value > 0) return node.duration * (here_.roofline(node) / there_.roofline(node));
    return node.duration * (settings_.matrix_share * (there_.matrix / here_.matrix) +
                            (1 - settings_.matrix_share) * (there_.memory / here_.memory));
  }

  const ReplaySettings& settings_;
  KernelRates here_, there_;
};

// A rooted call loads its root's links as the unrooted one loads everyone's; a reduce is a broadcast backwards.
Call call_of(const MatchedTrace::Work& work, const MatchedTrace::Channel& channel) {
  if (work.node->kind == TraceNodeKind::send) return {Operation::send_recv, work.size};
  switch (work.node->collective) {
    case TraceCollective::all_reduce:
      return {Operation::all_reduce, work.size};
    case TraceCollective::barrier:
      return {Operation::all_reduce, {4}};
    case TraceCollective::reduce:
    case TraceCollective::broadcast:
      return {Operation::broadcast, work.size};
    case TraceCollective::all_gather:
    case TraceCollective::gather:
      return {Operation::all_gather, work.size * static_cast<double>(channel.groups.front().size())};
    case TraceCollective::all_to_all:
      return {Operation::all_to_all, work.size, {}, work.node->remote_share};
    default:
      return {Operation::reduce_scatter, work.size};
  }
}

[[noreturn]] void refuse_deadlock(const Deadlock& deadlock, const MatchedTrace& matched, const Trace& trace) {
  std::vector<std::string> names;
  for (const TaskId task : deadlock.cycle) {
    if (names.size() == most_named_in_cycle) break;
    names.push_back(describe_trace_node(*matched.tasks[task].node, matched.tasks[task].rank));
  }
  const MatchedTrace::Work& first = matched.tasks[deadlock.cycle.front()];
  refuse_trace_node(trace[first.rank], *first.node, describe_cycle(names, deadlock.cycle.size()),
                    "make the ranks reach their calls in an order that can finish");
}

// A trace does not order the work of a stream, and the order of a file may deadlock across ranks. So each stream takes
// its tasks as they become ready in a run with every stream and link free; that order cannot deadlock, since every task
// there starts later than those that it waits for.
void order_streams(TaskGraph& graph, const std::vector<Time>& alone, const MatchedTrace& matched, const Trace& trace) {
  TaskGraph unhindered{.edges = matched.edges};
  for (const Time time : alone) unhindered.add({time});
  Execution first;
  try {
    first = execute(unhindered, {});
  } catch (const Deadlock& deadlock) {
    refuse_deadlock(deadlock, matched, trace);
  }
  std::vector<TaskId> order(alone.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](TaskId task) {
    return std::pair(first.spans[task].start.nanoseconds, matched.tasks[task].node->start.value);
  });
  graph.edges = std::move(unhindered.edges);
  std::map<std::tuple<TraceNodeKind, int, std::int64_t>, Stream> streams;
  for (const TaskId task : order) {
    const MatchedTrace::Work& work = matched.tasks[task];
    const TraceNodeKind kind = work.node->kind;
    if (kind == TraceNodeKind::send) graph.enqueue(streams[{kind, work.rank, work.channel}], task);
    if (kind == TraceNodeKind::compute || kind == TraceNodeKind::host) {
      graph.enqueue(streams[{kind, work.rank, work.node->stream}], task);
    }
  }
}

struct ReplayDraw {
  Execution execution;
  std::vector<Demand> demands;
  Seconds time;  // among neighbours the mean over several moments, of which `execution` is the nearest
  Rhythm rhythm;
};

ReplayDraw replay_among(const Neighbourhood& around, const TaskGraph& graph, std::span<const Demand> demands,
                        const Surroundings& network, bool record_rates) {
  const int moments = network.network || graph.tasks.size() > 100'000 ? 2 : 8;
  const Seconds alone = execute(graph, demands).end.seconds();
  SharedRuns runs(&around, demands, network);
  std::vector<Execution> executions;
  Seconds mean;
  for (int index = 0; index < moments; ++index) {
    executions.push_back(record_rates
                             ? execute(graph, demands, around.surroundings(network, {index, moments}, alone), true)
                             : runs.run(graph, {index, moments}, alone));
    mean += executions.back().end.seconds() / moments;
  }
  const auto distance = [&](const Execution& execution) { return std::abs((execution.end.seconds() - mean).value); };
  return {.execution = std::move(*std::ranges::min_element(executions, {}, distance)), .time = mean};
}

ReplayDraw replay_once(const Trace& trace, const MatchedTrace& matched, const ComputeTimes& compute,
                       Transfers transfers, const Surroundings& surroundings, const SimulationOptions& options) {
  std::vector<CommunicatorId> communicators;
  communicators.reserve(matched.channels.size());
  for (const MatchedTrace::Channel& channel : matched.channels) {
    communicators.push_back(channel.sends.empty() ? transfers.open(channel.groups)
                                                  : transfers.open_sends(channel.sends));
  }
  TaskGraph graph;
  std::vector<Time> alone;
  alone.reserve(matched.tasks.size());
  for (const MatchedTrace::Work& work : matched.tasks) {
    const Transfer transfer =
        work.channel == absent
            ? Transfer{{Time::from(compute.of(*work.node))}, compute.of(*work.node)}
            : transfers.make(communicators[work.channel], call_of(work, matched.channels[work.channel]));
    graph.add(transfer.task);
    alone.push_back(std::max(Time{1}, Time::from(transfer.alone)));
  }
  order_streams(graph, alone, matched, trace);
  const Surroundings network = on_chosen_network(transfers.allocation(), options, surroundings);
  ReplayDraw draw;
  if (const Neighbourhood* around = neighbours_met(options, transfers.demands())) {
    draw = replay_among(*around, graph, transfers.demands(), network, options.record_timeline);
  } else {
    draw.execution = execute(graph, transfers.demands(), network, options.record_timeline);
    draw.time = draw.execution.end.seconds();
  }
  draw.demands = std::move(transfers.demands());
  if (options.rhythm) {
    draw.rhythm = rhythm_of(transfers.allocation().links(), draw.demands, bursts_of(graph, draw.execution), draw.time);
  }
  return draw;
}

int ranks_to_replay(const Trace& trace, const ReplaySettings& settings, const Cluster& cluster,
                    std::vector<std::string>& warnings) {
  const auto files = static_cast<int>(trace.size());
  const bool stands_for_all = files == 1 && std::ranges::any_of(trace[0].nodes, [](const TraceNode& node) {
                                return node.kind == TraceNodeKind::collective;
                              });
  int ranks = files;
  if (files == 1 && settings.gpus > 0) {
    ranks = settings.gpus;
  } else if (stands_for_all && trace[0].world_size > 0) {
    ranks = trace[0].world_size;
  } else if (stands_for_all) {
    ranks = cluster.gpus();
    warnings.push_back(
        fmt::format("The trace is of rank 0 alone and does not give its world size, so it stands for each of the "
                    "cluster's {} GPUs: set workload.gpus for another count.",
                    ranks));
  }
  if (ranks > cluster.gpus()) {
    refuse("workload.chakra", "", fmt::format("the trace has {} ranks, and the cluster {} GPUs", ranks, cluster.gpus()),
           "add nodes");
  }
  if (settings.gpus > 0 && settings.gpus < ranks) {
    refuse("workload.gpus", std::to_string(settings.gpus), fmt::format("the trace has {} ranks", ranks),
           "leave the key out");
  }
  if (settings.gpus > ranks) {
    warnings.push_back(
        fmt::format("The trace has {} ranks, so it uses that many GPUs and not {}.", ranks, settings.gpus));
  }
  return ranks;
}

}  // namespace

ReplayResult replay_trace(const Trace& trace, const ReplaySettings& settings, const Cluster& cluster,
                          const Profile& profile, const SimulationOptions& options) {
  return replay_trace(trace, settings, *nodes_for(cluster, profile, options), profile, options);
}

ReplayResult replay_trace(const Trace& trace, const ReplaySettings& settings, const Allocation& allocation,
                          const Profile& profile, const SimulationOptions& options, const Surroundings& surroundings) {
  ensure(!trace.empty(), "a trace needs a rank");
  const Cluster& cluster = allocation.cluster();
  ReplayResult result;
  result.ranks = ranks_to_replay(trace, settings, cluster, result.warnings);
  if (const auto idle = std::ranges::find_if(trace, [](const RankTrace& rank) { return rank.nodes.empty(); });
      idle != trace.end()) {
    result.warnings.push_back(fmt::format("Rank {} has no nodes: check that its file is whole.", idle - trace.begin()));
  }
  const MatchedTrace matched = match_trace(trace, settings.groups, result.ranks);
  result.warnings.insert(result.warnings.end(), matched.warnings.begin(), matched.warnings.end());

  const Tuner tuner(cluster, profile);
  const ComputeTimes compute(settings, cluster.node.gpu, profile);
  std::vector<ReplayDraw> draws;
  for (const std::uint64_t hash : hash_seeds(allocation, options.seed, result.ranks)) {
    draws.push_back(replay_once(trace, matched, compute, {allocation, tuner, hash}, surroundings, options));
  }
  std::ranges::stable_sort(draws, {}, &ReplayDraw::time);
  auto& [execution, demands, time, rhythm] = draws[draws.size() / 2];
  if (execution.end == Time{}) {
    throw InputError({trace[0].file,
                      {},
                      {},
                      "nothing in the trace takes any time",
                      "give its compute nodes duration_micros, or num_ops and tensor_size"});
  }
  result.step_time = time;
  result.fastest = draws.front().time;
  result.slowest = draws.back().time;
  result.breakdown = replay_breakdown(matched, execution);
  // Compute is the same at every moment, so the waits take up the difference from the mean.
  const Seconds compute_time = result.breakdown.front().name == "compute" ? result.breakdown.front().time : Seconds{};
  const Seconds waits = execution.end.seconds() - compute_time;
  for (StepPart& part : result.breakdown) {
    if (part.name != "compute" && waits.value > 0) part.time *= (time - compute_time) / waits;
  }
  if (options.rhythm) *options.rhythm = std::move(rhythm);
  if (result.breakdown.front().name == "compute") result.busy_share = result.breakdown.front().time / result.step_time;
  result.tiers = tier_loads(allocation.links(), demands, execution.moved, result.step_time);
  if (options.neighbours) options.neighbours->add_loads(result.tiers, demands, execution.moved);
  if (options.record_timeline) {
    result.timeline = {replay_tracks(matched, execution), tier_counters(allocation.links(), demands, execution)};
  }
  return result;
}

}  // namespace rackcast
