#include "topologies/allocation/traffic.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

// Beyond this many flows an all-to-all is routed leaf by leaf, and hashed loads are drawn.
constexpr double most_listed_flows = 100'000;

}  // namespace

Traffic::Traffic(const Allocation& allocation, std::uint64_t hash_seed)
    : allocation_(allocation),
      hash_seed_(hash_seed),
      router_(allocation.hardware(), hash_seed + allocation.hash_offset()) {}

inline void Traffic::send_within(int from, int to, double bytes) {
  router_.send(allocation_.group(), allocation_.place_of_gpu(from), allocation_.place_of_gpu(to), bytes);
}

inline void Traffic::reach_nics(const Allocation& owner, int gpu, Way way, double bytes) {
  const Hardware::Group& group = owner.group();
  if (group.nics >= group.gpus || group.nics == 0 || group.interior.joins_whole_node()) return;
  // A NIC that GPUs share sits beside the first of them.
  const int place = owner.place_of_gpu(gpu);
  const int beside = place - place % group.gpus + divide_up(owner.nics_of(gpu).first * group.gpus, group.nics);
  router_.pass_to_nic(group, way == Way::out ? place : beside, way == Way::out ? beside : place, bytes);
}

void Traffic::send(int from, int to, Bytes size, int connections, Relay relay) {
  send_on(from, from, to, to, size, connections, relay);
}

void Traffic::send_on(int from, int exit, int entry, int to, Bytes size, int connections, Relay relay) {
  if (allocation_.domain_of(from) == allocation_.domain_of(to)) return send_within(from, to, size.value);
  const int node_gpus = allocation_.cluster().node.gpus;
  const Allocation::Nics receiving = allocation_.nics_of(to);
  Allocation::Nics sending = allocation_.nics_of(from);
  if (sending.first != receiving.first &&
      (relay == Relay::usual ? allocation_.relays_to_rail() : allocation_.hardware().has_planes())) {
    exit = from - from % node_gpus + to % node_gpus;
    send_within(from, exit, size.value);
    sending = receiving;
  }
  reach_nics(allocation_, exit, Way::out, size.value);
  reach_nics(allocation_, entry, Way::in, size.value);
  for (int lane = 0; lane < receiving.count; ++lane) {
    router_.cross_fabric(allocation_.place_of_nic(allocation_.node_of(from), sending.first + lane % sending.count),
                         allocation_.place_of_nic(allocation_.node_of(to), receiving.first + lane),
                         size.value / receiving.count, connections, connection_name(from, to, lane));
  }
}

void Traffic::send_to(const Allocation& other, int from, int to, Bytes size) {
  ensure(&other.hardware() == &allocation_.hardware(), "a send leaves its hardware");
  const Hardware::Group& group = allocation_.group();
  const int domain = group.interior.domain_size();
  if (&group == &other.group() && allocation_.place_of_gpu(from) / domain == other.place_of_gpu(to) / domain) {
    return router_.send(group, allocation_.place_of_gpu(from), other.place_of_gpu(to), size.value);
  }
  const Allocation::Nics receiving = other.nics_of(to);
  Allocation::Nics sending = allocation_.nics_of(from);
  if (allocation_.hardware().has_planes() && group.nics > 0) {
    // Where there are planes, all nodes have as many NICs; the data leaves by the GPU nearest to the receiver's.
    if (sending.first != receiving.first) {
      send_within(from, from - from % group.gpus + receiving.first * group.gpus / group.nics, size.value);
    }
    sending = receiving;
  } else {
    reach_nics(allocation_, from, Way::out, size.value);
  }
  reach_nics(other, to, Way::in, size.value);
  const int lanes = std::lcm(sending.count, receiving.count);
  for (int lane = 0; lane < lanes; ++lane) {
    router_.cross_fabric(allocation_.place_of_nic(allocation_.node_of(from), sending.first + lane % sending.count),
                         other.place_of_nic(other.node_of(to), receiving.first + lane % receiving.count),
                         size.value / lanes, 1, mix(mix(from, to), mix(lane, other.hash_offset())));
  }
}

void Traffic::shift(std::span<const int> gpus, std::span<const Shift> shifts, int connections, std::size_t circles) {
  const Allocation::Nics rail = allocation_.nics_of(gpus.front());
  const Hardware::Group& group = allocation_.group();
  const auto on_rail = [&](int gpu) { return allocation_.nics_of(gpu).first == rail.first; };
  // On one rail, and with the NICs in reach of each GPU, nothing moves inside a node.
  const bool in_reach = group.nics >= group.gpus || (group.nics > 0 && group.interior.joins_whole_node());
  if (!router_.listing() && in_reach && std::ranges::all_of(gpus, on_rail)) {
    std::vector<Shift> on_a_lane(shifts.begin(), shifts.end());
    for (Shift& each : on_a_lane) each.bytes /= rail.count;
    std::vector<Router::Member> members(gpus.size());
    for (int lane = 0; lane < rail.count; ++lane) {
      std::ranges::transform(gpus, members.begin(), [&](int gpu) {
        return Router::Member{allocation_.place_of_nic(allocation_.node_of(gpu), rail.first + lane), gpu, lane};
      });
      router_.shift(members, on_a_lane, connections, circles * rail.count);
    }
    return;
  }
  for (const Shift& each : shifts) {
    for (std::size_t from = 0; from < gpus.size(); ++from) {
      send(gpus[from], gpus[(from + each.distance) % gpus.size()], Bytes{each.bytes}, connections);
    }
  }
}

