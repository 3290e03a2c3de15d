#include "sim/queues/fabric_run.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace rackcast {
namespace {

// Speeds are steady once two spans of steps agree. Spans grow until they do, or are so long that their mean will serve.
constexpr std::int64_t first_span = 128;
constexpr std::int64_t longest_span = 4096;
constexpr double steady_within = 0.02;
// A leap forgets what the queues hold, so it must be long beside the time in which they fill.
constexpr Seconds shortest_steady_leap = milliseconds(1);
constexpr double moves_between_checkpoints = 1e7;
constexpr double full_link = 1 + 1e-9;

bool nearly_equal(double a, double b) { return std::abs(a - b) <= steady_within * std::max(a, b); }

}  // namespace

FabricRun::FabricRun(Clock& clock, const QueueSettings& settings, Ended ended)
    : clock_(clock),
      settings_(settings),
      ended_(std::move(ended)),
      reconsider_(clock.listen<&FabricRun::reconsider>(this)),
      wake_(clock.listen<&FabricRun::wake>(this)) {}

void FabricRun::start(Fluid::Id id, DemandId demand, Load& load, Bytes bytes_per_flow) {
  if (fluid_) {
    const double gone = (clock_.now() - since_).seconds() / Fluid::step_time.seconds();
    fluid_->add(id, load.route, bytes_per_flow.value, 0, 1 - gone, load.demand->neighbour == 0);
  } else {
    catch_up();
  }
  running_[id] = {demand, &load, bytes_per_flow.value};
  for (const LinkLoad& each : load.demand->loads.listed()) {
    if (each.link >= std::ssize(busy_)) busy_.resize(each.link + 1);
  }
  asked_.resize(busy_.size());
  if (!std::exchange(changed_, true)) clock_.schedule_last(reconsider_);
}

void FabricRun::wake_at(Time at) { clock_.schedule(at, wake_, {0, ++version_}); }

// Once all the starts and ends of this instant are in.
void FabricRun::reconsider(Event /*event*/) {
  changed_ = false;
  may_be_free_ = true;
  if (running_.empty()) {
    fluid_.reset();
    ++version_;
  } else if (fluid_) {
    mark(first_span);
    for (auto& [id, transfer] : running_) transfer.earlier_speed = 0;
    if (since_ == clock_.now() && use_steady_speeds()) leap();
  } else if (use_free_speeds() || use_steady_speeds()) {
    leap();
  } else {
    begin_steps();
  }
}

void FabricRun::wake(Event event) {
  if (event.detail != version_) return;
  if (fluid_) return take_step();
  catch_up();
  std::vector<Fluid::Id> ended;
  for (const auto& [id, transfer] : running_) {
    // An end is rounded to a nanosecond.
    if (transfer.bytes - transfer.arrived <= transfer.speed * 1e-11 + transfer.bytes * 1e-12) ended.push_back(id);
  }
  if (ended.empty() && !changed_) leap();
  finish(ended);
}

void FabricRun::finish(const std::vector<Fluid::Id>& ended) {
  if (ended.empty()) return;
  if (!std::exchange(changed_, true)) clock_.schedule_last(reconsider_);
  std::vector<bool> paused;
  paused.reserve(ended.size());
  for (const Fluid::Id id : ended) paused.push_back(running_.extract(id).mapped().paused);
  for (std::size_t index = 0; index < ended.size(); ++index) ended_(ended[index], paused[index]);
}

void FabricRun::leap() {
  fluid_.reset();
  since_ = clock_.now();
  double soonest = std::numeric_limits<double>::infinity();
  for (const auto& [id, transfer] : running_) {
    soonest = std::min(soonest, (transfer.bytes - transfer.arrived) / transfer.speed);
  }
  wake_at(since_ + std::max(Time::from({soonest}), Time{1}));
}

void FabricRun::catch_up() {
  const double passed = (clock_.now() - std::exchange(since_, clock_.now())).seconds().value;
  if (passed == 0) return;
  for (auto& [id, transfer] : running_) {
    transfer.arrived = std::min(transfer.bytes, transfer.arrived + transfer.speed * passed);
    if (leaping_by_ == nullptr) continue;
    const Settled& settled = leaping_by_->at(transfer.demand);
    transfer.load->blame += settled.blame_rate * passed;
    transfer.paused = transfer.paused || settled.paused;
  }
}

void FabricRun::begin_steps() {
  fluid_.emplace(settings_);
  for (auto& [id, transfer] : running_) {
    fluid_->add(id, transfer.load->route, transfer.bytes, transfer.arrived, 1, transfer.load->demand->neighbour == 0);
    transfer.earlier_speed = 0;
  }
  since_ = clock_.now();
  mark(first_span);
  wake_at(since_ + Fluid::step_time);
}

void FabricRun::take_step() {
  since_ = clock_.now();
  const std::vector<Fluid::Id> ended = fluid_->step();
  const Fluid::Harm harm = fluid_->take_harm();
  for (const Fluid::Id id : harm.paused) running_.at(id).paused = true;
  for (const auto& [id, blame] : harm.blame) {
    running_.at(id).load->blame += blame;
    running_.at(id).recent_blame += blame;
  }
  moves_ += fluid_->take_moves();
  if (moves_ > settings_.most_moves) refuse_queues("the links are contended for longer than queues can follow");
  if (moves_ > next_checkpoint_ && settings_.checkpoint) {
    next_checkpoint_ = moves_ + moves_between_checkpoints;
    settings_.checkpoint();
  }
  wake_at(since_ + Fluid::step_time);
  if (!ended.empty() || changed_) return finish(ended);
  if (!fluid_->holds_bytes() && may_be_free_ && use_free_speeds()) {
    for (auto& [id, transfer] : running_) transfer.arrived = fluid_->arrived(id);
    return leap();
  }
  if (--until_mark_ == 0) watch();
}

