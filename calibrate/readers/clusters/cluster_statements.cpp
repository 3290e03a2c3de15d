#include "calibrate/readers/cluster_statements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "calibrate/readers/clusters/listed_nodes.hpp"
#include "calibrate/readers/clusters/node_accounts.hpp"
#include "scenarios/import/clusters/file_graph.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_stated_groups = 16;  // as many as a scenario may have
constexpr int nvl72_gpus = 72;

// The real cables before Slurm's tree, and that before its blocks. Zero for a file that draws no network.
int network_rank(const Inspection& file) {
  if (cluster_content<IbFabric>(file) != nullptr) return 3;
  const auto* topology = cluster_content<SlurmTopology>(file);
  if (topology == nullptr || topology->nodes.empty()) return 0;
  return topology->form == SlurmTopology::tree ? 2 : 1;
}

bool comes_in_racks(const std::string& gpu) { return gpu == "gb200" || gpu == "gb300"; }

class ClusterStater {
 public:
  explicit ClusterStater(std::span<const Inspection> files) : files_(files) {}

  Statements state() {
    ListedNodes listed = merge_node_lists(files_, out_.warnings);
    kinds_ = std::move(listed.kinds);
    choose_network();
    if (listed.one_example && network_ != nullptr) {
      kinds_.front().nodes = 0;
      kinds_.front().names.clear();
    }
    if (network_ != nullptr) match_network();
    keep_largest_kinds();
    state_kinds();
    if (network_ != nullptr) state_network();
    return std::move(out_);
  }

 private:
  void choose_network() {
    const auto best = std::ranges::max_element(files_, {}, network_rank);
    if (best == files_.end() || network_rank(*best) == 0) return;
    network_ = &*best;
    fabric_ = cluster_content<IbFabric>(*best);
    network_names_ = node_names_of(std::get<ClusterFile>(best->content));
    network_nodes_ = fabric_ != nullptr ? fabric_->compute_nodes() : std::ssize(network_names_);
    for (const Inspection& file : files_) {
      const auto* topology = cluster_content<SlurmTopology>(file);
      if (topology != nullptr && !topology->blocks.empty() && topology->form <= SlurmTopology::block) blocks_ = &file;
      if (&file == network_ || network_rank(file) < 2) continue;
      out_.warnings.push_back(
          fmt::format("{} and {} both draw the network; the second counts", file.file, network_->file));
    }
  }

  // Keeps, of each kind, the nodes that the network has, in its order.
  void match_network() {
    std::unordered_map<std::string, std::size_t> places;
    for (const std::string& name : network_names_) places.emplace(host_key(name), places.size());
    const auto absent = [&](const std::string& name) { return !places.contains(host_key(name)); };
    const auto matches = [&](const ListedKind& kind) { return !std::ranges::all_of(kind.names, absent); };
    by_name_ = std::ranges::any_of(kinds_, matches);
    if (!by_name_) return;
    std::vector<std::string> lost;
    for (ListedKind& kind : kinds_) {
      std::ranges::copy_if(kind.names, std::back_inserter(lost), absent);
      std::erase_if(kind.names, absent);
      std::ranges::sort(kind.names, {}, [&](const std::string& name) { return places.at(host_key(name)); });
      kind.nodes = std::ssize(kind.names);
    }
    std::erase_if(kinds_, [](const ListedKind& kind) { return kind.nodes == 0; });
    if (lost.empty()) return;
    out_.warnings.push_back(fmt::format("{} does not name {}, left out for that: {}", network_->file,
                                        so_many(std::ssize(lost), "listed node"), first_few({fold_host_list(lost)})));
  }

  void keep_largest_kinds() {
    // Without counts, there can be no groups.
    const bool counted = std::ranges::all_of(kinds_, [](const ListedKind& kind) { return kind.nodes > 0; });
    const std::size_t kept = counted ? most_stated_groups : 1;
    if (kinds_.size() > kept) {
      out_.warnings.push_back(fmt::format("of {} kinds of GPU node, only the {} with the most GPUs {} kept",
                                          kinds_.size(), kept, kept == 1 ? "is" : "are"));
      kinds_.resize(kept);
    }
    if (kinds_.empty()) kinds_.emplace_back();
  }

