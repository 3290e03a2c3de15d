#include "models/training/folding/folding.hpp"

#include <algorithm>
#include <numeric>

#include "models/neighbours/neighbourhood.hpp"
#include "sim/large_array.hpp"

namespace rackcast::training {
namespace {

constexpr double most_load_of_others = 0.9;

// Roughly, of a byte a flow: enough to tell which replica suffers most.
Seconds time_beside(const Neighbourhood* around, const Demand& demand) {
  if (around == nullptr) return demand.time_alone({1});
  double tightest = 0;
  for (const LinkLoad& link : demand.loads) {
    tightest = std::max(tightest, link.seconds_per_byte * (1 + around->load(link.link)));
  }
  return {tightest};
}

}  // namespace

Folding::Folding(const StepModel& step, FoldLevel level, std::uint64_t hash_seed)
    : step_(step),
      level_(level),
      stage_ranks_(step.setup.job.gpus / step.plan().pipeline),
      replica_ranks_(step.plan().tensor * step.plan().context),
      unit_ranks_(folds_replicas() ? stage_ranks_ : (level == FoldLevel::replica ? replica_ranks_ : 1)),
      units_per_stage_(stage_ranks_ / unit_ranks_),
      transfers_(step.setup.network, step.setup.tuner, hash_seed),
      sends_(2 * static_cast<std::size_t>(units())) {
  for (const StageKind& kind : step.later_kinds) transfers_.add_kind(kind.setup.network, kind.setup.tuner);
  std::array<int, axis_count> unopened{};
  unopened.fill(absent);
  communicator_of_.assign(units(), unopened);
  if (level == FoldLevel::sketch) {
    open_sends(replica_ranks_);
  } else if (level == FoldLevel::stage && unit_ranks_ > replica_ranks_ && step.plan().pipeline > 1) {
    open_slowest_replica(hash_seed);
  } else {
    open_sends(unit_ranks_);
  }
  if (!step.setup.speeds.empty()) find_speeds();
}

double Folding::speed(int unit) const {
  return (speeds_.empty() ? 1 : speeds_[unit]) / (1 + step_.further_lag(stage_of(unit)));
}

int Folding::neighbour(int unit, Heading heading) const {
  return (unit + (heading == Heading::up ? units_per_stage_ : units() - units_per_stage_)) % units();
}

int Folding::communicator(int unit, Axis axis) {
  if (communicator_of_[unit][static_cast<int>(axis)] == absent) open_axis(stage_of(unit), axis);
  return communicator_of_[unit][static_cast<int>(axis)];
}

// Groups that have a unit in common run together, as one communicator.
void Folding::open_axis(int stage, Axis axis) {
  std::vector<Group> groups = axis_layout(step_.plan(), axis).groups(stage * stage_ranks_, stage_ranks_);
  const int first_unit = stage * units_per_stage_;
  std::vector<int> leader(units_per_stage_);
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int rank) {
    int unit = rank / unit_ranks_ - first_unit;
    while (leader[unit] != unit) unit = leader[unit] = leader[leader[unit]];
    return unit;
  };
  for (const Group& group : groups) {
    if (units_per_stage_ == 1) break;
    for (const int rank : group) leader[find(rank)] = find(group.front());
  }
  std::vector<std::vector<Group>> led(units_per_stage_);
  for (Group& group : groups) led[find(group.front())].push_back(std::move(group));
  std::vector<int> opened(units_per_stage_, absent);
  for (int unit = first_unit; unit < first_unit + units_per_stage_; ++unit) {
    const int head = find(unit * unit_ranks_);
    if (opened[head] == absent) {
      opened[head] = static_cast<int>(communicators_.size());
      communicators_.push_back({.first_group = led[head].front()});
      const int first_rank = step_.on(stage).first_stage * stage_ranks_;
      for (Group& group : led[head]) {
        group = on_gpus(step_.plan(), std::move(group));
        if (first_rank == 0) continue;
        for (int& gpu : group) gpu -= first_rank;
      }
      communicators_.back().id = transfers_.open(std::move(led[head]), step_.kind_of(stage));
    }
    communicators_[opened[head]].units.push_back(unit);
    communicator_of_[unit][static_cast<int>(axis)] = opened[head];
  }
}

double Folding::sends_a_step(int stage, Heading heading) const {
  return static_cast<double>(step_.share.micro_batches) * step_.schedule().sends(stage, heading);
}

bool Folding::sends_on(int stage, Heading heading) const { return sends_a_step(stage, heading) > 0; }

int Folding::next_stage(int stage, Heading heading) const {
  const int stages = step_.plan().pipeline;
  return (stage + (heading == Heading::up ? 1 : stages - 1)) % stages;
}

int Folding::place_of(int rank) const {
  if (step_.kinds() == 1) return gpu_of(step_.plan(), rank);
  return rank - step_.on(rank / stage_ranks_).first_stage * stage_ranks_;
}

