#include "scenarios/io/file_store.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/import/chakra.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/trace/traces.hpp"

namespace rackcast {
namespace {

constexpr const char* outside_words = "outside the folder";

// A scenario whose variants between them use every key that names a file, and those files.
std::map<std::string, std::string> offer_with_files() {
  RankTrace rank;
  rank.nodes = {trace_tests::kernel(0, milliseconds(5))};
  return {{"offer.json", R"({
    "cluster": {"node": "parts/node.json", "fabric": {"topology": "topology.conf"}, "profile": "profile.json"},
    "cost": {"prices": "quotes.csv"},
    "variants": {
      "serving": {"workload": {"kind": "serving", "model": "tiny", "plan": {"tensor": 1},
                               "load": {"kind": "arrivals", "arrivals": "arrivals.csv"}}},
      "trace": {"workload": {"kind": "trace", "chakra": "traces/step", "groups": "groups.json", "gpus": 2}}}})"},
          {"parts/node.json", R"({"base": "usual.json", "nics": 2})"},
          {"parts/usual.json", R"({"gpu": "h100-sxm"})"},
          {"topology.conf", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\nSwitchName=top Switches=a,b\n"},
          {"profile.json", R"({"errors": [{"workload": "training", "log_error": 0.25}]})"},
          {"quotes.csv", "item,unit_usd\nrack-air,4321\n"},
          {"tiny/config.json", R"({"model_type": "llama", "hidden_size": 512, "intermediate_size": 1536,
                                   "num_hidden_layers": 4, "num_attention_heads": 8, "vocab_size": 1000})"},
          {"arrivals.csv", "arrival_s,input_tokens,output_tokens\n0,100,10\n2,50,7\n"},
          {"groups.json", R"({"7": [0, 1]})"},
          {"traces/step.0.et", write_chakra(rank, 0)}};
}

void check_offer_is_whole(const SharedFiles& files) {
  const ScenarioFile file = ScenarioFile::load("offer.json", {.files = files});
  const Scenario serving = file.variant(0);
  CHECK(serving.cluster.node.nics == 2);
  CHECK(serving.cluster.nodes == 3);
  CHECK(serving.own_profile->errors.at(0).log_error == 0.25);
  CHECK(serving.economics.cost.quotes.size() == 1);
  const ServingJob& job = std::get<ServingWorkload>(serving.workload).job;
  CHECK(job.model.hidden == 512);
  CHECK(job.load.arrivals.at(1).output_tokens == 7);

  // A trace is read only when it is replayed, and a resolved scenario still names it.
  const Scenario trace = read_scenario(scenario_json(file.variant(1)), "elsewhere/copy.json", files);
  CHECK(std::get<TraceWorkload>(trace.workload).replay.groups.at("7").size() == 2);
  CHECK(evaluate(trace).summary.time.value == reading::near(0.005));
}

// The offer's files twice on disk: inside the folder that may be read, and beside it.
struct FencedOffer {
  trace_tests::ScratchFolder scratch;
  SharedFiles files;

  FencedOffer() {
    for (const auto& [path, content] : offer_with_files()) {
      for (const char* side : {"in/", "in-other/"}) {
        const std::filesystem::path whole = scratch.path(side + path);
        std::filesystem::create_directories(whole.parent_path());
        system_files()->write(whole, content);
      }
    }
    link("away", "../in-other");
    link("home", ".");
    files = folder_files(scratch.path("in"));
  }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::remove(scratch.path("in/" + name));
    std::filesystem::create_symlink(target, scratch.path("in/" + name));
  }

  void evaluate_with(std::size_t variant, const std::vector<std::string>& sets) const {
    evaluate(ScenarioFile::load("offer.json", {.sets = sets, .files = files}).variant(variant));
  }
};

struct FileKey {
  std::size_t variant;
  std::string key, path;
};

const std::vector<FileKey> file_keys{{0, "workload.model", "tiny"},
                                     {0, "cost.prices", "quotes.csv"},
                                     {0, "cluster.fabric.topology", "topology.conf"},
                                     {0, "workload.load.arrivals", "arrivals.csv"},
                                     {0, "cluster.profile", "profile.json"},
                                     {0, "cluster.node", "parts/node.json"},
                                     {1, "workload.chakra", "traces/step"},
                                     {1, "workload.groups", "groups.json"}};

