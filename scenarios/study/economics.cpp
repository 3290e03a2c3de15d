#include "scenarios/study/economics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/cost/power_draw.hpp"
#include "models/reliability/degradation.hpp"
#include "scenarios/catalog/price_list.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/pricing/quotes.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr double poor_goodput = 0.5;

int gpus_in_use(const PoolUse& pool) { return pool.gpus > 0 ? pool.gpus : pool.cluster.gpus(); }

int gpus_in_use(const BilledPool& pool) { return pool.idle ? 0 : gpus_in_use(pool.use); }

Price rent_of(const PoolUse& pool, RentalTerms terms) {
  if (pool.usd_per_gpu_hour) terms.usd_per_gpu_hour = pool.usd_per_gpu_hour;
  return rental_price(pool.cluster.node, terms);
}

CostBasis basis_of(const BilledPool& pool, const CostSettings& settings) {
  const Cluster& cluster = pool.use.cluster;
  const Bill& bill = pool.bill;
  CostBasis basis{.gpus = 1.0 * cluster.gpus(),
                  .rent_usd_per_hour = rent_of(pool.use, settings.rental).usd * cluster.gpus(),
                  .lease_usd_per_month = bill.lease_usd_per_month};
  if (settings.owned && pool.tenure == Tenure::rented) {
    basis.rented_gpus = basis.gpus;
    basis.rented_usd_per_hour = basis.rent_usd_per_hour;
    return basis;
  }
  const double working =
      settings.charge_idle_gpus ? 1.0 * gpus_in_use(pool) / std::max(1, cluster.gpus() - pool.use.others_gpus) : 1;
  basis.server_usd = bill.usd(PartKind::server);
  basis.network_usd = bill.network_usd();
  basis.other_usd = bill.capital_usd() - bill.usd(PartKind::server) - bill.network_usd();
  basis.kept_usd = bill.kept_usd();
  basis.rated_power = bill.power();
  basis.drawn_power = power_draw(cluster, bill, working * pool.use.busy_share);
  return basis;
}

// Of `gpus` of the pool.
std::vector<FailureCause> causes_in(const BilledPool& pool, int gpus, const Economics& economics) {
  ExposedParts exposed;
  expose_parts(exposed, pool.use.cluster, gpus, pool.bill);
  ReliabilitySettings settings = economics.reliability;
  if (pool.node_mtbf) settings.node_mtbf = pool.node_mtbf;
  const CostSettings& cost = economics.cost;
  const bool spot = (!cost.owned || pool.tenure == Tenure::rented) && cost.rental.term == RentalTerm::spot;
  return failure_causes(exposed, settings, spot ? cost.rental.preemption_mtbf : Seconds{});
}

void price_pools(EconomicsResult& result, std::span<const BilledPool> pools, const Economics& economics) {
  CostResult& cost = result.cost;
  CostBasis charged;
  Bill whole;
  double charged_gpus = 0;
  for (const BilledPool& pool : pools) {
    const CostBasis basis = basis_of(pool, cost.settings);
    const double gpus = cost.settings.charge_idle_gpus ? basis.gpus - pool.use.others_gpus : gpus_in_use(pool);
    cost.basis.add(basis);
    charged.add(basis, gpus / basis.gpus);
    charged_gpus += gpus;
    if (basis.rented_gpus == 0) add_bill(whole, pool.bill);
    if (pool.use.group.empty()) continue;
    ReliabilityResult failures{causes_in(pool, pool.use.cluster.gpus(), economics)};
    cost.groups.push_back({pool.use.group, pool.tenure, gpus_in_use(pool), basis, hourly_cost(basis, cost.settings),
                           basis.rented_gpus == 0 ? pool.bill.racks.count : 0, failures.failures_per_day()});
    const Price rent = rent_of(pool.use, cost.settings.rental);
    if (basis.rented_gpus > 0 && rent.basis == PriceBasis::estimate) {
      whole.warnings.push_back(
          fmt::format("The catalog has no rent for this GPU and term, so ${:.2f} an hour is an "
                      "estimate: state cluster.groups.{}.usd_per_gpu_hour.",
                      rent.usd, pool.use.group));
    }
  }
  cost.charged_share = charged_gpus / cost.basis.gpus;
  cost.racks = whole.racks;
  if (!cost.groups.empty()) {
    cost.charged_groups = charged;
    std::ranges::stable_sort(whole.items, {}, &BillItem::kind);
  }
  if (!cost.settings.owned) return;
  cost.items = std::move(whole.items);
  result.warnings = std::move(whole.warnings);
}

