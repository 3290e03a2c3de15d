#pragma once

#include <string_view>

#include "scenarios/study/economics.hpp"
#include "scenarios/study/parts.hpp"

namespace rackcast {

// A cluster and its economics, read as a scenario's keys are.
struct PricedCluster {
  Cluster cluster;
  Economics economics;

  Bill bill() const { return bill_of_materials(cluster, economics); }
  // With the GPUs busy 90% of the time.
  EconomicsResult assess(const JobOutput& output = {}, int gpus = 0) const {
    return assess_economics({cluster, gpus, 0.9}, output, economics, 1);
  }
};

// Both arguments are JSON: the scenario's `cluster`, and an object with its `cost`, `reliability` and `storage`.
PricedCluster priced_cluster(std::string_view cluster, std::string_view economics = "{}");
PricedCluster priced_h100s(int nodes, std::string_view economics = "{}");

}  // namespace rackcast
