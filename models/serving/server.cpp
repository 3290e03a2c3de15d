#include "models/serving/server.hpp"

#include <array>

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

using ServerHome = ParameterTable<ServerParameters>::Home;

// Blackwell has its own libraries for experts, latent attention and scaled products.
ServerHome blackwell_build(const std::string& server) {
  constexpr auto us = microseconds;
  return {.name = server + ".blackwell",
          .priors = {.launch_time = us(40),
                     .kernel_gap = us(1),
                     .reduce_latency = us(8),
                     .block_scaled_speed = 0.75,
                     .scaling_time = us(2),
                     .prompt_attention_speed = 1.1,
                     .dispatch_share = 0.8,
                     .latent_read_share = 0.6,
                     .latent_speed = 0.8,
                     .expert_read_share = 0.85,
                     .expert_traffic = 2,
                     .routing_time = us(10),
                     .dispatch_latency = us(25),
                     .draft_time = us(300)},
          .within = server};
}

ServerHome rocm_build(const std::string& server, const std::string& build, Seconds iteration, Seconds launch,
                      Seconds gap, double product_speed) {
  ServerHome home = blackwell_build(server);
  home.name = server + "." + build;
  ServerParameters& priors = home.priors;
  priors.iteration_time = iteration;
  priors.launch_time = launch;
  priors.kernel_gap = gap;
  priors.reduce_latency = microseconds(10);
  priors.elementwise_traffic = 1.3;
  priors.product_speed = product_speed;
  priors.weight_read_share = 0.85;
  priors.cache_read_share = 0.7;
  priors.routing_time = microseconds(20);
  priors.dispatch_latency = microseconds(50);
  return home;
}

