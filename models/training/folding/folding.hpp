#pragma once

#include <array>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// Which ranks are simulated as one unit: a whole stage, one replica's ranks in a stage, or each rank by itself. A
// sketch folds as `stage` does, but leaves out what sends and the layers' collectives lose to other traffic. A
// `neighbour` folds so too, but has every replica send at once, since other jobs meet them all.
enum class FoldLevel { sketch, neighbour, stage, replica, rank };

// The units of a step, and the communicators between them. A collective keeps the summed demand of every group that its
// units stand for. Pipeline sends do not, since replicas drift apart: a folded stage sends as its slowest replica does,
// on what the others leave of each link on average.
class Folding {
 public:
  Folding(const StepModel& step, FoldLevel level, std::uint64_t hash_seed);

  struct Communicator {
    CommunicatorId id = 0;
    std::vector<int> units;
    Group first_group;
  };

  FoldLevel level() const { return level_; }
  bool folds_replicas() const { return level_ <= FoldLevel::stage; }
  int units() const { return units_per_stage_ * step_.plan().pipeline; }
  int stage_of(int unit) const { return unit / units_per_stage_; }
  // The unit that holds the same replica's next or previous stage.
  int neighbour(int unit, Heading heading) const;
  int replica_of(int unit) const { return unit * unit_ranks_ / replica_ranks_; }
  double speed(int unit) const;

  // Its index in `communicators`.
  int communicator(int unit, Axis axis);
  const std::vector<Communicator>& communicators() const { return communicators_; }
  const Transfer& send(int unit, Heading heading) const { return sends_[2 * unit + static_cast<int>(heading)]; }
  Transfers& transfers() { return transfers_; }

  // The most that other replicas' sends take of a link that the simulated replica uses; 0 unless stages are folded.
  double replicas_load() const { return replicas_load_; }
  // How much longer the step would be, as a share, if every replica's sends always collided.
  double collision_stake() const { return collision_stake_; }

 private:
  bool sends_on(int stage, Heading heading) const;
  double sends_a_step(int stage, Heading heading) const;
  int next_stage(int stage, Heading heading) const;
  // The GPU that a rank stands on, among those of its stage's kind.
  int place_of(int rank) const;
  Send send_of(int rank, Heading heading) const;
  Transfer make_sends(int first_rank, int ranks, Heading heading);
  Seconds add_replica_sends(std::vector<Traffic>& by_kind, int replica, double steps_per_s,
                            std::vector<double>& load) const;
  void open_axis(int stage, Axis axis);
  // Of the first `ranks` ranks of each unit.
  void open_sends(int ranks);
  void open_slowest_replica(std::uint64_t hash_seed);
  void find_speeds();

  const StepModel& step_;
  FoldLevel level_;
  int stage_ranks_, replica_ranks_, unit_ranks_, units_per_stage_;
  Transfers transfers_;
  std::vector<Communicator> communicators_;
  std::vector<std::array<int, axis_count>> communicator_of_;
  std::vector<Transfer> sends_;
  std::vector<double> speeds_;
  double replicas_load_ = 0;
  double collision_stake_ = 0;
};

}  // namespace rackcast::training
