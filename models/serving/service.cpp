#include "models/serving/service.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::array<const char*, IterationTime::part_count> serving_part_names{
    "matrix",          "weight_reads",    "attention",      "cache_reads",     "elementwise", "host",
    "tensor_parallel", "expert_parallel", "pipeline_sends", "pipeline_bubble", "drafting"};
// The search for the highest load ends when it is known this closely.
constexpr double load_tolerance = 0.01;
// The share by which the throughput must still grow, for each share by which the clients do.
constexpr double least_gain = 0.05;

Latency latency_of(std::vector<double>& times) {
  if (times.empty()) return {};
  const auto count = static_cast<double>(times.size());
  const Seconds mean{std::accumulate(times.begin(), times.end(), 0.0) / count};
  const auto nearest_rank = [&](double share) {
    return times.begin() + std::lround(std::ceil(share * count - 1e-9)) - 1;
  };
  std::nth_element(times.begin(), nearest_rank(0.5), times.end());
  const Seconds median{*nearest_rank(0.5)};
  std::nth_element(nearest_rank(0.5), nearest_rank(0.99), times.end());
  return {mean, median, {*nearest_rank(0.99)}};
}

void add_latencies(ServingResult& result, std::span<const Request> requests) {
  std::vector<double> first, per_token, whole;
  for (std::vector<double>* times : {&first, &per_token, &whole}) times->reserve(requests.size());
  for (const Request& request : requests) {
    first.push_back((request.first_token - request.arrival).seconds().value);
    whole.push_back((request.end - request.arrival).seconds().value);
    if (request.output > 1) per_token.push_back((whole.back() - first.back()) / (request.output - 1));
  }
  result.ttft = latency_of(first);
  result.tpot = latency_of(per_token);
  result.request_time = latency_of(whole);
}

// Whether the wait for admission still rises late in the run, by more than 2% of the time that passes. A recorded
// load has bursts, so there it must also rise by more than a request takes to serve.
bool backlog_grows(const ServingCell& cell) {
  const std::size_t tenth = cell.requests.size() / 10;
  if (tenth < 2) return false;
  struct Means {
    Seconds arrival, wait, service;
  };
  const auto means_from = [&](std::size_t first) {
    Means means;
    for (const Request& request : std::span(cell.requests).subspan(first, tenth)) {
      means.arrival += request.arrival.seconds() / static_cast<double>(tenth);
      means.wait += (request.start - request.arrival).seconds() / static_cast<double>(tenth);
      means.service += (request.end - request.start).seconds() / static_cast<double>(tenth);
    }
    return means;
  };
  const Means early = means_from(3 * tenth);
  const Means late = means_from(cell.requests.size() - tenth);
  const Seconds burst = cell.kind == LoadKind::arrivals ? late.service : Seconds{};
  return late.wait - early.wait > std::max(burst, (late.arrival - early.arrival) * 0.02);
}

bool within_target(const ServingResult& result, const LatencyTarget& target) {
  return !result.overloaded && (!target.ttft || result.ttft.at(target.statistic) <= *target.ttft) &&
         (!target.tpot || result.tpot.at(target.statistic) <= *target.tpot);
}

}  // namespace

Service::Service(const ServingJob& job, const ServingPlan& plan, const ServingHardware& hardware,
                 const SimulationOptions& options)
    : job_(job),
      options_(options),
      surroundings_(hardware.surroundings),
      pools_(open_pools(job, plan, hardware, options)) {}

ServingResult Service::serve() {
  const ServingLoad& load = job_.load;
  if (!load.open()) return serve(load);
  if (!job_.target || load.kind == LoadKind::static_batch) {
    refuse(load.kind == LoadKind::poisson ? "workload.load.requests_per_s" : "workload.load.concurrency", "",
           "it is missing", load.kind == LoadKind::static_batch ? "state it" : "state it, or give a latency target");
  }
  return load.kind == LoadKind::poisson ? highest_rate() : highest_concurrency();
}

