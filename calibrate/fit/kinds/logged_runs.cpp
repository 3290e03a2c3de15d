#include "calibrate/fit/kinds/logged_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "calibrate/fit/gpu_names.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {

LoggedRuns::LoggedRuns(Evidence& evidence, std::string file, const std::optional<Scenario>& context, SharedFiles files)
    : evidence_(evidence), file_(std::move(file)), context_(context), files_(std::move(files)) {
  family_ = file_.substr(file_.find_last_of('/') + 1);
  family_ = family_ == "-" ? "input" : family_.substr(0, family_.find_last_of('.'));
}

void LoggedRuns::warn(const std::string& warning) {
  evidence_.warnings.push_back(fmt::format("{}: {}", file_, warning));
}

// For what a file cannot tell.
const char* LoggedRuns::remedy() const {
  return context_ ? "make the workload of the --scenario the one that ran"
                  : "say so in a scenario, and pass that with --scenario";
}

void LoggedRuns::keep(Measurement measurement) {
  measurement.family = family_;
  measurement.file = file_;
  evidence_.measurements.push_back(std::move(measurement));
}

void LoggedRuns::check_gpu(const std::string& device) {
  if (!context_ || device.empty() || std::exchange(checked_gpu_, true)) return;
  const Gpu& stated = context_->cluster.node.gpu;
  const std::optional<std::string> name = find_catalog_gpu(device);
  // A device's name seldom tells its board or its memory, but it does tell an H100 from an H200.
  const auto model_of = [](const std::string& gpu) { return gpu.substr(0, gpu.find('-')); };
  if (!name || (gpu_of_device(device).architecture == stated.architecture && model_of(*name) == model_of(stated.name)))
    return;
  warn(fmt::format("it ran on {}, but is fitted to the scenario's {}; check that the scenario is of this cluster",
                   *name, stated.name));
}

Gpu LoggedRuns::gpu_named(const std::string& device) const {
  return context_ ? context_->cluster.node.gpu : gpu_of_device(device);
}

// The context's cluster at the run's size; without a context, one usual node of the GPU named.
Json LoggedRuns::cluster_keys(const std::string& device, int ranks, int nodes) const {
  if (context_) {
    Json cluster = scenario_json(*context_).at("cluster");
    const int needed = std::max(nodes, divide_up(ranks, context_->cluster.node.gpus));
    if (needed > context_->cluster.nodes && !context_->cluster.has_fabric()) {
      refuse("cluster.nodes", std::to_string(context_->cluster.nodes), fmt::format("this run took {} nodes", needed),
             "describe the whole cluster in the scenario");
    }
    cluster.erase("gpus");
    cluster.erase("profile");
    cluster["nodes"] = needed;
    return cluster;
  }
  if (nodes > 1 || (nodes == 0 && ranks > 8)) {
    refuse("", "", "the file cannot tell what network joins its nodes", remedy());
  }
  const std::string gpu = catalog_gpu_name(device);
  // Fewer ranks than a board holds are taken to have run on part of it.
  const bool grace_board = gpu.starts_with("gh") || gpu.starts_with("gb");
  return {{"nodes", 1}, {"node", {{"gpu", gpu}, {"gpus", std::max(ranks, grace_board ? 4 : 8)}}}};
}

}  // namespace rackcast
