#include "models/training/folding/unfolded_step.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <set>

#include "models/training/folding/step_timer.hpp"
#include "sim/paging/paged_graph.hpp"

namespace rackcast {

using namespace training;

namespace {

using OpKind = UnfoldedStep::Kind;
using VisitOp = std::function<void(const UnfoldedStep::Op&)>;

// Deals a graph's tasks out to the units that take part in them, one unit at a time.
class Unfolder {
 public:
  Unfolder(PagedGraph graph, StepBuilder& builder, const Plan& plan)
      : graph_(std::move(graph)),
        notes_(builder.notes()),
        plan_(plan),
        everyone_(static_cast<int>(builder.folding().communicators().size())),
        execution_(execute_paged(graph_, builder.folding().transfers().demands())),
        first_before_(graph_.paging),
        before_(graph_.paging) {
    index_predecessors();
  }

  std::size_t count_operations(const std::vector<Group>& groups) const {
    std::size_t count = 0;
    for (std::size_t id = 0; id < graph_.tasks.size(); ++id) {
      const TaskNote& note = note_of(static_cast<TaskId>(id));
      if (const int group = group_of(note); group != absent) {
        count += groups[group].size();
      } else {
        count += note.kind == TaskNote::Kind::send ? 2 : 1;
      }
    }
    return count;
  }

  // In rising order: the ends of the edges that were written for the unit.
  std::vector<TaskId> tasks_of(int unit) const {
    std::vector<TaskId> ids;
    for (std::size_t index = unit == 0 ? 0 : graph_.edges_end[unit - 1]; index < graph_.edges_end[unit]; ++index) {
      const PagedGraph::Edge edge = graph_.edges[index];
      if (ids.empty() || ids.back() != edge.first) ids.push_back(edge.first);
      ids.push_back(edge.second);
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    ids.shrink_to_fit();
    return ids;
  }

  // All but `each`.
  UnfoldedStep::Rank outline(const std::vector<TaskId>& ids) const {
    std::size_t operations = ids.size();
    std::set<int> groups;
    for (const TaskId id : ids) {
      const TaskNote& note = note_of(id);
      if (note.kind == TaskNote::Kind::send && note.sender == note.receiver) ++operations;
      if (const int group = group_of(note); group != absent) groups.insert(group);
    }
    return {operations, {groups.begin(), groups.end()}};
  }

  void deal(int unit, const std::vector<TaskId>& ids, const VisitOp& visit) const {
    std::vector<int> op_of(ids.size(), absent);
    int dealt = 0;
    for (const int place : in_order_of_start(ids)) {
      const TaskId id = ids[place];
      make_ops(unit, id, [&](UnfoldedStep::Op op) {
        for (int edge = first_before_[id]; edge < first_before_[id + 1] && op.kind != OpKind::receive; ++edge) {
          const TaskId earlier = before_[edge];
          const auto own = std::ranges::lower_bound(ids, earlier);
          if (own == ids.end() || *own != earlier) continue;
          if (const int number = op_of[own - ids.begin()]; number != absent) op.after.push_back(number);
        }
        op_of[place] = dealt++;
        visit(op);
      });
    }
  }

 private:
  const TaskNote& note_of(TaskId id) const { return notes_[graph_.tasks[id].label]; }

  int group_of(const TaskNote& note) const {
    if (note.kind == TaskNote::Kind::barrier) return everyone_;
    return note.kind == TaskNote::Kind::collective ? note.communicator : absent;
  }

  void index_predecessors() {
    first_before_.resize(graph_.tasks.size() + 1);
    for (std::size_t edge = 0; edge < graph_.edges.size(); ++edge) ++first_before_[graph_.edges[edge].second];
    int total = 0;
    for (std::size_t id = 0; id < first_before_.size(); ++id) first_before_[id] = total += first_before_[id];
    before_.resize(total);
    for (std::size_t left = graph_.edges.size(); left > 0; --left) {
      const PagedGraph::Edge edge = graph_.edges[left - 1];
      before_[--first_before_[edge.second]] = edge.first;
    }
  }

  // Places in `ids`.
  std::vector<int> in_order_of_start(const std::vector<TaskId>& ids) const {
    std::vector<std::pair<std::int64_t, std::int64_t>> times;
    times.reserve(ids.size());
    for (const TaskId id : ids) {
      const Execution::Span span = execution_.spans[id];
      times.emplace_back(span.start.nanoseconds, span.end.nanoseconds);
    }
    std::vector<int> order(ids.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int place) { return times[place]; });
    return order;
  }

