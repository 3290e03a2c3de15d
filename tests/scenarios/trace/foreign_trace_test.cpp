// Traces in the styles of other writers, put together byte by byte so that Rackcast's own writer has no part in them.
#include <fmt/core.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "scenarios/import/chakra.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/trace/traces.hpp"

namespace rackcast::trace_tests {
namespace {

std::string varint_of(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value /= 128) bytes += static_cast<char>(128 + value % 128);
  return bytes + static_cast<char>(value);
}

std::string number_field(std::uint64_t field, std::uint64_t value) { return varint_of(8 * field) + varint_of(value); }
std::string sized(const std::string& bytes) { return varint_of(bytes.size()) + bytes; }
std::string bytes_field(std::uint64_t field, const std::string& bytes) {
  return varint_of(8 * field + 2) + sized(bytes);
}

// Field 9 of an attribute is an int64, and 27 a bool.
std::string foreign_attribute(const std::string& name, std::uint64_t value, std::uint64_t field = 9) {
  return bytes_field(10, bytes_field(1, name) + number_field(field, value));
}

enum class ForeignType { metadata = 1, compute = 4, send = 5, receive = 6, collective = 7 };

std::string foreign_node(std::uint64_t id, ForeignType type, std::uint64_t micros, const Ids& after,
                         const std::string& more = "") {
  std::string node = number_field(1, id) + number_field(3, static_cast<std::uint64_t>(type)) + number_field(7, micros);
  for (const std::uint64_t other : after) node += number_field(5, other);
  return sized(node + more);
}

void save_foreign_rank(const std::string& prefix, int rank, const std::string& nodes) {
  std::ofstream(fmt::format("{}.{}.et", prefix, rank), std::ios::binary) << sized(bytes_field(1, "0.0.4")) << nodes;
}

TEST_CASE("a trace of one call on each rank, without groups or times, replays as that collective") {
  const ScratchFolder folder;
  for (const auto& [operation, type] :
       {std::pair("all_reduce", 0U), {"all_gather", 2U}, {"all_to_all", 6U}, {"reduce_scatter", 7U}}) {
    const std::string name = operation;
    CAPTURE(name);
    const std::string attributes = foreign_attribute("comm_type", type) + foreign_attribute("comm_size", 4 << 20);
    for (int rank = 0; rank < 4; ++rank) {
      save_foreign_rank(folder.path(name), rank, foreign_node(0, ForeignType::collective, 0, {}, attributes));
    }
    // An all-gather's size is one rank's shard.
    const Bytes buffer = mebibytes(name == "all_gather" ? 16 : 4);
    CHECK(replay_files(folder.path(name)).summary.time.value ==
          reading::near(collective_seconds(name, buffer, 4), 0.1));
  }
}

TEST_CASE("a ring written as sends and receives takes its steps in turn") {
  const ScratchFolder folder;
  const std::string ring = folder.path("ring");
  for (int rank = 0; rank < 4; ++rank) {
    const std::string size = foreign_attribute("comm_size", 1 << 20);
    const std::string to = size + foreign_attribute("comm_dst", (rank + 1) % 4);
    const std::string from = size + foreign_attribute("comm_src", (rank + 3) % 4);
    save_foreign_rank(
        ring, rank,
        foreign_node(0, ForeignType::send, 0, {}, to) + foreign_node(1, ForeignType::receive, 0, {}, from) +
            foreign_node(2, ForeignType::compute, 20, {1}) + foreign_node(3, ForeignType::send, 0, {2}, to) +
            foreign_node(4, ForeignType::receive, 0, {2}, from));
  }
  const TraceSummary summary = summarise_trace(load_chakra(ring));
  CHECK(summary.nodes == 4 * 5);
  CHECK(summary.calls.at(0).count == 4 * 2);
  CHECK(summary.calls.at(0).largest == mebibytes(1));
  // Two steps, and a sum of 20 us between them.
  CHECK(replay_files(ring).summary.time.value ==
        reading::near(2 * collective_seconds("send_recv", mebibytes(1), 4) + 20e-6, 0.1));
  CHECK_REFUSED(replay_files(ring, R"({"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 2}})"),
                "4 ranks, and the cluster 2 GPUs");
}

TEST_CASE("a gzipped recording with host nodes and broken control dependencies replays by its data dependencies") {
  const std::string on_host = foreign_attribute("is_cpu_op", 1, 27);
  const std::string groups = bytes_field(8, bytes_field(1, R"(['[{"pg_name": "0", "ranks": [], "group_size": 2}]'])"));
  const std::string all_reduce = foreign_attribute("comm_type", 0) + foreign_attribute("comm_size", 1 << 20);
  // Node 2 is controlled by a node that is absent, and 3 by one that waits for it. Node 4 is the host's side of 5.
  const std::string recording = sized(bytes_field(1, "1.0.1")) + foreign_node(1, ForeignType::metadata, 0, {}, groups) +
                                foreign_node(2, ForeignType::compute, 30, {}, on_host + number_field(4, 99)) +
                                foreign_node(3, ForeignType::compute, 400, {2}, number_field(4, 6)) +
                                foreign_node(4, ForeignType::collective, 5, {2}, on_host) +
                                foreign_node(5, ForeignType::collective, 9000, {3, 4}, all_reduce) +
                                foreign_node(6, ForeignType::compute, 200, {5});
  const ScratchFolder folder;
  const std::string file = folder.path("step.0.et.gz");
  gzFile packed = gzopen(file.c_str(), "wb");
  REQUIRE(gzfwrite(recording.data(), 1, recording.size(), packed) == recording.size());
  REQUIRE(gzclose(packed) == Z_OK);

  const TraceSummary summary = summarise_trace(load_chakra(folder.path("step")));
  CHECK(summary.version == "1.0.1");
  CHECK(summary.ranks == 2);
  CHECK(summary.nodes == 6);
  CHECK(summary.host_nodes == 2);
  CHECK(summary.compute_nodes == 2);
  CHECK(summary.compute_time.value == reading::near(600e-6));
  REQUIRE(summary.calls.size() == 1);
  CHECK(summary.calls[0].bytes == mebibytes(1));

  // Nodes 2, 3 and 6 take 630 us in a row. The all-reduce is simulated, whatever time was recorded for it.
  constexpr std::string_view two_gpus = R"({"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 2}})";
  const Result result = replay_files(folder.path("step"), two_gpus);
  CHECK(result.summary.time.value - 630e-6 ==
        reading::near(collective_seconds("all_reduce", mebibytes(1), 2, two_gpus), 0.1));
  std::string warnings;
  for (const std::string& warning : result.warnings) warnings += warning;
  CHECK_MENTIONS(warnings, "only its data dependencies");

  std::filesystem::resize_file(file, 60);
  CHECK_REFUSED(replay_files(folder.path("step")), "step.0.et.gz");
  CHECK_REFUSED(replay_files(folder.path("step")), "cut short at offset 60");
}

}  // namespace
}  // namespace rackcast::trace_tests
