#include "calibrate/fit/evidence.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/reading.hpp"

namespace rackcast {
namespace {

// The log is of a Megatron job on 8 GPUs, with 2 layers of width 512.
Evidence log_under(std::string_view workload) {
  const std::string text = fmt::format(
      R"({{"workload": {{"sequence_length": 8192, "global_batch": 1024, {}}},
           "cluster": {{"nodes": 128, "node": "dgx-h100"}}}})",
      workload);
  return gather_evidence({"tests/calibrate/fixtures/megatron.log"}, read_scenario(Json::parse(text)));
}

const TrainingJob& replayed_job(const Evidence& evidence) {
  return std::get<TrainingWorkload>(std::get<Scenario>(evidence.measurements.at(0).run).workload).job;
}

TEST_CASE("a log of another model than the scenario's is replayed with its own") {
  const Evidence evidence = log_under(R"("model": "llama-3.1-70b")");
  CHECK(replayed_job(evidence).model.layers == 2);
  CHECK(replayed_job(evidence).gpus == 8);
  CHECK(replayed_job(evidence).global_batch == 16);
  CHECK_MENTIONS(evidence.warnings.at(0), "instead of llama-3.1-70b");
}

TEST_CASE("the scenario knows the details of the same model, and is told where its trainer is another") {
  const Evidence evidence = log_under(
      R"("model": {"layers": 2, "hidden": 512, "heads": 8, "ffn_hidden": 1024, "vocab": 32000}, "software": "pytorch")");
  CHECK(replayed_job(evidence).model.ffn_hidden == 1024);
  REQUIRE(evidence.warnings.size() == 1);
  CHECK_MENTIONS(evidence.warnings.at(0), "check workload.software");
}

TEST_CASE("a curve from one node is not spread over smaller ones in silence") {
  // The kit ran four ranks on one node.
  const Scenario pairs =
      read_scenario(Json::parse(R"({"cluster": {"nodes": 8, "node": {"gpu": "h200-sxm", "gpus": 2}}})"));
  const Evidence evidence = gather_evidence({"tests/calibrate/readers/fixtures/kit.json"}, pairs);
  CHECK_MENTIONS(evidence.warnings.back(), "4 ranks to a node, but is replayed on 2 nodes");
}

TEST_CASE("the kit's warning of a spoilt launch is repeated, even where no timing is left") {
  const std::string start =
      R"({"format": "rackcast-measure", "version": 1, "complete": true, "warnings": ["rank 0 had only 1 CPU"],
          "gpus": [{"name": "NVIDIA H200"}])";
  const SharedFiles files = memory_files(
      {{"empty.json", start + "}"},
       {"timed.json", start + R"(, "kernels": [{"kernel": "add", "bytes_moved": 4e9, "seconds": 1e-3}]})"}});
  CHECK_MENTIONS(gather_evidence({"timed.json"}, std::nullopt, files).warnings.at(0), "only 1 CPU");
  CHECK_REFUSED(gather_evidence({"empty.json"}, std::nullopt, files), "only 1 CPU");
}

}  // namespace
}  // namespace rackcast
