#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/time.hpp"

namespace rackcast {

using ListenerId = std::uint32_t;

// What an event tells its listener, which gives the two numbers their meaning. To reschedule an event, a listener
// puts a version in `detail`, and ignores the older ones when they come.
struct Event {
  std::uint32_t subject = 0;
  std::uint32_t detail = 0;
};

// Hands events to their listeners in order of time, then of scheduling: a total order, so that every run is the same.
class Clock {
 public:
  Clock() = default;
  // Listeners refer to it.
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;

  Time now() const { return now_; }

  // Events for the id will call `(owner->*Method)(event)`, until `forget`.
  template <auto Method, class Owner>
  ListenerId listen(Owner* owner) {
    return add_listener({owner, [](void* self, Event event) { (static_cast<Owner*>(self)->*Method)(event); }});
  }
  void forget(ListenerId listener) {
    listeners_[listener].call = [](void*, Event) {};
  }

  void schedule(Time at, ListenerId listener, Event event = {}) {
    if (at.nanoseconds > last_nanosecond) Time::refuse_duration(at.seconds());
    heap_.push_back({at, (scheduled_++ << listener_bits) | listener, event});
    std::push_heap(heap_.begin(), heap_.end(), Later{});
  }
  // Once every other event of this nanosecond has been handled.
  void schedule_last(ListenerId listener) { last_.push_back(listener); }
  // At once.
  void notify(ListenerId listener, Event event) { listeners_[listener].call(listeners_[listener].owner, event); }

  // Ends the run after the event in hand. Another run goes on from there.
  void stop() { stopped_ = true; }

 protected:
  ~Clock() = default;
  // Until no event is left, or `stop`.
  void handle_events();

 private:
  static constexpr unsigned listener_bits = 24;
  static constexpr auto last_nanosecond = static_cast<std::int64_t>(Time::longest.value * 1e9);

  struct Listener {
    void* owner;
    void (*call)(void*, Event);
  };
  struct Entry {
    Time at;
    std::uint64_t order;  // with the listener in its low bits, to keep the heap small
    Event event;
  };
  struct Later {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.at.nanoseconds != b.at.nanoseconds ? a.at.nanoseconds > b.at.nanoseconds : a.order > b.order;
    }
  };

  ListenerId add_listener(Listener listener);

  std::vector<Entry> heap_;
  std::vector<Listener> listeners_;
  std::vector<ListenerId> last_;
  std::uint64_t scheduled_ = 0;
  Time now_;
  bool stopped_ = false;
};

}  // namespace rackcast
