#include "scenarios/import/clusters/ib_fabric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using IbDevice = IbSubnet::Device;

// A managed switch calls itself "MF0;NAME:MODEL/U1".
std::string switch_name_of(const IbDevice& device) {
  std::string_view name = device.description;
  if (scan::lower(name.substr(0, 4)) == "mf0;") name = name.substr(4, name.find(':') - 4);
  return name.empty() ? device.id : std::string(name);
}

// Switches that reduce count the port of their aggregation node too: 41, 65.
int cabled_ports(int ports) { return ports > 32 ? ports - ports % 2 : ports; }

class SubnetReader {
 public:
  explicit SubnetReader(const IbSubnet& subnet) : subnet_(subnet), switch_of_(subnet.devices.size(), -1) {
    fabric_.warnings = subnet.warnings;
  }

  IbFabric read(const std::string& file) {
    add_switches();
    for (const IbSubnet::Cable& cable : subnet_.cables) add_cable(cable);
    if (ports_.empty()) {
      throw InputError({file,
                        {},
                        {},
                        "ibnetdiscover found no host that is cabled to a switch",
                        "run it on a node of the compute fabric, naming an active adapter with --Ca"});
    }
    for (auto& [key, bundle] : bundles_) fabric_.bundles.push_back(std::move(bundle));
    fabric_.adapters = static_cast<int>(adapters_.size());
    fabric_.hosts = find_ib_hosts(std::move(ports_));
    std::map<double, int> rates;
    for (const IbHost& host : fabric_.hosts.hosts) {
      for (const IbHost::Rail& rail : host.rails) rates[rail.rate.value] += host.compute && rail.rate.value > 0 ? 1 : 0;
    }
    fabric_.nic_rate = {commonest(rates)};
    fabric_.flaws = find_flaws(fabric_);
    warn_of_gaps();
    std::ranges::move(word_flaws(fabric_), std::back_inserter(fabric_.warnings));
    warn_of_hosts();
    return std::move(fabric_);
  }

 private:
  // By name, so that the answer does not depend on the node from which the fabric was discovered.
  void add_switches() {
    std::vector<std::pair<std::string, std::size_t>> named;
    std::map<std::string, int> uses;
    for (std::size_t index = 0; index < subnet_.devices.size(); ++index) {
      if (subnet_.devices[index].kind != IbDevice::network_switch) continue;
      named.emplace_back(switch_name_of(subnet_.devices[index]), index);
      ++uses[named.back().first];
    }
    for (auto& [name, index] : named) {
      if (uses[name] > 1) name += " " + subnet_.devices[index].id;
    }
    std::ranges::stable_sort(named, naturally_before, &std::pair<std::string, std::size_t>::first);
    for (const auto& [name, index] : named) {
      switch_of_[index] = static_cast<int>(fabric_.switches.size());
      fabric_.switches.push_back({name, cabled_ports(subnet_.devices[index].ports)});
    }
  }

  void add_cable(const IbSubnet::Cable& cable) {
    const bool turned = switch_of_[cable.a.device] < switch_of_[cable.b.device];
    const IbSubnet::End& high = turned ? cable.b : cable.a;
    const IbSubnet::End& low = turned ? cable.a : cable.b;
    const int at = switch_of_[high.device], other = switch_of_[low.device];
    const IbDevice& peer = subnet_.devices[low.device];
    if (at < 0 || at == other || peer.kind == IbDevice::router) {
      ++unused_cables_;
      return;
    }
    if (other < 0 && scan::contains(scan::lower(peer.description), "aggregation node")) {
      ++fabric_.aggregation_nodes;
      return;
    }
    ++fabric_.cables_by_link[cable.link.empty() ? "unknown" : cable.link];
    if (other < 0) {
      ++fabric_.switches[at].adapters;
      adapters_.insert(low.device);
      ports_.push_back({low.device,
                        peer.description.empty() && !scan::contains(peer.id, "-") ? peer.id : peer.description,
                        low.port, at, high.port, cable.link, cable.rate});
      return;
    }
    ++fabric_.switches[at].switch_cables;
    ++fabric_.switches[other].switch_cables;
    ++bundles_.try_emplace({other, at, cable.link}, IbFabric::Bundle{other, at, 0, cable.link, cable.rate})
          .first->second.cables;
  }

