#include "scenarios/import/chakra.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "scenarios/io/files.hpp"
#include "sim/random.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/trace/traces.hpp"

namespace rackcast::trace_tests {
namespace {

using namespace std::string_literals;

// Two ranks that compute, exchange a message and all-reduce.
Trace small_trace() {
  Trace trace;
  for (const int rank : {0, 1}) {
    const TraceNodeKind kind = rank == 0 ? TraceNodeKind::send : TraceNodeKind::receive;
    trace.push_back({.world_size = 2,
                     .groups = {{"1", {0, 1}}},
                     .nodes = {kernel(0, microseconds(300)), message(1, kind, 1 - rank, mebibytes(1), {0}),
                               call(2, TraceCollective::all_reduce, mebibytes(8), "1", {0, 1})}});
  }
  return trace;
}

// Under 128 bytes, a length takes one byte.
std::string behind_length(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }

// Field 10 of a node, with the name as its field 1.
std::string raw_attribute(const std::string& name, const std::string& value) {
  return '\x52' + behind_length('\x0a' + behind_length(name) + value);
}

std::string raw_file(const std::string& node) { return behind_length("") + behind_length(node); }

TEST_CASE("a Chakra node is read in any of protobuf's encodings") {
  // Type 7; dependencies 5 and 6 unpacked, then 300 packed; the unknown field 99.
  const std::string start = "\x18\x07\x28\x05\x28\x06\x2a\x02\xac\x02\x98\x06\x01"s;
  // 4,096 as an int64, a zigzag sint64, a fixed32, a fixed64 and a double.
  for (const std::string& size :
       {"\x48\x80\x20"s, "\x88\x01\x80\x40"s, "\x9d\x01\x00\x10\x00\x00"s, "\xa9\x01\x00\x10\x00\x00\x00\x00\x00\x00"s,
        "\x19\x00\x00\x00\x00\x00\x00\xb0\x40"s}) {
    const RankTrace trace =
        read_chakra(raw_file(start + raw_attribute("comm_size", size) + raw_attribute("comm_type", "\x48\x06")), "t");
    const TraceNode& node = trace.nodes.at(0);
    CHECK(node.id == 0);
    CHECK(node.size.value == 4096);
    CHECK(node.collective == TraceCollective::all_to_all);
    CHECK(node.data_dependencies == Ids{5, 6, 300});
  }
}

TEST_CASE("a trace cut at any byte is refused, with its file and offset") {
  const std::string whole = write_chakra(small_trace()[0], 0);
  CHECK(read_chakra(whole, "step.0.et").groups.at("1") == std::vector{0, 1});
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const std::string said = reading::refusal([&] { read_chakra(whole.substr(0, size), "step.0.et"); });
    CHECK_MENTIONS(said, "step.0.et");
    CHECK_MENTIONS(said, "offset ");
  }
}

TEST_CASE("a corrupt trace is refused where the damage is") {
  const auto read = [](const std::string& bytes) { read_chakra(bytes, "t.0.et"); };
  // The empty metadata and the node's length take a byte each.
  CHECK_REFUSED(read(raw_file("\x08\x01\x0f")), "offset 4");
  CHECK_REFUSED(read(raw_file("\x08\x01\x0f")), "unknown wire type 7");
  CHECK_REFUSED(read(raw_file("\x08" + std::string(11, '\xff'))), "more than ten bytes");
  CHECK_REFUSED(read("\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f"s), "bytes should follow, and 0 do");
  CHECK_REFUSED(read(raw_file("\x18\x09")), "unknown type 9");
  CHECK_REFUSED(read(raw_file("\x18\x07")), "no comm_type");
  CHECK_REFUSED(read(raw_file("\x18\x07" + raw_attribute("comm_type", "\x48\x00"s))), "no comm_size");
  const std::string minus_one = '\x48' + std::string(9, '\xff') + '\x01';
  CHECK_REFUSED(read(raw_file("\x18\x07" + raw_attribute("comm_size", minus_one))), "comm_size is -1");
  CHECK_REFUSED(read(std::string(4096, '\0')), "a node is empty");
  CHECK_REFUSED(read_chakra(write_chakra(small_trace()[0], 0), "t.0.et", 2), "more than");
}

TEST_CASE("a trace with random bytes changed replays or is refused") {
  const Scenario scenario = scenario_of(R"({"kind": "collective", "sizes": [4]})", one_node);
  const Trace sound = small_trace();
  const std::string whole = write_chakra(sound[0], 0);
  Random random(7);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = whole;
    for (int change = 0; change <= trial % 3; ++change) {
      const int place = random.below(static_cast<int>(bytes.size()));
      bytes[place] = static_cast<char>(random.below(256));
    }
    const std::string said = reading::refusal([&] {
      const Trace changed{read_chakra(bytes, "t.0.et"), sound[1]};
      const Seconds time = replay_trace(changed, {}, scenario.cluster, {}, {}).step_time;
      CHECK(time.value > 0);
    });
    if (said.empty()) continue;
    ++refused;
    CHECK_MENTIONS(said, "offset ");
  }
  CHECK(refused > 1000);
}

