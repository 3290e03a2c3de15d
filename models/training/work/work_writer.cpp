#include "models/training/work/work_writer.hpp"

#include <algorithm>
#include <utility>

#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

// Of the host's time for a layer, by phase.
constexpr std::array host_shares{0.4, 0.6, 0.45, 0.15};

// A dense layer's launches queue far ahead of the GPU. Routing makes the host wait for the GPU's token counts.
constexpr double queued_host_sharpness = 8;
constexpr double waiting_host_sharpness = 3;

// An H200 moves strided operands at 1.45 TB/s, and streams at 4.4.
constexpr double strided_over_streaming = 0.33;

// Of the time to launch kernels one by one, what replaying them from a layer's graphs still takes.
constexpr double replay_share = 0.1;

// Few passes through a block have more, and growing the list costs as much as timing them.
constexpr std::size_t usual_segments = 12;

Seconds collective_wait(const Trainer& trainer) {
  const TrainerParameters& fitted = trainer.fitted;
  return trainer.graphs == CudaGraphs::none ? fitted.collective_wait
                                            : std::min(fitted.collective_wait, fitted.graphed_collective_wait);
}

}  // namespace

WorkWriter::WorkWriter(const JobSetup& setup, const AxisShapes& shapes) : setup_(setup), shapes_(shapes) {
  work_.reserve(usual_segments);
  work_.emplace_back();
}

Segment& WorkWriter::open_segment() {
  if (std::exchange(closed_, false)) work_.emplace_back();
  return work_.back();
}

void WorkWriter::run(Part part, Seconds time) {
  const bool beside_collective = !closed_ && work_.back().overlapped;
  (aside_ != nullptr && !beside_collective ? *aside_ : open_segment().kernels)[part] += time;
}

void WorkWriter::run(ProductTime products) {
  products_ = products_ + products;
  run(Part::matrix, products.sustained);
}

void WorkWriter::stream(double values, double bytes_per_value, double kernels) {
  const double scale = bytes_per_activation(setup_.job.precision) / 2 * setup_.trainer.fitted.elementwise_traffic;
  run(Part::elementwise, setup_.operators.stream({values * bytes_per_value * scale}, kernels));
}

void WorkWriter::stream(double values, PassBytes bytes, Phase phase, double kernels) {
  const double each = phase == Phase::forward ? bytes.forward : bytes.backward;
  stream(values, each * (1 - bytes.strided), kernels);
  run(Part::elementwise, setup_.operators.strided({values * each * bytes.strided * strided_over_streaming},
                                                  bytes.strided < 1 ? 0 : kernels));
}

void WorkWriter::launch(Seconds both_ways, Phase phase, Shapes shapes) {
  const Trainer& trainer = setup_.trainer;
  if (trainer.graphs == CudaGraphs::step) return;
  const bool narrow = bytes_per_value(setup_.job.precision) < 2;
  const bool replayed = trainer.graphs == CudaGraphs::layers && shapes == Shapes::fixed;
  host_time_ += both_ways * host_shares.at(static_cast<std::size_t>(phase)) * (replayed ? replay_share : 1) *
                (narrow ? trainer.fitted.narrow_host_time : 1) / setup_.job.software.host_speed;
  host_waits_ = host_waits_ || (shapes == Shapes::routed && trainer.waits_for_counts);
}

void WorkWriter::attach(Segment& segment, const Exchange& exchange) const {
  const CallMethod method = setup_.tuner.choose(shapes_[exchange.axis], exchange.call);
  segment.exchange = exchange;
  segment.estimate = std::max(method.estimate, exchange.least);
  segment.slowdown = exchange.multiprocessors > 0 ? setup_.slowdown_without(exchange.multiprocessors)
                                                  : setup_.slowdown_beside(method.pattern.flows);
}

void WorkWriter::exchange(const Exchange& exchange) {
  if (shapes_[exchange.axis].ranks == 1) return;
  Segment& segment = open_segment();
  segment.kernels[part_of(exchange.axis)] += collective_wait(setup_.trainer);
  attach(segment, exchange);
  closed_ = true;
}

void WorkWriter::fork(const Exchange& exchange, double exposed_share) {
  if (shapes_[exchange.axis].ranks == 1) return;
  closed_ = closed_ || work_.back().kernels.total().value > 0;
  Segment& segment = open_segment();
  attach(segment, exchange);
  segment.overlapped = true;
  segment.kernels[part_of(exchange.axis)] = segment.estimate * exposed_share + collective_wait(setup_.trainer);
}

Work WorkWriter::finish(double slowest_gpu_lag) && {
  PartTimes all;
  for (const Segment& segment : work_) all.add(segment.kernels);
  const Seconds on_gpu = least_time(work_);
  const auto host_wait = [&](Seconds busy) {
    return Seconds{
               smooth_max(busy.value, host_time_.value, host_waits_ ? waiting_host_sharpness : queued_host_sharpness)} -
           busy;
  };
  const Seconds waiting = on_gpu - all.kernels() + host_wait(on_gpu);
  const Seconds mixed = setup_.operators.in_mix(products_, all[Part::elementwise], waiting);
  for (Segment& segment : work_) {
    if (products_.sustained.value > 0) segment.kernels[Part::matrix] *= mixed / products_.sustained;
    segment.kernels[Part::slowest_gpu] = segment.kernels.kernels() * slowest_gpu_lag;
  }

  // The host runs ahead of the GPU, which waits only where launching takes about as long as running.
  const Seconds busy = least_time(work_);
  const Seconds wait = host_wait(busy);
  if (work_.front().overlapped) work_.emplace(work_.begin());
  work_.front().kernels[Part::host] += wait;
  // Copies run beside the kernels, and hold them up only by outlasting them.
  work_.front().kernels[Part::offload] +=
      std::max(Seconds{}, copied_ / host_link_rate(setup_.operators.gpu()) - busy - wait);
  return std::move(work_);
}

}  // namespace rackcast::training
