#include "models/queue/reservations.hpp"

#include <algorithm>
#include <ranges>

namespace rackcast {
namespace {

// Beyond the first promise, a small job looks at only this many of the next ends before it settles for a whole node.
constexpr int most_ends_tried = 16;

}  // namespace

Reservations::Reservations(const NodeBoard& board, bool whole_nodes_only)
    : board_(&board), whole_nodes_only_(whole_nodes_only), pinned_until_(board.nodes(), -endless) {}

void Reservations::clear(double now) {
  stretches_.assign(1, {now, 0});
  for (const Pin& pin : pins_) pinned_until_[pin.node] = -endless;
  pins_.clear();
  ++version_;
}

// The first moment from `from` on at which that many nodes cannot be spared.
double Reservations::shortage(int nodes, double from) const {
  for (const Stretch& stretch : stretches_) {
    if (stretch.nodes > 0 && stretch.start >= from && board_->time_with_idle(stretch.nodes + nodes) > stretch.start) {
      return stretch.start;
    }
  }
  return endless;
}

int Reservations::room_at(int node, double time) const {
  int room = board_->free_gpus_at(node, time);
  if (!is_promised(node)) return room;
  for (const Pin& pin : pins_) room -= pin.node == node && pin.start <= time && time < pin.end ? pin.gpus : 0;
  return room;
}

// A job on a part-used node costs the promises of whole nodes nothing until that node would have drained.
double Reservations::node_deadline(int node, int gpus, double from) const {
  double latest = shortage(1, taken_until(node));
  if (!is_promised(node)) return latest;
  for (const Pin& pin : pins_) {
    if (pin.node == node && pin.start >= from && room_at(node, pin.start) < gpus) latest = std::min(latest, pin.start);
  }
  return latest;
}

// Calls `visit(node, deadline)` for the part-used nodes worth trying, fullest first, until it returns true. Of equally
// full nodes without promises, none has a later deadline than the one that drains last.
template <class Visit>
void Reservations::visit_shared(int gpus, Visit visit) const {
  for (int free = gpus; free < board_->node_gpus(); ++free) {
    for (const auto& [drain, node] : std::views::reverse(board_->nodes_with_free(free))) {
      if (visit(node, node_deadline(node, gpus, -endless))) return;
      if (!is_promised(node)) break;
    }
  }
}

double Reservations::find_deadline(int gpus) const {
  const int whole = gpus / board_->node_gpus(), odd = gpus % board_->node_gpus();
  const double of_whole = whole > 0 ? shortage(whole, -endless) : endless;
  if (odd == 0) return of_whole;
  double latest = whole < board_->idle_nodes() ? shortage(whole + 1, -endless) : -endless;
  visit_shared(odd, [&](int node, double own) {
    const double with_whole = whole > 0 ? std::min(of_whole, shortage(whole + 1, taken_until(node))) : endless;
    latest = std::max(latest, std::min(own, with_whole));
    return latest == endless;
  });
  return latest;
}

int Reservations::shared_node(int gpus, double until) const {
  const int whole = gpus / board_->node_gpus(), odd = gpus % board_->node_gpus();
  int chosen = -1;
  if (odd == 0) return chosen;
  visit_shared(odd, [&](int node, double own) {
    if (until <= own && (whole == 0 || until <= shortage(whole + 1, taken_until(node)))) chosen = node;
    return chosen >= 0;
  });
  return chosen;
}

double Reservations::earliest_whole(int nodes, double span) const {
  double start = stretches_.front().start;
  for (std::size_t index = 0; index < stretches_.size(); ++index) {
    const Stretch& stretch = stretches_[index];
    if (stretch.start > start && stretch.start >= start + span) break;
    const double ready = board_->time_with_idle(stretch.nodes + nodes);
    if (ready <= stretch.start) continue;
    start = index + 1 < stretches_.size() ? std::min(ready, stretches_[index + 1].start) : ready;
  }
  return start;
}

Reservations::Slot Reservations::earliest(int gpus, double span) const {
  const Slot whole{earliest_whole((gpus + board_->node_gpus() - 1) / board_->node_gpus(), span)};
  if (gpus >= board_->node_gpus()) return whole;
  const bool is_first = stretches_.size() == 1 && pins_.empty();
  int tried = 0;
  for (const auto& [time, node] : board_->share_ends()) {
    if (time > whole.start || (!is_first && ++tried > most_ends_tried)) break;
    if (room_at(node, time) >= gpus && time + span <= node_deadline(node, gpus, time)) return {time, node};
  }
  return whole;
}

void Reservations::reserve_whole(int nodes, double start, double end) {
  const auto split = [&](double time) {
    const auto after = std::ranges::upper_bound(stretches_, time, {}, &Stretch::start);
    const Stretch before = *(after - 1);
    const std::ptrdiff_t place = after - stretches_.begin();
    if (before.start == time) return place - 1;
    stretches_.insert(after, {time, before.nodes});
    return place;
  };
  const double from = std::max(start, stretches_.front().start);
  if (end <= from) return;
  const std::ptrdiff_t first = split(from), last = split(end);
  for (std::ptrdiff_t index = first; index < last; ++index) stretches_[index].nodes += nodes;
}

void Reservations::reserve(Slot slot, int gpus, double span) {
  ++version_;
  const int node_gpus = board_->node_gpus();
  const double end = slot.start + span;
  if (slot.node < 0) return reserve_whole((gpus + node_gpus - 1) / node_gpus, slot.start, end);
  reserve_whole(1, taken_until(slot.node), end);
  pinned_until_[slot.node] = std::max(pinned_until_[slot.node], end);
  pins_.push_back({slot.node, whole_nodes_only_ ? node_gpus : gpus, slot.start, end});
}

}  // namespace rackcast
