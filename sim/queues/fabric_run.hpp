#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sim/queues/fluid.hpp"

namespace rackcast {

// Runs the transfers on a fabric with queues. It takes steps only while their speeds are unknown. They are known, and
// time leaps to the next start or end, where the NICs can overfill no link, and where steps have shown that the same
// set of transfers settles at steady speeds.
class FabricRun {
 public:
  struct Load {
    const Demand* demand;  // only its queued links
    QueuedRoute route;
    double blame = 0;  // for the pauses that reached the job's own transfers
  };
  // Hears of a transfer's end, and whether it met a pause.
  using Ended = std::function<void(Fluid::Id, bool)>;

  FabricRun(Clock& clock, const QueueSettings& settings, Ended ended);
  // The load must outlive the run.
  void start(Fluid::Id id, DemandId demand, Load& load, Bytes bytes_per_flow);

 private:
  struct Running {
    DemandId demand = 0;
    Load* load = nullptr;
    double bytes = 0, arrived = 0;  // a flow
    double speed = 0;               // in a leap, bytes a flow and second
    bool paused = false;
    // While steps are watched: `arrived` and what was sent at the last mark, and the speed before that.
    double marked = 0, marked_sent = 0, earlier_speed = 0;
    double recent_blame = 0;
  };
  struct Settled {
    double speed = 0;
    double blame_rate = 0;
    bool paused = false;
  };
  using Steady = std::map<DemandId, Settled>;

  void reconsider(Event event);
  void wake(Event event);
  void wake_at(Time at);
  void leap();
  void catch_up();
  void take_step();
  void begin_steps();
  void mark(std::int64_t span);
  void watch();
  bool use_free_speeds();
  bool use_steady_speeds();
  void share_nics();
  void add_up_loads();
  std::vector<DemandId> running_set() const;
  void finish(const std::vector<Fluid::Id>& ended);

  Clock& clock_;
  const QueueSettings& settings_;
  Ended ended_;
  ListenerId reconsider_, wake_;
  std::uint32_t version_ = 0;  // of the one event that counts
  bool changed_ = false;
  std::map<Fluid::Id, Running> running_;
  Time since_;  // when `arrived` was last brought up to date

  std::optional<Fluid> fluid_;              // while it takes steps
  bool may_be_free_ = false;                // the running set has not been found to overfill a link
  std::int64_t span_ = 0, until_mark_ = 0;  // in steps
  std::map<std::vector<DemandId>, Steady> steady_;
  const Steady* leaping_by_ = nullptr;
  std::vector<double> busy_, asked_;  // scratch, by link
  double moves_ = 0, next_checkpoint_ = 0;
};

}  // namespace rackcast
