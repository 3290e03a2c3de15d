#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topologies/allocation/network.hpp"

namespace rackcast {

// When a sender hands its data to the GPU on the receiver's rail: as NCCL's PXN does, or only between separate planes.
enum class Relay { usual, where_needed };

// Routes bytes between GPUs and adds them up into a demand. A connection always takes the same path under one
// `hash_seed`, whichever demand it is part of.
class Traffic {
 public:
  Traffic(const Network& network, std::uint64_t hash_seed);

  const Network& network() const { return network_; }

  // Over `connections` separately routed connections on each NIC.
  void send(int from, int to, double bytes, int connections = 1, Relay relay = Relay::usual);
  // Rings through `gpus` of one scale-up domain, in which each sends `bytes`.
  void circulate(std::span<const int> gpus, double bytes) { network_.interior().circulate(sheet_, gpus, bytes); }
  // Each of ascending `gpus` sends `local_bytes` to every other in its domain, and `remote_bytes` to the rest.
  void exchange(std::span<const int> gpus, double local_bytes, double remote_bytes);

  // What was added since the last call, times `scale`.
  Demand take(double scale);

 private:
  void cross_fabric(int from_node, int from_nic, int to_node, int to_nic, double bytes, int connections,
                    std::uint64_t connection);
  void relay_to_rails(std::span<const int> domain, const std::vector<int>& everywhere, double bytes);
  void exchange_by_flow(std::span<const int> gpus, double bytes);
  void exchange_in_bulk(std::span<const int> gpus, double bytes);

  const Network& network_;
  std::uint64_t hash_seed_;
  bool hashed_;
  LoadSheet sheet_;
  std::vector<LeafFlow> flows_;
};

}  // namespace rackcast