const ParameterTable<ServerParameters>& server_table() {
  using P = ServerParameters;
  constexpr auto us = microseconds;
  static const ParameterTable<P> table{
      {{&P::iteration_time,
        "iteration_time",
        {50, 10'000, 0.7},
        "the host's time in each iteration that no kernel hides"},
       {&P::request_time, "request_time", {0.5, 300, 1}, "the host's further time for each request in an iteration"},
       {&P::launch_time,
        "launch_time",
        {3, 200, 0.6},
        "the host's time to launch a kernel in an iteration with prompts, which no graph replays"},
       {&P::kernel_gap,
        "kernel_gap",
        {0.1, 15, 0.7},
        "time that each kernel of a replayed graph takes beyond that of the shortest kernel"},
       {&P::reduce_latency,
        "reduce_latency",
        {2, 60, 0.5},
        "latency of the server's own all-reduce for small messages, including the wait for the last rank"},
       {&P::elementwise_traffic,
        "elementwise_traffic",
        "multiple",
        {0.5, 5, 0.4},
        "element-wise memory traffic, as a multiple of that of the kernels that Rackcast counts"},
       {&P::product_speed,
        "product_speed",
        "multiple",
        {0.5, 1.3, 0.12},
        "speed of its fp8 and fp4 products with their scaling, relative to the vendor's library"},
       {&P::weight_read_share,
        "weight_read_share",
        "share",
        {0.4, 1.1, 0.12},
        "memory rate of a product with few rows, relative to a square one"},
       {&P::cache_read_share,
        "cache_read_share",
        "share",
        {0.15, 1.1, 0.15},
        "memory rate of attention over a paged cache, as a share of the streaming rate"},
       {&P::block_scaled_speed,
        "block_scaled_speed",
        "share",
        {0.25, 1.1, 0.3},
        "speed of its fp8 products with a scale for each block, relative to those with one for the matrix"},
       {&P::scaling_time,
        "scaling_time",
        {0.3, 30, 0.8},
        "time to scale the input of a block-scaled product, however few its rows"},
       {&P::prompt_attention_speed,
        "prompt_attention_speed",
        "multiple",
        {0.4, 2.5, 0.25},
        "speed of its attention for prompts beside an fp8 cache, relative to the vendor's 16-bit kernel"},
       {&P::dispatch_share,
        "dispatch_share",
        "share",
        {0.08, 1.2, 0.6},
        "rate at which tokens reach their experts and come back, relative to a bulk all-to-all on the same links"},
       {&P::latent_read_share,
        "latent_read_share",
        "share",
        {0.08, 1.1, 0.5},
        "memory rate of attention over a latent cache, as a share of the streaming rate"},
       {&P::latent_speed,
        "latent_speed",
        "multiple",
        {0.2, 2, 0.4},
        "arithmetic rate of a new token's attention over a latent cache, relative to a prompt's attention"},
       {&P::expert_read_share,
        "expert_read_share",
        "share",
        {0.3, 1.15, 0.25},
        "memory rate of the experts' grouped products, relative to a square product"},
       {&P::expert_traffic,
        "expert_traffic",
        "multiple",
        {0.2, 12, 0.7},
        "traffic of sorting, scaling and summing the experts' rows, relative to one pass over their inputs and "
        "outputs"},
       {&P::routing_time,
        "routing_time",
        {2, 300, 0.8},
        "time to choose experts and sort tokens in one layer, however few the tokens"},
       {&P::dispatch_latency,
        "dispatch_latency",
        {3, 300, 0.6},
        "latency of sending tokens to their experts or back, on top of their time on the links"},
       {&P::draft_time,
        "draft_time",
        {20, 10'000, 1},
        "the host's time for each step of drafting, which no kernel hides"},
       {&P::front_time,
        "front_time",
        {500, 20'000, 0.3},
        "time for a request to pass through the HTTP server to the scheduler, and for its first token to come back"},
       {&P::handoff_time,
        "handoff_time",
        {2'000, 300'000, 0.5},
        "time to hand a request from a prefill replica to a decoding one, on top of its cache's time on the links"},
       {&P::handoff_iterations,
        "handoff_iterations",
        "iterations",
        {1, 60, 1},
        "iterations that a busy decoding replica runs before it has taken in a request's cache and streamed the first "
        "token"}},
      // A build has the server's own value wherever it has no parameter.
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
         .block_scaled_speed = 0.75,
         .scaling_time = us(2),
         .prompt_attention_speed = 1.1,
         .dispatch_share = 0.8,
         .latent_read_share = 0.6,
         .latent_speed = 0.8,
         .expert_read_share = 0.85,
         .expert_traffic = 2,
         .routing_time = us(20),
         .dispatch_latency = us(35),
         .draft_time = us(700),
         .front_time = us(8'000),
         .handoff_time = us(50'000),
         .handoff_iterations = 5}},
       rocm_build("software.vllm", "rocm", us(1000), us(25), us(2), 0.95),
       {"software.tensorrt-llm",
        {.iteration_time = us(500),
         .request_time = us(4),
         .launch_time = us(30),
         .kernel_gap = us(2),
         .reduce_latency = us(8),
         .elementwise_traffic = 1,
         .product_speed = 1,
         .weight_read_share = 0.95,
         .cache_read_share = 0.9,
         .block_scaled_speed = 0.75,
         .scaling_time = us(2),
         .prompt_attention_speed = 1.1,
         .dispatch_share = 0.8,
         .latent_read_share = 0.6,
         .latent_speed = 0.8,
         .expert_read_share = 0.85,
         .expert_traffic = 2,
         .routing_time = us(20),
         .dispatch_latency = us(35),
         .draft_time = us(200),
         .front_time = us(8'000),
         .handoff_time = us(50'000),
         .handoff_iterations = 5}},
       blackwell_build("software.tensorrt-llm"),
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
         .block_scaled_speed = 0.75,
         .scaling_time = us(2),
         .prompt_attention_speed = 1.1,
         .dispatch_share = 0.8,
         .latent_read_share = 0.6,
         .latent_speed = 0.8,
         .expert_read_share = 0.85,
         .expert_traffic = 2,
         .routing_time = us(20),
         .dispatch_latency = us(35),
         .draft_time = us(700),
         .front_time = us(8'000),
         .handoff_time = us(50'000),
         .handoff_iterations = 5}},
       blackwell_build("software.sglang"),
       // SGLang ships an image for each of AMD's generations.
       rocm_build("software.sglang", "cdna3", us(500), us(40), us(4), 0.9),
       rocm_build("software.sglang", "cdna4", us(500), us(40), us(2), 0.9)}};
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
        "share of the datasheet's rate that a server's fp4 products reach, relative to the share that fp8 reaches"},
       {&P::exposed_host_share,
        "exposed_host_share",
        "share",
        {0.02, 1, 0.7},
        "share of the host's time that stays exposed when a server prepares the next iteration during this one"},
       {&P::load_skew,
        "load_skew",
        "share",
        {0.05, 3, 0.4},
        "standard deviation of an expert's share of a large batch, relative to the mean"},
       {&P::balanced_skew,
        "balanced_skew",
        "share",
        {0.02, 3, 0.5},
        "`load_skew` for a group of over eight GPUs, where servers move and copy experts to even out the load"},
       {&P::mtp_acceptance,
        "mtp_acceptance",
        "share",
        {0.5, 0.95, 0.1},
        "the chance that a multi-token prediction head's draft is kept, if those before it were"},
       {&P::tokenizing_time, "tokenizing_time", {0.2, 20, 0.5}, "the front end's time for each token of a prompt"}},
      {{.name = "kernels.serving",
        .priors = {.routing_evenness = 0.7,
                   .expert_padding = 64,
                   .vector_gain = 0.1,
                   .fp4_speed = 0.9,
                   .exposed_host_share = 0.4,
                   .load_skew = 1.2,
                   .balanced_skew = 0.8,
                   .mtp_acceptance = 0.8,
                   .tokenizing_time = microseconds(2)},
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
       {{"sglang", 2048, 8192, 0.9, false, false, 0, 0.7},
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

ServingSoftware usual_server(const std::string& name, const Gpu& gpu) {
  ServingSoftware software = find_server(name).usual;
  if (name == "vllm" && (gpu.memory < gibibytes(70) || gpu.architecture == "ampere")) {
    software.max_batch = 256;
    software.max_batch_tokens = 2048;
  }
  if (name == "sglang" && gpu.memory < gibibytes(35)) software.max_batch_tokens = 2048;
  if (name == "sglang" && gpu.memory >= gibibytes(160)) software.max_batch_tokens = 16384;
  return software;
}

ServerParameters server_parameters(const Profile& profile, const ServingSoftware& software, const Gpu& gpu) {
  const bool rocm = gpu.architecture.starts_with("cdna");
  if (rocm && software.base == "tensorrt-llm") {
    refuse("workload.software", "\"tensorrt-llm\"", "it does not run on " + gpu.name, "use vllm or sglang");
  }
  const std::string home = "software." + find_server(software.base).usual.base;
  const ServerParameters usual = server_table().resolve(profile, home);
  // No measured run tells vLLM's Blackwell kernels from its others.
  if (!rocm && (gpu.architecture != "blackwell" || software.base == "vllm")) return usual;
  return server_table().resolve(profile, home + "." + (software.base == "vllm" ? "rocm" : gpu.architecture), usual);
}

DecodingParameters decoding_parameters(const Profile& profile) {
  return decoding_table().resolve(profile, "kernels.serving");
}

void list_serving_parameters(std::vector<Parameter>& parameters) {
  decoding_table().list(parameters);
  server_table().list(parameters);
}

}  // namespace rackcast
