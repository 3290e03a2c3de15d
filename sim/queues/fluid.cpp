#include "sim/queues/fluid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr double resume_gap_bytes = 32e3;
constexpr double rounding = 1e-9;
// A link that pauses on and off counts as paused for this many steps, and pauses are traced as often.
constexpr std::int64_t pause_memory = 32;

std::int64_t steps_in(Seconds time) { return std::llround(time / Fluid::step_time.seconds()); }

}  // namespace

struct Fluid::Link {
  double capacity = 0;  // bytes a step
  double pause_above = 0, resume_below = 0;
  double held = 0;  // by the switch at its far end
  bool signalled = false, paused = false;
  int depth = 0;
  std::int64_t last_paused = -pause_memory;
  Link* cause = nullptr;  // where its pauses start
  double harm = 0;
  std::vector<Sender*> senders;
  std::vector<Hop*> arrivals;
  std::deque<Batch> queue;
};

// One flow.
struct Fluid::Sender {
  Transfer* transfer;
  const QueuedRoute::NicFlow* flow;
  Hop* hops;  // its paths', one after another
  double sent, delivered;
  double room = 0, granted = 0;  // in this step
};

struct Fluid::Transfer {
  Id id = 0;
  double bytes = 0, arrived = 0;  // a flow
  double step_share = 1;
  bool own = false;
  std::int64_t waiting = 0, round_trip = 0;
  std::deque<double> acknowledged;  // `arrived` over the last round trip; the senders know the oldest
  std::vector<Sender> senders;
  std::vector<Hop> hops;
};

Fluid::Fluid(const QueueSettings& settings) : settings_(settings), pause_delay_(steps_in(settings.cable_latency * 2)) {}

Fluid::~Fluid() = default;

Fluid::Link& Fluid::link_at(LinkId id) {
  std::unique_ptr<Link>& link = links_[id];
  if (link) return *link;
  const QueuedLink described = settings_.link(id);
  const double threshold = settings_.pause_threshold.value;
  link = std::make_unique<Link>();
  link->capacity = (described.capacity * step_time.seconds()).value;
  link->pause_above = threshold * described.cables;
  link->resume_below = std::max(threshold - resume_gap_bytes, threshold / 2) * described.cables;
  order_.push_back(link.get());
  ordered_ = false;
  return *link;
}

void Fluid::add(Id id, const QueuedRoute& route, double bytes, double arrived, double first_share, bool own) {
  Transfer& transfer = *(transfers_[id] = std::make_unique<Transfer>());
  transfer = {id, bytes, arrived, first_share, own};
  transfer.round_trip = std::max<std::int64_t>(1, steps_in(route.round_trip));
  transfer.acknowledged = {arrived};
  longest_wait_ = std::max(longest_wait_, transfer.round_trip + pause_delay_);
  last_move_ = steps_;
  std::size_t hops = 0;
  for (const QueuedRoute::NicFlow& flow : route.flows) {
    for (const QueuedRoute::Path& path : flow.paths) hops += path.hops.size();
  }
  // Others point into both.
  transfer.hops.reserve(hops);
  transfer.senders.reserve(route.flows.size());
  for (const QueuedRoute::NicFlow& flow : route.flows) {
    const double done = arrived * flow.weight;
    Sender& sender = transfer.senders.emplace_back(
        Sender{&transfer, &flow, transfer.hops.data() + transfer.hops.size(), done, done});
    for (const QueuedRoute::Path& path : flow.paths) {
      for (std::size_t index = 0; index < path.hops.size(); ++index) {
        Link& link = link_at(path.hops[index].link);
        const bool last = index + 1 == path.hops.size();
        const int depth = last ? std::numeric_limits<int>::max() : static_cast<int>(index);
        ordered_ = ordered_ && depth <= link.depth;
        link.depth = std::max(link.depth, depth);
        transfer.hops.push_back({0, path.hops[index].share, &link, &sender, last});
      }
    }
    sender.hops->link->senders.push_back(&sender);
  }
  moves_ += static_cast<double>(hops);
}

