#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/random.hpp"
#include "topologies/fabrics/hardware.hpp"

namespace rackcast {

// One NIC of the hardware.
struct NicPlace {
  const Hardware::Group* group = nullptr;
  int node = 0;  // within the group
  int nic = 0;
};

// What tells one connection from another in a hash: a job's two GPUs, and which of the receiver's NICs it uses.
constexpr std::uint64_t connection_name(int from, int to, int lane) { return mix(mix(from, to), lane); }

// Each member of a circle sends `bytes` to the one `distance` places on.
struct Shift {
  std::size_t distance = 1;
  double bytes = 0;
};

// Lays bytes on the hardware's links and adds them up into a demand. It knows of no job: GPUs and nodes are counted
// within their group. A connection always takes the same path under one `hash_seed`.
class Router {
 public:
  Router(const Hardware& hardware, std::uint64_t hash_seed);

  // Within one scale-up domain, as Interior's calls of these names.
  void send(const Hardware::Group& group, int from, int to, double bytes) {
    group.interior.send(sheet_, from, to, bytes);
    if (listing()) list_between_gpus(group, from, to, bytes);
  }
  void pass_to_nic(const Hardware::Group& group, int from, int to, double bytes);
  void circulate(const Hardware::Group& group, std::span<const int> gpus, double bytes);
  void exchange(const Hardware::Group& group, std::span<const int> gpus, double bytes);

  // Over `connections` connections, which hash apart from those with another `name`.
  void cross_fabric(const NicPlace& from, const NicPlace& to, double bytes, int connections, std::uint64_t name);
  // Many shifts among the NICs of `members`, which are of different nodes of one group, as `cross_fabric` would lay
  // them. Each shift's bytes are a power of two times the last's, which are the fewest. The demand has `circles` such.
  struct Member {
    NicPlace nic;
    int gpu = 0, lane = 0;  // as `connection_name` takes them
  };
  void shift(std::span<const Member> members, std::span<const Shift> shifts, int connections, std::size_t circles);
  // Traffic too dense to list: what each NIC both sends and receives, and then what passes between their leaves.
  void load_nic(const NicPlace& place, double bytes);
  void exchange(const Hardware::Group& group, LeafExchange exchange, std::uint64_t name);

  // What was added since the last call, times `scale`.
  Demand take(double scale);
  // From now on, each flow goes by itself into `flows`, times `scale`, and nothing is added up.
  void list_into(std::vector<Flow>& flows, double scale);
  bool listing() const { return listed_ != nullptr; }

 private:
  void route_pending();
  void list_between_gpus(const Hardware::Group& group, int from, int to, double bytes);
  void list_between_nics(const NicPlace& from, const NicPlace& to, const LeafFlow& flow);

  const Hardware& hardware_;
  std::uint64_t hash_seed_;
  bool hashed_, pinned_;
  LoadSheet sheet_;
  const SwitchFabric* fabric_ = nullptr;  // once a flow has needed it
  std::vector<LeafFlow> pending_;
  std::vector<Flow>* listed_ = nullptr;
  double listed_scale_ = 1;
};

}  // namespace rackcast
