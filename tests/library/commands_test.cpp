#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <rackcast/rackcast.hpp>
#include <string>
#include <vector>

namespace {

using rackcast::Commands;
using rackcast::Workspace;

// Two variants of a searched plan, and three sizes of each.
const std::string study_text = R"({
  "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "tokens": 1e9},
  "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 2}},
  "variants": {"old": {"cluster": {"node": {"gpu": "a100-sxm-80gb"}}}, "new": {}},
  "sweep": {"cluster.nodes": [1, 2, 4]}})";

std::string step_record(int batch, double seconds) {
  return R"({"scenario": {"workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": )" +
         std::to_string(batch) +
         R"(, "plan": {"micro_batch": 4}}, "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}},)" +
         R"( "measured": {"step_time_s": )" + std::to_string(seconds) + "}}\n";
}

const std::map<std::string, std::string> study_files{
    {"study.json", study_text},
    {"runs.jsonl", step_record(64, 0.04) + step_record(128, 0.07) + step_record(256, 0.13)}};
const rackcast::Source study = rackcast::Source::from_file("study.json");
const rackcast::MeasurementFlags runs{{"runs.jsonl"}};

// A folder with the study's files, in which the program runs.
class ProgramFolder {
 public:
  ProgramFolder() {
    REQUIRE(::mkdtemp(path_.data()) != nullptr);
    for (const auto& [name, content] : study_files) put(name, content);
  }
  ProgramFolder(const ProgramFolder&) = delete;
  ProgramFolder& operator=(const ProgramFolder&) = delete;
  ~ProgramFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  void put(const std::string& name, const std::string& content) const { std::ofstream(path_ + "/" + name) << content; }

  std::string printed(const std::string& arguments) const {
    const std::string line = "cd '" + path_ + "' && XDG_CACHE_HOME=$PWD '" RACKCAST_PROGRAM_PATH "' " + arguments;
    std::FILE* output = ::popen(line.c_str(), "r");
    REQUIRE(output != nullptr);
    std::string text;
    std::array<char, 4096> chunk{};
    while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), output))
      text.append(chunk.data(), count);
    REQUIRE(::pclose(output) == 0);
    return text;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "rackcast-commands-XXXXXX";
};

using Call = std::function<std::string(const Commands&)>;

// By the program's arguments. One thread makes the count of polls exact.
const std::map<std::string, Call> long_commands{
    {"run study.json --variant old --seed 3 --set workload.global_batch=32",
     [](const Commands& c) {
       return c.run(study, {.sets = {"workload.global_batch=32"}, .seed = 3, .variant = "old", .threads = 1});
     }},
    {"compare study.json", [](const Commands& c) { return c.compare({study}, {.threads = 1}); }},
    {"plan study.json --top 2", [](const Commands& c) { return c.plan(study, {.threads = 1}, 2); }},
    {"sweep study.json", [](const Commands& c) { return c.sweep(study, {.threads = 1}); }},
    {"design study.json", [](const Commands& c) { return c.design(study, {.threads = 1}); }},
    {"export study.json -o step", [](const Commands& c) { return c.export_trace(study, "step", {.threads = 1}); }},
    {"calibrate runs.jsonl -o fitted.json",
     [](const Commands& c) { return c.calibrate(runs, "fitted.json", {.threads = 1}); }},
    {"validate runs.jsonl", [](const Commands& c) { return c.validate(runs, "", {.threads = 1}); }},
    {"validate runs.jsonl --cross-validate records",
     [](const Commands& c) { return c.validate(runs, "records", {.threads = 1}); }}};

