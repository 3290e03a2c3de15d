#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "calibrate/readers/collective_log.hpp"
#include "calibrate/readers/kernel_timing.hpp"
#include "calibrate/readers/kit_output.hpp"
#include "calibrate/readers/node_topology.hpp"
#include "calibrate/readers/profiler_trace.hpp"
#include "calibrate/readers/training/inspected_job.hpp"
#include "calibrate/readers/training_log.hpp"
#include "models/trace/trace.hpp"
#include "scenarios/import/arrivals.hpp"
#include "scenarios/import/clusters/cluster_file.hpp"
#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/io/file_store.hpp"

namespace rackcast {

constexpr Bytes largest_inspected_file = gibibytes(1);

// Lines in the form of measurements/: kernels are read, and records with a `scenario` are only counted.
struct MeasurementLines {
  int records = 0;
  std::vector<KernelTiming> kernels;
};

// A file that another command reads.
struct OwnFile {
  enum Kind { scenario, profile };
  Kind kind = scenario;
};

// What a file holds, recognised by its content.
struct Inspection {
  using Content =
      std::variant<CollectiveLog, NodeTopology, TrainingLog, ProfilerTrace, KitOutput, Transformer, ClusterFile,
                   MeasurementLines, TraceSummary, RequestTrace, JobTrace, InspectedJob, OwnFile>;
  std::string file;
  Content content;
  std::vector<std::string> warnings;  // those of the content too
};

// "-" is standard input. Throws InputError where the file is of no known kind, or lacks what its kind needs.
Inspection inspect(const std::string& path, const FileStore& files = *system_files());
// `files` hold what the text includes or names.
Inspection inspect_text(std::string_view text, const std::string& file, const FileStore& files = *no_files());

// The `kind` of the JSON: "collective_log", "node_topology", ...
std::string_view inspection_kind(const Inspection& inspection);

// What `rackcast inspect --json` prints; docs/inspecting.md lists its keys.
Json inspection_json(const Inspection& inspection);

// Parts of a scenario, to paste into one.
Json node_keys(const NodeTopology& topology);
Json model_keys(const Transformer& model);
// Its `software` is the trainer's name; `software_keys` has the switches too.
Json workload_keys(const LoggedJob& job);
Json software_keys(const LoggedJob& job);

}  // namespace rackcast
