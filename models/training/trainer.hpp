#pragma once

#include <vector>

#include "models/compute/operators.hpp"
#include "models/training/job.hpp"
#include "models/training/plan.hpp"
#include "models/training/trainers/fusion.hpp"
#include "models/training/trainers/parameters.hpp"

namespace rackcast {

// Whether compute goes on while activations travel between stages.
enum class Sends { blocking, overlapped_if_interleaved, overlapped };

// How one trainer goes about a step, as read from its source and documentation.
struct Trainer {
  Fusion fusion;
  AttentionKernel attention = AttentionKernel::portable;
  int usual_zero = 1;
  bool usual_sequence_parallel = false, usual_overlap_tensor = false, usual_overlap_data = false;
  // Weights in 16 bits beside an fp32 master copy; otherwise fp32 weights, cast for each use.
  bool master_weights = true;
  double gradient_bytes = 4;             // as kept
  double reduced_bytes = 4;              // as sent
  bool accumulates_in_product = false;   // the weights' gradient is added up inside its product
  bool joins_projections = true;         // queries, keys and values in one product; gate and up in another
  bool overlaps_input_gradient = false;  // its collective, and gathering the input again, run beside products
  Sends sends = Sends::blocking;
  bool splits_sends = false;              // among tensor ranks, also without sequence parallelism
  bool recomputes_products = false;       // selective recomputation redoes every second product, not the attention core
  bool recomputes_only_needed = false;    // full recomputation stops before a layer's last product
  bool reduces_whole_gradients = false;   // ZeRO 1 all-reduces, though each rank needs only its shard
  bool shards_once_in_pipelines = false;  // weights stay gathered, and gradients unreduced, for the whole step
  bool keeps_narrow_weights = false;      // fp8 copies last for the step
  bool gathers_narrow_inputs = false;     // they are cast to fp8 before tensor ranks gather them
  bool gathers_context = false;  // all keys and values at once, repeated for every query head, instead of in a ring
  // Rescaling attention's running output in fp32 after each block of keys, and adding up gradients likewise.
  PassBytes context_merge{8, 12};
  bool dropout = false;
  bool keeps_stage_outputs = false;    // until their backward pass
  bool widens_bf16_gradients = false;  // under bf16 it keeps, and sends, an fp32 copy of the gradients
  bool copies_gradient_shard = false;  // to fp32, for the optimizer
  double spare_gradient_bytes = 0;     // of a 16-bit gradient beside the one kept
  bool waits_for_counts = true;        // of each expert's tokens, before the host launches their products
  bool joins_expert_projections = true;
  bool keeps_narrow_inputs = false;  // a narrow product saves its input as it used it

  // The job's switches, with the trainer's usual for those left out.
  CudaGraphs graphs = CudaGraphs::none;
  Dispatcher dispatcher = Dispatcher::alltoall;          // among the GPUs of one scale-up domain
  Dispatcher network_dispatcher = Dispatcher::alltoall;  // where the experts span several
  bool narrow_attention = false;
  bool narrow_weights = false;  // where `keeps_narrow_weights`, those copies replace the 16-bit ones
  bool gathers_narrow_weights = false;

  TrainerParameters fitted;
  double router_skew = 0;  // see KernelParameters; 0 under balanced routing

  // With the step in one graph, the GPU sizes and launches the experts' kernels itself, fused and on padded buffers.
  bool fuses_experts() const { return graphs == CudaGraphs::step; }
};

// The one that the plan's expert ranks use on that node.
Dispatcher dispatcher_of(const Trainer& trainer, const Plan& plan, const Node& node);

// Throws InputError for an unknown name.
Trainer trainer_for(const TrainingJob& job, const Profile& profile);
// With what is usual on that kind of node.
Trainer trainer_for(const TrainingJob& job, const Profile& profile, const Node& node);

}  // namespace rackcast
