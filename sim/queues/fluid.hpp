#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/queues/route.hpp"

namespace rackcast {

// Moves transfers through queues, a step at a time. It knows no clock.
//
// A and B send to C at full rate, each over its own uplink, and V shares A's uplink on its way to D. C's link serves
// half of what arrives, so the switch comes to hold the threshold from each uplink, and pauses both for half the time.
// The uplink serves in order, so V gets through only as fast as A does, though D's link is idle.
//
// Within a step, bytes cross every link that has room. A path's latency delays what comes back instead: the pauses, and
// the receiver's leave to send more. The two are the same but for a shift in time.
class Fluid {
 public:
  static constexpr Time step_time{1000};
  using Id = std::uint32_t;

  explicit Fluid(const QueueSettings& settings);
  Fluid(const Fluid&) = delete;
  Fluid& operator=(const Fluid&) = delete;
  ~Fluid();

  // Of `bytes` a flow, `arrived` have already. It was there for `first_share` of the next step.
  void add(Id id, const QueuedRoute& route, double bytes, double arrived, double first_share, bool own);
  // Returns the transfers whose last byte arrived, and forgets them. Throws InputError where pauses deadlock.
  std::vector<Id> step();

  // In bytes a flow: what the transfer's slowest flow has delivered, and what its flows have sent on average.
  double arrived(Id id) const;
  double sent(Id id) const;
  bool holds_bytes() const { return waiting_ > 0; }
  // Since the last call.
  struct Harm {
    std::vector<Id> paused;      // the job's own transfers that met a pause
    std::map<Id, double> blame;  // how much each transfer stood in the queues from which those pauses spread
  };
  Harm take_harm();
  // The work done since the last call.
  double take_moves();

 private:
  struct Link;
  struct Sender;
  struct Transfer;
  struct Hop {
    double arriving = 0;  // in this step
    double share = 1;
    Link* link = nullptr;
    Sender* sender = nullptr;
    bool last = false;
  };
  struct Entry {
    Hop* hop;
    double bytes;
  };
  // What reached a link in one step.
  struct Batch {
    std::vector<Entry> entries;
    double load = 0;
    double left = 1;  // the share not yet served
  };

  Link& link_at(LinkId id);
  void send(Link& nic);
  void serve(Link& link);
  void pass_on(Hop& hop, double bytes);
  void signal_pauses();
  void trace_pauses();
  std::vector<Id> acknowledge();
  void remove(Transfer& transfer);

  const QueueSettings& settings_;
  std::int64_t pause_delay_;  // in steps
  std::unordered_map<LinkId, std::unique_ptr<Link>> links_;
  std::vector<Link*> order_;  // upstream first
  bool ordered_ = true;
  std::map<Id, std::unique_ptr<Transfer>> transfers_;
  std::deque<std::pair<std::int64_t, Link*>> signals_;  // each stops or frees its link at that step
  std::vector<Batch> spare_;
  std::vector<Sender*> hungry_;
  Harm harm_;
  std::int64_t steps_ = 0, last_move_ = 0, longest_wait_ = 0;
  std::int64_t waiting_ = 0;  // entries in queues, and hops with bytes arriving
  double moves_ = 0;
};

}  // namespace rackcast
