#include "models/serving/fleet.hpp"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <map>

#include "sim/error.hpp"
#include "sim/random.hpp"
#include "sim/simulation.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t most_serving_events = 30'000'000;
constexpr std::size_t most_serving_slices = 20'000;

class Fleet {
 public:
  Fleet(ServingCell& cell, const Deployment& deployment, IterationModel& model, ReplicaLinks& links,
        const SimulationOptions& options, const Surroundings& surroundings)
      : cell_(cell),
        requests_(cell.requests),
        deployment_(deployment),
        model_(model),
        links_(links),
        options_(options),
        simulation_(surroundings) {
    const int count = cell.prefill_replicas + cell.decode_replicas;
    servers_.reserve(count);
    for (int index = 0; index < count; ++index) {
      servers_.push_back({Replica(deployment, requests_, index < cell.prefill_replicas)});
    }
    if (!options.record_timeline) return;
    if (cell.prefill_replicas > 0) totals_.timeline.tracks.push_back({"prefill replica 0", "compute"});
    totals_.timeline.tracks.push_back({"replica 0", "compute"});
  }

  FleetTotals run() {
    arrive();
    start_woken();
    if (in_system_ > 0 || next_ < size()) simulation_.run();
    ensure(in_system_ == 0 && next_ == size(), "requests were left unserved");
    for (const Server& server : servers_) {
      totals_.peak_slots = std::max(totals_.peak_slots, server.replica.peak_slots());
      totals_.preemptions += server.replica.preemptions();
    }
    return std::move(totals_);
  }

 private:
  // A replica and the run of iterations that it is in. Their times rise in a line from `first` to `last`.
  struct Server {
    Replica replica;
    bool running = false;
    std::uint32_t ticket = 0;
    Time start;
    IterationWork work;
    IterationTime first, last;
    std::int64_t planned = 0, iterations = 0;
    std::deque<RequestId> sending;
    std::vector<RequestId> unseen;  // by the scheduler, until its replica reaches `poll_step`
    double poll_step = 0;

    // The weight of `last` in the mean of the first `count` iterations.
    double blend(std::int64_t count) const {
      return planned > 1 ? static_cast<double>(count - 1) / static_cast<double>(2 * (planned - 1)) : 0;
    }
    Time end_of(std::int64_t count) const {
      const Seconds mean = first.total() * (1 - blend(count)) + last.total() * blend(count);
      return start + Time::from(mean * static_cast<double>(count));
    }
    // Iterations of the run up to the one that is under way.
    std::int64_t begun_by(Time now) const {
      std::int64_t low = 0;
      std::int64_t high = iterations;
      while (high - low > 1) {
        const std::int64_t middle = (low + high) / 2;
        (end_of(middle) >= now ? high : low) = middle;
      }
      return high;
    }
    std::int64_t steps_to_poll() const { return static_cast<std::int64_t>(poll_step) - replica.step(); }
  };

  RequestId size() const { return static_cast<RequestId>(requests_.size()); }

  void count_event() {
    if (events_++ <= most_serving_events) return;
    refuse("workload.load", "", "it takes more than 30 million events to simulate",
           "state fewer or shorter requests, or a larger software.max_batch_tokens");
  }
  // An event's subject is a server, and its detail the ticket of the run that it ends.
  void on_arrival(Event /*event*/) {
    count_event();
    arrive();
  }
  void on_run_end(Event event) {
    count_event();
    if (event.detail == servers_[event.subject].ticket) finish_run(static_cast<int>(event.subject));
  }
  void on_send_end(Event event) {
    count_event();
    finish_send(static_cast<int>(event.subject));
  }
  void on_woken(Event /*event*/) { start_woken(); }
  void end_run_after(int index, std::int64_t iterations) {
    Server& server = servers_[index];
    simulation_.schedule(server.end_of(iterations), run_end_, {static_cast<std::uint32_t>(index), ++server.ticket});
  }

  void count_in_system(int change) {
    totals_.request_seconds += in_system_ * (simulation_.now() - totals_.end).seconds().value;
    totals_.end = simulation_.now();
    in_system_ += change;
  }

