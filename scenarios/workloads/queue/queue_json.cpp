#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

Json wait_json(const WaitFigures& wait) {
  return {{"mean", wait.mean.value}, {"p50", wait.p50.value}, {"p99", wait.p99.value}, {"max", wait.longest.value}};
}

Json number_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

template <class Items, class Write>
Json queue_list_json(const Items& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

void add_usage_json(Json& document, const QueueOutcome& outcome) {
  const QueueUsage& usage = outcome.usage;
  const GpuShares& shares = usage.shares;
  document["utilization"] = shares.busy;
  document["utilization_while_submitting"] =
      usage.while_submitting ? Json(usage.while_submitting->utilization) : Json();
  document["stranded_gpus"] = shares.stranded * outcome.gpus();
  document["gpu_time_shares"] = {{"busy", shares.busy},
                                 {"stranded", shares.stranded},
                                 {"held", shares.held},
                                 {"idle", shares.idle},
                                 {"down", shares.down}};
  document["span_s"] = usage.span.value;
  document["power_w"] = {{"mean", (outcome.idle_power + usage.mean_power).value},
                         {"peak", (outcome.idle_power + usage.peak_power).value},
                         {"idle", outcome.idle_power.value}};
  document["groups"] = queue_list_json(outcome.groups, [](const QueueOutcome::Group& group) -> Json {
    return {{"name", group.name}, {"gpus", group.gpus}, {"jobs", group.jobs}, {"utilization", group.utilization}};
  });
  document["over_time"] = queue_list_json(usage.samples, [&](const UsageSample& sample) -> Json {
    return {{"time_s", sample.time.value},
            {"utilization", sample.utilization},
            {"waiting_jobs", sample.waiting_jobs},
            {"power_w", (outcome.idle_power + sample.power).value}};
  });
}

void add_runaway_json(Json& document, const Result& result) {
  const auto& outcome = std::get<QueueOutcome>(result.outcome);
  Json& json = document["runaway"];
  if (!outcome.runaway) return;
  json["utilization"] = outcome.runaway->utilization;
  json["demand"] = number_or_null(outcome.runaway->demand);
  json["gpu_hours_per_day"] = outcome.runaway->work_gpus * 24;
  json["gpu_hours_per_usd"] = number_or_null(most_gpu_hours_per_usd(result));
  json["curve"] = queue_list_json(outcome.load_curve, [](const DemandPoint& point) -> Json {
    return {{"demand", point.demand}, {"wait_s", wait_json(point.wait)}};
  });
}

Json history_json(const QueueHistory& history) {
  Json json{{"format", history.format},
            {"jobs", history.jobs},
            {"gpu_hours", history.gpu_hours},
            {"jobs_left_out", history.left_out},
            {"jobs_without_gpus", history.without_gpus}};
  if (!history.wait) return json;
  json["recorded_wait_s"] = wait_json(*history.wait);
  json["recorded_span_s"] = history.span.value;
  return json;
}

Json listed_jobs_json(const QueueOutcome& outcome) {
  constexpr std::array fates{"cannot_run", "finished", "timed_out", "abandoned"};
  Json list = Json::array();
  for (std::size_t index = 0; index < outcome.runs.size(); ++index) {
    const JobRun& run = outcome.runs[index];
    const bool ran = run.fate != JobRun::Fate::cannot_run;
    list.push_back({{"submit_s", outcome.jobs[index].submit.value},
                    {"start_s", ran ? Json(run.start.value) : Json()},
                    {"end_s", ran ? Json(run.end.value) : Json()},
                    {"gpus", outcome.jobs[index].gpus},
                    {"group", ran ? Json(outcome.groups[run.pool].name) : Json()},
                    {"state", fates.at(static_cast<std::size_t>(run.fate))}});
  }
  return list;
}

}  // namespace

void QueueKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  document["wait_s"] = wait_json(outcome.waits.all);
  document["turnaround_s"] = result.summary.time.value;
  document["wait_by_size"] = queue_list_json(outcome.waits.by_size, [](const SizeClass& size) -> Json {
    return {{"from_gpus", size.least_gpus},
            {"to_gpus", size.most_gpus},
            {"jobs", size.wait.jobs},
            {"wait_s", wait_json(size.wait)},
            {"mean_run_s", size.mean_run.value}};
  });
  document["job_counts"] = {{"submitted", outcome.submitted},
                            {"cannot_run", outcome.cannot_run},
                            {"timed_out", outcome.timed_out},
                            {"abandoned", outcome.abandoned}};
  document["work"] = {{"gpu_hours", outcome.done_gpu_hours},
                      {"gpu_hours_per_usd", gpu_hours_per_usd(result)},
                      {"usd_per_job", usd_for_work(result)},
                      {"paid_span_s", outcome.paid_span.value}};
  document["failures"] = {{"node_failures", outcome.node_failures},
                          {"interruptions", outcome.interruptions},
                          {"lost_gpu_hours", outcome.lost_gpu_hours}};
  add_runaway_json(document, result);
  add_usage_json(document, outcome);
  document["speeds"] = queue_list_json(outcome.speeds, [](const JobSpeed& each) -> Json {
    return {{"work", each.work},
            {"group", each.group},
            {"gpus", each.shape.gpus},
            {"blocks", each.shape.blocks},
            {"neighbours_load", each.shape.crowding / 10.0},
            {"speed", each.speed},
            {"plan_description", each.plan}};
  });
  if (outcome.history) document["history"] = history_json(*outcome.history);
  if (!outcome.runs.empty()) document["jobs"] = listed_jobs_json(outcome);
}

std::vector<SweepFigure> QueueKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "turnaround_s"},
                               {"wait_s", "mean", "mean_wait_s"},
                               {"wait_s", "p99", "p99_wait_s"},
                               {nullptr, "utilization"},
                               {nullptr, "stranded_gpus"},
                               {"runaway", "demand", "runaway_demand"},
                               {"work", "usd_per_job"}});
}

}  // namespace rackcast
