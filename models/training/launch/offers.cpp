#include "models/training/launch/offers.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace rackcast {
namespace {

bool is_one_of(const Gpu& gpu, std::initializer_list<std::string_view> architectures) {
  return std::ranges::find(architectures, gpu.architecture) != architectures.end();
}

bool has_cuda(const Gpu& gpu) { return is_one_of(gpu, {"volta", "ampere", "ada", "hopper", "blackwell"}); }

std::vector<Dispatcher> dispatchers_on(const Node& node) {
  std::vector<Dispatcher> all{Dispatcher::hybridep, Dispatcher::deepep, Dispatcher::alltoall};
  std::erase_if(all, [&](Dispatcher dispatcher) { return !runs_on(dispatcher, node); });
  return all;
}

TrainerOffers megatron_core_offers(const TrainingJob& job, const Node& node) {
  const bool blackwell = node.gpu.architecture == "blackwell";
  const Transformer& model = job.model;
  TrainerOffers offers{.dispatchers = dispatchers_on(node),
                       .context_exchanges = {ContextExchange::ring, ContextExchange::all_to_all},
                       .fp8_weights = true,
                       .overlap_experts = true,
                       .recompute_layers = true,
                       .recompute_modules = true,
                       .offload = {Offloaded::optimizer, Offloaded::activations}};
  if (has_cuda(node.gpu)) {
    offers.cuda_graphs = {CudaGraphs::layers, CudaGraphs::none};
    // Experts can be in a graph only where their products take their sizes from the GPU's own memory.
    if (!model.experts || blackwell) offers.cuda_graphs.insert(offers.cuda_graphs.begin(), CudaGraphs::step);
  }
  // On Hopper, cuDNN's fp8 attention trains only with plain heads and no window.
  const bool plain = !model.latent_attention && !model.window;
  offers.fp8_attention = job.software.flash_attention && (blackwell || (node.gpu.architecture == "hopper" && plain));
  return offers;
}

TrainerOffers torchtitan_offers(const TrainingJob& job, const Node& node) {
  TrainerOffers offers{.dispatchers = dispatchers_on(node),
                       .schedules = {PipelineSchedule::one_forward_one_backward, PipelineSchedule::zero_bubble,
                                     PipelineSchedule::dualpipe_v},
                       .fp8_weights = job.software.fp8_scaling == Fp8Scaling::tensor,
                       .overlap_experts = true,
                       .offload = {Offloaded::optimizer}};
  if (has_cuda(node.gpu) && !job.model.experts) offers.cuda_graphs = {CudaGraphs::step, CudaGraphs::none};
  return offers;
}

}  // namespace

bool runs_on(Dispatcher dispatcher, const Node& node) {
  if (dispatcher == Dispatcher::alltoall) return true;
  if (dispatcher == Dispatcher::deepep && is_one_of(node.gpu, {"cdna3", "cdna4"})) return true;
  return node.scale_up.kind == ScaleUpKind::nvswitch && is_one_of(node.gpu, {"ampere", "hopper", "blackwell"});
}

TrainerOffers offers_for(const TrainingJob& job, const Node& node) {
  const std::string& trainer = job.software.base;
  if (trainer == "megatron-core") return megatron_core_offers(job, node);
  if (trainer == "pytorch") return torchtitan_offers(job, node);
  if (trainer == "megatron-deepspeed") {
    return {.context_exchanges = {ContextExchange::all_to_all},
            .recompute_layers = true,
            .offload = {Offloaded::optimizer}};
  }
  if (trainer == "transformers") {
    return {.context_exchanges = {ContextExchange::ring, ContextExchange::all_to_all},
            .offload = {Offloaded::optimizer, Offloaded::activations}};
  }
  return {.recompute_layers = trainer == "llm-foundry"};
}

}  // namespace rackcast
