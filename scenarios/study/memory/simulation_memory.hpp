#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "scenarios/study/result.hpp"

namespace rackcast {

// Simulations that have been run, for a caller that asks many like questions. A scenario that differs from an earlier
// one only in its name or its prices is not simulated again, since no plan is chosen by a price. It may be used from
// several threads at once. A file that a scenario names is known by its content, which must hold still during a call.
class SimulationMemory {
 public:
  // A plain simulation takes one place. One with a timeline, or of a long scenario, takes several.
  explicit SimulationMemory(std::size_t places = 512) : places_(places) {}

  // Gives a result without its economics, or throws InputError.
  using Simulate = std::function<Result(const Scenario&)>;

  // What `simulate` gives or throws for this scenario. The least recently used simulations make room for it.
  Result recall(const Scenario& scenario, const EvaluateOptions& options, const Simulate& simulate);

 private:
  struct Entry;
  using Entries = std::list<std::shared_ptr<const Entry>>;

  std::shared_ptr<const Entry> find(const std::string& key);
  void keep(std::shared_ptr<const Entry> entry);

  std::size_t places_;
  std::mutex mutex_;
  std::size_t taken_ = 0;
  Entries entries_;  // the most recently used first
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
};

}  // namespace rackcast
