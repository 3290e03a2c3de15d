// What other programs write: logs, topologies, model configs, profiler traces, the kit's output and CSV files.
#include "calibrate/readers/inspect.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/import/arrivals.hpp"
#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "scenarios/import/shell/script.hpp"
#include "scenarios/import/slurm_topology.hpp"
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
  accepts([&] { import_slurm_topology(text, input_name); });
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
