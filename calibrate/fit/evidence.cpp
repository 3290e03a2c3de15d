#include "calibrate/fit/evidence.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "calibrate/fit/health.hpp"
#include "calibrate/fit/kinds/logged_runs.hpp"
#include "calibrate/fit/records.hpp"
#include "calibrate/readers/inspect.hpp"
#include "scenarios/catalog/embedded_file.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {

std::span<const EmbeddedFile> measurement_files();

namespace {

constexpr const char* no_timing = "it holds no timing that Rackcast can predict";
constexpr const char* give_timings =
    "give the kit's output, an nccl-tests or training log, a profiler trace or measurement records";

// Turns what one file holds into measurements.
class FileEvidence : LoggedRuns {
 public:
  using LoggedRuns::LoggedRuns;

  void read(std::string_view text) {
    const std::size_t before = evidence_.measurements.size();
    try {
      if (holds_records(text)) {
        const Gpu* gpu = context_ ? &context_->cluster.node.gpu : nullptr;
        std::ranges::move(read_records(text, file_, family_, gpu, files_), std::back_inserter(evidence_.measurements));
      } else if (holds_pairs(text)) {
        std::ranges::move(read_pairs(text, file_), std::back_inserter(evidence_.pairs));
        passed_over_ = true;
      } else {
        const Inspection inspection = inspect_text(text, file_, *files_);
        for (const std::string& warning : inspection.warnings) warn(warning);
        std::visit([this](const auto& content) { add(content); }, inspection.content);
      }
      if (evidence_.measurements.size() == before && !passed_over_) refuse("", "", no_timing, give_timings);
    } catch (const InputError& error) {
      throw error.in_file(file_);
    }
  }

 private:
  void add(const CollectiveLog& log) {
    for (const CollectiveRun& run : log.runs) add_curve(run, run.gpu);
  }

  void add(const TrainingLog& log) { add_step(log.step_time, log.job); }

  void add(const ProfilerTrace& trace) {
    for (const TracedProduct& product : trace.products) {
      if (product.batch == 1) keep(kernel_measurement(product.timing, gpu_named(trace.gpu)));
    }
    if (trace.steps > 0 && knows_training_job()) {
      add_step(trace.step_time, {.gpus = trace.ranks});
    } else {
      warn("its step time is left out: that needs marked steps, and the job in a --scenario");
    }
  }

  void add(const KitOutput& kit) {
    if (kit.gpus.empty()) return;
    const std::size_t before = evidence_.measurements.size();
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
    if (evidence_.measurements.size() == before && !kit.warnings.empty()) {
      refuse("", "", fmt::format("{} ({})", no_timing, scan::excerpt(kit.warnings.front(), 300)), "measure again");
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

  bool passed_over_ = false;
};

void warn_of_unknown_partners(Evidence& evidence) {
  std::set<std::string_view> ids;
  for (const Measurement& measurement : evidence.measurements) ids.insert(measurement.id);
  for (const NamedPair& pair : evidence.pairs) {
    const std::string& sought = ids.contains(pair.a) ? pair.b : pair.a;
    if (ids.contains(sought)) continue;
    evidence.warnings.push_back(fmt::format("{}: no record has the id {}, so the pair is left out", pair.file, sought));
  }
}

}  // namespace

Evidence gather_evidence(const std::vector<std::string>& paths, const std::optional<Scenario>& context,
                         const SharedFiles& files) {
  Evidence evidence;
  for (const std::string& path : paths) {
    FileEvidence(evidence, path, context, files).read(files->read_text(path, largest_inspected_file));
  }
  if (evidence.measurements.empty()) {
    throw InputError({paths.front(), "", "", no_timing, give_timings});
  }
  warn_of_unknown_partners(evidence);
  return evidence;
}

Evidence built_in_evidence() {
  Evidence evidence;
  const std::optional<Scenario> no_context;
  for (const EmbeddedFile& file : measurement_files()) {
    FileEvidence(evidence, std::string(file.path), no_context, no_files()).read(file.text);
  }
  for (Measurement& measurement : evidence.measurements) measurement.held_out = measurement.family.starts_with("own-");
  return evidence;
}

}  // namespace rackcast
