#include "scenarios/study/memory/simulation_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/io/paths.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

constexpr std::size_t places_of_a_timeline = 4;
constexpr std::size_t key_bytes_in_a_place = 16'384;
constexpr std::size_t file_bytes_in_a_place = 262'144;  // a result may hold what was read, such as a trace of requests
constexpr Bytes largest_remembered_file = mebibytes(64);

// This is what is simulated, so a result can depend on nothing that its key leaves out.
Scenario without_prices(Scenario scenario) {
  CostSettings& cost = scenario.economics.cost;
  CostSettings plain{.owned = cost.owned, .charge_idle_gpus = cost.charge_idle_gpus, .whole_racks = cost.whole_racks};
  plain.ownership.rack_power = cost.ownership.rack_power;
  plain.rental.term = cost.rental.term;
  plain.rental.preemption_mtbf = cost.rental.preemption_mtbf;
  if (cost.rental.usd_per_gpu_hour) plain.rental.usd_per_gpu_hour = 1;  // a pipeline asks whether there is one
  cost = std::move(plain);
  scenario.name.clear();
  return scenario;
}

void restore_prices(Scenario& simulated, const Scenario& asked) {
  CostSettings& cost = simulated.economics.cost;
  const double found_utilization = cost.utilization;  // a queue sets its own
  cost = asked.economics.cost;
  if (found_utilization != CostSettings{}.utilization) cost.utilization = found_utilization;
  simulated.name = asked.name;
  simulated.origin = asked.origin;
  simulated.memory = asked.memory;
}

struct SimulationKey {
  std::string text;
  std::size_t file_bytes = 0;
};

// A resolved scenario names a file by its absolute path, and a trace's files by their common prefix.
void add_file_digests(SimulationKey& key, const Json& value, const FileStore& files) {
  if (value.is_structured()) {
    for (const Json& inner : value) add_file_digests(key, inner, files);
  }
  if (!value.is_string() || !value.get_ref<const std::string&>().starts_with('/')) return;
  const auto& prefix = value.get_ref<const std::string&>();
  const std::string folder = parent_path(prefix);
  std::vector<std::string> names = files.names_in(folder);
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    if (!name.starts_with(prefix.substr(prefix.rfind('/') + 1)) || files.is_folder(path)) continue;
    const std::string content = files.read_bytes(path, largest_remembered_file);
    key.text += fmt::format("\n{} {} {}", name, content.size(), hash_text(content));
    key.file_bytes += content.size();
  }
}

// Empty where the simulation depends on something that a key cannot hold.
SimulationKey simulation_key(const Scenario& scenario, const EvaluateOptions& options) {
  if (options.neighbours || options.rhythm != nullptr || options.hardware) return {};
  const Json resolved = scenario_json(scenario);
  SimulationKey key{fmt::format("{} {} {} {} {} {} {}", options.every_rank, options.record_timeline,
                                static_cast<int>(options.network), options.find_frontier, options.in_a_mix,
                                options.nearby_batches, resolved.dump(-1, ' ', false, Json::error_handler_t::replace))};
  try {
    add_file_digests(key, resolved, *scenario.origin.files);
  } catch (const InputError&) {
    return {};  // too large or unreadable: the simulation says so, if it minds
  }
  return key;
}

}  // namespace

struct SimulationMemory::Entry {
  std::string key;
  std::size_t places = 1;
  std::optional<Result> result{};
  Fault refusal{};  // where there is no result
};

Result SimulationMemory::recall(const Scenario& scenario, const EvaluateOptions& options, const Simulate& simulate) {
  const Scenario plain = without_prices(scenario);
  SimulationKey key = simulation_key(plain, options);
  if (key.text.empty()) return simulate(scenario);
  std::shared_ptr<const Entry> entry = find(key.text);
  if (!entry) {
    const std::size_t places = (options.record_timeline ? places_of_a_timeline : 1) +
                               key.text.size() / key_bytes_in_a_place + key.file_bytes / file_bytes_in_a_place;
    auto made = std::make_shared<Entry>(Entry{std::move(key.text), places});
    try {
      made->result = simulate(plain);
      // An entry holds on to no caller's files, nor to this memory.
      made->result->scenario.origin = {};
      made->result->scenario.memory = nullptr;
    } catch (const InputError& error) {
      if (!error.fault().file.empty()) throw;
      made->refusal = error.fault();
    }
    keep(entry = std::move(made));
  }
  if (!entry->result) throw InputError(entry->refusal);
  Result result = *entry->result;
  restore_prices(result.scenario, scenario);
  return result;
}

std::shared_ptr<const SimulationMemory::Entry> SimulationMemory::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return entries_.front();
}

void SimulationMemory::keep(std::shared_ptr<const Entry> entry) {
  const std::scoped_lock lock(mutex_);
  if (entry->places > places_ || by_key_.contains(entry->key)) return;
  taken_ += entry->places;
  entries_.push_front(std::move(entry));
  by_key_.emplace(entries_.front()->key, entries_.begin());
  while (taken_ > places_) {
    taken_ -= entries_.back()->places;
    by_key_.erase(entries_.back()->key);
    entries_.pop_back();
  }
}

}  // namespace rackcast
