#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "models/queue/queue.hpp"
#include "models/queue/usage_meter.hpp"
#include "models/queue/waiting_list.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// A job is given up once it has been stopped this often in a row without reaching a checkpoint.
constexpr int most_fruitless_starts = 100;
constexpr std::int64_t most_node_failures = 2'000'000;
constexpr std::int64_t events_between_checks = 1 << 16;
constexpr int most_crowding = 8;

// Few shapes stand for many: beyond one block more than it needs, a job's blocks count as the next doubling.
int rounded_blocks(int blocks, int fewest, int most) {
  if (blocks <= fewest + 1) return blocks;
  int rounded = 2 * fewest;
  while (rounded < blocks) rounded *= 2;
  return std::min(rounded, most);
}

class BatchScheduler {
 public:
  BatchScheduler(std::span<const QueuedJob> jobs, const QueueSetup& setup)
      : jobs_(jobs),
        setup_(setup),
        order_(submission_order(jobs)),
        boards_(boards_of(setup)),
        waiting_(boards_, setup.rules,
                 [this](const WaitingJob& job, const PoolChoice& choice, int shared) { start(job, choice, shared); }),
        now_(jobs.empty() ? 0 : job_at(0).submit.value),
        meter_(setup.pools, now_),
        random_(mix(setup.seed, 0xfa11)) {
    run_.jobs.resize(jobs.size());
    levels_.pools.resize(setup.pools.size());
    for (const NodePool& pool : setup.pools) {
      failure_rate_ += pool.node_failures_per_s * pool.nodes();
      block_loads_.emplace_back(pool.blocks.size());
    }
    if (failure_rate_ > 0) next_failure_ = now_ + random_.exponential(1 / failure_rate_);
  }

  QueueSchedule run() {
    std::optional<Throughput> while_submitting;
    for (std::int64_t events = 1; submitted_ < std::ssize(jobs_) || unfinished_ > 0; ++events) {
      if (events % events_between_checks == 0 && setup_.checkpoint) setup_.checkpoint();
      now_ = std::min({next_submission(), next_end(), next_failure_});
      ensure(now_ < endless, "a job waits for nodes that never come");
      meter_.advance(now_, levels_);
      while (next_end() <= now_) end_next();
      if (next_failure_ <= now_) fail_a_node();
      if (next_submission() <= now_) while_submitting = meter_.throughput();
      while (next_submission() <= now_) submit(submitted_++);
      waiting_.start_jobs(now_);
      if (crowding_changed_) follow_crowding();
      note_waiting();
    }
    run_.usage = meter_.usage();
    run_.usage.while_submitting = while_submitting;
    run_.usage.until_most_started = until_most_started_;
    return std::move(run_);
  }

 private:
  // What holds nodes: a job, or a repair.
  struct Holder {
    int rank = -1;  // -1 for a repair
    int pool = 0;
    HeldNodes nodes;
    std::uint64_t event = 0;  // the one of its ends that counts
    Pace pace;
    double since = 0;  // from when it works at that pace
    double left = 0;   // of its own duration, at that time
    double given = 0;  // and when it started
    double stop = endless;
    // Of a job that uses links between switches.
    PlacementShape shape;
    std::vector<int> blocks;
    double uplink_load = 0;
  };
  struct End {
    double time = 0;
    std::uint64_t event = 0;
    int holder = 0;
    bool operator<(const End& other) const { return std::tie(other.time, other.event) < std::tie(time, event); }
  };
  struct Interrupted {
    double left = 0;
    int fruitless_starts = 0;
  };

  static std::vector<int> submission_order(std::span<const QueuedJob> jobs) {
    std::vector<int> order(jobs.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(jobs, {}, &QueuedJob::submit)) {
      std::ranges::stable_sort(order, {}, [&](int index) { return jobs[index].submit; });
    }
    return order;
  }

  static std::vector<NodeBoard> boards_of(const QueueSetup& setup) {
    std::vector<NodeBoard> boards;
    boards.reserve(setup.pools.size());
    for (const NodePool& pool : setup.pools) boards.emplace_back(pool, setup.scattered, mix(setup.seed, boards.size()));
    return boards;
  }

