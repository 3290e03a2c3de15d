#include "models/dataflow/queues.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sim/error.hpp"
#include "sim/random.hpp"
#include "sim/simulation.hpp"
#include "sim/slots.hpp"

namespace rackcast {
namespace {

// Where more items than this are in flight, several travel as one parcel.
constexpr double most_parcels_in_flight = 2'000;
// A parcel of several batches takes a gang of servers. Narrow gangs leave few servers idle, and lengthen a parcel's
// service by at most least_gangs / most_parcels_in_flight of the whole latency.
constexpr double least_gangs = 64;
// A queue's mean over n arrivals is off by about 2 / ((1 - load) sqrt n), which this holds to 0.8%.
constexpr double parcels_at_light_load = 60'000;
constexpr double most_step_visits = 6e6;
constexpr double warm_up_share = 0.1;
// The engine counts nanoseconds, and items may be picoseconds or hours apart: its clock runs at this much a parcel.
constexpr Seconds clock_time_per_parcel{100};
constexpr double longest_wait_in_parcels = 1e5;

class QueueSimulation {
 public:
  QueueSimulation(const QueueNetwork& network, std::optional<double> items_per_s, std::uint64_t seed)
      : network_(network), backlog_(!items_per_s), random_(mix(seed, 0x91be)), users_(network.stations.size()) {
    const double capacity = network.capacity();
    const double rate = items_per_s.value_or(capacity);
    double in_flight = 0;
    for (const QueueStep& step : network.steps) {
      in_flight += rate * (step.batch_time(step.batch) + step.delay).value +
                   (backlog_ ? step.batch : std::min(step.batch, rate * step.batch_wait.value));
    }
    parcel_ = std::ceil(in_flight / most_parcels_in_flight);
    clock_scale_ = clock_time_per_parcel.value * rate / parcel_;
    window_ = 2 * static_cast<std::int64_t>(std::ceil(in_flight / parcel_));
    const double slack = backlog_ ? 1 : 1 - rate / capacity;
    parcels_ = static_cast<std::int64_t>(std::min(parcels_at_light_load / (slack * slack),
                                                  most_step_visits / static_cast<double>(network.steps.size())));
    warm_up_ = static_cast<std::int64_t>(static_cast<double>(parcels_) * warm_up_share);
    for (const Station& station : network.stations) free_.push_back(station.servers);
    for (const QueueStep& step : network.steps) add_queue(step);
  }

  QueueRun run() && {
    latencies_.reserve(parcels_ - warm_up_);
    if (backlog_) {
      for (std::int64_t parcel = 0; parcel < window_; ++parcel) enter(0, {});
      dispatch(network_.steps[0].station);
    } else {
      simulation_.schedule({}, arrival_);
    }
    simulation_.run();
    ensure(finished_ >= parcels_, "a pipeline ran dry");
    return summarise();
  }

 private:
  struct Waiting {
    Time born, since;
  };
  struct Queue {
    std::size_t batch_parcels = 1;
    std::int64_t gang = 1;
    std::optional<Time> patience;  // none: only full batches start
    Time delay;
    std::deque<Waiting> waiting;
    std::int64_t held = 0;
    bool timer_set = false;
    std::vector<Seconds> times;  // on the clock, by the parcels in a batch; zero until needed
    double parcels = 0, batches = 0;
    Seconds waited, served, busy;
  };

  void add_queue(const QueueStep& step) {
    users_[step.station].push_back(queues_.size());
    Queue& queue = queues_.emplace_back();
    queue.batch_parcels = static_cast<std::size_t>(std::ceil(step.batch / parcel_));
    queue.gang = static_cast<std::int64_t>(
        std::max(1.0, std::min(std::ceil(parcel_ / step.batch), static_cast<double>(step.servers) / least_gangs)));
    const Seconds patience = step.batch_wait * clock_scale_;
    if (!backlog_) queue.patience = Time::from(std::min(patience, clock_time_per_parcel * longest_wait_in_parcels));
    queue.delay = Time::from(step.delay * clock_scale_);
  }

