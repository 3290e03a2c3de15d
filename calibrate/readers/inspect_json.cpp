#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "calibrate/readers/inspect.hpp"
#include "calibrate/readers/job_statements.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"
#include "scenarios/workloads/trace_study.hpp"

namespace rackcast {
namespace {

// Scaling a printed figure to seconds leaves noise in its last digits: 34.73 us would show as 3.4729999999999994e-05.
Json tidy_number(double value) {
  if (value == std::floor(value) && std::abs(value) < 9e15) return static_cast<std::int64_t>(value);
  return scan::number(fmt::format("{:.15g}", value)).value_or(value);
}

Json number_or_null(double value) { return value > 0 ? tidy_number(value) : Json(); }
Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

template <class Item, class Describe>
Json json_list_of(const std::vector<Item>& items, Describe describe) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

Json measured_point_json(const MeasuredPoint& point) {
  Json out;
  out["bytes"] = tidy_number(point.size.value);
  out["time_s"] = tidy_number(point.time.value);
  out["bus_bytes_per_s"] = tidy_number(point.bus_rate.value);
  out["wrong_values"] = point.wrong_values;
  return out;
}

Json collective_run_json(const CollectiveRun& run) {
  Json out;
  out["operation"] = text_or_null(run.operation);
  out["operation_inferred"] = run.operation_inferred;
  out["ranks"] = number_or_null(run.ranks);
  out["nodes"] = number_or_null(run.nodes);
  out["gpu"] = text_or_null(run.gpu);
  out["independent_jobs"] = run.independent_jobs;
  out["complete"] = run.complete;
  out["points"] = json_list_of(run.points, measured_point_json);
  return out;
}

Json scale_up_keys(const NodeTopology& topology) {
  if (!topology.scale_up) return nullptr;
  Json out;
  out["kind"] = scale_up_names().at(static_cast<std::size_t>(*topology.scale_up));
  const bool joined = topology.scale_up == ScaleUpKind::mesh || topology.scale_up == ScaleUpKind::nvswitch;
  if (joined && topology.domain < topology.gpus) out["domain"] = topology.domain;
  return out;
}

// The matrix does not name the GPU, but each generation has its own number of links.
std::string_view likeliest_gpu(const NodeTopology& topology) {
  if (!topology.scale_up) return "h100-sxm";
  if (topology.scale_up == ScaleUpKind::pcie) return "h100-pcie";
  if (topology.scale_up == ScaleUpKind::pairs) return "a100-pcie-80gb";
  const int links = topology.nvlinks * (topology.scale_up == ScaleUpKind::mesh ? topology.domain - 1 : 1);
  return links <= 6 ? "v100-sxm-32gb" : links <= 12 ? "a100-sxm-80gb" : "h100-sxm";
}

void add_inspected(Json& out, const CollectiveLog& log) {
  out["nccl_version"] = text_or_null(log.nccl_version);
  out["runs"] = json_list_of(log.runs, collective_run_json);
}

void add_inspected(Json& out, const NodeTopology& topology) {
  out["gpus"] = topology.gpus;
  out["nics"] = topology.nics;
  out["scale_up"] = scale_up_keys(topology);
  out["gpu_links"] = topology.gpu_links;
  out["nics_beside_gpus"] = topology.nics_beside_gpus;
  out["nic_names"] = topology.nic_names;
  out["node"] = node_keys(topology);
}

void add_inspected(Json& out, const TrainingLog& log) {
  out["trainer"] = log.trainer;
  out["step_time_s"] = tidy_number(log.step_time.value);
  out["timed_steps"] = log.steps.size();
  out["first_step_s"] = tidy_number(log.steps.front().time.value);
  out["peak_memory_bytes"] = number_or_null(std::round(log.peak_memory.value));
  out["gpus"] = number_or_null(log.job.gpus);
  out["gpu"] = text_or_null(log.job.gpu);
  out["workload"] = workload_keys(log.job);
  out["software"] = software_keys(log.job);
  add_statements_json(out, log.job.statements);
}

void add_inspected(Json& out, const InspectedJob& job) { add_job_json(out, job); }

void add_inspected(Json& out, const ProfilerTrace& trace) {
  out["gpu"] = text_or_null(trace.gpu);
  out["ranks"] = number_or_null(trace.ranks);
  out["steps"] = trace.steps;
  out["step_time_s"] = tidy_number(trace.step_time.value);
  out["span_s"] = tidy_number(trace.span.value);
  out["idle_s"] = tidy_number(trace.idle.value);
  out["exposed_communication_s"] = tidy_number(trace.exposed_communication.value);
  for (const KernelClassTime& each : trace.classes) out["kernel_time_s"][each.name] = tidy_number(each.time.value);
  out["collectives"] = json_list_of(trace.collectives, [](const TracedCollective& calls) {
    Json entry;
    entry["operation"] = calls.operation;
    entry["bytes"] = number_or_null(calls.size.value);
    entry["ranks"] = number_or_null(calls.ranks);
    entry["calls"] = calls.calls;
    entry["fastest_s"] = tidy_number(calls.fastest.value);
    entry["median_s"] = tidy_number(calls.median.value);
    return entry;
  });
  out["products"] = json_list_of(trace.products, [](const TracedProduct& product) {
    Json entry;
    entry["precision"] = precision_name(product.timing.precision);
    entry["batch"] = product.batch;
    entry["m"] = product.timing.m;
    entry["n"] = product.timing.n;
    entry["k"] = product.timing.k;
    entry["calls"] = product.calls;
    entry["median_s"] = tidy_number(product.timing.time.value);
    return entry;
  });
}

void add_inspected(Json& out, const KitOutput& kit) {
  out["complete"] = kit.complete;
  out["ranks"] = number_or_null(kit.ranks);
  out["nodes"] = number_or_null(kit.nodes);
  out["gpus"] = json_list_of(kit.gpus, [](const KitOutput::Device& gpu) {
    Json entry;
    entry["rank"] = gpu.rank;
    entry["name"] = gpu.name;
    entry["sustained_flops_per_s"] = number_or_null(gpu.load.sustained_rate.value);
    entry["power_limit_w"] = number_or_null(gpu.power_limit.value);
    entry["throttle_reasons"] = gpu.load.throttle_reasons;
    return entry;
  });
  out["kernels"] = kit.kernels.size();
  out["runs"] = json_list_of(kit.collectives, [](const KitOutput::Collective& collective) {
    Json entry = collective_run_json(collective.run);
    entry["scope"] = collective.scope;
    entry["shares_gpu"] = collective.shares_gpu;
    return entry;
  });
  out["notes"] = kit.notes;
}

void add_inspected(Json& out, const Transformer& model) {
  Json& keys = out["model"] = model_keys(model);
  keys["parameters"] = tidy_number(total_parameters(model));
  keys["active_parameters"] = tidy_number(active_parameters(model));
  keys["kv_bytes_per_token"] = tidy_number(kv_bytes_per_token(model, bytes_per_value(Precision::bf16)).value);
  out["layers"] = word_layers(model);
  out["state_bytes_per_sequence"] = tidy_number(state_bytes_per_sequence(model).value);
}

void add_inspected(Json& out, const ClusterFile& file) { add_cluster_file_json(out, file); }

void add_inspected(Json& out, const MeasurementLines& lines) {
  out["records"] = lines.records;
  out["kernels"] = lines.kernels.size();
}

void add_inspected(Json& out, const TraceSummary& trace) { add_trace_summary_json(out, trace); }

void add_inspected(Json& out, const RequestTrace& trace) {
  const RequestTotals totals = totals_of(trace);
  out["requests"] = trace.arrivals.size();
  out["span_s"] = trace.arrivals.back().at.value;
  out["mean_input_tokens"] = totals.mean_input;
  out["mean_output_tokens"] = totals.mean_output;
  out["max_input_tokens"] = totals.longest_input;
  out["max_output_tokens"] = totals.longest_output;
  out["zero_token_rows"] = totals.without_output;
  out["block_tokens"] = number_or_null(trace.block_tokens);
  out["repeated_prefix_share"] = trace.block_tokens > 0 ? Json(totals.repeated_share) : Json();
}

void add_inspected(Json& out, const JobTrace& trace) { add_job_trace_json(out, trace); }

void add_inspected(Json& /*out*/, const OwnFile& /*file*/) {}

}  // namespace

Json node_keys(const NodeTopology& topology) {
  Json node;
  node["gpu"] = likeliest_gpu(topology);
  node["gpus"] = topology.gpus;
  if (topology.scale_up) node["scale_up"] = scale_up_keys(topology);
  node["nics"] = topology.compute_nics();
  return node;
}

Json model_keys(const Transformer& model) {
  Transformer declared = model;
  return write_keys([&](Keys& keys) { declare_model(keys, declared); }).at("model");
}

Json workload_keys(const LoggedJob& job) {
  Json out = stated_workload(job.statements);
  if (job.gpus > 0) out["gpus"] = job.gpus;
  if (!job.model) out.erase("model");
  if (job.software.empty()) {
    out.erase("software");
  } else {
    out["software"] = job.software;
  }
  return out;
}

Json software_keys(const LoggedJob& job) {
  const Json keys = stated_workload(job.statements).value("software", Json());
  return keys.is_string() ? Json{{"base", keys}} : keys;
}

Json inspection_json(const Inspection& inspection) {
  Json out;
  out["version"] = 1;
  out["kind"] = inspection_kind(inspection);
  out["warnings"] = inspection.warnings;
  std::visit([&](const auto& content) { add_inspected(out, content); }, inspection.content);
  return out;
}

}  // namespace rackcast
