#include "models/cost/power_draw.hpp"

namespace rackcast {

Watts power_draw(const Cluster& cluster, const Bill& bill, double busy_share) {
  // With these, a server whose GPUs are busy 90% of the time draws 76% of its rating; Epoch AI assumes 75%.
  constexpr double waiting_gpu_draw = 0.15;
  constexpr double other_parts_draw = 0.6;
  const Watts gpu_power = cluster.node.gpu.power * cluster.gpus();
  return gpu_power * (waiting_gpu_draw + (1 - waiting_gpu_draw) * busy_share) +
         (bill.power() - gpu_power) * other_parts_draw;
}

}  // namespace rackcast
