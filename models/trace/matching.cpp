#include "models/trace/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "models/trace/dependencies.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Sharing rates costs the square of the channels that meet on a link.
constexpr std::size_t most_channels_of_a_rank = 1'024;
constexpr std::size_t most_trace_channels = 100'000;

class TraceMatcher {
 public:
  TraceMatcher(const Trace& trace, TraceGroups stated_groups, int ranks)
      : trace_(trace), ranks_(ranks), stated_(std::move(stated_groups)), task_of_(trace.size()) {
    matched_.tasks_of_rank.resize(trace.size());
  }

  MatchedTrace match() && {
    std::vector<RankDependencies> dependencies;
    dependencies.reserve(trace_.size());
    for (int rank = 0; rank < std::ssize(trace_); ++rank) {
      dependencies.push_back(resolve_dependencies(trace_[rank], rank));
      stated_.insert(trace_[rank].groups.begin(), trace_[rank].groups.end());
      task_of_[rank].resize(trace_[rank].nodes.size(), absent);
      for (const int place : dependencies.back().order) sort_node({rank, place});
    }
    channels_of_rank_.resize(trace_.size());
    for (const auto& [name, calls] : calls_) match_group(name, calls);
    for (const auto& [route, messages] : messages_) match_messages(route, messages);
    for (std::size_t rank = 0; rank < trace_.size(); ++rank) {
      const std::vector<TaskId>& tasks = task_of_[rank];
      for (const auto& [from, to] : dependencies[rank].edges) matched_.edges.emplace_back(tasks[from], tasks[to]);
      matched_.tasks_of_rank[rank].insert(matched_.tasks_of_rank[rank].end(), tasks.begin(), tasks.end());
    }
    if (std::ranges::any_of(dependencies, &RankDependencies::dropped_control)) {
      matched_.warnings.emplace_back(
          "The trace's control dependencies dangle or make cycles, as PyTorch's do, so only its data dependencies "
          "order it.");
    }
    return std::move(matched_);
  }

 private:
  struct Member {
    int rank, place;
  };
  using GroupCalls = std::map<int, std::vector<Member>>;  // by rank
  using Route = std::tuple<int, int, std::int64_t>;       // from, to, tag
  struct Messages {
    std::vector<Member> sends, receives;
  };

  const TraceNode& node(Member member) const { return trace_[member.rank].nodes[member.place]; }
  bool copied() const { return ranks_ > std::ssize(trace_); }

  [[noreturn]] void refuse_member(Member member, const std::string& problem, std::string remedy) const {
    refuse_trace_node(trace_[member.rank], node(member), describe_trace_node(node(member), member.rank) + " " + problem,
                      std::move(remedy));
  }

  TaskId add_task(Member member, int channel = absent) {
    matched_.tasks.push_back({member.rank, &node(member), channel, node(member).size});
    return task_of_[member.rank][member.place] = static_cast<TaskId>(matched_.tasks.size()) - 1;
  }

  void join_task(Member member, TaskId task) {
    task_of_[member.rank][member.place] = task;
    matched_.tasks[task].size = std::max(matched_.tasks[task].size, node(member).size);
  }

  int add_channel(MatchedTrace::Channel channel, Member user) {
    if (++channels_of_rank_[user.rank] > most_channels_of_a_rank || matched_.channels.size() >= most_trace_channels) {
      refuse_member(user,
                    fmt::format("is beyond the limit of {} groups and peers for a rank, or {} for a trace",
                                most_channels_of_a_rank, most_trace_channels),
                    "write exchanges among many ranks as collectives");
    }
    matched_.channels.push_back(std::move(channel));
    return static_cast<int>(matched_.channels.size()) - 1;
  }

  void sort_node(Member member) {
    const TraceNode& own = node(member);
    if (own.kind == TraceNodeKind::collective) {
      calls_[own.group == "0" ? "" : own.group][member.rank].push_back(member);
    } else if (own.kind == TraceNodeKind::send) {
      messages_[{member.rank, peer_of(member), own.tag}].sends.push_back(member);
    } else if (own.kind == TraceNodeKind::receive) {
      messages_[{peer_of(member), member.rank, own.tag}].receives.push_back(member);
    } else {
      add_task(member);
    }
  }

  int peer_of(Member member) const {
    const std::optional<std::int64_t>& peer = node(member).peer;
    if (!peer) {
      refuse_member(member, "does not name its peer, which PyTorch's converter leaves out",
                    "add comm_dst to sends and comm_src to receives");
    }
    if (*peer < 0 || *peer >= std::ssize(trace_)) {
      refuse_member(member,
                    fmt::format("is unmatched: it {} rank {}, and the trace's last is rank {}",
                                node(member).kind == TraceNodeKind::send ? "sends to" : "receives from", *peer,
                                trace_.size() - 1),
                    "give the file of every rank");
    }
    return static_cast<int>(*peer);
  }

