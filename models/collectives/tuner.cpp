#include "models/collectives/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::array every_algorithm{Algorithm::ring,    Algorithm::tree, Algorithm::nvls,  Algorithm::nvls_tree,
                                     Algorithm::collnet, Algorithm::pat,  Algorithm::direct};
constexpr std::array every_protocol{Protocol::ll, Protocol::ll128, Protocol::simple};

// NCCL's own figures, for what no measured curve separates.
constexpr double chain_share = 0.92;
constexpr double pat_share = 0.75;
constexpr Seconds pat_time_per_rank = microseconds(2.8);
constexpr double local_channels = 16;
constexpr double channels_per_nic = 2;

bool is_direct(Operation operation) {
  return operation == Operation::all_to_all || operation == Operation::send_recv || operation == Operation::permutation;
}

bool is_tree(Algorithm algorithm) { return algorithm == Algorithm::tree || algorithm == Algorithm::nvls_tree; }

// Volume over the buffer's size. A ring's volume is what crosses each hop.
double volume_factor(const GroupShape& shape, Operation operation, Algorithm algorithm) {
  const bool whole_buffer =
      algorithm == Algorithm::direct || (operation == Operation::all_reduce && algorithm != Algorithm::ring);
  return whole_buffer ? 1 : bus_factor(operation, shape.ranks);
}

Seconds time_per_byte(const GroupShape& shape, const Call& call, Algorithm algorithm, const Pattern& pattern) {
  double local = pattern.local;
  double network = pattern.network;
  if (call.operation == Operation::all_to_all) {
    local *= shape.per_domain - 1;
    network *= shape.ranks - shape.per_domain;
    // The domain with the fewest NICs may also have the fewest ranks.
    network *= shape.ranks == shape.per_domain * shape.domains ? shape.per_domain : 1;
  }
  // In the double tree each edge carries half of the buffer, and an inner node has up to four edges.
  if (is_tree(algorithm)) network *= std::min(4, shape.domains);
  const Seconds inside = shape.per_domain > 1 ? Bytes{local} / shape.local_rate : Seconds{};
  return shape.domains > 1 ? std::max(inside, Bytes{network} / shape.network_rate) : inside;
}

}  // namespace

Tuner::Tuner(const Cluster& cluster, const Profile& profile)
    : nccl_(nccl_parameters(profile)),
      network_(network_parameters(profile, cluster)),
      gpu_(gpu_parameters(profile, cluster.node.gpu)),
      technology_(cluster.fabric.technology),
      nvls_(cluster.node.scale_up.in_switch_reduction && cluster.node.scale_up.kind == ScaleUpKind::nvswitch &&
            gpu_.switch_reduction_share > 0),
      collnet_(cluster.fabric.in_network_reduction) {}

bool Tuner::reduces_in_switch(const GroupShape& shape) const { return nvls_ && shape.per_domain > 2; }

const char* Tuner::objection(const GroupShape& shape, Operation operation, Algorithm algorithm) const {
  if (is_direct(operation)) return algorithm == Algorithm::direct ? nullptr : "a reducing or gathering operation";
  const bool reduces = operation == Operation::all_reduce;
  const bool gathers = operation == Operation::all_gather || operation == Operation::reduce_scatter;
  switch (algorithm) {
    case Algorithm::ring:
      return nullptr;
    case Algorithm::tree:
      return reduces ? nullptr : "all_reduce";
    case Algorithm::nvls:
      if (!reduces && !gathers) return "all_reduce, all_gather or reduce_scatter";
      if (shape.domains > 1) return "all ranks in one scale-up domain";
      return reduces_in_switch(shape) ? nullptr : "in_switch_reduction and more than two ranks";
    case Algorithm::nvls_tree:
      if (!reduces || shape.domains == 1) return "all_reduce over several scale-up domains";
      return reduces_in_switch(shape) ? nullptr : "in_switch_reduction and more than two ranks a node";
    case Algorithm::collnet:
      if (!reduces && !gathers) return "all_reduce, all_gather or reduce_scatter";
      return collnet_ && shape.domains > 1 ? nullptr : "fabric.in_network_reduction and several nodes";
    case Algorithm::pat:
      return gathers && shape.per_domain == 1 ? nullptr : "all_gather or reduce_scatter, with one rank a node";
    default:
      return "all_to_all, send_recv or permutation";
  }
}

