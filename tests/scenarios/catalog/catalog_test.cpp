#include "scenarios/catalog/catalog.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "tests/reading.hpp"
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
  CHECK(list_catalog("technologies").size() == 8);
  CHECK(catalog_json(list_catalog("gpt3-175b")).at("entries").at(0).at("keys").at("layers") == 96);
  check_says(refusal_of([] { list_catalog("lama-2-7b"); }), {"\"llama-2-7b\""});
}

TEST_CASE("GPT-3 175B has the parameters of its shape") {
  // 96 layers of 12 h^2 and two norms, one tied table and a final norm, with h = 12,288.
  const double hidden = 12288;
  CHECK(total_parameters(catalog_model("gpt3-175b")) == 96 * (12 * hidden * hidden + 2 * hidden) + 51201 * hidden);
}

TEST_CASE("Llama 3.1 8B and Mixtral 8x7B have the parameters of their shapes") {
  // Both have 32 layers with q and o of 4,096^2, k and v of 4,096 x 1,024 and two norms, and a final norm.
  const double attention = 2.0 * 4096 * 4096 + 2.0 * 4096 * 1024 + 2 * 4096;
  const double feed_forward = 3.0 * 4096 * 14'336;
  const Transformer llama = catalog_model("llama-3.1-8b");
  CHECK(total_parameters(llama) == 32 * (attention + feed_forward) + (2.0 * 128'256 + 1) * 4096);
  CHECK(kv_values_per_token(llama) == 32 * 2 * 1024);

  // A token visits two of eight experts, which a router of 8 x 4,096 chooses.
  const Transformer mixtral = catalog_model("mixtral-8x7b");
  const double but_experts = 32 * (attention + 8 * 4096) + (2.0 * 32'000 + 1) * 4096;
  CHECK(total_parameters(mixtral) == but_experts + 32 * 8 * feed_forward);
  CHECK(active_parameters(mixtral) == but_experts + 32 * 2 * feed_forward);
}

SAMPLE_CASE("the catalog's models have their published sizes") {
  const std::string path = reading::samples("models") + "expected.json";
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