  // The router takes the replicas in turn; a closed loop's client stays with its own.
  void submit(int home) {
    const RequestId id = next_++;
    requests_[id].arrival = simulation_.now();
    requests_[id].home = home;
    count_in_system(1);
    post(cell_.prefill_replicas > 0 ? id % cell_.prefill_replicas : home, id);
  }
  void submit_in_turn() { submit(cell_.prefill_replicas + next_ % cell_.decode_replicas); }

  void arrive() {
    if (cell_.kind == LoadKind::closed_loop || cell_.kind == LoadKind::static_batch) {
      while (next_ < size() && in_system_ < cell_.concurrency) submit_in_turn();
      return;
    }
    while (next_ < size() && requests_[next_].arrival <= simulation_.now()) submit_in_turn();
    if (next_ < size()) simulation_.schedule(requests_[next_].arrival, arrival_);
  }

  void depart(RequestId id) {
    requests_[id].end = simulation_.now();
    count_in_system(-1);
    if (cell_.kind == LoadKind::closed_loop && next_ < size()) submit(requests_[id].home);
    if (cell_.kind == LoadKind::static_batch && in_system_ == 0) arrive();
    // Neighbours may never end.
    if (in_system_ == 0 && next_ == size()) simulation_.stop();
  }

  // Requests that arrive at the same moment join the same iteration.
  void wake(int index) {
    if (woken_.empty()) simulation_.schedule_last(waking_);
    if (woken_.empty() || woken_.back() != index) woken_.push_back(index);
  }

  void cut_run(int index, std::int64_t iterations) {
    Server& server = servers_[index];
    if (iterations >= server.iterations) return;
    server.iterations = iterations;
    end_run_after(index, iterations);
  }

  void deliver(int index, RequestId id) {
    Server& server = servers_[index];
    server.replica.enqueue(id);
    if (!server.running) return wake(index);
    if (server.replica.can_admit()) cut_run(index, server.begun_by(simulation_.now()));
  }

  // A scheduler that is busy decoding may look for new requests only now and then, and so reads their prompts together.
  void post(int index, RequestId id) {
    Server& server = servers_[index];
    const double period = model_.server().poll_iterations;
    if (server.unseen.empty() && (period == 0 || !server.replica.decodes())) return deliver(index, id);
    server.unseen.push_back(id);
    if (server.unseen.size() > 1) return;
    const bool steps = server.running && server.work.decoding > 0;
    const auto step = static_cast<double>(server.replica.step() + (steps ? server.begun_by(simulation_.now()) : 0));
    server.poll_step += period;
    // After empty polls the phase is drawn, since counting them would make results jump with the period.
    if (server.poll_step < step) server.poll_step = step + period * Random(mix(options_.seed, id)).uniform();
    if (steps) cut_run(index, server.steps_to_poll());
  }

  void start_woken() {
    for (const int index : woken_) {
      Server& server = servers_[index];
      if (server.running) continue;
      if (!server.unseen.empty() && (server.steps_to_poll() <= 0 || !server.replica.decodes())) {
        for (const RequestId id : server.unseen) server.replica.enqueue(id);
        server.unseen.clear();
        server.poll_step = std::min(server.poll_step, static_cast<double>(server.replica.step() + 1));
      }
      server.work = server.replica.schedule(simulation_.now());
      if (server.work.tokens() == 0) continue;
      server.running = true;
      server.start = simulation_.now();
      server.planned = server.work.prompts > 0 || options_.every_rank ? 1 : server.replica.repeats();
      if (!server.unseen.empty()) server.planned = std::min(server.planned, server.steps_to_poll());
      server.iterations = server.planned;
      server.first = server.last = model_.time(server.work);
      if (server.planned > 1) {
        IterationWork later = server.work;
        later.cached += server.replica.growth() * static_cast<double>(server.planned - 1);
        server.last = model_.time(later);
      }
      end_run_after(index, server.planned);
    }
    woken_.clear();
  }