// The job keeps its state on its first pool, or on all the groups that it uses, as if they were of that pool's kind.
ReliabilityResult assess_failures(std::span<const BilledPool> pools, const BilledPool& first, const JobOutput& output,
                                  const Economics& economics, std::uint64_t seed, const LinkUse& links) {
  std::vector<FailureCause> causes;
  int used = 0, held = 0, all = 0;
  for (const BilledPool& pool : pools) {
    if (&pool == &first || !pool.use.group.empty()) {
      used += gpus_in_use(pool);
      held += pool.idle ? 0 : pool.use.cluster.gpus();
      all += pool.use.cluster.gpus();
    }
    for (const FailureCause& cause : causes_in(pool, gpus_in_use(pool), economics)) {
      const auto known = std::ranges::find(causes, cause.name, &FailureCause::name);
      (known != causes.end() ? *known : causes.emplace_back(FailureCause{cause.name, 0, cause.loses_node})).per_day +=
          cause.per_day;
    }
  }
  Cluster cluster = first.use.cluster;
  cluster.nodes = nodes_used(cluster, all);
  const Degradation degradation =
      estimate_degradation(cluster, used, first.bill.inventory, links.tiers, links.exposed_share);
  cluster.nodes = nodes_used(cluster, held);
  return assess_reliability(std::move(causes), cluster, used, output, economics, seed, degradation);
}

void price_the_job(EconomicsResult& result) {
  CostResult& cost = result.cost;
  const CostBasis charged = cost.charged();
  cost.hourly = hourly_cost(charged, cost.settings);
  cost.usd_per_hour = cost.hourly.total();
  if (result.output.per_second > 0) {
    cost.usd_per_million = cost.usd_per_hour / (result.output.per_second * result.goodput * hours(1).value) * 1e6;
  }
  if (!result.run_time) return;
  const double run_hours = *result.run_time / hours(1);
  cost.run_usd = cost.usd_per_hour * run_hours;
  cost.median_run_usd = cost.usd_per_hour * (result.reliability.outcome.median_run / hours(1));
  cost.p90_run_usd = cost.usd_per_hour * (result.reliability.outcome.p90_run / hours(1));
  cost.run_kwh = charged.drawn_power.value / 1e3 * cost.settings.ownership.pue * run_hours;
}