  bool measuring() const { return finished_ >= warm_up_; }

  // Between two parcels: a sum of exponentials, which for many is all but normal.
  Seconds next_gap() {
    constexpr int most_summed = 16;
    if (parcel_ > most_summed) return clock_time_per_parcel * std::max(0.0, 1 + random_.normal() / std::sqrt(parcel_));
    double sum = 0;
    for (int item = 0; item < static_cast<int>(parcel_); ++item) sum += random_.exponential(1);
    return clock_time_per_parcel * (sum / parcel_);
  }

  void arrive(Event /*event*/) {
    enter(0, simulation_.now());
    if (++arrived_ < 2 * parcels_) simulation_.schedule(simulation_.now() + Time::from(next_gap()), arrival_);
    dispatch(network_.steps[0].station);
  }

  // An event's subject is a step, and its detail a batch.
  void time_out(Event event) {
    queues_[event.subject].timer_set = false;
    dispatch(network_.steps[event.subject].station);
  }

  void end_service(Event event) {
    const std::size_t station = network_.steps[event.subject].station;
    Queue& queue = queues_[event.subject];
    queue.held -= queue.gang;
    free_[station] += queue.gang;
    if (queue.delay == Time{}) {
      deliver(event);
    } else {
      simulation_.schedule(simulation_.now() + queue.delay, delivery_, event);
    }
    dispatch(station);
  }

  void enter(std::size_t step, Time born) { queues_[step].waiting.push_back({born, simulation_.now()}); }

  void deliver(Event event) {
    const std::size_t next = (event.subject + 1) % queues_.size();
    for (const Time born : batches_[event.detail]) {
      if (next > 0) {
        enter(next, born);
        continue;
      }
      if (measuring()) latencies_.push_back(static_cast<float>((simulation_.now() - born).seconds().value));
      if (++finished_ == warm_up_) measured_from_ = simulation_.now();
      if (backlog_) enter(0, simulation_.now());
    }
    batches_.release(event.detail);
    if (finished_ >= parcels_) simulation_.stop();
    if (next > 0 || backlog_) dispatch(network_.steps[next].station);
  }

  // Whether the step has a batch to start; sets its timer where the batch may yet fill.
  bool has_batch(std::size_t step) {
    Queue& queue = queues_[step];
    if (queue.waiting.empty() || queue.held + queue.gang > network_.steps[step].servers) return false;
    if (queue.waiting.size() >= queue.batch_parcels) return true;
    if (!queue.patience) return false;
    const Time due = queue.waiting.front().since + *queue.patience;
    if (due <= simulation_.now()) return true;
    if (!std::exchange(queue.timer_set, true)) {
      simulation_.schedule(due, timeout_, {static_cast<std::uint32_t>(step)});
    }
    return false;
  }

  // Of the steps that share a station, the one whose first item has waited longest goes next.
  void dispatch(std::size_t station) {
    while (free_[station] > 0) {
      std::optional<std::size_t> oldest;
      for (const std::size_t step : users_[station]) {
        if (!has_batch(step)) continue;
        if (!oldest || queues_[step].waiting.front().since <= queues_[*oldest].waiting.front().since) oldest = step;
      }
      if (!oldest || queues_[*oldest].gang > free_[station]) return;
      start_batch(*oldest);
    }
  }

  Seconds service_time(std::size_t index, std::size_t parcels) {
    const QueueStep& step = network_.steps[index];
    Queue& queue = queues_[index];
    if (queue.times.size() <= parcels) queue.times.resize(parcels + 1);
    Seconds& time = queue.times[parcels];
    if (time.value == 0) {
      const double items = static_cast<double>(parcels) * parcel_ / static_cast<double>(queue.gang);
      const double batch = std::min(items, step.batch);
      time = step.batch_time(batch) * (items / batch * clock_scale_);
    }
    return step.service == ServiceTimes::exponential ? time * random_.exponential(1) : time;
  }

