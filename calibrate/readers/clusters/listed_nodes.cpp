#include "calibrate/readers/clusters/listed_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/host_lists.hpp"

namespace rackcast {
namespace {

struct ListInFile {
  const NodeList* list = nullptr;
  const std::string* file = nullptr;
};

bool has_gpus(const std::optional<NodeGpus>& gpus) { return gpus && gpus->count() > 0; }

// Whether a second account of the same GPUs says more about their type.
bool names_type_better(const NodeGpus& second, const NodeGpus& first) {
  const std::string type = second.main().type, known = first.main().type;
  return !type.empty() && type != known && (known.empty() || (!find_catalog_gpu(known) && find_catalog_gpu(type)));
}

class NodeMerger {
 public:
  explicit NodeMerger(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void add(const ListInFile& source) {
    // Slurm passes over a node that only gres.conf names.
    const bool adds_nodes = source.list->source != NodeList::gres_conf || nodes_.empty() || one_example();
    differing_.clear();
    std::vector<std::string> unknown;
    for (const NodeList::Set& set : source.list->sets) {
      if (set.names.empty()) add_nameless(set, source);
      for (const std::string& name : set.names) {
        if (const auto found = index_.find(host_key(name)); found != index_.end()) {
          join(nodes_[found->second], set);
        } else if (adds_nodes) {
          index_.emplace(host_key(name), nodes_.size());
          nodes_.push_back({set.place, {name}, 1, set.gpus, set.features});
        } else {
          unknown.push_back(name);
        }
      }
    }
    only_scontrol_ = only_scontrol_ && source.list->source == NodeList::scontrol;
    if (!differing_.empty()) {
      warnings_.push_back(fmt::format("{} gives other GPUs to {} than {}, which is used", *source.file,
                                      first_few({fold_host_list(differing_)}), first_place_));
    }
    if (!unknown.empty()) {
      warnings_.push_back(fmt::format("only {} names {}, so they are left out, as Slurm does", *source.file,
                                      first_few({fold_host_list(unknown)})));
    }
  }

  bool one_example() const { return only_scontrol_ && nodes_.size() == 1; }

  // Counts without names serve only where the names come without GPUs.
  std::vector<NodeList::Set> sets() const {
    const auto with_gpus = [](const NodeList::Set& set) { return has_gpus(set.gpus); };
    if (nodes_.empty() || (std::ranges::none_of(nodes_, with_gpus) && std::ranges::any_of(nameless_, with_gpus))) {
      return nameless_;
    }
    return nodes_;
  }

 private:
  void join(NodeList::Set& node, const NodeList::Set& other) {
    if (node.features.empty()) node.features = other.features;
    if (!other.gpus) return;
    if (node.gpus && node.gpus->count() != other.gpus->count()) {
      if (differing_.empty()) first_place_ = node.place;
      differing_.push_back(node.names.front());
    } else if (!node.gpus || names_type_better(*other.gpus, *node.gpus)) {
      node.gpus = other.gpus;
      node.place = other.place;
    }
  }

  // A gres.conf without names describes each node that has as many GPUs, or of which that is not known.
  void add_nameless(const NodeList::Set& set, const ListInFile& source) {
    if (source.list->source == NodeList::gres_conf && !nodes_.empty()) {
      for (NodeList::Set& node : nodes_) {
        if (!node.gpus || node.gpus->count() == set.gpus.value_or(NodeGpus{}).count()) join(node, set);
      }
    } else if (nameless_from_ == nullptr || nameless_from_ == source.list) {
      nameless_from_ = source.list;
      nameless_.push_back(set);
    }
  }

  std::vector<std::string>& warnings_;
  std::vector<NodeList::Set> nodes_;  // one for each
  std::unordered_map<std::string, std::size_t> index_;
  std::vector<NodeList::Set> nameless_;
  const NodeList* nameless_from_ = nullptr;
  std::vector<std::string> differing_;
  std::string first_place_;
  bool only_scontrol_ = true;
};

}  // namespace

ListedNodes merge_node_lists(std::span<const Inspection> files, std::vector<std::string>& warnings) {
  std::vector<ListInFile> lists;
  for (const Inspection& file : files) {
    if (const auto* list = cluster_content<NodeList>(file)) lists.push_back({list, &file.file});
  }
  std::ranges::stable_sort(lists, {}, [](const ListInFile& each) { return each.list->source; });
  NodeMerger merger(warnings);
  for (const ListInFile& each : lists) merger.add(each);

  std::vector<NodeList::Set> sets = merger.sets();
  const auto without_gpus = [](const NodeList::Set& set) { return !has_gpus(set.gpus); };
  if (std::ranges::all_of(sets, without_gpus)) {
    for (NodeList::Set& set : sets) set.gpus.reset();
    return {kinds_of(sets), merger.one_example()};
  }
  std::int64_t others = 0;
  for (const NodeList::Set& set : sets) others += without_gpus(set) ? set.nodes : 0;
  if (others > 0) {
    warnings.push_back(fmt::format("the cluster is its GPU nodes, so {} not known to have a whole GPU {} left out",
                                   so_many(others, "node"), others == 1 ? "is" : "are"));
  }
  std::erase_if(sets, without_gpus);
  return {kinds_of(sets), merger.one_example()};
}

}  // namespace rackcast
