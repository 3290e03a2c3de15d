#pragma once

#include <memory>
#include <string>

#include "models/queue/job_mix.hpp"
#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

struct Scenario;

// A workload of any other kind, in a scenario that holds little else. Null for none.
using JobWorkload = std::shared_ptr<const Scenario>;

struct ListedJob {
  Seconds submit;
  int gpus = 0;
  std::optional<Seconds> duration, limit;
  std::optional<double> steps, tokens;
  std::string group;
  JobWorkload workload;
};

// What some of the jobs that have only a duration were doing.
struct WorkClass {
  std::string name;
  JobWorkload workload;
  double share = 1;
  int from_gpus = 1;
  std::optional<int> to_gpus;
  std::string group;
};

struct QueueWorkload {
  enum class Source { list, file, mix };
  Source source = Source::list;
  std::vector<ListedJob> list;
  std::string file;
  JobMix mix;
  std::string mix_name;

  QueueRules rules;
  std::vector<WorkClass> work;
  std::optional<Cluster> recorded_on;  // its node and its fabric
  double demand = 1;
  bool failures = false;
  bool load_curve = true;
};

void declare_queue(Keys& keys, QueueWorkload& queue, const Scenario& scenario);

}  // namespace rackcast
