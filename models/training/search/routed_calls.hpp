#pragma once

#include <array>
#include <vector>

#include "models/training/search/route_book.hpp"
#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// How long a step's calls take on their own routes under one hash, each with the links to itself. It is quickest when
// asked stage by stage.
class RoutedCalls {
 public:
  struct Timed {
    Seconds time;
    double slowdown = 0;  // of the kernels beside it
  };

  struct PassTime {
    Seconds all;
    Seconds dragged;  // the kernels that a further call would slow: those that outlast their own collective
  };

  // Both must outlive it.
  RoutedCalls(const StepModel& step, const RouteBook& routes) : step_(step), routes_(routes) {}

  void use_hash(std::uint64_t hash_seed);
  Timed collective(int stage, const Exchange& exchange);
  Seconds send(int stage, Heading heading);
  // With kernels that take `stretch` times as long as a mean GPU's.
  PassTime pass(int stage, const Work& work, double stretch);

 private:
  // One call, as it was last timed.
  struct Known {
    int lane = 0;  // an axis, or after those a heading
    Call call;
    const StageRoutes* routes = nullptr;
    const GroupShape* shape = nullptr;
    CallMethod method;
    const std::vector<Seconds>* times_a_byte = nullptr;
    Seconds time_a_byte{-1};
    Timed timed;
  };

  Timed time(int stage, int lane, const Call& call);

  const StepModel& step_;
  const RouteBook& routes_;
  std::uint64_t hash_seed_ = 0;
  std::vector<Known> known_;
};

}  // namespace rackcast::training
