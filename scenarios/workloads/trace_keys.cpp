#include "scenarios/workloads/trace_keys.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/chakra.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr Bytes largest_groups_file = mebibytes(64);

void declare_trace_groups(Keys& keys, TraceGroups& groups) {
  const Key key{"groups", R"(Process groups, as {"NAME": [ranks]} or a JSON file of that)", "those of the trace"};
  const auto declare = [&](Keys& holder) {
    holder.map(key, groups, [](Keys& member, std::vector<int>& ranks) {
      member.list({"", "Its ranks; none for all"}, ranks,
                  [](Keys& item, int& rank) { item.count({"", "One rank"}, rank, {0, most_gpus}); });
    });
  };
  if (const std::optional<NamedFile> file = keys.file(key)) {
    Json document;
    document["groups"] = parse_json(file->text(largest_groups_file), file->path);
    try {
      read_keys(document, "", "", declare);
    } catch (const InputError& error) {
      throw error.in_file(file->path);
    }
  }
  declare(keys);
}

void declare_rescaling(Keys& keys, ReplaySettings& replay) {
  std::string name = replay.recorded_on ? replay.recorded_on->name : "";
  if (keys.text({"recorded_on", "A GPU of the catalog: compute is rescaled from it to the cluster's",
                 "compute keeps its recorded time"},
                name)) {
    try {
      replay.recorded_on = catalog_gpu(name);
    } catch (const InputError& error) {
      keys.reject("recorded_on", error.fault().problem, error.fault().remedy);
    }
  }
  keys.when(replay.recorded_on.has_value(), "recorded_on", [&](Keys& same) {
    same.number(
        {"matrix_share",
         "Share of the recorded compute time that scales with the matrix rate; the rest scales with the memory rate"},
        replay.matrix_share, zero_to_one);
  });
  keys.number({"compute_scale", "Multiplies the time of every compute node on a GPU"}, replay.compute_scale, {0, 1e6});
}

}  // namespace

void declare_workload(Keys& keys, TraceWorkload& workload, const Cluster& cluster) {
  const Key chakra{"chakra", "The common prefix of the files PREFIX.RANK.et, plain or gzipped", required};
  const bool names_a_rank = !chakra_prefix(keys.written(chakra)).empty();
  if (keys.file(chakra, &workload.chakra, names_a_rank ? "" : ".0.et") && names_a_rank) {
    workload.chakra = chakra_prefix(workload.chakra);
  }
  if (workload.chakra.empty()) keys.reject("chakra", "it is not a path", "give the files' common prefix, in quotes");
  keys.count({"gpus", "Ranks that a trace of rank 0 alone stands for", "one for each file; for a lone file, all"},
             workload.replay.gpus, {1, most_gpus});
  if (workload.replay.gpus > cluster.gpus()) {
    keys.reject("gpus", "the cluster has fewer", fmt::format("use at most {}, or add nodes", cluster.gpus()));
  }
  declare_trace_groups(keys, workload.replay.groups);
  declare_rescaling(keys, workload.replay);
  keys.number({"steps", "Repeats of the trace in the whole run, for its time and cost"}, workload.steps, {1, 1e15});
}

}  // namespace rackcast
