#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/chakra.hpp"
#include "scenarios/study/export.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/trace/traces.hpp"

namespace rackcast::trace_tests {
namespace {

using reading::near;
using Collective = TraceCollective;
using Kind = TraceNodeKind;

Trace alike_ranks(int ranks, const std::vector<TraceNode>& nodes) { return Trace(ranks, RankTrace{.nodes = nodes}); }

TEST_CASE("a traced all-reduce takes the time of the collective workload") {
  constexpr std::string_view roce = R"({"nodes": 8, "node": {"gpu": "h100-sxm"}, "placement": "scattered",
      "fabric": {"technology": "roce", "switch_ports": 16, "nics_per_leaf": 4, "oversubscription": 2}})";
  for (const auto& [cluster, ranks] : {std::pair{one_node, 8}, {two_nodes, 16}, {roce, 64}}) {
    for (const Bytes size : {Bytes{4}, mebibytes(1), gibibytes(5)}) {
      CAPTURE(ranks);
      CAPTURE(size.value);
      CHECK(replayed(alike_ranks(ranks, {call(0, Collective::all_reduce, size)}), cluster).step_time.value ==
            near(collective_seconds("all_reduce", size, ranks, cluster), 0.1));
    }
  }
}

TEST_CASE("a traced all-reduce meets a neighbour, and is one, as the collective workload is") {
  const ScratchFolder folder;
  save_chakra(alike_ranks(16, {call(0, Collective::all_reduce, gibibytes(1))}), folder.path("step"));
  const std::string traced = fmt::format(R"({{"kind": "trace", "chakra": "{}"}})", folder.path("step"));
  const std::string stated = R"({"kind": "collective", "sizes": "1 GiB"})";
  const auto beside = [](const std::string& job, const std::string& neighbour) {
    return evaluate(scenario_of(fmt::format(R"({}, "neighbours": [{{"workload": {}}}])", job, neighbour),
                                R"({"nodes": 32, "node": {"gpu": "h100-sxm", "gpus": 1}, "placement": "scattered",
                                    "fabric": {"nics_per_leaf": 8, "oversubscription": 8}})"));
  };
  const Result reference = beside(stated, stated);
  REQUIRE(reference.summary.time > reference.sharing.value().alone * 1.2);
  CHECK(beside(traced, stated).summary.time.value == near(reference.summary.time.value, 0.01));
  CHECK(beside(stated, traced).summary.time.value == near(reference.summary.time.value, 0.01));
}

TEST_CASE("communication hides behind compute unless it depends on it") {
  const double reduce = collective_seconds("all_reduce", gibibytes(1), 8);
  REQUIRE(reduce < 0.05);
  const TraceNode work = kernel(0, milliseconds(50));
  const ReplayResult beside = replayed(alike_ranks(8, {work, call(1, Collective::all_reduce, gibibytes(1))}));
  CHECK(beside.step_time.value == near(0.05, 1e-6));
  CHECK(beside.breakdown.size() == 1);

  // One rank is 20 ms late, so a mean rank computes 2.5 ms more, and waits 17.5 ms.
  Trace trace = alike_ranks(8, {work, call(1, Collective::all_reduce, gibibytes(1), "", {0})});
  trace[5].nodes[0].duration = milliseconds(70);
  const ReplayResult after = replayed(trace);
  CHECK(after.step_time.value == near(0.07 + reduce, 1e-4));
  REQUIRE(after.breakdown.size() == 3);
  CHECK(after.breakdown[0].time.value == near(0.0525, 1e-6));
  CHECK(after.breakdown[1].name == "all_reduce");
  CHECK(after.breakdown[2].time.value == near(0.0175, 1e-6));
}

TEST_CASE("ranks 4 to 7 all-reduce, then all eight all-gather") {
  Trace trace = alike_ranks(8, {call(1, Collective::all_gather, mebibytes(32))});
  for (int rank = 4; rank < 8; ++rank) {
    trace[rank].nodes = {call(0, Collective::all_reduce, mebibytes(256), "1"),
                         call(1, Collective::all_gather, mebibytes(32), "", {0})};
  }
  // A node of an all-gather gives its shard, and the collective workload the whole buffer.
  const double both =
      collective_seconds("all_reduce", mebibytes(256), 4) + collective_seconds("all_gather", mebibytes(256), 8);
  CHECK(replayed(trace).step_time.value == near(both, 0.01));
  CHECK(replayed(trace, one_node, R"(, "groups": {"1": [4, 5, 6, 7]})").step_time.value == near(both, 0.01));
  CHECK_REFUSED(replayed(trace, one_node, R"(, "groups": {"1": [3, 4, 5, 6, 7]})"), "and rank 3 makes 0");
  CHECK_REFUSED(replayed(trace, one_node, R"(, "groups": {"1": [4, 5, 6]})"), "which that rank is not in");
}

