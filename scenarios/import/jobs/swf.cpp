// The Standard Workload Format of the Parallel Workloads Archive: 18 numbers for each job, and -1 for one not known.
#include <algorithm>

#include "scenarios/import/jobs/job_records.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t swf_fields = 18;
enum SwfField : std::size_t {
  swf_submit = 1,
  swf_wait = 2,
  swf_run_time = 3,
  swf_processors = 4,
  swf_asked_processors = 7,
  swf_asked_time = 8
};

bool is_swf_remark(std::string_view line) { return line.empty() || line.front() == ';' || line.front() == '#'; }

bool starts_like_swf(std::string_view text) {
  constexpr int most_tried = 5;
  constexpr std::size_t longest_line = 1000;
  for (int tried = 0; tried < most_tried && !text.empty();) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    if (is_swf_remark(line)) continue;
    const std::vector<std::string_view> fields = scan::words(line.substr(0, longest_line));
    const auto is_number = [](std::string_view field) { return scan::number(field).has_value(); };
    if (fields.size() == swf_fields && std::ranges::all_of(fields, is_number)) return true;
    ++tried;
  }
  return false;
}

}  // namespace

bool read_swf(JobTrace& trace, std::string_view text, const std::string& file) {
  if (!starts_like_swf(text)) return false;
  trace.format = "swf";
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    if (is_swf_remark(line)) continue;
    const std::vector<std::string_view> fields = scan::words(line);
    JobRecord record{.place = number, .misshapen = fields.size() != swf_fields};
    if (!record.misshapen) {
      const auto known = [&](SwfField field) {
        const std::optional<double> value = scan::number(fields[field]);
        return value && *value >= 0 ? value : std::nullopt;
      };
      record.submit = known(swf_submit);
      record.wait = known(swf_wait);
      record.duration = known(swf_run_time);
      record.gpus = known(swf_processors) ? known(swf_processors) : known(swf_asked_processors);
      record.limit = known(swf_asked_time);
      record.damaged_limit = !record.limit;
    }
    add_job_record(trace, record, file);
  }
  return true;
}

}  // namespace rackcast
