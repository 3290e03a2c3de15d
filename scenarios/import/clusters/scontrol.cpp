// What `scontrol show node` prints, in its long and its one-line form, and the JSON of scontrol and sinfo.

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/node_list.hpp"
#include "scenarios/keys/json.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Keys in lower case. Free text such as a Reason may hold what looks like a key, so the first of each counts.
using ShownNode = std::map<std::string, std::string_view, std::less<>>;

// From "cpu=64,gres/gpu=4,gres/gpu:a100=4", where the entry without a type is the sum.
NodeGpus gpus_of_tres(std::string_view tres) {
  constexpr std::string_view prefix = "gres/gpu:";
  NodeGpus typed, total;
  while (!tres.empty()) {
    std::string_view value = scan::take_until(tres, ',');
    const std::string_view name = scan::take_until(value, '=');
    const std::int64_t count = scan::integer(value).value_or(0);
    if (name == "gres/gpu") total.add("", count);
    if (name.starts_with(prefix)) typed.add(name.substr(prefix.size()), count);
  }
  return typed.count() + typed.mig_slices >= total.count() ? typed : total;
}

void add_partitions(NodeListBuilder& builder, std::string_view names) {
  while (!names.empty()) builder.list().partitions.emplace(scan::take_until(names, ','));
}

void add_shown_node(NodeListBuilder& builder, const ShownNode& node, const std::string& place) {
  const auto value = [&](std::string_view key) {
    const auto found = node.find(key);
    return found == node.end() || found->second == "(null)" ? std::string_view{} : found->second;
  };
  try {
    NodeList::Set set{.place = place,
                      .names = builder.expand(value("nodename")),
                      .features = std::string(value(node.contains("features") ? "features" : "availablefeatures")),
                      .unavailable = is_unavailable_state(value("state"))};
    if (node.contains("gres")) set.gpus = read_gres(value("gres"), true);
    if ((!set.gpus || *set.gpus == NodeGpus{}) && node.contains("cfgtres")) set.gpus = gpus_of_tres(value("cfgtres"));
    if (!set.gpus) {
      builder.list().warnings.push_back(
          fmt::format("{} is cut short before its Gres, so its GPUs are unknown", scan::excerpt(value("nodename"))));
    }
    add_partitions(builder, value("partitions"));
    builder.add(std::move(set));
  } catch (const InputError& error) {
    throw error.in_file(place);
  }
}

// The member at a dotted path, with a list's items joined; empty where there is none.
std::string slurm_json_text(const Json& value, std::string_view path, char separator = ',') {
  if (!path.empty()) {
    const std::string key(scan::take_until(path, '.'));
    return value.is_object() && value.contains(key) ? slurm_json_text(value[key], path, separator) : "";
  }
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : "";
  std::string joined;
  for (const Json& item : value) joined += slurm_json_text(item, "") + separator;
  return joined;
}

}  // namespace

std::optional<NodeList> read_scontrol_nodes(std::string_view text, const std::string& file) {
  const std::string lowered = scan::lower(text);
  if (!scan::contains(lowered, "nodename=") ||
      (!scan::contains(lowered, "cputot=") && !scan::contains(lowered, "cfgtres="))) {
    return std::nullopt;
  }
  NodeListBuilder builder(NodeList::scontrol);
  ShownNode node;
  std::string place;
  for (int line = 1; !text.empty(); ++line) {
    for (std::string_view value : scan::words(scan::take_until(text, '\n'))) {
      if (!scan::contains(value, "=")) continue;
      const std::string key = scan::lower(scan::take_until(value, '='));
      if (key == "nodename") {
        if (!node.empty()) add_shown_node(builder, node, place);
        node.clear();
        place = fmt::format("{}:{}", file, line);
      }
      if (!place.empty()) node.emplace(key, value);
    }
  }
  if (node.empty()) return std::nullopt;
  add_shown_node(builder, node, place);
  return builder.finish();
}

std::optional<NodeList> read_slurm_nodes_json(std::string_view text, const std::string& file) {
  if (!scan::trim(text).starts_with('{') || !scan::contains(text, "\"gres\"")) return std::nullopt;
  const Json document = parse_json(text, file);
  // Up to Slurm 22.05, sinfo prints the nodes as scontrol does.
  const bool by_partition = document.contains("sinfo");
  const char* key = by_partition ? "sinfo" : "nodes";
  if (!document.contains(key) || !document[key].is_array()) return std::nullopt;
  NodeListBuilder builder(by_partition ? NodeList::sinfo : NodeList::scontrol);
  try {
    for (const Json& entry : document[key]) {
      const std::string states = slurm_json_text(entry, by_partition ? "node.state" : "state", '+');
      NodeList::Set set{.place = file,
                        .names = builder.expand(slurm_json_text(entry, by_partition ? "nodes.nodes" : "name")),
                        .gpus = read_gres(slurm_json_text(entry, by_partition ? "gres.total" : "gres"), true),
                        .features = slurm_json_text(entry, by_partition ? "features.total" : "features"),
                        .unavailable = is_unavailable_state(states + "+" + slurm_json_text(entry, "state_flags", '+'))};
      add_partitions(builder, slurm_json_text(entry, by_partition ? "partition.name" : "partitions"));
      if (!set.names.empty()) builder.add(std::move(set));
    }
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  if (builder.list().sets.empty()) return std::nullopt;
  return builder.finish();
}

}  // namespace rackcast
