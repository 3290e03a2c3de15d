#include "sim/clock.hpp"

#include "sim/error.hpp"

namespace rackcast {

ListenerId Clock::add_listener(Listener listener) {
  ensure(listeners_.size() < (1U << listener_bits), "a simulation has too many listeners");
  if (listeners_.empty()) listeners_.reserve(8);
  listeners_.push_back(listener);
  return static_cast<ListenerId>(listeners_.size() - 1);
}

void Clock::handle_events() {
  for (stopped_ = false; !stopped_;) {
    if (!last_.empty() && (heap_.empty() || heap_.front().at.nanoseconds > now_.nanoseconds)) {
      const ListenerId listener = last_.back();
      last_.pop_back();
      notify(listener, {});
      continue;
    }
    if (heap_.empty()) return;
    std::pop_heap(heap_.begin(), heap_.end(), Later{});
    const Entry entry = heap_.back();
    heap_.pop_back();
    now_ = entry.at;
    notify(static_cast<ListenerId>(entry.order & ((1U << listener_bits) - 1)), entry.event);
  }
}

}  // namespace rackcast
