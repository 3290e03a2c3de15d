#include "gpu/replay.hpp"

namespace rackcast::kit {

Replay::Replay(cudaStream_t stream, const std::function<void()>& enqueue_call) : stream_(stream) {
  enqueue_call();  // Loads the kernel.
  calls_ = calls_in(0.01, time_on(stream, enqueue_call), 1000);

  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capturing a graph");
  for (int call = 0; call < calls_; ++call) enqueue_call();
  cudaGraph_t handle = nullptr;
  check(cudaStreamEndCapture(stream, &handle), "capturing a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> captured(handle);

  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, handle, 0), "preparing a graph");
  graph_.reset(graph);
  check(cudaGraphUpload(graph, stream), "preparing a graph");
  graph_s_ = time_on(stream, [&] { check(cudaGraphLaunch(graph, stream), "launching a graph"); });
}

int Replay::enqueue_for(double seconds) const {
  const int launches = calls_in(seconds, graph_s_, 100000);
  for (int launch = 0; launch < launches; ++launch) check(cudaGraphLaunch(graph_.get(), stream_), "launching a graph");
  return launches * calls_;
}

double Replay::time_for(double seconds) const {
  int calls = 0;
  const double total_s = time_on(stream_, [&] { calls = enqueue_for(seconds); });
  return total_s / calls;
}

double Replay::sustained_s(const StopRule& rule) const {
  enqueue_for(rule.least_s / 2);
  Samples samples;
  while (!samples.enough(rule)) {
    int calls = 0;
    const double batch_s = time_on(stream_, [&] { calls = enqueue_for(rule.least_s / Samples::least_count); });
    samples.add(batch_s, calls);
  }
  return samples.mean_s();
}

}  // namespace rackcast::kit
