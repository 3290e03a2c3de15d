#include "scenarios/import/clusters/cluster_file.hpp"

#include <array>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// From the kinds with the surest marks to sinfo, whose table may have no header.
std::optional<ClusterFile::Content> recognise_cluster_file(std::string_view text, const std::string& file,
                                                           const FileStore& files) {
  // A launch script may set variables with the names of Slurm's keys.
  if (scan::trim(text).starts_with("#!")) return std::nullopt;
  if (is_topology_yaml(text)) return read_topology_yaml(text, file);
  if (auto nodes = read_slurm_nodes_json(text, file)) return std::move(*nodes);
  if (scan::trim(text).starts_with('{')) return std::nullopt;
  if (is_topology_conf(text)) return read_topology_conf(text, file, files);
  if (auto node = read_nccl_topology(text, file)) return std::move(*node);
  if (const auto subnet = read_ibnetdiscover(text, file)) return understand_subnet(*subnet, file);
  if (auto nodes = read_scontrol_nodes(text, file)) return std::move(*nodes);
  if (auto nodes = read_slurm_conf(text, file, files)) return std::move(*nodes);
  if (auto nodes = read_sinfo(text, file)) return std::move(*nodes);
  return std::nullopt;
}

// Its start may be cut anywhere, so a fault there is a mark of the kind too.
bool starts_like_cluster_file(std::string_view text) {
  constexpr std::size_t head_size = 1 << 16;
  const std::string_view head = text.substr(0, text.rfind('\n', head_size));
  try {
    return head.size() <= head_size && recognise_cluster_file(head, "", *no_files());
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

std::optional<ClusterFile> find_cluster_file(std::string_view text, const std::string& file, const FileStore& files) {
  if (static_cast<double>(text.size()) > largest_cluster_file.value) {
    if (!starts_like_cluster_file(text)) return std::nullopt;
    throw InputError({file, {}, {}, "it is a cluster's file of over 64 MiB", "check that it is the right file"});
  }
  // Text copied from a web page has spaces that do not break.
  const std::string plain = scan::replace_all(text, "\u00A0", " ");
  std::optional<ClusterFile::Content> content = recognise_cluster_file(plain, file, files);
  if (!content) return std::nullopt;
  ClusterFile found{std::move(*content)};
  found.warnings = std::visit([](const auto& each) { return each.warnings; }, found.content);
  return found;
}

std::string_view cluster_file_kind(const ClusterFile& file) {
  constexpr std::array<std::string_view, 4> lists{"scontrol_nodes", "sinfo", "slurm_conf", "gres_conf"};
  if (const auto* list = std::get_if<NodeList>(&file.content)) return lists.at(list->source);
  if (std::holds_alternative<SlurmTopology>(file.content)) return "slurm_topology";
  return std::holds_alternative<IbFabric>(file.content) ? "ibnetdiscover" : "nccl_topology";
}

}  // namespace rackcast
