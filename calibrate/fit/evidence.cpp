#include "calibrate/fit/evidence.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "calibrate/fit/gpu_names.hpp"
#include "calibrate/fit/health.hpp"
#include "calibrate/fit/records.hpp"
#include "calibrate/readers/inspect.hpp"
#include "scenarios/catalog/embedded_file.hpp"
#include "scenarios/io/files.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {

std::span<const EmbeddedFile> measurement_files();

namespace {

constexpr const char* no_timing = "it holds no timing that Rackcast can predict";
constexpr const char* give_timings =
    "give the kit's output, an nccl-tests or training log, a profiler trace or measurement records";

// Turns what one file holds into measurements.
class FileEvidence {
 public:
  FileEvidence(Evidence& evidence, std::string file, const std::optional<Scenario>& context)
      : evidence_(evidence), file_(std::move(file)), context_(context) {
    family_ = file_.substr(file_.find_last_of('/') + 1);
    family_ = family_ == "-" ? "input" : family_.substr(0, family_.find_last_of('.'));
  }

  void read(std::string_view text) {
    const std::size_t before = evidence_.measurements.size();
    try {
      if (holds_records(text)) {
        const Gpu* gpu = context_ ? &context_->cluster.node.gpu : nullptr;
        std::ranges::move(read_records(text, file_, family_, gpu), std::back_inserter(evidence_.measurements));
      } else {
        const Inspection inspection = inspect_text(text, file_);
        for (const std::string& warning : inspection.warnings) warn(warning);
        std::visit([this](const auto& content) { add(content); }, inspection.content);
      }
      if (evidence_.measurements.size() == before && !passed_over_) refuse("", "", no_timing, give_timings);
    } catch (const InputError& error) {
      throw error.in_file(file_);
    }
  }

 private:
  void warn(const std::string& warning) { evidence_.warnings.push_back(fmt::format("{}: {}", file_, warning)); }

  // For what a file cannot tell.
  const char* remedy() const {
    return context_ ? "make the workload of the --scenario the one that ran"
                    : "say so in a scenario, and pass that with --scenario";
  }

  void keep(Measurement measurement) {
    measurement.family = family_;
    measurement.file = file_;
    evidence_.measurements.push_back(std::move(measurement));
  }

  void check_gpu(const std::string& device) {
    if (!context_ || device.empty() || std::exchange(checked_gpu_, true)) return;
    const Gpu& stated = context_->cluster.node.gpu;
    const std::optional<std::string> name = find_catalog_gpu(device);
    if (!name || gpu_of_device(device).architecture == stated.architecture) return;
    warn(fmt::format("it ran on {}, but is fitted to the scenario's {}; check that the scenario is of this cluster",
                     *name, stated.name));
  }

  Gpu gpu_named(const std::string& device) const {
    return context_ ? context_->cluster.node.gpu : gpu_of_device(device);
  }

