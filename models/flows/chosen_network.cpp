#include "models/flows/chosen_network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <unordered_map>
#include <utility>

#include "sim/error.hpp"
#include "sim/queues/route.hpp"
#include "topologies/allocation/allocation.hpp"

namespace rackcast {
namespace {

// NCCL sends only into buffers that the receiver has cleared: 4 MiB a channel, and two channels a NIC.
constexpr Bytes nccl_window = mebibytes(4) * 2;
constexpr int most_queued_gpus = 512;

QueueSettings settings_for(const Allocation& allocation, const SimulationOptions& options) {
  const Fabric& fabric = allocation.cluster().fabric;
  auto ends = std::make_shared<std::unordered_map<LinkId, LinkEnds>>();
  for (const LinkEnds& link : allocation.hardware().fabric_of(allocation.group()).link_ends()) {
    ends->emplace(link.link, link);
  }
  const DataRate usual_cable = usable_rate(fabric, allocation.hardware().machine().cabled_as().node.nic_rate);
  const auto describe = [&links = allocation.links(), ends, usual_cable](LinkId link) -> QueuedLink {
    if (link >= links.size() || links.tier(link) < Tier::node_leaf) return {};
    const DataRate capacity{1 / links.seconds_per_byte(link)};
    if (links.tier(link) == Tier::node_leaf) return {capacity};
    if (const auto found = ends->find(link); found != ends->end()) {
      return {capacity, static_cast<double>(found->second.cables), found->second.from, found->second.to};
    }
    return {capacity, std::max(1.0, std::round(capacity / usual_cable))};
  };
  return {.link = describe,
          .pause_threshold = fabric.pause_threshold,
          .cable_latency = fabric.technology.cable_latency,
          .switch_latency = fabric.technology.switch_latency,
          .usual_window = nccl_window,
          .log = options.pauses,
          .checkpoint = options.checkpoint};
}

}  // namespace

Surroundings on_queues(const Allocation& allocation, const SimulationOptions& options, Surroundings surroundings) {
  const Cluster cabled = allocation.hardware().machine().cabled_as();
  const Fabric& fabric = cabled.fabric;
  // Per-flow control holds each sender to its max-min rate, so no queue builds: that is the rates model.
  if (surroundings.network || !cabled.has_fabric() || allocation.group().nics == 0 ||
      fabric.flow_control == FlowControl::per_flow) {
    return surroundings;
  }
  if (cabled.has_sites()) {
    if (options.network != NetworkChoice::queues) return surroundings;
    refuse("--network", "queues",
           "the queues model gives every cable the same latency, and the link between the sites has its own",
           "use --network rates");
  }
  if (fabric.topology == Topology::dragonfly || fabric.topology == Topology::dragonfly_plus) {
    refuse("--network", "queues", "a dragonfly that pauses needs virtual lanes, which the queues model does not have",
           R"(use --network rates, or set cluster.fabric.flow_control to "per-flow")");
  }
  surroundings.network = [settings = settings_for(allocation, options)](Clock& clock) {
    return make_queues_model(clock, settings);
  };
  return surroundings;
}

Surroundings on_chosen_network(const Allocation& allocation, const SimulationOptions& options,
                               Surroundings surroundings) {
  if (options.network != NetworkChoice::queues) return surroundings;
  surroundings = on_queues(allocation, options, std::move(surroundings));
  if (const int gpus = allocation.cluster().gpus(); surroundings.network && gpus > most_queued_gpus) {
    refuse_queues(fmt::format("the job has {} GPUs, and the queues model follows at most {}", gpus, most_queued_gpus));
  }
  return surroundings;
}

}  // namespace rackcast
