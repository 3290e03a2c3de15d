
#include "calibrate/readers/inspect.hpp"
#include "tests/reading.hpp"

using namespace rackcast;
using reading::near;

namespace {

const std::string table_header = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";

template <class Content>
Content read_log_as(const std::string& text) {
  return std::get<Content>(inspect_text(text, "log").content);
}

CollectiveRun read_only_run(const std::string& text) {
  const auto log = read_log_as<CollectiveLog>(text);
  REQUIRE(log.runs.size() == 1);
  return log.runs[0];
}

// `path(a, b)` between two GPUs.
NodeTopology read_matrix_of(int gpus, const std::function<const char*(int, int)>& path) {
  std::string header, rows;
  for (int a = 0; a < gpus; ++a) {
    header += "\tGPU" + std::to_string(a);
    rows += "\nGPU" + std::to_string(a);
    for (int b = 0; b < gpus; ++b) rows += std::string("\t") + (a == b ? "X" : path(a, b));
  }
  return read_log_as<NodeTopology>(header + "\tCPU Affinity" + rows + "\n");
}

}  // namespace

TEST_CASE("an unnamed operation and its ranks follow from the columns") {
  // 10^9 bytes in 10 ms are 100 GB/s. An all-reduce on 16 ranks has 2 x 15/16 of that, and a gather on 8 has 7/8.
  const std::initializer_list<std::tuple<const char*, const char*, int>> rows = {
      {"250000000 float sum -1 10000 100.00 187.50 0 10000 100.00 187.50 0", "all_reduce", 16},
      {"31250000 float sum -1 10000 100.00 87.50 0 10000 100.00 87.50 0", "reduce_scatter", 8},
      {"31250000 float none -1 10000 100.00 87.50 0 10000 100.00 87.50 0", "all_gather", 8},
      {"31250000 float none -1 10000 100.00 87.50 0 10000 100.00 87.50 N/A", "all_to_all", 8},
      {"31250000 float none -1 10000 100.00 87.50 N/A 10000 100.00 87.50 N/A", "", 8},
      {"250000000 float none 0 10000 100.00 100.00 0 10000 100.00 100.00 0", "broadcast", 0},
      {"250000000 float sum -1 10000 100.00 100.00 0 10000 100.00 100.00 N/A", "send_recv", 0},
      // 2 x (n - 1)/n is 1.998 for anything from 950 to 1,050 ranks.
      {"250000000 float sum -1 10000 100.00 199.80 0 10000 100.00 199.80 0", "all_reduce", 0},
  };
  for (const auto& [row, operation, ranks] : rows) {
    for (const std::string& header : {table_header, std::string()}) {
      const CollectiveRun run = read_only_run(header + "1000000000 " + row + "\n");
      CHECK(run.operation == operation);
      CHECK(run.ranks == ranks);
      CHECK(run.points.at(0).time.value == near(0.01));
    }
  }
}

TEST_CASE("a row that a debug message splits is put together again") {
  const CollectiveRun run = read_only_run(table_header +
                                          "12:00:01 1024 256 float sum -1host:1:1 [0] NCCL INFO Launch mode Parallel\n"
                                          "12:00:01 host:1:1 [0] NCCL INFO Trees 0 1 2 3 4 5 6 7\n"
                                          "12:00:02 20.48 0.05 0.09 0 21.00 0.05 0.09 3\n");
  CHECK(run.points.at(0).time.value == near(20.48e-6));
  CHECK(run.points.at(0).wrong_values);
  CHECK(run.curve().empty());
}

TEST_CASE("columns are read by the header") {
  const CollectiveRun run = read_only_run(
      "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong i_min "
      "i_max i_p99 i_cv% timestamp\n"
      "1000000000 250000000 float sum -1 1.0e+04 100.00 175.00 0 1 2 3 4 10000 100.00 175.00 0 1 2 3 4 2026-06-01 "
      "10:00:00\n");
  CHECK(run.ranks == 8);
  CHECK_FALSE(run.points.at(0).wrong_values);
  CHECK_REFUSED(read_only_run("1000000000 250000000 float sum 10.0 100.00 175.00 0e+00 10.0 100.00 175.00 0e+00\n"),
                "does not match its bandwidth");
}

TEST_CASE("repeated sizes merge into their median") {
  std::string text = table_header + "0 0 float sum -1 1.00 0.00 0.00 0 1.00 0.00 0.00 0\n";
  for (const char* time : {"30.0", "10.0", "20.0"}) {
    text += std::string("8 2 float sum -1 ") + time + " 0.00 0.00 0 9.0 0.00 0.00 0\n";
  }
  const auto curve = read_only_run(text).curve();
  REQUIRE(curve.size() == 1);
  CHECK(curve[0].time.value == near(20e-6));
}

