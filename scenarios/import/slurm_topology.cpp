#include "scenarios/import/slurm_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t hostlist_name_limit = 1'000'000;  // over the whole file
constexpr std::size_t hostlist_length_limit = 64;       // Slurm's own, of one name

[[noreturn]] void refuse_hostlist(std::string_view list, std::string problem) {
  refuse({}, scan::excerpt(list), std::move(problem), "write a host list such as gpu[001-016,020]");
}

[[noreturn]] void refuse_too_many_hosts(std::string_view list) {
  refuse({}, scan::excerpt(list), "the file lists over a million names", "check the ranges");
}

// Each stem followed by each number of "001-016,020". `room` is how many names may still be made.
std::vector<std::string> append_host_ranges(const std::vector<std::string>& stems, std::string_view ranges,
                                            std::string_view list, std::size_t room) {
  std::vector<std::string> names;
  do {
    const std::string_view range = scan::take_until(ranges, ',');
    const std::size_t dash = range.find('-');
    const std::string_view first = scan::trim(range.substr(0, dash));
    const auto low = scan::integer(first);
    const auto high = dash == std::string_view::npos ? low : scan::integer(scan::trim(range.substr(dash + 1)));
    if (!low || !high || *high < *low) refuse_hostlist(list, "a range is not two rising numbers");
    if (static_cast<std::size_t>(*high - *low) >= (room - names.size()) / stems.size()) refuse_too_many_hosts(list);
    if (stems.back().size() + first.size() > hostlist_length_limit) refuse_hostlist(list, "a name is too long");
    for (const std::string& stem : stems) {
      for (std::int64_t i = 0; i <= *high - *low; ++i) {
        names.push_back(fmt::format("{}{:0{}}", stem, *low + i, first.size()));
      }
    }
  } while (!ranges.empty());
  return names;
}

std::vector<std::string> expand_hostlist(std::string_view list, std::size_t& room) {
  std::vector<std::string> all;
  for (std::string_view rest = list; !rest.empty();) {
    std::vector<std::string> names{""};
    while (!rest.empty() && rest[0] != ',') {
      if (rest[0] == '[') {
        if (!scan::contains(rest, "]")) refuse_hostlist(list, "a bracket is never closed");
        names = append_host_ranges(names, scan::take_until(rest, ']').substr(1), list, room);
        continue;
      }
      const std::string_view literal = rest.substr(0, rest.find_first_of("[,"));
      if (scan::contains(literal, "]")) refuse_hostlist(list, "a bracket is never opened");
      if (names.back().size() + literal.size() > hostlist_length_limit) refuse_hostlist(list, "a name is too long");
      for (std::string& name : names) name += literal;
      rest.remove_prefix(literal.size());
    }
    if (!rest.empty()) rest.remove_prefix(1);
    if (names[0].empty()) continue;
    if (names.size() > room) refuse_too_many_hosts(list);
    room -= names.size();
    all.insert(all.end(), std::make_move_iterator(names.begin()), std::make_move_iterator(names.end()));
  }
  return all;
}

// Removes one record from `text`: a line without its comment, joined to the next where it ends in a backslash.
std::string take_slurm_record(std::string_view& text, int& line) {
  std::string record;
  while (true) {
    std::string_view whole = scan::take_until(text, '\n');
    const std::string_view part = scan::trim(scan::take_until(whole, '#'));
    ++line;
    if (!part.ends_with('\\')) return record.append(part);
    record.append(part.substr(0, part.size() - 1));
  }
}

// Removes `Key=Value` from `record`. The key comes back in lower case; the value may be quoted or hold spaces in a
// list.
std::pair<std::string, std::string> take_slurm_setting(std::string_view& record) {
  const std::string_view key = scan::trim(record.substr(0, record.find('=')));
  if (!scan::contains(record, "=") || scan::words(key).size() != 1) {
    refuse({}, scan::excerpt(record), "this is not Key=Value", "write lines such as SwitchName=leaf0 Nodes=gpu[01-16]");
  }
  record = scan::trim(record.substr(record.find('=') + 1));
  std::string value;
  for (bool bracketed = false; !record.empty(); record.remove_prefix(1)) {
    const char c = record[0];
    if (scan::is_space(c) && !bracketed && !value.ends_with(',')) break;
    bracketed = c == '[' || (bracketed && c != ']');
    if (c != '"' && !scan::is_space(c)) value += c;
  }
  record = scan::trim(record);
  return {scan::lower(key), value};
}

struct SlurmSwitch {
  int line = 0;
  std::string name;
  std::vector<std::string> nodes, children;
};

