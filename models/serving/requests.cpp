#include "models/serving/requests.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t batch_fills = 10;
// Enough for a 99th percentile.
constexpr std::int64_t fewest_poisson_requests = 2'000;

// Simulated clients or places in the batch that each decoding replica keeps, where requests are bundled.
constexpr double finest_bundles = 96;
constexpr double rough_bundles = 16;

// Thousands of clients reach a prefill pool many to an iteration, so those of one iteration can move as one.
double grain_of(const ServingLoad& load, const Deployment& decoding, const Deployment* prefill, bool rough) {
  const bool closed = load.kind == LoadKind::closed_loop;
  const bool bundles = rough ? closed || load.kind == LoadKind::offline : closed && prefill != nullptr;
  if (!bundles) return 1;
  const int clients = load.concurrency / decoding.plan.replicas;
  const double batch = std::min<double>(decoding.full_batch, closed ? clients : 1e9);
  if (rough) return std::max(1.0, std::floor(batch / rough_bundles));
  const double together = 1.0 * prefill->software.max_batch_tokens * prefill->lanes() / prefill->lengths.input;
  return std::max(1.0, std::floor(std::min(batch / finest_bundles, together)));
}

int copies_of(const ServingLoad& load, int prefill_replicas, int decode_replicas, std::int64_t requests) {
  if (load.kind == LoadKind::arrivals) return 1;
  std::int64_t alike = std::gcd(std::gcd(decode_replicas, prefill_replicas), requests);
  if (load.kind == LoadKind::closed_loop || load.kind == LoadKind::static_batch) {
    alike = std::gcd(alike, load.concurrency);
  }
  // Random arrivals, and prefill replicas that all clients share, make small cells differ from the whole.
  if (load.kind != LoadKind::poisson && prefill_replicas == 0) return static_cast<int>(alike);
  std::int64_t copies = 1;
  for (const std::int64_t divisor : divisors(alike)) {
    if (requests / divisor >= fewest_poisson_requests) copies = divisor;
  }
  return static_cast<int>(copies);
}

// Lengths come in mirrored pairs, so that their mean is the stated one however few there are.
void draw_lengths(const ServingJob& job, std::vector<Request>& requests, std::uint64_t seed) {
  Random random(mix(seed, 0x1e9));
  const auto offset = [&](int mean) {
    if (job.length_spread == 0) return 0;
    return std::clamp(static_cast<int>(std::lround(mean * job.length_spread * (2 * random.uniform() - 1))), 1 - mean,
                      mean - 1);
  };
  for (Request& request : requests) request = {job.input_tokens, job.output_tokens};
  for (std::size_t index = 0; index + 1 < requests.size(); index += 2) {
    const int input = offset(job.input_tokens);
    const int output = offset(job.output_tokens);
    requests[index] = {job.input_tokens + input, job.output_tokens + output};
    requests[index + 1] = {job.input_tokens - input, job.output_tokens - output};
  }
  // Otherwise a router that takes turns would give one replica the mirror image of another's load.
  if (job.length_spread > 0) random.shuffle(requests);
}

// A cell gets every `copies`-th arrival of the Poisson stream. The gaps are scaled to the stated rate exactly.
void draw_arrivals(const ServingLoad& load, ServingCell& cell, std::uint64_t seed) {
  constexpr int nearly_normal = 32;
  Random random(mix(seed, 0xa77));
  std::vector<double> times(cell.requests.size());
  double clock = 0;
  for (double& time : times) {
    time = clock;
    if (cell.copies > nearly_normal) {
      clock += std::max(1.0, cell.copies + std::sqrt(cell.copies) * random.normal());
    } else {
      for (int copy = 0; copy < cell.copies; ++copy) clock += random.exponential(1);
    }
  }
  const Seconds span{static_cast<double>(times.size()) * cell.copies / load.requests_per_s};
  for (std::size_t index = 0; index < times.size(); ++index) {
    cell.requests[index].arrival = Time::from(span * (times[index] / clock));
  }
}

}  // namespace

std::int64_t usual_requests(const ServingLoad& load, const Deployment& decoding) {
  const std::int64_t decoders = decoding.plan.replicas;
  switch (load.kind) {
    case LoadKind::offline:
      return batch_fills * decoding.full_batch * decoders;
    case LoadKind::closed_loop:
      return batch_fills * load.concurrency;
    case LoadKind::static_batch:
      return load.concurrency;
    case LoadKind::poisson:
      return std::max(fewest_poisson_requests, batch_fills * decoding.full_batch) * decoders;
    default:
      return static_cast<std::int64_t>(load.arrivals.size());
  }
}

ServingCell make_cell(const ServingJob& job, const ServingLoad& load, const Deployment& decoding,
                      const Deployment* prefill, const SimulationOptions& options, CellRules rules) {
  const int readers = prefill != nullptr ? prefill->plan.replicas : 0;
  const bool stated = load.requests > 0 && load.kind != LoadKind::arrivals;
  const std::int64_t requests = stated ? load.requests : usual_requests(load, decoding);
  const bool contends = rules.shares_links && readers > 0;
  const bool whole = options.every_rank || contends;
  const int copies = whole || (job.router != RouterKind::in_turn && load.kind == LoadKind::poisson)
                         ? 1
                         : copies_of(load, readers, decoding.plan.replicas, requests);
  if (requests / copies > most_simulated_requests) {
    refuse(
        "workload.load.requests", std::to_string(requests),
        fmt::format("{} would have to be simulated, and the limit is {}", requests / copies, most_simulated_requests),
        "state fewer, or make the count and the concurrency multiples of the replicas");
  }
  ServingCell cell{copies, readers / copies, decoding.plan.replicas / copies, load.kind, load.concurrency / copies};
  cell.contends = contends;
  const std::int64_t share = requests / copies;
  const double grain = whole ? 1 : grain_of(load, decoding, prefill, rules.rough);
  if (grain > 1 && share >= cell.concurrency) {
    // A whole number of bundles for each replica, so that none has more than its share.
    const double counted = cell.concurrency > 0 ? cell.concurrency : static_cast<double>(share);
    const double bundles = std::ceil(counted / grain / cell.decode_replicas) * cell.decode_replicas;
    cell.grain = std::max(1.0, counted / bundles);
    cell.concurrency = static_cast<int>(std::lround(cell.concurrency / cell.grain));
  }
  cell.requests.resize(std::llround(static_cast<double>(share) / cell.grain));
  if (load.kind == LoadKind::arrivals) {
    for (std::size_t index = 0; index < load.arrivals.size(); ++index) {
      const Arrival& arrival = load.arrivals[index];
      cell.requests[index] = {.input = arrival.input_tokens,
                              .output = arrival.output_tokens,
                              .arrival = Time::from(arrival.at - load.arrivals.front().at)};
    }
    return cell;
  }
  draw_lengths(job, cell.requests, options.seed);
  if (load.kind == LoadKind::poisson) draw_arrivals(load, cell, options.seed);
  return cell;
}

}  // namespace rackcast
