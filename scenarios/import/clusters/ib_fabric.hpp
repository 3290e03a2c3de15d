#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenarios/import/clusters/ib_hosts.hpp"
#include "scenarios/import/clusters/ibnetdiscover.hpp"

namespace rackcast {

// What a subnet is made of, and what is wrong with it.
struct IbFabric {
  struct Switch {
    std::string name;
    int ports = 0;  // that take a cable
    int adapters = 0, switch_cables = 0;
  };
  // Parallel cables of one rate.
  struct Bundle {
    int from = 0, to = 0;
    int cables = 0;
    std::string link;
    DataRate rate;
  };
  struct Flaw {
    enum Kind { missing, slow };
    Kind kind = missing;
    bool of_node = false;
    std::string from, to;  // `to` is empty where a node lacks a cable
    int cables = 1;
    std::string link, usual_link;  // of a slow one
  };
  std::vector<Switch> switches;
  std::vector<Bundle> bundles;
  IbHosts hosts;
  int adapters = 0;           // of hosts
  int aggregation_nodes = 0;  // SHARP's, which are part of the switches
  DataRate nic_rate;          // the usual, of compute nodes
  std::map<std::string, int> cables_by_link;
  std::vector<Flaw> flaws;
  std::vector<std::string> warnings;

  int compute_nodes() const;
  int named_compute_nodes() const;
  int leaves() const;
  int switch_cables() const;
  int usual_switch_ports() const;
  int flawed_cables(Flaw::Kind kind, bool of_node) const;
};

// Throws InputError where no host is cabled to a switch.
IbFabric understand_subnet(const IbSubnet& subnet, const std::string& file);

// The cables that are missing or slow, going by what the rest of the fabric has.
std::vector<IbFabric::Flaw> find_flaws(const IbFabric& fabric);
// A sentence for each kind of flaw.
std::vector<std::string> word_flaws(const IbFabric& fabric);

// The value that comes up most, and of two such the larger.
template <class Value>
Value commonest(const std::map<Value, int>& counts) {
  Value found{};
  int most = 0;
  for (const auto& [value, count] : counts) {
    if (count < most) continue;
    found = value;
    most = count;
  }
  return found;
}

}  // namespace rackcast