  void start_batch(std::size_t step) {
    Queue& queue = queues_[step];
    const std::uint32_t batch = batches_.take();
    const std::size_t parcels = std::min(queue.waiting.size(), queue.batch_parcels);
    batches_[batch].clear();
    for (std::size_t taken = 0; taken < parcels; ++taken) {
      batches_[batch].push_back(queue.waiting.front().born);
      if (measuring()) queue.waited += (simulation_.now() - queue.waiting.front().since).seconds();
      queue.waiting.pop_front();
    }
    const Seconds time = service_time(step, parcels);
    queue.held += queue.gang;
    free_[network_.steps[step].station] -= queue.gang;
    simulation_.schedule(simulation_.now() + Time::from(time), service_end_, {static_cast<std::uint32_t>(step), batch});
    if (!measuring()) return;
    queue.parcels += static_cast<double>(parcels);
    queue.batches += static_cast<double>(queue.gang);
    queue.served += time * static_cast<double>(parcels);
    queue.busy += time * static_cast<double>(queue.gang);
  }

  QueueRun summarise() {
    const Seconds span = (simulation_.now() - measured_from_).seconds();
    const auto count = static_cast<double>(latencies_.size());
    double sum = 0;
    for (const float latency : latencies_) sum += latency;
    const auto percentile = [&](double share) {
      const auto place = latencies_.begin() + static_cast<std::ptrdiff_t>(share * (count - 1));
      std::nth_element(latencies_.begin(), place, latencies_.end());
      return Seconds{*place / clock_scale_};
    };
    QueueRun run{.items_per_s = count * parcel_ * clock_scale_ / span.value,
                 .latency = {{sum / count / clock_scale_}, percentile(0.5), percentile(0.9), percentile(0.99)},
                 .parcel = parcel_};
    for (std::size_t index = 0; index < queues_.size(); ++index) {
      const Queue& queue = queues_[index];
      const QueueStep& step = network_.steps[index];
      const double parcels = std::max(1.0, queue.parcels);
      run.steps.push_back({queue.waited / parcels / clock_scale_, queue.served / parcels / clock_scale_ + step.delay,
                           std::clamp(parcels * parcel_ / std::max(1.0, queue.batches), 1.0, step.batch),
                           queue.busy / span});
    }
    return run;
  }

  const QueueNetwork& network_;
  bool backlog_;
  Random random_;
  double parcel_ = 1;
  double clock_scale_ = 1;  // the engine's seconds in a real one
  std::int64_t window_ = 0, parcels_ = 0, warm_up_ = 0, arrived_ = 0, finished_ = 0;
  Simulation simulation_;  // its own, since its clock is scaled
  ListenerId arrival_ = simulation_.listen<&QueueSimulation::arrive>(this);
  ListenerId timeout_ = simulation_.listen<&QueueSimulation::time_out>(this);
  ListenerId service_end_ = simulation_.listen<&QueueSimulation::end_service>(this);
  ListenerId delivery_ = simulation_.listen<&QueueSimulation::deliver>(this);
  std::vector<Queue> queues_;                    // by step
  std::vector<std::vector<std::size_t>> users_;  // the steps of each station
  std::vector<std::int64_t> free_;               // servers, by station
  Slots<std::vector<Time>> batches_;             // when each of their parcels arrived
  std::vector<float> latencies_;
  Time measured_from_;
};

}  // namespace

Seconds QueueNetwork::station_time(std::size_t station) const {
  Seconds time;
  for (const QueueStep& step : steps) {
    if (step.station == station) time += step.item_time();
  }
  return time / static_cast<double>(stations[station].servers);
}

double QueueNetwork::capacity() const {
  Seconds slowest;
  for (const QueueStep& step : steps) {
    slowest = std::max({slowest, station_time(step.station), step.item_time() / static_cast<double>(step.servers)});
  }
  return 1 / slowest.value;
}

QueueRun simulate_queues(const QueueNetwork& network, std::optional<double> items_per_s, std::uint64_t seed) {
  ensure(!items_per_s || *items_per_s < network.capacity(), "an overloaded pipeline has no steady state");
  return QueueSimulation(network, items_per_s, seed).run();
}

}  // namespace rackcast
