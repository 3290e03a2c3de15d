#include "calibrate/fit/health.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "calibrate/fit/kinds/measured_kind.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/median.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {
namespace {

// Healthy GPUs of one node differ by up to about 5%.
constexpr double slow_gpu_share = 0.92;
constexpr double sagging_share = 0.95;
constexpr double far_below_share = 0.65;
constexpr Bytes bandwidth_bound_size = mebibytes(64);
constexpr Seconds compute_bound_time = microseconds(500);

// Running at the power cap is what a busy GPU does; heat and the hardware's brakes are faults.
bool is_fault(const std::string& reason) {
  return scan::contains(reason, "thermal") || scan::contains(reason, "brake") || reason.starts_with("hw") ||
         reason.starts_with("hardware");
}

void find_sagging(const KitOutput& kit, std::vector<std::string>& troubles) {
  std::map<int, std::vector<double>> rates;
  for (const KitOutput::SoakSample& sample : kit.soak) rates[sample.rank].push_back(sample.rate.value);
  for (const auto& [rank, all] : rates) {
    const auto third = static_cast<std::ptrdiff_t>(all.size() / 3);
    if (third == 0) continue;
    const double share =
        middle_of<double>({all.end() - third, all.end()}) / middle_of<double>({all.begin(), all.begin() + third});
    if (share < sagging_share) {
      troubles.push_back(fmt::format(
          "rank {} slowed to {:.0f}% during the soak; cluster.stragglers.clock_speed models that", rank, 100 * share));
    }
  }
}

// Switches on the longest path from the first node, along its first NIC's rail.
int longest_path(const Cluster& cluster) {
  if (!cluster.has_fabric() || cluster.gpus() <= cluster.node.scale_up.domain) return 0;
  Links links;
  const auto fabric = make_fabric(cluster);
  if (cluster.fabric.topology == Topology::custom) fabric->add_links(links);
  return fabric->switches_between(fabric->port(0, 0).leaf, fabric->port(cluster.nodes - 1, 0).leaf);
}

}  // namespace

std::vector<std::string> gpu_troubles(const KitOutput& kit) {
  std::vector<std::string> troubles;
  std::vector<double> rates;
  for (const KitOutput::Device& gpu : kit.gpus) {
    if (gpu.load.sustained_rate.value > 0) rates.push_back(gpu.load.sustained_rate.value);
  }
  for (const KitOutput::Device& gpu : kit.gpus) {
    const std::string name = fmt::format("rank {} on {}", gpu.rank, scan::excerpt(gpu.host));
    const double share = gpu.load.sustained_rate.value > 0 ? gpu.load.sustained_rate.value / middle_of(rates) : 1;
    if (share < slow_gpu_share) {
      troubles.push_back(fmt::format("{} is slow: {:.0f}% of the median GPU's rate, and every step would wait for it",
                                     name, 100 * share));
    }
    if (gpu.power_limit.value > 0 && gpu.power_limit < gpu.default_power_limit * 0.99) {
      troubles.push_back(fmt::format("{} is capped at {:.0f} W of {:.0f}; state that as cluster.node.gpu.power", name,
                                     gpu.power_limit.value, gpu.default_power_limit.value));
    }
    for (const std::string& reason : gpu.load.throttle_reasons) {
      if (is_fault(reason)) troubles.push_back(fmt::format("{} is throttling: {}", name, scan::excerpt(reason)));
    }
  }
  find_sagging(kit, troubles);
  return troubles;
}

std::vector<std::string> slow_runs(const std::vector<Measurement>& measurements, const Predictions& usual) {
  std::vector<std::string> troubles;
  std::map<std::string, std::vector<double>> products;
  std::vector<double> slow_steps;
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& measurement = measurements[index];
    std::vector<double> shares;
    for (std::size_t at = 0; at < measurement.figures.size(); ++at) {
      const MeasuredFigure& figure = measurement.figures[at];
      const double share = usual[index][at] / figure.measured;
      if (figure.size >= bandwidth_bound_size) shares.push_back(share);
      if (figure.kind == FigureKind::step_time && share < far_below_share) slow_steps.push_back(share);
      if (figure.kind == FigureKind::kernel_time && usual[index][at] > compute_bound_time.value) {
        products[measurement.family].push_back(share);
      }
    }
    if (!shares.empty() && middle_of(shares) < far_below_share) {
      troubles.push_back(
          fmt::format("{} is far below its hardware: {:.0f}% of the usual bandwidth; check the links, GPUDirect and "
                      "the scenario's NICs",
                      measurement.id, 100 * middle_of(shares)));
    }
  }
  if (!slow_steps.empty()) {
    troubles.push_back(fmt::format(
        "training ran at {:.0f}% of the usual speed in {} of the runs; check the NICs, the loader and the plan",
        100 * middle_of(slow_steps), slow_steps.size()));
  }
  for (const auto& [family, shares] : products) {
    if (middle_of(shares) >= far_below_share) continue;
    troubles.push_back(
        fmt::format("the kernels of {} run at {:.0f}% of this GPU's usual speed", family, 100 * middle_of(shares)));
  }
  return troubles;
}

std::vector<std::string> not_measured(const std::vector<Measurement>& measurements, const Cluster* target) {
  const auto none = [&](Subject subject) {
    return std::ranges::find(measurements, subject, &Measurement::subject) == measurements.end();
  };
  int longest = 0;
  bool scale_up = false;
  for (const Measurement& measurement : measurements) {
    const auto* scenario = std::get_if<Scenario>(&measurement.run);
    if (scenario == nullptr) continue;
    longest = std::max(longest, longest_path(scenario->cluster));
    scale_up = scale_up || find_measured_kind(*scenario).uses_scale_up(*scenario);
  }
  constexpr int leaf_spine_leaf = 3;
  const int wanted = std::max(leaf_spine_leaf, target != nullptr ? longest_path(*target) : 0);

  std::vector<std::string> gaps;
  if (none(Subject::kernel)) gaps.emplace_back("Kernels by themselves: rackcast-measure times them.");
  if (!scale_up) gaps.emplace_back("The links between the GPUs of a node.");
  if (longest == 0) {
    gaps.emplace_back("The network: no run crossed it.");
  } else if (longest == 1) {
    gaps.emplace_back(
        "The spine: these runs' nodes fit under one leaf, so they say nothing about routing or oversubscription.");
  } else if (longest < wanted) {
    gaps.emplace_back("The fabric's top tier: no run left its pod or group.");
  }
  if (none(Subject::training) && none(Subject::science))
    gaps.emplace_back("Your trainer's overheads: a short training log would show them.");
  return gaps;
}

}  // namespace rackcast
