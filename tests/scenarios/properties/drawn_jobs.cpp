#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scenarios/import/chakra.hpp"
#include "tests/scenarios/properties/drawn.hpp"

namespace rackcast::property_tests {
namespace {

struct DrawnModel {
  Json keys;
  double weights = 0;  // of the layers' matrices, that each token passes through
  bool experts = false;

  // A multiplication and an addition for each weight.
  Flops forward(double tokens) const { return {2 * weights * tokens}; }
  Bytes size() const { return {2 * weights}; }
};

DrawnModel draw_model(Random& random) {
  constexpr int layers = 8;
  const int hidden = one_of(random, {1024, 2048, 4096});
  const bool experts = random.below(3) == 0;
  Json keys{{"layers", layers}, {"hidden", hidden}, {"heads", 16}, {"ffn_hidden", 2 * hidden}, {"vocab", 8192}};
  if (experts) keys["experts"] = {{"count", 8}, {"active", 2}, {"ffn_hidden", hidden}};
  // Four square matrices attend. Three twice as large feed forward, or three square ones in each of two experts.
  return {keys, layers * 10.0 * hidden * hidden, experts};
}

Seconds matrix_time(Flops work, const Ground& ground) { return work / (ground.node.gpu.bf16 * ground.gpus()); }

DrawnJob draw_training(Random& random, const Ground& ground) {
  const DrawnModel model = draw_model(random);
  const int tensor = one_of(random, {1, 2});
  const int pipeline = one_of(random, {1, 2});
  const int data = ground.gpus() / tensor / pipeline;
  const int expert = model.experts ? std::min(data, one_of(random, {1, 2, 8})) : 1;
  const int batch = data * pipeline * one_of(random, {1, 2, 6});
  const int length = one_of(random, {1024, 4096});
  const Json plan{{"tensor", tensor},
                  {"pipeline", pipeline},
                  {"virtual_stages", pipeline > 1 ? one_of(random, {1, 2}) : 1},
                  {"expert", expert},
                  {"zero", one_of(random, {0, 1, 3})},
                  {"recompute", one_of(random, {"none", "full"})},
                  {"overlap_data", one_of(random, {true, false})}};
  Seconds least = matrix_time(model.forward(1.0 * batch * length) * 3, ground);
  // A node that runs the whole model must hear of every weight, as a gradient or as its new value.
  if (pipeline == 1 && expert == 1) least = std::max(least, model.size() / ground.node_rate());
  return {{{"model", model.keys},
           {"sequence_length", length},
           {"global_batch", batch},
           {"software", one_of(random, {"megatron-core", "pytorch"})},
           {"plan", plan}},
          least};
}

DrawnJob draw_collective(Random& random, const Ground& ground) {
  const std::string operation =
      one_of(random, {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv"});
  const Bytes size{one_of(random, {4e3, 1e6, 3e7, 2e9})};
  // The share of the buffer that must enter some node, whatever the algorithm.
  const double remote = 1 - 1.0 / ground.nodes;
  double share = operation == "all_gather" || operation == "reduce_scatter" ? remote : 1;
  if (operation == "all_to_all") share = remote * ground.node.gpus;
  return {{{"kind", "collective"}, {"operation", operation}, {"sizes", Json::array({size.value})}},
          size * share / ground.node_rate()};
}

DrawnJob draw_serving(Random& random, const Ground& ground) {
  const DrawnModel model = draw_model(random);
  const int tensor = one_of(random, {1, 2});
  const int input = one_of(random, {64, 2000});
  const int output = one_of(random, {8, 64});
  const int clients = ground.gpus() * one_of(random, {1, 4, 16});
  Json workload{{"kind", "serving"},       {"model", model.keys}, {"input_tokens", input},
                {"output_tokens", output}, {"length_spread", 0},  {"plan", {{"tensor", tensor}}}};
  if (random.below(3) == 0) workload["plan"]["prefill_replicas"] = 1;
  // A request's tokens come one after another, and each reads the weights.
  const Seconds a_token = model.size() / (ground.node.gpu.memory_rate * tensor);
  if (random.below(3) == 0) {
    workload["load"] = {{"kind", "poisson"}, {"requests_per_s", one_of(random, {2, 20})}, {"requests", 200}};
    return {workload, a_token * output};
  }
  workload["load"] = {{"kind", one_of(random, {"closed-loop", "static-batch"})}, {"concurrency", clients}};
  return {workload, std::max(a_token / clients, matrix_time(model.forward(input + output - 1) / output, ground))};
}

// Each rank runs kernels in turn, and a call follows each. Some calls hold up the next kernel.
DrawnJob draw_trace(Random& random, const Ground& ground) {
  RankTrace rank;
  Seconds kernels;
  Bytes entering;
  trace_tests::Ids before;
  for (std::uint64_t id = 0; id < 8; id += 2) {
    const Seconds duration = milliseconds(one_of(random, {0.1, 2.0, 20.0}));
    const Bytes size = mebibytes(one_of(random, {1, 16, 256}));
    const bool reduces = random.below(2) == 0;
    rank.nodes.push_back(trace_tests::kernel(id, duration, before));
    rank.nodes.push_back(
        trace_tests::call(id + 1, reduces ? TraceCollective::all_reduce : TraceCollective::all_to_all, size, "", {id}));
    before = {id + random.below(2)};
    kernels += duration;
    entering += size * (reduces ? 1 : (1 - 1.0 / ground.nodes) * ground.node.gpus);
  }
  const std::string prefix = ground.folder->path("step");
  save_chakra(Trace(ground.gpus(), rank), prefix);
  // No GPU that is drawn is three times an H100 in either rate.
  return {{{"kind", "trace"}, {"chakra", prefix}, {"recorded_on", "h100-sxm"}},
          std::max(kernels / 3, entering / ground.node_rate())};
}

DrawnJob draw_pipeline(Random& random, const Ground& ground) {
  const Bytes input{one_of(random, {1e3, 1e5})};
  Json stages = Json::array();
  Flops work;
  Bytes streamed;
  for (int left = one_of(random, {1, 2, 3}); left > 0; --left) {
    const Json& stage = stages.emplace_back(Json{{"matrix_work", one_of(random, {1e7, 1e10})},
                                                 {"parameters", 1e6},
                                                 {"streamed_bytes", one_of(random, {1e4, 1e7})},
                                                 {"shuffled_bytes", one_of(random, {0.0, 1e4})},
                                                 {"batch", one_of(random, {8, 256})}});
    work += Flops{stage["matrix_work"].get<double>()};
    streamed += Bytes{stage["streamed_bytes"].get<double>()};
  }
  stages[0]["input_bytes"] = input.value;
  const Seconds an_item = std::max({matrix_time(work, ground), streamed / (ground.node.gpu.memory_rate * ground.gpus()),
                                    input / (ground.node_rate() * ground.nodes)});
  return {{{"kind", "pipeline"}, {"source", "network"}, {"stages", stages}}, an_item * 1e6};
}

DrawnJob draw_flows(Random& random, const Ground& ground) {
  Json flows = Json::array();
  std::map<int, Bytes> sent, received;
  Bytes most;
  const int nics = ground.node.nics;
  for (int left = one_of(random, {1, 4, 12}); left > 0; --left) {
    const int node = random.below(ground.nodes);
    const int from = node * nics + random.below(nics);
    const int to = (node + 1 + random.below(ground.nodes - 1)) % ground.nodes * nics + random.below(nics);
    const Bytes size{one_of(random, {1e5, 1e6, 4e6})};
    flows.push_back({{"from", from}, {"to", to}, {"size", size.value}});
    most = std::max({most, sent[from] += size, received[to] += size});
  }
  return {{{"kind", "flows"}, {"flows", flows}}, most / ground.node.nic_rate};
}

DrawnJob draw_rl(Random& random, const Ground& ground) {
  const DrawnModel model = draw_model(random);
  const int responses = ground.gpus() * one_of(random, {8, 32});
  const int prompt = one_of(random, {64, 512});
  const int response = one_of(random, {64, 512});
  const int tensor = one_of(random, {1, 2});
  Json rollout{{"plan", {{"tensor", tensor}}}};
  if (random.below(2) == 0) rollout.update({{"gpus", ground.gpus() / 2}, {"staleness", one_of(random, {0, 1})}});
  // The trainer makes three passes' worth of products. A response takes up to two steps, if it may be one step stale.
  const Seconds trained = matrix_time(model.forward(1.0 * responses * (prompt + response)) * 3, ground);
  const Seconds written = model.size() * response / (ground.node.gpu.memory_rate * tensor);
  return {{{"kind", "rl"},
           {"model", model.keys},
           {"responses", responses},
           {"prompt_tokens", prompt},
           {"response_tokens", response},
           {"reward_time", 0},
           {"plan", {{"tensor", one_of(random, {1, 2})}, {"zero", 1}}},
           {"rollout", rollout}},
          std::max(trained, written / 2)};
}

DrawnJob draw_solver(Random& random, const Ground& ground) {
  const double points = one_of(random, {1e6, 1e8, 1e9});
  const Flops work{one_of(random, {50.0, 5000.0})};
  const Bytes moved{one_of(random, {100.0, 2000.0})};
  Json code{{"points", points}, {"flops_per_point", work.value}, {"bytes_per_point", moved.value}};
  code["halos"][0] = {
      {"count", 4}, {"corners", one_of(random, {true, false})}, {"overlap", one_of(random, {0.0, 0.8})}};
  code["transposes"][0] = {{"count", one_of(random, {0, 2})}, {"layout", one_of(random, {"pencils", "slabs"})}};
  code["reductions"][0] = {{"count", one_of(random, {1, 50})}};
  return {{{"kind", "science"}, {"code", code}},
          std::max(work / ground.node.gpu.fp64, moved / ground.node.gpu.memory_rate) * points / ground.gpus()};
}

DrawnJob draw_science(Random& random, const Ground& ground) {
  const Gpu& gpu = ground.node.gpu;
  const int code = random.below(4);
  if (code == 0) {
    const int order = one_of(random, {40'000, 150'000});
    return {{{"kind", "science"}, {"code", "hpl"}, {"matrix_order", order}},
            Flops{2.0 / 3 * order * order * order} / (std::max(gpu.fp64, gpu.fp64_matrix) * ground.gpus())};
  }
  if (code == 1) {
    // An iteration reads each point's 27 coefficients at least once.
    const int side = one_of(random, {64, 256});
    return {{{"kind", "science"}, {"code", "hpcg"}, {"local_grid", Json::array({side})}},
            Bytes{27.0 * 8 * side * side * side} / gpu.memory_rate};
  }
  return draw_solver(random, ground);
}

// A mean job takes no less than its own steps do.
DrawnJob draw_queue(Random& random, const Ground& ground) {
  constexpr int count = 8;
  const DrawnJob on_one_node = draw_solver(random, {ground.node, 1});
  Json jobs = Json::array();
  Seconds total;
  for (int index = 0; index < count; ++index) {
    const int nodes = one_of(random, {1, 2, ground.nodes});
    const double steps = one_of(random, {1e3, 3e3, 1e4});
    jobs.push_back({{"submit", index * random.uniform() * steps * on_one_node.least.value},
                    {"gpus", nodes * ground.node.gpus},
                    {"steps", steps},
                    {"workload", on_one_node.workload}});
    total += on_one_node.least * steps / nodes;
  }
  return {{{"kind", "queue"}, {"jobs", jobs}, {"policy", one_of(random, {"fifo", "backfill"})}, {"load_curve", false}},
          total / count};
}

DrawnJob draw_mix(Random& random, const Ground& ground) {
  DrawnJob drawn{{{"kind", "mix"}}, {}};
  const double first = random.uniform();
  for (const auto& [name, share] : {std::pair("first", first), std::pair("second", 1 - first)}) {
    const DrawnJob job = draw_job(one_of(random, {"training", "collective", "science", "rl"}), random, ground);
    drawn.workload["jobs"][name] = {{"share", share}, {"workload", job.workload}};
    drawn.least_of_jobs.push_back(job.least);
  }
  return drawn;
}

}  // namespace

DrawnJob draw_job(std::string_view kind, Random& random, const Ground& ground) {
  static const std::map<std::string_view, DrawnJob (*)(Random&, const Ground&)> drawers{{"training", draw_training},
                                                                                        {"collective", draw_collective},
                                                                                        {"serving", draw_serving},
                                                                                        {"trace", draw_trace},
                                                                                        {"pipeline", draw_pipeline},
                                                                                        {"flows", draw_flows},
                                                                                        {"rl", draw_rl},
                                                                                        {"science", draw_science},
                                                                                        {"queue", draw_queue},
                                                                                        {"mix", draw_mix}};
  REQUIRE_MESSAGE(drawers.contains(kind), fmt::format("the properties need a random job of the kind {}", kind));
  return drawers.at(kind)(random, ground);
}

}  // namespace rackcast::property_tests
