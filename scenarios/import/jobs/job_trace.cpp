#include "scenarios/import/jobs/job_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/queue/waits.hpp"
#include "scenarios/import/jobs/job_records.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr double most_gpus_of_a_job = 1e8;
constexpr std::size_t most_named_groups = 64;
// A submission later than this is a date, as seconds since 1970.
constexpr Seconds earliest_date = days(3650);

void count_note(JobTrace& trace, std::string_view what, bool left_out, int place) {
  auto note = std::ranges::find(trace.notes, what, &JobTrace::Note::what);
  if (note == trace.notes.end()) note = trace.notes.insert(note, {std::string(what), left_out, 0, place});
  ++note->jobs;
}

// Empty for a job that can be replayed.
std::string_view why_left_out(const JobRecord& record) {
  const auto within = [](std::optional<double> value, double most) { return value && *value >= 0 && *value <= most; };
  if (record.misshapen) return "with too many or too few cells";
  if (record.never_started) return "that never started";
  if (!within(record.submit, longest_queue_time.value)) return "with a missing or damaged time of submission";
  if (!within(record.duration, longest_queue_time.value)) return "with a missing or damaged duration";
  if (!within(record.gpus, most_gpus_of_a_job)) return "with a missing or damaged count of GPUs";
  return {};
}

int place_of_group(JobTrace& trace, std::string_view group, const std::string& file) {
  if (group.empty()) return -1;
  const auto place = std::ranges::find(trace.groups, group) - trace.groups.begin();
  if (place == std::ssize(trace.groups)) trace.groups.emplace_back(group);
  if (trace.groups.size() > most_named_groups) {
    throw InputError({file, "node_group", scan::excerpt(group), "the jobs name too many groups",
                      "give names of cluster.groups there"});
  }
  return static_cast<int>(place);
}

void finish_job_trace(JobTrace& trace, const std::string& file) {
  for (const JobTrace::Note& note : trace.notes) {
    trace.warnings.push_back(fmt::format("{} {} {}: {} {} {} {}.", note.jobs, note.jobs == 1 ? "job" : "jobs",
                                         note.what, note.left_out ? "left out" : "kept", note.jobs == 1 ? "at" : "from",
                                         trace.format == "sacct-json" ? "job" : "row", note.first));
  }
  if (trace.format == "swf") trace.warnings.emplace_back("SWF counts processors: each is taken as one GPU.");
  if (trace.jobs.empty()) {
    const bool has_rows = !trace.notes.empty();
    throw InputError({file, "", "",
                      has_rows ? fmt::format("none of its jobs can be replayed: it has {} {}", trace.notes[0].jobs,
                                             trace.notes[0].what)
                               : "it holds no jobs",
                      "give each job a time of submission, its GPUs and a duration"});
  }
  const Seconds first = std::ranges::min(trace.jobs, {}, &QueuedJob::submit).submit;
  if (first < earliest_date) return;
  for (QueuedJob& job : trace.jobs) job.submit -= first;
  trace.recorded_end -= first;
}

}  // namespace

void add_job_record(JobTrace& trace, const JobRecord& record, const std::string& file) {
  if (const std::string_view why = why_left_out(record); !why.empty())
    return count_note(trace, why, true, record.place);
  if (std::ssize(trace.jobs) >= most_queued_jobs) {
    throw InputError({file, "", "", fmt::format("it has over {} jobs", most_queued_jobs), "give a shorter period"});
  }
  const double gpus = record.gpus.value_or(0), duration = record.duration.value_or(0);
  const auto note = [&](bool holds, std::string_view what) {
    if (holds) count_note(trace, what, false, record.place);
  };
  const bool has_limit = record.limit && *record.limit > 0 && *record.limit <= longest_queue_time.value;
  note(gpus != std::ceil(gpus), "with part of a GPU, rounded up");
  note(record.running, "still running, with the duration so far");
  note(record.damaged_limit, "with a missing or damaged limit, so the duration is used as the limit");
  // A job that overran its limit was not stopped there.
  const double limit = std::max(duration, has_limit ? *record.limit : 0);
  const Seconds submit{record.submit.value_or(0)};
  trace.jobs.push_back({.submit = submit,
                        .duration = {duration},
                        .limit = {limit},
                        .gpus = static_cast<int>(std::ceil(gpus)),
                        .pool = place_of_group(trace, record.group, file),
                        .limit_scales = true});
  if (!record.wait || *record.wait < 0 || *record.wait > longest_queue_time.value) return;
  trace.waits.push_back(*record.wait);
  trace.recorded_end = std::max(trace.recorded_end, submit + Seconds{*record.wait + duration});
}

