#include "scenarios/keys/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_patched_keys = 10'000;
constexpr int deepest_setting = 32;
// Stands for the name of any one of `cluster.groups`.
constexpr std::string_view counted_group = "a group";

// Empty where the object has no kind, or one that depends on other keys.
std::string kind_of_object(const Json& object, std::string_view name) {
  const auto kind = object.find("kind");
  if (kind != object.end() && kind->is_string()) return kind->get<std::string>();
  const bool rent = object.contains("usd_per_gpu_hour") || object.contains("provider") || object.contains("term");
  if (name == "cost") return rent ? "rented" : "owned";
  return name == "workload" ? "training" : "";
}

bool patch_replaces(const Json& target, const Json& patch, std::string_view name) {
  // The old keys would hide all of the new entry's.
  const bool has_base = target.contains("base") || target.contains(std::string(patched_text_key));
  if (patch.contains("base") && !has_base) return true;
  if (!patch.contains("kind")) return false;
  const std::string kind = kind_of_object(target, name);
  return !kind.empty() && !same_name(kind, kind_of_object(patch, name));
}

void patch_path(Json& target, std::string_view rest, const Json& value, std::string_view name, std::string_view path) {
  const std::string step(scan::take_until(rest, '.'));
  Json* inner = nullptr;
  if (target.is_array()) {
    const auto index = scan::integer(step);
    if (!index || *index < 0 || static_cast<std::size_t>(*index) >= target.size()) {
      refuse(std::string(path), "", fmt::format("{} is a list of {} items", name, target.size()),
             "give an index from 0, or set the whole list");
    }
    inner = &target[static_cast<std::size_t>(*index)];
    if (rest.empty()) apply_patch(*inner, value, name);
  } else {
    Json patch = Json::object();
    if (rest.empty()) patch[step] = value;
    apply_patch(target, patch, name);
    inner = &target[step];
  }
  if (rest.empty()) return;
  // The names in these maps have dots of their own.
  if (step == "prices" || step == "parameters") {
    Json patch;
    patch[std::string(rest)] = value;
    apply_patch(*inner, patch, step);
  } else {
    patch_path(*inner, rest, value, name == "groups" ? counted_group : std::string_view(step), path);
  }
}

}  // namespace

void apply_patch(Json& target, const Json& patch, std::string_view name) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  if (patch.size() > most_patched_keys) {
    refuse(std::string(name), "", fmt::format("it has {} keys", patch.size()),
           fmt::format("give at most {}", most_patched_keys));
  }
  if (target.is_string() && !patch.contains("base")) {
    Json object;
    object[std::string(patched_text_key)] = std::move(target);
    target = std::move(object);
  } else if (!target.is_object() || patch_replaces(target, patch, name)) {
    target = Json::object();
  }
  // A cluster is counted in nodes or in GPUs, and the patch's way of counting replaces the other.
  if ((name == "cluster" || name == counted_group) && patch.contains("nodes") != patch.contains("gpus")) {
    const char* stated = patch.contains("nodes") ? "nodes" : "gpus";
    if (!patch.at(stated).is_null()) target.erase(patch.contains("nodes") ? "gpus" : "nodes");
  }
  // It has groups or one kind of node, likewise.
  const auto states = [&](const char* key) { return patch.contains(key) && !patch.at(key).is_null(); };
  if (name == "cluster" && states("node") && !states("groups")) target.erase("groups");
  if (name == "cluster" && states("groups")) {
    for (const char* key : {"node", "nodes", "gpus"}) target.erase(key);
  }
  for (const auto& [key, value] : patch.get_ref<const Json::object_t&>()) {
    apply_patch(target[key], value, name == "groups" ? counted_group : std::string_view(key));
  }
}

void apply_setting(Json& target, std::string_view path, const Json& value) {
  if (path.empty() || path.starts_with('.') || path.ends_with('.') || scan::contains(path, "..") ||
      std::ranges::count(path, '.') > deepest_setting) {
    refuse("", fmt::format("\"{}\"", scan::excerpt(path)), "it is not the path of a key",
           "write one like cluster.node.gpus");
  }
  patch_path(target, path, value, "", path);
}

void apply_settings(Json& target, std::vector<KeyPatch> settings) {
  std::ranges::stable_sort(settings, {}, [](const KeyPatch& setting) {
    const std::string& path = setting.first;
    return std::pair(std::ranges::count(path, '.'), !path.ends_with(".kind") && !path.ends_with(".base"));
  });
  for (const auto& [path, value] : settings) apply_setting(target, path, value);
}

std::string quote_value(const Json& value) {
  return scan::excerpt(value.dump(-1, ' ', false, Json::error_handler_t::replace), 200);
}

}  // namespace rackcast