Send Folding::send_of(int rank, Heading heading) const {
  const int gpus = step_.setup.job.gpus;
  const int peer = (rank + (heading == Heading::up ? stage_ranks_ : gpus - stage_ranks_)) % gpus;
  return {place_of(rank), place_of(peer)};
}

Transfer Folding::make_sends(int first_rank, int ranks, Heading heading) {
  std::vector<Send> sends;
  sends.reserve(ranks);
  for (int rank = first_rank; rank < first_rank + ranks; ++rank) sends.push_back(send_of(rank, heading));
  const int stage = first_rank / stage_ranks_;
  return transfers_.make(
      transfers_.open_sends(std::move(sends), step_.kind_of(stage), step_.kind_of(next_stage(stage, heading))),
      step_.send());
}

void Folding::open_sends(int ranks) {
  for (int unit = 0; unit < units(); ++unit) {
    for (const Heading heading : both_headings) {
      if (!sends_on(stage_of(unit), heading)) continue;
      sends_[2 * unit + static_cast<int>(heading)] = make_sends(unit * unit_ranks_, ranks, heading);
    }
  }
}

// Adds to `load` the share of each link that a replica's sends take. Returns their time in a step, were they alone but
// for the neighbours.
Seconds Folding::add_replica_sends(std::vector<Traffic>& by_kind, int replica, double steps_per_s,
                                   std::vector<double>& load) const {
  const Bytes bytes = step_.send().size;
  Seconds alone;
  for (int stage = 0; stage < step_.plan().pipeline; ++stage) {
    for (const Heading heading : both_headings) {
      if (!sends_on(stage, heading)) continue;
      const int first = stage * stage_ranks_ + replica * replica_ranks_;
      Traffic& traffic = by_kind[step_.kind_of(stage)];
      const Allocation& receiver = step_.on(next_stage(stage, heading)).setup.network;
      for (int rank = first; rank < first + replica_ranks_; ++rank) {
        const auto [from, to] = send_of(rank, heading);
        if (&receiver == &traffic.allocation()) {
          traffic.send(from, to, bytes);
        } else {
          traffic.send_to(receiver, from, to, bytes);
        }
      }
      const Demand demand = traffic.take(sends_a_step(stage, heading));
      for (const LinkLoad& link : demand.loads.listed()) load[link.link] += steps_per_s * link.seconds_per_byte;
      alone += time_beside(step_.setup.options.neighbours.get(), demand);
    }
  }
  return alone;
}

void Folding::open_slowest_replica(std::uint64_t hash_seed) {
  const int stages = step_.plan().pipeline;
  const double steps_per_s = 1 / step_.least_step_time().value;
  std::vector<Traffic> traffic;
  traffic.reserve(step_.kinds());
  for (int kind = 0; kind < step_.kinds(); ++kind) traffic.emplace_back(step_.kind(kind).setup.network, hash_seed);
  std::vector<double> load = large_array<double>(step_.setup.network.links().size());
  int slowest = 0;
  Seconds slowest_time;
  for (int replica = 0; replica < step_.plan().data; ++replica) {
    const Seconds time = add_replica_sends(traffic, replica, steps_per_s, load);
    if (time <= slowest_time * (1 + 1e-9)) continue;
    slowest = replica;
    slowest_time = time;
  }
  // Only the slowest replica's links matter from here on.
  std::vector<double> totals;
  for (int stage = 0; stage < stages; ++stage) {
    for (const Heading heading : both_headings) {
      if (!sends_on(stage, heading)) continue;
      const int first = stage * stage_ranks_ + slowest * replica_ranks_;
      const Transfer& made = sends_[2 * stage + static_cast<int>(heading)] = make_sends(first, replica_ranks_, heading);
      for (const LinkLoad& link : transfers_.demands()[made.task.demand].loads) totals.push_back(load[link.link]);
    }
  }
  add_replica_sends(traffic, slowest, -steps_per_s, load);

  auto total = totals.begin();
  for (int stage = 0; stage < stages; ++stage) {
    double stake = 0;
    for (const Heading heading : both_headings) {
      if (!sends_on(stage, heading)) continue;
      double together = 0;
      double alone = 0;
      for (LinkLoad& link : transfers_.demands()[send(stage, heading).task.demand].loads.listed()) {
        replicas_load_ = std::max(replicas_load_, load[link.link]);
        together = std::max(together, *total);
        alone = std::max(alone, *total++ - load[link.link]);
        link.seconds_per_byte /= 1 - std::clamp(load[link.link], 0.0, most_load_of_others);
      }
      stake += together - alone;
    }
    collision_stake_ = std::max(collision_stake_, stake);
  }
}

// A unit runs at its slowest GPU's speed.
void Folding::find_speeds() {
  const std::vector<double>& speeds = step_.setup.speeds;
  if (folds_replicas()) {
    speeds_ = stage_speeds(speeds, step_.plan(), step_.couples_replicas());
    return;
  }
  for (auto first = speeds.begin(); first != speeds.end(); first += unit_ranks_) {
    speeds_.push_back(*std::min_element(first, first + unit_ranks_));
  }
}

}  // namespace rackcast::training