  const QueuedJob& job_at(int rank) const { return jobs_[order_[rank]]; }
  JobRun& run_at(int rank) { return run_.jobs[order_[rank]]; }
  double next_submission() const { return submitted_ < std::ssize(jobs_) ? job_at(submitted_).submit.value : endless; }

  double next_end() {
    while (!ends_.empty() && holders_[ends_.top().holder].event != ends_.top().event) ends_.pop();
    return ends_.empty() ? endless : ends_.top().time;
  }

  Pace pace_of(int work, const PlacementShape& shape) const {
    Pace pace = work < 0 ? Pace{} : setup_.pace_of(work, shape);
    const FailureHandling& failures = setup_.failures;
    if (failure_rate_ > 0) pace.stretch *= 1 + failures.checkpoint_time / failures.checkpoint_interval;
    return pace;
  }

  const std::vector<PoolChoice>& choices_of(const QueuedJob& job) {
    const auto [entry, is_new] = choices_.try_emplace({job.work, job.gpus, job.pool});
    std::vector<PoolChoice>& choices = entry->second;
    if (!is_new) return choices;
    for (int pool = 0; pool < std::ssize(boards_); ++pool) {
      const NodePool& nodes = setup_.pools[pool];
      if ((job.pool >= 0 && job.pool != pool) || job.gpus > nodes.gpus()) continue;
      const Pace pace = pace_of(job.work, {pool, job.gpus, nodes.fewest_blocks(job.gpus)});
      if (pace.stretch < endless) choices.push_back({pool, pace});
    }
    std::ranges::stable_sort(choices, {}, [](const PoolChoice& choice) { return choice.pace.stretch; });
    return choices;
  }

  void submit(int rank) {
    const QueuedJob& job = job_at(rank);
    const std::vector<PoolChoice>& choices = choices_of(job);
    if (choices.empty()) return;
    ++unfinished_;
    waiting_.add({rank, job.gpus, job.limit.value, job.limit_scales, choices});
  }

  int new_holder(int rank, int pool) {
    if (spare_holders_.empty()) {
      spare_holders_.push_back(static_cast<int>(holders_.size()));
      holders_.emplace_back();
    }
    const int id = spare_holders_.back();
    spare_holders_.pop_back();
    holders_[id].rank = rank;
    holders_[id].pool = pool;
    return id;
  }

  void end_at(int id, double time) {
    holders_[id].event = ++events_;
    ends_.push({time, events_, id});
  }

  void start(const WaitingJob& waited, const PoolChoice& choice, int shared) {
    const QueuedJob& job = job_at(waited.rank);
    const int id = new_holder(waited.rank, choice.pool);
    Holder& holder = holders_[id];
    NodeBoard& board = boards_[choice.pool];
    board.choose(job.gpus, shared, holder.nodes);
    holder.pace = choice.pace;
    holder.uplink_load = 0;
    if (job.work >= 0 && job.gpus > board.node_gpus()) follow_placement(id);

    const auto earlier = interrupted_.find(waited.rank);
    const bool resumes = earlier != interrupted_.end();
    holder.left = holder.given = resumes ? earlier->second.left : job.duration.value;
    holder.since = now_ + (resumes ? setup_.failures.restart_time.value : 0);
    const double limit = holder.since + waited.limit * (job.limit_scales ? holder.pace.stretch : 1);
    holder.stop = job.limit_scales ? endless : limit;
    board.hold(id, holder.nodes, limit);
    count_running(holder, 1);
    end_at(id, std::min(finish_of(holder), holder.stop));
    run_at(waited.rank).pool = choice.pool;
    if (resumes) return;
    run_at(waited.rank).start = {now_};
    if (10 * ++started_ <= 9 * std::ssize(jobs_)) until_most_started_ = meter_.throughput();
  }

  static double finish_of(const Holder& holder) { return holder.since + holder.left * holder.pace.stretch; }
  double left_of(const Holder& holder) const {
    return std::max(0.0, holder.left - std::max(0.0, now_ - holder.since) / holder.pace.stretch);
  }

