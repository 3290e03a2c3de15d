#include "models/serving/replica.hpp"

#include <cmath>
#include <utility>

namespace rackcast {
namespace {

// Kept free at admission, so that a new request is not preempted at once.
constexpr double cache_watermark = 0.01;
// SGLang's reserve falls to this share of its first value over so many iterations without a preemption.
constexpr double least_reserve = 0.14;
constexpr double reserve_decay_steps = 600;

}  // namespace

Replica::Replica(const Deployment& deployment, std::vector<Request>& requests, bool prefill_only, double grain)
    : deployment_(deployment),
      cache_(deployment.cache),
      requests_(requests),
      prefill_only_(prefill_only),
      reserves_(deployment.software.reserves_output && !prefill_only),
      grain_(grain),
      room_(deployment.cache_slots / grain),
      max_batch_(std::max(1, static_cast<int>(std::lround(deployment.max_batch / grain)))) {
  for (std::size_t reach = 1; reach < cache_.reaches.size(); ++reach) fills_.push_back({reach});
}

double Replica::claim(const Request& request) const {
  return cache_.slots(request.input + (prefill_only_ ? 0 : request.output)) + cache_.page_waste();
}

double Replica::reserve_share() const {
  const double passed = std::min(1.0, static_cast<double>(step_ - preempted_step_) / reserve_decay_steps);
  return prefill_only_ ? 0 : deployment_.software.output_reserve * std::lerp(1, least_reserve, passed);
}

double Replica::in_use() const { return decoding_slots_ + prompt_slots_; }

bool Replica::can_admit() const {
  if (waiting_.empty() || decoding_ + static_cast<int>(prompts_.size()) >= max_batch_) return false;
  // The cache always has room for one request.
  if (holders_ == 0) return true;
  const Request& request = requests_[waiting_.front()];
  const double at_end = claimed_slots_ + claim(request);
  if (reserves_) return at_end <= room_;
  const double at_once = in_use() + cache_.slots(request.input + request.generated) + cache_.page_waste();
  return at_once + slot_growth_ + reserve_share() * (at_end - at_once) <= room_ * (1 - cache_watermark);
}

void Replica::admit(Time now) {
  const RequestId id = waiting_.front();
  waiting_.pop_front();
  Request& request = requests_[id];
  if (!request.started) request.start = now;
  request.started = !prefill_only_;
  claimed_slots_ += claim(request);
  ++holders_;
  prompt_slots_ += cache_.page_waste();
  if (std::exchange(request.brings_cache, false)) {
    // The client hears from the decode replica, so the crossing and the wait for room delay the first token.
    request.first_token = now;
    return join(id);
  }
  prompts_.push_back({id, request.input + request.generated, request.found});
  prompt_slots_ += cache_.slots(prompts_.back().length);
}

void Replica::count_in_batch(int context, double sign) {
  const double growth = sign * cache_.reaches[0].slots;
  cached_[0] += sign * context;
  growing_[0] += sign;
  decoding_slots_ += sign * cache_.fixed_slots + growth * context;
  slot_growth_ += growth;
  for (const Fills& fills : fills_) {
    const std::size_t index = fills.reach;
    const Reach& reach = cache_.reaches[index];
    const double tokens = sign * reach.tokens(context);
    cached_[index] += tokens;
    decoding_slots_ += tokens * reach.slots;
    if (!reach.grows(context)) continue;
    growing_[index] += sign;
    slot_growth_ += sign * reach.slots;
  }
}

void Replica::join(RequestId id) {
  Request& request = requests_[id];
  const int context = request.input + request.generated;
  request.joined_step = step_;
  const std::uint32_t ticket = ++request.ticket;
  ends_.push({step_ + request.output - request.generated, id, ticket});
  if (!reserves_) by_age_.push_back({step_, id, ticket});
  ++decoding_;
  count_in_batch(context, 1);
  for (Fills& fills : fills_) {
    const Reach& reach = cache_.reaches[fills.reach];
    if (reach.grows(context)) fills.queue.push({step_ + reach.limit - context % reach.limit, id, ticket});
  }
}

void Replica::leave(RequestId id) {
  Request& request = requests_[id];
  request.generated += static_cast<int>(step_ - request.joined_step);
  ++request.ticket;
  --decoding_;
  --holders_;
  count_in_batch(request.input + request.generated, -1);
  prompt_slots_ -= cache_.page_waste();
  claimed_slots_ -= claim(request);
}

// A full window stops growing, and a full chunk starts again from nothing.
void Replica::pass_limits() {
  for (auto& [index, queue] : fills_) {
    const Reach& reach = cache_.reaches[index];
    while (!queue.empty() && queue.top().step <= step_) {
      const Entry entry = queue.top();
      queue.pop();
      if (stale(entry)) continue;
      if (reach.chunked) {
        cached_[index] -= reach.limit;
        queue.push({entry.step + reach.limit, entry.id, entry.ticket});
      } else {
        growing_[index] -= 1;
        slot_growth_ -= reach.slots;
      }
    }
  }
}

void Replica::drop_stale() {
  while (!ends_.empty() && stale(ends_.top())) ends_.pop();
  for (Fills& fills : fills_) {
    while (!fills.queue.empty() && stale(fills.queue.top())) fills.queue.pop();
  }
  while (!by_age_.empty() && stale(by_age_.back())) by_age_.pop_back();
}

// Its cache is dropped, and computed again when it is next admitted.
void Replica::preempt_newest() {
  const RequestId id = by_age_.back().id;
  leave(id);
  drop_stale();
  waiting_.push_front(id);
  ++preemptions_;
  preempted_step_ = step_;
}

void Replica::schedule_prompts(IterationWork& work, Time now) {
  const int chunk_limit = deployment_.software.max_batch_tokens;
  double budget = std::max(1.0, 1.0 * chunk_limit * deployment_.lanes() / grain_) -
                  (deployment_.software.mixes_prefill ? decoding_ : 0);
  for (Prompt& prompt : prompts_) prompt.chunk = 0;
  for (std::size_t index = 0; budget >= 1; ++index) {
    while (index == prompts_.size() && can_admit()) admit(now);
    if (index == prompts_.size()) break;
    Prompt& prompt = prompts_[index];
    prompt.chunk = static_cast<int>(std::min({budget, 1.0 * chunk_limit, 1.0 * (prompt.length - prompt.done)}));
    budget -= prompt.chunk;
    const double from = prompt.done;
    const double to = from + prompt.chunk;
    work.prompts += 1;
    work.prompt_tokens += prompt.chunk;
    work.prompt_pairs[0] += (to * to - from * from) / 2;
    for (const Fills& fills : fills_) {
      const Reach& reach = cache_.reaches[fills.reach];
      work.prompt_pairs[fills.reach] += reach.pairs(to) - reach.pairs(from);
    }
    if (prompt.done + prompt.chunk == prompt.length) work.first_tokens += 1;
  }
}

IterationWork Replica::schedule(Time now) {
  while (!reserves_ && decoding_ > 0 && holders_ > 1 && in_use() + slot_growth_ > room_) preempt_newest();
  IterationWork work;
  schedule_prompts(work, now);
  decodes_now_ = decoding_ > 0 && (deployment_.software.mixes_prefill || work.prompts == 0);
  if (decodes_now_) {
    work.decoding = decoding_;
    work.cached = cached_;
  }
  return work;
}

std::int64_t Replica::repeats() const {
  std::int64_t steps = ends_.top().step - step_;
  for (const Fills& fills : fills_) {
    if (!fills.queue.empty()) steps = std::min(steps, fills.queue.top().step - step_);
  }
  if (!reserves_ && slot_growth_ > 0) {
    const double room = (room_ - in_use()) / slot_growth_;
    steps = static_cast<std::int64_t>(std::min(static_cast<double>(steps), room));
  }
  return std::max<std::int64_t>(1, steps);
}

void Replica::advance(std::int64_t tokens, std::vector<RequestId>& leaving) {
  const auto count = static_cast<double>(tokens);
  decoding_slots_ += slot_growth_ * count;
  cached_[0] += growing_[0] * count;
  for (const Fills& fills : fills_) cached_[fills.reach] += growing_[fills.reach] * count;
  step_ += tokens;
  peak_slots_ = std::max(peak_slots_, in_use());
  if (!fills_.empty()) pass_limits();
  for (; !ends_.empty() && ends_.top().step <= step_; ends_.pop()) {
    if (stale(ends_.top())) continue;
    leave(ends_.top().id);
    leaving.push_back(ends_.top().id);
  }
  drop_stale();
}

void Replica::complete(std::int64_t tokens, Time now, std::vector<RequestId>& leaving) {
  // Drafts that are kept may carry some requests to their end before the others' last.
  for (std::int64_t left = decodes_now_ ? tokens : 0; left > 0 && decoding_ > 0;) {
    const std::int64_t step = left == 1 ? 1 : std::min(left, repeats());
    advance(step, leaving);
    left -= step;
  }
  peak_slots_ = std::max(peak_slots_, in_use());
  for (Prompt& prompt : prompts_) {
    prompt.done += prompt.chunk;
    if (prompt.done < prompt.length) continue;
    Request& request = requests_[prompt.id];
    if (request.generated++ == 0) request.first_token = now;
    if (prefill_only_) {
      leaving.push_back(prompt.id);
      continue;
    }
    prompt_slots_ -= cache_.slots(prompt.length);
    join(prompt.id);
    if (request.generated < request.output) continue;
    leave(prompt.id);
    leaving.push_back(prompt.id);
  }
  std::erase_if(prompts_, [](const Prompt& prompt) { return prompt.done == prompt.length; });
  drop_stale();
}

void Replica::release(RequestId id) {
  --holders_;
  prompt_slots_ -= claim(requests_[id]);
  claimed_slots_ -= claim(requests_[id]);
}

}  // namespace rackcast
