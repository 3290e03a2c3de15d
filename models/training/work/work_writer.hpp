#pragma once

#include "models/training/step/job_setup.hpp"
#include "models/training/work/work.hpp"

namespace rackcast::training {

// Writes down one pass through a block, kernel by kernel.
class WorkWriter {
 public:
  WorkWriter(const JobSetup& setup, const AxisShapes& shapes);

  void run(Part part, Seconds time) { open_segment().kernels[part] += time; }
  void run(ProductTime products);
  // Element-wise kernels that move `bytes_per_value` for each of `values` in 16 bits.
  void stream(double values, double bytes_per_value, double kernels);
  // A collective that the next kernels wait for. Groups of one rank exchange nothing.
  void exchange(Axis axis, const Call& call);
  // A collective beside the kernels that follow, until `join`. They start late by `exposed_share` of its time.
  void fork(Axis axis, const Call& call, double exposed_share);
  void join() { closed_ = closed_ || work_.back().overlapped; }

  // Settles what depends on the whole pass: the products' power, the host's pace and the slowest GPU.
  Work finish(Seconds host_time, double host_sharpness, double slowest_gpu_lag) &&;

 private:
  Segment& open_segment();
  void attach(Segment& segment, Axis axis, const Call& call) const;

  const JobSetup& setup_;
  const AxisShapes& shapes_;
  Work work_;
  bool closed_ = false;  // the last segment takes no more kernels
  ProductTime products_;
};

}  // namespace rackcast::training