  void count_running(const Holder& holder, double sign) {
    const double gpus = sign * job_at(holder.rank).gpus;
    levels_.pools[holder.pool].busy += gpus;
    levels_.pools[holder.pool].in_kernels += gpus * holder.pace.busy_share;
    levels_.working += gpus / holder.pace.stretch;
  }

  void follow_placement(int id) {
    Holder& holder = holders_[id];
    const QueuedJob& job = job_at(holder.rank);
    const NodePool& pool = setup_.pools[holder.pool];
    std::vector<int>& blocks = holder.blocks;
    blocks.clear();
    for (const int node : holder.nodes.whole) blocks.push_back(boards_[holder.pool].block_of(node));
    if (holder.nodes.shared >= 0) blocks.push_back(boards_[holder.pool].block_of(holder.nodes.shared));
    std::ranges::sort(blocks);
    blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
    if (blocks.size() == 1) return;
    const int most = std::min(pool.nodes_for(job.gpus), static_cast<int>(pool.blocks.size()));
    holder.shape = {holder.pool, job.gpus,
                    rounded_blocks(static_cast<int>(blocks.size()), pool.fewest_blocks(job.gpus), most)};
    holder.pace = pace_of(job.work, holder.shape);
    holder.uplink_load = holder.pace.uplink_load;
    if (holder.uplink_load <= 0) return;
    crossing_.push_back(id);
    load_uplinks(holder, 1);
  }

  void load_uplinks(const Holder& holder, double sign) {
    for (const int block : holder.blocks) block_loads_[holder.pool][block] += sign * holder.uplink_load;
    crowding_changed_ = true;
  }

  // A job slows down when a neighbour starts under its switches, and speeds up when that one ends.
  void follow_crowding() {
    crowding_changed_ = false;
    for (const int id : crossing_) {
      Holder& holder = holders_[id];
      double load = 0;
      for (const int block : holder.blocks) load = std::max(load, block_loads_[holder.pool][block]);
      // Where all together ask for more than there is, each gets its part.
      const double others = (load - holder.uplink_load) / std::max(1.0, load);
      const int crowding = std::clamp(static_cast<int>(std::lround(10 * others)), 0, most_crowding);
      if (crowding == holder.shape.crowding) continue;
      holder.shape.crowding = crowding;
      count_running(holder, -1);
      holder.left = left_of(holder);
      holder.since = std::max(holder.since, now_);
      holder.pace = pace_of(job_at(holder.rank).work, holder.shape);
      count_running(holder, 1);
      end_at(id, std::min(finish_of(holder), holder.stop));
    }
  }

  void release(int id) {
    Holder& holder = holders_[id];
    boards_[holder.pool].release(id, holder.nodes);
    waiting_.reconsider();
    holder.event = 0;
    spare_holders_.push_back(id);
    if (holder.rank < 0) {
      levels_.down -= boards_[holder.pool].node_gpus();
      return;
    }
    count_running(holder, -1);
    if (holder.uplink_load <= 0) return;
    std::erase(crossing_, id);
    load_uplinks(holder, -1);
  }

  void conclude(int rank, JobRun::Fate fate, double left) {
    run_at(rank).end = {now_};
    run_at(rank).fate = fate;
    run_.done_gpu_s += (job_at(rank).duration.value - left) * job_at(rank).gpus;
    interrupted_.erase(rank);
    --unfinished_;
  }

  void end_next() {
    const int id = ends_.top().holder;
    release(id);
    const Holder& holder = holders_[id];
    if (holder.rank < 0) return;
    const bool stopped = holder.stop < finish_of(holder);
    conclude(holder.rank, stopped ? JobRun::Fate::timed_out : JobRun::Fate::finished, stopped ? left_of(holder) : 0);
  }

