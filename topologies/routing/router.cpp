#include "topologies/routing/router.hpp"

#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_pending_flows = 1U << 18U;

}  // namespace

Router::Router(const Hardware& hardware, std::uint64_t hash_seed)
    : hardware_(hardware),
      hash_seed_(mix(hash_seed, 0xec) | 1U),
      hashed_(hardware.hashes_flows()),
      sheet_(hardware.links()) {}

void Router::circulate(const Hardware::Group& group, std::span<const int> gpus, double bytes) {
  if (!listing()) return group.interior.circulate(sheet_, gpus, bytes);
  for (std::size_t member = 0; member < gpus.size(); ++member) {
    const int next = gpus[(member + 1) % gpus.size()];
    group.interior.circulate_hop(sheet_, gpus, member, bytes);
    list_between_gpus(group, gpus[member], next, bytes);
  }
}

void Router::exchange(const Hardware::Group& group, std::span<const int> gpus, double bytes) {
  if (!listing()) return group.interior.exchange(sheet_, gpus, bytes);
  for (const int from : gpus) {
    for (const int to : gpus) send(group, from, to, bytes);
  }
}

void Router::pass_to_nic(const Hardware::Group& group, int from, int to, double bytes) {
  group.interior.pass_to_nic(sheet_, from, to, bytes);
  if (listing() && !sheet_.empty()) list_between_gpus(group, from, to, bytes);
}

void Router::cross_fabric(const NicPlace& from, const NicPlace& to, double bytes, int connections, std::uint64_t name) {
  fabric_ = &hardware_.fabric_of(from.group->nics == 0 ? *from.group : *to.group);
  const int from_leaf = fabric_->port(hardware_.position_of(from.group->first_node + from.node), from.nic).leaf;
  const Port port = fabric_->port(hardware_.position_of(to.group->first_node + to.node), to.nic);
  if (!listing()) {
    sheet_.add(from.group->nic_out(from.node, from.nic), bytes);
    sheet_.add(to.group->nic_in(to.node, to.nic), bytes);
    if (from_leaf == port.leaf) return;
  }
  const int pairs = hashed_ ? connections * hardware_.machine().fabric.queue_pairs : 1;
  for (int pair = 0; pair < pairs; ++pair) {
    pending_.push_back({from_leaf, port, bytes / pairs, mix(name + pair, hash_seed_)});
  }
  if (listing()) {
    for (const LeafFlow& flow : pending_) list_between_nics(from, to, flow);
    pending_.clear();
  } else if (hashed_ && pending_.size() >= most_pending_flows) {
    // Hashed flows are routed one by one, so they need not all wait.
    fabric_->route(pending_, sheet_);
    pending_.clear();
  }
}

void Router::load_nic(const NicPlace& place, double bytes) {
  sheet_.add(place.group->nic_out(place.node, place.nic), bytes);
  sheet_.add(place.group->nic_in(place.node, place.nic), bytes);
}

void Router::exchange(const Hardware::Group& group, LeafExchange exchange, std::uint64_t name) {
  exchange.seed = hashed_ ? mix(hash_seed_, name) | 1U : 0;
  hardware_.fabric_of(group).route(exchange, sheet_);
}

Demand Router::take(double scale) {
  if (!pending_.empty()) fabric_->route(pending_, sheet_);
  pending_.clear();
  return sheet_.take(scale);
}

void Router::list_into(std::vector<Flow>& flows, double scale) {
  listed_ = &flows;
  listed_scale_ = scale;
}

// Its links are on the sheet already.
void Router::list_between_gpus(const Hardware::Group& group, int from, int to, double bytes) {
  if (from == to || bytes <= 0) return;
  const auto end = [&](int gpu) {
    return FlowEnd{FlowEnd::Kind::gpu, group.first_node + gpu / group.gpus, gpu % group.gpus};
  };
  listed_->push_back({end(from), end(to), bytes * listed_scale_, sheet_.take(listed_scale_).loads});
}

void Router::list_between_nics(const NicPlace& from, const NicPlace& to, const LeafFlow& flow) {
  if (flow.bytes <= 0) return;
  sheet_.add(from.group->nic_out(from.node, from.nic), flow.bytes);
  if (flow.from != flow.to.leaf) fabric_->route({&flow, 1}, sheet_);
  sheet_.add(to.group->nic_in(to.node, to.nic), flow.bytes);
  const auto end = [](const NicPlace& place) {
    return FlowEnd{FlowEnd::Kind::nic, place.group->first_node + place.node, place.nic};
  };
  listed_->push_back({end(from), end(to), flow.bytes * listed_scale_, sheet_.take(listed_scale_).loads});
}

}  // namespace rackcast
