#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "models/neighbours/rhythm.hpp"
#include "models/profile.hpp"
#include "models/simulation_options.hpp"
#include "sim/simulation.hpp"
#include "topologies/allocation/allocation.hpp"

namespace rackcast {

struct Neighbour {
  std::shared_ptr<const Allocation> nodes;  // which its demands refer to
  Rhythm rhythm;
};

// One of `count` moments at which a job may begin. Between them, each neighbour is met once in every `count`-th of its
// step, and the neighbours in no common order.
struct Moment {
  int index = 0, count = 1;
};

// A job's nodes, and the jobs that run all the while on others of the same hardware. It never changes, and must
// outlive the simulations that it joins.
class Neighbourhood {
 public:
  Neighbourhood(std::shared_ptr<const Allocation> nodes, std::vector<Neighbour> neighbours, std::uint64_t seed);

  const std::shared_ptr<const Allocation>& nodes() const { return nodes_; }
  // The same neighbours, around other nodes of the job's.
  Neighbourhood around(std::shared_ptr<const Allocation> nodes) const {
    Neighbourhood moved = *this;
    moved.nodes_ = std::move(nodes);
    return moved;
  }

  // Whether a neighbour uses any of its links.
  bool meets(const Demand& demand) const;
  // The share of a link that the neighbours ask for, over their steps. Above 1 they hold one another up.
  double load(LinkId link) const { return loads_.empty() ? 0 : loads_[link]; }
  // Fills in each tier's `others`, over the links of the demands that `moved` anything.
  void add_loads(std::vector<TierLoad>& tiers, std::span<const Demand> demands, std::span<const Bytes> moved) const;

  // Adds the neighbours' demands to a simulation, in their order, and returns the first.
  DemandId join(Simulation& simulation) const;
  // Starts their traffic, in as much detail as a job that takes about `horizon` can tell. It goes on until the function
  // that is returned is called; transfers that have begun by then still end.
  std::function<void()> start(Simulation& simulation, DemandId first, Moment moment, Seconds horizon) const;
  // Both, for any simulation that is made with these.
  Surroundings surroundings(Surroundings quiet, Moment moment, Seconds horizon) const;

 private:
  std::shared_ptr<const Allocation> nodes_;
  std::vector<Neighbour> neighbours_;
  std::uint64_t seed_;
  int pulses_ = 0;
  std::vector<float> loads_;  // by link; empty where no neighbour leaves its leaves
};

// The nodes that `options` give a job, or else all of `cluster`.
std::shared_ptr<const Allocation> nodes_for(const Cluster& cluster, const Profile& profile,
                                            const SimulationOptions& options);
// Null unless `options` have neighbours that use a link of one of the demands.
const Neighbourhood* neighbours_met(const SimulationOptions& options, std::span<const Demand> demands);

}  // namespace rackcast
