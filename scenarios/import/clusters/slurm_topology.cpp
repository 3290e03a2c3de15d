#include "scenarios/import/clusters/slurm_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/slurm_records.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using TopologyPart = SlurmTopology::Part;

TopologyPart read_topology_part(const SlurmRecord& record, std::string_view name_key, std::size_t& room) {
  // LinkSpeed is in arbitrary units, which Slurm ignores too. The rest are scontrol's.
  constexpr std::array<std::string_view, 7> unused{"linkspeed", "level",    "blockindex", "blocksize",
                                                   "ringindex", "ringsize", "size"};
  TopologyPart found{record.place};
  const bool is_switch = name_key == "switchname";
  // scontrol lists, under every switch, all the nodes below it.
  const bool repeats_nodes = record.find("level") != nullptr && record.find("switches") != nullptr;
  for (const auto& [key, value] : record.settings) {
    if (key == name_key && found.name.empty()) {
      if (value.size() > longest_host_name) refuse("SwitchName", scan::excerpt(value), "it is too long", "shorten it");
      found.name = value;
    } else if (key == "nodes" && found.nodes.empty()) {
      if (!repeats_nodes && value != "(null)") found.nodes = expand_host_list(value, room);
    } else if (key == "switches" && is_switch && found.children.empty()) {
      found.children = expand_host_list(value, room);
    } else if (std::ranges::count(unused, key) == 0) {
      refuse(scan::excerpt(key), scan::excerpt(value), "this key is unknown or given twice",
             "use SwitchName with Nodes or Switches, or BlockName with Nodes, once a line");
    }
  }
  if (found.name.empty()) refuse("SwitchName", {}, "it is missing", "start the line with SwitchName=NAME");
  return found;
}

[[noreturn]] void refuse_topology_part(const TopologyPart& at, std::string problem, std::string remedy) {
  throw InputError({at.place, {}, at.name, std::move(problem), std::move(remedy)});
}

// `parents[i]` are the switches above switch i. Peels the tree from its leaves; whatever stays is on or above a loop.
void refuse_switch_loops(const std::vector<TopologyPart>& switches,
                         const std::vector<std::vector<std::size_t>>& parents) {
  std::vector<std::size_t> waiting(switches.size());
  std::vector<std::size_t> peeled;
  for (const auto& above : parents) {
    for (const std::size_t parent : above) ++waiting[parent];
  }
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (waiting[i] == 0) peeled.push_back(i);
  }
  for (std::size_t next = 0; next < peeled.size(); ++next) {
    for (const std::size_t parent : parents[peeled[next]]) {
      if (--waiting[parent] == 0) peeled.push_back(parent);
    }
  }
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (waiting[i] > 0) refuse_topology_part(switches[i], "its Switches form a loop", "list only those below it");
  }
}

void check_switch_tree(const std::vector<TopologyPart>& switches) {
  std::unordered_map<std::string_view, std::size_t> index;
  for (const TopologyPart& each : switches) {
    if (!index.emplace(each.name, index.size()).second) refuse_topology_part(each, "it is defined twice", "keep one");
    if (!each.nodes.empty() && !each.children.empty()) {
      refuse_topology_part(each, "a switch has either Nodes or Switches", "give only one of them");
    }
  }
  std::vector<std::vector<std::size_t>> parents(switches.size());
  for (std::size_t i = 0; i < switches.size(); ++i) {
    for (const std::string& name : switches[i].children) {
      const auto child = index.find(name);
      if (child == index.end()) {
        refuse_topology_part(switches[i], fmt::format("it lists {}, which no line defines", name),
                             fmt::format("add a switch {}, or correct the list", name));
      }
      parents[child->second].push_back(i);
    }
  }
  refuse_switch_loops(switches, parents);
}

void drop_repeats(std::vector<std::string>& names) {
  std::unordered_set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
}

}  // namespace

std::string_view form_name(SlurmTopology::Form form) {
  constexpr std::array<std::string_view, 5> names{"tree", "block", "flat", "ring", "torus3d"};
  return names.at(form);
}

bool is_topology_conf(std::string_view text) {
  return has_slurm_record(text, {"switchname", "blockname", "blocksizes", "ringname"});
}

SlurmTopology read_topology_conf(std::string_view text, const std::string& file, const FileStore& files) {
  SlurmTopology topology;
  std::size_t room = most_listed_hosts;
  topology.warnings = read_slurm_records(text, file, files, {}, [&](const SlurmRecord& record) {
    if (record.find("blocksizes") != nullptr || record.find("aggregatedblock") != nullptr) return;
    const bool block = record.find("blockname") != nullptr;
    const bool ring = record.find("ringname") != nullptr;
    const SlurmTopology::Form form = block ? SlurmTopology::block : ring ? SlurmTopology::ring : SlurmTopology::tree;
    if (form != topology.form && topology.switches.size() + topology.blocks.size() > 0) {
      refuse({}, {}, fmt::format("the {} form is mixed with the {} form", form_name(form), form_name(topology.form)),
             "keep the lines of the one that TopologyPlugin names");
    }
    topology.form = form;
    const char* key = block ? "blockname" : ring ? "ringname" : "switchname";
    (block || ring ? topology.blocks : topology.switches).push_back(read_topology_part(record, key, room));
  });
  if (topology.switches.empty() && topology.blocks.empty()) {
    throw InputError({file, {}, {}, "it defines no switch or block", "add SwitchName= or BlockName= lines"});
  }
  complete_topology(topology);
  return topology;
}

void complete_topology(SlurmTopology& topology) {
  std::vector<TopologyPart>& parts = topology.switches.empty() ? topology.blocks : topology.switches;
  for (TopologyPart& part : parts) {
    drop_repeats(part.nodes);
    drop_repeats(part.children);
    topology.nodes.insert(topology.nodes.end(), part.nodes.begin(), part.nodes.end());
  }
  drop_repeats(topology.nodes);
  check_switch_tree(topology.switches);
  // Slurm allows these, for nodes that name their own place when they join.
  std::vector<std::string> empty;
  for (const TopologyPart& part : parts) {
    if (part.nodes.empty() && part.children.empty()) empty.push_back(part.name);
  }
  if (!empty.empty()) {
    topology.warnings.push_back(
        fmt::format("it lists no node under {}; scontrol show topology has those that join later", first_few(empty)));
  }
  std::unordered_set<std::string_view> names;
  for (const TopologyPart& block : topology.blocks) {
    if (!names.insert(block.name).second) refuse_topology_part(block, "it is defined twice", "keep one");
  }
}

}  // namespace rackcast
