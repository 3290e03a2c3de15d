#include "sim/link_watch.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <memory>

#include "sim/random.hpp"
#include "sim/rate_sharing.hpp"

namespace rackcast {
namespace {

constexpr LinkId first_counted_link = 10;
constexpr int counted_links = 640;

// Random counts on most links, and a listed load on the link `own`.
Demand counted_demand(Random& random, LinkId own) {
  CountedLoads counted{first_counted_link, std::vector<std::uint16_t>(counted_links), 1e-12 * (1 + random.uniform())};
  for (std::uint16_t& count : counted.counts) {
    count = static_cast<std::uint16_t>(random.below(4) == 0 ? 0 : random.exponential(100));
  }
  counted.most = std::ranges::max(counted.counts);
  return {LinkLoads({{own, 2e-10}}, std::make_shared<const CountedLoads>(std::move(counted)))};
}

TEST_CASE("loads give their listed links, and then the counted ones that are not idle") {
  CountedLoads counted{100, std::vector<std::uint16_t>(CountedLoads::block), 0.5, 6};
  counted.counts[1] = 6;
  counted.counts[63] = 2;
  const Demand demand{LinkLoads({{7, 2.0}}, std::make_shared<const CountedLoads>(counted))};
  std::vector<std::pair<LinkId, double>> found;
  for (const auto& [link, load] : demand.loads) found.emplace_back(link, load);
  CHECK(found == std::vector<std::pair<LinkId, double>>{{7, 2}, {101, 3}, {163, 1}});
  CHECK(demand.time_alone({10}).value == 30);
  CHECK(counted.most_between(102, 200) == 2);
  CHECK(counted.most_between(0, 101) == 0);
}

TEST_CASE("counted loads get the rates that the same loads get when listed") {
  Random random(3);
  std::vector<Demand> counted;
  counted.reserve(6);
  for (LinkId own = 0; own < 6; ++own) counted.push_back(counted_demand(random, own));
  // Two sends, which are narrow, and a ring.
  for (const int links : {3, 3, 200}) {
    Demand& demand = counted.emplace_back();
    for (int hop = 0; hop < links; ++hop) demand.loads.push_back({first_counted_link + 3 * hop + links % 2, 5e-10});
  }
  std::vector<Demand> listed(counted.size());
  for (std::size_t id = 0; id < counted.size(); ++id) {
    std::ranges::copy(counted[id].loads, std::back_inserter(listed[id].loads));
  }
  RateSharing quick(counted);
  RateSharing plain(listed);
  std::vector<int> running(counted.size());
  for (int change = 0; change < 300; ++change) {
    const DemandId changed = random.below(static_cast<int>(counted.size()));
    const int transfers = running[changed] > 0 && random.uniform() < 0.8 ? -1 : 1;
    running[changed] += transfers;
    quick.change(changed, transfers);
    plain.change(changed, transfers);
    std::vector<double> loads(first_counted_link + counted_links);
    for (DemandId id = 0; id < std::ssize(counted); ++id) {
      if (running[id] == 0) continue;
      // Either may leave a link overfilled by 1e-4.
      REQUIRE(quick.rate(id).value == doctest::Approx(plain.rate(id).value).epsilon(1e-3));
      for (const auto& [link, load] : listed[id].loads) loads[link] += running[id] * quick.rate(id).value * load;
    }
    REQUIRE(std::ranges::max(loads) < 1.0002);
  }
}

TEST_CASE("too many bytes on a counted link are noticed") {
  Random random(4);
  const std::vector<Demand> demands{counted_demand(random, 0), counted_demand(random, 1)};
  double busiest = 0;
  for (LinkId link = 0; link < first_counted_link + counted_links; ++link) {
    busiest = std::max(busiest, demands[0].loads.counted()->seconds_per_byte(link) +
                                    demands[1].loads.counted()->seconds_per_byte(link));
  }
  RateSharing sharing(demands);
  const std::vector<Bytes> moved{{1}, {1}};
  CHECK(sharing.carries(moved, {busiest * 1.01}));
  CHECK_FALSE(sharing.carries(moved, {busiest * 0.99}));
}

TEST_CASE("a watch visits only the links whose fill the highest pace could make too much") {
  // Three demands, each with a tightest load of 1, on 64 links of fill 2.7 and 576 of fill 1.2.
  const std::vector<Demand> demands(3);
  std::vector<Constraint> constraints;
  for (int link = 0; link < 640; ++link) {
    const double load = link % 10 == 0 ? 0.9 : 0.4;
    constraints.push_back({{{0, load}, {1, load}, {2, load}}, static_cast<float>(3 * load)});
  }
  LinkWatch watch(constraints, addresses_of(demands), std::vector<double>(3, 1));
  const auto at = [](float pace, bool risen) {
    return std::vector<LinkWatch::Usage>{{0, pace, risen}, {1, pace, risen}, {2, pace, risen}};
  };
  // At 0.3 a fill must pass 3.3, and none does.
  CHECK(watch.overfilled(at(0.3F, true), 1000).empty());
  CHECK(watch.visits() == 0);
  // At 0.5 it must pass 2.
  CHECK(watch.overfilled(at(0.5F, true), 1000).size() == 64);
  CHECK(watch.visits() == 3 * 64);
  CHECK(watch.overfilled(at(0.9F, false), 1000).empty());
  CHECK(watch.visits() == 3 * 64);
  CHECK(watch.overfilled(at(0.9F, true), 1000).size() == 640);
  const std::span<const int> worst = watch.overfilled(at(0.9F, true), 16);
  CHECK(worst.size() == 16);
  CHECK(std::ranges::all_of(worst, [](int link) { return link % 10 == 0; }));
}

}  // namespace
}  // namespace rackcast
