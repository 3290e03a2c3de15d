#pragma once

#include <optional>

#include "sim/quantity.hpp"

namespace rackcast {

// Mean time between the job-stopping failures of one part. The defaults share out the 419 interruptions of Llama 3's
// 54 days among the parts of 2,048 nodes on a three-tier fat tree (docs/reliability.md).
struct ComponentMtbf {
  Seconds gpu = days(4020);
  Seconds host = days(1070);
  Seconds nic = days(126000);
  Seconds transceiver = days(157000);
  Seconds network_switch = days(59700);
  Seconds software = days(16400);  // for each GPU's process
};

struct ReliabilitySettings {
  std::optional<Seconds> node_mtbf;  // replaces every component's
  ComponentMtbf mtbf;
  Seconds detection_time = minutes(5);
  Seconds launch_time = minutes(5);
  std::optional<Seconds> restart_time;         // replaces detection, launch and loading
  std::optional<Seconds> checkpoint_time;      // blocking; none: from the state's size and the storage
  std::optional<Seconds> checkpoint_interval;  // of useful work; none: the best
  bool asynchronous_checkpoints = false;
  std::optional<int> spare_nodes;  // none: a replacement is always at hand
  Seconds repair_time = hours(24);
  bool stated = false;  // by the scenario
};

}  // namespace rackcast
