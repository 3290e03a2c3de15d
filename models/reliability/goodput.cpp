#include "models/reliability/goodput.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "sim/random.hpp"

// Time is cut into lives, each from one failure to the next. A life opens with a restart, then alternates work and
// checkpoints, and loses whatever was not yet safe when it ends. A failure during a restart is just a short life.

namespace rackcast {
namespace {

constexpr int sampled_lives = 1024;
// Waits for repair come in bursts, which stratifying the lives does not even out.
constexpr int sampled_lives_with_repairs = 16384;
constexpr int sampled_runs = 201;
// A run with more failures than this is a sum of many lives, and its length is close to normal.
constexpr double most_failures_replayed = 40;
constexpr double normal_90th_percentile = 1.2815515655;

struct Life {
  double length = 0;
  double wait = 0;    // for a node to come back from repair, before the restart
  double useful = 0;  // work saved
};

double saves_within(const FailureProcess& process, double running) {
  const double period = (process.interval + process.checkpoint).value;
  return std::max(0.0, std::floor((running - process.checkpoint_lag.value) / period));
}

// One draw from each of equally likely slices of the exponential, which leaves almost no variance in their sums.
std::vector<Life> draw_lives(const FailureProcess& process, Random& random) {
  const int count = process.spare_nodes ? sampled_lives_with_repairs : sampled_lives;
  std::vector<Life> lives(count);
  for (int slice = 0; slice < count; ++slice) {
    // The last slice is unbounded; it stands at its mean, so that no seed draws a freak.
    const double scale = slice == 0 ? 1 + std::log(count) : -std::log((slice + random.uniform()) / count);
    Life& life = lives[slice];
    life.length = process.mtbf.value * scale;
    life.useful = saves_within(process, life.length - process.restart.value) * process.interval.value;
  }
  return lives;
}

// The job stands still, and nothing more fails, while more nodes are in repair than there are spares.
void wait_for_repairs(const FailureProcess& process, std::vector<Life>& lives, Random& random) {
  random.shuffle(lives);
  std::deque<double> returns;
  double now = 0;
  for (Life& life : lives) {
    while (!returns.empty() && returns.front() <= now) returns.pop_front();
    if (random.uniform() < process.node_loss_share) returns.push_back(now + process.repair.value);
    if (std::ssize(returns) > *process.spare_nodes) {
      life.wait = returns.front() - now;
      returns.pop_front();
    }
    now += life.wait + life.length;
  }
}

WallTimeShares share_out_lives(const FailureProcess& process, const std::vector<Life>& lives) {
  double wall = 0, useful = 0, restarts = 0, waits = 0;
  for (const Life& life : lives) {
    wall += life.wait + life.length;
    useful += life.useful;
    restarts += std::min(life.length, process.restart.value);
    waits += life.wait;
  }
  WallTimeShares shares;
  shares.useful = std::max(least_goodput, useful / wall);
  shares.checkpoints = useful * (process.checkpoint / process.interval) / wall;
  shares.waiting_for_repair = waits / wall;
  const double rest = std::max(0.0, 1 - shares.useful - shares.checkpoints - shares.waiting_for_repair);
  shares.restarts = std::min(rest, restarts / wall);
  shares.lost_work = rest - shares.restarts;
  return shares;
}

// A run starts without a restart, and needs no checkpoint after its last stretch.
double replay_run(const FailureProcess& process, const std::vector<Life>& lives, double work, double first_life,
                  Random& random) {
  double now = 0;
  double running = first_life;
  const int most_lives = 50 * static_cast<int>(most_failures_replayed);
  for (int life_count = 0; life_count < most_lives; ++life_count) {
    const double saves = std::max(0.0, std::ceil(work / process.interval.value) - 1);
    const double to_finish = work + saves * process.checkpoint.value;
    if (to_finish <= running) return now + to_finish;
    work -= saves_within(process, running) * process.interval.value;
    const Life& next = lives[random.below(static_cast<int>(lives.size()))];
    now += running + next.wait + process.restart.value;
    running = next.length - process.restart.value;
  }
  return now;
}

void time_runs(const FailureProcess& process, const std::vector<Life>& lives, double work, Random& random,
               FailureOutcome& outcome) {
  const double goodput = outcome.shares.useful;
  const double mean = work / goodput;
  const double failures = mean * (1 - outcome.shares.waiting_for_repair) / process.mtbf.value;
  if (goodput <= least_goodput) {
    outcome.median_run = outcome.p90_run = Seconds{mean};
  } else if (failures > most_failures_replayed) {
    double squares = 0;
    for (const Life& life : lives) {
      const double excess = life.wait + life.length - life.useful / goodput;
      squares += excess * excess;
    }
    outcome.median_run = Seconds{mean};
    outcome.p90_run =
        Seconds{mean + normal_90th_percentile * std::sqrt(failures * squares / static_cast<double>(lives.size()))};
  } else {
    std::vector<double> times(sampled_runs);
    for (int run = 0; run < sampled_runs; ++run) {
      const double first_life = -process.mtbf.value * std::log((run + random.uniform()) / sampled_runs);
      times[run] = replay_run(process, lives, work, first_life, random);
    }
    std::sort(times.begin(), times.end());
    outcome.median_run = Seconds{times[sampled_runs / 2]};
    outcome.p90_run = Seconds{times[sampled_runs * 9 / 10]};
  }
}

}  // namespace

// Goodput is proportional to x / (exp(x + c) - 1), with the interval x and the checkpoint c in units of the MTBF.
// It peaks where -log(1 - x) - x = c, and the left side rises from 0 to infinity as x goes from 0 to 1.
Seconds best_interval(const FailureProcess& process, Seconds shortest) {
  const double checkpoint = process.checkpoint / process.mtbf;
  double low = 0, high = 1;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = (low + high) / 2;
    (-std::log1p(-middle) - middle < checkpoint ? low : high) = middle;
  }
  return std::max({process.mtbf * high, shortest, process.checkpoint_lag});
}

FailureOutcome outcome_without_state(const FailureProcess& process, Seconds work) {
  FailureOutcome outcome;
  outcome.shares.useful = std::max(least_goodput, std::exp(-(process.restart / process.mtbf)));
  outcome.shares.restarts = 1 - outcome.shares.useful;
  outcome.median_run = outcome.p90_run = work / outcome.shares.useful;
  return outcome;
}

FailureOutcome simulate_failures(const FailureProcess& process, Seconds work, std::uint64_t seed) {
  Random random(seed);
  std::vector<Life> lives = draw_lives(process, random);
  if (process.spare_nodes) wait_for_repairs(process, lives, random);
  FailureOutcome outcome;
  outcome.shares = share_out_lives(process, lives);
  if (work.value > 0) time_runs(process, lives, work.value, random, outcome);
  return outcome;
}

}  // namespace rackcast