void Traffic::circulate(std::span<const int> gpus, Bytes size) {
  if (gpus.size() > 1) router_.circulate(allocation_.group(), allocation_.places_of_gpus(gpus, placed_), size.value);
}

void Traffic::exchange(std::span<const int> gpus, Bytes local, Bytes remote) {
  const std::vector<std::span<const int>> domains = allocation_.by_domain(gpus);
  for (const std::span<const int> domain : domains) {
    router_.exchange(allocation_.group(), allocation_.places_of_gpus(domain, placed_), local.value);
  }
  if (domains.size() < 2) return;

  const Cluster& cluster = allocation_.cluster();
  if (allocation_.relays_to_rail()) {
    std::vector<int> everywhere(cluster.node.gpus);
    for (const int gpu : gpus) ++everywhere[gpu % cluster.node.gpus];
    for (const std::span<const int> domain : domains) relay_to_rails(domain, everywhere, remote.value);
  }
  const auto ranks = static_cast<double>(gpus.size());
  for (const std::span<const int> domain : domains) {
    const double bytes = remote.value * (ranks - static_cast<double>(domain.size()));
    for (const int gpu : domain) {
      reach_nics(allocation_, gpu, Way::out, bytes);
      reach_nics(allocation_, gpu, Way::in, bytes);
    }
  }
  if (router_.listing() ||
      ranks * ranks * (allocation_.hashes_flows() ? cluster.fabric.queue_pairs : 1) <= most_listed_flows) {
    exchange_by_flow(gpus, remote.value);
  } else {
    exchange_in_bulk(gpus, remote.value);
  }
}

// `everywhere` counts the group's members by their position in a node.
void Traffic::relay_to_rails(std::span<const int> domain, const std::vector<int>& everywhere, double bytes) {
  const int node_gpus = allocation_.cluster().node.gpus;
  std::vector<int> remote = everywhere;
  for (const int gpu : domain) --remote[gpu % node_gpus];
  for (const int from : domain) {
    for (int position = 0; position < node_gpus; ++position) {
      const int relay = from - from % node_gpus + position;
      if (allocation_.nics_of(relay).first == allocation_.nics_of(from).first) continue;
      send_within(from, relay, bytes * remote[position]);
    }
  }
}

void Traffic::exchange_by_flow(std::span<const int> gpus, double bytes) {
  const bool relayed = allocation_.relays_to_rail();
  for (std::size_t begin = 0, end = 0; begin < gpus.size(); begin = end) {
    // Relayed, a node's messages to one receiver share a NIC and a path, unless their queue pairs are hashed apart.
    const int from = gpus[begin];
    end = begin + 1;
    while (relayed && end < gpus.size() && allocation_.node_of(gpus[end]) == allocation_.node_of(from)) ++end;
    const auto senders = static_cast<int>(end - begin);
    for (const int to : gpus) {
      if (allocation_.domain_of(to) == allocation_.domain_of(from)) continue;
      const Allocation::Nics receiving = allocation_.nics_of(to);
      const Allocation::Nics sending = relayed ? receiving : allocation_.nics_of(from);
      for (int lane = 0; lane < receiving.count; ++lane) {
        router_.cross_fabric(allocation_.place_of_nic(allocation_.node_of(from), sending.first + lane % sending.count),
                             allocation_.place_of_nic(allocation_.node_of(to), receiving.first + lane),
                             bytes * senders / receiving.count, senders, connection_name(from, to, lane));
      }
    }
  }
}

void Traffic::exchange_in_bulk(std::span<const int> gpus, double bytes) {
  const auto ranks = static_cast<double>(gpus.size());
  const bool relayed = allocation_.relays_to_rail();
  // Relayed traffic stays on its rail, so each rail is an exchange of its own.
  std::map<int, std::map<int, double>> leaves_by_rail;
  for (const std::span<const int> domain : allocation_.by_domain(gpus)) {
    const double remote_bytes = bytes * (ranks - static_cast<double>(domain.size()));
    for (const int gpu : domain) {
      const Allocation::Nics nics = allocation_.nics_of(gpu);
      const int node = allocation_.node_of(gpu);
      for (int nic = nics.first; nic < nics.first + nics.count; ++nic) {
        leaves_by_rail[relayed ? nic : 0][allocation_.port(node, nic).leaf] += 1.0 / nics.count;
        router_.load_nic(allocation_.place_of_nic(node, nic), remote_bytes / nics.count);
      }
    }
  }
  for (const auto& [rail, leaves] : leaves_by_rail) {
    LeafExchange exchange{.flow_bytes = bytes / allocation_.cluster().fabric.queue_pairs};
    double receivers = 0;
    for (const auto& [leaf, weight] : leaves) {
      exchange.members.push_back({leaf, weight});
      receivers += weight;
    }
    // Every rank sends to this rail's receivers, through the leaves in proportion to their members.
    exchange.bytes = bytes * ranks / receivers;
    router_.exchange(allocation_.group(), std::move(exchange), mix(gpus.front(), rail));
  }
}

std::vector<Flow> Traffic::flows_of(const std::function<void(Traffic&)>& add, double scale) {
  std::vector<Flow> flows;
  router_.list_into(flows, scale);
  add(*this);
  return flows;
}

}  // namespace rackcast
