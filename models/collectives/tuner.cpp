#include "models/collectives/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::array every_algorithm{Algorithm::ring,    Algorithm::tree, Algorithm::nvls,  Algorithm::nvls_tree,
                                     Algorithm::collnet, Algorithm::pat,  Algorithm::direct};
constexpr std::array every_protocol{Protocol::ll, Protocol::ll128, Protocol::simple};

// NCCL's own figures, for what no measured curve separates.
constexpr double chain_share = 0.92;
constexpr double ll128_network_hop = 1.5;
constexpr double pat_share = 0.75;
constexpr Seconds pat_time_per_rank = microseconds(2.8);
constexpr double local_channels = 16;
constexpr double channels_per_nic = 2;

// The most that one channel of a tree moves, up and down together, in GB/s: on two nodes, and on more.
std::pair<double, double> tree_channel_rates(std::string_view architecture) {
  if (architecture == "volta") return {18.5, 10};
  if (architecture == "ampere" || architecture == "ada") return {23.6, 17.8};
  if (architecture == "blackwell") return {42.8, 24};
  return {41.4, 36};
}

template <class Value>
Value by_protocol(Protocol protocol, Value ll, Value ll128, Value simple) {
  if (protocol == Protocol::simple) return simple;
  return protocol == Protocol::ll ? ll : ll128;
}

// Near the smaller of the two, without a corner.
Seconds soft_least(Seconds a, Seconds b) { return a * (b / (a + b)); }

bool is_direct(Operation operation) {
  return operation == Operation::all_to_all || operation == Operation::send_recv || operation == Operation::permutation;
}

// LL128 relies on 128-byte stores arriving whole. NVLink and the verbs transports promise that, and so does EFA on
// P5en, with NICs of 200 Gb/s, where aws-ofi-nccl selects the protocol. Faster EFA NICs are modelled without it.
bool keeps_stores_whole(const Cluster& cluster) {
  const Technology& technology = cluster.fabric.technology;
  return uses_verbs(technology) || (technology.name == "efa" && cluster.node.nic_rate == gigabits_per_second(200));
}

bool is_tree(Algorithm algorithm) { return algorithm == Algorithm::tree || algorithm == Algorithm::nvls_tree; }

// Volume over the buffer's size. A ring's volume is what crosses each hop.
double volume_factor(const GroupShape& shape, Operation operation, Algorithm algorithm) {
  const bool whole_buffer =
      algorithm == Algorithm::direct || (operation == Operation::all_reduce && algorithm != Algorithm::ring);
  return whole_buffer ? 1 : bus_factor(operation, shape.ranks);
}

// What the busiest rank sends within its domain, and the busiest domain to others, for one byte of volume.
std::pair<double, double> busiest(const GroupShape& shape, const Call& call, Algorithm algorithm,
                                  const Pattern& pattern) {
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
  return {shape.per_domain > 1 ? local : 0, shape.domains > 1 ? network : 0};
}

}  // namespace

Seconds CallMethod::time(Seconds on_links) const {
  const Seconds busy = std::max(on_links, at_endpoints);
  if (steps.value <= 0) return latency + busy;
  return latency + steps * std::pow(1 + std::pow(busy / steps, sharpness), 1 / sharpness);
}

Tuner::Tuner(const Cluster& cluster, const Profile& profile)
    : nccl_(nccl_parameters(profile)),
      network_(network_parameters(profile, cluster)),
      gpu_(gpu_parameters(profile, cluster.node.gpu)),
      technology_(cluster.fabric.technology),
      nic_rate_(cluster.node.nic_rate * technology_.payload_share * network_.nic_share),
      two_node_channel_(gigabytes_per_second(tree_channel_rates(cluster.node.gpu.architecture).first)),
      tree_channel_(gigabytes_per_second(tree_channel_rates(cluster.node.gpu.architecture).second)),
      switched_(cluster.node.scale_up.kind == ScaleUpKind::nvswitch),
      nvls_(cluster.node.scale_up.in_switch_reduction && switched_ && gpu_.switch_reduction_share > 0),
      collnet_(cluster.fabric.in_network_reduction),
      ordered_network_(keeps_stores_whole(cluster)),
      sites_(cluster.fabric.sites.value_or(Sites{})) {}

bool Tuner::reduces_in_switch(const GroupShape& shape) const {
  return nvls_ && shape.per_domain > 1 && shape.ranks > 2 && !shape.through_host;
}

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
      return reduces_in_switch(shape) ? nullptr : "in_switch_reduction and several ranks a node";
    case Algorithm::collnet:
      if (!reduces && !gathers) return "all_reduce, all_gather or reduce_scatter";
      if (shape.site_crossings > 0) return "all ranks in one site";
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
  const bool ordered = shape.domains == 1 || ordered_network_;
  return protocol == Protocol::ll || (ordered && !shape.through_host)
             ? nullptr
             : "NVLink, and InfiniBand, RoCE or EFA of 200 Gb/s";
}

