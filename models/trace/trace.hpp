#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// A `marker` takes no time: it only passes its dependencies on.
enum class TraceNodeKind : std::uint8_t { marker, host, compute, send, receive, collective };

// In the order of Chakra's CollectiveCommType.
enum class TraceCollective : std::uint8_t {
  all_reduce,
  reduce,
  all_gather,
  gather,
  scatter,
  broadcast,
  all_to_all,
  reduce_scatter,
  reduce_scatter_block,
  barrier,
};
constexpr int trace_collective_count = 10;

const char* trace_collective_name(TraceCollective collective);

// One operation of one rank.
struct TraceNode {
  std::uint64_t id = 0;
  std::string name;
  TraceNodeKind kind = TraceNodeKind::marker;
  TraceCollective collective = TraceCollective::all_reduce;
  float remote_share = 1;   // of an all-to-all's bytes for other domains that really cross
  Seconds start, duration;  // as recorded
  Flops work;
  Bytes size;         // that compute moves; or this rank's input to a call, which for an all-gather is its shard
  std::string group;  // of a collective; empty for all ranks
  std::optional<std::int64_t> peer;  // of a send or a receive
  std::int64_t tag = 0;
  std::int64_t stream = 0;  // or host thread; each runs one operation at a time
  std::vector<std::uint64_t> data_dependencies, control_dependencies;
  std::size_t offset = 0;  // in its file
};

// Ranks, by the group's name. An empty group is all ranks.
using TraceGroups = std::map<std::string, std::vector<int>, std::less<>>;

struct RankTrace {
  std::string file;
  std::string version;
  int world_size = 0;  // 0 where the file does not say
  TraceGroups groups;
  std::vector<TraceNode> nodes;
};

// By rank.
using Trace = std::vector<RankTrace>;

// A trace that is made as it is read, one rank after another, since the whole may be too large to hold.
struct TraceStream {
  struct Rank {
    RankTrace head;  // without nodes
    std::size_t nodes = 0;
    std::uint64_t unused_id = 0;  // above those of its nodes
    std::function<void(const std::function<void(const TraceNode&)>&)> each;
  };
  int ranks = 0;
  std::function<Rank(int)> rank;
};

// The trace must outlive it.
TraceStream::Rank stream_of(const RankTrace& trace);

struct TraceSummary {
  struct Calls {
    std::string operation;  // a collective's name, "send" or "receive"
    std::int64_t count = 0;
    Bytes bytes, largest;
  };
  int files = 0;
  std::string version;
  std::optional<int> ranks;  // of the job that was traced, where the files tell
  std::int64_t nodes = 0, compute_nodes = 0, host_nodes = 0, dependencies = 0;
  Seconds compute_time, host_time;  // as recorded, over all the files
  std::vector<Calls> calls;
  TraceGroups groups;
};

TraceSummary summarise_trace(const Trace& trace);
// The same, piece by piece: a rank with whatever nodes it holds, and a further node.
void add_to_summary(TraceSummary& summary, const RankTrace& rank);
void add_to_summary(TraceSummary& summary, const TraceNode& node);

// For messages: `node 12 ("all_reduce") of rank 3`.
std::string describe_trace_node(const TraceNode& node, int rank);

// Throws an InputError that names the node's file and offset.
[[noreturn]] void refuse_trace_node(const RankTrace& rank, const TraceNode& node, std::string problem,
                                    std::string remedy);

}  // namespace rackcast
