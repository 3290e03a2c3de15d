#include "models/training/step/unit_tasks.hpp"

namespace rackcast::training {

UnitTasks::UnitTasks(const StepModel& step, Folding& folding)
    : step_(step), folding_(folding), units_(folding.units()), simulated_(step.blocks.size()) {}

std::int32_t UnitTasks::note(const TaskNote& entry) {
  notes_.push_back(entry);
  return static_cast<std::int32_t>(notes_.size()) - 1;
}

Task UnitTasks::kernel_task(int unit, const PartTimes& times) {
  return {.fixed = Time::from(times.total()), .processor = unit, .label = note({.kernels = times})};
}

Task UnitTasks::kernels(int unit, PartTimes times) {
  const double stretch = 1 / folding_.speed(unit);
  if (stretch > 1) {
    times[Part::slowest_gpu] += times.kernels() * (stretch - 1);
  } else {
    for (const Part part : {Part::matrix, Part::attention, Part::elementwise, Part::optimizer}) times[part] *= stretch;
  }
  return kernel_task(unit, times);
}

CollectiveTask UnitTasks::collective(int unit, const Exchange& exchange, bool overlapped) {
  const int index = folding_.communicator(unit, exchange.axis);
  const auto [place, fresh] =
      collectives_.try_emplace({index, exchange.call.operation, exchange.call.size.value, overlapped});
  if (!fresh) return place->second;

  const Folding::Communicator& communicator = folding_.communicators()[index];
  Transfer transfer = folding_.transfers().make(communicator.id, exchange.call);
  transfer.task.label = note({TaskNote::Kind::collective, {}, part_of(exchange.axis), exchange.call, index});
  if (exchange.least > transfer.alone) {
    transfer.task.fixed = transfer.task.fixed + Time::from(exchange.least - transfer.alone);
    transfer.alone = exchange.least;
  }
  if (overlapped) {
    const JobSetup& setup = step_.on(folding_.stage_of(unit)).setup;
    transfer.task.drag = static_cast<DragId>(drags_.size());
    drags_.push_back({communicator.units, exchange.multiprocessors > 0
                                              ? setup.slowdown_without(exchange.multiprocessors)
                                              : setup.slowdown_beside(transfer.channels)});
  }
  return place->second = {transfer.task, transfer.alone, index};
}

const Task& UnitTasks::send(int unit, Heading heading) {
  std::optional<Task>& known = units_[unit].sends[static_cast<int>(heading)];
  if (known) return *known;
  Task& task = known.emplace(folding_.send(unit, heading).task);
  task.label = note(
      {TaskNote::Kind::send, {}, Part::pipeline_sends, step_.send(), absent, unit, folding_.neighbour(unit, heading)});
  return task;
}

Task UnitTasks::barrier() { return {.label = note({.kind = TaskNote::Kind::barrier})}; }

UnitTasks::BlockTasks& UnitTasks::tasks_of(int unit, Block block, PassKind kind) {
  std::vector<BlockTasks>& blocks = units_[unit].blocks;
  blocks.resize(step_.blocks.size());
  return blocks[step_.blocks.index(block, kind)];
}

const std::vector<SegmentTasks>& UnitTasks::segments(int unit, Block block, PassKind kind) {
  std::vector<SegmentTasks>& segments = tasks_of(unit, block, kind).segments;
  if (!segments.empty()) return segments;
  const Work& work = step_.on(folding_.stage_of(unit)).blocks.work(block, kind);
  segments.reserve(work.size());
  for (const Segment& segment : work) {
    segments.push_back({kernels(unit, segment.kernels), {}, segment.overlapped});
    if (segment.exchange) segments.back().collective = collective(unit, *segment.exchange, segment.overlapped);
  }
  return segments;
}

PartTimes UnitTasks::simulate_block(const std::vector<SegmentTasks>& segments) const {
  StepGraph graph;
  graph.tasks.processors = 1;
  ComputeStream stream(graph.tasks);
  for (const SegmentTasks& segment : segments) {
    Task alone = segment.kernels;
    alone.processor = 0;
    stream.push(segment, alone, [&](const CollectiveTask& collective) {
      Task task{.fixed = Time::from(collective.alone), .label = collective.task.label};
      if (collective.task.drag != absent) {
        task.drag = static_cast<DragId>(graph.tasks.drags.size());
        graph.tasks.drags.push_back({{0}, drags_[collective.task.drag].slowdown});
      }
      return graph.tasks.add(task);
    });
  }
  if (graph.tasks.tasks.empty()) return {};
  return attribute_time(graph, notes_, execute(graph.tasks, {}), false);
}

const PartTimes& UnitTasks::block_time(int unit, Block block, PassKind kind) {
  const int index = step_.blocks.index(block, kind);
  std::optional<PartTimes>& known = tasks_of(unit, block, kind).times;
  if (known) return *known;
  const std::vector<SegmentTasks>& parts = segments(unit, block, kind);
  std::vector<Time> inputs;
  for (const SegmentTasks& segment : parts) {
    inputs.push_back(segment.kernels.fixed);
    if (segment.collective) inputs.push_back(Time::from(segment.collective->alone));
  }
  if (inputs != simulated_[index].inputs) simulated_[index] = {std::move(inputs), simulate_block(parts)};
  return known.emplace(simulated_[index].times);
}

const Task& UnitTasks::whole_pass(int unit, int chunk, PassKind kind) {
  // Blocks::index counts the kinds of pass in use, of the first block here.
  const auto slots = static_cast<std::size_t>(step_.plan().virtual_stages);
  const std::size_t index = step_.blocks.index({}, kind) * slots + step_.schedule().slot_of(chunk);
  std::vector<std::optional<Task>>& passes = units_[unit].passes;
  if (passes.size() <= index) passes.resize((index / slots + 1) * slots);
  if (!passes[index]) passes[index] = merge(unit, step_.layout.chunks[chunk].counts, kind, step_.pass_gap());
  return *passes[index];
}

const Task& UnitTasks::whole_block(int unit, Block block, PassKind kind) {
  std::optional<Task>& known = tasks_of(unit, block, kind).whole;
  if (known) return *known;
  BlockCounts alone;
  alone.add(block);
  return known.emplace(merge(unit, alone, kind, {}));
}

Task UnitTasks::merge(int unit, const BlockCounts& counts, PassKind kind, Seconds gap) {
  PartTimes times;
  times[Part::host] = gap;
  Seconds dragged = gap;
  std::vector<TaskNote::Folded> moved;
  counts.each([&](Block block, int count) {
    times.add(block_time(unit, block, kind), count);
    for (const SegmentTasks& segment : segments(unit, block, kind)) {
      // Kernels that end before the collective beside them can be slowed at no cost.
      const Seconds own = segment.kernels.fixed.seconds();
      if (!segment.overlapped ||
          own * (1 + drags_[segment.collective->task.drag].slowdown) > segment.collective->alone) {
        dragged += own * count;
      }
      if (!segment.collective) continue;
      const Task& task = segment.collective->task;
      if (task.demand == absent) continue;
      if (moved.empty() || moved.back().demand != task.demand) moved.push_back({task.demand});
      moved.back().bytes += task.bytes_per_flow * count;
      moved.back().calls += count;
    }
  });
  Task task = kernel_task(unit, times);
  if (dragged < times.total()) task.dragged_share = static_cast<float>(dragged / times.total());
  notes_[task.label].folded_in = std::move(moved);
  return task;
}

}  // namespace rackcast::training
