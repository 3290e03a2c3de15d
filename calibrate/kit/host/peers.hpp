#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/connection.hpp"

namespace rackcast::kit {

/// The job's ranks, in step with one another over the connections from `meet`, without MPI or NCCL.
///
/// A rank that loses a peer may be blocked inside NCCL for ever, so a thread keeps watch: for a peer that leaves,
/// fails or falls silent, and for this rank making no progress.
class Peers {
 public:
  struct Watch {
    double silence_s = 0;
    /// The longest that this rank may work between two exchanges.
    double stall_s = 0;
    /// Called once, from the watching thread, after the others have been told.
    std::function<void(const std::string& reason)> on_failure;
  };

  Peers(int rank, int ranks, std::vector<Connection> connections, Watch watch);
  ~Peers();

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

  /// Every rank gives a value and gets them all, by rank. Throws once the job has failed.
  std::vector<std::string> exchange(const std::string& value);
  std::vector<double> exchange(double value);
  void barrier() { exchange(std::string()); }

  /// Names the work that a stall would be blamed on.
  void set_activity(const std::string& activity);
  /// Tells the others why this rank gives up.
  void give_up(const std::string& reason);
  /// Takes leave; without this or `give_up`, the others see a rank that was lost.
  void finish();

 private:
  class Switchboard;

  int rank_;
  int ranks_;
  std::unique_ptr<Switchboard> switchboard_;
};

}  // namespace rackcast::kit
