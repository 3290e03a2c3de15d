#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/study/evaluate.hpp"

namespace rackcast::trace_tests {

constexpr std::string_view one_node = R"({"nodes": 1, "node": {"gpu": "h100-sxm"}})";
constexpr std::string_view two_nodes = R"({"nodes": 2, "node": {"gpu": "h100-sxm"}})";

// A folder that goes when the test ends.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(std::string_view name) const { return folder_ + "/" + std::string(name); }

 private:
  std::string folder_;
};

using Ids = std::vector<std::uint64_t>;

TraceNode kernel(std::uint64_t id, Seconds duration, Ids after = {});
TraceNode call(std::uint64_t id, TraceCollective collective, Bytes size, std::string group = {}, Ids after = {});
TraceNode message(std::uint64_t id, TraceNodeKind kind, int peer, Bytes size, Ids after = {});

Scenario scenario_of(std::string_view workload, std::string_view cluster);
// `keys` are further keys of the workload, each after a comma.
Result replay_files(const std::string& prefix, std::string_view cluster = one_node, std::string_view keys = "");
// Through files, as a user's trace goes.
ReplayResult replayed(const Trace& trace, std::string_view cluster = one_node, std::string_view keys = "");
// Of the `collective` workload on the cluster's first `gpus`.
double collective_seconds(std::string_view operation, Bytes size, int gpus, std::string_view cluster = one_node);

}  // namespace rackcast::trace_tests
