#include "models/training/work/work.hpp"

#include <algorithm>
#include <numeric>

namespace rackcast::training {

std::string_view part_name(Part part) {
  static constexpr std::array<std::string_view, part_count> names{
      "matrix",        "attention",        "elementwise",     "optimizer",        "host",
      "slowest_gpu",   "overlap_slowdown", "tensor_parallel", "context_parallel", "expert_parallel",
      "data_parallel", "pipeline_sends",   "pipeline_bubble", "offload"};
  return names.at(static_cast<std::size_t>(part));
}

Part part_of(Axis axis) {
  switch (axis) {
    case Axis::tensor:
    case Axis::expert_tensor:
      return Part::tensor_parallel;
    case Axis::context:
      return Part::context_parallel;
    case Axis::expert:
      return Part::expert_parallel;
    default:
      return Part::data_parallel;
  }
}

void PartTimes::add(const PartTimes& other, double count) {
  for (int part = 0; part < part_count; ++part) times[part] += other.times[part] * count;
}

Seconds PartTimes::total() const { return std::accumulate(times.begin(), times.end(), Seconds{}); }

Seconds PartTimes::kernels() const {
  return std::accumulate(times.begin(), times.begin() + static_cast<int>(Part::optimizer) + 1, Seconds{});
}

Seconds least_time(const Work& work) {
  Seconds total;
  for (const Segment& segment : work) {
    total += segment_time(segment.overlapped, segment.kernels.total(), segment.estimate, segment.slowdown);
  }
  return total;
}

Seconds exposed_kernels(const Work& work) {
  Seconds total;
  for (const Segment& segment : work) {
    if (!segment.overlapped || segment.kernels.total() * (1 + segment.slowdown) > segment.estimate) {
      total += segment.kernels.kernels();
    }
  }
  return total;
}

}  // namespace rackcast::training
