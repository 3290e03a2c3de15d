#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topologies/fabrics/hardware.hpp"

namespace rackcast {

// One NIC of the hardware.
struct NicPlace {
  const Hardware::Group* group = nullptr;
  int node = 0;  // within the group
  int nic = 0;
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
  // Traffic too dense to list: what each NIC both sends and receives, and then what passes between their leaves.
  void load_nic(const NicPlace& place, double bytes);
  void exchange(const Hardware::Group& group, LeafExchange exchange, std::uint64_t name);

  // What was added since the last call, times `scale`.
  Demand take(double scale);
  // From now on, each flow goes by itself into `flows`, times `scale`, and nothing is added up.
  void list_into(std::vector<Flow>& flows, double scale);
  bool listing() const { return listed_ != nullptr; }

 private:
  void list_between_gpus(const Hardware::Group& group, int from, int to, double bytes);
  void list_between_nics(const NicPlace& from, const NicPlace& to, const LeafFlow& flow);

  const Hardware& hardware_;
  std::uint64_t hash_seed_;
  bool hashed_;
  LoadSheet sheet_;
  const SwitchFabric* fabric_ = nullptr;  // once a flow has needed it
  std::vector<LeafFlow> pending_;
  std::vector<Flow>* listed_ = nullptr;
  double listed_scale_ = 1;
};

}  // namespace rackcast
