#include "scenarios/import/clusters/node_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int most_gres_of_a_node = 1024;  // Slurm's own limit on devices

// Named by its shares of compute and memory, as in "a100_3g.20gb".
bool is_mig_type(std::string_view type) {
  const std::size_t at = scan::lower(type).find("g.");
  return at != std::string::npos && at > 0 && at + 2 < type.size() && scan::is_digit(type[at - 1]) &&
         scan::is_digit(type[at + 2]);
}

// Without the sockets and indices that listings add in parentheses.
std::string without_parentheses(std::string_view text) {
  std::string kept;
  bool inside = false;
  for (const char c : text) {
    inside = inside || c == '(';
    if (!inside) kept += c;
    inside = inside && c != ')';
  }
  return kept;
}

std::string gpus_key(const std::optional<NodeGpus>& gpus) {
  if (!gpus) return "?";
  std::string key = std::to_string(gpus->mig_slices);
  for (const NodeGpus::OfType& each : gpus->whole) key += fmt::format(",{}:{}", each.type, each.count);
  return key;
}

}  // namespace

int NodeGpus::count() const {
  int sum = 0;
  for (const OfType& each : whole) sum += each.count;
  return sum;
}

NodeGpus::OfType NodeGpus::main() const {
  return whole.empty() ? OfType{} : std::ranges::max(whole, {}, &OfType::count);
}

void NodeGpus::add(std::string_view type, std::int64_t more) {
  if (more < 0 || more > most_gres_of_a_node - count() - mig_slices) {
    refuse("gpu", std::to_string(more), fmt::format("a node has 0 to {} GPUs", most_gres_of_a_node),
           "correct the count");
  }
  if (more == 0) return;
  if (is_mig_type(type)) {
    mig_slices += static_cast<int>(more);
    return;
  }
  const std::string name = scan::excerpt(type, longest_host_name);
  auto found = std::ranges::find(whole, name, &OfType::type);
  if (found == whole.end()) found = whole.insert(found, {name});
  found->count += static_cast<int>(more);
}

std::optional<NodeGpus> read_gres(std::string_view gres, bool listing) {
  NodeGpus gpus;
  const std::string plain = without_parentheses(gres);
  for (std::string_view rest = plain; !rest.empty();) {
    const std::string_view whole = scan::trim(scan::take_until(rest, ','));
    std::string_view entry = whole;
    const std::string name = scan::lower(scan::take_until(entry, ':'));
    if (name != "gpu" && name != "gres/gpu") continue;
    std::string_view type;
    std::optional<std::int64_t> count;
    while (!entry.empty()) {
      const std::string_view part = scan::take_until(entry, ':');
      if (entry.empty() && scan::integer(part)) {
        count = scan::integer(part);
      } else if (type.empty() && part != "no_consume") {
        type = part;
      } else if (part != "no_consume" && !listing) {
        refuse("Gres", scan::excerpt(whole), "its count is not a whole number", "write it as gpu:TYPE:COUNT");
      }
    }
    if (!count && listing) return std::nullopt;
    gpus.add(type, count.value_or(1));
  }
  return gpus;
}

std::optional<std::int64_t> NodeList::nodes() const {
  std::int64_t sum = 0;
  for (const Set& set : sets) sum += set.nodes;
  return sum > 0 ? std::optional(sum) : std::nullopt;
}

std::optional<std::int64_t> NodeList::gpus() const {
  // A gres.conf that names no node describes the one on which it lies.
  if (source == gres_conf && sets.size() == 1 && sets[0].nodes == 0) return sets[0].gpus.value_or(NodeGpus{}).count();
  std::int64_t sum = 0;
  for (const Set& set : sets) {
    if (!set.gpus) return std::nullopt;
    sum += std::int64_t{set.nodes} * set.gpus->count();
  }
  return nodes() ? std::optional(sum) : std::nullopt;
}

std::vector<std::string> NodeListBuilder::expand(std::string_view host_list) {
  std::size_t room = most_listed_hosts - made_;
  std::vector<std::string> names = expand_host_list(host_list, room);
  made_ = most_listed_hosts - room;
  if (!std::ranges::all_of(names, is_host_name)) {
    refuse({}, scan::excerpt(host_list), "it is not a list of hosts",
           "write one such as gpu[001-016,020]; of a template, give the filled-in file");
  }
  return names;
}

std::vector<std::string> NodeListBuilder::add(NodeList::Set set) {
  std::vector<std::string> repeated;
  if (!set.names.empty()) {
    std::erase_if(set.names, [&](const std::string& name) {
      if (known_.insert(name).second) return false;
      repeated.push_back(name);
      return true;
    });
    if (set.names.empty()) return repeated;
    set.nodes = static_cast<int>(set.names.size());
  }
  list_.sets.push_back(std::move(set));
  return repeated;
}

NodeList NodeListBuilder::finish() {
  std::int64_t slices = 0, unavailable = 0;
  for (const NodeList::Set& set : list_.sets) {
    slices += std::int64_t{std::max(1, set.nodes)} * set.gpus.value_or(NodeGpus{}).mig_slices;
    unavailable += set.unavailable ? set.nodes : 0;
  }
  if (slices > 0) {
    list_.warnings.push_back(fmt::format("it lists {}, and only whole GPUs are counted", so_many(slices, "MIG slice")));
  }
  if (unavailable > 0) {
    list_.warnings.push_back(
        fmt::format("the counts include {} down, drained or not yet installed", so_many(unavailable, "node")));
  }
  return std::move(list_);
}

bool is_unavailable_state(std::string_view state) {
  constexpr std::array<std::string_view, 6> starts{"down", "drain", "drng", "fail", "fut", "inval"};
  const std::string lowered = scan::lower(state);
  for (std::string_view rest = lowered; !rest.empty();) {
    const std::string_view flag = scan::take_until(rest, '+');
    if (std::ranges::any_of(starts, [&](std::string_view start) { return flag.starts_with(start); })) return true;
  }
  return false;
}

std::vector<ListedKind> kinds_of(const std::vector<NodeList::Set>& sets) {
  std::vector<ListedKind> kinds;
  std::map<std::string, std::size_t> index;
  for (const NodeList::Set& set : sets) {
    // Where the GPUs have no type, only the features can tell two kinds apart.
    const bool untyped = set.gpus && set.gpus->count() > 0 && set.gpus->main().type.empty();
    const std::string key = gpus_key(set.gpus) + (untyped ? find_catalog_gpu(set.features).value_or("") : "");
    const auto [found, fresh] = index.emplace(key, kinds.size());
    if (fresh) kinds.push_back({.gpus = set.gpus, .place = set.place, .features = set.features});
    ListedKind& kind = kinds[found->second];
    kind.nodes += set.nodes;
    kind.names.insert(kind.names.end(), set.names.begin(), set.names.end());
  }
  std::ranges::stable_sort(kinds, std::greater{}, [](const ListedKind& kind) {
    return std::max<std::int64_t>(1, kind.nodes) * (kind.gpus ? kind.gpus->count() : 0);
  });
  return kinds;
}

}  // namespace rackcast
