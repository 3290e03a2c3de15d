#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "scenarios/io/file_store.hpp"

namespace rackcast {

// The GPUs of one node, as Slurm's generic resources.
struct NodeGpus {
  struct OfType {
    std::string type;  // as the site named it, or empty
    int count = 0;
    friend bool operator==(const OfType&, const OfType&) = default;
  };
  std::vector<OfType> whole;
  int mig_slices = 0;

  int count() const;
  // The type of which it has the most.
  OfType main() const;
  void add(std::string_view type, std::int64_t more);
  friend bool operator==(const NodeGpus&, const NodeGpus&) = default;
};

// From "gpu:a100:4(S:0-1),mps:400". In a `listing` every GPU has a count, so one without was cut off: nothing then.
std::optional<NodeGpus> read_gres(std::string_view gres, bool listing);

// The nodes that one of Slurm's files or listings names.
struct NodeList {
  // From the most trusted, which is what the running cluster reports.
  enum Source { scontrol, sinfo, slurm_conf, gres_conf };
  // Nodes that are alike.
  struct Set {
    std::string place;
    std::vector<std::string> names;  // empty where the file only counts them
    int nodes = 0;                   // 0 where it does not even that
    std::optional<NodeGpus> gpus;    // nothing where it does not tell
    std::string features;
    bool unavailable = false;  // down, drained or not yet installed
  };
  Source source = slurm_conf;
  std::vector<Set> sets;  // no node is in two
  std::set<std::string> partitions;
  std::vector<std::string> warnings;

  // Nothing where the file does not tell.
  std::optional<std::int64_t> nodes() const;
  std::optional<std::int64_t> gpus() const;
};

// Gathers a list in which a node may come up again.
class NodeListBuilder {
 public:
  explicit NodeListBuilder(NodeList::Source source) : list_{source} {}

  // Throws InputError for a faulty list, or past a million names.
  std::vector<std::string> expand(std::string_view host_list);
  // Returns the names that were there already, which keep what they had.
  std::vector<std::string> add(NodeList::Set set);
  NodeList& list() { return list_; }
  // With a warning for MIG slices, and one for nodes that cannot be used.
  NodeList finish();

 private:
  NodeList list_;
  std::unordered_set<std::string> known_;
  std::size_t made_ = 0;
};

// Whether a state, as sinfo or scontrol writes it, keeps jobs off a node.
bool is_unavailable_state(std::string_view state);

// Nodes with the same GPUs, from the kind with the most GPUs down. Those without any come last.
struct ListedKind {
  std::optional<NodeGpus> gpus;
  std::int64_t nodes = 0;
  std::vector<std::string> names;
  std::string place, features;  // of its first set
};
std::vector<ListedKind> kinds_of(const std::vector<NodeList::Set>& sets);

// Each gives nothing where the text is not of its kind.
std::optional<NodeList> read_scontrol_nodes(std::string_view text, const std::string& file);
std::optional<NodeList> read_slurm_nodes_json(std::string_view text, const std::string& file);
std::optional<NodeList> read_sinfo(std::string_view text, const std::string& file);
// slurm.conf or gres.conf.
std::optional<NodeList> read_slurm_conf(std::string_view text, const std::string& file, const FileStore& files);

}  // namespace rackcast
