#include "scenarios/study/search/sweep.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "scenarios/io/files.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/study/search/design.hpp"
#include "scenarios/study/spread/merge.hpp"
#include "scenarios/study/spread/slurm_array.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

// 2 variants x 3 x 2 points. A batch of 64 does not divide among 24 GPUs.
ScenarioFile twelve_points(const std::vector<std::string>& sets = {}) {
  return small_file(R"("variants": {"ib": {}, "roce": {"cluster": {"fabric": "roce"}}},
    "sweep": {"cluster.nodes": [1, 2, 3], "cluster.node.nic_rate": ["100 Gb/s", "400 Gb/s"]})",
                    sets);
}

class SweepFolder {
 public:
  SweepFolder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
  ~SweepFolder() {
    std::error_code error;
    std::filesystem::remove_all(path_, error);
  }
  std::string file(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = (std::filesystem::temp_directory_path() / "rackcast-sweep-XXXXXX").string();
};

}  // namespace

TEST_CASE("a sweep has a row for every point, the same on any number of threads") {
  const Sweep sweep = run_sweep(twelve_points(), {.control = {.threads = 1}});
  REQUIRE(sweep.rows->size() == 12);
  CHECK(sweep.rows->at(9).variant == "roce");
  CHECK(sweep.rows->at(9).settings[0].value == "2");
  CHECK(sweep.rows->at(9).settings[1].shown() == "400 Gb/s");
  CHECK(sweep.rows->at(3).figures[0].key == "step_time_s");
  CHECK(sweep.rows->at(3).figures[0].value < sweep.rows->at(2).figures[0].value);
  check_says(sweep.rows->at(4).error, {"workload.global_batch"});
  CHECK(sweep.rows->at(4).figures.empty());
  CHECK(sweep_json_text(run_sweep(twelve_points(), {.control = {.threads = 4}})) == sweep_json_text(sweep));
}

TEST_CASE("a sweep that can answer nothing is refused") {
  check_says(refusal_of([] { run_sweep(small_file()); }), {"sweep", "none"});
  check_says(refusal_of([] { run_sweep(small_file(R"("sweep": {"cluster.ndoes": [1]})"), {.shard = {1, 2}}); }),
             {"test.json:4:", "\"nodes\""});
  check_says(refusal_of([] { run_sweep(small_file(R"("sweep": {"cluster.nodes": [3, 5]})")); }), {"global_batch"});
}

TEST_CASE("a cancelled sweep resumes, unless its file has changed") {
  const SweepFolder folder;
  std::size_t done = 0;
  SweepOptions options{.progress_file = folder.file("progress.json")};
  options.control = {1, [&](std::size_t count, std::size_t /*total*/) { done = count; }, [&] { return done == 5; }};
  const Sweep stopped = run_sweep(twelve_points(), options);
  CHECK_FALSE(stopped.complete);
  CHECK(stopped.rows->size() == 5);
  const std::string saved = read_text(options.progress_file, mebibytes(1));

  options.control = {};
  const Sweep resumed = run_sweep(twelve_points(), options);
  CHECK(resumed.progress.resumed == 5);
  CHECK(sweep_json_text(resumed) == sweep_json_text(run_sweep(twelve_points())));
  CHECK(path_exists(options.progress_file));
  discard_progress(resumed);
  CHECK_FALSE(path_exists(options.progress_file));

  write_atomically(options.progress_file, saved);
  CHECK(run_sweep(twelve_points({"seed=2"}), options).progress.resumed == 0);
}

