#include <algorithm>
#include <cmath>

#include "models/queue/job_mix.hpp"
#include "models/queue/waits.hpp"
#include "sim/random.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

using reading::near;
using Hours = std::vector<double>;

// In hours. A limit of 0 is the duration.
QueuedJob job_of(double submit, int gpus, double duration, double limit = 0) {
  return {hours(submit), hours(duration), hours(limit > 0 ? limit : duration), gpus};
}

QueueSetup nodes_of(int nodes, int gpus, QueueRules rules = {}) { return {.pools = {{gpus, {nodes}}}, .rules = rules}; }

Hours starts_of(const std::vector<QueuedJob>& jobs, const QueueSetup& setup) {
  Hours starts;
  for (const JobRun& run : simulate_queue(jobs, setup).jobs) starts.push_back(run.start / hours(1));
  return starts;
}

TEST_CASE("queue: backfill lets a job pass only if its limit ends before the promised start") {
  // Of two nodes, one is busy until 2 h, when the job of both is due. The third job's limit reaches beyond that,
  // though its duration does not. The fourth ends just in time.
  const std::vector jobs{job_of(0, 8, 2), job_of(0, 16, 1), job_of(0, 8, 1, 3), job_of(1, 8, 1)};
  CHECK(starts_of(jobs, nodes_of(2, 8)) == Hours{0, 2, 3, 1});
  CHECK(starts_of(jobs, nodes_of(2, 8, {QueuePolicy::fifo})) == Hours{0, 2, 3, 3});
  CHECK(starts_of(jobs, nodes_of(2, 8, {.backfill_depth = 2})) == Hours{0, 2, 3, 3});
}

TEST_CASE("queue: later waiting jobs are protected too, unless only one has a reservation") {
  // Of four nodes, three are busy until 1 h. Then two go to the second job until 2 h, and all four to the third. The
  // last job's 5 h on the idle node would delay only the third.
  const std::vector jobs{job_of(0, 24, 1), job_of(0, 16, 1), job_of(0, 32, 1), job_of(0, 8, 5)};
  CHECK(starts_of(jobs, nodes_of(4, 8)) == Hours{0, 1, 2, 3});
  CHECK(starts_of(jobs, nodes_of(4, 8, {.reservations = 1})) == Hours{0, 1, 5, 0});
}

TEST_CASE("queue: GPUs of a node that a promise leaves over may be used") {
  // At 2 h the job of six leaves two GPUs. One long job of two may take them now, and a second may not.
  const std::vector jobs{job_of(0, 4, 2), job_of(0, 6, 1), job_of(0, 2, 9), job_of(0, 2, 9)};
  CHECK(starts_of(jobs, nodes_of(1, 8)) == Hours{0, 2, 0, 3});
  CHECK(starts_of(jobs, nodes_of(1, 8, {.reserve_whole_nodes = true})) == Hours{0, 2, 2, 3});
}

TEST_CASE("queue: a job that fits one node is never split, and the GPUs that it cannot use are stranded") {
  // For 2 h, three GPUs are free on each node. In all, 5 x 2 + 5 x 4 + 4 x 1 = 34 of 16 x 4 GPU-hours are used.
  const std::vector jobs{job_of(0, 5, 2), job_of(0, 5, 4), job_of(0, 4, 1)};
  const QueueSchedule run = simulate_queue(jobs, nodes_of(2, 8));
  CHECK(run.jobs[2].start == hours(2));
  CHECK(run.usage.shares.busy == near(34.0 / 64));
  CHECK(run.usage.shares.stranded == near(12.0 / 64));
  CHECK(run.usage.shares.idle == near(18.0 / 64));
  // A larger job puts its odd GPUs beside another's.
  CHECK(starts_of({job_of(0, 4, 1), job_of(0, 12, 1)}, nodes_of(2, 8)) == Hours{0, 0});
}

TEST_CASE("queue: jobs are served by submission, and stopped at their limit") {
  const QueueSchedule run =
      simulate_queue(std::vector{job_of(1, 8, 1), job_of(0, 8, 5, 2), job_of(0, 9, 1)}, nodes_of(1, 8));
  CHECK(run.jobs[1].fate == JobRun::Fate::timed_out);
  CHECK(run.jobs[0].start == hours(2));
  CHECK(run.jobs[2].fate == JobRun::Fate::cannot_run);
}

