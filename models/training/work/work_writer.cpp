#include "models/training/work/work_writer.hpp"

#include <utility>

#include "sim/arithmetic.hpp"

namespace rackcast::training {

WorkWriter::WorkWriter(const JobSetup& setup, const AxisShapes& shapes) : setup_(setup), shapes_(shapes), work_(1) {}

Segment& WorkWriter::open_segment() {
  if (std::exchange(closed_, false)) work_.emplace_back();
  return work_.back();
}

void WorkWriter::run(ProductTime products) {
  products_ = products_ + products;
  run(Part::matrix, products.sustained);
}

void WorkWriter::stream(double values, double bytes_per_value, double kernels) {
  const double scale = bytes_per_activation(setup_.job.precision) / 2 * setup_.trainer.fitted.elementwise_traffic;
  run(Part::elementwise, setup_.operators.stream({values * bytes_per_value * scale}, kernels));
}

void WorkWriter::attach(Segment& segment, Axis axis, const Call& call) const {
  const CallMethod method = setup_.tuner.choose(shapes_[axis], call);
  segment.exchange = {axis, call};
  segment.estimate = method.estimate;
  segment.slowdown = setup_.slowdown_beside(method.pattern.flows);
}

void WorkWriter::exchange(Axis axis, const Call& call) {
  if (shapes_[axis].ranks == 1) return;
  run(part_of(axis), setup_.trainer.fitted.collective_wait);
  attach(work_.back(), axis, call);
  closed_ = true;
}

void WorkWriter::fork(Axis axis, const Call& call, double exposed_share) {
  if (shapes_[axis].ranks == 1) return;
  closed_ = closed_ || work_.back().kernels.total().value > 0;
  Segment& segment = open_segment();
  attach(segment, axis, call);
  segment.overlapped = true;
  segment.kernels[part_of(axis)] = segment.estimate * exposed_share + setup_.trainer.fitted.collective_wait;
}

Work WorkWriter::finish(Seconds host_time, double host_sharpness, double slowest_gpu_lag) && {
  PartTimes all;
  for (const Segment& segment : work_) all.add(segment.kernels);
  const Seconds on_gpu = least_time(work_);
  const auto host_wait = [&](Seconds busy) {
    return Seconds{smooth_max(busy.value, host_time.value, host_sharpness)} - busy;
  };

  const Seconds waiting = on_gpu - all.kernels() + host_wait(on_gpu);
  const Seconds mixed = setup_.operators.in_mix(products_, all[Part::elementwise], waiting);
  for (Segment& segment : work_) {
    if (products_.sustained.value > 0) segment.kernels[Part::matrix] *= mixed / products_.sustained;
    segment.kernels[Part::slowest_gpu] = segment.kernels.kernels() * slowest_gpu_lag;
  }
  // The host runs ahead of the GPU, which waits only where launching takes about as long as running.
  const Seconds wait = host_wait(least_time(work_));
  if (work_.front().overlapped) work_.emplace(work_.begin());
  work_.front().kernels[Part::host] += wait;
  return std::move(work_);
}

}  // namespace rackcast::training
