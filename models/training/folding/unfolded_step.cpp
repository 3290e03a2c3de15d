#include "models/training/folding/unfolded_step.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "models/training/folding/step_timer.hpp"

namespace rackcast {

using namespace training;

namespace {

using OpKind = UnfoldedStep::Kind;

// Deals a graph's tasks out to the ranks that take part in them.
class Unfolder {
 public:
  Unfolder(const StepGraph& graph, const std::vector<TaskNote>& notes, const Folding& folding,
           const Execution& execution)
      : graph_(graph.tasks),
        notes_(notes),
        execution_(execution),
        op_of_(folding.units()),
        before_(graph_.tasks.size()) {
    step_.ranks.resize(folding.units());
    step_.step_time = execution.end.seconds();
    for (const Folding::Communicator& communicator : folding.communicators()) {
      step_.groups.push_back(communicator.first_group);
    }
    Group& everyone = step_.groups.emplace_back(folding.units());
    std::iota(everyone.begin(), everyone.end(), 0);
    for (const auto& [first, second] : graph_.edges) before_[second].push_back(first);
  }

  UnfoldedStep unfold() && {
    // In the order of their start, so that every operation follows those that it waits for.
    std::vector<TaskId> order(graph_.tasks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](TaskId id) { return std::pair(execution_.spans[id].start, execution_.spans[id].end); });
    for (const TaskId id : order) deal(id);
    return std::move(step_);
  }

 private:
  void deal(TaskId id) {
    const Task& task = graph_.tasks[id];
    const TaskNote& note = notes_[task.label];
    switch (note.kind) {
      case TaskNote::Kind::kernels: {
        const auto largest = std::ranges::max_element(note.kernels.times) - note.kernels.times.begin();
        add(task.processor, id,
            {OpKind::compute, std::string(part_name(static_cast<Part>(largest))),
             (execution_.spans[id].end - execution_.spans[id].start).seconds()});
        break;
      }
      case TaskNote::Kind::send:
        add(note.sender, id,
            {.kind = OpKind::send, .name = "send", .call = note.call, .peer = note.receiver, .tag = id});
        add(note.receiver, id,
            {.kind = OpKind::receive, .name = "receive", .call = note.call, .peer = note.sender, .tag = id});
        break;
      case TaskNote::Kind::collective:
        add_collective(id, std::string(part_name(note.part)), note.call, note.communicator);
        break;
      default:
        add_collective(id, "gradient_norm", {Operation::all_reduce, {4}}, static_cast<int>(step_.groups.size()) - 1);
    }
  }

  void add_collective(TaskId id, const std::string& name, const Call& call, int group) {
    for (const int rank : step_.groups[group]) {
      add(rank, id, {.kind = OpKind::collective, .name = name, .call = call, .group = group});
    }
  }

  void add(int rank, TaskId id, UnfoldedStep::Op op) {
    for (const TaskId earlier : before_[id]) {
      const auto own = op_of_[rank].find(earlier);
      if (own != op_of_[rank].end() && op.kind != OpKind::receive) op.after.push_back(own->second);
    }
    op_of_[rank][id] = static_cast<int>(step_.ranks[rank].size());
    step_.ranks[rank].push_back(std::move(op));
  }

  const TaskGraph& graph_;
  const std::vector<TaskNote>& notes_;
  const Execution& execution_;
  std::vector<std::unordered_map<TaskId, int>> op_of_;  // by rank
  std::vector<std::vector<TaskId>> before_;
  UnfoldedStep step_;
};

// A trace numbers its ranks as the GPUs stand.
UnfoldedStep by_gpu(UnfoldedStep step, const Plan& plan) {
  std::vector<std::vector<UnfoldedStep::Op>> ranks(step.ranks.size());
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    for (UnfoldedStep::Op& op : step.ranks[rank]) op.peer = gpu_of(plan, op.peer);
    ranks[gpu_of(plan, rank)] = std::move(step.ranks[rank]);
  }
  step.ranks = std::move(ranks);
  for (Group& group : step.groups) std::ranges::sort(group = on_gpus(plan, std::move(group)));
  return step;
}

}  // namespace

UnfoldedStep unfold_step(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                         const SimulationOptions& options) {
  const JobSetup setup(job, cluster, profile, options);
  const PlannedStep planned(setup, plan);
  StepBuilder builder(planned.model, FoldLevel::rank, hash_seeds(setup.network, options.seed, job.gpus).front());
  // An operation takes several times a task's memory.
  check_unfolded_size(builder, 4 * planned.share.micro_batches);
  const StepGraph graph = builder.build(static_cast<int>(planned.share.micro_batches));
  const Execution execution = execute(graph.tasks, builder.folding().transfers().demands());
  return by_gpu(Unfolder(graph, builder.notes(), builder.folding(), execution).unfold(), plan);
}

}  // namespace rackcast
