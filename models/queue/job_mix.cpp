#include "models/queue/job_mix.hpp"

#include <algorithm>
#include <cmath>

#include "sim/random.hpp"

namespace rackcast {
namespace {

// With a mean of 1.
double draw_duration_factor(const JobMix& mix, Random& random) {
  if (mix.durations == DurationLaw::fixed) return 1;
  if (mix.durations == DurationLaw::exponential) return random.exponential(1);
  return std::exp(mix.spread * (random.normal() - mix.spread / 2));
}

}  // namespace

std::vector<QueuedJob> draw_jobs(const JobMix& mix, int cluster_gpus, std::uint64_t seed) {
  std::vector<double> shares;  // summed up to each size
  double total = 0;
  for (const JobMix::Size& size : mix.sizes) {
    total += size.gpus <= mix.largest.value_or(size.gpus) ? size.share : 0;
    shares.push_back(total);
  }
  Random random(seed ^ 0x10b5U);
  std::vector<QueuedJob> jobs(mix.count);
  double arrivals = 0, gpu_seconds = 0;
  for (QueuedJob& job : jobs) {
    const JobMix::Size& size = mix.sizes[std::ranges::lower_bound(shares, random.uniform() * total) - shares.begin()];
    const Seconds longest = mix.longest.value_or(Seconds{endless});
    job.submit = {arrivals};
    job.gpus = size.gpus;
    job.duration = std::min(size.duration * draw_duration_factor(mix, random), longest);
    job.limit = std::min(job.duration * (1 + 2 * (mix.limit_factor - 1) * random.uniform()), longest);
    job.limit_scales = true;
    arrivals += random.exponential(1);
    gpu_seconds += job.gpus * job.duration.value;
  }
  // The load is that of the jobs as drawn: with so long a tail, their mean is far from the law's.
  const double gap = mix.per_day ? days(1).value / *mix.per_day : gpu_seconds / (mix.load * cluster_gpus * arrivals);
  for (QueuedJob& job : jobs) job.submit *= gap;
  return jobs;
}

}  // namespace rackcast
