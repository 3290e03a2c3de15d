#include "scenarios/schema/graph_keys.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/import/clusters/file_graph.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr const char* node_names_key = "cluster.fabric.node_names";

void declare_hosts(Keys& keys, CustomFabric::Hosts& hosts) {
  constexpr std::size_t most_cables = 1024;
  keys.count({"nodes", "How many"}, hosts.nodes, {1, most_gpus});
  keys.list({"cables", "Those of one node. NIC k takes cable k, counted round where there are fewer", required},
            hosts.cables, [](Keys& item, CustomFabric::NodeCable& cable) {
              item.object({"", "One cable"}, [&](Keys& inner) {
                inner.text({"to", "Its switch", "none: the cable is missing, and its NIC shares the next"}, cable.to);
                inner.quantity({"rate", "Which the NICs on it share", "theirs"}, cable.rate, {1e6, 1e15});
              });
            });
  if (hosts.cables.size() > most_cables ||
      std::ranges::all_of(hosts.cables, [](const CustomFabric::NodeCable& cable) { return cable.to.empty(); })) {
    keys.reject("cables", "none leads to a switch, or there are over 1,024", R"(give some like {"to": "leaf0"})");
  }
}

std::vector<std::string> chosen_nodes(const std::string& list) {
  std::size_t room = most_listed_hosts;
  try {
    return expand_host_list(scan::replace_all(list, " ", ""), room);
  } catch (const InputError& error) {
    refuse(node_names_key, error.fault().value, error.fault().problem, error.fault().remedy);
  }
}

}  // namespace

void declare_graph(Keys& keys, CustomFabric& graph) {
  keys.list({"switches", "Every switch", required}, graph.switches, [](Keys& item, CustomFabric::Switch& each) {
    item.object({"", "One switch"}, [&](Keys& inner) {
      inner.text({"name", "What links call it", required}, each.name);
      inner.count({"nodes", "Nodes whose NICs all plug into it, dealt out in order"}, each.nodes, {0, most_gpus});
      inner.count({"ports", "Marks it as one real switch, with so many ports", "it may stand for several"}, each.ports,
                  {1, 1 << 16});
    });
  });
  if (graph.switches.empty()) keys.reject("switches", "it is empty", "list at least one switch");
  keys.list({"links", "Every bundle of cables between two switches"}, graph.links,
            [](Keys& item, CustomFabric::Link& link) {
              item.object({"", "One bundle"}, [&](Keys& inner) {
                inner.text({"from", "The lower switch", required}, link.from);
                inner.text({"to", "The upper switch", required}, link.to);
                inner.count({"cables", "Cables in it", "what `oversubscription` asks"}, link.cables, {1, 1 << 16});
                inner.quantity({"rate", "Of one cable", "the NICs'"}, link.rate, {1e6, 1e15});
              });
            });
  if (!keys.writing() || !graph.hosts.empty()) {
    keys.list({"hosts", "Nodes whose NICs plug into several switches, after those that the switches list", "none"},
              graph.hosts, [](Keys& item, CustomFabric::Hosts& hosts) {
                item.object({"", "Nodes that are cabled alike"}, [&](Keys& inner) { declare_hosts(inner, hosts); });
              });
  }
  if (!keys.writing() || !graph.notes.empty()) {
    keys.list({"notes", "What was found in its file; each result repeats them", "none"}, graph.notes,
              [](Keys& item, std::string& note) { item.text({"", "One finding"}, note); });
  }
}

CustomFabric load_graph(const NamedFile& file, const std::string& names) {
  const std::string text = file.text(largest_cluster_file);
  const std::vector<std::string> chosen = chosen_nodes(names);
  try {
    if (const auto found = find_cluster_file(text, file.path, *file.store)) return graph_of(*found, chosen);
    if (!chosen.empty()) refuse("node_names", names, "a graph in JSON names no nodes", "leave this key out");
    CustomFabric graph;
    read_keys(parse_json(text, file.path), "", "", [&](Keys& keys) { declare_graph(keys, graph); });
    return graph;
  } catch (const InputError& error) {
    if (error.fault().key != "node_names") throw error.in_file(file.path);
    refuse(node_names_key, error.fault().value, error.fault().problem, error.fault().remedy);
  }
}

std::optional<int> usual_ports_of(const CustomFabric& graph) {
  constexpr int fewest_ports = 4;
  std::map<int, int> counts;
  for (const CustomFabric::Switch& each : graph.switches) ++counts[each.ports];
  const int ports = commonest(counts);
  return ports >= fewest_ports ? std::optional(ports) : std::nullopt;
}

}  // namespace rackcast