const char* Tuner::objection(const GroupShape& shape, Algorithm algorithm, Protocol protocol) const {
  if (protocol == Protocol::simple) return nullptr;
  if (algorithm == Algorithm::direct && protocol == Protocol::ll) return nullptr;
  if (algorithm != Algorithm::ring && algorithm != Algorithm::tree) return "a ring or a tree";
  // LL128 relies on 128-byte stores arriving whole, which only NVLink and the verbs transports promise.
  const bool ordered = shape.domains == 1 || technology_.name == "infiniband" || technology_.name == "roce";
  return protocol == Protocol::ll || (ordered && !shape.through_host) ? nullptr : "NVLink, and InfiniBand or RoCE";
}

Pattern Tuner::pattern(const GroupShape& shape, const Call& call, Algorithm algorithm) const {
  const bool crosses = shape.domains > 1;
  const bool reduces = call.operation == Operation::all_reduce;
  const double ranks = shape.per_domain;
  const double flows = crosses ? channels_per_nic * shape.nics : local_channels;
  const double chain = 2 * (ranks - 1) / ranks / chain_share;
  // Each rank sends the buffer to the switch, and also its own share of the result.
  const double in_switch = nvls_ ? (1 + 1 / ranks) / gpu_.switch_reduction_share : 0;
  const double tree_edge = 0.5 / (shape.domains > 2 ? nccl_.tree_share : chain_share);
  // Channels leave the domain by different ranks, so each rank is spared a share of the local hops.
  const double mixed_ring = (ranks - 1) / ranks / (shape.through_host ? 1 : nccl_.mixed_ring_share);
  switch (algorithm) {
    case Algorithm::ring:
      return {crosses ? mixed_ring : 1, 1, flows};
    case Algorithm::tree:
      return {chain, tree_edge, flows};
    case Algorithm::nvls:
      return {reduces ? in_switch : 1 / gpu_.switch_reduction_share, 0, flows};
    case Algorithm::nvls_tree:
      return {in_switch, tree_edge, flows};
    case Algorithm::collnet:
      if (!reduces) return {(ranks - 1) / ranks, 1, flows};
      return {reduces_in_switch(shape) ? in_switch : chain, 1 / nccl_.collnet_share, flows};
    case Algorithm::pat:
      return {0, 1 / pat_share, flows};
    default:
      break;
  }
  const double local = shape.through_host ? 1 : 1 / nccl_.direct_share;
  if (call.operation != Operation::all_to_all) return {local, 1, crosses ? 1 : local_channels / 2};
  return {local / shape.ranks, call.remote_share / shape.ranks, static_cast<double>(shape.ranks)};
}

Seconds Tuner::latency(const GroupShape& shape, const Call& call, Algorithm algorithm, Protocol protocol) const {
  const auto by_protocol = [protocol](auto ll, auto ll128, auto simple) {
    return protocol == Protocol::ll ? ll : (protocol == Protocol::ll128 ? ll128 : simple);
  };
  const Seconds start = nccl_.launch + by_protocol(Seconds{}, nccl_.ll128_start, nccl_.simple_start);
  const Seconds local = gpu_.hop_latency * (shape.through_host ? nccl_.host_hop : 1) *
                        by_protocol(1.0, nccl_.ll128_hop, nccl_.simple_hop);
  const Seconds wire = technology_.switch_latency * shape.switches + technology_.cable_latency * (shape.switches + 1);
  const Seconds network = shape.domains == 1 ? Seconds{}
                                             : wire + network_.latency * by_protocol(1.0, nccl_.ll128_network_hop,
                                                                                     nccl_.simple_network_hop);
  const double passes = call.operation == Operation::all_reduce ? 2 : 1;
  const double levels = std::log2(shape.domains);
  switch (algorithm) {
    case Algorithm::ring:
      return start + (local * (shape.ranks - shape.domains) + network * (shape.domains - 1)) * passes;
    case Algorithm::tree:
      return start + (local * (shape.per_domain - 1) + network * levels) * 2;
    case Algorithm::nvls:
    case Algorithm::nvls_tree:
      return nccl_.launch + nccl_.nvls_start + network * 2 * levels;
    case Algorithm::collnet:
      return start + (shape.per_domain > 1 ? nccl_.nvls_start : Seconds{}) + network * 2;
    case Algorithm::pat:
      return start + network * levels + pat_time_per_rank * shape.ranks;
    default:
      break;
  }
  Seconds total = nccl_.launch + (protocol == Protocol::ll ? Seconds{} : nccl_.direct_start) + network;
  if (call.operation == Operation::all_to_all) {
    // A host thread serves the remote peers in turn.
    total +=
        nccl_.direct_peer * (shape.per_domain - 1) + network_.latency * std::max(0, shape.ranks - shape.per_domain - 1);
  }
  return total;
}