  void warn_of_gaps() {
    std::vector<std::string>& warnings = fabric_.warnings;
    const auto undescribed = std::ranges::count_if(subnet_.devices, [](const IbDevice& device) {
      return device.kind == IbDevice::network_switch && !device.described;
    });
    if (undescribed > 0) {
      warnings.push_back(fmt::format("it is cut short: {} named but not described, so hosts and cables are missing",
                                     so_many(undescribed, "switch is", "switches are")));
    }
    if (unused_cables_ > 0) {
      warnings.push_back(fmt::format("{} left out, leading to a router, from host to host or back to the same switch",
                                     so_many(unused_cables_, "cable is", "cables are")));
    }
    if (const auto unknown = fabric_.cables_by_link.find("unknown"); unknown != fabric_.cables_by_link.end()) {
      warnings.push_back(fmt::format("it gives no rate that Rackcast knows for {}; the NICs' is taken",
                                     so_many(unknown->second, "cable")));
    }
  }

  void warn_of_hosts() {
    std::vector<std::string>& warnings = fabric_.warnings;
    const IbHosts& found = fabric_.hosts;
    std::vector<std::string> others, crossed;
    for (const IbHost& host : found.hosts) {
      if (!host.compute) others.push_back(host.name);
      if (host.crossed) crossed.push_back(host.name);
    }
    if (!crossed.empty()) {
      warnings.push_back(fmt::format("the adapters of {} are on other rails than the neighbours'", first_few(crossed)));
    }
    const int pieced = fabric_.compute_nodes() - fabric_.named_compute_nodes();
    if (pieced == std::ssize(found.hosts)) {
      warnings.emplace_back(
          "no adapter names its host, so each is taken for a node; give ibnetdiscover a --node-name-map");
    } else if (found.nameless_adapters > 0) {
      warnings.push_back(fmt::format(
          "{} no host{}; by the leaves that they use, they make {}{}",
          so_many(found.nameless_adapters, "adapter names", "adapters name"),
          found.default_named_adapters > 0 ? ", or only a default such as localhost" : "", so_many(pieced, "more node"),
          found.stray_adapters > 0 ? fmt::format(", with {} left over", found.stray_adapters) : ""));
    }
    if (!others.empty()) {
      warnings.push_back(fmt::format("{} taken for management or storage, and left out of the nodes: {}",
                                     so_many(std::ssize(others), "host is", "hosts are"), first_few(others)));
    }
  }

  const IbSubnet& subnet_;
  std::vector<int> switch_of_;  // by device
  IbFabric fabric_;
  std::vector<IbHostPort> ports_;
  std::set<std::size_t> adapters_;
  std::map<std::tuple<int, int, std::string>, IbFabric::Bundle> bundles_;
  int unused_cables_ = 0;
};

}  // namespace

int IbFabric::compute_nodes() const { return static_cast<int>(std::ranges::count_if(hosts.hosts, &IbHost::compute)); }

int IbFabric::named_compute_nodes() const {
  return static_cast<int>(
      std::ranges::count_if(hosts.hosts, [](const IbHost& host) { return host.compute && !host.name.empty(); }));
}

int IbFabric::leaves() const {
  return static_cast<int>(std::ranges::count_if(switches, [](const Switch& each) { return each.adapters > 0; }));
}

int IbFabric::switch_cables() const {
  int sum = 0;
  for (const Bundle& bundle : bundles) sum += bundle.cables;
  return sum;
}

int IbFabric::usual_switch_ports() const {
  std::map<int, int> counts;
  for (const Switch& each : switches) counts[each.ports] += each.ports > 0 ? 1 : 0;
  return commonest(counts);
}

int IbFabric::flawed_cables(Flaw::Kind kind, bool of_node) const {
  int sum = 0;
  for (const Flaw& flaw : flaws) sum += flaw.kind == kind && flaw.of_node == of_node ? flaw.cables : 0;
  return sum;
}

IbFabric understand_subnet(const IbSubnet& subnet, const std::string& file) { return SubnetReader(subnet).read(file); }

}  // namespace rackcast