TEST_CASE("a trace that cannot finish is refused by its nodes") {
  const Seconds time = milliseconds(1);
  const Bytes size = mebibytes(1);
  CHECK_REFUSED(replayed(alike_ranks(1, {kernel(1, time, {2}), kernel(2, time, {1})})),
                "cycle: node 2 of rank 0 waits for node 1 of rank 0, which waits for node 2 of rank 0");
  CHECK_REFUSED(replayed(alike_ranks(1, {kernel(1, time, {9})})), "node 1 of rank 0 depends on node 9");
  CHECK_REFUSED(replayed(alike_ranks(1, {kernel(1, time), kernel(1, time)})), "has the id of an earlier node");

  // Each rank sends only once it has received.
  const auto receive_then_send = [&](int peer) {
    return RankTrace{.nodes = {message(1, Kind::receive, peer, size), message(2, Kind::send, peer, size, {1})}};
  };
  const std::string deadlock = reading::refusal([&] { replayed({receive_then_send(1), receive_then_send(0)}); });
  for (const char* part : {"cycle", "node 2 of rank 0", "node 2 of rank 1", ".et", "offset "}) {
    CHECK_MENTIONS(deadlock, part);
  }

  const RankTrace idle{.nodes = {kernel(1, time)}};
  const Trace lone_send{{.nodes = {message(7, Kind::send, 1, size)}}, idle};
  CHECK_REFUSED(replayed(lone_send), "node 7 of rank 0 is unmatched");
  const Trace lone_receive{idle, {.nodes = {message(7, Kind::receive, 0, size)}}};
  CHECK_REFUSED(replayed(lone_receive), "node 7 of rank 1 is unmatched");
  const Trace crossed{{.nodes = {call(1, Collective::all_reduce, size)}},
                      {.nodes = {call(1, Collective::broadcast, size)}}};
  CHECK_REFUSED(replayed(crossed), "calls broadcast on all ranks, where node 1 of rank 0 calls all_reduce");
  CHECK_REFUSED(replayed(Trace(9, idle)), "the trace has 9 ranks, and the cluster 8 GPUs");
}

TEST_CASE("a send crosses nodes at the rate of a NIC") {
  Trace trace = alike_ranks(9, {});
  trace[0].nodes = {message(0, Kind::send, 8, Bytes{5e9})};
  trace[8].nodes = {message(0, Kind::receive, 0, Bytes{5e9})};
  // 5 GB at 400 Gb/s take 0.1 s, and headers a little more.
  const ReplayResult result = replayed(trace, two_nodes);
  CHECK(result.step_time.value >= 0.1);
  CHECK(result.step_time.value < 0.13);
  CHECK_MENTIONS(result.warnings.at(0), "Rank 1 has no nodes");
}

TEST_CASE("one file stands for every rank") {
  const std::vector<TraceNode> nodes{call(0, Collective::all_reduce, mebibytes(64))};
  const ReplayResult lone = replayed(alike_ranks(1, nodes), two_nodes);
  CHECK(lone.ranks == 16);
  CHECK_MENTIONS(lone.warnings.at(0), "rank 0 alone");
  CHECK(lone.step_time == replayed(alike_ranks(16, nodes), two_nodes).step_time);
  CHECK(replayed(alike_ranks(1, nodes), two_nodes, R"(, "gpus": 4)").ranks == 4);
}

