#include "models/neighbours/neighbourhood.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/collectives/parameters.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

// Every transfer that starts or ends has rates solved again. So while a job runs, a pulse makes at most the first
// number of transfers, and all together about the second, unless that would leave each fewer than the third.
constexpr double most_beats_of_a_pulse = 600;
constexpr double most_beats = 3000;
constexpr double fewest_beats_of_a_pulse = 24;

// One start of the neighbours.
struct Performance {
  Simulation& simulation;
  Time began;
  Seconds horizon;
  double beats = 1;
  bool over = false;
};

struct Player {
  std::shared_ptr<Performance> performance;
  const Pulse* pulse = nullptr;
  DemandId demand = absent;
  Random random;
  Seconds position;  // in the pulse's own time
};

// A transfer that is held up puts off the pulse's later ones by as much.
void play_after(Player player, Seconds rest) {
  const Performance& performance = *player.performance;
  Simulation& simulation = performance.simulation;
  // A job that outlasts its horizon meets coarser beats, and so only logarithmically more of them.
  const Seconds span = std::max(performance.horizon, (simulation.now() - performance.began).seconds());
  // Beats of uneven length cannot fall in with one another, or with the job.
  const Pulse::Beat beat =
      player.pulse->beat(player.position, span / performance.beats * (0.5 + player.random.uniform()));
  player.position = beat.next;
  simulation.call_at(simulation.now() + Time::from(rest + beat.wait), [player, beat, &simulation] {
    if (player.performance->over) return;
    simulation.start({.bytes_per_flow = beat.bytes, .demand = player.demand}, [player, later = beat.rest] {
      if (!player.performance->over) play_after(player, later);
    });
  });
}

// From 0 to 1: how far a neighbour is through its step.
double phase_at(Moment moment, std::uint64_t seed) {
  std::vector<int> strata(moment.count);
  std::iota(strata.begin(), strata.end(), 0);
  Random(seed).shuffle(strata);
  return (strata[moment.index] + Random(mix(seed, 0xf00)).uniform()) / moment.count;
}

}  // namespace

Neighbourhood::Neighbourhood(std::shared_ptr<const Allocation> nodes, std::vector<Neighbour> neighbours,
                             std::uint64_t seed)
    : nodes_(std::move(nodes)), neighbours_(std::move(neighbours)), seed_(mix(seed, 0xbea7)) {
  for (const Neighbour& neighbour : neighbours_) {
    ensure(&neighbour.nodes->hardware() == &nodes_->hardware(), "a neighbour is on other hardware");
    for (const Pulse& pulse : neighbour.rhythm) {
      ++pulses_;
      loads_.resize(nodes_->links().size());
      for (const LinkLoad& load : pulse.demand().loads) {
        loads_[load.link] += static_cast<float>(pulse.mean_rate().value * load.seconds_per_byte);
      }
    }
  }
}

bool Neighbourhood::meets(const Demand& demand) const {
  return pulses_ > 0 && std::ranges::any_of(demand.loads, [&](const LinkLoad& own) { return loads_[own.link] > 0; });
}

void Neighbourhood::add_loads(std::vector<TierLoad>& tiers, std::span<const Demand> demands,
                              std::span<const Bytes> moved) const {
  for (std::size_t id = 0; id < moved.size(); ++id) {
    if (moved[id].value <= 0) continue;
    for (const LinkLoad& own : demands[id].loads) {
      if (load(own.link) == 0) continue;
      const auto tier = std::ranges::find(tiers, nodes_->links().tier(own.link), &TierLoad::tier);
      if (tier != tiers.end()) tier->others = std::max(tier->others, load(own.link));
    }
  }
}

DemandId Neighbourhood::join(Simulation& simulation) const {
  const DemandId first = simulation.borrow_demands({}).first;
  for (const Neighbour& neighbour : neighbours_) {
    for (const Pulse& pulse : neighbour.rhythm) simulation.borrow_demands({&pulse.demand(), 1});
  }
  return first;
}

std::function<void()> Neighbourhood::start(Simulation& simulation, DemandId first, Moment moment,
                                           Seconds horizon) const {
  const double beats = std::clamp(most_beats / std::max(1, pulses_), fewest_beats_of_a_pulse, most_beats_of_a_pulse);
  const auto performance = std::make_shared<Performance>(Performance{simulation, simulation.now(), horizon, beats});
  DemandId demand = first;
  for (std::size_t index = 0; index < neighbours_.size(); ++index) {
    const double phase = phase_at(moment, mix(seed_, index));
    for (const Pulse& pulse : neighbours_[index].rhythm) {
      const Random random(mix(mix(seed_, demand - first), moment.index));
      play_after({performance, &pulse, demand++, random, pulse.period() * phase}, {});
    }
  }
  return [performance] { performance->over = true; };
}

Surroundings Neighbourhood::surroundings(Surroundings quiet, Moment moment, Seconds horizon) const {
  if (pulses_ == 0) return quiet;
  quiet.neighbours = [this, moment, horizon](Simulation& simulation) {
    start(simulation, join(simulation), moment, horizon);
  };
  return quiet;
}

std::shared_ptr<const Allocation> nodes_for(const Cluster& cluster, const Profile& profile,
                                            const SimulationOptions& options) {
  if (options.neighbours) return options.neighbours->nodes();
  return std::make_shared<const Allocation>(alone_on(cluster, profile, options.seed));
}

const Neighbourhood* neighbours_met(const SimulationOptions& options, std::span<const Demand> demands) {
  const Neighbourhood* around = options.neighbours.get();
  if (around == nullptr) return nullptr;
  return std::ranges::any_of(demands, [&](const Demand& demand) { return around->meets(demand); }) ? around : nullptr;
}

}  // namespace rackcast
