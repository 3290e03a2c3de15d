#include "models/training/step/step_writer.hpp"

#include <algorithm>
#include <cmath>

#include "models/training/step/buckets.hpp"
#include "models/training/work/optimizer.hpp"
#include "sim/paging/paged_graph.hpp"
#include "sim/random.hpp"

namespace rackcast::training {
namespace {

// Perfectly synchronous replicas would collide for ever, which no real job does.
constexpr double pass_jitter = 0.001;

// What the units of one graph share while it is written.
struct Assembly {
  StepGraph graph;
  int micro_batches = 0;
  bool with_marks = false;
  PagedGraph* paged = nullptr;
  // Members make their calls in the same order, so the n-th call of each is one task.
  std::vector<std::vector<TaskId>> calls;  // by communicator
  std::vector<TaskId> messages;            // by receiving unit, direction, chunk and micro-batch
};

class UnitWriter {
 public:
  UnitWriter(const StepWriting& writing, Assembly& assembly, int unit)
      : folding_(writing.folding),
        detail_(writing.variation.cut_passes ? Detail::every_segment : writing.detail),
        whole_step_(!writing.variation.recurring_only),
        step_(writing.step),
        plan_(step_.plan()),
        tasks_(writing.tasks),
        assembly_(assembly),
        graph_(assembly.graph.tasks),
        unit_(unit),
        stage_(folding_.stage_of(unit)),
        compute_(graph_),
        random_(mix(step_.setup.options.seed, folding_.replica_of(unit))),
        jitters_(!folding_.folds_replicas()),
        shares_data_(plan_.data * plan_.context > 1 || step_.shapes[Axis::expert_shard].ranks > 1) {
    PartTimes gap;
    gap[Part::host] = step_.pass_gap();
    gap_ = tasks_.kernels(unit, gap);
  }

  void write() {
    const RankShare& share = step_.share;
    const bool gathers_first = whole_step_ && !plan_.overlap_data && share.gather_period == ShardPeriod::step;
    if (gathers_first) {
      await(issue(step_.gathers(plan_.zero == 3 ? step_.held_by(stage_) : step_.trained_by(stage_)), absent));
    }
    for (const Pass& pass : step_.schedule().passes(stage_, assembly_.micro_batches)) {
      write_pass(pass);
      page_out();
    }
    if (whole_step_ && !plan_.overlap_data && share.reduce_period == ShardPeriod::step) {
      issue(step_.reductions(step_.trained_by(stage_), true), compute_.last());
    }
    await(data_.last);
    compute_.push(assembly_.graph.barrier);
    const TaskId optimizer = graph_.add(tasks_.kernels(
        unit_, optimizer_step(step_.on(stage_).setup, step_.on(stage_).share, step_.layout.stages[stage_])));
    compute_.push(optimizer);
    mark(StepMark::Lane::compute, {}, optimizer, optimizer);
    page_out();
  }

 private:
  void page_out() {
    if (assembly_.paged != nullptr) assembly_.paged->take(graph_, unit_);
  }

  void await(TaskId task) {
    if (task != absent) compute_.await(task);
  }

  void mark(StepMark::Lane lane, std::optional<Pass> pass, TaskId first, TaskId last) {
    if (assembly_.with_marks) assembly_.graph.marks.push_back({unit_, lane, pass, first, last});
  }

  TaskId join(const CollectiveTask& collective) {
    const auto index = static_cast<std::size_t>(collective.communicator);
    if (assembly_.calls.size() <= index) assembly_.calls.resize(index + 1);
    auto made = std::ranges::find(calls_made_, index, &std::pair<std::size_t, std::size_t>::first);
    if (made == calls_made_.end()) made = calls_made_.insert(made, {index, 0});
    std::vector<TaskId>& calls = assembly_.calls[index];
    if (made->second == calls.size()) calls.push_back(graph_.add(collective.task));
    return calls[made->second++];
  }

  // Puts data-parallel calls on their stream, to start once `after` has ended. Returns the last.
  TaskId issue(const std::vector<Exchange>& exchanges, TaskId after) {
    for (const Exchange& exchange : exchanges) {
      const TaskId task = join(tasks_.collective(unit_, exchange, plan_.overlap_data));
      graph_.enqueue(data_, task);
      graph_.order(after, task);
      mark(StepMark::Lane::data, {}, task, task);
    }
    return exchanges.empty() ? absent : data_.last;
  }

  // The send that brings a chunk its input for `pass`, made by whichever end asks first.
  TaskId message(int receiver, int chunk, const Pass& pass) {
    const std::size_t lane = 2 * static_cast<std::size_t>(receiver) + (pass.kind.forward() ? 0 : 1);
    const std::size_t slot =
        (lane * plan_.virtual_stages + step_.schedule().slot_of(chunk)) * assembly_.micro_batches + pass.micro_batch;
    TaskId& task = assembly_.messages[slot];
    if (task != absent) return task;
    const Heading heading = step_.schedule().arrival(chunk, pass.kind.forward());
    const int sender = folding_.neighbour(receiver, heading == Heading::up ? Heading::down : Heading::up);
    return task = graph_.add(tasks_.send(sender, heading));
  }

  Task jittered(Task task) const {
    if (jitters_) task.fixed.nanoseconds = std::llround(static_cast<double>(task.fixed.nanoseconds) * jitter_);
    return task;
  }

  bool gathers(const Pass& pass) const {
    if (plan_.zero == 0 || !shares_data_ || !pass.kind.travels()) return false;
    if (step_.share.gather_period == ShardPeriod::round) return pass.opens_round;
    return whole_step_ && plan_.overlap_data && pass.kind.forward() && pass.micro_batch == 0;
  }

