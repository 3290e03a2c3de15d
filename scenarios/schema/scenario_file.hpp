#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/schema/scenario.hpp"

namespace rackcast {

constexpr Bytes largest_scenario_file = mebibytes(16);
constexpr std::size_t most_sweep_points = 100'000;
constexpr std::size_t most_variants = 1'000;

// What the command line lays over every variant.
struct LoadOptions {
  std::vector<std::string> sets;  // "path.to.key=value"; the value is JSON, or else text
  std::optional<std::uint64_t> seed;
  std::string profile;  // a file; it replaces any `cluster.profile`
  SharedFiles files = system_files();
  std::shared_ptr<SimulationMemory> memory{};
};

struct SweepAxis {
  std::string key;                  // a dotted path
  std::vector<std::string> values;  // each as JSON
};

// One key with one value.
struct Setting {
  std::string key;
  std::string value;  // as JSON

  // For people: text without its quotes.
  std::string shown() const;
};

enum class DesignGoal { fastest, cheapest, cheapest_per_token };

struct DesignLimits {
  std::optional<double> budget_usd;  // capital when owned, the run's cost when rented
  std::optional<Seconds> deadline;
  std::optional<Watts> power;
  DesignGoal goal = DesignGoal::fastest;
};

// A file with its variants, sweep and design. Scenarios are read on demand, from any thread; each may throw InputError.
class ScenarioFile {
 public:
  // "-" is standard input.
  static ScenarioFile load(const std::string& path, const LoadOptions& options = {});
  // `path` is named in errors, and the files that the text names are looked for beside it.
  static ScenarioFile parse(std::string_view text, const std::string& path, const LoadOptions& options = {});

  const std::string& name() const;
  const std::string& path() const;
  const std::string& text() const;
  // In file order; a file without variants has one, which takes the file's name.
  const std::vector<std::string>& variant_names() const;
  bool has_variants() const;
  const std::vector<SweepAxis>& sweep() const;
  const DesignLimits& design() const;

  // The file as if it had no variants.
  Scenario base() const;
  Scenario variant(std::size_t index, const std::vector<Setting>& settings = {}) const;
  std::vector<Scenario> variants() const;

  // Where the file's own keys are.
  const Origin& origin() const;
  // Differs where the text or the options differ.
  std::uint64_t fingerprint() const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

// FNV-1a, which unlike std::hash is the same on every machine that runs a shard.
std::uint64_t hash_text(std::string_view text, std::uint64_t earlier = 0);

// Describes the keys that belong to a file and not to one scenario: `variants`, `sweep` and `design`.
void declare_study_keys(Keys& keys);

}  // namespace rackcast
