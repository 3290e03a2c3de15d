#pragma once

#include <functional>
#include <memory>

#include "sim/network_model.hpp"

namespace rackcast {

class PauseLog;

struct QueuedLink {
  DataRate capacity;  // zero for a link with no queue, such as NVLink, which is shared by rates
  double cables = 1;  // a bundle that routing loads evenly is one link
  // The switches that it joins, where a flow may branch. Links without them are crossed one after another.
  int from = -1, to = -1;
};

// A fabric that pauses.
struct QueueSettings {
  std::function<QueuedLink(LinkId)> link;
  Bytes pause_threshold;  // of one cable
  Seconds cable_latency, switch_latency;
  Bytes usual_window;  // for a demand that states none
  PauseLog* log = nullptr;
  std::function<void()> checkpoint;  // called often; it throws to cancel
  // Beyond these a run throws InputError: the links on all the paths of a demand, and the times that bytes are moved.
  double most_hops = 2e6;
  double most_moves = 2e9;

  Seconds one_way(int links) const { return cable_latency * links + switch_latency * (links - 1); }
};

// Links have queues and pause one another, as docs/queues.md describes. As on rates, a transfer's time leaves out the
// latency of its path. Demands that cross the fabric must list their flows.
std::unique_ptr<NetworkModel> make_queues_model(Clock& clock, QueueSettings settings);

}  // namespace rackcast