SlurmSwitch read_slurm_switch(std::string_view record, std::size_t& room) {
  SlurmSwitch found;
  while (!record.empty()) {
    const auto [key, value] = take_slurm_setting(record);
    if (key == "switchname" && found.name.empty()) {
      if (value.size() > hostlist_length_limit) {
        refuse("SwitchName", scan::excerpt(value), "it is too long", "shorten it");
      }
      found.name = value;
    } else if (key == "nodes" && found.nodes.empty()) {
      found.nodes = expand_hostlist(value, room);
    } else if (key == "switches" && found.children.empty()) {
      found.children = expand_hostlist(value, room);
    } else if (key == "blockname" || key == "blocksizes") {
      refuse({}, {}, "the block form lists NVLink domains, not switches",
             "set cluster.node.scale_up.domain to the GPUs of one block, and choose a cluster.fabric.topology");
    } else if (key == "ringname") {
      refuse({}, {}, "the ring form lists nodes in order, not switches",
             "set cluster.nodes, and describe the network with cluster.fabric.topology and .nics_per_leaf");
    } else if (key != "linkspeed") {  // in arbitrary units, which Slurm ignores too
      refuse(scan::excerpt(key), scan::excerpt(value), "this key is unknown or given twice",
             "use SwitchName, with Nodes or Switches, once a line");
    }
  }
  if (found.name.empty()) refuse("SwitchName", {}, "it is missing", "start the line with SwitchName=NAME");
  if (found.nodes.empty() == found.children.empty()) {
    refuse("SwitchName", found.name, "a switch has either Nodes or Switches", "give exactly one of them");
  }
  return found;
}

[[noreturn]] void refuse_slurm_switch(const std::string& file, const SlurmSwitch& at, std::string problem,
                                      std::string remedy) {
  throw InputError({fmt::format("{}:{}", file, at.line), "SwitchName", at.name, std::move(problem), std::move(remedy)});
}

// `parents[i]` are the switches above switch i. Peels the tree from its leaves; whatever stays is on or above a loop.
void refuse_slurm_loops(const std::vector<SlurmSwitch>& switches, const std::vector<std::vector<std::size_t>>& parents,
                        const std::string& file) {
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
    if (waiting[i] > 0) refuse_slurm_switch(file, switches[i], "its Switches form a loop", "list only those below it");
  }
}

CustomFabric join_slurm_switches(const std::vector<SlurmSwitch>& switches, const std::string& file) {
  CustomFabric fabric;
  std::unordered_map<std::string_view, std::size_t> switch_index, leaf_of_node;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    const SlurmSwitch& each = switches[i];
    if (!switch_index.emplace(each.name, i).second) refuse_slurm_switch(file, each, "it is defined twice", "keep one");
    int nodes = 0;
    for (const std::string& node : each.nodes) {
      const auto [leaf, fresh] = leaf_of_node.emplace(node, i);
      nodes += fresh ? 1 : 0;
      if (leaf->second == i) continue;
      refuse_slurm_switch(file, each, fmt::format("node {} is under {} too", node, switches[leaf->second].name),
                          "list each node once; for a leaf on each rail, use a fat-tree with fabric.rail_optimized");
    }
    fabric.switches.push_back({each.name, nodes});
  }
  std::vector<std::vector<std::size_t>> parents(switches.size());
  for (std::size_t i = 0; i < switches.size(); ++i) {
    for (const std::string& name : switches[i].children) {
      const auto child = switch_index.find(name);
      if (child == switch_index.end()) {
        refuse_slurm_switch(file, switches[i], fmt::format("it lists {}, which no line defines", name),
                            fmt::format("add SwitchName={}, or correct the list", name));
      }
      auto& above = parents[child->second];
      if (!above.empty() && above.back() == i) continue;
      above.push_back(i);
      fabric.links.push_back({.from = name, .to = switches[i].name});
    }
  }
  refuse_slurm_loops(switches, parents, file);
  return fabric;
}

}  // namespace

bool is_slurm_topology(std::string_view text) {
  for (int line = 0; !text.empty();) {
    const std::string record = scan::lower(take_slurm_record(text, line));
    const std::string_view key = scan::trim(std::string_view(record).substr(0, record.find('=')));
    if (key == "switchname" || key == "blockname" || key == "blocksizes" || key == "ringname") return true;
  }
  return false;
}

CustomFabric import_slurm_topology(std::string_view text, const std::string& file) {
  std::vector<SlurmSwitch> switches;
  std::size_t room = hostlist_name_limit;
  for (int line = 0; !text.empty();) {
    const int first_line = line + 1;
    const std::string record = take_slurm_record(text, line);
    if (scan::trim(record).empty()) continue;
    try {
      switches.push_back(read_slurm_switch(record, room));
      switches.back().line = first_line;
    } catch (const InputError& error) {
      throw error.in_file(fmt::format("{}:{}", file, first_line));
    }
  }
  if (switches.empty()) throw InputError({file, {}, {}, "it defines no switch", "add SwitchName= lines"});
  return join_slurm_switches(switches, file);
}

}  // namespace rackcast
