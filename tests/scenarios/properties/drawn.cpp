#include "tests/scenarios/properties/drawn.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <string>

#include "scenarios/schema/scenario_file.hpp"

namespace rackcast::property_tests {
namespace {

Scenario read_document(const Json& document) { return ScenarioFile::parse(document.dump(), "drawn.json").base(); }

// Small leaves, so that a few nodes have spines between them.
Json draw_fabric(Random& random) {
  return {{"technology", one_of(random, {"infiniband", "roce", "roce", "ultra-ethernet", "efa"})},
          {"topology", one_of(random, {"fat-tree", "fat-tree", "dragonfly+"})},
          {"switch_ports", 32},
          {"nics_per_leaf", one_of(random, {4, 8})},
          {"oversubscription", one_of(random, {1, 2, 4})},
          {"rail_optimized", one_of(random, {true, false})},
          {"tenant_load", one_of(random, {0.0, 0.0, 0.4})}};
}

Json draw_cluster(Random& random, int nodes) {
  const int gpus = one_of(random, {2, 4, 8});
  const Json node{{"gpu", {{"base", one_of(random, {"h100-sxm", "a100-sxm-80gb", "b200", "mi300x"})}}},
                  {"gpus", gpus},
                  {"nics", one_of(random, {1, gpus / 2, gpus})},
                  {"nic_rate", one_of(random, {"50 Gb/s", "200 Gb/s", "400 Gb/s"})}};
  return {{"nodes", nodes},
          {"node", node},
          {"fabric", draw_fabric(random)},
          {"placement", one_of(random, {"packed", "scattered"})},
          {"stragglers",
           {{"slow_gpu_speed", one_of(random, {1.0, 1.0, 1.0, 0.6})},
            {"slow_link_speed", one_of(random, {1.0, 1.0, 1.0, 0.5})}}}};
}

Drawn draw_scenario(const WorkloadKind& kind, int seed, Random& random, const trace_tests::ScratchFolder& folder) {
  const int nodes = one_of(random, {2, 4, 8});
  Json document{{"seed", seed}, {"cluster", draw_cluster(random, nodes)}};
  DrawnJob job = draw_job(kind.name(), random, {read_document(document).cluster.node, nodes, &folder});
  document["workload"] = job.workload;
  // Bare flows run on queues, which refuse a dragonfly that pauses.
  if (kind.drives_nics()) document["cluster"]["fabric"]["topology"] = "fat-tree";
  if (kind.shares_a_fabric() && !kind.drives_nics() && random.below(4) == 0) {
    document["cluster"]["nodes"] = 2 * nodes;
    document["neighbours"][0]["workload"] = {{"kind", "collective"}, {"operation", "all_to_all"}, {"sizes", "64 MiB"}};
  }
  INFO(document.dump());
  Result result = evaluate_document(document);
  return {std::move(document), std::move(job), std::move(result)};
}

}  // namespace

Result evaluate_document(const Json& document, const EvaluateOptions& options) {
  return evaluate(read_document(document), options);
}

void for_each_drawn(int usual_seeds, const std::function<void(const Drawn&, Random&)>& check) {
  const char* asked = std::getenv("RACKCAST_SEEDS");
  const std::string seeds = asked != nullptr ? asked : fmt::format("1-{}", usual_seeds);
  const char* only = std::getenv("RACKCAST_KIND");
  REQUIRE((only == nullptr || find_workload_kind(only) != nullptr));
  for (const WorkloadKind* kind : workload_kinds()) {
    if (only != nullptr && kind->name() != only) continue;
    for (int seed = std::stoi(seeds); seed <= std::stoi(seeds.substr(seeds.find('-') + 1)); ++seed) {
      const trace_tests::ScratchFolder folder;
      Random random(mix(hash_text(kind->name()), seed));
      const Drawn drawn = draw_scenario(*kind, seed, random, folder);
      INFO(fmt::format("{} {}: {}", kind->name(), seed, drawn.document.dump()));
      check(drawn, random);
    }
  }
}

}  // namespace rackcast::property_tests