  void finish_run(int index) {
    Server& server = servers_[index];
    const auto count = static_cast<double>(server.iterations);
    totals_.busy.add(server.first, count * (1 - server.blend(server.iterations)));
    totals_.busy.add(server.last, count * server.blend(server.iterations));
    totals_.tokens += server.work.tokens() * count;
    totals_.sampled += server.work.sampled() * count;
    totals_.decoded += server.work.decoding * count;
    if (server.work.decoding > 0) totals_.decode_iterations += count;
    if (options_.record_timeline) record(index);

    server.running = false;
    wake(index);
    leaving_.clear();
    server.replica.complete(server.iterations, simulation_.now(), leaving_);
    for (const RequestId id : leaving_) {
      if (index >= cell_.prefill_replicas) {
        depart(id);
      } else if (requests_[id].output == 1) {
        server.replica.release(id);
        depart(id);
      } else {
        server.sending.push_back(id);
        if (server.sending.size() == 1) start_send(index);
      }
    }
  }

  // A prefill replica sends one cache at a time, while it goes on with other prompts. With the links to themselves,
  // replicas take an estimate that holds for every copy of the cell, and needs no rates to be solved.
  void start_send(int index) {
    const Request& request = requests_[servers_[index].sending.front()];
    const Bytes size = deployment_.cache.slot * deployment_.cache.slots(request.input) * deployment_.stage_share;
    ++senders_;
    totals_.cache_sent += size;
    if (cell_.contends) return start_transfer(index, links_.cache_task(index, request.home, size));
    const Seconds time = links_.cache_time(size, 1.0 * senders_ / cell_.prefill_replicas);
    totals_.cache_send_time += time;
    simulation_.schedule(simulation_.now() + Time::from(time), send_end_, {static_cast<std::uint32_t>(index)});
  }

  void start_transfer(int index, Task task) {
    const auto [place, fresh] = joined_demands_.try_emplace(task.demand);
    if (fresh) place->second = simulation_.add_demand(links_.demand(task.demand));
    task.demand = place->second;
    simulation_.start(task, [this, index, since = simulation_.now()] {
      totals_.cache_send_time += (simulation_.now() - since).seconds();
      on_send_end({static_cast<std::uint32_t>(index)});
    });
  }

  void finish_send(int index) {
    Server& server = servers_[index];
    const RequestId id = server.sending.front();
    server.sending.pop_front();
    --senders_;
    server.replica.release(id);
    wake(index);
    if (!server.sending.empty()) start_send(index);
    // The client hears from the decode replica, so the crossing delays the first token.
    requests_[id].first_token = simulation_.now();
    requests_[id].brings_cache = true;
    deliver(requests_[id].home, id);
  }

  void record(int index) {
    if (index != 0 && index != cell_.prefill_replicas) return;
    auto& slices = (index == 0 ? totals_.timeline.tracks.front() : totals_.timeline.tracks.back()).slices;
    if (slices.size() >= most_serving_slices) return;
    const Server& server = servers_[index];
    const IterationWork& work = server.work;
    slices.push_back({work.prompts > 0
                          ? fmt::format("{:.0f} prompt tokens, {:.0f} decoding", work.prompt_tokens, work.decoding)
                          : fmt::format("{:.0f} decoding, {} times", work.decoding, server.iterations),
                      work.prompts > 0 ? "prefill" : "decode", server.start.seconds(), simulation_.now().seconds()});
  }

  ServingCell& cell_;
  std::vector<Request>& requests_;
  const Deployment& deployment_;
  IterationModel& model_;
  ReplicaLinks& links_;
  const SimulationOptions& options_;

  Simulation simulation_;
  ListenerId arrival_ = simulation_.listen<&Fleet::on_arrival>(this);
  ListenerId run_end_ = simulation_.listen<&Fleet::on_run_end>(this);
  ListenerId send_end_ = simulation_.listen<&Fleet::on_send_end>(this);
  ListenerId waking_ = simulation_.listen<&Fleet::on_woken>(this);
  std::int64_t events_ = 0;
  std::map<DemandId, DemandId> joined_demands_;  // the simulation's, by those of `links_`
  std::vector<Server> servers_;                  // prefill replicas first
  std::vector<int> woken_;
  std::vector<RequestId> leaving_;
  RequestId next_ = 0;
  int in_system_ = 0;
  int senders_ = 0;
  FleetTotals totals_;
};

}  // namespace

FleetTotals run_fleet(ServingCell& cell, const Deployment& deployment, IterationModel& model, ReplicaLinks& links,
                      const SimulationOptions& options, const Surroundings& surroundings) {
  return Fleet(cell, deployment, model, links, options, surroundings).run();
}

}  // namespace rackcast