TEST_CASE("queue: mean waits follow Erlang's formula") {
  // Four servers at 75%, so a = 3. The chance of waiting is (a^4/4! x 4) / (1 + 3 + 4.5 + 4.5 + 13.5) = 13.5 / 26.5,
  // and the mean wait that over 4 - 3 of a mean duration: 0.509 h. The servers may be GPUs or whole nodes.
  for (const auto& [gpus, policy] : {std::pair(1, QueuePolicy::fifo), std::pair(8, QueuePolicy::backfill)}) {
    const JobMix mix{{{gpus, 1, hours(1)}}, DurationLaw::exponential, 0, {}, {}, 2, 300'000, 3 * 24};
    const std::vector<QueuedJob> jobs = draw_jobs(mix, 0, 1);
    const QueueSetup setup = gpus == 1 ? nodes_of(1, 4, {policy}) : nodes_of(4, 8, {policy});
    const QueueSchedule run = simulate_queue(jobs, setup);
    CHECK(waits_of(jobs, run).all.mean / hours(1) == near(13.5 / 26.5, 0.04));
    CHECK(run.usage.shares.busy == near(0.75, 0.01));
    CHECK(find_runaway(jobs, run, setup).value_or(Runaway{}).demand.value_or(0) == near(4.0 / 3, 0.01));
  }
}

TEST_CASE("queue: waits run away where the nodes are full, though their GPUs are not") {
  // Jobs of five GPUs have a node of eight each.
  const std::vector<QueuedJob> jobs = draw_jobs({.sizes = {{5, 1, hours(1)}}, .count = 2000, .load = 0.5}, 32, 1);
  const QueueSetup setup = nodes_of(4, 8);
  const Runaway runaway = find_runaway(jobs, simulate_queue(jobs, setup), setup).value_or(Runaway{});
  CHECK(runaway.utilization == near(5.0 / 8));
  CHECK(runaway.demand.value_or(0) == near(0.625 / 0.5, 0.01));
}

TEST_CASE("queue: random jobs never overfill the nodes, and backfill never delays the first that waits") {
  Random random(7);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<QueuedJob> jobs(30);
    for (QueuedJob& job : jobs) job = job_of(0, 1 + random.below(random.below(3) > 0 ? 8 : 24), 1 + random.below(9));
    const Hours starts = starts_of(jobs, nodes_of(4, 8)),
                in_turn = starts_of(jobs, nodes_of(4, 8, {QueuePolicy::fifo}));
    const std::size_t first = std::ranges::find_if(in_turn, [](double start) { return start > 0; }) - in_turn.begin();
    // A job of several nodes is promised whole ones, and may find room for its odd GPUs sooner than that.
    if (jobs[first].gpus <= 8 || jobs[first].gpus % 8 == 0) CHECK(starts[first] == in_turn[first]);
    int most = 0;
    for (const double time : starts) {
      int busy = 0;
      for (std::size_t index = 0; index < jobs.size(); ++index) {
        busy += starts[index] <= time && time < starts[index] + jobs[index].duration / hours(1) ? jobs[index].gpus : 0;
      }
      most = std::max(most, busy);
    }
    CHECK(most <= 32);
  }
}

TEST_CASE("queue: a job takes the fastest pool with room, and one switch where it can") {
  std::vector jobs{job_of(0, 8, 4), job_of(0, 16, 4), job_of(0, 16, 4), job_of(0, 8, 4)};
  for (QueuedJob& job : jobs) job.work = 0;
  jobs[3].pool = 1;
  // The second pool is twice as fast. Its first job goes under the switch of one node, and leaves the other whole.
  const QueueSetup setup{.pools = {{8, {2}}, {8, {2, 1}}}, .pace_of = [](int, const PlacementShape& shape) {
                           return Pace{(shape.pool == 1 ? 0.5 : 1) * shape.blocks};
                         }};
  Hours ends;
  for (const JobRun& run : simulate_queue(jobs, setup).jobs) ends.push_back(run.end / hours(1));
  CHECK(ends == Hours{2, 2, 4, 4});
}

TEST_CASE("queue: a job is slowed only while a neighbour shares its switches") {
  // Each job needs two of three switches, and they share one. Together they run at half speed: the first has done 1 h
  // of 4 when the second comes, and 1 more when that ends at 3 h.
  std::vector jobs{job_of(0, 24, 4, 99), job_of(1, 24, 1, 99)};
  for (QueuedJob& job : jobs) job.work = 0;
  const QueueSetup setup{.pools = {{8, {2, 2, 2}}}, .pace_of = [](int, const PlacementShape& shape) {
                           return Pace{shape.crowding == 4 ? 2.0 : 1.0, 1, 0.4};
                         }};
  const QueueSchedule run = simulate_queue(jobs, setup);
  CHECK(run.jobs[1].end == hours(3));
  CHECK(run.jobs[0].end == hours(5));
}

TEST_CASE("queue: failures cost the work since a checkpoint, a restart and a repair") {
  // With a failure every 10 h, an hour of work takes (10 + repair) e^(restart / 10) (e^(1 / 10) - 1) hours (Daly).
  QueueSetup setup = nodes_of(1, 8);
  setup.pools[0].node_failures_per_s = 1 / hours(10).value;
  setup.failures = {hours(2), hours(0.5)};
  const std::vector jobs{job_of(0, 8, 100'000)};
  const double without_repair = 1e5 * std::exp(0.05) * std::expm1(0.1);
  const QueueSchedule run = simulate_queue(jobs, setup);
  CHECK(run.jobs[0].end / hours(1) == near(12 * without_repair, 0.01));
  CHECK(run.usage.shares.down == near(2.0 / 12, 0.03));
  setup.failures.spare_nodes = 9;
  CHECK(simulate_queue(jobs, setup).jobs[0].end / hours(1) == near(10 * without_repair, 0.01));
  setup.failures.checkpoint_interval = hours(1000);
  CHECK(simulate_queue(jobs, setup).jobs[0].fate == JobRun::Fate::abandoned);
}

}  // namespace
}  // namespace rackcast
