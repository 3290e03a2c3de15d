#include "models/dataflow/worker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace rackcast {
namespace {

// Estimates, with no measurement behind them; docs/pipelines.md lists them.
constexpr double core_instructions_per_s = 4e9;  // 2.5 GHz at 1.6 a cycle
constexpr Seconds core_lookup_latency = microseconds(0.1);
constexpr double core_lookups_in_flight = 8;
constexpr Bytes cache_line{64};
constexpr double warp_instructions_per_s = 3.4e9;   // of a multiprocessor: 1.7 GHz, four schedulers, half of them busy
constexpr double lane_instructions_per_s = 0.28e9;  // of one thread: six cycles between dependent instructions
constexpr double warp_lanes = 32;
constexpr Seconds gpu_lookup_latency = microseconds(0.5);
constexpr Bytes gpu_lookup_traffic{128};  // a 32-byte sector, at a quarter of the streaming rate
constexpr double vector_share_of_peak = 0.5;

Gpu share_of_processor(Gpu processor, int workers) {
  processor.scale_arithmetic(1.0 / workers);
  processor.memory_rate = processor.memory_rate / workers;
  processor.multiprocessors /= workers;
  return processor;
}

}  // namespace

const char* StageWorker::BatchTime::limit() const {
  using Part = std::pair<Seconds, const char*>;
  const std::array<Part, 7> parts{{{measured, "its measured rate"},
                                   {matrix, "matrix products"},
                                   {streaming, "streaming"},
                                   {branchy, "branchy code"},
                                   {serial, "serial code"},
                                   {lookups, "lookups"},
                                   {launches, "kernel launches"}}};
  return std::ranges::max_element(parts, {}, &Part::first)->second;
}

StageWorker::StageWorker(const Gpu& processor, const Profile& profile)
    : per_processor_(is_cpu(processor) ? processor.multiprocessors : 1),
      operators_(share_of_processor(processor, per_processor_), profile) {}

// The layers are equal square weight matrices, with as many rows to an item as make up its work.
Seconds StageWorker::matrix_time(const ItemWork& work, double items) const {
  if (work.matrix.value <= 0) return {};
  const double layer_work = work.matrix.value / work.layers;
  const double side = work.parameters > 0 ? std::sqrt(work.parameters / work.layers) : std::cbrt(layer_work / 2);
  return operators_.product({items * layer_work / (2 * side * side), side, side, work.precision}).sustained *
         work.layers;
}

StageWorker::BatchTime StageWorker::time(const DataflowStage& stage, double items) const {
  if (stage.service_time) return {.measured = *stage.service_time * items};
  if (stage.items_per_s) return {.measured = {items * per_processor_ / *stage.items_per_s}};

  const ItemWork& work = stage.work;
  const Gpu& processor = operators_.gpu();
  const DataRate memory = operators_.memory_rate();
  BatchTime time{.matrix = matrix_time(work, items),
                 .streaming = std::max(work.vector * items / (processor.fp32 * vector_share_of_peak),
                                       work.streamed * items / memory)};
  if (is_cpu(processor)) {
    time.branchy = {items * work.branchy_instructions / core_instructions_per_s};
    time.serial = {items * work.serial_instructions / core_instructions_per_s};
    const double overlap = std::min(core_lookups_in_flight, items * work.threads);
    time.lookups = std::max(core_lookup_latency / overlap, cache_line / memory) * (items * work.lookups);
    return time;
  }
  // A warp runs each path in turn, and a small batch still takes as long as one of its threads.
  const double issued = items * work.branchy_instructions * work.paths / warp_lanes;
  time.branchy = {std::max(issued / (processor.multiprocessors * warp_instructions_per_s),
                           work.branchy_instructions / work.threads / lane_instructions_per_s)};
  time.serial = {items * work.serial_instructions / lane_instructions_per_s};
  time.lookups = std::max(gpu_lookup_traffic * items / memory, gpu_lookup_latency / work.threads) * work.lookups;
  time.launches = operators_.kernels().stream_floor * work.kernels;
  return time;
}

}  // namespace rackcast
