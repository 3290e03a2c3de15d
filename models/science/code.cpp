#include "models/science/code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/compute/operators.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast::science {
namespace {

double slowest_stated_speed(const Stragglers& stragglers, int ranks, std::uint64_t seed) {
  if (stragglers.speed_spread == 0) return stragglers.clock_speed * stragglers.slow_gpu_speed;
  Random random(mix(seed, 0x510));
  std::vector<double> speeds(ranks);
  for (double& speed : speeds) speed = stragglers.clock_speed * std::exp(stragglers.speed_spread * random.normal());
  speeds[random.below(ranks)] *= stragglers.slow_gpu_speed;
  return std::ranges::min(speeds);
}

}  // namespace

RankSpeeds::RankSpeeds(const Cluster& cluster, int ranks, const Profile& profile, std::uint64_t seed)
    : software(science_parameters(profile, cluster.node.gpu)),
      solver(solver_parameters(profile)),
      stated_lag(1 / slowest_stated_speed(cluster.stragglers, ranks, seed) - 1) {
  const Gpu& gpu = cluster.node.gpu;
  const Operators operators(gpu, profile);
  products = std::max(gpu.fp64, gpu.fp64_matrix) * fp64_parameters(profile, gpu).product_share *
             std::min(1.0, operators.power_scale());
  streaming = operators.memory_rate();
  sharpness = operators.kernels().roofline_sharpness;
  clock_lag = ranks > 1 ? operators.kernels().gpu_spread * expected_largest(ranks) : 0;
}

Seconds RankSpeeds::exchange(const LinkTimes& links, double peers) const {
  return peers > 0 ? software.message_time + software.peer_time * peers + links.longest_hop + links.site_hop
                   : Seconds{};
}

Seconds RankSpeeds::reduction(const LinkTimes& links, int ranks, int together) const {
  return ranks > 1 ? software.message_time + reduction_latency(links, ranks, together) + links.site_hop : Seconds{};
}

Seconds reduction_latency(const LinkTimes& links, int ranks, int together) {
  together = std::min(ranks, together);
  const double across = std::ceil(std::log2(1.0 * ranks / together));
  // Switches that reduce take one trip up their tree and down again.
  return links.local_hop * std::ceil(std::log2(together)) +
         links.longest_hop * (links.switches_reduce ? std::min(1.0, across) : across);
}

Seconds StepCost::total() const {
  Seconds sum;
  for (const StepPart& part : parts) sum += part.time;
  return sum;
}

FlopRate required_rate(const Gpu& gpu, SolverPrecision precision) {
  if (precision == SolverPrecision::fp32) return gpu.fp32;
  const FlopRate rate = precision == SolverPrecision::fp64 ? gpu.fp64 : std::max(gpu.fp64, gpu.fp64_matrix);
  if (rate.value == 0) {
    refuse("cluster.node.gpu.fp64", "", fmt::format("{} has no FP64 rate, which this code needs", gpu.name),
           R"(add it, like "34 TFLOP/s")");
  }
  return rate;
}

}  // namespace rackcast::science
