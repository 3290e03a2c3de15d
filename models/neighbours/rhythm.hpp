#pragma once

#include <span>
#include <vector>

#include "sim/graph_run.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {

// A transfer's time on the links, counted from the start of its job's step.
struct Burst {
  Seconds start, end;
  Bytes bytes;  // of one flow
};

// The bursts of one demand, which repeat for ever. Its times are those of its job with the fabric to itself.
class Pulse {
 public:
  // Bursts that overlap are put one after another.
  Pulse(Demand demand, std::vector<Burst> bursts, Seconds period);

  // The next bursts as one transfer, with the pauses between them saved up for its end.
  struct Beat {
    Seconds wait;  // until the first of them
    Bytes bytes;
    Seconds rest;
    Seconds next;  // where the following beat is looked for
  };
  // Those that are under way at `from`, or else the next one, and all that start within `grain` of it.
  Beat beat(Seconds from, Seconds grain) const;

  const Demand& demand() const { return demand_; }
  void belong_to(int neighbour) { demand_.neighbour = neighbour; }
  Seconds period() const { return period_; }
  // Of one flow, over a period.
  DataRate mean_rate() const { return before_.back().bytes / period_; }

 private:
  struct Sent {
    Bytes bytes;
    Seconds busy;
  };
  struct Place {
    double periods = 0;
    std::size_t burst = 0;  // the first that has not ended
  };

  Place place_of(Seconds time) const;
  Sent sent_before(Place place) const;

  Demand demand_;
  std::vector<Burst> bursts_;
  std::vector<Sent> before_;  // each burst, and the period's end
  Seconds period_;
};

// All that other jobs can feel of a job: a pulse for each of its demands that leaves a leaf switch.
using Rhythm = std::vector<Pulse>;

// Whether a link joins two switches. Any other belongs to one node, and so to one job.
bool between_switches(const Links& links, LinkId link);
bool leaves_a_leaf(const Links& links, const Demand& demand);

// The graph's transfers as they ran, by demand.
std::vector<std::vector<Burst>> bursts_of(const TaskGraph& graph, const Execution& execution);
Rhythm rhythm_of(const Links& links, std::span<const Demand> demands, std::vector<std::vector<Burst>> bursts,
                 Seconds period);

}  // namespace rackcast
