#pragma once

#include <span>
#include <vector>

#include "sim/graph_run.hpp"
#include "sim/paging/paged_array.hpp"

namespace rackcast {

// A task graph in memory that does not grow with it. It is written one processor after another, through a TaskGraph
// that it empties every so often.
struct PagedGraph {
  struct Edge {
    TaskId first = absent, second = absent;
  };

  PagedGraph(const OpenScratch& open, int processor_count);
  // Takes the tasks and edges that were written for `processor`. Those that `graph` gets next are numbered on.
  void take(TaskGraph& graph, ProcessorId processor);

  Paging paging;
  PagedArray<Task> tasks;
  PagedArray<Edge> edges;
  std::vector<Drag> drags;
  int processors = 0;
  std::vector<std::size_t> edges_end;  // by processor: where those that were written for it end
};

struct PagedExecution {
  Time end;
  PagedArray<Execution::Span> spans;
  std::vector<Bytes> moved;
};

template <>
struct RunTables<PagedGraph> {
  using Result = PagedExecution;
  template <class T>
  using Table = PagedArray<T>;
  template <class T>
  static Table<T> table(const PagedGraph& graph) {
    return Table<T>(graph.paging);
  }
};

// The very run that `execute` makes of the same graph in memory.
PagedExecution execute_paged(const PagedGraph& graph, std::span<const Demand> demands);

}  // namespace rackcast
