#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/compare.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

using reading::near;

constexpr const char* two_nodes = R"({"nodes": 2, "node": "dgx-h100"})";
constexpr const char* old_and_new =
    R"({"groups": {"old": {"nodes": 1, "node": "dgx-a100"}, "new": {"nodes": 1, "node": "dgx-h100"}}})";
constexpr const char* small_training =
    R"({"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "plan": {"micro_batch": 8}})";

Scenario scenario_on(const std::string& cluster, const std::string& workload, const std::string& more = "") {
  return read_scenario(parse_json(fmt::format(R"({{"cluster": {}, "workload": {}, {}}})", cluster, workload, more), ""),
                       "", system_files());
}

Scenario queue_on(const std::string& cluster, const std::string& keys, const std::string& more = "") {
  return scenario_on(cluster, R"({"kind": "queue", )" + keys + "}", more);
}

Json queued(const std::string& cluster, const std::string& keys, const std::string& more = "") {
  return result_json(evaluate(queue_on(cluster, keys, more)));
}

double figure_at(const Json& result, const std::string& pointer) { return result.at(Json::json_pointer(pointer)); }

double step_on(const std::string& node) {
  return evaluate(scenario_on(R"({"nodes": 1, "node": ")" + node + "\"}", small_training)).summary.time.value;
}

TEST_CASE("queue workload: a job may take no time, but not every job") {
  const Json result = queued(two_nodes, R"("jobs": [{"gpus": 16, "duration": "1 h"}, {"gpus": 8, "duration": 0}])");
  CHECK(figure_at(result, "/jobs/1/start_s") == 3600);
  CHECK(figure_at(result, "/jobs/1/end_s") == 3600);
  for (const char* job : {R"("duration": 0)", R"("duration": "1 h", "limit": 0)"}) {
    CHECK_THROWS_WITH_AS(queued(two_nodes, fmt::format(R"("jobs": [{{"gpus": 8, {}}}])", job)),
                         doctest::Contains("no job takes any time"), InputError);
  }
}

TEST_CASE("queue workload: replicas that nobody stated are counted for each job's own GPUs") {
  const auto plan_on = [](int gpus, const std::string& workload) {
    const std::string jobs =
        fmt::format(R"("jobs": [{{"gpus": {}, "duration": "1 h", "workload": {}}}])", gpus, workload);
    return std::get<QueueOutcome>(evaluate(queue_on(two_nodes, jobs)).outcome).speeds.at(0).plan;
  };
  const auto plan_alone = [](const std::string& workload) {
    return evaluate(scenario_on(R"({"nodes": 1, "node": "dgx-h100"})", workload)).summary.plan;
  };
  const std::string server = R"({"kind": "serving", "model": "llama-3.1-8b", "input_tokens": 64, "output_tokens": 8,
      "load": {"kind": "closed-loop", "concurrency": 8}, )";
  CHECK(plan_on(8, server + R"("gpus": 16, "plan": {"tensor": 2}})") ==
        plan_alone(server + R"("plan": {"tensor": 2}})"));
  CHECK(plan_on(8, server + R"("gpus": 4, "plan": {"tensor": 2}})") ==
        plan_alone(server + R"("plan": {"tensor": 2}})"));
  const std::string one_replica = server + R"("plan": {"tensor": 2, "replicas": 1}})";
  CHECK(plan_on(8, one_replica) == plan_alone(one_replica));
  const std::string learner = R"({"kind": "rl", "model": "llama-3.1-8b", "responses": 16, "prompt_tokens": 16,
      "response_tokens": 16, "plan": {"tensor": 4}, "rollout": {"plan": {"tensor": 2}}})";
  CHECK(plan_on(8, learner) == plan_alone(learner));
}