  bool reduces(const Pass& pass) const {
    if (!pass.kind.finds_weight_gradients() || !shares_data_) return false;
    if (step_.share.reduce_period == ShardPeriod::round) return pass.closes_round;
    return whole_step_ && plan_.overlap_data && pass.micro_batch == assembly_.micro_batches - 1;
  }

  void write_pass(const Pass& pass) {
    const bool forward = pass.kind.forward();
    if (jitters_) jitter_ = 1 + pass_jitter * (2 * random_.uniform() - 1);
    if (pass.kind.travels() && step_.schedule().arrival(pass.chunk, forward) != Heading::nowhere) {
      compute_.await(message(unit_, pass.chunk, pass));
    }

    const auto first_new = static_cast<TaskId>(graph_.tasks.size());
    if (detail_ == Detail::every_segment || gathers(pass) || reduces(pass)) {
      expand(pass);
    } else {
      compute_.push(graph_.add(jittered(tasks_.whole_pass(unit_, pass.chunk, pass.kind))));
    }
    if (assembly_.with_marks) {
      const auto own = std::ranges::find(graph_.tasks.begin() + first_new, graph_.tasks.end(), unit_, &Task::processor);
      mark(StepMark::Lane::compute, pass, static_cast<TaskId>(own - graph_.tasks.begin()), compute_.last());
    }

    const Heading heading = step_.schedule().heading(pass.chunk, forward);
    if (!pass.kind.travels() || heading == Heading::nowhere) return;
    const TaskId send = message(folding_.neighbour(unit_, heading), pass.chunk + (forward ? 1 : -1), pass);
    graph_.enqueue(sends_[forward ? 0 : 1], send);
    compute_.fork(send);
    if (step_.sends_block()) compute_.await(send);
    mark(forward ? StepMark::Lane::forward_sends : StepMark::Lane::backward_sends, pass, send, send);
  }

  void write_block(Block block, PassKind kind) {
    if (detail_ == Detail::blocks) {
      compute_.push(graph_.add(jittered(tasks_.whole_block(unit_, block, kind))));
      return;
    }
    for (const SegmentTasks& segment : tasks_.segments(unit_, block, kind)) {
      compute_.push(segment, jittered(segment.kernels), [&](const CollectiveTask& call) { return join(call); });
    }
  }

  void expand(const Pass& pass) {
    const RankShare& share = step_.share;
    const bool gathering = gathers(pass);
    const bool reducing = reduces(pass);
    std::vector<Bucket> buckets;
    each_bucket(step_, step_.layout.chunks[pass.chunk], pass.kind.forward(),
                [&](const Bucket& bucket) { buckets.push_back(bucket); });
    const auto gather = [&](const Bucket& bucket) {
      // Weights that stay for the step need not wait for room.
      const bool waits = share.gather_period == ShardPeriod::round;
      return issue(step_.gathers(bucket.gathered(share)), waits ? compute_.last() : absent);
    };

    TaskId gathered = gathering ? gather(buckets.front()) : absent;
    if (gap_.fixed.nanoseconds > 0) compute_.push(graph_.add(gap_));
    for (std::size_t index = 0; index < buckets.size(); ++index) {
      const bool gathers_next = gathering && index + 1 < buckets.size();
      await(std::exchange(gathered, absent));
      if (gathers_next && plan_.overlap_data) gathered = gather(buckets[index + 1]);
      for (int turn = 0; turn < buckets[index].count; ++turn) write_block(buckets[index].block(turn), pass.kind);
      if (reducing) {
        const bool last = whole_step_ && pass.micro_batch == assembly_.micro_batches - 1;
        const TaskId reduced = issue(step_.reductions(buckets[index].weights, last), compute_.last());
        // Sharded gradients have room for one bucket in flight.
        if (!plan_.overlap_data) await(reduced);
        if (share.reduce_period == ShardPeriod::round) await(std::exchange(reduced_before_, reduced));
      }
      if (gathers_next && !plan_.overlap_data) gathered = gather(buckets[index + 1]);
    }
  }

  const Folding& folding_;
  Detail detail_;
  bool whole_step_;
  const StepModel& step_;
  const Plan& plan_;
  UnitTasks& tasks_;
  Assembly& assembly_;
  TaskGraph& graph_;
  int unit_;
  int stage_;
  ComputeStream compute_;
  Stream data_;
  std::array<Stream, 2> sends_;
  std::vector<std::pair<std::size_t, std::size_t>> calls_made_;  // by communicator
  TaskId reduced_before_ = absent;
  Task gap_;
  Random random_;
  bool jitters_;
  double jitter_ = 1;
  bool shares_data_;
};

}  // namespace

StepGraph write_step(const StepWriting& writing) {
  const int units = writing.folding.units();
  Assembly assembly{.micro_batches = writing.micro_batches,
                    .with_marks = writing.variation.with_marks,
                    .paged = writing.variation.paged};
  TaskGraph& graph = assembly.graph.tasks;
  graph.processors = units;
  if (assembly.paged == nullptr) {
    graph.tasks.reserve(writing.expected_tasks);
    graph.edges.reserve(2 * writing.expected_tasks);
  }
  assembly.messages.assign(std::size_t{2} * units * writing.step.plan().virtual_stages * writing.micro_batches, absent);
  assembly.graph.barrier = graph.add(writing.tasks.barrier());
  for (int unit = 0; unit < units; ++unit) UnitWriter(writing, assembly, unit).write();
  graph.drags = writing.tasks.drags();
  return std::move(assembly.graph);
}

}  // namespace rackcast::training
