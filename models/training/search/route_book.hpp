#pragma once

#include <functional>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/memo.hpp"
#include "models/training/job_setup.hpp"

namespace rackcast::training {

// One communicator in each stage of a pipeline, as a sketch has them, and what their tightest links allow.
class StageRoutes {
 public:
  using Open = std::function<CommunicatorId(Transfers& transfers, int stage)>;

  // With one stage, it stands for all. The setup's nodes and tuner must outlive it.
  StageRoutes(const JobSetup& setup, int stages, Open open);

  const GroupShape& shape(int stage) const { return shapes_[place_of(stage)]; }
  int place_of(int stage) const { return shapes_.size() == 1 ? 0 : stage; }
  // By place: the time for a byte of each of the method's flows, with the links to themselves.
  const std::vector<Seconds>& times_a_byte(const CallMethod& method, std::uint64_t hash_seed) const;

 private:
  const JobSetup& setup_;
  Open open_;
  std::vector<GroupShape> shapes_;
  bool hashed_ = false;
  Memo<5, std::vector<Seconds>> times_;
};

// Most of a search's plans lay out their groups as some other does, so each layout is routed once. All its setups must
// be on the same nodes, and outlive it.
class RouteBook {
 public:
  const StageRoutes& of_axis(const JobSetup& setup, const Plan& plan, Axis axis) const;
  // The first replica's.
  const StageRoutes& of_sends(const JobSetup& setup, const Plan& plan, Heading heading) const;

 private:
  Memo<5, StageRoutes> axes_, sends_;
};

}  // namespace rackcast::training
