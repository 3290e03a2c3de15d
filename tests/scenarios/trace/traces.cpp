#include "tests/scenarios/trace/traces.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "scenarios/import/chakra.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast::trace_tests {

ScratchFolder::ScratchFolder() : folder_(std::filesystem::temp_directory_path() / "rackcast-trace-XXXXXX") {
  ensure(::mkdtemp(folder_.data()) != nullptr, "no folder for the test's files");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

TraceNode kernel(std::uint64_t id, Seconds duration, Ids after) {
  return {.id = id, .kind = TraceNodeKind::compute, .duration = duration, .data_dependencies = std::move(after)};
}

TraceNode call(std::uint64_t id, TraceCollective collective, Bytes size, std::string group, Ids after) {
  return {.id = id,
          .kind = TraceNodeKind::collective,
          .collective = collective,
          .size = size,
          .group = std::move(group),
          .data_dependencies = std::move(after)};
}

TraceNode message(std::uint64_t id, TraceNodeKind kind, int peer, Bytes size, Ids after) {
  return {.id = id, .kind = kind, .size = size, .peer = peer, .data_dependencies = std::move(after)};
}

Scenario scenario_of(std::string_view workload, std::string_view cluster) {
  return ScenarioFile::parse(fmt::format(R"({{"workload": {}, "cluster": {}}})", workload, cluster), "test.json")
      .base();
}

Result replay_files(const std::string& prefix, std::string_view cluster, std::string_view keys) {
  return evaluate(scenario_of(fmt::format(R"({{"kind": "trace", "chakra": "{}"{}}})", prefix, keys), cluster));
}

ReplayResult replayed(const Trace& trace, std::string_view cluster, std::string_view keys) {
  const ScratchFolder folder;
  save_chakra(trace, folder.path("step"));
  return std::get<ReplayResult>(replay_files(folder.path("step"), cluster, keys).outcome);
}

double collective_seconds(std::string_view operation, Bytes size, int gpus, std::string_view cluster) {
  const Result result =
      evaluate(scenario_of(fmt::format(R"({{"kind": "collective", "operation": "{}", "sizes": [{:.0f}], "gpus": {}}})",
                                       operation, size.value, gpus),
                           cluster));
  return std::get<CollectiveResult>(result.outcome).points.front().time.value;
}

}  // namespace rackcast::trace_tests
