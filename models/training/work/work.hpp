#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "models/collectives/tuner.hpp"
#include "models/training/rank_share.hpp"

namespace rackcast::training {

// Where a GPU's time can go. Up to `optimizer` it runs kernels.
enum class Part {
  matrix,
  attention,
  elementwise,
  optimizer,
  host,
  slowest_gpu,
  overlap_slowdown,
  tensor_parallel,
  context_parallel,
  expert_parallel,
  data_parallel,
  pipeline_sends,
  pipeline_bubble,
  offload
};
constexpr int part_count = 14;

std::string_view part_name(Part part);
Part part_of(Axis axis);

struct PartTimes {
  std::array<Seconds, part_count> times{};

  Seconds& operator[](Part part) { return times[static_cast<int>(part)]; }
  Seconds operator[](Part part) const { return times[static_cast<int>(part)]; }
  void add(const PartTimes& other, double count = 1);
  Seconds total() const;
  Seconds kernels() const;
};

struct Exchange {
  Axis axis = Axis::tensor;
  Call call;
  // Where a library other than NCCL runs it, on that many multiprocessors: the time that those need for the bytes.
  int multiprocessors = 0;
  Seconds least;
};

// Kernels, and a collective that runs after them or, if `overlapped`, beside them.
struct Segment {
  PartTimes kernels;
  std::optional<Exchange> exchange;
  bool overlapped = false;
  Seconds estimate;     // of the collective; see CallMethod
  double slowdown = 0;  // of the kernels, while an overlapped collective runs
};

// One rank's forward or backward pass through one block.
using Work = std::vector<Segment>;

// No simulation of the work is quicker than this.
Seconds least_time(const Work& work);
// The kernels of that time which no collective hides. On a slower GPU, the work grows by at least as much as they do.
Seconds exposed_kernels(const Work& work);
// A segment's time, where its kernels take `kernels` and its collective takes `call`, with nothing else to disturb
// them.
inline Seconds segment_time(bool overlapped, Seconds kernels, Seconds call, double slowdown) {
  if (!overlapped) return kernels + call;
  return std::max(kernels + std::min(kernels * slowdown, call * slowdown / (1 + slowdown)), call);
}

}  // namespace rackcast::training
