#include "calibrate/readers/inspect.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "tests/reading.hpp"

using namespace rackcast;
using reading::near;

namespace {

const std::string reader_fixtures = "tests/calibrate/readers/fixtures/";

Json inspect_as_json(const std::string& text) { return inspection_json(inspect_text(text, "f")); }

}  // namespace

TEST_CASE("a profiler trace gives its step, kernels, collectives and products") {
  const auto trace = std::get<ProfilerTrace>(inspect(reader_fixtures + "trace.json").content);
  CHECK(trace.steps == 1);
  CHECK(trace.ranks == 8);
  CHECK(trace.step_time.value == near(1200e-6));
  // A product from 100 to 500 us, NCCL from 300 to 800, attention from 900 to 1,100.
  CHECK(trace.idle.value == near(100e-6));
  CHECK(trace.exposed_communication.value == near(300e-6));
  REQUIRE(trace.classes.size() == 3);
  CHECK(trace.classes[2].name == "attention");
  CHECK(trace.collectives.at(0).operation == "all_gather");
  CHECK(trace.collectives.at(0).size.value == 800 * 4);
  CHECK(trace.collectives.at(0).ranks == 8);
  CHECK(trace.products.at(0).timing.flops().value == 2 * 10 * 30 * 20);
  CHECK(trace.products.at(0).timing.time.value == near(400e-6));
  CHECK_REFUSED(inspect_text(R"({"traceEvents": []})", "f"), "no GPU kernels");
}

TEST_CASE("the kit's output is read even where it was interrupted") {
  const Inspection found = inspect(reader_fixtures + "kit.json");
  const auto& kit = std::get<KitOutput>(found.content);
  CHECK(kit.gpus.at(0).load.sustained_rate.value == 6e14);
  CHECK(kit.kernels.at(0).precision == Precision::fp8);
  CHECK(kit.collectives.at(0).run.points.at(0).bus_rate.value == near(150e9));  // 100 GB/s x 2 x 3/4
  CHECK_MENTIONS(found.warnings.at(0), "cut short");

  const std::string text = read_text(reader_fixtures + "kit.json", mebibytes(1));
  const std::string quick = scan::replace_all(text, "\"launch\"", R"("notes": ["This is a quick run."], "launch")");
  CHECK_MENTIONS(inspect_text(quick, "f").warnings.at(1), "too rough");
  const std::string spoilt =
      scan::replace_all(text, "\"launch\"", R"("warnings": ["rank 0 had only 1 CPU"], "launch")");
  CHECK(inspect_text(spoilt, "f").warnings.at(0) == "rank 0 had only 1 CPU");
  CHECK_REFUSED(inspect_text(scan::replace_all(text, "2e-6", "-1"), "f"), "f: kernels.0.seconds = -1");
  CHECK_REFUSED(inspect_text(scan::replace_all(text, "\"version\": 1", "\"version\": 2"), "f"), "version = 2");
  CHECK_REFUSED(inspect_text(text.substr(0, text.find("\"launch\"")), "f"), "cut short");
}

TEST_CASE("a file's kind follows from its content") {
  CHECK(inspect_as_json("// mine\n{\"cluster\": {}}").at("kind") == "scenario");
  CHECK(inspect_as_json("SwitchName=a Nodes=n[1-4]").at("nodes") == 4);
  const std::string record = "{\"scenario\": {}, \"measured\": {}}\n";
  CHECK(inspect_as_json(record).at("records") == 1);
  CHECK(inspect_as_json(record + record).at("records") == 2);
  CHECK_MENTIONS(inspect_as_json(record + "{\"scen").at("warnings").at(0), "line 2 is cut short");
  CHECK(inspection_json(inspect("calibrate/measurements/kernels.jsonl")).at("kernels") >= 174);
  CHECK_REFUSED(inspect_text(" \n", "f"), "empty");
  CHECK_REFUSED(inspect_text("Dear Sir,\n", "f"), "not a kind of file");
  CHECK_REFUSED(inspect_text(R"({"model_type": "llama",, })", "f"), "f:1:24");
  CHECK_REFUSED(inspect_text(std::string(1'000'000, '['), "f"), "nest deeper");
}

TEST_CASE("what a file cannot tell is null") {
  const Json run = inspect_as_json("1024 32 float none -1 34.73 0.03 0.03 N/A 30.00 0.03 0.03 N/A\n").at("runs").at(0);
  CHECK(run.at("operation").is_null());
  CHECK(run.at("nodes").is_null());
  CHECK(run.at("points").at(0).at("time_s").dump() == "3.473e-05");
}

TEST_CASE("a model config gives a scenario's keys and its counts") {
  const Json model = inspect_as_json(R"({"model_type": "llama", "num_hidden_layers": 8, "hidden_size": 64,
      "num_attention_heads": 4, "intermediate_size": 128, "vocab_size": 100})")
                         .at("model");
  CHECK(model.at("ffn_hidden") == 128);
  CHECK(model.at("kv_bytes_per_token") == 8 * 2 * 64 * 2);  // layers x key and value x width x bf16
}

TEST_CASE("a topology's node is one that a scenario accepts") {
  const Json found = inspect_as_json("GPU0 GPU1 NIC0 NIC1 CPU Affinity\nGPU0 X NV12 PIX SYS\nGPU1 NV12 X SYS SYS\n");
  CHECK(found.at("nics") == 2);
  CHECK(found.at("scale_up").at("kind") == "pairs");
  Node node;
  read_keys(found.at("node"), "node", ".", [&](Keys& keys) { declare_node(keys, node); });
  CHECK(node.gpus == 2);
  CHECK(node.nics == 1);
  CHECK(node.scale_up.kind == ScaleUpKind::pairs);
}