inline void Fluid::pass_on(Hop& hop, double bytes) {
  if (hop.last) {
    hop.sender->delivered += bytes;
    return;
  }
  Hop& next = *(&hop + 1);
  if (next.arriving == 0 && bytes > 0) {
    next.link->arrivals.push_back(&next);
    ++next.sender->transfer->waiting;
    ++waiting_;
  }
  next.arriving += bytes;
}

// Equal shares; what one flow cannot use goes to the others.
void Fluid::send(Link& nic) {
  hungry_.clear();
  for (Sender* sender : nic.senders) {
    const Transfer& transfer = *sender->transfer;
    const double weight = sender->flow->weight;
    const double allowed =
        std::min(transfer.bytes * weight, transfer.acknowledged.front() * weight + sender->flow->window);
    sender->room = std::min(allowed - sender->sent, nic.capacity * transfer.step_share);
    sender->granted = 0;
    if (sender->room > 0) hungry_.push_back(sender);
  }
  moves_ += static_cast<double>(nic.senders.size());
  for (double left = nic.capacity; !hungry_.empty();) {
    const double each = left / static_cast<double>(hungry_.size());
    const std::size_t sated = std::erase_if(hungry_, [&](Sender* sender) {
      sender->granted = std::min(sender->room, each);
      if (sender->room > each) return false;
      left -= sender->room;
      return true;
    });
    if (sated == 0) break;
  }
  for (Sender* sender : nic.senders) {
    if (sender->granted <= 0) continue;
    sender->sent += sender->granted;
    last_move_ = steps_;
    Hop* first = sender->hops;
    for (const QueuedRoute::Path& path : sender->flow->paths) {
      pass_on(*first, sender->granted * path.share);
      first += path.hops.size();
    }
  }
}

void Fluid::serve(Link& link) {
  const auto hold = [](const Hop& hop, double bytes) { (&hop - 1)->link->held += bytes * (&hop - 1)->share; };
  const auto release = [&](const Hop& hop) {
    --hop.sender->transfer->waiting;
    --waiting_;
  };
  double load = 0;
  for (const Hop* hop : link.arrivals) load += hop->arriving * hop->share;
  moves_ += static_cast<double>(link.arrivals.size());
  double room = link.paused ? 0 : link.capacity;
  if (link.queue.empty() && load <= room * (1 + rounding)) {
    for (Hop* hop : link.arrivals) {
      release(*hop);
      pass_on(*hop, std::exchange(hop->arriving, 0));
    }
    last_move_ = steps_;
  } else if (!link.arrivals.empty()) {
    Batch& batch = link.queue.emplace_back(Batch{.load = load});
    if (!spare_.empty()) {
      batch.entries = std::move(spare_.back().entries);
      batch.entries.clear();
      spare_.pop_back();
    }
    for (Hop* hop : link.arrivals) {
      hold(*hop, hop->arriving);
      batch.entries.push_back({hop, std::exchange(hop->arriving, 0)});
    }
  }
  link.arrivals.clear();

  while (room > 0 && !link.queue.empty()) {
    Batch& batch = link.queue.front();
    const bool whole = batch.load * batch.left <= room * (1 + rounding);
    const double served = whole ? batch.left : room / batch.load;
    for (const auto& [hop, bytes] : batch.entries) {
      hold(*hop, -bytes * served);
      pass_on(*hop, bytes * served);
      if (whole) release(*hop);
    }
    moves_ += static_cast<double>(batch.entries.size());
    last_move_ = steps_;
    batch.left -= served;
    if (!whole) break;
    room -= batch.load * served;
    spare_.push_back(std::move(batch));
    link.queue.pop_front();
  }
}

void Fluid::signal_pauses() {
  for (Link* link : order_) {
    if (link->paused) link->last_paused = steps_;
    if (link->signalled == (link->held > (link->signalled ? link->resume_below : link->pause_above))) continue;
    link->signalled = !link->signalled;
    signals_.emplace_back(steps_ + pause_delay_, link);
  }
  for (; !signals_.empty() && signals_.front().first <= steps_; signals_.pop_front()) {
    Link& link = *signals_.front().second;
    link.paused = !link.paused;
  }
}

