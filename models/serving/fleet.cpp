#include "models/serving/fleet.hpp"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <map>

#include "models/serving/routing/request_router.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"
#include "sim/simulation.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t most_serving_events = 30'000'000;
constexpr std::size_t most_serving_slices = 20'000;

class Fleet {
 public:
  Fleet(const ServingJob& job, ServingCell& cell, Pools& pools, const SimulationOptions& options,
        const Surroundings& surroundings)
      : cell_(cell),
        requests_(cell.requests),
        pools_(pools),
        options_(options),
        router_(job, cell, pools.readers().deployment),
        poll_period_(job.software.poll_iterations),
        simulation_(surroundings) {
    const int count = cell.prefill_replicas + cell.decode_replicas;
    servers_.reserve(count);
    for (int index = 0; index < count; ++index) {
      const bool reads_only = index < cell.prefill_replicas;
      Pool& pool = reads_only ? *pools.prefill : *pools.decoding;
      servers_.push_back({Replica(pool.deployment, requests_, reads_only, cell.grain), &pool.model,
                          reads_only ? &totals_.prefill : &totals_.decoding});
    }
    sending_.resize(static_cast<std::size_t>(cell.prefill_replicas) * reader_ranks());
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
      server.totals->peak_slots = std::max(server.totals->peak_slots, server.replica.peak_slots() * cell_.grain);
      totals_.preemptions += server.replica.preemptions();
    }
    return std::move(totals_);
  }

 private:
  // A replica and the run of steps that it is in, whose times rise in a line from `first` to `last`. A step is an
  // iteration, or where drafts are checked and no prompt is read, the share of one that gains each request a token.
  struct Server {
    Replica replica;
    IterationModel* model;
    PoolTotals* totals;
    double gain = 1;    // tokens for each decoding request from one iteration
    double credit = 0;  // the part of a token that iterations with prompts have gained and not yet given
    bool running = false;
    std::uint32_t ticket = 0;
    Time start;
    IterationWork work;
    IterationTime first, last;
    Seconds first_total, last_total;
    std::int64_t planned = 0, iterations = 0;
    std::vector<RequestId> unseen;  // by the scheduler, until its replica reaches `poll_step`
    double poll_step = 0;

    // The weight of `last` in the mean of the first `count` iterations.
    double blend(std::int64_t count) const {
      return planned > 1 ? static_cast<double>(count - 1) / static_cast<double>(2 * (planned - 1)) : 0;
    }
    Time end_of(std::int64_t count) const {
      const Seconds mean = first_total * (1 - blend(count)) + last_total * blend(count);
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
    Seconds iteration_time() const { return running ? first_total * (work.prompts > 0 ? 1 : gain) : Seconds{}; }
    std::int64_t steps_to_poll() const { return static_cast<std::int64_t>(poll_step) - replica.step(); }
  };

  RequestId size() const { return static_cast<RequestId>(requests_.size()); }

  int reader_ranks() const { return pools_.readers().deployment.attention_ranks; }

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
  // Here the subject is a request, and the detail the server that it reaches.
  void on_reached(Event event) {
    const auto index = static_cast<int>(event.detail);
    const auto id = static_cast<RequestId>(event.subject);
    const Server& server = servers_[index];
    if (!server.running || index < cell_.prefill_replicas) return post(index, id);
    // A scheduler prepares each iteration while the one before it runs, so a newcomer has missed the next one too.
    pass_on(seen_, id, index, server.iteration_time());
  }
  void on_seen(Event event) { post(static_cast<int>(event.detail), static_cast<RequestId>(event.subject)); }
  void on_handed_over(Event event) { deliver(static_cast<int>(event.detail), static_cast<RequestId>(event.subject)); }
  void pass_on(ListenerId listener, RequestId id, int index, Seconds delay) {
    simulation_.schedule(simulation_.now() + Time::from(delay), listener,
                         {static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(index)});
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

  void submit(std::optional<int> home = {}) {
    const RequestId id = next_++;
    Request& request = requests_[id];
    request.arrival = simulation_.now();
    count_in_system(1);
    const int reader = router_.route(id, request, home);
    // A batch job hands its tokens straight to the engine.
    if (cell_.kind == LoadKind::offline || cell_.kind == LoadKind::static_batch) return post(reader, id);
    pass_on(reached_, id, reader, servers_[reader].model->front_time(request.input));
  }

  void arrive() {
    if (cell_.kind == LoadKind::closed_loop || cell_.kind == LoadKind::static_batch) {
      while (next_ < size() && in_system_ < cell_.concurrency) submit();
      return;
    }
    while (next_ < size() && requests_[next_].arrival <= simulation_.now()) submit();
    if (next_ < size()) simulation_.schedule(requests_[next_].arrival, arrival_);
  }

  void depart(RequestId id) {
    requests_[id].end = simulation_.now();
    count_in_system(-1);
    router_.finished(requests_[id]);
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
    const double period = poll_period_;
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
      const IterationWork scheduled = server.replica.schedule(simulation_.now());
      if (scheduled.tokens() > 0) start_run(index, scheduled.times(cell_.grain));
    }
    woken_.clear();
  }

  void start_run(int index, IterationWork work) {
    Server& server = servers_[index];
    IterationModel& model = *server.model;
    if (work.decoding > 0) work.drafts = model.drafts_for(work.decoding);
    server.gain = model.tokens_gained(work.drafts);
    server.work = work;
    server.running = true;
    server.start = simulation_.now();
    server.planned = work.prompts > 0 || options_.every_rank ? 1 : server.replica.repeats();
    if (!server.unseen.empty()) server.planned = std::min(server.planned, server.steps_to_poll());
    server.iterations = server.planned;
    const auto step_time = [&] {
      IterationTime time = model.time(work);
      if (work.drafts == 0 || work.prompts > 0) return time;
      for (Seconds& part : time.parts) part = part / server.gain;
      return time;
    };
    server.first = server.last = step_time();
    server.first_total = server.last_total = server.first.total();
    if (server.planned > 1) {
      work.cached += server.replica.growth() * (static_cast<double>(server.planned - 1) * cell_.grain);
      server.last = step_time();
      server.last_total = server.last.total();
    }
    end_run_after(index, server.planned);
  }

  void count_run(const Server& server) {
    const auto steps = static_cast<double>(server.iterations);
    const double count = server.work.prompts > 0 ? 1 : steps / server.gain;
    PoolTotals& pool = *server.totals;
    pool.busy.add(server.first, steps * (1 - server.blend(server.iterations)));
    if (server.planned > 1) pool.busy.add(server.last, steps * server.blend(server.iterations));
    pool.tokens += server.work.tokens() * count;
    pool.sampled += server.work.sampled() * count;
    totals_.decoded += server.work.decoding * count;
    totals_.gained += server.work.decoding * count * server.gain;
    if (server.work.decoding > 0) totals_.decode_iterations += count;
  }

  void finish_run(int index) {
    Server& server = servers_[index];
    count_run(server);
    if (options_.record_timeline) record(index);
    std::int64_t tokens = server.iterations;
    if (server.work.prompts > 0) {
      server.credit += server.gain;
      tokens = static_cast<std::int64_t>(server.credit);
      server.credit -= static_cast<double>(tokens);
    }
    server.running = false;
    wake(index);
    leaving_.clear();
    server.replica.complete(tokens, simulation_.now(), leaving_);
    for (const RequestId id : leaving_) {
      if (index >= cell_.prefill_replicas) {
        depart(id);
      } else if (requests_[id].output == 1) {
        release(id);
        depart(id);
      } else {
        std::deque<RequestId>& queue = sending_[requests_[id].lane];
        queue.push_back(id);
        if (queue.size() == 1) start_send(requests_[id].lane);
      }
    }
  }

  void release(RequestId id) {
    const int index = requests_[id].lane / reader_ranks();
    servers_[index].replica.release(id);
    router_.prompt_left(requests_[id]);
    wake(index);
  }

  // An attention rank sends one cache at a time, while it goes on with other prompts. With the links to themselves,
  // replicas take an estimate that holds for every copy of the cell, and needs no rates to be solved.
  void start_send(int lane) {
    const RequestId id = sending_[lane].front();
    const Request& request = requests_[id];
    CacheLinks& links = *pools_.caches;
    const Bytes size = links.size(request.input);
    ++senders_;
    totals_.cache_sent += size * cell_.grain;
    if (cell_.contends) {
      const int rank = id / cell_.decode_replicas % pools_.decoding->deployment.attention_ranks;
      return start_transfer(lane, links.task({lane / reader_ranks(), lane % reader_ranks()},
                                             {request.home - cell_.prefill_replicas, rank}, size));
    }
    // A bundle's caches leave from as many ranks as it has.
    const double at_once = std::min<double>(cell_.grain, reader_ranks());
    const Seconds time = links.time(size, std::min(1.0, senders_ * at_once / static_cast<double>(sending_.size())));
    totals_.cache_send_time += time * cell_.grain;
    simulation_.schedule(simulation_.now() + Time::from(time * (cell_.grain / at_once)), send_end_,
                         {static_cast<std::uint32_t>(lane)});
  }

  void start_transfer(int lane, Task task) {
    const auto [place, fresh] = joined_demands_.try_emplace(task.demand);
    if (fresh) place->second = simulation_.add_demand(pools_.caches->demand(task.demand));
    task.demand = place->second;
    simulation_.start(task, [this, lane, since = simulation_.now()] {
      totals_.cache_send_time += (simulation_.now() - since).seconds();
      on_send_end({static_cast<std::uint32_t>(lane)});
    });
  }

  void finish_send(int lane) {
    const RequestId id = sending_[lane].front();
    sending_[lane].pop_front();
    --senders_;
    release(id);
    if (!sending_[lane].empty()) start_send(lane);
    requests_[id].brings_cache = true;
    const int home = requests_[id].home;
    const ServerParameters& server = pools_.decoding->model.server();
    const Seconds iteration = servers_[home].work.prompts > 0 ? Seconds{} : servers_[home].iteration_time();
    pass_on(handed_over_, id, home, server.handoff_time + iteration * server.handoff_iterations);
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
  Pools& pools_;
  const SimulationOptions& options_;
  RequestRouter router_;
  double poll_period_;

  Simulation simulation_;
  ListenerId arrival_ = simulation_.listen<&Fleet::on_arrival>(this);
  ListenerId run_end_ = simulation_.listen<&Fleet::on_run_end>(this);
  ListenerId send_end_ = simulation_.listen<&Fleet::on_send_end>(this);
  ListenerId reached_ = simulation_.listen<&Fleet::on_reached>(this);
  ListenerId seen_ = simulation_.listen<&Fleet::on_seen>(this);
  ListenerId handed_over_ = simulation_.listen<&Fleet::on_handed_over>(this);
  ListenerId waking_ = simulation_.listen<&Fleet::on_woken>(this);
  std::int64_t events_ = 0;
  std::map<DemandId, DemandId> joined_demands_;  // the simulation's, by those of the pools' traffic
  std::vector<Server> servers_;                  // prefill replicas first
  std::vector<std::deque<RequestId>> sending_;   // by attention rank of the prefill pool
  std::vector<int> woken_;
  std::vector<RequestId> leaving_;
  RequestId next_ = 0;
  int in_system_ = 0;
  int senders_ = 0;
  FleetTotals totals_;
};

}  // namespace

FleetTotals run_fleet(const ServingJob& job, ServingCell& cell, Pools& pools, const SimulationOptions& options,
                      const Surroundings& surroundings) {
  return Fleet(job, cell, pools, options, surroundings).run();
}

}  // namespace rackcast