TEST_CASE("from memory, each command answers what the program prints") {
  const ProgramFolder folder;
  const Workspace memory = Workspace::in_memory(study_files);
  const Commands commands(memory);
  for (const auto& entry : long_commands) {
    INFO(entry.first);
    CHECK(entry.second(commands) == folder.printed(entry.first + " --json"));
  }
  const Workspace disk = Workspace::within(folder.path());
  for (const char* written : {"fitted.json", "step.1.et", "step.groups.json"}) {
    CHECK(memory.read(written) == disk.read(written));
  }
  CHECK(commands.run(study, {.profile = "fitted.json"}) ==
        folder.printed("run study.json --profile fitted.json --json"));
  CHECK(commands.inspect("step") == folder.printed("inspect step --json"));
  CHECK(commands.parts(rackcast::Source::from_file("node-size")) == folder.printed("parts node-size --json"));
  CHECK(commands.price_sheet(study) == folder.printed("parts study.json --csv"));
  CHECK(commands.init({.gpu = "b200", .gpus = 16, .tokens = "2T"}) ==
        folder.printed("init --gpu b200 --gpus 16 --tokens 2T"));
  CHECK(Commands::catalog("gpus") == folder.printed("catalog gpus --json"));
  CHECK(Commands::examples() == folder.printed("examples --json"));
  CHECK(Commands::example("budget") == folder.printed("examples budget"));
  CHECK(Commands::schema() == folder.printed("schema"));
  CHECK(Commands::reference() == folder.printed("reference"));
}

TEST_CASE("shards merge to the whole sweep") {
  const Commands commands(Workspace::in_memory(study_files));
  const Workspace shards = Workspace::in_memory(
      {{"1.json", commands.sweep(study, {}, {"1/2"})}, {"2.json", commands.sweep(study, {}, {"2/2"})}});
  CHECK(Commands(shards).merge({"1.json", "2.json"}) == commands.sweep(study));
}

