#pragma once

#include <map>
#include <mutex>
#include <string>

#include "scenarios/keys/json.hpp"
#include "sim/error.hpp"

namespace rackcast {

// What the shards of a job array have worked out, as JSON by key, so that the run which merges them need not. Any
// thread may use it.
class Findings {
 public:
  // Null where there is none.
  Json find(const std::string& key) const;
  void keep(const std::string& key, const Json& finding);
  // As one object.
  Json all() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> texts_;
};

// These read back exactly, even a number that is not finite.
Json exact_json(double number);
double exact_number(const Json& json);
Json fault_json(const Fault& fault);
Fault fault_from(const Json& json);

}  // namespace rackcast