  // The job goes back to its last checkpoint, and to its old place in the queue.
  void interrupt(int id) {
    release(id);
    const Holder& holder = holders_[id];
    const QueuedJob& job = job_at(holder.rank);
    const double interval = (setup_.failures.checkpoint_interval + setup_.failures.checkpoint_time).value;
    const double done = holder.given - left_of(holder);
    const double lost = std::fmod(done, interval / holder.pace.stretch);
    ++run_.interruptions;
    run_.lost_gpu_s += lost * job.gpus;
    meter_.lose_work(lost * job.gpus);
    Interrupted& state = interrupted_[holder.rank];
    state = {holder.given - (done - lost), lost < done ? 0 : state.fruitless_starts + 1};
    if (state.fruitless_starts >= most_fruitless_starts) {
      return conclude(holder.rank, JobRun::Fate::abandoned, state.left);
    }
    const double limit = job.limit.value - (job.limit_scales ? job.duration.value - state.left : 0);
    waiting_.add({holder.rank, job.gpus, limit, job.limit_scales, choices_of(job)});
  }

  bool takes_a_spare() {
    std::erase_if(spares_back_, [&](double time) { return time <= now_; });
    if (std::ssize(spares_back_) >= setup_.failures.spare_nodes) return false;
    spares_back_.push_back(now_ + setup_.failures.repair_time.value);
    return true;
  }

  // Failures are drawn for all nodes at once, and one that falls on a node under repair is passed over.
  void fail_a_node() {
    next_failure_ = now_ + random_.exponential(1 / failure_rate_);
    if (++failures_drawn_ > most_node_failures) {
      refuse("reliability", "", fmt::format("the jobs are not done after {} failures", most_node_failures),
             "give the nodes a longer time between failures, or a shorter repair");
    }
    int pool = 0;
    for (double draw = random_.uniform() * failure_rate_; pool + 1 < std::ssize(boards_); ++pool) {
      draw -= setup_.pools[pool].node_failures_per_s * setup_.pools[pool].nodes();
      if (draw < 0) break;
    }
    NodeBoard& board = boards_[pool];
    const int node = random_.below(setup_.pools[pool].nodes());
    const bool needs_repair = random_.uniform() < setup_.pools[pool].node_loss_share;
    if (!board.shares(node).empty() && holders_[board.shares(node).front().holder].rank < 0) return;
    ++run_.node_failures;
    while (!board.shares(node).empty()) interrupt(board.shares(node).front().holder);
    if (!needs_repair || takes_a_spare()) return;
    const int id = new_holder(-1, pool);
    const double repaired = now_ + setup_.failures.repair_time.value;
    board.choose_node(node, holders_[id].nodes);
    board.hold(id, holders_[id].nodes, repaired);
    end_at(id, repaired);
    levels_.down += board.node_gpus();
    waiting_.reconsider();
  }

  void note_waiting() {
    levels_.waiting_jobs = static_cast<double>(waiting_.size());
    levels_.stranded = 0;
    const WaitingJob* first = waiting_.first();
    if (first == nullptr) return;
    for (const PoolChoice& choice : first->choices) {
      const NodeBoard& board = boards_[choice.pool];
      if (board.free_gpus() >= first->gpus)
        levels_.stranded += board.free_gpus() - board.idle_nodes() * board.node_gpus();
    }
  }

  std::span<const QueuedJob> jobs_;
  const QueueSetup& setup_;
  std::vector<int> order_;  // the jobs' indices, by rank
  std::vector<NodeBoard> boards_;
  WaitingList waiting_;
  double now_;
  UsageMeter meter_;
  UsageLevels levels_;
  QueueSchedule run_;
  std::optional<Throughput> until_most_started_;
  std::int64_t started_ = 0;
  int submitted_ = 0, unfinished_ = 0;
  std::map<std::tuple<int, int, int>, std::vector<PoolChoice>> choices_;

  std::vector<Holder> holders_;
  std::vector<int> spare_holders_;
  std::priority_queue<End> ends_;
  std::uint64_t events_ = 0;

  std::vector<int> crossing_;                     // the holders that use links between switches
  std::vector<std::vector<double>> block_loads_;  // of each pool's uplinks
  bool crowding_changed_ = false;

  Random random_;
  double failure_rate_ = 0, next_failure_ = endless;
  std::int64_t failures_drawn_ = 0;
  std::vector<double> spares_back_;
  std::unordered_map<int, Interrupted> interrupted_;  // by rank
};

}  // namespace

QueueSchedule simulate_queue(std::span<const QueuedJob> jobs, const QueueSetup& setup) {
  return BatchScheduler(jobs, setup).run();
}

}  // namespace rackcast
