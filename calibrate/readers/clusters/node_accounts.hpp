#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/import/statements.hpp"

namespace rackcast {

// What one file says of one kind of node.
struct NodeAccount {
  // From the most trusted. A measurement may have used only some of a node's GPUs, or another cluster's.
  enum Source { slurm, fabric, nccl_xml, nvidia_smi, measurement };
  Source source = slurm;
  std::string place;
  int gpus = 0;                     // 0 where it does not tell
  std::string gpus_setting;         // in the file's words
  std::string gpu, gpu_setting;     // as the file names it
  std::string guess, guessed_from;  // the catalog's likeliest GPU, where the file names none
  std::vector<Statement> details;   // with keys below the node's: "nics"
  std::optional<Statement> technology;
};

// Nothing for a file that describes no single node.
std::optional<NodeAccount> account_of_file(const Inspection& file);
NodeAccount account_of_kind(const ListedKind& kind);
// Of the nodes with these names, or of all compute nodes where the fabric has none of them.
NodeAccount account_of_fabric(const IbFabric& fabric, const std::string& file, const std::vector<std::string>& names);

// Whether two accounts can be of the same node.
bool accounts_agree(const NodeAccount& a, const NodeAccount& b);

struct StatedNode {
  std::string gpu;  // in the catalog; empty where none was stated
  int gpus = 0;
};

// Adds the keys of one kind of node under `key`, such as "cluster.node". A `needed` GPU is stated even without a clue.
StatedNode state_node(std::vector<NodeAccount> accounts, const std::string& key, bool needed, Statements& statements);

std::string json_string(const std::string& text);

}  // namespace rackcast