  // A file about one node is of the first kind that it fits.
  std::vector<std::vector<NodeAccount>> gather_accounts() {
    std::vector<std::vector<NodeAccount>> accounts(kinds_.size());
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
      if (!kinds_[kind].place.empty()) accounts[kind].push_back(account_of_kind(kinds_[kind]));
      if (fabric_ != nullptr) accounts[kind].push_back(account_of_fabric(*fabric_, network_->file, kinds_[kind].names));
    }
    for (const Inspection& file : files_) {
      const std::optional<NodeAccount> account = account_of_file(file);
      if (!account) continue;
      const auto fitting = std::ranges::find_if(accounts, [&](const std::vector<NodeAccount>& known) {
        return kinds_.size() == 1 || accounts_agree(known.front(), *account);
      });
      if (fitting != accounts.end()) {
        fitting->push_back(*account);
      } else {
        out_.warnings.push_back(fmt::format("{} fits none of the kinds of node, and is left out", file.file));
      }
    }
    return accounts;
  }

  std::string group_name(const NodeAccount& account) {
    std::string stem = scan::lower(account.gpu.substr(0, account.gpu.find(' ')));
    std::ranges::replace_if(stem, [](char c) { return !scan::is_letter(c) && !scan::is_digit(c); }, '-');
    if (stem.empty() || !scan::is_letter(stem[0])) stem = stem.empty() ? "gpu" : "gpu-" + stem;
    stem += fmt::format("-x{}", account.gpus);
    std::string name = stem;
    for (int number = 2; !group_names_.insert(name).second; ++number) name = fmt::format("{}-{}", stem, number);
    return name;
  }

  void state_kinds() {
    std::vector<std::vector<NodeAccount>> accounts = gather_accounts();
    const bool grouped = kinds_.size() > 1;
    for (std::size_t index = 0; index < kinds_.size(); ++index) {
      const ListedKind& kind = kinds_[index];
      const std::string key = grouped ? "cluster.groups." + group_name(accounts[index].front()) : "cluster";
      state_size(kind, key + ".nodes");
      if (kind.gpus && kind.gpus->whole.size() > 1) {
        const int others = kind.gpus->count() - kind.gpus->main().count;
        out_.unmodelled.push_back(
            {"Gres", so_many(others, "GPU") + " of other types in a node", kind.place, "left unused"});
      }
      for (const NodeAccount& account : accounts[index]) state_technology(account);
      const StatedNode node = state_node(accounts[index], key + ".node", grouped, out_);
      if (comes_in_racks(node.gpu)) state_rack(node, key + ".node");
    }
  }

  void state_size(const ListedKind& kind, const std::string& key) {
    if (kind.nodes > 0) {
      out_.values.push_back({key, std::to_string(kind.nodes), kind.place,
                             kind.names.empty() ? "NODES" : scan::excerpt(fold_host_list(kind.names)),
                             Statement::read});
    } else if (network_ != nullptr) {
      const bool pieced = fabric_ != nullptr && fabric_->named_compute_nodes() < network_nodes_;
      out_.values.push_back({key, std::to_string(network_nodes_), network_->file,
                             fabric_ != nullptr ? "its hosts' adapters" : "Nodes",
                             pieced ? Statement::derived : Statement::read});
    } else {
      return;
    }
    if (kind.gpus) return;
    out_.questions.push_back({key, out_.values.back().place, "no file says which nodes have GPUs, so all are counted"});
  }

  void state_technology(const NodeAccount& account) {
    if (!account.technology) return;
    Statement statement = *account.technology;
    statement.key = "cluster.fabric.technology";
    const auto earlier = std::ranges::find(out_.values, statement.key, &Statement::key);
    if (earlier == out_.values.end()) {
      out_.values.push_back(std::move(statement));
    } else if (earlier->value != statement.value) {
      out_.warnings.push_back(fmt::format("{} shows a network of {}, but {} shows {}, which is used", statement.place,
                                          statement.value, earlier->place, earlier->value));
    }
  }

  // Slurm's blocks are the NVLink domains of such nodes.
  void state_rack(const StatedNode& node, const std::string& node_key) {
    constexpr int tray_gpus = 4;
    const std::string key = node_key + ".scale_up.domain";
    const int gpus = node.gpus > 0 ? node.gpus : tray_gpus;
    if (nvl72_gpus % gpus != 0) return;
    in_racks_ = true;
    const std::string place =
        blocks_ != nullptr ? blocks_->file : std::ranges::find(out_.values, node_key + ".gpu", &Statement::key)->place;
    std::erase_if(out_.values, [&](const Statement& each) { return each.key.starts_with(node_key + ".scale_up."); });
    if (node.gpus == 0)
      out_.values.push_back({node_key + ".gpus", std::to_string(gpus), place, "a tray of an NVL72", Statement::hinted});
    if (blocks_ == nullptr) {
      out_.values.push_back({key, std::to_string(nvl72_gpus), place, "the GPU's usual rack", Statement::hinted});
      out_.questions.push_back(
          {key, place, "no file says how many GPUs share an NVLink domain; a block topology would"});
      return;
    }
    std::map<int, int> sizes;
    for (const SlurmTopology::Part& block : cluster_content<SlurmTopology>(*blocks_)->blocks) {
      if (!block.nodes.empty()) ++sizes[static_cast<int>(block.nodes.size())];
    }
    const int nodes = std::max(1, commonest(sizes));
    out_.values.push_back({key, std::to_string(nodes * gpus), place,
                           fmt::format("blocks of {}", so_many(nodes, "node")), Statement::derived});
    if (sizes.size() > 1) {
      out_.unmodelled.push_back({"blocks",
                                 fmt::format("of {} to {} nodes", sizes.begin()->first, sizes.rbegin()->first), place,
                                 fmt::format("NVLink domains of {} each", so_many(nodes, "node"))});
    }
  }

  // False where the file cannot serve as the scenario's topology, which is then said.
  bool network_serves(std::int64_t nodes) {
    const std::string& file = network_->file;
    const auto* topology = cluster_content<SlurmTopology>(*network_);
    const SlurmTopology::Form form = topology == nullptr ? SlurmTopology::tree : topology->form;
    if (form == SlurmTopology::block && in_racks_) return false;
    if (form == SlurmTopology::ring || form == SlurmTopology::torus) {
      out_.unmodelled.push_back(
          {"topology", std::string(form_name(form)), file, "the technology's usual switched fabric"});
      return false;
    }
    if (file == "standard input") {
      out_.questions.push_back(
          {"cluster.fabric.topology", file, "a scenario can name only a file, so save this to one"});
      return false;
    }
    if (by_name_ || nodes == 0) return true;
    const bool fits = nodes <= network_nodes_;
    out_.warnings.push_back(fmt::format(
        "{} has {}, and none under a name that the other files give; {}", file, so_many(network_nodes_, "node"),
        fits ? "the GPU nodes take its first places" : "it is too small, and is left out"));
    return fits;
  }

  void state_network() {
    std::vector<std::string> names;
    std::int64_t nodes = 0;
    for (const ListedKind& kind : kinds_) {
      names.insert(names.end(), kind.names.begin(), kind.names.end());
      nodes += kind.nodes;
    }
    if (!network_serves(nodes)) return;
    const std::string& file = network_->file;
    // A name with neither a dot nor a slash would be read as a shape's.
    const std::string path = file.find_first_of("./") == std::string::npos ? "./" + file : file;
    out_.values.push_back({"cluster.fabric.topology", json_string(path), file, "its switches", Statement::read});
    const bool all_in_order =
        nodes == network_nodes_ && std::ranges::equal(names, network_names_, {}, host_key, host_key);
    if (by_name_ && !all_in_order) {
      out_.values.push_back({"cluster.fabric.node_names", json_string(fold_host_list(names)), kinds_.front().place,
                             "the GPU nodes", Statement::derived});
    }
    if (fabric_ == nullptr) {
      out_.questions.push_back({"cluster.fabric.oversubscription", file,
                                "Slurm's topology counts no cables, so the tree is taken as non-blocking"});
    } else if (fabric_->aggregation_nodes > 0) {
      out_.questions.push_back({"cluster.fabric.in_network_reduction", file,
                                "its switches can reduce (SHARP), but it does not say whether jobs use that"});
    }
  }

  std::span<const Inspection> files_;
  Statements out_;
  std::vector<ListedKind> kinds_;
  std::set<std::string> group_names_;
  const Inspection* network_ = nullptr;
  const Inspection* blocks_ = nullptr;
  const IbFabric* fabric_ = nullptr;  // the network's, where that is ibnetdiscover's
  std::vector<std::string> network_names_;
  std::int64_t network_nodes_ = 0;
  bool by_name_ = false;  // whether the kinds' nodes were found in the network
  bool in_racks_ = false;
};

}  // namespace

bool tells_of_cluster(const Inspection& file) {
  return std::holds_alternative<ClusterFile>(file.content) || account_of_file(file).has_value();
}

Statements cluster_statements(std::span<const Inspection> files) {
  if (std::ranges::none_of(files, tells_of_cluster)) return {};
  return ClusterStater(files).state();
}

}  // namespace rackcast
