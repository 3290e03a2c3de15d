#include "topologies/routing/traffic.hpp"

#include <algorithm>
#include <map>

#include "sim/random.hpp"

namespace rackcast {
namespace {

// Beyond this many flows an all-to-all is routed leaf by leaf, and hashed loads are drawn.
constexpr double most_listed_flows = 100'000;
constexpr std::size_t most_pending_flows = 1U << 18U;

}  // namespace

Traffic::Traffic(const Network& network, std::uint64_t hash_seed)
    : network_(network),
      hash_seed_(mix(hash_seed, 0xec) | 1U),
      hashed_(network.hashes_flows()),
      sheet_(network.links()) {}

void Traffic::send(int from, int to, double bytes, int connections, Relay relay) {
  if (network_.domain_of(from) == network_.domain_of(to)) {
    network_.interior().send(sheet_, from, to, bytes);
    return;
  }
  const int node_gpus = network_.cluster().node.gpus;
  const Network::Nics receiving = network_.nics_of(to);
  Network::Nics sending = network_.nics_of(from);
  const bool relayed = relay == Relay::usual ? network_.relays_to_rail() : network_.has_planes();
  if (relayed && sending.first != receiving.first) {
    network_.interior().send(sheet_, from, from - from % node_gpus + to % node_gpus, bytes);
    sending = receiving;
  }
  for (int lane = 0; lane < receiving.count; ++lane) {
    cross_fabric(network_.node_of(from), sending.first + lane % sending.count, network_.node_of(to),
                 receiving.first + lane, bytes / receiving.count, connections, mix(mix(from, to), lane));
  }
}

void Traffic::cross_fabric(int from_node, int from_nic, int to_node, int to_nic, double bytes, int connections,
                           std::uint64_t connection) {
  const int from_leaf = network_.port(from_node, from_nic).leaf;
  const Port to = network_.port(to_node, to_nic);
  sheet_.add(network_.nic_out(from_node, from_nic), bytes);
  sheet_.add(network_.nic_in(to_node, to_nic), bytes);
  if (from_leaf == to.leaf) return;
  const int pairs = hashed_ ? connections * network_.cluster().fabric.queue_pairs : 1;
  for (int pair = 0; pair < pairs; ++pair) {
    flows_.push_back({from_leaf, to, bytes / pairs, mix(connection + pair, hash_seed_)});
  }
  // Hashed flows are routed one by one, so they need not all wait.
  if (hashed_ && flows_.size() >= most_pending_flows) {
    network_.fabric().route(flows_, sheet_);
    flows_.clear();
  }
}

void Traffic::exchange(std::span<const int> gpus, double local_bytes, double remote_bytes) {
  const std::vector<std::span<const int>> domains = network_.by_domain(gpus);
  for (const std::span<const int> domain : domains) network_.interior().exchange(sheet_, domain, local_bytes);
  if (domains.size() < 2) return;

  const Cluster& cluster = network_.cluster();
  if (network_.relays_to_rail()) {
    std::vector<int> everywhere(cluster.node.gpus);
    for (const int gpu : gpus) ++everywhere[gpu % cluster.node.gpus];
    for (const std::span<const int> domain : domains) relay_to_rails(domain, everywhere, remote_bytes);
  }
  const auto ranks = static_cast<double>(gpus.size());
  if (ranks * ranks * (hashed_ ? cluster.fabric.queue_pairs : 1) <= most_listed_flows) {
    exchange_by_flow(gpus, remote_bytes);
  } else {
    exchange_in_bulk(gpus, remote_bytes);
  }
}

// `everywhere` counts the group's members by their position in a node.
void Traffic::relay_to_rails(std::span<const int> domain, const std::vector<int>& everywhere, double bytes) {
  const int node_gpus = network_.cluster().node.gpus;
  std::vector<int> remote = everywhere;
  for (const int gpu : domain) --remote[gpu % node_gpus];
  for (const int from : domain) {
    for (int position = 0; position < node_gpus; ++position) {
      const int relay = from - from % node_gpus + position;
      if (network_.nics_of(relay).first == network_.nics_of(from).first) continue;
      network_.interior().send(sheet_, from, relay, bytes * remote[position]);
    }
  }
}

void Traffic::exchange_by_flow(std::span<const int> gpus, double bytes) {
  const bool relayed = network_.relays_to_rail();
  for (std::size_t begin = 0, end = 0; begin < gpus.size(); begin = end) {
    // Relayed, a node's messages to one receiver share a NIC and a path, unless their queue pairs are hashed apart.
    const int from = gpus[begin];
    end = begin + 1;
    while (relayed && end < gpus.size() && network_.node_of(gpus[end]) == network_.node_of(from)) ++end;
    const auto senders = static_cast<int>(end - begin);
    for (const int to : gpus) {
      if (network_.domain_of(to) == network_.domain_of(from)) continue;
      const Network::Nics receiving = network_.nics_of(to);
      const Network::Nics sending = relayed ? receiving : network_.nics_of(from);
      for (int lane = 0; lane < receiving.count; ++lane) {
        cross_fabric(network_.node_of(from), sending.first + lane % sending.count, network_.node_of(to),
                     receiving.first + lane, bytes * senders / receiving.count, senders, mix(mix(from, to), lane));
      }
    }
  }
}

void Traffic::exchange_in_bulk(std::span<const int> gpus, double bytes) {
  const auto ranks = static_cast<double>(gpus.size());
  const bool relayed = network_.relays_to_rail();
  // Relayed traffic stays on its rail, so each rail is an exchange of its own.
  std::map<int, std::map<int, double>> leaves_by_rail;
  for (const std::span<const int> domain : network_.by_domain(gpus)) {
    const double remote_bytes = bytes * (ranks - static_cast<double>(domain.size()));
    for (const int gpu : domain) {
      const Network::Nics nics = network_.nics_of(gpu);
      const int node = network_.node_of(gpu);
      for (int nic = nics.first; nic < nics.first + nics.count; ++nic) {
        leaves_by_rail[relayed ? nic : 0][network_.port(node, nic).leaf] += 1.0 / nics.count;
        sheet_.add(network_.nic_out(node, nic), remote_bytes / nics.count);
        sheet_.add(network_.nic_in(node, nic), remote_bytes / nics.count);
      }
    }
  }
  for (const auto& [rail, leaves] : leaves_by_rail) {
    LeafExchange exchange{.flow_bytes = bytes / network_.cluster().fabric.queue_pairs,
                          .seed = hashed_ ? mix(hash_seed_, mix(gpus.front(), rail)) | 1U : 0};
    double receivers = 0;
    for (const auto& [leaf, weight] : leaves) {
      exchange.members.push_back({leaf, weight});
      receivers += weight;
    }
    // Every rank sends to this rail's receivers, through the leaves in proportion to their members.
    exchange.bytes = bytes * ranks / receivers;
    network_.fabric().route(exchange, sheet_);
  }
}

Demand Traffic::take(double scale) {
  if (!flows_.empty()) network_.fabric().route(flows_, sheet_);
  flows_.clear();
  return sheet_.take(scale);
}

}  // namespace rackcast
