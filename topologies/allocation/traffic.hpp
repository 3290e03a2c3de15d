#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "topologies/allocation/allocation.hpp"

namespace rackcast {

// When a sender hands its data to the GPU on the receiver's rail: as NCCL's PXN does, or only between separate planes.
enum class Relay { usual, where_needed };

// Routes bytes between a job's GPUs and adds them up into a demand on the hardware's links. A connection always takes
// the same path under one `hash_seed`, whichever demand it is part of.
class Traffic {
 public:
  Traffic(const Allocation& allocation, std::uint64_t hash_seed);

  const Allocation& allocation() const { return allocation_; }

  // Over `connections` separately routed connections on each NIC.
  void send(int from, int to, Bytes size, int connections = 1, Relay relay = Relay::usual);
  // The same in a ring or a tree, whose own hops take the data on to GPU `exit`, and bring it from GPU `entry`. Those
  // two use the same NICs as `from` and `to`, and lie no further from them.
  void send_on(int from, int exit, int entry, int to, Bytes size, int connections, Relay relay = Relay::usual);
  // To GPU `to` of another allocation of the same hardware, whose nodes may be of another kind.
  void send_to(const Allocation& other, int from, int to, Bytes size);
  // Among `gpus` of different domains, each of the `shifts`, whose bytes halve or stay the same from one to the next.
  // The demand has `circles` such groups in all.
  void shift(std::span<const int> gpus, std::span<const Shift> shifts, int connections, std::size_t circles);
  // Rings through `gpus` of one scale-up domain, in which each sends `size`.
  void circulate(std::span<const int> gpus, Bytes size);
  // Each of ascending `gpus` sends `local` to every other in its domain, and `remote` to the rest.
  void exchange(std::span<const int> gpus, Bytes local, Bytes remote);

  // What was added since the last call, times `scale`: only the sums on the links.
  Demand take(double scale) { return router_.take(scale); }
  // The same for what `add` adds, but the demand can also list its flows. It does so by calling `add` again, so the
  // allocation and whatever `add` refers to must outlive it.
  template <class Add>
  Demand demand_of(const Add& add, double scale) {
    add(*this);
    Demand demand = take(scale);
    demand.list_flows = [&allocation = allocation_, seed = hash_seed_, add, scale] {
      return Traffic(allocation, seed).flows_of(add, scale);
    };
    return demand;
  }

 private:
  std::vector<Flow> flows_of(const std::function<void(Traffic&)>& add, double scale);
  void send_within(int from, int to, double bytes);
  enum class Way { out, in };
  // What lies inside the node between a GPU of `owner` and its NICs.
  void reach_nics(const Allocation& owner, int gpu, Way way, double bytes);
  void relay_to_rails(std::span<const int> domain, const std::vector<int>& everywhere, double bytes);
  void exchange_by_flow(std::span<const int> gpus, double bytes);
  void exchange_in_bulk(std::span<const int> gpus, double bytes);

  const Allocation& allocation_;
  std::uint64_t hash_seed_;
  Router router_;
  std::vector<int> placed_;  // scratch
};

}  // namespace rackcast