TEST_CASE("queue workload: a list gives each job's times, the waits, and the work for a dollar") {
  const Json result = queued(two_nodes, R"("jobs": [{"submit": "1 h", "gpus": 16, "duration": "1 h"},
      {"submit": 0, "gpus": 8, "duration": "2 h", "limit": "4 h"}])",
                             R"("cost": {"kind": "rented", "usd_per_gpu_hour": 2})");
  CHECK(figure_at(result, "/jobs/0/start_s") == 7200);
  CHECK(figure_at(result, "/jobs/1/end_s") == 7200);
  CHECK(figure_at(result, "/wait_s/mean") == 1800);
  CHECK(figure_at(result, "/wait_s/p99") == 3600);
  // 32 of 48 GPU-hours, which cost $96.
  CHECK(figure_at(result, "/utilization") == near(2.0 / 3));
  CHECK(figure_at(result, "/work/gpu_hours_per_usd") == near(1.0 / 3));
  // A busy GPU of 700 W draws 85% more of that than an idle one, for 90% of its time.
  CHECK(figure_at(result, "/power_w/peak") - figure_at(result, "/power_w/idle") == near(16 * 700 * 0.85 * 0.9));
}

TEST_CASE("queue workload: a job runs at its own workload's speed on the group that it gets") {
  const std::string job = fmt::format(R"({{"gpus": 8, "steps": 1000, "workload": {}}})", small_training);
  const Json result = queued(old_and_new, fmt::format(R"("jobs": [{0}, {0}])", job));
  CHECK(result["jobs"][0]["group"] == "new");
  CHECK(figure_at(result, "/jobs/0/end_s") == near(1000 * step_on("dgx-h100")));
  CHECK(figure_at(result, "/jobs/1/end_s") == near(1000 * step_on("dgx-a100")));
  // The resolved scenario gives the same answer.
  CHECK(result_json(evaluate(read_scenario(result["scenario"])))["jobs"] == result["jobs"]);
}

TEST_CASE("queue workload: recorded durations scale by the simulated speed, and submissions by the demand") {
  const Json result = queued(two_nodes, fmt::format(R"("demand": 2, "recorded_on": {{"node": "dgx-a100"}},
      "work": {{"from_gpus": 8, "workload": {}}},
      "jobs": [{{"gpus": 8, "duration": 1000}}, {{"submit": 100, "gpus": 1, "duration": 1000}}])",
                                                    small_training));
  CHECK(figure_at(result, "/jobs/0/end_s") == near(1000 * step_on("dgx-h100") / step_on("dgx-a100")));
  CHECK(figure_at(result, "/jobs/1/end_s") == 1050);
}

TEST_CASE("queue workload: jobs that share thin uplinks slow each other") {
  const std::string thin =
      R"({"nodes": 12, "node": "dgx-h100", "fabric": {"nics_per_leaf": 4, "oversubscription": 4}})";
  const std::string job =
      R"({"gpus": 48, "steps": 100, "workload": {"kind": "collective", "operation": "all_to_all", "sizes": ["1 GB"]}})";
  const double alone = figure_at(queued(thin, fmt::format(R"("jobs": [{}])", job)), "/jobs/0/end_s");
  // Both fill the uplinks of the middle switches, and so get half of them.
  CHECK(figure_at(queued(thin, fmt::format(R"("jobs": [{0}, {0}])", job)), "/jobs/0/end_s") == near(2 * alone, 0.05));
}

TEST_CASE("queue workload: nodes fail only where reliability is stated") {
  const std::string jobs = R"("jobs": [{"gpus": 16, "duration": "3000 days"}])";
  const Json healthy = queued(two_nodes, jobs);
  CHECK(figure_at(healthy, "/jobs/0/end_s") == days(3000).value);
  CHECK(result_json(evaluate(read_scenario(healthy["scenario"])))["jobs"] == healthy["jobs"]);
  // Two nodes fail every 5 days between them, and each failure stops the job for a day at least.
  const Json failing = queued(two_nodes, jobs, R"("reliability": {"node_mtbf": "10 days"})");
  CHECK(figure_at(failing, "/jobs/0/end_s") == near(days(3000).value * 1.1 * 1.1, 0.04));
}