  // A group that nothing lists is the ranks that call on it.
  Group members_of(const std::string& name, const GroupCalls& calls) const {
    const Member first = calls.begin()->second.front();
    const auto stated = stated_.find(name);
    Group group;
    if (name.empty() || (stated != stated_.end() && stated->second.empty())) {
      group.resize(ranks_);
      std::iota(group.begin(), group.end(), 0);
    } else if (stated != stated_.end()) {
      const std::set<int> distinct(stated->second.begin(), stated->second.end());
      group.assign(distinct.begin(), distinct.end());
    } else if (copied()) {
      refuse_member(first, fmt::format("calls on the group \"{}\", whose ranks the one file does not list", name),
                    "list them in workload.groups");
    } else {
      for (const auto& entry : calls) group.push_back(entry.first);
    }
    if (group.front() < 0 || group.back() >= ranks_) {
      refuse_member(first,
                    fmt::format("calls on the group \"{}\", which has rank {}, but there are {} ranks", name,
                                group.front() < 0 ? group.front() : group.back(), ranks_),
                    "give the file of every rank, or correct the group");
    }
    for (const auto& [rank, members] : calls) {
      if (std::ranges::binary_search(group, rank)) continue;
      refuse_member(members.front(), fmt::format("calls on the group \"{}\", which that rank is not in", name),
                    "correct the group");
    }
    return group;
  }

  // Where one file stands for all, every other rank is in a group of the same shape.
  std::vector<Group> shifted_copies(const Group& group, Member user) const {
    std::vector<Group> copies;
    std::vector<bool> taken(ranks_);
    for (int first = 0; first < ranks_; ++first) {
      if (taken[first]) continue;
      for (int& rank : copies.emplace_back(group)) {
        rank += first;
        if (rank >= ranks_ || taken[rank]) {
          refuse_member(user,
                        fmt::format("calls on a group of {} whose copies do not fill {} ranks", group.size(), ranks_),
                        "change workload.gpus, or give the file of every rank");
        }
        taken[rank] = true;
      }
    }
    return copies;
  }

  void match_group(const std::string& name, const GroupCalls& calls) {
    const Group group = members_of(name, calls);
    const auto& leading =
        std::ranges::max_element(calls, {}, [](const auto& entry) { return entry.second.size(); })->second;
    const std::string label = name.empty() ? "all ranks" : fmt::format("group {}", name);
    for (const int rank : copied() ? Group{0} : group) {
      const std::size_t made = calls.contains(rank) ? calls.at(rank).size() : 0;
      if (made == leading.size()) continue;
      refuse_member(leading[made],
                    fmt::format("is unmatched: it is call {} on {}, and rank {} makes {}", made + 1, label, rank, made),
                    "check that the files are whole and of one run, and that the group's ranks are right");
    }
    const int channel = add_channel(
        {label, copied() ? shifted_copies(group, leading.front()) : std::vector<Group>{group}}, leading.front());
    for (std::size_t call = 0; call < leading.size(); ++call) {
      const TaskId task = add_task(leading[call], channel);
      if (call > 0) matched_.edges.emplace_back(task - 1, task);
      for (const auto& entry : calls) {
        const Member member = entry.second[call];
        if (node(member).collective != node(leading[call]).collective) {
          refuse_member(member,
                        fmt::format("calls {} on {}, where {} calls {}", trace_collective_name(node(member).collective),
                                    label, describe_trace_node(node(leading[call]), leading[call].rank),
                                    trace_collective_name(node(leading[call]).collective)),
                        "make a group's members call in one order");
        }
        join_task(member, task);
      }
    }
  }

  void match_messages(const Route& route, const Messages& messages) {
    const auto [from, to, tag] = route;
    const auto& [sends, receives] = messages;
    if (sends.size() != receives.size()) {
      refuse_member(sends.size() > receives.size() ? sends[receives.size()] : receives[sends.size()],
                    fmt::format("is unmatched: with tag {}, rank {} sends {} to rank {}, which receives {}", tag, from,
                                sends.size(), to, receives.size()),
                    "give each send a receive, and check that the files are whole");
    }
    // Routes come sorted, so the tags of one pair follow each other.
    const std::vector<Send> pair{{from, to}};
    if (matched_.channels.empty() || matched_.channels.back().sends != pair) {
      add_channel({fmt::format("sends from {} to {}", from, to), {}, pair}, sends.front());
    }
    for (std::size_t index = 0; index < sends.size(); ++index) {
      const TaskId send = add_task(sends[index], static_cast<int>(matched_.channels.size()) - 1);
      matched_.edges.emplace_back(send, add_task(receives[index]));
      if (from != to) matched_.tasks_of_rank[to].push_back(send);
    }
  }

  const Trace& trace_;
  int ranks_;
  TraceGroups stated_;
  std::vector<std::vector<TaskId>> task_of_;  // by rank and place
  std::vector<std::size_t> channels_of_rank_;
  std::map<std::string, GroupCalls> calls_;
  std::map<Route, Messages> messages_;
  MatchedTrace matched_;
};

}  // namespace

MatchedTrace match_trace(const Trace& trace, const TraceGroups& stated_groups, int ranks) {
  ensure(ranks == std::ssize(trace) || (trace.size() == 1 && ranks > 1),
         "a trace needs one file, or one for each rank");
  return TraceMatcher(trace, stated_groups, ranks).match();
}

}  // namespace rackcast
