#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/schema.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

const TrainingWorkload& training_of(const Scenario& scenario) { return std::get<TrainingWorkload>(scenario.workload); }

void check_reads_back(const Scenario& scenario) {
  const Json resolved = scenario_json(scenario);
  CHECK(scenario_json(read_scenario(parse_json(resolved.dump(), ""), "elsewhere/copy.json")).dump() == resolved.dump());
}

}  // namespace

TEST_CASE("a node takes its GPU's usual board, links and NICs") {
  const Node eight = small_with({}).cluster.node;
  CHECK(eight.scale_up.kind == ScaleUpKind::nvswitch);
  CHECK(eight.scale_up.in_switch_reduction);
  CHECK(eight.scale_up.rate.value == 450e9);
  CHECK(eight.nics == 8);
  CHECK(eight.nic_rate.value == 50e9);

  const Node four = small_with({"cluster.node.gpus=4"}).cluster.node;
  CHECK(four.scale_up.kind == ScaleUpKind::mesh);
  CHECK_FALSE(four.scale_up.in_switch_reduction);
  CHECK(four.scale_up.domain == 4);
  CHECK(four.nics == 4);

  const Cluster ampere = small_with({"cluster.node.gpu=A100_SXM_80GB"}).cluster;
  CHECK_FALSE(ampere.node.scale_up.in_switch_reduction);
  CHECK(ampere.fabric.switch_ports == 40);  // InfiniBand at 200 Gb/s
  CHECK(small_with({"cluster.node.gpu=v100-sxm-32gb"}).cluster.node.scale_up.kind == ScaleUpKind::cube_mesh);
  CHECK(small_with({"cluster.node.gpu=l40s"}).cluster.node.scale_up.rate.value == 32e9);
  CHECK(small_with({"cluster.node=gb200-nvl72"}).cluster.node.scale_up.domain == 72);
  CHECK(small_with({"cluster.node.pcie_generation=4"}).cluster.node.gpu.pcie_rate.value == 32e9);
}

TEST_CASE("a base is overridden key by key") {
  const Gpu gpu = small_with({R"(cluster.node.gpu={"base": "H100", "power": "500 W"})"}).cluster.node.gpu;
  CHECK(gpu.name == "h100-sxm");
  CHECK(gpu.power.value == 500);
  CHECK(gpu.rated_power.value == 700);
  CHECK(gpu.bf16.value == 989e12);
  const Scenario dense = small_with({R"(workload.model={"base": "mixtral-8x7b", "experts": null})"});
  CHECK_FALSE(training_of(dense).job.model.experts);
}

TEST_CASE("files beside the scenario stand for objects, and the resolved scenario needs none of them") {
  const Scenario scenario = small_with({"cluster.node=small-node.json", "workload.model=tiny-config.json",
                                        "cluster.fabric.topology=topology.conf", "cluster.nodes=null",
                                        "cluster.profile=profile-version-1.json", "workload.model.layers=6"});
  CHECK(scenario.cluster.node.nics == 2);
  CHECK(scenario.cluster.nodes == 5);
  CHECK(scenario.cluster.fabric.custom.links.size() == 2);
  CHECK(training_of(scenario).job.model.kv_heads == 2);
  CHECK(training_of(scenario).job.model.layers == 6);
  CHECK(profile_of(scenario)->values.at("gpu.hopper.sustained_share") == 0.6);
  check_reads_back(scenario);
  check_refused({"cluster.node=circle.json"}, {"circle"});
  check_refused({"workload.model=absent/config.json"}, {"workload.model", "no such file"});
}

TEST_CASE("variants are merged before defaults are filled in") {
  const std::vector<Scenario> variants = small_file(R"("cost": {"years": 3}, "variants": {
    "z RoCE": {"cluster": {"fabric": {"technology": "RoCE"}}},
    "capped": {"cluster": {"node": {"gpu": {"power": "400 W"}}}},
    "named": {"cluster": {"node": "dgx-a100"}},
    "by GPUs": {"cluster": {"gpus": 32, "node": {"gpus": 4}}},
    "collective": {"workload": {"kind": "collective"}},
    "rented": {"cost": {"kind": "rented"}},
    "searched": {"workload": {"plan": null}}})")
                                             .variants();
  CHECK(variants[0].name == "z RoCE");
  CHECK(variants[0].cluster.fabric.routing == Routing::ecmp);
  CHECK(variants[1].cluster.fabric.routing == Routing::adaptive);
  CHECK(variants[1].cluster.node.gpu.power.value == 400);
  CHECK(variants[1].cluster.node.gpu.multiprocessors == 132);
  CHECK(variants[2].cluster.node.gpu.name == "a100-sxm-80gb");
  CHECK(variants[3].cluster.nodes == 8);
  CHECK(std::get<CollectiveJob>(variants[4].workload).sizes.size() == 21);  // 2^10 to 2^30
  CHECK(variants[4].economics.cost.ownership.years == 3);
  CHECK(variants[5].economics.cost.ownership.years == 4);
  CHECK(training_of(variants[6]).plan.needs_search());
  for (const Scenario& variant : variants) check_reads_back(variant);
}

