#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/cost/bill.hpp"
#include "models/cost/hourly_cost.hpp"
#include "models/economics.hpp"
#include "models/reliability/job_reliability.hpp"
#include "scenarios/keys/json.hpp"

namespace rackcast {

// One kind of node, and how a job uses it.
struct PoolUse {
  Cluster cluster;
  int gpus = 0;                            // that the job uses; 0: all
  double busy_share = 1;                   // of the time in which they run kernels, the loader's stall counted
  std::optional<double> usd_per_gpu_hour;  // this pool's rent, where pools differ
  int others_gpus = 0;                     // on the nodes of neighbours, who pay for them
  // With `cluster.groups`: the one from which its GPUs are counted, through the job's groups of that kind. A summary's
  // `use` need not say, and one of its `other_pools` that does not is a cluster of its own.
  std::string group{};
};

// One of `cluster.groups`, or any other pool, ready to be priced.
struct BilledPool {
  PoolUse use;
  Bill bill;  // a group's has its share of the fabric and the storage
  bool idle = false;
  Tenure tenure = Tenure::bought;
  std::optional<Seconds> node_mtbf{};
};

// What one of `cluster.groups` costs, whoever uses it.
struct GroupCost {
  std::string name;
  Tenure tenure = Tenure::bought;
  int gpus_used = 0;
  CostBasis basis;
  HourlyCost hourly;
  std::int64_t racks = 0;
  double failures_per_day = 0;  // of all its nodes, were they in use
};

struct CostResult {
  CostSettings settings;
  CostBasis basis;              // of the whole cluster
  double charged_share = 1;     // of the cluster that the job pays for
  HourlyCost hourly;            // of that share
  std::vector<BillItem> items;  // empty when rented
  Racks racks;
  Price rent;  // of one GPU for an hour: paid when rented, and the alternative when owned
  double usd_per_hour = 0;
  std::optional<double> usd_per_million;
  std::optional<double> run_usd, median_run_usd, p90_run_usd, run_kwh;
  std::vector<GroupCost> groups;            // in the order of `cluster.groups`
  std::optional<CostBasis> charged_groups;  // their GPUs differ in price, so no one share of the whole will do

  CostBasis charged() const { return charged_groups.value_or(basis.share(charged_share)); }
  double usd_per_gpu_hour() const { return usd_per_hour / (basis.gpus * charged_share); }
};

struct EconomicsResult {
  JobOutput output;
  double goodput = 1;
  std::optional<Seconds> run_time;  // the mean: the healthy length over the goodput
  ReliabilityResult reliability;
  CostResult cost;
  std::vector<std::string> warnings;
};

// What the healthy job asks of the first pool's links, from which the cost of cables that are down is estimated.
struct LinkUse {
  std::span<const TierLoad> tiers;
  double exposed_share = 1;  // of its time, in which it waits for communication
};

// A job that runs several times side by side pays its part of what all its copies use.
struct Copies {
  int count = 1;
  std::span<const BilledPool> pools;  // empty: the job's own
};

// Training calls `loader_stall` (models/storage/loader.hpp) first, and passes the step with the stall in it.
EconomicsResult assess_economics(std::span<const PoolUse> pools, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed, const LinkUse& links = {});
EconomicsResult assess_economics(std::span<const BilledPool> pools, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed, const LinkUse& links = {}, const Copies& copies = {});
EconomicsResult assess_economics(const PoolUse& pool, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed);

// The utilization above which an owned cluster beats renting the same GPUs at `cost.rent`.
std::optional<double> break_even_utilization(const CostResult& cost);

// Adds `goodput`, `run_time_s`, `reliability` and `cost` to a result's JSON object. The caller adds the warnings.
void add_economics_json(Json& result, const EconomicsResult& economics);

}  // namespace rackcast
