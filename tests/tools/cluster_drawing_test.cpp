#include "tools/report/views/cluster_drawing.hpp"

#include <fmt/core.h>

#include "scenarios/study/evaluate.hpp"
#include "tests/reading.hpp"
#include "tools/report/render.hpp"

using namespace rackcast;

namespace {

Result drawn_job(const std::string& cluster, const std::string& more = "") {
  const std::string text = fmt::format(
      R"({{"workload": {{"model": "gpt2", "sequence_length": 1024, "global_batch": 1024, "plan": {{"tensor": 1}} {}}},
           "cluster": {{"node": "dgx-h100", {}}}}})",
      more, cluster);
  return evaluate(ScenarioFile::parse(text, "drawn.json").base());
}

}  // namespace

TEST_CASE("the drawing follows the wiring") {
  // 32 nodes of 8 NICs fill 8 leaves of 32. On rails each rack reaches all 8; otherwise 4 nodes share one leaf.
  const ClusterChart rails = cluster_chart(drawn_job(R"("nodes": 32, "fabric": {"rail_optimized": true})"), "");
  const ClusterChart plain = cluster_chart(drawn_job(R"("nodes": 32, "fabric": {"rail_optimized": false})"), "");
  REQUIRE(rails.levels.size() == 2);
  CHECK(rails.levels[0].count == 8);
  CHECK(rails.levels[0].below.cables.size() == 8 * rails.racks.size());
  CHECK(plain.levels[0].below.cables.size() < 2 * plain.racks.size() + 1);
  // 256 uplinks fill 4 spines of 64 ports, and each leaf reaches each.
  CHECK(rails.levels[1].count == 4);
  CHECK(rails.levels[1].below.cables.size() == 8 * 4);
}

TEST_CASE("GPUs that the job leaves idle are drawn idle, and one node has no switches") {
  const ClusterChart chart = cluster_chart(drawn_job(R"("nodes": 1)", R"(, "gpus": 2)"), "");
  REQUIRE(chart.racks.size() == 1);
  CHECK(chart.racks[0].gpus_per_node == 8);
  CHECK(chart.racks[0].used_gpus == 2);
  CHECK(chart.levels.empty());
}

TEST_CASE("every topology is drawn with cables that end on its boxes") {
  for (const char* topology : {"fat-tree", "rail-only", "dragonfly", "dragonfly+"}) {
    CAPTURE(topology);
    const ClusterChart chart = cluster_chart(
        drawn_job(fmt::format(R"("nodes": 128, "fabric": {{"topology": "{}", "switch_ports": 32}})", topology)), "");
    REQUIRE(chart.levels.size() >= 2);
    int below = static_cast<int>(chart.racks.size());
    for (const ClusterChart::Level& level : chart.levels) {
      CHECK(!level.below.cables.empty());
      CHECK(level.drawn <= level.count);
      for (const auto& cable : level.below.cables) CHECK((cable.first < below && cable.second < level.drawn));
      below = level.drawn;
    }
  }
}

TEST_CASE("a tier takes its load's colour, and the busiest is named") {
  Document document;
  document.add(ClusterChart{
      .racks = {{1, 8, 8}}, .computing = 0.3, .levels = {{"leaf switch", 1, 1, {"node-leaf", "", 0.85, 1, {{0, 0}}}}}});
  const std::string html = render_html(document);
  CHECK_MENTIONS(html, R"(class="cables load5")");
  CHECK_MENTIONS(html, R"(class="processor load2")");
  CHECK_MENTIONS(html, R"(<b>node-leaf</b><span class="busiest">)");
}
