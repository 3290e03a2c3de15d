#pragma once

#include <functional>

#include "gpu/runtime.hpp"
#include "host/sampling.hpp"

namespace rackcast::kit {

/// About 10 ms of calls to one kernel, captured in a CUDA graph so that the host's launch cost stays out of their time.
class Replay {
 public:
  Replay(cudaStream_t stream, const std::function<void()>& enqueue_call);

  /// Queues about `seconds` of calls without waiting, and gives their number.
  int enqueue_for(double seconds) const;
  /// One call's time over about `seconds`.
  double time_for(double seconds) const;
  /// One call's time once the clocks have settled under this load. The mean, since a GPU at its power limit swings
  /// between clocks, and a job sees the average.
  double sustained_s(const StopRule& rule) const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
  int calls_ = 0;
  double graph_s_ = 0;
};

}  // namespace rackcast::kit