TEST_CASE("a scenario and every file that it names load from memory") {
  check_offer_is_whole(memory_files(offer_with_files()));
  // The tests run where this file is on disk.
  CHECK_REFUSED(memory_files()->read_text("README.md", mebibytes(1)), "no such file");
}

TEST_CASE("a confined scenario reads its own folder, and no key leads out of it") {
  const FencedOffer offer;
  check_offer_is_whole(offer.files);
  for (const FileKey& each : file_keys) {
    INFO(each.key);
    for (const std::string& way : {std::string("home/"), std::string("../in/"), offer.scratch.path("in/")}) {
      CHECK_NOTHROW(offer.evaluate_with(each.variant, {each.key + "=" + way + each.path}));
    }
    for (const std::string& way : {std::string("../in-other/"), std::string("away/"), std::string("absent/../away/"),
                                   offer.scratch.path("in-other/")}) {
      INFO(way);
      const std::string said =
          reading::refusal([&] { offer.evaluate_with(each.variant, {each.key + "=" + way + each.path}); });
      CHECK_MENTIONS(said, outside_words);
      CHECK_MENTIONS(said, each.key);
    }
  }
  CHECK_REFUSED(ScenarioFile::load("away/offer.json", {.files = offer.files}), outside_words);
  CHECK_REFUSED(ScenarioFile::load("offer.json", {.profile = "away/profile.json", .files = offer.files}),
                outside_words);
}

TEST_CASE("a file that a confined scenario reaches at second hand may not be a link to outside") {
  for (const std::string path : {"tiny/config.json", "parts/usual.json"}) {
    const FencedOffer offer;
    offer.link(path, "../../in-other/" + path);
    CHECK_REFUSED(offer.evaluate_with(0, {}), outside_words);
  }
  const FencedOffer offer;
  offer.link("traces/step.1.et", "../../in-other/traces/step.0.et");
  CHECK_REFUSED(offer.evaluate_with(1, {}), outside_words);
}

TEST_CASE("a confined store writes only inside, and opens only plain files") {
  const FencedOffer offer;
  offer.link("dangling", "../in-other/new.txt");
  for (const char* path : {"dangling", "away/new.txt", "../in-other/new.txt", "absent/../away/new.txt"}) {
    CHECK_REFUSED(offer.files->write(path, "x"), outside_words);
  }
  CHECK_FALSE(system_files()->exists(offer.scratch.path("in-other/new.txt")));
  offer.files->remove("away/quotes.csv");
  CHECK(system_files()->exists(offer.scratch.path("in-other/quotes.csv")));
  CHECK(offer.files->names_in("away").empty());

  offer.files->write("-", "a name like any other");
  CHECK(system_files()->read_bytes(offer.scratch.path("in/-"), kibibytes(1)) == "a name like any other");
  REQUIRE(::mkfifo(offer.scratch.path("in/pipe").c_str(), 0600) == 0);
  CHECK_REFUSED(offer.files->read_bytes("pipe", kibibytes(1)), "pipe or a device");
  CHECK_REFUSED(folder_files(offer.scratch.path("absent")), "no such folder");
}

TEST_CASE("files in memory are unpacked and limited as those on disk are") {
  // What `echo hi | gzip -n` prints.
  const std::string member("\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xc8\xe4\x02\0\x7a\x7a\x6f\xed\x03\0\0\0", 23);
  const SharedFiles files = memory_files({{"logs/two.gz", member + member}, {"logs/cut.gz", member.substr(0, 16)}});
  CHECK(files->read_text("./logs/../logs/two.gz", kibibytes(1)) == "hi\nhi\n");
  CHECK_REFUSED(files->read_text("logs/cut.gz", kibibytes(1)), "cut short");
  CHECK_REFUSED(files->read_text("logs/two.gz", Bytes{10}), "larger than the limit");
  CHECK_REFUSED(files->read_text("logs", kibibytes(1)), "directory");
  CHECK(files->names_in("") == std::vector<std::string>{"logs"});
  files->remove("logs/cut.gz");
  CHECK(files->names_in("logs") == std::vector<std::string>{"two.gz"});
}

}  // namespace
}  // namespace rackcast
