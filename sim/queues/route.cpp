#include "sim/queues/route.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "sim/error.hpp"

namespace rackcast {
namespace {

struct CrossedLink {
  QueuedRoute::Hop hop;
  int from = -1, to = -1;
};

// Follows every branch of one flow. What reaches a switch leaves it in the proportions of the flow's loads.
class PathFinder {
 public:
  PathFinder(std::vector<CrossedLink> links, double most_hops, double& hops)
      : links_(std::move(links)), most_hops_(most_hops), hops_(hops) {}

  std::vector<QueuedRoute::Path> paths() {
    QueuedRoute::Path path;
    if (links_.size() > 2 && links_[1].from >= 0) {
      path.hops = {links_.front().hop};
      branch(path, links_[1].from);
    } else {
      for (const CrossedLink& link : links_) path.hops.push_back(link.hop);
      keep(std::move(path));
    }
    return std::move(paths_);
  }

 private:
  void branch(const QueuedRoute::Path& so_far, int at) {
    double leaving = 0;
    for (const CrossedLink& link : links_) leaving += link.from == at ? link.hop.share : 0;
    if (leaving == 0) {
      QueuedRoute::Path whole = so_far;
      whole.hops.push_back(links_.back().hop);
      return keep(std::move(whole));
    }
    ensure(so_far.hops.size() < links_.size(), "a flow's path has a loop");
    for (const CrossedLink& link : links_) {
      if (link.from != at) continue;
      QueuedRoute::Path longer = so_far;
      longer.share *= link.hop.share / leaving;
      longer.hops.push_back({link.hop.link});
      branch(longer, link.to);
    }
  }

  void keep(QueuedRoute::Path path) {
    hops_ += static_cast<double>(path.hops.size());
    if (hops_ > most_hops_) refuse_queues(fmt::format("a transfer's paths cross more than {:.0f} links", most_hops_));
    paths_.push_back(std::move(path));
  }

  std::vector<CrossedLink> links_;
  double most_hops_;
  double& hops_;
  std::vector<QueuedRoute::Path> paths_;
};

}  // namespace

void refuse_queues(const std::string& problem) {
  refuse("--network", "queues", problem, "use --network rates, or fewer GPUs or flows");
}

QueuedRoute queued_route(const Demand& demand, const QueueSettings& settings) {
  ensure(static_cast<bool>(demand.list_flows), "a demand on queues cannot list its flows");
  QueuedRoute route;
  std::map<LinkId, double> sending, receiving;
  double hops = 0;
  for (const Flow& flow : demand.list_flows()) {
    if (flow.from.kind != FlowEnd::Kind::nic) continue;
    std::vector<CrossedLink> crossed;
    for (const LinkLoad& load : flow.path) {
      const QueuedLink link = settings.link(load.link);
      if (link.capacity.value == 0) continue;
      if (crossed.empty()) sending[load.link] += load.seconds_per_byte;
      crossed.push_back({{load.link, load.seconds_per_byte * link.capacity.value / flow.weight}, link.from, link.to});
    }
    ensure(crossed.size() >= 2, "a flow between NICs does not cross them");
    receiving[crossed.back().hop.link] += flow.weight;
    route.flows.push_back({flow.weight, 0, PathFinder(std::move(crossed), settings.most_hops, hops).paths()});
    route.heaviest = std::max(route.heaviest, flow.weight);
    const auto links = static_cast<int>(route.flows.back().paths.front().hops.size());
    route.round_trip = std::max(route.round_trip, settings.one_way(links) * 2);
  }
  for (const auto& [link, load] : sending) route.senders.push_back({link, load});
  route.window_rate = {std::numeric_limits<double>::infinity()};
  for (QueuedRoute::NicFlow& flow : route.flows) {
    const Bytes lead = demand.window.value_or(settings.usual_window) / receiving[flow.paths.front().hops.back().link];
    flow.window = lead.value * flow.weight;
    if (route.round_trip.value > 0) route.window_rate = std::min(route.window_rate, lead / route.round_trip);
  }
  return route;
}

}  // namespace rackcast