TEST_CASE("the command line wins over every variant and over the sweep") {
  const ScenarioFile file = ScenarioFile::parse(
      small_text(R"("variants": {"a": {"cluster": {"nodes": 4}}}, "sweep": {"cluster.nodes": [1], "seed": [1]})"),
      file_name, {{"cluster.nodes=8", "sweep.seed=[3,4]", "design.budget_usd=2M"}, 9});
  CHECK(file.name() == "test");
  CHECK(file.variant(0).cluster.nodes == 8);
  CHECK(file.variant(0).seed == 9);
  REQUIRE(file.sweep().size() == 1);
  CHECK(file.sweep()[0].values == std::vector<std::string>{"3", "4"});
  CHECK(file.design().budget_usd == 2e6);
}

TEST_CASE("no setting wipes out one inside it") {
  const ScenarioFile file = small_file(R"("sweep": {"cluster.fabric.oversubscription": [4]})", {"cluster.fabric=roce"});
  const Fabric fabric = file.variant(0, {{"cluster.fabric.oversubscription", "4"}}).cluster.fabric;
  CHECK(fabric.technology.name == "roce");
  CHECK(fabric.oversubscription == std::vector<double>{4});

  const Scenario owned = small_file(R"("cost": {"kind": "rented"})", {"cost.years=3", "cost.kind=owned"}).base();
  CHECK(owned.economics.cost.ownership.years == 3);
  CHECK(small_with({"cluster.nodes=3", "cluster.nodes=4"}).cluster.nodes == 4);
  CHECK(small_file(R"("sweep": {"cluster.nodes": [1, 2]})", {"cluster.gpus=64"}).sweep().empty());
}