TEST_CASE("queue workload: a file's jobs that cannot be replayed are reported") {
  const Json result =
      queued(R"({"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 2}})", R"("jobs": "tests/fixtures/jobs/sacct.txt")");
  CHECK(result["history"]["jobs_left_out"] == 3);
  CHECK(result["history"]["jobs_without_gpus"] == 1);
  CHECK(result["job_counts"]["cannot_run"] == 1);
  CHECK_MENTIONS(result["warnings"].dump(), "1 of the 2 jobs cannot run");
}

TEST_CASE("queue workload: mistakes are refused by their key") {
  CHECK_REFUSED(queued(two_nodes, R"("jobs": [{"gpus": 17, "duration": 1}])"), "workload.jobs.0.gpus = 17");
  CHECK_REFUSED(queued(two_nodes, R"("jobs": [{"gpus": 1}])"), "workload.jobs.0.duration");
  CHECK_REFUSED(queued(old_and_new, R"("jobs": [{"gpus": 1, "duration": 1, "group": "neu"}])"), "\"new\"");
  CHECK_REFUSED(queued(old_and_new, R"("jobs": [{"gpus": 1, "duration": 1}], "polcy": "fifo")"), "policy");
  CHECK_REFUSED(queued(two_nodes, R"("jobs": [{"gpus": 1, "workload": {"kind": "queue"}}])"), "cannot be a queue");
  CHECK_REFUSED(queued(two_nodes, fmt::format(R"("jobs": [{{"gpus": 8, "workload": {}}}])", small_training)),
                "how long");
  CHECK_REFUSED(queued(two_nodes, R"("jobs": "helios", "recorded_on": {"node": "dgx-a100"})"), "cannot be scaled");
}

TEST_CASE("queue workload: the cluster that keeps up wins, though it costs more") {
  const std::string jobs = R"("load_curve": false, "jobs": {"count": 1000, "per_day": 36, "durations": "fixed",
      "sizes": [{"gpus": 8, "duration": "1 h"}]})";
  const Comparison comparison =
      compare({queue_on(R"({"nodes": 1, "node": "dgx-h100"})", jobs), queue_on(two_nodes, jobs)}, {}, {});
  CHECK(comparison.results[0].summary.shortfall == "is overloaded");
  CHECK(comparison.verdict.fastest == 1);
  CHECK(comparison.verdict.cheapest == 1);
}

TEST_CASE("queue workload: the shipped mixes have their traces' published means and medians") {
  struct Published {
    const char* name;
    double gpus, mean_s, median_s;
  };
  for (const Published& trace : {Published{"seren", 5.68, 1414, 122}, Published{"kalos", 26.77, 1260, 124},
                                 Published{"philly", 1.928, 18006, 874}, Published{"helios", 3.716, 6652, 206}}) {
    const Scenario scenario =
        queue_on(two_nodes, fmt::format(R"("jobs": {{"base": "{}", "largest": 4096, "count": 400000}})", trace.name));
    double gpus = 0;
    std::vector<double> durations;
    for (const QueuedJob& job : draw_jobs(std::get<QueueWorkload>(scenario.workload).mix, 16, 1)) {
      gpus += job.gpus / 4e5;
      durations.push_back(job.duration.value);
    }
    const WaitFigures figures = wait_figures(durations);
    CHECK(gpus == near(trace.gpus, 0.03));
    CHECK(figures.mean.value == near(trace.mean_s, 0.04));
    CHECK(figures.p50.value == near(trace.median_s, 0.03));
  }
}

// tools/compare-slurm recorded these under Slurm 22.05.
TEST_CASE("queue workload: mean waits are near real Slurm's") {
  for (const auto& [list, nodes] : {std::pair("shared", 8), std::pair("whole", 20)}) {
    const Json result = queued(fmt::format(R"({{"nodes": {}, "node": "dgx-h100"}})", nodes),
                               fmt::format(R"("load_curve": false, "jobs": "tests/fixtures/jobs/slurm-{}.csv")", list));
    CHECK(figure_at(result, "/wait_s/mean") == near(figure_at(result, "/history/recorded_wait_s/mean"), 0.1));
  }
}

}  // namespace
}  // namespace rackcast
