#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/keys/text.hpp"
#include "tests/reading.hpp"

using namespace rackcast;
using reading::near;

namespace {

using SampleCheck = std::function<void(const std::string& text, const Json& expected)>;

// A folder whose expected.json lists its logs.
struct LogFolder {
  std::string path;
  std::size_t least_files = 0;
};

void for_each_sample_log(const LogFolder& logs, const SampleCheck& check) {
  const std::string& folder = logs.path;
  const Json files = parse_json(read_text(folder + "expected.json", mebibytes(1)), "expected.json").at("files");
  REQUIRE(files.size() >= logs.least_files);
  for (const auto& entry : files.items()) {
    const std::string& file = entry.key();
    CAPTURE(file);
    check(read_text(folder + file, mebibytes(1)), entry.value());
  }
}

void check_sample_point(const MeasuredPoint& point, const Json& want) {
  CHECK(point.size.value == want[0].get<double>());
  CHECK(point.time.value * 1e6 == near(want[1]));
}

void check_sample_run(const CollectiveRun& run, const Json& want, const Json& file) {
  CHECK(run.operation == want.at("collective").get<std::string>());
  CHECK(run.ranks == want.at("ranks").get<int>());
  const bool listed = file.at("device_list") == "full" || file.at("device_list") == "duplicated";
  if (listed || run.nodes > 0) CHECK(run.nodes == want.at("nodes").get<int>());
  CHECK(run.gpu == (file.at("gpu").is_null() ? "" : file.at("gpu").get<std::string>()));
  CHECK(run.complete == file.at("complete").get<bool>());
  CHECK(run.independent_jobs == file.value("independent_jobs", 1));
  REQUIRE(run.points.size() == want.at("rows").get<std::size_t>());
  check_sample_point(run.points.front(), want.at("first"));
  check_sample_point(run.points.at(want.at("zero_size_rows")), want.at("first_nonzero"));
  check_sample_point(run.points.back(), want.at("last"));
  CHECK(std::ranges::count_if(run.points, &MeasuredPoint::wrong_values) ==
        want.at("rows_with_wrong_values").get<int>());
}

void check_sample_topology(const NodeTopology& node, const Json& want) {
  CHECK(node.gpus == want.at("gpus").get<int>());
  CHECK(node.nics == want.at("nics").get<int>());
  CHECK(node.nics_beside_gpus == want.at("nics_on_a_gpu_pcie_switch").get<int>());
  CHECK(Json(node.gpu_links) == want.at("gpu_links"));
  CHECK((node.nic_names.empty() ? Json() : Json(node.nic_names)) == want.at("nic_names"));
  const Json kinds = {"nvswitch", "nvlink-mesh", "cube-mesh", "nvlink-pairs", "pcie"};
  CHECK((node.scale_up ? kinds[static_cast<int>(*node.scale_up)] : Json()) == want.at("link_kind"));
}

void check_sample_training(const TrainingLog& log, const Json& want) {
  CHECK(want.at("kind").get<std::string>().starts_with(log.trainer));
  REQUIRE(log.steps.size() == want.at("timed_steps").get<std::size_t>());
  // The expected values have four decimals.
  CHECK(std::abs(log.steps[0].time.value - want.at("first_step_s").get<double>()) < 1e-4);
  CHECK(std::abs(log.step_time.value - want.at("median_step_s_without_first").get<double>()) < 1e-4);
  const LoggedJob& job = log.job;
  const Json found = {{"world_size", job.gpus},
                      {"dp", job.plan.data.value},
                      {"tp", job.plan.tensor.value},
                      {"pp", job.plan.pipeline.value},
                      {"global_batch_size", job.global_batch},
                      {"local_batch_size", job.plan.micro_batch.value},
                      {"seq_len", job.sequence_length}};
  for (const auto& entry : found.items()) {
    if (want.contains(entry.key())) CHECK_MESSAGE(entry.value() == want.at(entry.key()), entry.key());
  }
}

void check_sample(const std::string& text, const Json& want) {
  const Inspection found = inspect_text(decode_text(text, "log"), "log");
  if (want.contains("runs")) {
    const auto& log = std::get<CollectiveLog>(found.content);
    REQUIRE(log.runs.size() == want.at("runs").size());
    for (std::size_t i = 0; i < log.runs.size(); ++i) check_sample_run(log.runs[i], want.at("runs")[i], want);
    if (!want.at("nccl_version").is_null()) CHECK(log.nccl_version == want.at("nccl_version").get<std::string>());
  } else if (want.contains("nics")) {
    check_sample_topology(std::get<NodeTopology>(found.content), want);
  } else {
    check_sample_training(std::get<TrainingLog>(found.content), want);
  }
}

// Checks every sample with each line put into `form`.
void check_samples_as(const LogFolder& logs, const char* form) {
  const std::string shown = form;
  CAPTURE(shown);
  for_each_sample_log(logs, [&](std::string_view text, const Json& want) {
    std::string changed;
    while (!text.empty()) changed += fmt::format(fmt::runtime(form), scan::take_until(text, '\n'));
    check_sample(changed, want);
  });
}

// A log that was cut short must give the first figures of the whole one, and no others.
void check_cut_sample(const Inspection& cut, const Inspection& whole) {
  if (std::holds_alternative<InspectedJob>(cut.content) && std::holds_alternative<TrainingLog>(whole.content)) {
    CHECK_MENTIONS(cut.warnings.at(0), "times no step");
    return;
  }
  REQUIRE(cut.content.index() == whole.content.index());
  if (const auto* log = std::get_if<CollectiveLog>(&cut.content)) {
    for (std::size_t i = 0; i < log->runs.size(); ++i) {
      const CollectiveRun &part = log->runs[i], &all = std::get<CollectiveLog>(whole.content).runs.at(i);
      CHECK(part.points.back().time == all.points.at(part.points.size() - 1).time);
      if (!part.operation.empty()) CHECK(part.operation == all.operation);
      if (part.ranks > 0) CHECK(part.ranks == all.ranks);
      // rccl-tests' records have no ending to miss.
      if (part.points.size() < all.points.size() && all.complete) CHECK_FALSE(cut.warnings.empty());
    }
  } else if (const auto* node = std::get_if<NodeTopology>(&cut.content)) {
    CHECK(node->gpus == std::get<NodeTopology>(whole.content).gpus);
    CHECK(node->nics == std::get<NodeTopology>(whole.content).nics);
    CHECK(node->scale_up == std::get<NodeTopology>(whole.content).scale_up);
  } else {
    const auto& steps = std::get<TrainingLog>(cut.content).steps;
    // A progress bar's three digits stand in where the exact figure was cut off.
    CHECK(steps.back().time.value ==
          near(std::get<TrainingLog>(whole.content).steps.at(steps.size() - 1).time.value, 5e-3));
  }
}

void check_logs_cut_short(const LogFolder& logs) {
  for_each_sample_log(logs, [](const std::string& text, const Json& /*want*/) {
    const Inspection whole = inspect_text(text, "log");
    for (std::size_t part = 1; part < 60; ++part) {
      const std::size_t length = text.size() * part / 60;
      CAPTURE(length);
      const std::string message =
          reading::refusal([&] { check_cut_sample(inspect_text(text.substr(0, length), "log"), whole); });
      if (!message.empty()) CHECK_MENTIONS(message, "cut short");
    }
  });
}

// As terminals, launchers, log collectors and NCCL's debug output leave them.
void check_logs_as_captured(const LogFolder& logs) {
  for (const char* form :
       {"{}\r\n", "\x1b[1;32m{}\x1b[0m\n", "[1,0]<stdout>:{}\n", " 0: {}\n", "[rank0]:{}\n", "node01: {}\n",
        "2026-01-02T03:04:05.678901Z {}\n", "[2026-01-02 03:04:05] {}\n", "Jan 02 03:04:05 {}\n", "1767323045 {}\n",
        "{}\nhost:11:12 [0] NCCL INFO Channel 00/02 : 0 1 2 3 4 5 6 7 [send] via P2P/IPC\n"}) {
    check_samples_as(logs, form);
  }
}

LogFolder invented_logs() { return {"tests/calibrate/readers/fixtures/logs/", 7}; }
LogFolder sample_logs() { return {reading::samples("logs"), 44}; }

}  // namespace

TEST_CASE("a log of each format gives its expected values") { for_each_sample_log(invented_logs(), check_sample); }

TEST_CASE("a log reads the same with CRLF, colour codes, rank tags, time stamps or debug lines") {
  check_logs_as_captured(invented_logs());
}

TEST_CASE("a log that is cut short gives its first figures, or says what is missing") {
  check_logs_cut_short(invented_logs());
}

SAMPLE_CASE("every sample log gives its expected values") { for_each_sample_log(sample_logs(), check_sample); }

SAMPLE_CASE("sample logs read the same with CRLF, colour codes, rank tags, time stamps or debug lines") {
  check_logs_as_captured(sample_logs());
}

SAMPLE_CASE("a sample log that is cut short gives its first figures, or says what is missing") {
  check_logs_cut_short(sample_logs());
}
