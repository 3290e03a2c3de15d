#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/demand.hpp"
#include "sim/link_watch.hpp"

namespace rackcast {

// Max-min fair sharing of links among flows. With n[d] running transfers of demand d, each of whose flows has rate
// x[d],
//
//   for every link l:  sum over d of  n[d] * x[d] * seconds_per_byte[d][l]  <=  1.
//
// All rates rise together; when a link fills, the demands on it keep their rate and the rest go on. For example, one
// transfer each of three demands runs on two links:
//
//                      flows of A   of B   of C
//   link 1, 12 GB/s         2         1      -
//   link 2, 10 GB/s         -         1      1
//
//   Round 1. Link 1 would fill at 12 / (2 + 1) = 4 GB/s a flow, and link 2 at 10 / (1 + 1) = 5. The lower level
//            comes first, so A and B settle at 4.
//   Round 2. B leaves 10 - 4 = 6 GB/s of link 2, and only C still rises there. C settles at 6.
//
// In `fill`, a link's level is its `free` share over its `rising` load. Three things spare most of that work:
//
//   - A change is solved only for the running demands that it reaches through common links. Had B not been running,
//     starting C would not have touched A.
//   - Rates are remembered by the set of running transfers, since a step meets the same sets again and again.
//   - A large hashed fabric has many distinct links of which few ever bind, so there a link is admitted to the problem
//     only once a solution overfills it. A LinkWatch finds those.
class RateSharing {
 public:
  // The demands must outlive it.
  explicit RateSharing(std::span<const Demand* const> demands);
  explicit RateSharing(std::span<const Demand> demands) : RateSharing(addresses_of(demands)) {}

  // Takes over transfers that already run. Their rate is solved for when a change next touches them.
  void resume(DemandId demand, int transfers);
  // Starts (+1) or ends (-1) one transfer. Solves again for the demands that it touches, directly or through others,
  // and returns those. The span holds until the next call.
  std::span<const DemandId> change(DemandId demand, int transfers);
  // Of one flow of a running transfer.
  DataRate rate(DemandId demand) const { return {users_[demand].rate}; }
  // Whether every link could carry `moved` bytes a flow of each demand within `time`.
  bool carries(std::span<const Bytes> moved, Seconds time);
  // How much work it has been to find overfilled links.
  std::int64_t link_visits() const { return watch_ ? watch_->visits() : 0; }

 private:
  struct Use {
    int filling;
    double seconds_per_byte;
  };
  // A set of demands is its words that are not empty.
  struct DemandWord {
    int word = 0;
    std::uint64_t members = 0;
  };
  struct User {
    std::vector<Use> uses;               // of the admitted constraints
    std::vector<DemandWord> neighbours;  // the demands with a constraint in common
    double tightest = 0;
    int running = 0;
    double rate = 0;
    float fitted = 0;  // `rate` times `running`, when the rates last fitted every link
  };
  struct Filling {
    double free = 1;
    double rising = 0;  // the load of demands whose rate is not settled yet
    int unsettled = 0;
    int constraint = 0;
  };

  // Returns the constraint with each demand's largest load, or -1.
  std::vector<int> find_tightest();
  void find_neighbours();
  void solve();
  void find_touched(DemandId changed);
  void fill();
  void admit(int index);
  bool admit_overfilled();

  std::vector<Constraint> constraints_;
  std::vector<std::pair<DemandId, const CountedLoads*>> counted_;
  std::vector<User> users_;
  std::vector<DemandId> touched_;
  std::vector<std::uint64_t> unreached_;  // a bit for each demand; between searches, those that run
  std::vector<bool> admitted_;            // by constraint
  std::vector<Filling> fillings_;         // of the admitted constraints
  std::vector<int> open_;
  std::optional<LinkWatch> watch_;  // none where all are admitted
  std::vector<LinkWatch::Usage> usages_;
  std::unordered_map<std::uint64_t, std::size_t> solved_;  // a set of running transfers, to its place in known_rates_
  std::vector<double> known_rates_;
};

}  // namespace rackcast