  template <class Add>
  void make_ops(int unit, TaskId id, const Add& add) const {
    const TaskNote& note = note_of(id);
    switch (note.kind) {
      case TaskNote::Kind::kernels: {
        const auto largest = std::ranges::max_element(note.kernels.times) - note.kernels.times.begin();
        const Execution::Span span = execution_.spans[id];
        add({OpKind::compute, std::string(part_name(static_cast<Part>(largest))), (span.end - span.start).seconds()});
        break;
      }
      case TaskNote::Kind::send:
        if (note.sender == unit) {
          add({.kind = OpKind::send,
               .name = "send",
               .call = note.call,
               .peer = gpu_of(plan_, note.receiver),
               .tag = id});
        }
        if (note.receiver == unit) {
          add({.kind = OpKind::receive,
               .name = "receive",
               .call = note.call,
               .peer = gpu_of(plan_, note.sender),
               .tag = id});
        }
        break;
      case TaskNote::Kind::collective:
        add({.kind = OpKind::collective,
             .name = std::string(part_name(note.part)),
             .call = note.call,
             .group = note.communicator});
        break;
      default:
        add({.kind = OpKind::collective,
             .name = "gradient_norm",
             .call = {Operation::all_reduce, {4}},
             .group = everyone_});
    }
  }

  const PagedGraph graph_;
  std::vector<TaskNote> notes_;
  Plan plan_;
  int everyone_;  // the group of all ranks
  PagedExecution execution_;
  PagedArray<int> first_before_;  // by task, in `before_`; one more closes the last list
  PagedArray<TaskId> before_;
};

}  // namespace

UnfoldedStep unfold_step(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                         const SimulationOptions& options, const OpenScratch& scratch) {
  const JobSetup setup(job, cluster, profile, options);
  const PlannedStep planned(setup, plan);
  StepBuilder builder(planned.model, FoldLevel::rank, hash_seeds(setup.network, options.seed, job.gpus).front());
  // A step with more than a quarter of the tasks that `run` would simulate has more nodes than a trace may.
  check_unfolded_size(builder, 4 * planned.share.micro_batches);
  UnfoldedStep step{.ranks = builder.folding().units()};
  PagedGraph graph(scratch, step.ranks);
  graph.drags = builder.build(static_cast<int>(planned.share.micro_batches), {.paged = &graph}).tasks.drags;
  const auto unfolder = std::make_shared<const Unfolder>(std::move(graph), builder, plan);

  for (const Folding::Communicator& communicator : builder.folding().communicators()) {
    step.groups.push_back(communicator.first_group);
  }
  Group& everyone = step.groups.emplace_back(step.ranks);
  std::iota(everyone.begin(), everyone.end(), 0);
  for (Group& group : step.groups) std::ranges::sort(group = on_gpus(plan, std::move(group)));
  step.operations = unfolder->count_operations(step.groups);

  std::vector<int> unit_on(step.ranks);
  for (int unit = 0; unit < step.ranks; ++unit) unit_on[gpu_of(plan, unit)] = unit;
  step.rank = [unfolder, unit_on](int gpu) {
    std::vector<TaskId> own = unfolder->tasks_of(unit_on[gpu]);
    UnfoldedStep::Rank rank = unfolder->outline(own);
    rank.each = [unfolder, unit = unit_on[gpu], ids = std::move(own)](const VisitOp& visit) {
      unfolder->deal(unit, ids, visit);
    };
    return rank;
  };
  return step;
}

}  // namespace rackcast