TEST_CASE("prices patched onto a sheet override its rows, and keep the others") {
  const ScenarioFile file = small_file(R"("cost": {"prices": "quotes.csv"},
    "variants": {"haggled": {"cost": {"prices": {"rack-air": 3000, "fibre-cable": 50}}}})");
  CHECK(file.base().economics.cost.quotes == Quotes{{"rack-air", 4000}, {"server-8x-h100-sxm", 240'000}});
  CHECK(file.variant(0).economics.cost.quotes ==
        Quotes{{"fibre-cable", 50}, {"rack-air", 3000}, {"server-8x-h100-sxm", 240'000}});
  check_reads_back(file.variant(0));
}

TEST_CASE("software may start from a file") {
  const Scenario scenario = small_with({R"(workload.software={"base": "eager.json", "flash_attention": false})"});
  CHECK(training_of(scenario).job.software.base == "pytorch");
  CHECK_FALSE(training_of(scenario).job.software.compiled);
  CHECK_FALSE(training_of(scenario).job.software.flash_attention);
}

TEST_CASE("a plan's keys are left out, stated or searched") {
  const PlanRequest partly = training_of(small_with({"workload.plan.tensor=AUTO"})).plan;
  CHECK(partly.tensor.kind == Choice<int>::searched);
  CHECK(partly.micro_batch.kind == Choice<int>::stated);
  CHECK(partly.pipeline.kind == Choice<int>::usual);
  const PlanRequest held = training_of(small_with({R"(workload.plan={"base": "auto", "tensor": 4})"})).plan;
  CHECK(held.tensor.value == 4);
  CHECK(held.tensor.kind == Choice<int>::stated);
  CHECK(held.pipeline.kind == Choice<int>::searched);
  CHECK_FALSE(training_of(small_with({"workload.plan=auto", "workload.plan.tensor=4"})).plan.needs_search());
}

TEST_CASE("sizes and lengths are derived where they can be") {
  const Scenario ranged = small_with({R"(workload={"kind": "collective", "sizes": {"to": "16 KiB", "factor": 4}})"});
  CHECK(std::get<CollectiveJob>(ranged.workload).sizes == std::vector<Bytes>{{1024}, {4096}, {16384}});
  CHECK(std::get<CollectiveJob>(ranged.workload).gpus == 16);
  // (224 / 16)^2 patches
  CHECK(training_of(small_with({"workload.model=vit-b-16", "workload.sequence_length=null"})).job.sequence_length ==
        196);
  CHECK(training_of(small_with({"workload.global_batch=1,536"})).job.global_batch == 1536);
  CHECK(training_of(small_with({"workload.software=PyTorch", "workload.software.compiled=no"})).job.software.base ==
        "pytorch");
  CHECK(small_file(R"("sweep": {"cluster.nodes": {"from": 2, "to": 9, "factor": 2}})").sweep()[0].values ==
        std::vector<std::string>{"2", "4", "8"});
}

TEST_CASE("a mistake is refused with its key, its value and the remedy") {
  check_refused({"cluster.node.nic_rate=400"}, {"cluster.node.nic_rate = 400", "400 Gb/s", "--set"});
  check_refused({"cluster.node.gpu=h100-smx"}, {"cluster.node.gpu", "h100-smx", "\"h100-sxm\""});
  check_refused({"cluster.nodes=-2"}, {"cluster.nodes = -2", "from 1"});
  check_refused({"cluster.nodes=2.5"}, {"whole number"});
  check_refused({"cluster.nodes=1e9"}, {"2097152"});
  check_refused({"cluster.nodes=2000000"}, {"cluster.nodes", "262144 nodes"});
  check_refused({"cluster.gpus=20"}, {"cluster.gpus", "16 or 24"});
  check_refused({"cluster.fabric.oversubscriptoin=2"}, {"cluster.fabric.oversubscriptoin", "\"oversubscription\""});
  check_refused({"cluster.nic_rate=400Gbps"}, {"move it to cluster.node.nic_rate"});
  check_refused({"workload.sequence_length=null", "workload.sequence_lenght=8"}, {"lenght", "\"sequence_length\""});
  check_refused({"workload.global_batch=null"}, {"workload.global_batch", "missing"});
  check_refused({"workload.sequence_length=8k"}, {"8000 or 8192"});
  check_refused({"workload.sizes=[1024]"}, {"only with kind: collective"});
  check_refused({"workload.gpus=17"}, {"at most 16"});
  check_refused({"workload.plan.tensor=all"}, {"workload.plan.tensor", "\"auto\""});
  check_refused({"cluster.node.scale_up.domain=12"}, {"multiple or a divisor of 8"});
  check_refused({"cluster.storage=nas"}, {"cluster.storage", "move it to the top level"});
  check_refused({"workload.gpu=h100"}, {"workload.gpu", "use \"gpus\""});
  check_refused({"cluster.node.scale_up=switch"}, {R"(write {"kind": "switch"})"});
  check_refused({"workload.model=meta-llama/Llama-3.1-8B"}, {"use \"llama-3.1-8b\""});
  check_refused({"version=2"}, {"later Rackcast"});
  check_refused({"cluster=[1]"}, {"cluster", "object"});
  check_refused({"cluster.nodes"}, {"--set", "key=value"});
  check_refused({R"(cluster.profile={"parameters": {"gpu.hopper.sustained_share": 7}})"}, {"bounds"});
  check_refused({R"(cluster.profile={"parameters": {"gpu.hopper.sustaned_share": 1}})"},
                {"gpu.hopper.sustained_share"});
}

TEST_CASE("a refusal gives the line and column of the key, in the variant that wrote it") {
  check_says(refusal_of([] { small_file(R"(  "sed": 1)").base(); }), {"test.json:4:3: sed", "\"seed\""});
  check_says(refusal_of([] { small_file("\"variants\": {\"b\": {\"cluster\": {\n\"nodes\": 0}}}").variants(); }),
             {"test.json:5:1, variant \"b\": cluster.nodes = 0"});
  check_says(refusal_of([] { small_file(R"("sweep": {"seed": {"from": 1, "to": 1e9}})"); }), {"100000 points"});
}

TEST_CASE("every measured training run and collective reads, and reads back") {
  for (const char* path : {"calibrate/measurements/training.jsonl", "calibrate/measurements/collectives.jsonl"}) {
    const std::string text = read_text(path, mebibytes(16));
    int records = 0;
    for (std::string_view rest = text; !rest.empty(); ++records) {
      check_reads_back(read_scenario(parse_json(scan::take_until(rest, '\n'), path).at("scenario"), path));
    }
    CHECK(records > 60);
  }
}

TEST_CASE("files of version 1 still open") {
  const ScenarioFile file = ScenarioFile::load("tests/fixtures/scenarios/version-1.json");
  CHECK(file.variant_names() == std::vector<std::string>{"InfiniBand", "RoCE", "Rented"});
  CHECK(file.variants()[1].cluster.fabric.oversubscription == std::vector<double>{2});
  CHECK(file.design().power->value == 1e6);
  const Profile profile = load_profile("tests/fixtures/scenarios/profile-version-1.json");
  CHECK(profile.errors.at(0).log_error == -0.04);
  CHECK(read_profile(profile_json(profile), "").values == profile.values);
}

TEST_CASE("the shipped profile is its file's, and keeps to the parameters' bounds") {
  CHECK(profile_json(*shipped_profile()) == profile_json(load_profile("scenarios/catalog/profile.json")));
}

TEST_CASE("the schema describes the keys that the reader takes") {
  const Json schema = parse_json(scenario_schema(), "schema");
  const Json& cluster = schema.at(Json::json_pointer("/properties/cluster/anyOf/0"));
  CHECK(cluster.at("additionalProperties") == false);
  CHECK(cluster.at(Json::json_pointer("/properties/nodes/anyOf/0/maximum")) == most_gpus);
  const Json& fabric = cluster.at(Json::json_pointer("/properties/fabric/anyOf/0/properties"));
  CHECK(fabric.at(Json::json_pointer("/routing/anyOf/0/enum/2")) == "static");
  const Json resolved = scenario_json(small_with({}));
  for (const auto& member : resolved.at("cluster").at("fabric").items()) CHECK(fabric.contains(member.key()));
}

TEST_CASE("the reference page is current") {
  const std::string path = "docs/scenario-reference.md";
  const bool current = read_text(path, mebibytes(1)) == scenario_reference();
  CHECK_MESSAGE(current, "run: rackcast reference > ", path);
}

}  // namespace rackcast::scenario_tests
