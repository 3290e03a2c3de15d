#include "topologies/hardware/pcie_links.hpp"

#include <algorithm>
#include <cstdint>

#include "sim/arithmetic.hpp"

namespace rackcast {

PcieLinks::PcieLinks(const Node& node, int nodes, double share, Links& links)
    : node_gpus_(node.gpus),
      gpus_per_switch_(node.pcie.gpus_per_switch),
      switches_(divide_up(node.gpus, gpus_per_switch_)),
      sockets_(std::min(node.pcie.sockets, switches_)) {
  const auto add = [&](int each, Tier tier, DataRate rate) {
    return links.add(std::int64_t{2} * nodes * each, tier, (rate.value > 0 ? rate : node.gpu.pcie_rate) * share);
  };
  own_ = add(node.gpus, Tier::pcie, node.gpu.pcie_rate);
  if (gpus_per_switch_ > 1) uplinks_ = add(switches_, Tier::pcie, node.pcie.uplink_rate);
  if (sockets_ > 1) socket_links_ = add(sockets_, Tier::sockets, node.pcie.socket_rate);
}

}  // namespace rackcast