TEST_CASE("a sweep resumes from a progress file that is cut anywhere") {
  const std::string path = "progress.json";
  const SharedFiles files = memory_files();
  const ScenarioFile file = ScenarioFile::parse(R"({"workload": {"kind": "collective", "sizes": ["1 MiB"]},
    "cluster": {"nodes": 1, "node": "dgx-h100"}, "sweep": {"seed": [1, 2]}})",
                                                file_name, {.files = files});
  const std::string whole = sweep_json_text(run_sweep(file, {.control = {1}, .progress_file = path}));
  const std::string saved = files->read_bytes(path, mebibytes(1));
  const std::size_t head_end = saved.find("\n    {"), first_end = saved.find(",\n    {"),
                    second_end = saved.rfind("\n  ]");
  std::vector<std::size_t> cuts{first_end - 1, first_end, first_end + 1, second_end - 1, second_end, saved.size() - 1};
  for (std::size_t cut = 0; cut < head_end + 8; ++cut) cuts.push_back(cut);
  for (const std::size_t cut : cuts) {
    CAPTURE(cut);
    files->write(path, saved.substr(0, cut));
    const Sweep resumed = run_sweep(file, {.control = {1}, .progress_file = path});
    CHECK(resumed.progress.resumed == (cut >= first_end ? 1U : 0U) + (cut >= second_end ? 1U : 0U));
    CHECK(sweep_json_text(resumed) == whole);
    CHECK(files->read_bytes(path, mebibytes(1)) == saved);
  }
}

TEST_CASE("shards merge into the whole sweep, and a missing one is named") {
  const SweepFolder folder;
  std::vector<std::string> paths;
  for (const int index : {5, 1, 3, 2, 4}) {
    paths.push_back(folder.file(std::to_string(index) + ".json"));
    write_atomically(paths.back(), sweep_json_text(run_sweep(twelve_points(), {.shard = {index, 5}})));
  }
  CHECK(sweep_json_text(std::get<Sweep>(merge_shards(paths))) == sweep_json_text(run_sweep(twelve_points())));
  check_says(refusal_of([&] { merge_shards({paths[0], paths[1], paths[2]}); }), {"2/5 and 4/5 are missing"});
  check_says(refusal_of([&] { merge_shards({paths[0], paths[0]}); }), {"name it once"});
  write_atomically(paths[1], sweep_json_text(run_sweep(twelve_points({"seed=2"}), {.shard = {1, 5}})));
  check_says(refusal_of([&] { merge_shards(paths); }), {"1.json", "not of the same sweep"});
  check_says(refusal_of([] { merge_shards({"tests/fixtures/scenarios/version-1.json"}); }), {"sweep --json"});
  for (const char* text : {"0/4", "5/4", "2", "a/b", "1/1e9"}) CHECK_THROWS_AS(parse_shard(text), InputError);
}

TEST_CASE("a Slurm script hands the user's words to the program as they are") {
  const SweepFolder folder;
  const std::string word = "it's a \"$HOME\" `file`\n*.json";
  write_atomically(folder.file("array.sh"), slurm_array_script({"echo", {word}, 3, folder.file("my shards")}));
  const std::string command = "SLURM_ARRAY_TASK_ID=2 SLURM_CPUS_PER_TASK=4 sh " + folder.file("array.sh");
  REQUIRE(std::system(command.c_str()) == 0);
  CHECK(read_text(folder.file("my shards/shard-2-of-3.json"), kibibytes(1)) ==
        "sweep " + word + " --threads 4 --shard 2/3 --json\n");
}

TEST_CASE("a design keeps to its limits, and its frontier trades cost for time") {
  const std::string sweep = R"("sweep": {"cluster.nodes": [1, 2, 3, 4], "cluster.node.gpu": ["a100", "h100"]})";
  const std::string model = "workload.model.hidden=3072";
  const Design all = design_cluster(small_file(sweep, {model}));
  CHECK(all.considered == 8);
  CHECK(all.invalid == 2);
  CHECK(all.points.front().result.name() == "4 nodes, h100");
  CHECK(all.parts.capital_usd() == doctest::Approx(all.points.front().cost_usd));
  for (const DesignPoint& point : all.points) {
    CHECK(point.on_frontier == std::ranges::none_of(all.points, [&](const DesignPoint& other) {
            return other.cost_usd < point.cost_usd && other.time < point.time;
          }));
  }

  const DesignPoint& dearest = all.points.front();
  const Design cheaper =
      design_cluster(small_file(sweep, {model, "design.budget_usd=" + std::to_string(dearest.cost_usd - 1)}));
  CHECK(cheaper.over_budget == 1);
  CHECK(cheaper.points.front().time == all.points[1].time);
  const Design cooler =
      design_cluster(small_file(sweep, {model, "design.power=" + std::to_string(dearest.site_power.value - 1)}));
  CHECK(cooler.over_power == 1);
  const Design in_time =
      design_cluster(small_file(sweep, {model, "design.deadline=" + std::to_string(all.points[2].time.value + 1)}));
  REQUIRE(in_time.points.size() == 3);
  CHECK(std::ranges::is_sorted(in_time.points, {}, &DesignPoint::cost_usd));

  check_says(refusal_of([&] { design_cluster(small_file(sweep, {"design.budget_usd=1000"})); }),
             {"design.budget_usd", "the nearest costs $"});
  check_says(refusal_of([&] { design_cluster(small_file(sweep, {"design.deadline=1 day", "workload.tokens=null"})); }),
             {"workload.tokens"});
}

