#include "scenarios/study/parallel.hpp"

#include <mutex>

namespace rackcast {

std::function<void()> StudyControl::checkpoint() const {
  if (!cancelled) return {};
  return [poll = cancelled] {
    if (poll()) throw StudyCancelled();
  };
}

WorkTally::WorkTally(const StudyControl& control, std::size_t total) : progress_(control.progress), total_(total) {
  if (progress_) progress_(0, total_);
}

void WorkTally::advance(std::size_t steps) {
  const std::scoped_lock lock(counting_);
  done_ += steps;
  if (progress_) progress_(done_, total_);
}

void WorkTally::reach(std::size_t done) {
  const std::scoped_lock lock(counting_);
  if (done <= done_) return;
  done_ = done;
  if (progress_) progress_(done_, total_);
}

}  // namespace rackcast
