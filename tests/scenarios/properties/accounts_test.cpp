// What must hold of any one result: its bounds, its sums and its prices.
#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "models/cost/lifetime.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/properties/drawn.hpp"

namespace rackcast::property_tests {
namespace {

using reading::near;

std::span<const JobResult> jobs_in(const Result& result) { return kind_of(result.scenario).jobs(result); }

void check_bounds(const Result& result, Seconds least) {
  const Summary& summary = result.summary;
  CHECK(std::isfinite(summary.slowest.value));
  CHECK(summary.fastest.value >= least.value);
  CHECK(summary.fastest.value <= summary.time.value * (1 + 1e-9));
  CHECK(summary.slowest.value >= summary.time.value * (1 - 1e-9));
  for (const TierLoad& tier : summary.tiers) CHECK(tier.peak <= 1 + 1e-9);
  CHECK(summary.use.busy_share <= 1 + 1e-9);
  CHECK(result.economics.goodput <= 1);
}

TEST_CASE("no workload beats its GPUs' arithmetic, their memory or its NICs") {
  for_each_drawn(20, [](const Drawn& drawn, Random& /*random*/) {
    const std::span<const JobResult> jobs = jobs_in(drawn.result);
    REQUIRE(jobs.size() == drawn.job.least_of_jobs.size());
    REQUIRE((drawn.job.least.value > 0 || !jobs.empty()));
    check_bounds(drawn.result, drawn.job.least);
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      REQUIRE_MESSAGE(jobs[index].result, jobs[index].refusal.problem);
      check_bounds(*jobs[index].result, drawn.job.least_of_jobs[index]);
    }
  });
}

template <class Parts, class Amount>
void check_sum(const char* what, const Parts& parts, Amount amount_of, double whole) {
  INFO(std::string(what));
  double sum = 0;
  for (const auto& part : parts) {
    CHECK(amount_of(part) >= 0);
    sum += amount_of(part);
  }
  CHECK(sum == near(whole));
}

TEST_CASE("every workload's parts sum to its time, and its costs to its bill") {
  for_each_drawn(20, [](const Drawn& drawn, Random& /*random*/) {
    const Summary& summary = drawn.result.summary;
    if (!summary.parts.empty()) {
      check_sum("time", summary.parts, [](const StepPart& part) { return part.time.value; }, summary.time.value);
    }
    const CostResult& cost = drawn.result.economics.cost;
    check_sum("capital", cost.items, [](const BillItem& item) { return item.usd(); }, cost.basis.capital_usd());
    check_sum(
        "an hour", cost.hourly.lines(), [](const HourlyCost::Line& line) { return line.usd_per_hour; },
        cost.usd_per_hour);
    check_sum(
        "years", cost_by_year(cost.basis, cost.settings), [](const YearOfCost& year) { return year.total_usd(); },
        lifetime_usd(cost.basis, cost.settings));
    if (const std::span<const JobResult> jobs = jobs_in(drawn.result); !jobs.empty()) {
      check_sum(
          "jobs", jobs, [](const JobResult& job) { return job.usd; }, usd_for_work(drawn.result) * summary.amount);
    }
  });
}

// Two random price lists, and twice the first with three times the second. Each covers all that `bought` pays for.
std::array<Json, 3> draw_prices(Random& random, const CostResult& bought, bool rented) {
  std::array<Json, 3> lists;
  const auto draw = [&](const Json::json_pointer& key, double usual) {
    const double first = usual * (0.5 + random.uniform());
    const double second = usual * (0.5 + random.uniform());
    lists[0][key] = first;
    lists[1][key] = second;
    lists[2][key] = 2 * first + 3 * second;
  };
  const Json::json_pointer top;
  if (rented) {
    draw(top / "usd_per_gpu_hour", 3);
    return lists;
  }
  for (const BillItem& item : bought.items) draw(top / "prices" / item.item, item.price.usd);
  draw(top / "usd_per_kwh", 0.1);
  draw(top / "space_usd_per_kw_month", 200);
  draw(top / "staff_usd_per_gpu_year", 500);
  return lists;
}

TEST_CASE("every workload's cost is linear in the prices, and its speed does not depend on them") {
  for_each_drawn(4, [](const Drawn& drawn, Random& random) {
    Result first = drawn.result;
    std::vector<double> costs;
    for (const Json& prices : draw_prices(random, first.economics.cost, first.scenario.seed % 4 == 0)) {
      Json document = drawn.document;
      document["cost"] = prices;
      Result priced = evaluate_document(document);
      measure_alike(std::array{&first, &priced});
      CHECK(time_for_work(priced).value == near(time_for_work(first).value));
      costs.push_back(usd_for_work(priced));
    }
    CHECK(costs[0] > 0);
    CHECK(costs[2] == near(2 * costs[0] + 3 * costs[1]));
  });
}

}  // namespace
}  // namespace rackcast::property_tests