TEST_CASE("a design passes over a pipeline that cannot keep up") {
  // A worker serves 100 items a second, so 150 need two.
  const std::string text = R"({
    "workload": {"kind": "pipeline", "stages": [{"service_time": "10 ms", "workers": 1}],
                 "load": {"kind": "poisson", "items_per_s": 150}},
    "cluster": {"nodes": 1, "node": {"gpu": "xeon-8480", "gpus": 2}},
    "variants": {"small": {}, "large": {"workload": {"stages": [{"service_time": "10 ms", "workers": 2}]}, "cluster": {"nodes": 2}}},
    "sweep": {"seed": [1]}, "design": {"goal": "cheapest"}})";
  const Design design = design_cluster(ScenarioFile::parse(text, file_name));
  CHECK(design.invalid == 1);
  CHECK(design.points.front().result.scenario.cluster.nodes == 2);
}

TEST_CASE("a design's parts count every pool, and list each item once") {
  const std::string text = R"({
    "workload": {"kind": "pipeline", "pools": {"gpus": {"nodes": 2, "node": "dgx-h100"}},
                 "stages": [{"service_time": "10 ms", "pool": "gpus"}]},
    "cluster": {"nodes": 1, "node": {"gpu": "xeon-8480", "gpus": 2}}, "sweep": {"seed": [1]}})";
  const Design design = design_cluster(ScenarioFile::parse(text, file_name));
  const CostResult& cost = design.points.front().result.economics.cost;
  CHECK(design.parts.quantity(PartKind::server) == 3);
  CHECK(design.parts.inventory.nics == 16);
  CHECK(design.parts.capital_usd() == doctest::Approx(cost.basis.capital_usd()));
  CHECK(std::ranges::count(cost.items, "rack-air", &BillItem::item) == 1);
  // Each pool has a rack, and the GPUs' is the fuller: their 16 alone are rated at 700 W each.
  CHECK(cost.racks.count == 2);
  CHECK(cost.racks.nodes_per_rack == 2);
  CHECK(cost.racks.power > Watts{16 * 700});
}

TEST_CASE("a design warns where one stated rent prices different GPUs") {
  const auto warns = [](const std::string& cost) {
    const Design design = design_cluster(small_file(R"("sweep": {"cluster.node.gpu": ["a100", "h100"]})", {cost}));
    return std::ranges::any_of(design.points.front().result.warnings,
                               [](const std::string& warning) { return warning.starts_with("Different GPUs"); });
  };
  CHECK(warns("cost.usd_per_gpu_hour=2"));
  CHECK_FALSE(warns("cost.kind=rented"));
}

TEST_CASE("without a sweep, a design tries the usual clusters up to its budget") {
  const Design design = design_cluster(
      small_file(R"("design": {"budget_usd": 2e6})", {"workload.global_batch=3840", "workload.plan.micro_batch=10"}));
  CHECK(design.considered > 100);
  // One rack of GB200 or of GB300 costs over $3M, on each of the six networks.
  CHECK(design.over_budget == 12);
  CHECK(design.outclassed > 0);
  CHECK(design.points.front().cost_usd > 1e6);
  for (const DesignPoint& point : design.points) CHECK(point.cost_usd <= 2e6);
  check_says(refusal_of([] { design_cluster(small_file()); }), {"budget_usd"});
}

}  // namespace rackcast::scenario_tests
