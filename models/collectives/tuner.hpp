#pragma once

#include <optional>

#include "models/collectives/collective.hpp"
#include "models/collectives/group_shape.hpp"
#include "models/collectives/parameters.hpp"
#include "models/compute/parameters.hpp"

namespace rackcast {

struct Call {
  Operation operation = Operation::all_reduce;
  Bytes size;  // the whole buffer, as nccl-tests counts it
  Tuning tuning;
  double remote_share = 1;  // of an all-to-all's bytes for other domains that really cross, when copies are sent once
};

// What an algorithm sends for each byte of its volume. Inefficiency counts as extra bytes.
struct Pattern {
  double local = 0;    // by each rank within its domain; in an all-to-all, to each peer
  double network = 0;  // by each domain to each neighbour; in an all-to-all, by each rank to each peer
  double flows = 1;    // into which a byte of volume is split, for fair sharing

  friend bool operator==(const Pattern&, const Pattern&) = default;
};

struct CallMethod {
  Algorithm algorithm = Algorithm::ring;
  Protocol protocol = Protocol::simple;
  Pattern pattern;
  Bytes volume;
  Seconds latency;       // which nothing hides
  Seconds at_endpoints;  // what the GPUs and host threads need for the bytes, however fast the links
  Seconds steps;         // latency of a ring's steps, which its bytes hide once they take longer
  double sharpness = 1;  // of that hiding
  Seconds estimate;  // with the group's own links to itself and a non-blocking fabric: never above the simulated time

  // The whole call, where the links take `on_links` to carry its volume.
  Seconds time(Seconds on_links) const;
};

// Chooses as NCCL does: the least latency + bytes / bandwidth among the algorithms and protocols that the hardware
// allows, blind to other traffic. The constants are fitted, since NCCL's own only rank the options.
class Tuner {
 public:
  Tuner(const Cluster& cluster, const Profile& profile);

  // Throws InputError where the call forces what NCCL would not allow.
  CallMethod choose(const GroupShape& shape, const Call& call) const;
  // The same for two ranks or more, but empty where NCCL would not allow it.
  std::optional<CallMethod> best_allowed(const GroupShape& shape, const Call& call) const;

 private:
  // Null where it is allowed, else what it needs.
  const char* objection(const GroupShape& shape, Operation operation, Algorithm algorithm) const;
  const char* objection(const GroupShape& shape, Algorithm algorithm, Protocol protocol) const;
  [[noreturn]] void refuse_tuning(const GroupShape& shape, const Call& call) const;
  bool reduces_in_switch(const GroupShape& shape) const;
  Pattern pattern(const GroupShape& shape, const Call& call, Algorithm algorithm) const;
  Seconds host_step(Protocol protocol) const;
  Seconds local_hop(const GroupShape& shape, Protocol protocol) const;
  Seconds network_hop(const GroupShape& shape, Protocol protocol) const;
  Seconds start(Algorithm algorithm, Protocol protocol) const;
  Seconds path(const GroupShape& shape, Operation operation, Algorithm algorithm, Protocol protocol) const;
  Seconds tree_time(const GroupShape& shape, Bytes size, Algorithm algorithm) const;
  Seconds fill(const GroupShape& shape, const Call& call, const CallMethod& method, Seconds busy) const;
  Seconds between_sites(const GroupShape& shape, Operation operation, Algorithm algorithm) const;
  Seconds within_window(const GroupShape& shape, const Call& call, const CallMethod& method) const;
  CallMethod method(const GroupShape& shape, const Call& call, Algorithm algorithm, Protocol protocol) const;

  NcclParameters nccl_;
  NetworkParameters network_;
  GpuParameters gpu_;
  Technology technology_;
  DataRate nic_rate_;
  DataRate two_node_channel_, tree_channel_;
  bool switched_;
  bool nvls_;
  bool collnet_;
  bool ordered_network_;
  Sites sites_;
};

}  // namespace rackcast