void warn_of_economics(EconomicsResult& result, const Economics& economics, double gpus_used, double charged_gpus) {
  const FailureProcess& process = result.reliability.process;
  const CostResult& cost = result.cost;
  std::vector<std::string>& warnings = result.warnings;
  if (result.goodput <= least_goodput) {
    warnings.push_back(fmt::format(
        "The job makes no progress: it fails every {:.3g} s, but needs {:.3g} s to restart and reach a checkpoint. "
        "Its goodput, run time and cost are placeholders.",
        process.mtbf.value, (process.restart + process.interval + process.checkpoint + process.checkpoint_lag).value));
  } else if (result.goodput < poor_goodput) {
    warnings.push_back(fmt::format("Failures and checkpoints take {:.0f}% of the time: the job fails every {:.3g} h.",
                                   100 * (1 - result.goodput), process.mtbf / hours(1)));
  }
  const std::optional<Seconds>& asked = economics.reliability.checkpoint_interval;
  if (result.reliability.checkpoints && asked && process.interval > *asked) {
    warnings.push_back(
        fmt::format("The storage needs {:.3g} s to take a checkpoint, so checkpoints are taken that far apart.",
                    process.interval.value));
  }
  if (cost.settings.charge_idle_gpus && gpus_used < charged_gpus) {
    warnings.push_back(fmt::format(
        "The job uses {} of {} GPUs and pays for all: set cost.charge_idle_gpus to false to pay for its share.",
        gpus_used, charged_gpus));
  }
  if (!cost.settings.owned && cost.settings.total_usd()) {
    warnings.emplace_back("The cluster is rented, so its quote is not used: set cost.kind to owned to buy it.");
  }
  if (!cost.settings.owned && cost.rent.basis == PriceBasis::estimate) {
    warnings.push_back(
        fmt::format("The catalog has no rent for this GPU and term, so ${:.2f} an hour is an estimate: state "
                    "cost.usd_per_gpu_hour.",
                    cost.rent.usd));
  }
  if (cost.settings.owned && result.run_time && result.goodput > least_goodput &&
      *result.run_time > hours(cost.settings.ownership.years * hours_per_year)) {
    warnings.push_back(fmt::format("The run outlasts the hardware's {:g} years.", cost.settings.ownership.years));
  }
}

void add_reliability_json(Json& json, const EconomicsResult& economics) {
  const ReliabilityResult& reliability = economics.reliability;
  json["failures_per_day"] = reliability.failures_per_day();
  json["mtbf_s"] = reliability.process.mtbf.value;
  json["restart_time_s"] = reliability.process.restart.value;
  if (reliability.checkpoints) {
    json["checkpoint_bytes"] = economics.output.checkpoint_size->value;
    json["checkpoint_time_s"] = reliability.process.checkpoint.value;
    json["checkpoint_interval_s"] = reliability.process.interval.value;
  }
  if (economics.run_time) {
    json["failures_in_run"] = reliability.failures_per_day() * (*economics.run_time / days(1)) *
                              (1 - reliability.outcome.shares.waiting_for_repair);
    json["run_time_p50_s"] = reliability.outcome.median_run.value;
    json["run_time_p90_s"] = reliability.outcome.p90_run.value;
  }
  json["links_down"] = reliability.degradation.links_down;
  json["degraded_slowdown"] = reliability.degradation.slowdown;
  Json& causes = json["causes_per_day"];
  for (const FailureCause& cause : reliability.causes) causes[cause.name] = cause.per_day;
  const WallTimeShares& shares = reliability.outcome.shares;
  Json& wall = json["wall_time_shares"];
  wall["useful"] = shares.useful;
  wall["checkpoints"] = shares.checkpoints;
  wall["lost_work"] = shares.lost_work;
  wall["restarts"] = shares.restarts;
  wall["waiting_for_repair"] = shares.waiting_for_repair;
  wall["degraded"] = shares.degraded;
}

