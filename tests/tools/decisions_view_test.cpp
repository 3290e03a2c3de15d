#include "tools/report/views/decisions_view.hpp"

#include <doctest/doctest.h>

namespace rackcast {
namespace {

// One GPU whose only cost is its capital, at a dollar an hour for each 35,040; or its rent.
EconomicsResult viewed_candidate(double capital_usd, double speed, double rent = 0) {
  EconomicsResult result;
  result.output.per_second = speed;
  result.cost.basis = {.server_usd = capital_usd, .gpus = 1, .rent_usd_per_hour = rent};
  result.cost.settings = {.owned = rent == 0, .utilization = 1, .ownership = {4, 0, 0, 0, 1, 0, 0, 0}};
  return result;
}

TEST_CASE("a comparison says what pays back, and when owning wins") {
  const EconomicsResult plain = viewed_candidate(35040, 100);
  const EconomicsResult gilded = viewed_candidate(70080, 100);
  const EconomicsResult cloud = viewed_candidate(0, 100, 4);
  const std::vector<Candidate> candidates{{"Plain", &plain}, {"Gilded", &gilded}, {"Cloud", &cloud}};
  Document document;
  add_decisions(document, candidates, decide(candidates));
  const std::vector<Block>& blocks = document.sections.front().blocks;
  CHECK(std::get<BulletList>(blocks.front()).items ==
        std::vector<std::string>{"Gilded costs $35,040 more to buy than Plain, and never pays that back.",
                                 "Plain costs less than Cloud above 25% utilization."});
  // Four years of rent: 35,040 hours at 4 dollars.
  const auto& chart = std::get<XyChart>(document.sections.back().blocks.front());
  CHECK(chart.series.at(2).points.back().y == doctest::Approx(140160));
  // That is 35,040 dollars a year, which is Plain's whole price.
  REQUIRE(chart.markers.size() == 1);
  CHECK(*chart.markers[0].x == doctest::Approx(12));
  CHECK(*chart.markers[0].y == doctest::Approx(35040));
}

}  // namespace
}  // namespace rackcast