std::optional<double> gpus_in_resources(std::string_view resources) {
  std::optional<double> of_any_type;
  double of_types = 0;
  while (!resources.empty()) {
    std::string_view item = scan::trim(scan::take_until(resources, ','));
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.remove_prefix(5);
    if (!item.starts_with("gpu=") && !item.starts_with("gpu:")) continue;
    item = item.substr(0, item.find('('));
    const std::size_t mark = item.find_last_of("=:");
    const std::optional<double> count = scan::number(item.substr(mark + 1));
    if (!count) return std::nullopt;
    if (mark == 3) of_any_type = count;
    if (mark > 3) of_types += *count;
  }
  return of_any_type.value_or(of_types);
}

double JobTrace::gpu_hours() const {
  Seconds sum;
  for (const QueuedJob& job : jobs) sum += job.duration * job.gpus;
  return sum / hours(1);
}

int JobTrace::left_out() const {
  int sum = 0;
  for (const Note& note : notes) sum += note.left_out ? note.jobs : 0;
  return sum;
}

std::optional<JobTrace> find_job_trace(std::string_view text, const std::string& file) {
  JobTrace trace;
  if (!read_sacct_json(trace, text, file) && !read_swf(trace, text, file) && !read_job_table(trace, text, file)) {
    return std::nullopt;
  }
  finish_job_trace(trace, file);
  return trace;
}

JobTrace read_job_trace(std::string_view text, const std::string& file) {
  if (std::optional<JobTrace> trace = find_job_trace(text, file)) return std::move(*trace);
  throw InputError({file, "", "",
                    scan::trim(text).empty() ? "it is empty" : "no row names a job's submission, GPUs and duration",
                    "save CSV with the header submit,gpus,duration, or the output of "
                    "sacct --parsable2 --format=JobID,Submit,Start,Elapsed,Timelimit,AllocTRES"});
}

void add_job_trace_json(Json& object, const JobTrace& trace) {
  const auto [first, last] = std::ranges::minmax(trace.jobs, {}, &QueuedJob::submit);
  object["format"] = trace.format;
  object["jobs"] = trace.jobs.size();
  object["gpu_hours"] = trace.gpu_hours();
  object["jobs_without_gpus"] = std::ranges::count(trace.jobs, 0, &QueuedJob::gpus);
  object["jobs_left_out"] = trace.left_out();
  object["steps_skipped"] = trace.steps;
  object["largest_job_gpus"] = std::ranges::max(trace.jobs, {}, &QueuedJob::gpus).gpus;
  object["span_s"] = (last.submit - first.submit).value;
  Json& notes = object["notes"] = Json::array();
  for (const JobTrace::Note& note : trace.notes) {
    notes.push_back({{"jobs", note.jobs}, {"what", note.what}, {"left_out", note.left_out}, {"first", note.first}});
  }
  if (trace.waits.empty()) return;
  const WaitFigures wait = wait_figures(trace.waits);
  object["recorded_wait_s"] = {{"mean", wait.mean.value}, {"p50", wait.p50.value}, {"p99", wait.p99.value}};
}

}  // namespace rackcast