void add_cost_json(Json& json, const CostResult& cost, const std::string& unit) {
  json["kind"] = cost.settings.owned ? "owned" : "rented";
  json["usd_per_hour"] = cost.usd_per_hour;
  json["usd_per_gpu_hour"] = cost.usd_per_gpu_hour();
  if (cost.usd_per_million) json["usd_per_million_" + unit] = *cost.usd_per_million;
  if (cost.run_usd) {
    json["run_usd"] = *cost.run_usd;
    json["run_p50_usd"] = *cost.median_run_usd;
    json["run_p90_usd"] = *cost.p90_run_usd;
    json["run_energy_kwh"] = *cost.run_kwh;
  }
  Json& lines = json["breakdown_usd_per_hour"] = Json::object();
  for (const HourlyCost::Line& line : cost.hourly.lines()) lines[line.name] = line.usd_per_hour;
  for (const GroupCost& group : cost.groups) {
    Json& line = json["groups"].emplace_back();
    line["name"] = group.name;
    line["tenure"] = tenure_names()[static_cast<std::size_t>(group.tenure)];
    line["gpus"] = std::llround(group.basis.gpus);
    line["gpus_used"] = group.gpus_used;
    line["usd_per_hour"] = group.hourly.total();
    line["failures_per_day"] = group.failures_per_day;
    if (group.tenure == Tenure::rented) continue;
    line["capital_usd"] = group.basis.capital_usd();
    line["rated_power_w"] = group.basis.rated_power.value;
    line["racks"] = group.racks;
  }
  add_lifetime_json(json, cost);
  Json& rent = json["rent"];
  rent["usd_per_gpu_hour"] = cost.rent.usd;
  add_price_json(rent, cost.rent);
  if (!cost.settings.owned) return;
  // The items add up to a quote only to within rounding.
  json["capital_usd"] = cost.settings.total_usd().value_or(cost.basis.capital_usd());
  json["network_usd"] = cost.basis.network_usd;
  json["rated_power_w"] = cost.basis.rated_power.value;
  json["drawn_power_w"] = cost.basis.drawn_power.value;
  const std::optional<double> break_even = break_even_utilization(cost);
  json["break_even_utilization"] = break_even ? Json(*break_even) : Json();
  add_items_json(json, cost.items, cost.racks);
}

}  // namespace

std::optional<double> break_even_utilization(const CostResult& cost) {
  const CostSettings& settings = cost.settings;
  const HourlyCost owning = hourly_cost(cost.basis, settings);
  const double rent = cost.basis.rent_usd_per_hour;
  return settings.rental.reserved() ? break_even_share(owning, settings.utilization, rent, 0)
                                    : break_even_share(owning, settings.utilization, 0, rent);
}

EconomicsResult assess_economics(std::span<const PoolUse> pools, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed, const LinkUse& links) {
  std::vector<BilledPool> billed;
  for (const PoolUse& pool : pools) billed.push_back({pool, bill_of_materials(pool.cluster, economics)});
  return assess_economics(billed, output, economics, seed, links);
}

EconomicsResult assess_economics(std::span<const BilledPool> pools, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed, const LinkUse& links, const Copies& copies) {
  EconomicsResult result;
  result.output = output;
  result.cost.settings = economics.cost;
  const auto first = std::ranges::find(pools, false, &BilledPool::idle);
  ensure(first != pools.end(), "a job uses no pool");
  result.cost.rent = rent_of(first->use, economics.cost.rental);
  const std::span<const BilledPool> paid = copies.pools.empty() ? pools : copies.pools;
  price_pools(result, paid, economics);
  const double charged_gpus = std::round(result.cost.basis.gpus * result.cost.charged_share);
  result.cost.charged_share /= copies.count;
  if (auto& groups = result.cost.charged_groups) groups = groups->share(1.0 / copies.count);
  result.reliability = assess_failures(pools, *first, output, economics, seed, links);
  double gpus_used = 0;
  for (const BilledPool& pool : paid) gpus_used += gpus_in_use(pool);
  result.goodput = result.reliability.outcome.shares.useful;
  if (output.healthy_run_time) result.run_time = *output.healthy_run_time / result.goodput;
  price_the_job(result);
  warn_of_economics(result, economics, gpus_used, charged_gpus);
  return result;
}

EconomicsResult assess_economics(const PoolUse& pool, const JobOutput& output, const Economics& economics,
                                 std::uint64_t seed) {
  return assess_economics(std::span(&pool, 1), output, economics, seed);
}

void add_economics_json(Json& result, const EconomicsResult& economics) {
  result["goodput"] = economics.goodput;
  if (economics.run_time) result["run_time_s"] = economics.run_time->value;
  add_reliability_json(result["reliability"], economics);
  add_cost_json(result["cost"], economics.cost, economics.output.unit);
}

}  // namespace rackcast
