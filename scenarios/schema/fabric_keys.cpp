#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/graph_keys.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr Range fabric_latencies{0, 1};
constexpr Range oversubscriptions{1, 1024};
// Light in single-mode fibre, whose group index is 1.468.
constexpr Seconds fibre_latency_a_kilometre = microseconds(4.9);
constexpr double slowest_cable = 0.001;

// Without "custom", which is never named: a graph stands in its place.
const Names& regular_topologies() {
  static const Names names(topology_names().begin(), topology_names().end() - 1);
  return names;
}

void declare_link_figures(Keys& keys, Technology& technology) {
  keys.quantity({"switch_latency", "Through one switch", "the technology's"}, technology.switch_latency,
                fabric_latencies);
  keys.quantity({"cable_latency", "Along one cable", "the technology's"}, technology.cable_latency, fabric_latencies);
  keys.number({"payload_share", "Share of the line rate that is left after framing", "the technology's"},
              technology.payload_share, {0.01, 1});
}

void declare_flow_control(Keys& keys, Fabric& fabric) {
  static const Names controls{"pause", "per-flow"};
  keys.choice({"flow_control", "What a full switch does: pause the whole link (credits, PFC), or slow each sender",
               "the technology's"},
              fabric.flow_control, controls);
  keys.quantity({"pause_threshold", "What an ingress port holds before it pauses", "the technology's"},
                fabric.pause_threshold, {64e3, 1e9});
}

void declare_link_lifetime(Keys& keys, Fabric& fabric) {
  keys.quantity({"link_mtbf", "Mean time between the failures of one cable between switches", "the technology's"},
                fabric.link_mtbf, {1, 1e18});
  keys.quantity({"link_repair_time", "For which such a cable stays down", "the technology's"}, fabric.link_repair_time,
                {0, 1e9});
}

void declare_failed_links(Keys& keys, FailedLinks& failed) {
  keys.count({"count", "How many, drawn from the seed"}, failed.count, {0, 1e6});
  keys.number({"speed", "Their speed, as a share of the normal; 0 is dead"}, failed.speed, zero_to_one);
  if (failed.speed > 0 && failed.speed < slowest_cable) {
    keys.reject("speed", "no cable runs that slowly",
                fmt::format("use 0 for a dead one, or at least {}", slowest_cable));
  }
}

void assume_usual_fabric(Fabric& fabric, DataRate nic_rate) {
  struct UsualSwitch {
    DataRate rate;
    int ports = 0;
  };
  std::vector<UsualSwitch> switches;
  read_keys(*find_in_catalog("technologies", fabric.technology.name)->keys, "", "", [&](Keys& keys) {
    keys.ignored({"name", ""});
    declare_link_figures(keys, fabric.technology);
    declare_flow_control(keys, fabric);
    declare_link_lifetime(keys, fabric);
    keys.choice({"routing", ""}, fabric.routing, routing_names());
    keys.choice({"topology", ""}, fabric.topology, regular_topologies());
    keys.list({"switches", ""}, switches, [](Keys& item, UsualSwitch& usual) {
      item.object({"", ""}, [&](Keys& inner) {
        inner.quantity({"rate", ""}, usual.rate);
        inner.count({"ports", ""}, usual.ports);
      });
    });
  });
  const auto found = std::ranges::find_if(switches, [&](const UsualSwitch& usual) { return usual.rate >= nic_rate; });
  fabric.switch_ports = (found == switches.end() ? switches.back() : *found).ports;
}

void declare_topology(Keys& keys, Fabric& fabric) {
  const Key key{"topology",
                "The wiring: a shape sized from the nodes, or a graph, inline or as JSON, Slurm's topology.conf or "
                "topology.yaml, or the output of ibnetdiscover",
                "`fat-tree`; `dragonfly` for Slingshot"};
  const Key names_key{"node_names", "Which nodes of a topology's file the cluster has, in order, as a Slurm host list",
                      "all"};
  const bool drawn = keys.shape(key) == Shape::object;
  const bool in_file = keys.written(key).find_first_of("./") != std::string::npos;
  const Topology usual = fabric.topology;
  if (drawn || in_file) fabric.topology = Topology::custom;
  if (fabric.topology != Topology::custom) keys.choice(key, fabric.topology, regular_topologies());
  std::string names;
  if (!keys.writing()) keys.text(names_key, names);
  const std::optional<NamedFile> file = in_file || keys.describing() ? keys.file(key) : std::nullopt;
  if (file) {
    fabric.custom = load_graph(*file, names);
    // A flat topology draws nothing.
    if (fabric.custom.switches.empty()) fabric.topology = usual;
    fabric.switch_ports = usual_ports_of(fabric.custom).value_or(fabric.switch_ports);
  } else if (!names.empty()) {
    keys.reject("node_names", "the topology is not a file", "name one in topology, or leave this key out");
  }
  if (fabric.topology == Topology::custom || keys.describing()) {
    keys.object(key, [&](Keys& inner) { declare_graph(inner, fabric.custom); });
  }
}