void FabricRun::mark(std::int64_t span) {
  span_ = until_mark_ = span;
  for (auto& [id, transfer] : running_) {
    transfer.marked = transfer.arrived = fluid_->arrived(id);
    transfer.marked_sent = fluid_->sent(id);
    transfer.recent_blame = 0;
  }
}

// Steady transfers deliver as fast as they did a span ago, and as fast as they send.
void FabricRun::watch() {
  const double time = Fluid::step_time.seconds().value * static_cast<double>(span_);
  bool steady = true, moving = true;
  for (auto& [id, transfer] : running_) {
    transfer.speed = (fluid_->arrived(id) - transfer.marked) / time;
    moving = moving && transfer.speed > 0 && transfer.earlier_speed > 0;
    steady = steady && nearly_equal(transfer.speed, transfer.earlier_speed) &&
             nearly_equal(transfer.speed, (fluid_->sent(id) - transfer.marked_sent) / time);
    transfer.earlier_speed = transfer.speed;
  }
  if (!moving || (!steady && span_ < longest_span)) return mark(span_ + span_ / 2);

  add_up_loads();
  const std::vector<DemandId> set = running_set();
  Steady& found = steady_[set] = {};
  for (const auto& [id, transfer] : running_) {
    // A flow that catches up can seem faster than its link.
    double fullest = 1;
    for (const LinkLoad& load : transfer.load->demand->loads.listed()) fullest = std::max(fullest, busy_[load.link]);
    const auto alike = static_cast<double>(std::ranges::equal_range(set, transfer.demand).size());
    Settled& settled = found[transfer.demand];
    settled.speed += transfer.speed / fullest / alike;
    settled.blame_rate += transfer.recent_blame / time / alike;
    settled.paused = settled.paused || transfer.paused;
  }
  mark(span_);
  if (use_steady_speeds()) leap();
}

std::vector<DemandId> FabricRun::running_set() const {
  std::vector<DemandId> set;
  set.reserve(running_.size());
  for (const auto& [id, transfer] : running_) set.push_back(transfer.demand);
  std::ranges::sort(set);
  return set;
}

bool FabricRun::use_steady_speeds() {
  const auto found = steady_.find(running_set());
  if (found == steady_.end()) return false;
  for (auto& [id, transfer] : running_) {
    transfer.speed = found->second.at(transfer.demand).speed;
    // Between leaps there are no queues to forget, and a transfer need only be long.
    const double ahead = fluid_ ? transfer.bytes - transfer.arrived : transfer.bytes;
    if (ahead < transfer.speed * shortest_steady_leap.value) return false;
  }
  leaping_by_ = &found->second;
  return true;
}

bool FabricRun::use_free_speeds() {
  share_nics();
  add_up_loads();
  leaping_by_ = nullptr;
  may_be_free_ = std::ranges::all_of(running_, [&](const auto& each) {
    return std::ranges::all_of(each.second.load->demand->loads.listed(),
                               [&](const LinkLoad& load) { return busy_[load.link] <= full_link; });
  });
  return may_be_free_;
}

void FabricRun::add_up_loads() {
  for (const auto& [id, transfer] : running_) {
    for (const LinkLoad& load : transfer.load->demand->loads.listed()) busy_[load.link] = 0;
  }
  for (const auto& [id, transfer] : running_) {
    for (const LinkLoad& load : transfer.load->demand->loads.listed())
      busy_[load.link] += transfer.speed * load.seconds_per_byte;
  }
}

// The speeds that only NICs and windows limit. Every transfer's heaviest flow speeds up alike until one of them does.
void FabricRun::share_nics() {
  std::vector<Running*> rising;
  for (auto& [id, transfer] : running_) {
    rising.push_back(&transfer);
    for (const LinkLoad& load : transfer.load->route.senders) busy_[load.link] = 0;
  }
  while (!rising.empty()) {
    for (const Running* transfer : rising) {
      for (const LinkLoad& load : transfer->load->route.senders) asked_[load.link] = 0;
    }
    for (const Running* transfer : rising) {
      const QueuedRoute& route = transfer->load->route;
      for (const LinkLoad& load : route.senders) asked_[load.link] += load.seconds_per_byte / route.heaviest;
    }
    double level = std::numeric_limits<double>::infinity();
    for (Running* transfer : rising) {
      const QueuedRoute& route = transfer->load->route;
      double most = route.window_rate.value * route.heaviest;
      for (const LinkLoad& load : route.senders) most = std::min(most, (1 - busy_[load.link]) / asked_[load.link]);
      transfer->speed = most / route.heaviest;
      level = std::min(level, most);
    }
    std::erase_if(rising, [&](const Running* transfer) {
      const QueuedRoute& route = transfer->load->route;
      if (transfer->speed * route.heaviest > level * (1 + 1e-12)) return false;
      for (const LinkLoad& load : route.senders) busy_[load.link] += transfer->speed * load.seconds_per_byte;
      return true;
    });
  }
}

}  // namespace rackcast