TEST_CASE("compute keeps its recorded time unless it is rescaled") {
  constexpr std::string_view h200 = R"({"nodes": 1, "node": {"gpu": "h200-sxm"}})";
  Trace trace = alike_ranks(1, {kernel(0, milliseconds(48))});
  CHECK(replayed(trace, h200).step_time.value == near(0.048, 1e-6));
  CHECK(replayed(trace, h200, R"(, "compute_scale": 0.5)").step_time.value == near(0.024, 1e-6));
  // An H200 has an H100's arithmetic, and 4.8 TB/s of memory for its 3.35.
  CHECK(replayed(trace, h200, R"(, "recorded_on": "h100-sxm", "matrix_share": 0)").step_time.value ==
        near(0.0335, 1e-3));
  CHECK(replayed(trace, h200, R"(, "recorded_on": "h100-sxm", "matrix_share": 1)").step_time.value ==
        near(0.048, 0.02));
  trace[0].nodes[0].size = gibibytes(1);
  CHECK(replayed(trace, h200, R"(, "recorded_on": "h100-sxm")").step_time.value == near(0.0335, 1e-3));

  // With no recorded time, 989 TFLOP take a second at the datasheet's rate, and longer at the sustained one.
  trace[0].nodes[0] = {.kind = Kind::compute, .work = Flops{989e12}};
  const double timed = replayed(trace).step_time.value;
  CHECK(timed > 1.2);
  CHECK(timed < 1.7);
}

TEST_CASE("a trace's resolved scenario gives the same figures, and clusters compare") {
  const ScratchFolder folder;
  save_chakra(alike_ranks(16, {kernel(0, milliseconds(5)), call(1, Collective::all_reduce, gibibytes(1), "2", {0})}),
              folder.path("step"));
  const ScenarioFile file = ScenarioFile::parse(R"({"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}},
      "workload": {"kind": "trace", "chakra": "step", "groups": {"2": []}, "recorded_on": "a100-sxm-80gb", "steps": 1e6},
      "variants": {"Slow": {"cluster": {"node": {"nics": 1}}}, "Fast": {}}})",
                                                folder.path("offers.json"));
  const Json comparison = comparison_json(compare(file.variants(), {}, {1}));
  CHECK(comparison["verdict"]["fastest"] == "Fast");
  const Json& slow = comparison["results"][0];
  CHECK(slow["run_time_s"].get<double>() >= 1e6 * slow["step_time_s"].get<double>());
  const Json again = result_json(evaluate(ScenarioFile::parse(slow["scenario"].dump(), "elsewhere/again.json").base()));
  for (const char* key : {"step_time_s", "breakdown_s", "run_time_s", "scenario"}) CHECK(again[key] == slow[key]);
}

TEST_CASE("an exported step replays within 2% of its time") {
  constexpr std::string_view dense =
      R"({"layers": 4, "hidden": 4096, "heads": 32, "ffn_hidden": 14336, "vocab": 32000})";
  constexpr std::string_view experts = R"({"layers": 4, "hidden": 4096, "heads": 32, "ffn_hidden": 14336,
      "vocab": 32000, "experts": {"count": 16, "active": 2, "ffn_hidden": 4096}})";
  constexpr std::string_view roce = R"({"nodes": 8, "node": {"gpu": "h100-sxm", "gpus": 2}, "placement": "scattered",
      "fabric": {"technology": "roce", "switch_ports": 8, "oversubscription": 3}})";
  struct Case {
    std::string_view model, plan, cluster;
  };
  for (const auto& [model, plan, cluster] :
       std::vector<Case>{{dense, R"({"zero": 3})", two_nodes},
                         {dense, R"({"tensor": 2, "pipeline": 2, "virtual_stages": 2, "zero": 1})", two_nodes},
                         {dense, R"({"context": 4, "recompute": "full"})", two_nodes},
                         {experts, R"({"expert": 16})", two_nodes},
                         {dense, R"({"zero": 3})", roce},
                         {dense, R"({"pipeline": 4})", roce},
                         {experts, R"({"expert": 8})", roce}}) {
    CAPTURE(plan);
    CAPTURE(cluster);
    const ScratchFolder folder;
    const Scenario training = scenario_of(
        fmt::format(R"({{"model": {}, "sequence_length": 4096, "global_batch": 32, "plan": {}}})", model, plan),
        cluster);
    CHECK(export_trace(training, folder.path("step")).summary.files == 16);
    CHECK(replay_files(folder.path("step"), cluster).summary.time.value ==
          near(evaluate(training).summary.time.value, 0.02));
  }
  CHECK_REFUSED(export_trace(scenario_of(R"({"kind": "collective", "sizes": [4]})", one_node), "unwritten"),
                "only training exports");
}

}  // namespace
}  // namespace rackcast::trace_tests