ServingResult Service::serve(const ServingLoad& load) {
  if (options_.checkpoint) options_.checkpoint();
  const Deployment* prefill = pools_->prefill ? &pools_->prefill->deployment : nullptr;
  ServingCell cell = make_cell(job_, load, deployment(), prefill, options_, {!surroundings_.quiet(), rough_});
  FleetTotals totals = run_fleet(job_, cell, *pools_, options_, cell.contends ? surroundings_ : Surroundings{});
  const double scale = cell.copies * cell.grain;
  const std::int64_t requests = std::llround(static_cast<double>(cell.requests.size()) * scale);
  ServingResult result{.plan = pools_->plan,
                       .load = {load.kind, requests, load.concurrency, load.requests_per_s},
                       .duration = totals.end.seconds()};

  if (load.kind == LoadKind::poisson && requests < usual_requests(load, deployment())) {
    // So few requests may be over before the queue has shown its trend.
    result.overloaded = serve({.kind = load.kind, .requests_per_s = load.requests_per_s}).overloaded;
  } else if (load.kind == LoadKind::poisson || load.kind == LoadKind::arrivals) {
    result.overloaded = backlog_grows(cell);
  }
  // A stream that never ends has no drain: a system that keeps up serves what arrives.
  const bool steady = load.kind == LoadKind::poisson && !result.overloaded;
  const double span = steady ? static_cast<double>(requests) / load.requests_per_s : result.duration.value;
  for (const Request& request : cell.requests) {
    result.input_tokens_per_s += request.input;
    result.output_tokens_per_s += request.output;
    result.prefix_hit += request.found;
  }
  result.prefix_hit /= result.input_tokens_per_s;
  result.input_tokens_per_s *= scale / span;
  result.output_tokens_per_s *= scale / span;
  result.requests_per_s = static_cast<double>(requests) / span;
  result.mean_in_system = totals.request_seconds * scale / span;
  result.mean_batch = totals.decode_iterations > 0 ? totals.decoded / totals.decode_iterations : 0;
  result.tokens_per_iteration = totals.decoded > 0 ? totals.gained / totals.decoded : 1;
  result.preemptions = std::llround(static_cast<double>(totals.preemptions) * scale);
  result.cache_transfer = totals.cache_send_time / (static_cast<double>(cell.requests.size()) * cell.grain);
  add_memory(result, totals);
  // A benchmark counts the rush in which a closed loop's clients all start; a service that keeps a target has none.
  const bool settles = job_.target && load.kind == LoadKind::closed_loop && requests >= 2LL * load.concurrency;
  add_latencies(result, std::span(cell.requests).subspan(settles ? cell.concurrency : 0));
  result.meets_target = !job_.target || within_target(result, *job_.target);
  add_breakdown(result, totals, cell);
  add_traffic(result, totals, cell);
  result.timeline = std::move(totals.timeline);
  add_warnings(result);
  return result;
}

void Service::add_memory(ServingResult& result, const FleetTotals& totals) const {
  const auto memory_of = [](const Deployment& pool, const PoolTotals& sums) {
    ServingMemory memory = pool.memory;
    memory.peak_cache = memory.cache * std::min(1.0, sums.peak_slots / pool.cache_slots);
    return memory;
  };
  result.memory = memory_of(deployment(), totals.decoding);
  if (!pools_->prefill) return;
  const ServingMemory prefill = memory_of(pools_->prefill->deployment, totals.prefill);
  result.pools = {{"prefill", pools_->prefill->deployment.plan, prefill},
                  {"decoding", deployment().plan, result.memory}};
  if (prefill.fits == result.memory.fits ? prefill.peak() > result.memory.peak() : !prefill.fits)
    result.memory = prefill;
}

void Service::add_breakdown(ServingResult& result, const FleetTotals& totals, const ServingCell& cell) {
  using enum IterationTime::Part;
  const double gpus = 1.0 * result.plan.gpus() / cell.copies;
  IterationTime mean;
  mean.add(totals.decoding.busy, result.plan.replica_gpus() / gpus);
  if (pools_->prefill) {
    mean.add(totals.prefill.busy, result.plan.prefill_pool().replica_gpus() / gpus);
    result.pools.front().busy_share = totals.prefill.busy.total() / cell.prefill_replicas / result.duration;
    result.pools.back().busy_share = totals.decoding.busy.total() / cell.decode_replicas / result.duration;
  }
  const auto& parts = mean.parts;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].value > 0) result.breakdown.push_back({serving_part_names[part], parts[part]});
  }
  // Less than this is the rounding of events to nanoseconds.
  const Seconds idle = result.duration - mean.total();
  if (idle > result.duration * 1e-5) {
    result.breakdown.push_back({"idle", idle});
  } else {
    std::ranges::max_element(result.breakdown, {}, &StepPart::time)->time += idle;
  }

  // In the order of `ServingLimit`.
  const std::array<Seconds, 4> limits{
      parts[matrix] + parts[attention], parts[weight_reads] + parts[cache_reads] + parts[elementwise],
      parts[tensor_parallel] + parts[expert_parallel] + parts[pipeline_sends], parts[host]};
  result.limit = static_cast<ServingLimit>(std::ranges::max_element(limits) - limits.begin());
  result.busy_share = (limits[0] + limits[1] + parts[drafting]) / result.duration;
}