Schedule Tuner::schedule(const GroupShape& shape, const Call& call, Algorithm algorithm, Protocol protocol) const {
  Schedule schedule{algorithm, protocol, pattern(shape, call, algorithm), latency(shape, call, algorithm, protocol),
                    call.size * volume_factor(shape, call.operation, algorithm)};
  if (protocol == Protocol::ll128) schedule.volume *= 1 / nccl_.ll128_share;
  if (protocol == Protocol::ll) {
    const double forwarded = shape.domains > 1 ? gigabytes_per_second(nccl_.ll_network_rate) / shape.network_rate : 1;
    schedule.volume *= 1 / std::min(nccl_.ll_share, forwarded);
  }
  if (is_tree(algorithm) && shape.domains > 1) {
    // Each level stores a chunk before it forwards it, up and then down. NCCL shrinks chunks for smaller buffers.
    const Bytes buffer = mebibytes(nccl_.tree_buffer);
    const Bytes per_nic = call.size / shape.nics;
    const Bytes held = buffer * std::sqrt(per_nic / (per_nic + buffer * nccl_.tree_ramp));
    schedule.latency += held * shape.nics / shape.network_rate * 2 * std::log2(shape.domains);
  }
  schedule.estimate =
      schedule.latency + time_per_byte(shape, call, algorithm, schedule.pattern) * schedule.volume.value;
  return schedule;
}

Schedule Tuner::choose(const GroupShape& shape, const Call& call) const {
  if (shape.ranks == 1) {
    const Algorithm only = is_direct(call.operation) ? Algorithm::direct : Algorithm::ring;
    return {.algorithm = only, .latency = nccl_.launch, .estimate = nccl_.launch};
  }
  std::optional<Schedule> best;
  for (const Algorithm algorithm : every_algorithm) {
    if (call.tuning.algorithm.value_or(algorithm) != algorithm || objection(shape, call.operation, algorithm)) continue;
    for (const Protocol protocol : every_protocol) {
      if (call.tuning.protocol.value_or(protocol) != protocol || objection(shape, algorithm, protocol)) continue;
      const Schedule candidate = schedule(shape, call, algorithm, protocol);
      if (!best || candidate.estimate < best->estimate) best = candidate;
    }
  }
  if (!best) refuse_tuning(shape, call);
  return *best;
}

void Tuner::refuse_tuning(const GroupShape& shape, const Call& call) const {
  const Algorithm usual = is_direct(call.operation) ? Algorithm::direct : Algorithm::ring;
  const Algorithm algorithm = call.tuning.algorithm.value_or(usual);
  const char* remedy = "leave the key out, for NCCL's choice";
  if (const char* need = objection(shape, call.operation, algorithm)) {
    refuse("workload.algorithm", fmt::format("\"{}\"", algorithm_name(algorithm)), fmt::format("it needs {}", need),
           remedy);
  }
  const Protocol protocol = call.tuning.protocol.value_or(Protocol::simple);
  refuse("workload.protocol", fmt::format("\"{}\"", protocol_name(protocol)),
         fmt::format("it needs {}", objection(shape, algorithm, protocol)), remedy);
}

}  // namespace rackcast
