#include "models/reliability/goodput.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "models/reliability/failure_rates.hpp"

namespace rackcast {
namespace {

// Daly's expected wall time for one interval is M exp(R/M) (exp((interval + checkpoint)/M) - 1).
double daly_goodput(const FailureProcess& process) {
  return process.interval / process.mtbf / std::exp(process.restart / process.mtbf) /
         std::expm1((process.interval + process.checkpoint) / process.mtbf);
}

double simulated_goodput(const FailureProcess& process, std::uint64_t seed = 1) {
  return simulate_failures(process, {}, seed).shares.useful;
}

TEST_CASE("goodput is within 0.005 of Daly's closed form, for any seed") {
  double worst = 0;
  std::uint64_t seed = 0;
  for (const double mtbf : {0.1, 0.5, 3.0, 24.0, 5000.0}) {
    for (const double interval : {1.0, 10.0, 60.0, 600.0}) {
      for (const double checkpoint : {0.0, 0.2, 5.0, 30.0}) {
        for (const double restart : {0.0, 10.0, 60.0}) {
          const FailureProcess process{hours(mtbf), minutes(restart), minutes(checkpoint), {}, minutes(interval)};
          for (int repeat = 0; repeat < 4; ++repeat) {
            worst = std::max(worst, std::abs(simulated_goodput(process, ++seed) - daly_goodput(process)));
          }
        }
      }
    }
  }
  INFO("worst error: ", worst);
  CHECK(worst < 0.005);
}

TEST_CASE("no interval has a higher goodput than the automatic one") {
  for (const double mtbf : {0.2, 3.0, 1000.0}) {
    for (const double checkpoint : {0.1, 5.0, 30.0}) {
      FailureProcess process{hours(mtbf), minutes(10), minutes(checkpoint)};
      double best = 0;
      for (int step = 0; step < 300; ++step) {
        process.interval = Seconds{std::pow(1.05, step)};
        best = std::max(best, daly_goodput(process));
      }
      process.interval = best_interval(process, {});
      CHECK(daly_goodput(process) >= best * (1 - 1e-9));
    }
  }
  // Young's sqrt(2 x 2 s x 10^6 s) = 2,000 s holds where checkpoints are short.
  CHECK(best_interval({{1e6}, {}, {2}}, {}).value == doctest::Approx(2000).epsilon(0.001));
  CHECK(best_interval({{1e6}, {}, {2}}, {5000}).value == 5000);
}

TEST_CASE("wall time divides into work, checkpoints, lost work and restarts") {
  const WallTimeShares shares = simulate_failures({hours(10), hours(1), minutes(6), {}, hours(1)}, {}, 3).shares;
  // Useful: 0.1 / e^0.1 / (e^0.11 - 1) = 0.778. Restarts: 1 - e^-0.1 = 0.095. A checkpoint is a tenth of an interval.
  CHECK(std::abs(shares.useful - 0.778) < 0.002);
  CHECK(std::abs(shares.restarts - 0.095) < 0.002);
  CHECK(std::abs(shares.checkpoints - 0.0778) < 0.002);
  CHECK(std::abs(shares.lost_work - 0.049) < 0.002);
}

TEST_CASE("a checkpoint that is still being written is lost with the rest") {
  FailureProcess process{hours(10), {}, {}, {}, hours(1)};
  const double prompt = simulated_goodput(process);
  process.checkpoint_lag = hours(1);
  CHECK(simulated_goodput(process) / prompt == doctest::Approx(std::exp(-0.1)).epsilon(0.002));
}

TEST_CASE("without a spare the job waits out each repair, and spares end the wait") {
  FailureProcess process{hours(72), {}, {}, {}, minutes(1), 0, hours(24)};
  CHECK(simulated_goodput(process) == doctest::Approx(72.0 / (72 + 24)).epsilon(0.002));
  // Erlang's loss formula, for a load of 1/3 and two nodes out: (1/18) / (1 + 1/3 + 1/18) = 0.04.
  process.spare_nodes = 1;
  CHECK(simulated_goodput(process) == doctest::Approx(0.96).epsilon(0.003));
  process.spare_nodes = 10;
  CHECK(simulated_goodput(process) > 0.999);
}

TEST_CASE("a run's median and 90th percentile follow from its count of failures") {
  // Checkpoints are free and frequent, so each failure costs just its restart of 100 s.
  const FailureProcess process{{1e5}, {100}, {}, {}, {0.01}};
  SUBCASE("none is likely") {
    const FailureOutcome outcome = simulate_failures(process, {1e3}, 1);
    CHECK(outcome.median_run.value == doctest::Approx(1e3));
    CHECK(outcome.p90_run.value == doctest::Approx(1e3));
  }
  SUBCASE("a Poisson count of mean 4 has a median of 4 and a 90th percentile of 7") {
    const FailureOutcome outcome = simulate_failures(process, {4e5}, 1);
    CHECK(std::abs(outcome.median_run.value - 4e5 - 400) < 110);
    CHECK(std::abs(outcome.p90_run.value - 4e5 - 700) < 110);
  }
  SUBCASE("one of mean 400 has 400 and 400 + 1.28 x 20") {
    const FailureOutcome outcome = simulate_failures(process, {4e7}, 1);
    CHECK(std::abs(outcome.median_run.value - 4e7 - 40000) < 200);
    CHECK(std::abs((outcome.p90_run - outcome.median_run).value - 2563) < 100);
  }
}

TEST_CASE("a job that never reaches a checkpoint has finite figures") {
  const FailureOutcome outcome = simulate_failures({{1}, hours(1), hours(1), {}, hours(1)}, days(1), 1);
  CHECK(outcome.shares.useful == least_goodput);
  CHECK(std::isfinite(outcome.p90_run.value));
}

TEST_CASE("a node's MTBF replaces every component's, but not preemption") {
  ReliabilitySettings settings;
  settings.node_mtbf = days(200);
  const std::vector<FailureCause> causes = failure_causes({100, 800, 800, 3200, 40}, settings, days(10));
  REQUIRE(causes.size() == 2);
  CHECK(causes[0].per_day == doctest::Approx(0.5));
  CHECK(causes[1].per_day == doctest::Approx(10));
}

}  // namespace
}  // namespace rackcast