void Service::add_traffic(ServingResult& result, const FleetTotals& totals, const ServingCell& cell) {
  std::vector<ServingTraffic::Total> sent;
  const auto add_pool = [&](Pool& pool, const PoolTotals& sums, double replicas, Seconds iteration) {
    pool.links.add_totals(sent, pool.model.moved(sums.tokens / replicas, sums.sampled / replicas), iteration);
  };
  add_pool(*pools_->decoding, totals.decoding, cell.decode_replicas,
           result.tpot.mean.value > 0 ? result.tpot.mean * result.tokens_per_iteration : result.ttft.mean);
  if (pools_->prefill) {
    const double senders = 1.0 * cell.prefill_replicas * pools_->prefill->deployment.attention_ranks;
    const Seconds between = result.duration * (senders / (static_cast<double>(cell.requests.size()) * cell.grain));
    add_pool(*pools_->prefill, totals.prefill, cell.prefill_replicas, between);
    if (totals.cache_sent.value > 0) sent.push_back({pools_->caches->total(totals.cache_sent / senders), between});
    // Caches that leave back to back hold up everything behind them.
    if (totals.cache_send_time / senders > result.duration * 0.8) result.limit = ServingLimit::network;
  }
  if (rough_) return;
  result.tiers = pools_->traffic.tiers(sent, result.duration);
  if (options_.rhythm != nullptr) *options_.rhythm = pools_->traffic.rhythm(sent, result.duration);
}

void Service::add_warnings(ServingResult& result) const {
  const ServingMemory& memory = result.memory;
  const auto warn = [&](std::string text) { result.warnings.push_back(std::move(text)); };
  if (!memory.fits) {
    warn(
        fmt::format("the weights ({:.1f} GiB a GPU) and one request's cache do not fit in {:.1f} GiB of memory; it is "
                    "timed as if {:.1f} GiB were free for the cache",
                    memory.weights / gibibytes(1), memory.capacity / gibibytes(1), memory.cache / gibibytes(1)));
  }
  if (const int positions = job_.model.learned_positions;
      positions > 0 && job_.input_tokens + job_.output_tokens > positions) {
    warn(fmt::format("the model has learned {} positions, so it cannot really serve requests this long", positions));
  }
  for (const Pool* pool : {pools_->prefill.get(), pools_->decoding.get()}) {
    const std::string fault = pool != nullptr ? start_fault(job_, pool->deployment.plan) : "";
    if (fault.empty()) continue;
    result.launchable = false;
    warn(fmt::format("{} would not start {}: {}", job_.software.base, describe_plan(pool->deployment.plan), fault));
  }
  if (deployment().squeezed || pools_->readers().deployment.squeezed) {
    warn("the weights barely fit: the server needs all of the GPU's memory, more than software.memory_utilization");
  }
  if (result.overloaded) {
    warn(
        fmt::format("overloaded: requests arrive faster than the {:.3g} a second that are served, so the queue and "
                    "the time to first token grow for as long as the load lasts",
                    result.requests_per_s));
  } else if (!result.meets_target) {
    warn(job_.load.open() ? "the latency target is missed even under the lightest load"
                          : "the latency target is missed");
  }
  const int decoders = deployment().plan.replicas;
  if (result.load.concurrency > 1.0 * deployment().full_batch * decoders) {
    warn(fmt::format("a replica's cache and batch limit hold about {} of these requests, so the rest wait their turn",
                     deployment().full_batch));
  }
  if (result.preemptions * 10 > result.load.requests) {
    warn(fmt::format("the cache ran out {} times in {} requests, and each time a request's cache was computed again",
                     result.preemptions, result.load.requests));
  }
}

ServingResult Service::highest_rate() {
  const auto at = [&](double rate) {
    return serve({.kind = LoadKind::poisson, .requests = job_.load.requests, .requests_per_s = rate});
  };
  // Arrivals that are spread out mix prompts and decoding better than an offline run's waves do.
  double high = saturate().requests_per_s * 1.3;
  constexpr double lightest_share = 1e-4;
  ServingResult best = at(high * lightest_share);
  if (!best.meets_target) return best;
  double low = best.load.requests_per_s;
  while (high > low * (1 + load_tolerance)) {
    // Four digits read back from a scenario exactly.
    const double middle = std::max(high / 3, std::sqrt(low * high));
    const double unit = std::pow(10.0, std::floor(std::log10(middle)) - 3);
    const double rate = std::round(middle / unit) * unit;
    ServingResult result = at(rate);
    (result.meets_target ? low : high) = rate;
    if (result.meets_target) best = std::move(result);
  }
  return best;
}

ServingResult Service::highest_concurrency() {
  const int decoders = deployment().plan.replicas;
  const auto at = [&](int clients) {
    return serve({.kind = LoadKind::closed_loop, .requests = job_.load.requests, .concurrency = clients * decoders});
  };
  ServingResult best = at(1);
  // Clients beyond a full batch only wait.
  int low = 1;
  int high = best.meets_target ? std::min(deployment().full_batch, 1'000'000'000 / decoders) + 1 : 0;
  while (high - low > std::max(1.0, low * load_tolerance)) {
    const int middle = std::min(low * 4, (low + high) / 2);
    ServingResult result = at(middle);
    // Once a prefill pool is full, more clients only queue for it, which a limit on later tokens would not see.
    const double gained = std::log(result.output_tokens_per_s / best.output_tokens_per_s);
    const bool better = result.meets_target && (!pools_->prefill || gained > least_gain * std::log(1.0 * middle / low));
    (better ? low : high) = middle;
    if (better) best = std::move(result);
  }
  return best;
}

}  // namespace rackcast
