// `sacct --json`. Since Slurm 23.02 a number may be {"set", "infinite", "number"}, and a state a list.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/jobs/job_records.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

// Null where there is none.
const Json& sacct_member(const Json& object, const char* key) {
  static const Json nothing;
  return object.is_object() && object.contains(key) ? object.at(key) : nothing;
}

std::optional<double> sacct_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  const Json& number = sacct_member(value, "number");
  const bool holds = sacct_member(value, "set") != false && sacct_member(value, "infinite") != true;
  return holds && number.is_number() ? std::optional(number.get<double>()) : std::nullopt;
}

std::optional<double> sacct_gpus(const Json& job) {
  const Json& allocated = sacct_member(sacct_member(job, "tres"), "allocated");
  const Json& resources = allocated.empty() ? sacct_member(sacct_member(job, "tres"), "requested") : allocated;
  if (!resources.is_array() || resources.empty()) return std::nullopt;
  std::string text;
  for (const Json& resource : resources) {
    const Json& name = sacct_member(resource, "name");
    if (sacct_member(resource, "type") != "gres" || !name.is_string()) continue;
    const std::optional<double> count = sacct_number(sacct_member(resource, "count"));
    text += fmt::format("{}={},", name.get<std::string>(), count ? fmt::format("{}", *count) : "");
  }
  return gpus_in_resources(text);
}

JobRecord sacct_record(const Json& job, int place) {
  const Json& times = sacct_member(job, "time");
  const auto time = [&](const char* key) { return sacct_number(sacct_member(times, key)); };
  const std::optional<double> start = time("start"), limit = time("limit");
  JobRecord record{.place = place, .submit = time("submission"), .gpus = sacct_gpus(job), .duration = time("elapsed")};
  if (record.submit == 0) record.submit.reset();
  record.never_started = start == 0 && record.duration.value_or(0) == 0;
  record.running = time("end") == 0;
  if (start > 0 && record.submit) record.wait = *start - *record.submit;
  if (limit) record.limit = minutes(*limit).value;
  return record;
}

}  // namespace

bool read_sacct_json(JobTrace& trace, std::string_view text, const std::string& file) {
  constexpr std::size_t opening = 1 << 20;
  const std::string_view first = text.substr(0, opening);
  if (!scan::trim(first).starts_with('{') || !scan::contains(first, "\"jobs\"") ||
      !scan::contains(first, "\"submission\"")) {
    return false;
  }
  trace.format = "sacct-json";
  int place = 0;
  stream_json_list(text, file, "jobs",
                   [&](const Json& job) { add_job_record(trace, sacct_record(job, ++place), file); });
  return place > 0;
}

}  // namespace rackcast
