#pragma once

#include <functional>
#include <memory>

namespace rackcast {

class Clock;
class NetworkModel;
class Simulation;

// What a job runs among. By default it has the links to itself, and they are shared by rates.
struct Surroundings {
  std::function<std::unique_ptr<NetworkModel>(Clock&)> network;
  // Starts other jobs' work, which may go on for ever. A search calls it once for each of its simulations.
  std::function<void(Simulation&)> neighbours;

  // Whether a lone transfer's time follows from its demand, with no events.
  bool quiet() const { return !network && !neighbours; }
};

}  // namespace rackcast