void declare_oversubscription(Keys& keys, std::vector<double>& ratios) {
  const Key key{"oversubscription",
                "Of the leaves' uplinks or a dragonfly's global links; a list goes by tier from the leaves up", "`1`"};
  if (keys.writing() && ratios.size() == 1) {
    keys.number(key, ratios.front(), oversubscriptions);
    return;
  }
  keys.list(key, ratios,
            [](Keys& item, double& ratio) { item.number({"", "One tier's"}, ratio, oversubscriptions, Unit::ratio); });
  if (ratios.empty()) keys.reject(key.name, "it is empty", "give a ratio for the leaves at least");
}

}  // namespace

void declare_fabric(Keys& keys, Fabric& fabric, const Node& node) {
  static const Names technologies = catalog_names("technologies");
  if (!keys.writing()) fabric.technology.name = technologies.front();
  keys.choice({"technology", "The kind of network"}, fabric.technology.name, technologies);
  if (keys.reading()) assume_usual_fabric(fabric, node.nic_rate);
  declare_topology(keys, fabric);
  declare_oversubscription(keys, fabric.oversubscription);
  keys.flag({"rail_optimized", "Whether NIC k of neighbouring nodes shares a leaf"}, fabric.rail_optimized);
  keys.count({"switch_ports", "Ports of a switch, at the NICs' rate",
              "the technology's usual: at 400 Gb/s, 64 for InfiniBand and 128 for RoCE"},
             fabric.switch_ports, {4, 1 << 16});
  keys.count({"nics_per_leaf", "NICs that plug into one leaf", "half the ports; a quarter on a dragonfly"},
             fabric.nics_per_leaf, {1, 1 << 16});
  keys.count({"pod_nodes", "Nodes in a pod, or in a dragonfly's group", "derived"}, fabric.pod_nodes, {1, most_gpus});
  keys.count({"planes", "Separate fat trees, which share out each node's NICs"}, fabric.planes, {1, 1024});
  keys.choice({"routing", "How a flow finds its path", "the technology's usual"}, fabric.routing, routing_names());
  keys.count({"queue_pairs", "Flows, each hashed apart, in one connection"}, fabric.queue_pairs, {1, 128});
  keys.flag({"in_network_reduction", "Whether the switches reduce (SHARP)"}, fabric.in_network_reduction);
  keys.number({"tenant_load", "Share of every link between switches that other tenants take"}, fabric.tenant_load,
              {0, 0.95});
  declare_flow_control(keys, fabric);
  keys.object({"failed_links", "Cables between switches that are dead or slow"},
              [&](Keys& inner) { declare_failed_links(inner, fabric.failed_links); });
  declare_link_lifetime(keys, fabric);
  declare_link_figures(keys, fabric.technology);
}

void declare_sites(Keys& keys, Fabric& fabric, int nodes, int usual_first_nodes) {
  const Key key{"sites", "Puts the nodes in two halls or cities, with a fabric in each and one link between them",
                "one"};
  keys.optional(key, fabric.sites, [&](Keys& inner, Sites& sites) {
    inner.assume(sites.first_nodes, usual_first_nodes);
    inner.count({"first_nodes", "Nodes in the first site, counted through the groups",
                 "half; with two groups, the first of them"},
                sites.first_nodes, {1, most_gpus});
    if (sites.first_nodes < 1 || sites.first_nodes >= nodes) {
      inner.reject("first_nodes", fmt::format("each site needs a node, and the cluster has {}", nodes),
                   nodes > 1 ? fmt::format("use 1 to {}", nodes - 1) : "add nodes, or leave `sites` out");
    }
    inner.quantity({"rate", "Of the whole link, in each direction", required}, sites.rate, {1e6, 1e18});
    std::optional<double> kilometres;
    inner.number({"distance_km", "The fibre's length, which gives the latency: 4.9 µs for each"}, kilometres, {0, 1e5});
    if (kilometres) sites.latency = fibre_latency_a_kilometre * *kilometres;
    if (!inner.quantity({"latency", "One way", "from `distance_km`"}, sites.latency, fabric_latencies) && !kilometres) {
      inner.reject("latency", "it is missing", "give it, or distance_km");
    }
    inner.quantity({"window", "The most that one NIC has in flight to another, in NCCL's calls"}, sites.window,
                   {1e3, 1e12});
    inner.number({"usd", "The price of the equipment at its two ends", "an estimate, from its rate"}, sites.usd,
                 {0, 1e12});
    inner.number({"usd_per_month", "The lease of its fibre", "none"}, sites.usd_per_month, {0, 1e12});
  });
}

const Names& topology_names() {
  static const Names names{"fat-tree", "rail-only", "dragonfly", "dragonfly+", "custom"};
  return names;
}

const Names& routing_names() {
  static const Names names{"adaptive", "ecmp", "static", "spray"};
  return names;
}

}  // namespace rackcast
