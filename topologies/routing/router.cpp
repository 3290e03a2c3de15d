#include "topologies/routing/router.hpp"

#include <utility>

namespace rackcast {
namespace {

constexpr std::size_t most_pending_flows = 1U << 10U;
// Counts take two bytes on every link of the fabric, and a list takes sixteen on each of a flow's four.
constexpr std::size_t links_worth_a_listed_flow = 32;
constexpr std::size_t fewest_counted_links = 1U << 15U;

}  // namespace

Router::Router(const Hardware& hardware, std::uint64_t hash_seed)
    : hardware_(hardware),
      hash_seed_(mix(hash_seed, 0xec) | 1U),
      hashed_(hardware.hashes_flows()),
      pinned_(pins_flows(hardware.machine().fabric.routing)),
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
  } else if (pinned_ && pending_.size() >= most_pending_flows) {
    // Pinned flows are routed one by one, so they need not all wait.
    route_pending();
  }
}

void Router::route_pending() {
  if (!pending_.empty()) fabric_->route(pending_, sheet_);
  pending_.clear();
}

void Router::shift(std::span<const Member> members, std::span<const Shift> shifts, int connections,
                   std::size_t circles) {
  const Hardware::Group& group = *members.front().nic.group;
  fabric_ = &hardware_.fabric_of(group);
  double sent = 0;
  for (const Shift& each : shifts) sent += each.bytes;
  std::vector<Port> ports;
  ports.reserve(members.size());
  for (const Member& member : members) {
    load_nic(member.nic, sent);
    ports.push_back(fabric_->port(hardware_.position_of(group.first_node + member.nic.node), member.nic.nic));
  }

  const int pairs = hashed_ ? connections * hardware_.machine().fabric.queue_pairs : 1;
  const auto links = static_cast<std::size_t>(hardware_.links().size() - hardware_.first_fabric_link());
  const std::size_t flows = circles * members.size() * shifts.size() * pairs;
  const bool dense = pinned_ && links >= fewest_counted_links && flows * links_worth_a_listed_flow >= links;
  if (pinned_) route_pending();
  const bool counted = dense && sheet_.start_counting(hardware_.first_fabric_link(), shifts.back().bytes / pairs);
  std::vector<double> flow_bytes;
  flow_bytes.reserve(shifts.size());
  for (const Shift& each : shifts) flow_bytes.push_back(each.bytes / (counted ? shifts.back().bytes : pairs));

  // Sender by sender, so that its uplinks stay in the cache.
  std::size_t filled = pending_.size();
  pending_.resize(pinned_ ? most_pending_flows + shifts.size() * pairs : filled + members.size() * shifts.size());
  for (std::size_t from = 0; from < members.size(); ++from) {
    for (std::size_t index = 0; index < shifts.size(); ++index) {
      std::size_t to = from + shifts[index].distance;
      if (to >= members.size()) to -= members.size();
      if (ports[from].leaf == ports[to].leaf) continue;
      const std::uint64_t name = connection_name(members[from].gpu, members[to].gpu, members[to].lane);
      for (int pair = 0; pair < pairs; ++pair) {
        pending_[filled++] = {ports[from].leaf, ports[to], flow_bytes[index], mix(name + pair, hash_seed_)};
      }
    }
    if (pinned_ && filled >= most_pending_flows) {
      fabric_->route(std::span(pending_).first(std::exchange(filled, 0)), sheet_);
    }
  }
  pending_.resize(filled);
  if (!counted) return;
  route_pending();
  sheet_.stop_counting();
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
  route_pending();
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
  listed_->push_back({end(from), end(to), bytes * listed_scale_, sheet_.take_list(listed_scale_)});
}

void Router::list_between_nics(const NicPlace& from, const NicPlace& to, const LeafFlow& flow) {
  if (flow.bytes <= 0) return;
  sheet_.add(from.group->nic_out(from.node, from.nic), flow.bytes);
  if (flow.from != flow.to.leaf) fabric_->route({&flow, 1}, sheet_);
  sheet_.add(to.group->nic_in(to.node, to.nic), flow.bytes);
  const auto end = [](const NicPlace& place) {
    return FlowEnd{FlowEnd::Kind::nic, place.group->first_node + place.node, place.nic};
  };
  listed_->push_back({end(from), end(to), flow.bytes * listed_scale_, sheet_.take_list(listed_scale_)});
}

}  // namespace rackcast
