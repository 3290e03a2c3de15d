#pragma once

#include <string>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/trace/trace.hpp"

namespace rackcast {

// The ranks' nodes as one graph, in which the members of a collective share a task.
struct MatchedTrace {
  // A group, or the sends from one rank to another. It runs one call at a time.
  struct Channel {
    std::string name;
    std::vector<Group> groups;  // several where one file stands for every rank
    std::vector<Send> sends;
  };
  struct Work {
    int rank = 0;
    const TraceNode* node = nullptr;  // of its first member
    int channel = absent;             // of a transfer
    Bytes size;                       // the largest that a member gave
  };

  std::vector<Channel> channels;
  std::vector<Work> tasks;
  std::vector<std::pair<TaskId, TaskId>> edges;
  std::vector<std::vector<TaskId>> tasks_of_rank;  // with the sends that it receives
  std::vector<std::string> warnings;
};

// A group's members make their calls in one order, and so do the sends and receives of one pair and tag. A trace of one
// file stands for all `ranks`. The result refers to `trace`. Throws InputError, naming the node, where a call has no
// match.
MatchedTrace match_trace(const Trace& trace, const TraceGroups& stated_groups, int ranks);

}  // namespace rackcast