TEST_CASE("merging a design or a replay gives the whole answer, and leaves the searching to the shards") {
  const auto queue = rackcast::Source::from_text(R"({"cluster": {"nodes": 1, "node": "dgx-h100"},
    "workload": {"kind": "queue", "jobs": [
      {"submit": 0, "gpus": 4, "duration": "1 h", "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64}},
      {"submit": 0, "gpus": 8, "duration": "1 h", "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64}}]}})");
  for (const std::string name : {"design", "run"}) {
    INFO(name);
    // A search for a plan polls between its candidates.
    std::atomic<int> polls = 0;
    const rackcast::Watcher counting{.cancelled = [&] { return ++polls < 0; }};
    const Commands commands(Workspace::in_memory(study_files), counting);
    const std::string whole = name == "run" ? commands.run(queue) : commands.design(study);
    const int unsharded_polls = polls;
    const auto shard = [&](const char* part) { return commands.shard(name, {name == "run" ? queue : study}, part); };
    const Workspace shards = Workspace::in_memory({{"shards/1.json", shard("1/2")}, {"shards/2.json", shard("2/2")}});
    polls = 0;
    CHECK(Commands(shards, counting).merge({"shards"}) == whole);
    CHECK(polls < unsharded_polls / 2);
  }
}

TEST_CASE("progress rises to its total") {
  for (const auto& entry : long_commands) {
    INFO(entry.first);
    std::vector<std::size_t> dones, totals;
    const auto note = [&](std::size_t done, std::size_t total) {
      dones.push_back(done);
      totals.push_back(total);
    };
    entry.second(Commands(Workspace::in_memory(study_files), {note}));
    REQUIRE(dones.size() >= 2);
    CHECK(std::ranges::is_sorted(dones));
    CHECK(dones.front() < dones.back());
    CHECK(std::ranges::count(totals, dones.back()) == std::ssize(totals));
    // Two variants at three sizes.
    if (entry.first.starts_with("sweep") || entry.first.starts_with("design")) CHECK(dones.back() == 6);
  }
}

TEST_CASE("a command that is cancelled halfway throws, and finishes nothing more") {
  for (const auto& entry : long_commands) {
    INFO(entry.first);
    int polls = 0;
    int last_poll = 1 << 30;
    bool went_on = false;
    const rackcast::Watcher watcher{[&](std::size_t /*done*/, std::size_t /*total*/) { went_on |= polls >= last_poll; },
                                    [&] { return ++polls >= last_poll; }};
    entry.second(Commands(Workspace::in_memory(study_files), watcher));
    // Three runs to validate are the least work here; a search polls between its candidates.
    REQUIRE(polls >= 3);
    last_poll = polls / 2 + 1;
    polls = 0;
    const Workspace memory = Workspace::in_memory(study_files);
    CHECK_THROWS_AS(entry.second(Commands(memory, watcher)), rackcast::CommandCancelled);
    CHECK_FALSE(went_on);
    CHECK_THROWS_AS(memory.read("fitted.json"), rackcast::ScenarioError);
    CHECK_THROWS_AS(memory.read("step.0.et"), rackcast::ScenarioError);
  }
}

TEST_CASE("a design over the built-in range is cancelled before it has a cluster") {
  const Commands commands({}, {.cancelled = [] { return true; }});
  CHECK_THROWS_AS(commands.design(rackcast::Source::from_file("budget")), rackcast::CommandCancelled);
}

TEST_CASE("a cancelled sweep resumes from its progress file") {
  const Workspace memory = Workspace::in_memory(study_files);
  const rackcast::SweepFlags saving{.progress_file = "saved.json"};
  std::atomic<std::size_t> finished = 0;
  const Commands stopping(
      memory, {[&](std::size_t done, std::size_t /*total*/) { finished = done; }, [&] { return finished >= 4; }});
  CHECK_THROWS_AS(stopping.sweep(study, {.threads = 1}, saving), rackcast::CommandCancelled);
  std::vector<std::size_t> dones;
  const Commands resuming(memory, {[&](std::size_t done, std::size_t /*total*/) { dones.push_back(done); }});
  CHECK(resuming.sweep(study, {}, saving) == Commands(memory).sweep(study));
  CHECK(dones == std::vector<std::size_t>{5, 6});
}

TEST_CASE("no command leaves the folder of its workspace") {
  const ProgramFolder inside, outside;
  const Commands commands(Workspace::within(inside.path()));
  const std::string away = outside.path() + "/";
  const std::string record = R"({"scenario": {"cluster": {"node": ")" + away + R"(study.json"}}, "measured": {}})";
  inside.put("leading.jsonl", record);
  const std::vector<std::function<void()>> attempts{
      [&] { commands.run(rackcast::Source::from_file(away + "study.json")); },
      [&] { commands.inspect(away + "runs.jsonl"); },
      [&] { commands.merge({away + "study.json"}); },
      [&] { commands.validate({{away + "runs.jsonl"}}); },
      [&] { commands.validate({{"leading.jsonl"}}); },
      [&] { commands.validate({{"runs.jsonl"}, away + "study.json"}); },
      [&] { commands.validate(runs, "", {.profile = away + "study.json"}); },
      [&] { commands.calibrate(runs, away + "fitted.json"); },
      [&] { commands.export_trace(study, away + "step"); },
      [&] { commands.init({.model = away + "study.json"}); }};
  for (const auto& attempt : attempts) {
    INFO((&attempt - attempts.data()));
    CHECK_THROWS_WITH_AS(attempt(), doctest::Contains("outside the folder"), rackcast::ScenarioError);
  }
}

TEST_CASE("a flag that the program would refuse is refused") {
  const Commands commands(Workspace::in_memory(study_files));
  using doctest::Contains;
  using rackcast::ScenarioError;
  CHECK_THROWS_WITH_AS(commands.plan(study, {}, 0), Contains("--top"), ScenarioError);
  CHECK_THROWS_WITH_AS(commands.validate(runs, "family"), Contains("families"), ScenarioError);
  CHECK_THROWS_WITH_AS(commands.init({.gpus = -8}), Contains("--gpus"), ScenarioError);
  CHECK_THROWS_WITH_AS(commands.sweep(study, {}, {"3/2"}), Contains("--shard"), ScenarioError);
  CHECK_THROWS_WITH_AS(Commands::catalog("h100-smx"), Contains("h100-sxm"), ScenarioError);
}

}  // namespace
