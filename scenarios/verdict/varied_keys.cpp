#include "scenarios/verdict/varied_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/keys/merge.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_value_label = 40;

// What one variant has under a key: as it was written, and with its defaults filled in. Either may be absent.
struct KeyValue {
  const Json* stated = nullptr;
  const Json* resolved = nullptr;
};

const Json* child_of(const Json* parent, const std::string& key) {
  if (parent == nullptr || !parent->is_object()) return nullptr;
  const auto found = parent->find(key);
  return found == parent->end() || found->is_null() ? nullptr : &*found;
}

std::string scalar_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number()) return fmt::format("{:.12g}", value.get<double>());
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// The catalog's entry or the word that a value starts from; empty for none.
std::string starting_name(const Json* value) {
  if (value == nullptr) return "";
  if (!value->is_object()) return scalar_text(*value);
  for (const std::string& key : {std::string(patched_text_key), std::string("base"), std::string("name")}) {
    if (const Json* name = child_of(value, key)) return scalar_text(*name);
  }
  return "";
}

// Whether the variants differ in the members of an object, rather than in the object as a whole. Another GPU or model
// is one difference, and a searched plan has no members to speak of.
bool differs_within(const std::vector<KeyValue>& values, const std::string& path) {
  if (path.empty()) return true;
  if (path == "cost.quote") return false;
  const auto is_object = [](const KeyValue& value) { return value.stated != nullptr && value.stated->is_object(); };
  const std::string first = starting_name(values.front().stated);
  const auto starts_alike = [&](const KeyValue& value) { return starting_name(value.stated) == first; };
  if (std::ranges::none_of(values, is_object) || !std::ranges::all_of(values, starts_alike)) return false;
  return !path.ends_with("plan") || (first.empty() && std::ranges::all_of(values, is_object));
}

// Whether a default is one value that a variant might also state. It is not where it follows from other keys, or from
// a search.
bool has_one_default(const std::vector<KeyValue>& values, const std::string& path) {
  std::set<std::string> defaults;
  for (const KeyValue& value : values) {
    if (value.stated == nullptr) defaults.insert(starting_name(value.resolved));
  }
  return defaults.size() <= 1 && path.find(".plan") == std::string::npos;
}

// Equal for values that are the same.
std::string identity_of(const KeyValue& value, bool one_default) {
  if (one_default && value.resolved != nullptr && value.resolved->is_primitive()) return scalar_text(*value.resolved);
  if (value.stated != nullptr) return scalar_text(*value.stated);
  const std::string usual = one_default ? starting_name(value.resolved) : "";
  return usual.empty() ? "default" : usual;
}

// An owned cluster has these only as the rent that it is weighed against.
bool is_moot(const std::string& path, const Result& result) {
  return result.economics.cost.settings.owned && (path == "cost.term" || path == "cost.provider");
}

// "dense, experts"; empty unless every item has a name.
std::string items_label(const Json& list) {
  std::string label;
  for (const Json& item : list) {
    const std::string name = starting_name(&item);
    if (name.empty()) return "";
    label += (label.empty() ? "" : ", ") + name;
  }
  return label;
}

// "tensor 8, zero 1"
std::string members_label(const Json& object) {
  std::string label;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    const bool is_start = key == patched_text_key || key == "base" || key == "name";
    if (is_start && value == "auto") continue;
    label += (label.empty() ? "" : ", ") + (is_start ? "" : key + " ") + scalar_text(value);
  }
  return label;
}

std::string label_of(const KeyValue& value, const std::string& identity, const std::string& variant) {
  if (value.stated == nullptr) return identity;
  if (value.stated->is_primitive()) return scalar_text(*value.stated);
  if (value.stated->empty()) return value.stated->is_array() ? "none" : "default";
  std::string label = value.stated->is_object() ? members_label(*value.stated) : items_label(*value.stated);
  if (!label.empty() && label.size() <= longest_value_label && label.find('{') == std::string::npos) return label;
  return (value.stated->is_array() ? "those of " : "that of ") + name_words(variant);
}

class KeyFinder {
 public:
  explicit KeyFinder(std::span<const Result> results) : results_(results) {}

  std::vector<VariedKey> find(const std::vector<KeyValue>& documents) {
    visit(documents, "");
    return std::move(found_);
  }

 private:
  void visit(const std::vector<KeyValue>& values, const std::string& path) {
    if (!differs_within(values, path)) {
      add_if_varied(values, path);
      return;
    }
    std::vector<std::string> keys;
    for (const KeyValue& value : values) {
      if (value.stated == nullptr || !value.stated->is_object()) continue;
      for (const auto& member : value.stated->get_ref<const Json::object_t&>()) {
        if (std::ranges::count(keys, member.first) == 0) keys.push_back(member.first);
      }
    }
    for (const std::string& key : keys) {
      if (key == patched_text_key || key == "base" || key == "name" || key == "version" || key == "$schema") continue;
      std::vector<KeyValue> members;
      members.reserve(values.size());
      for (const KeyValue& value : values)
        members.push_back({child_of(value.stated, key), child_of(value.resolved, key)});
      visit(members, path.empty() ? key : fmt::format("{}.{}", path, key));
    }
  }

  void add_if_varied(const std::vector<KeyValue>& values, const std::string& path) {
    const auto states_the_same = [&](const KeyValue& value) {
      const Json* first = values.front().stated;
      return value.stated == nullptr || first == nullptr ? value.stated == first : *value.stated == *first;
    };
    if (std::ranges::all_of(values, states_the_same)) return;
    const bool one_default = has_one_default(values, path);
    VariedKey varied{path};
    std::vector<std::string> identities;
    for (std::size_t index = 0; index < values.size(); ++index) {
      const bool moot = is_moot(path, results_[index]);
      const std::string identity = moot ? "owned" : identity_of(values[index], one_default);
      varied.value_of.push_back(static_cast<std::size_t>(std::ranges::find(identities, identity) - identities.begin()));
      if (varied.value_of.back() < identities.size()) continue;
      identities.push_back(identity);
      varied.labels.push_back(moot ? identity : label_of(values[index], identity, results_[index].name()));
    }
    if (identities.size() > 1) found_.push_back(std::move(varied));
  }

  std::span<const Result> results_;
  std::vector<VariedKey> found_;
};

}  // namespace

std::vector<VariedKey> varied_keys(std::span<const Result> results) {
  std::vector<Json> resolved;
  resolved.reserve(results.size());
  std::vector<KeyValue> documents;
  for (const Result& result : results) {
    const Json* whole = &resolved.emplace_back(scenario_json(result.scenario));
    const std::shared_ptr<const Json>& stated = result.scenario.origin.stated;
    documents.push_back({stated ? stated.get() : whole, whole});
  }
  return KeyFinder(results).find(documents);
}

}  // namespace rackcast
