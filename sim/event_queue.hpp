#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/time.hpp"

namespace rackcast {

// Events in order of time, then of scheduling: a total order, so that every run is the same.
template <class Event>
class EventQueue {
 public:
  void schedule(Time at, Event event) {
    if (at.seconds() > Time::longest) Time::refuse_duration(at.seconds());
    heap_.push_back({at, scheduled_++, event});
    std::push_heap(heap_.begin(), heap_.end(), Later{});
  }
  // Takes the earliest event and moves the clock to it.
  Event pop() {
    std::pop_heap(heap_.begin(), heap_.end(), Later{});
    const Entry entry = heap_.back();
    heap_.pop_back();
    now_ = entry.at;
    return entry.event;
  }
  bool empty() const { return heap_.empty(); }
  Time now() const { return now_; }
  Time next_time() const { return heap_.front().at; }

 private:
  struct Entry {
    Time at;
    std::uint64_t order;
    Event event;
  };
  struct Later {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.at.nanoseconds != b.at.nanoseconds ? a.at.nanoseconds > b.at.nanoseconds : a.order > b.order;
    }
  };

  std::vector<Entry> heap_;
  std::uint64_t scheduled_ = 0;
  Time now_;
};

}  // namespace rackcast
