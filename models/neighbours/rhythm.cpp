#include "models/neighbours/rhythm.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast {

Pulse::Pulse(Demand demand, std::vector<Burst> bursts, Seconds period)
    : demand_(std::move(demand)), bursts_(std::move(bursts)), before_(1) {
  ensure(!bursts_.empty(), "a pulse has no bursts");
  std::ranges::stable_sort(bursts_, {}, &Burst::start);
  Seconds free;
  for (Burst& burst : bursts_) {
    burst.start = std::max(burst.start, free);
    free = burst.end = std::max(burst.end, burst.start + Time{1}.seconds());
    before_.push_back({before_.back().bytes + burst.bytes, before_.back().busy + (burst.end - burst.start)});
  }
  period_ = std::max(period, free);
}

Pulse::Place Pulse::place_of(Seconds time) const {
  // Rounding must not leave the last sliver of a burst that has been sent.
  time += Time{1}.seconds() / 4;
  const double periods = std::floor(time / period_);
  const auto burst = std::ranges::upper_bound(bursts_, time - period_ * periods, {}, &Burst::end);
  if (burst == bursts_.end()) return {periods + 1, 0};
  return {periods, static_cast<std::size_t>(burst - bursts_.begin())};
}

Pulse::Sent Pulse::sent_before(Place place) const {
  return {before_.back().bytes * place.periods + before_[place.burst].bytes,
          before_.back().busy * place.periods + before_[place.burst].busy};
}

Pulse::Beat Pulse::beat(Seconds from, Seconds grain) const {
  const Place first = place_of(from);
  const Burst& opening = bursts_[first.burst];
  const Seconds opened = period_ * first.periods + opening.start;
  const Seconds start = std::max(from, opened);
  const Sent missed{opening.bytes * ((start - opened) / (opening.end - opening.start)), start - opened};

  Seconds end = start + grain;
  Place after = place_of(end);
  if (const Burst& last = bursts_[after.burst]; period_ * after.periods + last.start <= end) {
    end = period_ * after.periods + last.end;
    ++after.burst;
  }
  const Sent earlier = sent_before(first);
  const Sent later = sent_before(after);
  const Seconds busy = later.busy - earlier.busy - missed.busy;
  return {start - from, later.bytes - earlier.bytes - missed.bytes, std::max(Seconds{}, end - start - busy), end};
}

bool between_switches(const Links& links, LinkId link) { return links.tier(link) > Tier::node_leaf; }

bool leaves_a_leaf(const Links& links, const Demand& demand) {
  return std::ranges::any_of(demand.loads, [&](const LinkLoad& load) { return between_switches(links, load.link); });
}

std::vector<std::vector<Burst>> bursts_of(const TaskGraph& graph, const Execution& execution) {
  std::vector<std::vector<Burst>> bursts(execution.moved.size());
  for (std::size_t id = 0; id < graph.tasks.size(); ++id) {
    const Task& task = graph.tasks[id];
    if (task.demand == absent || task.bytes_per_flow.value <= 0) continue;
    const Execution::Span& span = execution.spans[id];
    bursts[task.demand].push_back({(span.start + task.fixed).seconds(), span.end.seconds(), task.bytes_per_flow});
  }
  return bursts;
}

Rhythm rhythm_of(const Links& links, std::span<const Demand> demands, std::vector<std::vector<Burst>> bursts,
                 Seconds period) {
  Rhythm rhythm;
  for (std::size_t id = 0; id < bursts.size(); ++id) {
    if (bursts[id].empty() || !leaves_a_leaf(links, demands[id])) continue;
    rhythm.emplace_back(demands[id], std::move(bursts[id]), period);
  }
  return rhythm;
}

}  // namespace rackcast
