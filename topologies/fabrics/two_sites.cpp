#include <array>
#include <utility>

#include "sim/error.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {
namespace {

// A fat tree in each site. Traffic for the other site climbs to the top of its own tree, crosses the one link that all
// of it shares, and comes down the other tree. The second site's switches are numbered after the first's.
class TwoSites final : public SwitchFabric {
 public:
  TwoSites(Cluster cluster, const Sites& sites)
      : first_nodes_(sites.first_nodes), rate_(usable_rate(cluster.fabric, sites.rate)) {
    const std::array nodes{first_nodes_, cluster.nodes - first_nodes_};
    for (std::size_t site = 0; site < trees_.size(); ++site) {
      cluster.nodes = nodes[site];
      trees_[site] = make_fat_tree(cluster);
    }
    first_switches_ = static_cast<int>(trees_[0]->wiring().switches.size());
  }

  void add_links(Links& links) override {
    std::array<std::vector<FailedCable>, 2> failed;
    for (FailedCable cable : failed_cables()) {
      const int site = site_of(cable.bundle.from);
      cable.bundle.from = within_site(cable.bundle.from);
      cable.bundle.to = within_site(cable.bundle.to);
      failed[site].push_back(cable);
    }
    for (std::size_t site = 0; site < trees_.size(); ++site) {
      trees_[site]->fail(std::move(failed[site]));
      trees_[site]->add_links(links);
    }
    outward_ = links.add(2, Tier::site_link, rate_);
  }

  // The link between the sites is bought and repaired apart from the cables, so it is not among them.
  Wiring wiring() const override {
    Wiring whole = trees_[0]->wiring();
    const Wiring second = trees_[1]->wiring();
    whole.switches.insert(whole.switches.end(), second.switches.begin(), second.switches.end());
    for (Wiring::Bundle bundle : second.bundles) {
      bundle.from += first_switches_;
      bundle.to += first_switches_;
      whole.bundles.push_back(bundle);
    }
    whole.pods += second.pods;
    whole.nics_per_leaf = std::max(whole.nics_per_leaf, second.nics_per_leaf);
    return whole;
  }

  Port port(int node, int nic) const override {
    if (node < first_nodes_) return trees_[0]->port(node, nic);
    Port found = trees_[1]->port(node - first_nodes_, nic);
    found.leaf += first_switches_;
    return found;
  }

  int switches_between(int from_leaf, int to_leaf) const override {
    if (site_of(from_leaf) != site_of(to_leaf)) return trees_[0]->levels() + trees_[1]->levels();
    return trees_[site_of(from_leaf)]->switches_between(within_site(from_leaf), within_site(to_leaf));
  }

  void route(std::span<const LeafFlow> flows, LoadSheet& sheet) const override {
    for (LeafFlow flow : flows) {
      const int from = site_of(flow.from);
      const int to = site_of(flow.to.leaf);
      flow.from = within_site(flow.from);
      flow.to.leaf = within_site(flow.to.leaf);
      if (from == to) {
        trees_[from]->route({&flow, 1}, sheet);
        continue;
      }
      trees_[from]->climb(flow, sheet);
      sheet.add(outward_ + from, flow.bytes);
      trees_[to]->descend(flow, sheet);
    }
  }

  void route(const LeafExchange& exchange, LoadSheet& sheet) const override {
    std::array<LeafExchange, 2> halves{exchange, exchange};
    std::array<double, 2> weights{};
    for (LeafExchange& half : halves) half.members.clear();
    for (const LeafExchange::Member& member : exchange.members) {
      halves[site_of(member.leaf)].members.push_back({within_site(member.leaf), member.weight});
      weights[site_of(member.leaf)] += member.weight;
    }
    for (int site = 0; site < 2; ++site) {
      trees_[site]->route(halves[site], sheet);
      if (weights[1 - site] == 0) continue;
      halves[site].bytes *= weights[1 - site];
      trees_[site]->exchange_outside(halves[site], sheet);
      sheet.add(outward_ + site, halves[site].bytes * weights[site]);
    }
  }

 private:
  int site_of(int vertex) const { return vertex < first_switches_ ? 0 : 1; }
  int within_site(int vertex) const { return vertex - site_of(vertex) * first_switches_; }

  int first_nodes_;
  DataRate rate_;
  std::array<std::unique_ptr<TreeFabric>, 2> trees_;
  int first_switches_ = 0;
  LinkId outward_ = 0;  // from the first site; the link back follows it
};

}  // namespace

std::unique_ptr<SwitchFabric> make_two_sites(const Cluster& cluster) {
  const Fabric& fabric = cluster.fabric;
  if (fabric.topology != Topology::fat_tree && fabric.topology != Topology::rail_only) {
    refuse("cluster.sites", "", "only fat trees and rail-only fabrics have top switches for the link to join",
           R"(set cluster.fabric.topology to "fat-tree", or draw the link in a custom topology)");
  }
  return std::make_unique<TwoSites>(cluster, fabric.sites.value_or(Sites{}));
}

}  // namespace rackcast
