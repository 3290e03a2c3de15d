#include "models/reliability/failure_rates.hpp"

namespace rackcast {

std::vector<FailureCause> failure_causes(const ExposedParts& parts, const ReliabilitySettings& settings,
                                         Seconds preemption_mtbf) {
  std::vector<FailureCause> causes;
  const auto add = [&](const char* name, double count, Seconds mtbf, bool loses_node) {
    if (count > 0 && mtbf.value > 0) causes.push_back({name, count * (days(1) / mtbf), loses_node});
  };
  if (settings.node_mtbf) {
    add("node", parts.nodes, *settings.node_mtbf, true);
  } else {
    add("gpu", parts.gpus, settings.mtbf.gpu, true);
    add("host", parts.nodes, settings.mtbf.host, true);
    add("nic", parts.nics, settings.mtbf.nic, true);
    add("transceiver", parts.transceivers, settings.mtbf.transceiver, false);
    add("switch", parts.switches, settings.mtbf.network_switch, false);
    add("software", parts.gpus, settings.mtbf.software, false);
  }
  add("preemption", parts.nodes, preemption_mtbf, false);
  return causes;
}

}  // namespace rackcast
