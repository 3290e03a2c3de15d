#pragma once

#include <array>

#include "models/training/job_setup.hpp"
#include "models/training/work/work.hpp"

namespace rackcast::training {

inline DataRate host_link_rate(const Gpu& gpu) {
  // Pinned copies to and from an H200 reached 55.5 of its 64 GB/s.
  constexpr double payload_share = 0.87;
  return (gpu.host_link_rate.value > 0 ? gpu.host_link_rate : gpu.pcie_rate) * payload_share;
}

// Writes down one pass through a block, kernel by kernel.
class WorkWriter {
 public:
  WorkWriter(const JobSetup& setup, const AxisShapes& shapes);

  void run(Part part, Seconds time);
  void run(ProductTime products);
  // Element-wise kernels that move `bytes_per_value` for each of `values` in 16 bits.
  void stream(double values, double bytes_per_value, double kernels);
  void stream(double values, PassBytes bytes, Phase phase, double kernels);

  // The host launches the phase's share of kernels that take it `both_ways`, forward and backward. A CUDA graph of each
  // layer replays those of fixed shapes. For the others the host first waits for the GPU's counts of tokens.
  enum class Shapes { fixed, routed };
  void launch(Seconds both_ways, Phase phase, Shapes shapes = Shapes::fixed);

  // Bytes that go to or come from the host's memory during the pass.
  void copy_with_host(Bytes bytes) { copied_ += bytes; }

  // A collective that the next kernels wait for. Groups of one rank exchange nothing.
  void exchange(const Exchange& exchange);
  void exchange(Axis axis, const Call& call) { exchange({axis, call}); }
  // A collective beside the kernels that follow, until `join`. They start late by `exposed_share` of its time.
  void fork(const Exchange& exchange, double exposed_share);
  void fork(Axis axis, const Call& call, double exposed_share) { fork({axis, call}, exposed_share); }
  void join() { closed_ = closed_ || work_.back().overlapped; }

  // From now on, kernels that no collective runs beside are added up in `cover` and not run. Null ends that.
  void set_aside(PartTimes* cover) { aside_ = cover; }

  // Settles what depends on the whole pass: the products' power, the host's pace and the slowest GPU.
  Work finish(double slowest_gpu_lag) &&;

 private:
  Segment& open_segment();
  void attach(Segment& segment, const Exchange& exchange) const;

  const JobSetup& setup_;
  const AxisShapes& shapes_;
  Work work_;
  bool closed_ = false;  // the last segment takes no more kernels
  PartTimes* aside_ = nullptr;
  ProductTime products_;
  Seconds host_time_;
  bool host_waits_ = false;
  Bytes copied_;
};

}  // namespace rackcast::training
