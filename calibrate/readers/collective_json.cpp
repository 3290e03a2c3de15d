#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/collective_log.hpp"
#include "calibrate/readers/collective_table.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

bool is_rccl_record(const Json& record) { return field::has(record, "busBw") && field::has(record, "inPlace"); }

CollectiveTable::Row read_json_row(const Json& record) {
  return {.size = std::max(0.0, field::number(record, "size").value_or(0)),
          .count = field::number(record, "count").value_or(0),
          .type = std::string(field::text(record, "type")),
          .reduction = std::string(field::text(record, "redop")),
          .root = field::number(record, "root").value_or(-1) >= 0 ? 0 : -1};
}

// nccl-tests and rccl-tests spell the keys differently, and nccl-tests writes six decimals.
std::optional<CollectiveTable::Side> read_json_side(const Json& side) {
  const auto either = [&](std::string_view one, std::string_view other) {
    return field::has(side, one) ? field::number(side, one) : field::number(side, other);
  };
  const double time = either("time", "cpu_time").value_or(0);
  const double bus_rate = either("bus_bw", "busBw").value_or(0);
  if (time <= 0 || time > 1e12 || bus_rate < 0 || bus_rate > 1e12) return std::nullopt;
  return {{microseconds(time), either("alg_bw", "algBw").value_or(0), bus_rate, 1e-6,
           field::has(side, "wrong") ? field::number(side, "wrong") : either("nwrong", "#wrong")}};
}

CollectiveTable read_nccl_document(const Json& document) {
  const Json& config = field::member(document, "config");
  CollectiveTable table{.finished = field::has(document, "average_bus_bandwidth") ||
                                    field::has(document, "average_bus_bandwidith") ||
                                    field::has(document, "out_of_bounds")};
  table.largest_size = field::number(config, "maximum_bytes").value_or(0);
  table.gpus_per_process =
      std::clamp(field::count(config, "nthreads"), 1, 1024) * std::clamp(field::count(config, "ngpus"), 1, 1024);
  // The list has each process's first GPU only.
  const auto& listed = field::list(config, "devices");
  const bool by_process = listed.size() < 2 || field::count(listed[1], "rank") >= table.gpus_per_process;
  for (const Json& device : listed) {
    for (int i = 0; i < (by_process ? table.gpus_per_process : 1) && table.devices.size() < 1'000'000; ++i) {
      table.devices.push_back({std::min(field::count(device, "rank"), 1 << 24) + i, field::count(device, "group"),
                               std::string(field::text(device, "hostname").substr(0, 255)),
                               std::string(field::text(device, "device_info").substr(0, 255))});
    }
  }
  if (const auto& arguments = field::list(document, "args"); !arguments.empty()) {
    const std::string_view program = field::text(arguments[0]);
    table.stated_operation = collective_test_operation(program.substr(program.rfind('/') + 1));
  }
  for (const Json& result : field::list(document, "results")) {
    CollectiveTable::Row row = read_json_row(result);
    row.in_place = read_json_side(field::member(result, "in_place"));
    const auto out_of_place = read_json_side(field::member(result, "out_of_place"));
    if (!out_of_place && !row.in_place) continue;
    row.out_of_place = out_of_place ? *out_of_place : *row.in_place;
    table.host_times = field::has(field::member(result, "out_of_place"), "cpu_time");
    table.rows.push_back(std::move(row));
    if (table.stated_operation.empty()) {
      table.stated_operation = collective_test_operation(field::text(result, "experiment_name"));
    }
  }
  return table;
}

// rccl-tests writes a record for each size and placement, and nothing at the end.
void add_rccl_record(std::vector<CollectiveTable>& tables, const Json& record) {
  const auto side = read_json_side(record);
  if (!side) return;
  CollectiveTable next{.stated_operation = std::string(collective_test_operation(field::text(record, "name")))};
  // A build without MPI states only its GPUs, which are all in one process.
  const int processes = std::clamp(field::count(record, "ranks"), 1, 1 << 20);
  next.gpus_per_process =
      std::clamp(std::max(field::count(record, "gpus"), field::count(record, "gpusPerRank")), 1, 1024);
  if (field::has(record, "gpus") || field::has(record, "ranks")) next.stated_ranks = processes * next.gpus_per_process;
  next.stated_nodes = field::count(record, "nodes");
  if (tables.empty() || tables.back().stated_operation != next.stated_operation ||
      tables.back().stated_ranks != next.stated_ranks || tables.back().stated_nodes != next.stated_nodes) {
    tables.push_back(std::move(next));
  }
  CollectiveTable& table = tables.back();
  CollectiveTable::Row row = read_json_row(record);
  table.finished = field::flag(record, "inPlace");
  if (table.finished && !table.rows.empty() && table.rows.back().size == row.size && !table.rows.back().in_place) {
    table.rows.back().in_place = side;
    return;
  }
  row.out_of_place = *side;
  table.rows.push_back(std::move(row));
}

}  // namespace

bool is_collective_json(const Json& document) {
  if (const auto& records = field::list(document); !records.empty()) return is_rccl_record(records[0]);
  const auto& results = field::list(document, "results");
  return is_rccl_record(document) || field::has(field::member(document, "config"), "devices") ||
         (!results.empty() && (field::has(results[0], "out_of_place") || field::has(results[0], "in_place")));
}

CollectiveLog read_collective_json(const std::vector<Json>& documents, const std::string& file) {
  CollectiveLog log;
  std::vector<CollectiveTable> tables;
  for (const Json& document : documents) {
    for (const Json& record : field::list(document)) add_rccl_record(tables, record);
    if (is_rccl_record(document)) {
      add_rccl_record(tables, document);
    } else if (field::has(document, "results")) {
      tables.push_back(read_nccl_document(document));
    }
    if (const int code = field::count(document, "nccl_version"); code >= 10000) {
      log.nccl_version = nccl_version_of_code(code);
    }
  }
  for (CollectiveTable& table : tables) {
    if (!table.rows.empty()) add_collective_run(log, std::move(table), file);
  }
  if (log.runs.empty()) throw InputError({file, "results", {}, "the timings are missing", "run the test again"});
  return log;
}

}  // namespace rackcast
