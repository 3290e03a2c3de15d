// Slurm's topology.yaml: a list of named topologies, each of one form.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/slurm_topology.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

struct NamedTopology {
  std::string name;
  bool is_default = false;
  SlurmTopology topology;
};

class TopologyYamlReader {
 public:
  TopologyYamlReader(std::string_view text, const std::string& file)
      : file_(file), document_(parse_yaml(text, file, &positions_)) {}

  std::vector<NamedTopology> read() {
    if (!document_.is_array()) fail("", "it is not a list of topologies", "start each with \"- topology: NAME\"");
    std::vector<NamedTopology> all;
    for (const Json& entry : document_) all.push_back(read_topology(entry, std::to_string(all.size())));
    if (all.empty()) fail("", "it lists no topology", "add one, starting with \"- topology: NAME\"");
    return all;
  }

 private:
  static const Json& member(const Json& object, std::string_view key) {
    static const Json nothing;
    if (!object.is_object()) return nothing;
    for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
      if (same_name(name, key)) return value;
    }
    return nothing;
  }

  // A name may be a number, and a host list a list.
  static std::string text_of(const Json& value) {
    if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
    std::string joined;
    for (const Json& item : value) joined += text_of(item) + ",";
    return joined;
  }

  static bool is_true(const Json& value) {
    const std::string word = scan::lower(text_of(value));
    return value == true || word == "true" || word == "yes" || word == "on" || word == "1";
  }

  std::string place(const std::string& path) const {
    const auto found = positions_.find(path);
    return found == positions_.end() ? file_ : fmt::format("{}:{}", file_, found->second);
  }

  [[noreturn]] void fail(const std::string& path, std::string problem, std::string remedy) const {
    throw InputError({place(path), {}, {}, std::move(problem), std::move(remedy)});
  }

  std::vector<std::string> hosts(const Json& object, const std::string& path, const char* key) {
    try {
      return expand_host_list(scan::replace_all(text_of(member(object, key)), " ", ""), room_);
    } catch (const InputError& error) {
      throw error.in_file(place(fmt::format("{}.{}", path, key)));
    }
  }

  std::vector<SlurmTopology::Part> read_parts(const Json& form, const std::string& path, const char* list_key,
                                              const char* name_key) {
    const Json& list = member(form, list_key);
    if (!list.is_array() || list.empty()) {
      fail(path, fmt::format("it lists no {}", list_key), fmt::format("add \"{}:\" with one entry for each", list_key));
    }
    std::vector<SlurmTopology::Part> parts;
    for (const Json& entry : list) {
      const std::string at = fmt::format("{}.{}.{}", path, list_key, parts.size());
      SlurmTopology::Part part{place(fmt::format("{}.{}", at, name_key)), text_of(member(entry, name_key)),
                               hosts(entry, at, "nodes"), hosts(entry, at, "children")};
      if (part.name.empty() || part.name.size() > longest_host_name) {
        fail(path, fmt::format("entry {} of its {} has no name, or one too long", parts.size() + 1, list_key),
             fmt::format("start it with \"- {}: NAME\"", name_key));
      }
      for (const Json& region : member(entry, "regions")) {
        std::ranges::move(hosts(region, at, "nodes"), std::back_inserter(part.nodes));
      }
      parts.push_back(std::move(part));
    }
    return parts;
  }

  NamedTopology read_topology(const Json& entry, const std::string& path) {
    NamedTopology named{scan::excerpt(text_of(member(entry, "topology"))), is_true(member(entry, "cluster_default"))};
    SlurmTopology& topology = named.topology;
    int forms = 0;
    const auto read_form = [&](SlurmTopology::Form form, const char* list_key, const char* name_key) {
      const Json& keys = member(entry, form_name(form));
      if (keys.is_null()) return;
      ++forms;
      topology.form = form;
      (form == SlurmTopology::tree ? topology.switches : topology.blocks) =
          read_parts(keys, fmt::format("{}.{}", path, form_name(form)), list_key, name_key);
    };
    read_form(SlurmTopology::tree, "switches", "switch");
    read_form(SlurmTopology::block, "blocks", "block");
    read_form(SlurmTopology::ring, "rings", "ring");
    read_form(SlurmTopology::torus, "toruses", "name");
    if (const Json& flat = member(entry, "flat"); flat.is_object() || is_true(flat)) {
      ++forms;
      topology.form = SlurmTopology::flat;
    }
    if (forms != 1) {
      fail(path + ".topology", fmt::format("the topology \"{}\" has {} forms", named.name, forms),
           "give it exactly one of tree, block, flat, ring and torus3d");
    }
    complete_topology(topology);
    return named;
  }

  const std::string& file_;
  KeyPositions positions_;
  Json document_;
  std::size_t room_ = most_listed_hosts;
};

bool have_same_nodes(const SlurmTopology& a, const SlurmTopology& b) {
  return a.nodes.size() == b.nodes.size() && std::set<std::string_view>(a.nodes.begin(), a.nodes.end()) ==
                                                 std::set<std::string_view>(b.nodes.begin(), b.nodes.end());
}

}  // namespace

bool is_topology_yaml(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    if (line.empty() || line.starts_with('#') || line.starts_with("---") || line.starts_with('%')) continue;
    if (line.starts_with("```")) continue;
    if (!line.starts_with('-')) return false;
    const std::string start = scan::lower(line) + scan::lower(text.substr(0, 200));
    return scan::contains(start, "topology:") || scan::contains(start, "topology\":");
  }
  return false;
}

// The default counts, as in Slurm. Where that is flat and so names nothing, the first tree or block does.
SlurmTopology read_topology_yaml(std::string_view text, const std::string& file) {
  const std::vector<NamedTopology> all = TopologyYamlReader(text, file).read();
  auto chosen = std::ranges::find_if(all, &NamedTopology::is_default);
  if (chosen == all.end()) chosen = all.begin();
  for (const SlurmTopology::Form form : {SlurmTopology::tree, SlurmTopology::block}) {
    const auto other = std::ranges::find_if(all, [&](const NamedTopology& each) { return each.topology.form == form; });
    if (chosen->topology.form == SlurmTopology::flat && other != all.end()) chosen = other;
  }
  SlurmTopology topology = chosen->topology;
  std::vector<std::string> read{chosen->name}, unread;
  for (const NamedTopology& other : all) {
    if (&other == &*chosen) continue;
    const bool adds_blocks = topology.blocks.empty() && other.topology.form == SlurmTopology::block;
    const bool adds_switches = topology.form == SlurmTopology::block && other.topology.form == SlurmTopology::tree;
    const bool joins = (adds_blocks || adds_switches) && have_same_nodes(topology, other.topology);
    (joins ? read : unread).push_back(other.name);
    if (joins && adds_blocks) topology.blocks = other.topology.blocks;
    if (joins && adds_switches) {
      topology.form = SlurmTopology::tree;
      topology.switches = other.topology.switches;
      topology.nodes = other.topology.nodes;
    }
  }
  if (!unread.empty()) {
    topology.warnings.push_back(fmt::format(
        "of its topologies, Rackcast reads {} and not {}; to use another, give that one cluster_default: true",
        first_few(read), first_few(unread)));
  }
  return topology;
}

}  // namespace rackcast