Pattern Tuner::pattern(const GroupShape& shape, const Call& call, Algorithm algorithm) const {
  const bool crosses = shape.domains > 1;
  const bool reduces = call.operation == Operation::all_reduce;
  const double ranks = shape.per_domain;
  const double flows = crosses ? channels_per_nic * shape.nics : local_channels;
  const double chain = 2 * (ranks - 1) / ranks / chain_share;
  // Each rank sends the buffer to the switch, and also its own share of the result.
  const double in_switch = nvls_ ? (1 + 1 / ranks) / gpu_.switch_reduction_share : 0;
  constexpr double tree_edge = 0.5;
  // The links idle during the last step, which matters where there are few.
  const bool drains = !crosses && !shape.through_host && call.operation != Operation::broadcast;
  const double drain = drains ? 1 + nccl_.last_step / ((reduces ? 2 : 1) * (ranks - 1)) : 1;
  switch (algorithm) {
    case Algorithm::ring:
      // Channels leave the domain by different ranks, so each rank is spared a share of the local hops.
      return {crosses ? (ranks - 1) / ranks / (switched_ ? nccl_.mixed_ring_share : 1) : drain, 1, flows};
    case Algorithm::tree:
      return {chain * drain, tree_edge, flows};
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
  const double network = 1 / nccl_.direct_share;
  if (call.operation != Operation::all_to_all) return {local, network, crosses ? 1 : local_channels / 2};
  return {local / shape.ranks, network * call.remote_share / shape.ranks, static_cast<double>(shape.ranks)};
}

Seconds Tuner::host_step(Protocol protocol) const {
  return by_protocol(protocol, nccl_.ll_step, network_.step * nccl_.ll128_step, network_.step);
}

Seconds Tuner::local_hop(const GroupShape& shape, Protocol protocol) const {
  return gpu_.hop_latency * (shape.through_host ? nccl_.host_hop : 1) *
         (protocol == Protocol::simple ? nccl_.simple_hop : 1);
}

Seconds Tuner::network_hop(const GroupShape& shape, Protocol protocol) const {
  if (shape.domains == 1) return {};
  return technology_.switch_latency * shape.switches + technology_.cable_latency * (shape.switches + 1) +
         network_.latency * by_protocol(protocol, 1.0, ll128_network_hop, nccl_.simple_network_hop);
}

Seconds Tuner::start(Algorithm algorithm, Protocol protocol) const {
  if (algorithm == Algorithm::nvls || algorithm == Algorithm::nvls_tree) {
    return nccl_.launch + gpu_.hop_latency * nccl_.nvls_start;
  }
  const Seconds simple = algorithm == Algorithm::direct ? nccl_.direct_start : nccl_.simple_start;
  return nccl_.launch + by_protocol(protocol, Seconds{}, nccl_.ll128_start, simple);
}

// The hops that the first byte makes, one after another.
Seconds Tuner::path(const GroupShape& shape, Operation operation, Algorithm algorithm, Protocol protocol) const {
  const Seconds local = local_hop(shape, protocol);
  const Seconds network = network_hop(shape, protocol);
  const double levels = std::log2(shape.domains);
  switch (algorithm) {
    case Algorithm::ring: {
      // Every step crosses the network somewhere, so none is quicker than the host thread there.
      const Seconds step = shape.domains > 1 ? host_step(protocol) : Seconds{};
      return (std::max(local, step) * (shape.ranks - shape.domains) + std::max(network, step) * (shape.domains - 1)) *
             (operation == Operation::all_reduce ? 2 : 1);
    }
    case Algorithm::tree:
      return (local * (shape.per_domain - 1) + network * levels) * 2;
    case Algorithm::nvls:
    case Algorithm::nvls_tree:
      return network * 2 * levels;
    case Algorithm::collnet:
      return (shape.per_domain > 1 ? gpu_.hop_latency * nccl_.nvls_start : Seconds{}) + network * 2;
    case Algorithm::pat:
      return network * levels + pat_time_per_rank * shape.ranks;
    default:
      break;
  }
  // A lone send pays for the Simple protocol's handshake once, in its start.
  const Seconds one_way = network_hop(shape, Protocol::ll);
  if (operation != Operation::all_to_all) return one_way;
  // NCCL takes the other domains in turn.
  return one_way + nccl_.direct_peer * (shape.per_domain - 1) + network_.step * (shape.domains - 1);
}

// A tree's thread blocks add and forward in both directions at once, and may fall behind the NICs.
Seconds Tuner::tree_time(const GroupShape& shape, Bytes size, Algorithm algorithm) const {
  const bool two = shape.domains == 2;
  const Bytes per_nic = size * (std::min(4, shape.domains) / 2.0) / shape.nics;
  const Seconds adding =
      two ? Seconds{} : per_nic / nic_rate_ / (algorithm == Algorithm::tree ? nccl_.tree_share : chain_share);
  if (algorithm != Algorithm::tree || shape.per_domain == 1) return adding;
  return std::max(adding, size * 2 / shape.nics / (two ? two_node_channel_ : tree_channel_) / chain_share);
}

// Filling and draining the pipeline. NCCL cuts larger buffers into larger slices, so this grows as a square root.
Seconds Tuner::fill(const GroupShape& shape, const Call& call, const CallMethod& method, Seconds busy) const {
  const auto slice = [busy](Seconds shortest) { return Seconds{std::sqrt(shortest.value * busy.value)}; };
  const Algorithm algorithm = method.algorithm;
  if (busy.value <= 0 || (algorithm == Algorithm::direct && shape.domains > 1)) return {};
  Seconds total = slice(local_hop(shape, method.protocol) * nccl_.slice);
  if (algorithm == Algorithm::nvls || algorithm == Algorithm::nvls_tree) {
    // A round takes a chunk for every rank, and the first round's phases have nothing to overlap with.
    total += soft_least(busy, gpu_.hop_latency * nccl_.nvls_round * shape.per_domain);
  }
  if (is_tree(algorithm) && shape.domains > 1) {
    // Each level stores a chunk before it forwards it, up and then down.
    // At most, a chunk is the whole buffer on one channel.
    const Seconds full_chunk = busy * shape.nics * std::min(channels_per_nic, mebibytes(nccl_.tree_buffer) / call.size);
    total += soft_least(slice(network_hop(shape, method.protocol) * nccl_.tree_slice), full_chunk) * 2 *
             std::log2(shape.domains);
  }
  return total;
}

// What the link between two sites adds to the first byte's path. That path goes once round a ring, or from the leaves
// of a tree to its root, or through the levels of PAT, each of which waits for the other site.
Seconds Tuner::between_sites(const GroupShape& shape, Operation operation, Algorithm algorithm) const {
  if (shape.site_crossings == 0) return {};
  if (algorithm == Algorithm::direct) return sites_.latency;
  const double levels = std::ceil(std::log2(shape.domains));
  double crossings = std::min(shape.site_crossings, shape.domains - 1);
  if (is_tree(algorithm)) crossings = std::min(crossings, levels);
  if (algorithm == Algorithm::pat) crossings = levels;
  return sites_.latency * crossings * (operation == Operation::all_reduce ? 2 : 1);
}

// A connection between the sites moves one window each round trip, however fast the link.
Seconds Tuner::within_window(const GroupShape& shape, const Call& call, const CallMethod& method) const {
  if (shape.site_crossings == 0) return {};
  const double connections = call.operation == Operation::all_to_all ? 1 : shape.nics;
  const Seconds round_trip = (sites_.latency + network_hop(shape, method.protocol)) * 2;
  return round_trip * (method.volume * method.pattern.network / connections / sites_.window);
}

CallMethod Tuner::method(const GroupShape& shape, const Call& call, Algorithm algorithm, Protocol protocol) const {
  const Bytes payload = call.size * volume_factor(shape, call.operation, algorithm);
  const double with_flags = by_protocol(protocol, 2.0, 128.0 / 120, 1.0);
  CallMethod method{.algorithm = algorithm,
                    .protocol = protocol,
                    .pattern = pattern(shape, call, algorithm),
                    .volume = payload * with_flags,
                    .sharpness = nccl_.step_sharpness};

  const auto [local, network] = busiest(shape, call, algorithm, method.pattern);
  const Seconds on_links = std::max(local > 0 ? payload * local / shape.local_rate : Seconds{},
                                    network > 0 ? payload * network / shape.network_rate : Seconds{});
  Seconds busy = on_links;
  if (is_tree(algorithm) && shape.domains > 1) busy = std::max(busy, tree_time(shape, call.size, algorithm));
  busy = busy / by_protocol(protocol, 0.5, nccl_.ll128_share, 1.0);
  if (protocol == Protocol::ll) busy = std::max(busy, payload * network / gigabytes_per_second(nccl_.ll_network_rate));
  method.at_endpoints = std::max(busy, within_window(shape, call, method));

  const bool in_steps = algorithm == Algorithm::ring && shape.domains > 1 && call.operation != Operation::broadcast;
  method.latency = start(algorithm, protocol) + fill(shape, call, method, busy);
  (in_steps ? method.steps : method.latency) +=
      path(shape, call.operation, algorithm, protocol) + between_sites(shape, call.operation, algorithm);
  method.estimate = method.time(on_links * with_flags);
  return method;
}

CallMethod Tuner::choose(const GroupShape& shape, const Call& call) const {
  if (shape.ranks == 1) {
    const Algorithm only = is_direct(call.operation) ? Algorithm::direct : Algorithm::ring;
    return {.algorithm = only, .latency = nccl_.launch, .estimate = nccl_.launch};
  }
  const std::optional<CallMethod> best = best_allowed(shape, call);
  if (!best) refuse_tuning(shape, call);
  return *best;
}

std::optional<CallMethod> Tuner::best_allowed(const GroupShape& shape, const Call& call) const {
  std::optional<CallMethod> best;
  for (const Algorithm algorithm : every_algorithm) {
    if (call.tuning.algorithm.value_or(algorithm) != algorithm || objection(shape, call.operation, algorithm)) continue;
    for (const Protocol protocol : every_protocol) {
      if (call.tuning.protocol.value_or(protocol) != protocol || objection(shape, algorithm, protocol)) continue;
      const CallMethod candidate = method(shape, call, algorithm, protocol);
      if (!best || candidate.estimate < best->estimate) best = candidate;
    }
  }
  return best;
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
