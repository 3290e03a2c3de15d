#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/profile.hpp"
#include "models/simulation_options.hpp"
#include "sim/surroundings.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

class Allocation;
class Transfers;
struct Task;

enum class Operation { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, send_recv, permutation };
// `collnet` reduces in the network's switches (SHARP); `direct` is point-to-point sends.
enum class Algorithm { ring, tree, nvls, nvls_tree, collnet, pat, direct };
enum class Protocol { ll, ll128, simple };

std::string_view operation_name(Operation operation);
std::string_view algorithm_name(Algorithm algorithm);
std::string_view protocol_name(Protocol protocol);
// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Operation operation, int ranks);

// What the user forces; NCCL's way of choosing fills in the rest.
struct Tuning {
  std::optional<Algorithm> algorithm;
  std::optional<Protocol> protocol;
};

// One operation over a range of sizes, as nccl-tests runs it.
struct CollectiveJob {
  Operation operation = Operation::all_reduce;
  std::vector<Bytes> sizes;  // the whole buffer
  int gpus = 0;              // the job takes the nodes that hold this many
  int ranks_per_node = 0;
  Tuning tuning;
};

struct CollectivePoint {
  Bytes size;
  Seconds time;              // under hashed routing, the median over several hashes
  Seconds fastest, slowest;  // over those hashes
  Algorithm algorithm = Algorithm::ring;
  Protocol protocol = Protocol::simple;
  DataRate bus_rate;
};

struct CollectiveResult {
  int ranks = 0;
  int nodes = 0;
  std::vector<CollectivePoint> points;
  DataRate peak_bus_rate;       // for very large buffers
  Bytes saturation_size;        // the smallest power of two that reaches 90% of it
  std::vector<TierLoad> tiers;  // at the largest size; only tiers that carry traffic
  std::vector<std::string> warnings;
};

CollectiveResult simulate_collective(const CollectiveJob& job, const Cluster& cluster, const Profile& profile,
                                     const SimulationOptions& options);
// Each size starts when the neighbours do. The peak rate and the size that reaches it are of the job alone.
CollectiveResult simulate_collective(const CollectiveJob& job, const Allocation& allocation, const Profile& profile,
                                     const SimulationOptions& options, const Surroundings& others = {});

// The job's ranks as a communicator of `transfers`. `seed` draws a permutation.
int open_collective(Transfers& transfers, const CollectiveJob& job, std::uint64_t seed);

// One call of `size`, under the first hash of `seed`, as a task that `simulation` can start any number of times.
Task add_collective(Simulation& simulation, const CollectiveJob& job, Bytes size, const Allocation& allocation,
                    const Profile& profile, std::uint64_t seed);

}  // namespace rackcast