TEST_CASE("a trace needs the file of every rank") {
  const ScratchFolder folder;
  Trace trace(4, RankTrace{.world_size = 4, .nodes = {kernel(0, microseconds(1))}});
  save_chakra(trace, folder.path("step"));
  CHECK(std::get<ReplayResult>(replay_files(folder.path("step.2.et")).outcome).ranks == 4);
  std::filesystem::remove(folder.path("step.3.et"));
  CHECK_REFUSED(load_chakra(folder.path("step")), "step.3.et");
  std::filesystem::remove(folder.path("step.1.et"));
  CHECK_REFUSED(load_chakra(folder.path("step")), "step.1.et");
  CHECK_REFUSED(replay_files(folder.path("other")), "other");

  // A smaller trace, written over a larger one.
  save_chakra(trace, folder.path("step"));
  save_chakra(small_trace(), folder.path("step"));
  CHECK(load_chakra(folder.path("step")).size() == 2);
}

SAMPLE_CASE("ASTRA-sim's sample traces replay") {
  const std::string samples = reading::samples("chakra/astra-sim");
  for (const std::string operation : {"all_reduce", "all_gather", "all_to_all", "reduce_scatter"}) {
    CAPTURE(operation);
    const Result result = replay_files(fmt::format("{0}{1}_4npus_1MB/{1}", samples, operation));
    const Bytes buffer = mebibytes(operation == "all_gather" ? 4 : 1);
    CHECK(result.summary.time.value == reading::near(collective_seconds(operation, buffer, 4), 0.1));
  }

  const std::string ring = samples + "custom_ring_allreduce_8npus_1MB/custom_allreduce";
  const TraceSummary summary = summarise_trace(load_chakra(ring));
  CHECK(summary.nodes == 8 * 35);
  CHECK(summary.calls.at(0).count == 8 * 14);
  CHECK(summary.calls.at(0).largest.value == 131'072);
  // Fourteen steps in turn, and seven sums of 7 us between them.
  CHECK(replay_files(ring).summary.time.value ==
        reading::near(14 * collective_seconds("send_recv", kibibytes(128), 8) + 49e-6, 0.1));
  CHECK_REFUSED(replay_files(ring, R"({"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 4}})"),
                "8 ranks, and the cluster 4 GPUs");
}

SAMPLE_CASE("MLCommons' recorded trace replays by its data dependencies") {
  const std::string samples = reading::samples("chakra/mlcommons-chakra");
  const TraceSummary summary = summarise_trace(load_chakra(samples + "chakra"));
  CHECK(summary.version == "1.0.1");
  CHECK(summary.nodes == 3664);
  CHECK(summary.host_nodes == 2448);
  CHECK(summary.compute_nodes == 1216 - 7);
  CHECK(summary.dependencies == 181'878);
  REQUIRE(summary.calls.size() == 2);
  CHECK(summary.calls[0].bytes.value == 212'480 + 424);
  CHECK(summary.calls[1].bytes.value == 8'196'000 + 31'502'336 + 26'255'360 + 26'550'272 + 9'724'160);

  // Between its kernels alone and all of its recorded durations.
  const Result result = replay_files(samples + "chakra");
  CHECK(result.summary.time >= summary.compute_time);
  CHECK(result.summary.time < microseconds(381'795));
  CHECK_MENTIONS(result.warnings.at(1), "only its data dependencies");
  // 97.5 MiB over 1 Gb/s take 0.8 s at least.
  constexpr std::string_view slow = R"({"nodes": 2, "node": {"gpu": "h100-sxm", "gpus": 1, "nic_rate": "1 Gb/s"},
      "fabric": {"technology": "tcp"}})";
  CHECK(replay_files(samples + "chakra", slow).summary.time.value > 0.8);

  const ScratchFolder folder;
  std::filesystem::copy_file(samples + "chakra.0.et.gz", folder.path("cut.0.et.gz"));
  std::filesystem::permissions(folder.path("cut.0.et.gz"), std::filesystem::perms::owner_all);
  std::filesystem::resize_file(folder.path("cut.0.et.gz"), 100'000);
  CHECK_REFUSED(replay_files(folder.path("cut")), "cut.0.et.gz");
  CHECK_REFUSED(replay_files(folder.path("cut")), "cut short at offset 100000");
}

}  // namespace
}  // namespace rackcast::trace_tests
