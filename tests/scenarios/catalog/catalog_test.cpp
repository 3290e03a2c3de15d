#include "scenarios/catalog/catalog.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/io/paths.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

Transformer catalog_model(const std::string& name) {
  return std::get<TrainingWorkload>(small_with({"workload.model=" + name}).workload).job.model;
}

}  // namespace

TEST_CASE("every catalog entry has a source, and can stand in a scenario") {
  for (const auto& [section, key] :
       {std::pair("gpus", "cluster.node.gpu="), std::pair("nodes", "cluster.node="),
        std::pair("fabrics", "cluster.fabric="), std::pair("models", "workload.model="),
        std::pair("technologies", "cluster.fabric.technology="), std::pair("software", "workload.software=")}) {
    for (const CatalogEntry* entry : list_catalog(section)) {
      INFO(entry->name);
      CHECK_FALSE(entry->source.empty());
      CHECK_FALSE(entry->description.empty());
      const bool serves = entry->section == "software" && entry->keys->contains("max_batch");
      const std::string serving =
          R"(workload={"kind": "serving", "model": "gpt2", "input_tokens": 64, "output_tokens": 64})";
      CHECK_NOTHROW(small_with({serves ? serving : "seed=1", key + entry->name}));
      for (const std::string& estimate : entry->estimates) CHECK(entry->keys->contains(estimate));
    }
  }
}

TEST_CASE("the catalog is looked up by name, alias or section") {
  CHECK(find_in_catalog("gpus", "H100")->name == "h100-sxm");
  CHECK(find_in_catalog("gpus", "h101") == nullptr);
  CHECK(list_catalog("technologies").size() == 6);
  CHECK(catalog_json(list_catalog("gpt3-175b")).at("entries").at(0).at("keys").at("layers") == 96);
  check_says(refusal_of([] { list_catalog("lama-2-7b"); }), {"\"llama-2-7b\""});
}

TEST_CASE("GPT-3 175B has the parameters of its shape") {
  // 96 layers of 12 h^2 and two norms, one tied table and a final norm, with h = 12,288.
  const double hidden = 12288;
  CHECK(total_parameters(catalog_model("gpt3-175b")) == 96 * (12 * hidden * hidden + 2 * hidden) + 51201 * hidden);
}

TEST_CASE("the catalog's models have their published sizes") {
  const std::string path = "../shared/samples/models/expected.json";
  if (!path_exists(path)) {
    MESSAGE("skipped: the sample models are absent");
    return;
  }
  const Json expected = parse_json(read_text(path, mebibytes(1)), path);
  for (const auto& item : expected.at("models").items()) {
    INFO(item.key());
    const Transformer model = catalog_model(item.key());
    CHECK(total_parameters(model) == doctest::Approx(item.value().at("total_params").get<double>()).epsilon(0.001));
    CHECK(active_parameters(model) == doctest::Approx(item.value().at("active_params").get<double>()).epsilon(0.001));
    CHECK(kv_values_per_token(model) == item.value().at("kv_values_per_token").get<double>());
  }
}

}  // namespace rackcast::scenario_tests