// Pauses spread upstream from a queue that is full though its own link runs freely.
void Fluid::trace_pauses() {
  const auto stalls = [&](const Link& link) { return steps_ - link.last_paused < pause_memory; };
  for (Link* link : order_) link->cause = nullptr;
  for (Link* link : std::views::reverse(order_)) {
    Link* const cause = stalls(*link) ? link->cause : link;
    if (link->queue.empty() || cause == nullptr) continue;
    for (const Entry& entry : link->queue.front().entries) {
      Link& ingress = *(entry.hop - 1)->link;
      if (stalls(ingress) && (ingress.cause == nullptr || ingress.cause->queue.size() < cause->queue.size())) {
        ingress.cause = cause;
      }
    }
  }
  for (const auto& [id, transfer] : transfers_) {
    if (!transfer->own) continue;
    for (const Hop& hop : transfer->hops) {
      if (hop.link->cause == nullptr) continue;
      ++hop.link->cause->harm;
      if (harm_.paused.empty() || harm_.paused.back() != id) harm_.paused.push_back(id);
    }
  }
  for (Link* link : order_) {
    const double harm = std::exchange(link->harm, 0);
    if (harm == 0) continue;
    const Batch& batch = link->queue.front();
    for (const auto& [hop, bytes] : batch.entries) {
      harm_.blame[hop->sender->transfer->id] += harm * bytes * hop->share / batch.load;
    }
  }
}

std::vector<Fluid::Id> Fluid::acknowledge() {
  std::vector<Id> ended;
  for (const auto& [id, transfer] : transfers_) {
    double slowest = transfer->bytes, least_sent = transfer->bytes;
    for (Sender& sender : transfer->senders) {
      // With nothing on its way, rounding cannot leave a flow waiting for its own bytes.
      if (transfer->waiting == 0) sender.delivered = sender.sent;
      slowest = std::min(slowest, sender.delivered / sender.flow->weight);
      least_sent = std::min(least_sent, sender.sent / sender.flow->weight);
    }
    transfer->arrived = slowest;
    transfer->step_share = 1;
    transfer->acknowledged.push_back(slowest);
    if (std::ssize(transfer->acknowledged) > transfer->round_trip) transfer->acknowledged.pop_front();
    if (transfer->waiting == 0 && least_sent >= transfer->bytes * (1 - rounding)) ended.push_back(id);
  }
  return ended;
}

void Fluid::remove(Transfer& transfer) {
  for (Sender& sender : transfer.senders) std::erase(sender.hops->link->senders, &sender);
  transfers_.erase(transfer.id);
}

std::vector<Fluid::Id> Fluid::step() {
  if (!std::exchange(ordered_, true)) std::ranges::stable_sort(order_, {}, &Link::depth);
  ++steps_;
  for (Link* link : order_) {
    if (!link->senders.empty() && !link->paused) send(*link);
    if (!link->arrivals.empty() || !link->queue.empty()) serve(*link);
  }
  moves_ += static_cast<double>(order_.size()) / 4;
  signal_pauses();
  if (steps_ % (pause_memory / 2) == 0) trace_pauses();
  if (steps_ - last_move_ > longest_wait_ + 2) {
    refuse("cluster.fabric.flow_control", "pause", "links pause one another in a circle, and the fabric deadlocks",
           R"(use "per-flow", or a topology whose paths go up and then down)");
  }
  std::vector<Id> ended = acknowledge();
  for (const Id id : ended) remove(*transfers_.at(id));
  return ended;
}

double Fluid::arrived(Id id) const { return transfers_.at(id)->arrived; }

double Fluid::sent(Id id) const {
  double bytes = 0, weight = 0;
  for (const Sender& sender : transfers_.at(id)->senders) {
    bytes += sender.sent;
    weight += sender.flow->weight;
  }
  return bytes / weight;
}

Fluid::Harm Fluid::take_harm() { return std::exchange(harm_, {}); }

double Fluid::take_moves() { return std::exchange(moves_, 0); }

}  // namespace rackcast
