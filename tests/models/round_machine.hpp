#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "models/collectives/parameters.hpp"
#include "sim/simulation.hpp"
#include "tests/reading.hpp"
#include "topologies/allocation/traffic.hpp"

// Hardware and parameters in round figures, for times that are worked out by hand.
namespace rackcast::by_hand {

using reading::near;

// A send between nodes takes 5 + 5 us to start and 4 us through the NICs: 14 us before its bytes.
inline Profile round_profile() {
  return {{{"nccl.launch", 5},
           {"nccl.simple_start", 10},
           {"nccl.direct_start", 5},
           {"nccl.direct_share", 1},
           {"nccl.simple_hop", 4},
           {"nccl.simple_network_hop", 2},
           {"nccl.slice", 1},
           {"nccl.last_step", 0.3},
           {"nccl.step_sharpness", 2},
           {"gpu.hopper.hop_latency", 1},
           {"gpu.hopper.scale_up_share", 0.8},
           {"network.verbs.latency", 4},
           {"network.verbs.step", 20},
           {"network.verbs.nic_share", 1},
           {"network.verbs.pcie_share", 1}}};
}

// Each GPU has 450 GB/s of scale-up links and a NIC of 50 GB/s. Switches and cables take no time.
inline Cluster round_cluster(int nodes, int gpus = 1) {
  const Gpu gpu{.name = "round",
                .architecture = "hopper",
                .fp32 = teraflops(100),
                .bf16 = teraflops(1000),
                .fp16 = teraflops(1000),
                .multiprocessors = 128,
                .memory = gibibytes(80),
                .memory_rate = gigabytes_per_second(3000),
                .power = {700},
                .rated_power = {700},
                .pcie_rate = gigabytes_per_second(64)};
  Cluster cluster{nodes,
                  {gpu, gpus, {.domain = gpus, .rate = gigabytes_per_second(450)}, gpus, gigabytes_per_second(50)}};
  cluster.fabric.technology.name = "infiniband";
  return cluster;
}

// Nodes 0 to 3 under one leaf and 4 to 7 under another, each with one GPU. At 4:1, a leaf has one uplink of 50 GB/s.
inline std::shared_ptr<const Hardware> two_thin_leaves() {
  Cluster cluster = round_cluster(8);
  cluster.fabric.nics_per_leaf = 4;
  cluster.fabric.oversubscription = {4};
  return build_hardware(machine_of(cluster), round_profile());
}

inline void repeat_for_ever(Simulation& simulation, const Task& task) {
  simulation.start(task, [&simulation, task] { repeat_for_ever(simulation, task); });
}

// Another job, whose one flow from one node to another never rests.
inline Surroundings beside_flow(const std::shared_ptr<const Hardware>& hardware, int from, int to) {
  return {.neighbours = [nodes = Allocation(hardware, {from, to})](Simulation& simulation) {
    const DemandId demand =
        simulation.add_demand(Traffic(nodes, 1).demand_of([](Traffic& traffic) { traffic.send(0, 1, Bytes{1}); }, 1));
    repeat_for_ever(simulation, {.bytes_per_flow = {1e8}, .demand = demand});
  }};
}

// Events are rounded up to nanoseconds.
inline doctest::Approx near_us(double count) { return near(count * 1e-6, 1e-5); }

}  // namespace rackcast::by_hand
