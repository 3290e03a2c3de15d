#include "scenarios/workloads/queue/job_timing.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/study/findings.hpp"

namespace rackcast {

Json timing_json(const JobTiming& timing, Scenario job) {
  job.workload = timing.workload;
  Json json;
  json["plan"] = timing.plan;
  json["step_s"] = exact_json(timing.step.value);
  json["unit_s"] = exact_json(timing.unit.value);
  if (timing.whole_run) json["whole_run_s"] = exact_json(timing.whole_run->value);
  json["gpus"] = timing.gpus;
  json["busy_share"] = exact_json(timing.busy_share);
  json["uplink_load"] = exact_json(timing.uplink_load);
  json["workload"] = write_keys([&](Keys& keys) { declare_any_workload(keys, job); }, *job.origin.files);
  return json;
}

JobTiming timing_from(const Json& json, Scenario job) {
  read_keys(
      json.at("workload"), "workload", "", [&](Keys& keys) { declare_any_workload(keys, job); }, *job.origin.files);
  const auto number = [&](const char* key) { return exact_number(json.at(key)); };
  return {std::move(job.workload),
          json.at("plan").get<std::string>(),
          {number("step_s")},
          {number("unit_s")},
          json.contains("whole_run_s") ? std::optional(Seconds{number("whole_run_s")}) : std::nullopt,
          json.at("gpus").get<int>(),
          number("busy_share"),
          number("uplink_load")};
}

}  // namespace rackcast
