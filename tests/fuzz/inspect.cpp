// What other programs write: logs, topologies, model configs, profiler traces, the kit's output and CSV files.
#include "calibrate/readers/inspect.hpp"

#include <nlohmann/json.hpp>

#include "calibrate/readers/cluster_statements.hpp"
#include "scenarios/import/arrivals.hpp"
#include "scenarios/import/clusters/file_graph.hpp"
#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "scenarios/import/shell/script.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace rackcast::fuzzing {
namespace {

void read_program_output(std::string_view bytes) {
  std::string text;
  if (!accepts([&] { text = decode_text(bytes, input_name); })) return;
  accepts([&] { json_text(inspection_json(inspect_text(text, input_name))); });
  // `inspect` stops at the first reader that takes the text.
  accepts([&] { read_collective_log(text, input_name); });
  accepts([&] { read_node_topology(text, input_name); });
  accepts([&] { read_topology_conf(text, input_name); });
  accepts([&] { read_topology_yaml(text, input_name); });
  accepts([&] { read_nccl_topology(text, input_name); });
  accepts([&] { read_ibnetdiscover(text, input_name); });
  accepts([&] { read_scontrol_nodes(text, input_name); });
  accepts([&] { read_slurm_conf(text, input_name, *no_files()); });
  accepts([&] { read_sinfo(text, input_name); });
  accepts([&] {
    const auto cluster = find_cluster_file(text, input_name);
    if (!cluster) return;
    const Inspection inspection{input_name, *cluster};
    cluster_statements({&inspection, 1});
    graph_of(*cluster);
  });
  accepts([&] { shell::read_script(text, input_name); });
  accepts([&] { read_job_trace(text, input_name); });
  accepts([&] { read_price_sheet(text, input_name); });
  accepts([&] { read_request_trace(text, input_name); });
}

}  // namespace
}  // namespace rackcast::fuzzing

int fuzz_inspect(const std::uint8_t* data, std::size_t size) {
  rackcast::fuzzing::read_program_output(rackcast::fuzzing::bytes_of(data, size));
  return 0;
}
