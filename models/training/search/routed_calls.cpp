#include "models/training/search/routed_calls.hpp"

#include <algorithm>

namespace rackcast::training {

void RoutedCalls::use_hash(std::uint64_t hash_seed) {
  hash_seed_ = hash_seed;
  for (Known& known : known_) known.times_a_byte = nullptr;
}

RoutedCalls::Timed RoutedCalls::collective(int stage, const Exchange& exchange) {
  const Timed timed = time(stage, static_cast<int>(exchange.axis), exchange.call);
  return {std::max(timed.time, exchange.least),
          exchange.multiprocessors > 0 ? step_.setup.slowdown_without(exchange.multiprocessors) : timed.slowdown};
}

Seconds RoutedCalls::send(int stage, Heading heading) {
  if (heading == Heading::nowhere) return {};
  return time(stage, axis_count + static_cast<int>(heading), step_.send()).time;
}

RoutedCalls::PassTime RoutedCalls::pass(int stage, const Work& work, double stretch) {
  PassTime sum;
  for (const Segment& segment : work) {
    const Seconds kernels = segment.kernels.total() + segment.kernels.kernels() * (stretch - 1);
    const auto [call, slowdown] = segment.exchange ? collective(stage, *segment.exchange) : Timed{};
    sum.all += segment_time(segment.overlapped, kernels, call, slowdown);
    if (!segment.overlapped || kernels * (1 + slowdown) > call) sum.dragged += kernels;
  }
  return sum;
}

RoutedCalls::Timed RoutedCalls::time(int stage, int lane, const Call& call) {
  const JobSetup& setup = step_.setup;
  auto known = std::ranges::find_if(known_, [&](const Known& it) {
    return it.call.size == call.size && it.lane == lane && it.call.operation == call.operation;
  });
  if (known == known_.end()) {
    const StageRoutes& routes = lane < axis_count
                                    ? routes_.of_axis(setup, step_.plan(), static_cast<Axis>(lane))
                                    : routes_.of_sends(setup, step_.plan(), static_cast<Heading>(lane - axis_count));
    known = known_.insert(known, {lane, call, &routes});
  }
  const GroupShape& shape = known->routes->shape(stage);
  if (known->shape == nullptr || (known->shape != &shape && *known->shape != shape)) {
    *known = {lane, known->call, known->routes, &shape, setup.tuner.choose(shape, known->call)};
    known->timed.slowdown = setup.slowdown_beside(known->method.pattern.flows);
  }
  const CallMethod& method = known->method;
  if (method.volume.value <= 0) return {method.time({}), known->timed.slowdown};
  if (known->times_a_byte == nullptr) known->times_a_byte = &known->routes->times_a_byte(method, hash_seed_);
  const Seconds time_a_byte = (*known->times_a_byte)[known->routes->place_of(stage)];
  if (time_a_byte != known->time_a_byte) {
    known->time_a_byte = time_a_byte;
    known->timed.time = method.time(time_a_byte * (method.volume.value / method.pattern.flows));
  }
  return known->timed;
}

}  // namespace rackcast::training
