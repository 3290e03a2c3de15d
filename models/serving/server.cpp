#include "models/serving/server.hpp"

#include <array>

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

const ParameterTable<ServerParameters>& server_table() {
  using P = ServerParameters;
  constexpr auto us = microseconds;
  static const ParameterTable<P> table{
      {{&P::iteration_time, "iteration_time", {50, 10'000, 0.7}, "the host's time an iteration that no kernel hides"},
       {&P::request_time, "request_time", {0.5, 300, 1}, "the same for each request in the iteration"},
       {&P::launch_time,
        "launch_time",
        {3, 200, 0.6},
        "the host's time to launch a kernel in an iteration with prompts, which no graph replays"},
       {&P::kernel_gap, "kernel_gap", {0.1, 15, 0.7}, "time a kernel of a replayed graph, above the shortest kernel's"},
       {&P::reduce_latency,
        "reduce_latency",
        {2, 60, 0.5},
        "its own all-reduce for small messages, with the wait for the last rank"},
       {&P::elementwise_traffic,
        "elementwise_traffic",
        "multiple",
        {0.5, 5, 0.4},
        "element-wise traffic, of that of the kernels counted"},
       {&P::product_speed,
        "product_speed",
        "multiple",
        {0.5, 1.3, 0.12},
        "speed of its fp8 and fp4 products with their scaling, of the vendor library's"},
       {&P::weight_read_share,
        "weight_read_share",
        "share",
        {0.4, 1.1, 0.12},
        "memory rate of a product with few rows, of a square one's"},
       {&P::cache_read_share,
        "cache_read_share",
        "share",
        {0.15, 1.1, 0.15},
        "memory rate of attention over a paged cache, of the streaming rate"},
       {&P::grouped_speed,
        "grouped_speed",
        "share",
        {0.15, 1, 0.3},
        "matrix rate of the experts' grouped products, of one product of their total size"},
       {&P::poll_iterations,
        "poll_iterations",
        "iterations",
        {1, 200, 1},
        "how long a busy scheduler goes between its looks for new requests"}},
      // The scheduler is the same in every build, so a ROCm build has no request_time or poll_iterations of its own.
      {{"software.vllm",
        {.iteration_time = us(1000),
         .request_time = us(30),
         .launch_time = us(25),
         .kernel_gap = us(1),
         .reduce_latency = us(8),
         .elementwise_traffic = 1.3,
         .product_speed = 0.95,
         .weight_read_share = 0.95,
         .cache_read_share = 0.8,
         .grouped_speed = 0.6}},
       {.name = "software.vllm.rocm",
        .priors = {.iteration_time = us(1000),
                   .launch_time = us(25),
                   .kernel_gap = us(2),
                   .reduce_latency = us(10),
                   .elementwise_traffic = 1.3,
                   .product_speed = 0.95,
                   .weight_read_share = 0.85,
                   .cache_read_share = 0.7,
                   .grouped_speed = 0.6},
        .within = "software.vllm"},
       {"software.tensorrt-llm",
        {.iteration_time = us(500),
         .request_time = us(4),
         .launch_time = us(15),
         .kernel_gap = us(1),
         .reduce_latency = us(8),
         .elementwise_traffic = 1,
         .product_speed = 1,
         .weight_read_share = 0.95,
         .cache_read_share = 0.9,
         .grouped_speed = 0.6}},
       {"software.sglang",
        {.iteration_time = us(500),
         .request_time = us(8),
         .launch_time = us(40),
         .kernel_gap = us(1),
         .reduce_latency = us(8),
         .elementwise_traffic = 1.3,
         .product_speed = 0.9,
         .weight_read_share = 0.95,
         .cache_read_share = 0.8,
         .grouped_speed = 0.6,
         .poll_iterations = 10}},
       {.name = "software.sglang.cdna3",
        .priors = {.iteration_time = us(500),
                   .launch_time = us(40),
                   .kernel_gap = us(4),
                   .reduce_latency = us(10),
                   .elementwise_traffic = 1.3,
                   .product_speed = 0.9,
                   .weight_read_share = 0.85,
                   .cache_read_share = 0.7,
                   .grouped_speed = 0.6},
        .within = "software.sglang"},
       {.name = "software.sglang.cdna4",
        .priors = {.iteration_time = us(500),
                   .launch_time = us(40),
                   .kernel_gap = us(2),
                   .reduce_latency = us(10),
                   .elementwise_traffic = 1.3,
                   .product_speed = 0.9,
                   .weight_read_share = 0.85,
                   .cache_read_share = 0.7,
                   .grouped_speed = 0.6},
        .within = "software.sglang"}}};
  return table;
}

const ParameterTable<DecodingParameters>& decoding_table() {
  using P = DecodingParameters;
  static const ParameterTable<P> table{
      {{&P::routing_evenness,
        "routing_evenness",
        "shape",
        {0.05, 50, 0.8},
        "shape of the gamma distribution of experts' popularity: the higher, the more even"},
       {&P::expert_padding,
        "expert_padding",
        "rows",
        {1, 256, 0.6},
        "rows that pad each expert's tokens to whole tiles"},
       {&P::vector_gain,
        "vector_gain",
        "share",
        {0.01, 0.6, 0.7},
        "how much faster a product of one row reads its weights than a tiled one"},
       {&P::fp4_speed,
        "fp4_speed",
        "multiple",
        {0.4, 1.2, 0.2},
        "what fp4 products reach of their datasheet rate, relative to fp8"},
       {&P::exposed_host_share,
        "exposed_host_share",
        "share",
        {0.02, 1, 0.7},
        "of the host's time, what is left where a server prepares the next iteration during this one"}},
      {{.name = "kernels.serving",
        .priors = {.routing_evenness = 0.7,
                   .expert_padding = 64,
                   .vector_gain = 0.1,
                   .fp4_speed = 0.9,
                   .exposed_host_share = 0.4},
        .within = "kernels"}}};
  return table;
}

}  // namespace

std::span<const ServerEntry> known_servers() {
  // TensorRT-LLM gives the cache 90% of what the weights leave, which is about 95% of the whole.
  static const std::array<ServerEntry, 3> servers{
      {{{"vllm", 1024, 8192, 0.9, false, true},
        "vLLM: admits while the cache has room, and preempts when it runs out",
        "github.com/vllm-project/vllm"},
       {{"tensorrt-llm", 2048, 8192, 0.95, true, true},
        "NVIDIA's TensorRT-LLM: in-flight batching that never evicts",
        "github.com/NVIDIA/TensorRT-LLM"},
       {{"sglang", 2048, 8192, 0.9, true, false},
        "SGLang: prompts go first, in iterations of their own",
        "github.com/sgl-project/sglang"}}};
  return servers;
}

const ServerEntry& find_server(const std::string& name) {
  for (const ServerEntry& server : known_servers()) {
    if (server.usual.base == name) return server;
  }
  refuse("workload.software", name, "it is not a known server", "use vllm, tensorrt-llm or sglang");
}

ServerParameters server_parameters(const Profile& profile, const ServingSoftware& software, const Gpu& gpu) {
  const bool rocm = gpu.architecture.starts_with("cdna");
  if (rocm && software.base == "tensorrt-llm") {
    refuse("workload.software", "\"tensorrt-llm\"", "it does not run on " + gpu.name, "use vllm or sglang");
  }
  const std::string home = "software." + find_server(software.base).usual.base;
  ServerParameters usual = server_table().resolve(profile, home);
  usual.poll_iterations = software.poll_iterations.value_or(usual.poll_iterations);
  if (!rocm) return usual;
  // SGLang ships an image for each of AMD's generations.
  ServerParameters build =
      server_table().resolve(profile, home + "." + (software.base == "sglang" ? gpu.architecture : "rocm"));
  build.request_time = usual.request_time;
  build.poll_iterations = usual.poll_iterations;
  return build;
}

DecodingParameters decoding_parameters(const Profile& profile) {
  return decoding_table().resolve(profile, "kernels.serving");
}

void list_serving_parameters(std::vector<Parameter>& parameters) {
  decoding_table().list(parameters);
  server_table().list(parameters);
}

}  // namespace rackcast