TEST_CASE("the JSON of nccl-tests lists one device for each process") {
  const CollectiveRun run = read_only_run(R"({"args": ["./build/all_gather_perf"],
      "config": {"nthreads": 1, "ngpus": 4, "devices": [{"rank": 0, "hostname": "a", "device_info": "NVIDIA H200"},
                                                        {"rank": 4, "hostname": "b", "device_info": "NVIDIA H200"}]},
      "results": [{"size": 1000000000, "count": 31250000, "type": "float", "redop": "none", "root": "    -1",
                   "out_of_place": {"time": 10000.0, "alg_bw": 100.0, "bus_bw": 87.5, "nwrong": 0.0}}],
      "average_bus_bandwidith": {"bandwidith": 87.5}})");
  CHECK(run.simulated_operation() == Operation::all_gather);
  CHECK(run.ranks == 8);
  CHECK(run.nodes == 2);
  CHECK(run.complete);
  CHECK(run.points.at(0).time.value == near(0.01));
}

TEST_CASE("an rccl-tests record has no count, which must not be taken for a share of its size") {
  const CollectiveRun run = read_only_run(
      R"({"size": 4096, "type": "float", "redop": "sum", "gpus": 4, "inPlace": 0, "time": 20, "algBw": 0.2, "busBw": 0.3})");
  CHECK(run.operation == "all_reduce");
  CHECK(run.ranks == 4);
}

TEST_CASE("the kind of board follows from the links between its GPUs") {
  CHECK(read_matrix_of(4, [](int, int) { return "NV6"; }).scale_up == ScaleUpKind::mesh);
  CHECK(read_matrix_of(4, [](int, int) { return "NV18"; }).scale_up == ScaleUpKind::nvswitch);
  CHECK(read_matrix_of(16, [](int, int) { return "NV6"; }).scale_up == ScaleUpKind::nvswitch);
  const auto cube = [](int a, int b) { return a / 4 == b / 4 ? "NV1" : a % 4 == b % 4 ? "NV2" : "SYS"; };
  CHECK(read_matrix_of(8, cube).scale_up == ScaleUpKind::cube_mesh);
  const NodeTopology islands = read_matrix_of(8, [](int a, int b) { return a / 4 == b / 4 ? "NV6" : "SYS"; });
  CHECK(islands.scale_up == ScaleUpKind::mesh);
  CHECK(islands.domain == 4);
  CHECK_REFUSED(inspect_text("GPU0 GPU1 CPU Affinity\nGPU0 X NV4 0-7\n", "log"),
                "GPU1: its row of the matrix is missing");
}

TEST_CASE("a Megatron log gives its job, and times only the full batch") {
  const auto log = read_log_as<TrainingLog>(R"(  num_layers ..... 2
  hidden_size ..... 64
  num_attention_heads ..... 4
  num_query_groups ..... 1
  vocab_size ..... 100
  swiglu ..... True
  bf16 ..... True
  fp8 ..... hybrid
  recompute_granularity ..... selective
  tensor_model_parallel_size ..... 2
[config.py:9:print]   world_size ..... 1
iteration 1/ 9 | elapsed time per iteration (s): 1.0 | global batch size: 8 |
iteration 2/ 9 | elapsed time per iteration (s): 9.0 | global batch size: 16 |
iteration 3/ 9 | elapsed time per iteration (s): 2.0 | global batch size: 16 |
iteration 4/ 9 | elapsed time per iteration (s): 3.0 | global batch size: 16 |
iteration 5/ 9 | elapsed time per iteration (s): 2)");
  CHECK(log.step_time.value == near(2.5));
  CHECK(log.job.global_batch == 16);
  CHECK(log.job.gpus == 0);
  CHECK(log.job.precision == Precision::fp8);
  CHECK(log.job.plan.tensor.value == 2);
  CHECK(log.job.plan.recompute.value == Recompute::selective);
  CHECK(log.job.model.value().kv_heads == 4);  // query groups count only with group_query_attention
  CHECK(log.job.model.value().gated_mlp);
  CHECK_MENTIONS(log.warnings.at(0), "cut short at step 4 of 9");
}

TEST_CASE("a Megatron step line counts in any letter case") {
  const auto log = read_log_as<TrainingLog>(R"(iteration 1/ 4 | elapsed time per iteration (ms): 9000 |
ITERATION 2/ 4 | ELAPSED TIME PER ITERATION (MS): 2000 |
Iteration 3/ 4 | Elapsed Time Per Iteration (ms): 3000 |
iteration 4/ 4 | elapsed time per iteration (ms): 7000 |
)");
  CHECK(log.steps.size() == 4);
  CHECK(log.step_time.value == near(3));
}

TEST_CASE("torchtitan's steps are timed between its lines, across midnight") {
  const auto log = read_log_as<TrainingLog>(
      "2026-01-01 23:58:00,000 - root - INFO - step: 1 loss: 9 tps: 10\n"
      "2026-01-01 23:59:50,000 - root - INFO - step: 10 loss: 9 tps: 1,000\n"
      "2026-01-02 00:00:15,000 - root - INFO - step: 20 loss: 9 tps: 1,000\n");
  CHECK(log.step_time.value == near(2.5));  // 25 s for 10 steps
}