  // The context's cluster at the run's size; without a context, one usual node of the GPU named.
  Json cluster_keys(const std::string& device, int ranks, int nodes) const {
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

  void add_curve(const CollectiveRun& run, const std::string& device) {
    check_gpu(device);
    const auto* stated = context_ ? std::get_if<CollectiveJob>(&context_->workload) : nullptr;
    std::optional<Operation> operation = run.simulated_operation();
    if (run.operation.empty() && stated == nullptr) refuse("", "", "the log does not name its collective", remedy());
    if (run.operation.empty()) operation = stated->operation;
    const int ranks = run.ranks > 0 || stated == nullptr ? run.ranks : stated->ranks_per_node * context_->cluster.nodes;
    if (ranks == 0) refuse("", "", "the log does not tell its number of ranks", remedy());
    const std::vector<MeasuredPoint> curve = run.curve();
    if (!operation || ranks < 2 || run.groups > 1 || curve.empty()) {
      warn(fmt::format("its {} on {} ranks is not simulated, and is left out", run.operation, ranks));
      return;
    }
    Scenario scenario = read_scenario(Json{{"cluster", cluster_keys(device, ranks, run.nodes)}});
    const int nodes = scenario.cluster.nodes;
    if (run.nodes > 0 && run.nodes != nodes) {
      warn(fmt::format("its {} ran with {} ranks to a node, but is replayed on {} nodes; check cluster.node.gpus",
                       operation_name(*operation), divide_up(ranks, run.nodes), nodes));
    }
    CollectiveJob job{*operation,
                      {},
                      scenario.cluster.gpus(),
                      divide_up(ranks, nodes),
                      stated != nullptr ? stated->tuning : Tuning{}};
    Measurement measurement{fmt::format("{} on {} x {}", operation_name(*operation), nodes, job.ranks_per_node)};
    for (const MeasuredPoint& point : curve) {
      job.sizes.push_back(point.size);
      measurement.figures.push_back({FigureKind::collective_time, point.time.value, point.size});
    }
    scenario.workload = std::move(job);
    measurement.run = std::move(scenario);
    keep(std::move(measurement));
  }

  // What the log states overrides the context. But a scenario knows the software better, and its own model in more
  // detail.
  Json logged_over_context(const LoggedJob& logged, const TrainingWorkload& stated) {
    Json keys = workload_keys(logged);
    keys.erase("software");
    const std::string& software = stated.job.software.base;
    if (!logged.software.empty() && logged.software.starts_with("megatron") != software.starts_with("megatron")) {
      warn(fmt::format("it ran {}, but is fitted to the scenario's {}; check workload.software", logged.software,
                       software));
    }
    Json merged = scenario_json(*context_).at("workload");
    const Transformer& model = stated.job.model;
    if (logged.model && (logged.model->layers != model.layers || logged.model->hidden != model.hidden)) {
      warn(fmt::format("it trained a model of {} layers and width {}, and is replayed with that instead of {}",
                       logged.model->layers, logged.model->hidden, model.name));
      merged.erase("model");
    } else {
      keys.erase("model");
    }
    if (keys.contains("plan") && (stated.plan.needs_search() || logged.gpus != stated.job.gpus)) merged.erase("plan");
    merged.merge_patch(keys);
    return merged;
  }

  void add_step(Seconds step_time, const LoggedJob& logged) {
    const auto* stated = context_ ? std::get_if<TrainingWorkload>(&context_->workload) : nullptr;
    check_gpu(logged.gpu);
    Json workload = stated != nullptr ? logged_over_context(logged, *stated) : workload_keys(logged);
    const int gpus = logged.gpus > 0 || stated == nullptr ? logged.gpus : stated->job.gpus;
    if (!workload.contains("model")) refuse("", "", "the log does not describe its model", remedy());
    if (gpus == 0) refuse("", "", "the log does not tell how many GPUs ran", remedy());
    workload["gpus"] = gpus;
    Scenario scenario = read_scenario(Json{{"workload", workload}, {"cluster", cluster_keys(logged.gpu, gpus, 0)}});
    if (std::get<TrainingWorkload>(scenario.workload).plan.needs_search()) {
      refuse("workload.plan", "\"auto\"", "the log does not tell which plan ran",
             "state that run's plan, and its workload.gpus, in the --scenario");
    }
    keep({.id = fmt::format("{} on {} GPUs", family_, gpus),
          .run = std::move(scenario),
          .figures = {{FigureKind::step_time, step_time.value}}});
  }

  void add(const CollectiveLog& log) {
    for (const CollectiveRun& run : log.runs) add_curve(run, run.gpu);
  }

  void add(const TrainingLog& log) { add_step(log.step_time, log.job); }

  void add(const ProfilerTrace& trace) {
    for (const TracedProduct& product : trace.products) {
      if (product.batch == 1) keep(kernel_measurement(product.timing, gpu_named(trace.gpu)));
    }
    if (trace.steps > 0 && context_ && std::holds_alternative<TrainingWorkload>(context_->workload)) {
      add_step(trace.step_time, {.gpus = trace.ranks});
    } else {
      warn("its step time is left out: that needs marked steps, and the job in a --scenario");
    }
  }

  void add(const KitOutput& kit) {
    if (kit.gpus.empty()) return;
    const KitOutput::Device& first = kit.gpus.front();
    check_gpu(first.name);
    Gpu gpu = gpu_named(first.name);
    if (first.power_limit.value > 0 && first.power_limit < first.default_power_limit) {
      gpu.power = gpu.rated_power * (first.power_limit / first.default_power_limit);
    }
    for (const KernelTiming& timing : kit.kernels) {
      if (peak_rate(gpu, timing.precision).value > 0) keep(kernel_measurement(timing, gpu));
    }
    for (const KitOutput::Collective& collective : kit.collectives) {
      if (!collective.shares_gpu && collective.run.ranks > 1) add_curve(collective.run, first.name);
    }
    for (const KitOutput::Overlap& overlap : kit.overlap) {
      if (overlap.shares_gpu || overlap.ranks < 2 || overlap.nodes > 1 || overlap.product_alone.value <= 0) continue;
      keep({.id = "product beside " + overlap.operation,
            .run = OverlapRun{},
            .figures = {{FigureKind::overlap_slowdown, overlap.product_overlapped / overlap.product_alone}}});
    }
    std::ranges::move(gpu_troubles(kit), std::back_inserter(evidence_.troubles));
  }

  // It is often saved beside the logs.
  void add(const NodeTopology& /*topology*/) {
    passed_over_ = true;
    warn("a topology times nothing, and is left out; `inspect` turns it into a node for the scenario");
  }

  // Models, scenarios and the like describe a run but time nothing.
  template <class Untimed>
  void add(const Untimed& /*content*/) {}

  Evidence& evidence_;
  std::string file_;
  std::string family_;
  const std::optional<Scenario>& context_;
  bool checked_gpu_ = false;
  bool passed_over_ = false;
};

}  // namespace

Evidence gather_evidence(const std::vector<std::string>& paths, const std::optional<Scenario>& context) {
  Evidence evidence;
  for (const std::string& path : paths) {
    FileEvidence(evidence, path, context).read(read_text(path, largest_inspected_file));
  }
  if (evidence.measurements.empty()) {
    throw InputError({paths.front(), "", "", no_timing, give_timings});
  }
  return evidence;
}

Evidence built_in_evidence() {
  Evidence evidence;
  const std::optional<Scenario> no_context;
  for (const EmbeddedFile& file : measurement_files()) {
    FileEvidence(evidence, std::string(file.path), no_context).read(file.text);
  }
  for (Measurement& measurement : evidence.measurements) measurement.held_out = measurement.family.starts_with("own-");
  return evidence;
}

}  // namespace rackcast
