#include "models/training/memory/activations.hpp"

#include <algorithm>

namespace rackcast::training {
namespace {

using layers::Projection;
using layers::Role;

// Under a graph of the whole step, an expert's buffers have room for that many times its mean load.
constexpr double padded_capacity = 1.5;

// A rotation or a copy saves nothing, and hands on what the step before it made.
bool only_rearranges(const layers::Step& step) {
  const auto* elementwise = std::get_if<layers::Elementwise>(&step);
  return std::holds_alternative<layers::Rotary>(step) || (elementwise != nullptr && elementwise->operands == 0);
}

// Walks a layer's steps, each of which saves the inputs that its backward pass needs. An input that recomputation makes
// again is not kept.
class Saver {
 public:
  Saver(const RankShare& share, const layers::LayerSteps& layer)
      : share_(share), trainer_(share.trainer), layer_(layer) {}

  LayerActivations walk() {
    for (const layers::Step& step : layer_.steps) {
      recomputed_ = is_recomputed(share_, layer_, step);
      std::visit([&](const auto& known) { visit(known); }, step);
      if (only_rearranges(step)) continue;
      remade_ = recomputed_;
      previous_ = &step;
    }
    sum_.scratch += values(2 * share_.tokens * share_.job.model.hidden);
    return sum_;
  }

  // What PyTorch's selective recomputation keeps: the residual stream, and every second product's result.
  Bytes second_products;

 private:
  enum class Fate { kept, remade, feed_forward };

  Bytes values(double count) const { return {count * share_.value_bytes}; }
  Fate input_fate(Fate otherwise = Fate::kept) const { return remade_ ? Fate::remade : otherwise; }

  void save(Bytes bytes, Fate fate) {
    sum_.all += bytes;
    if (fate == Fate::remade) return;
    const bool offloads = fate == Fate::feed_forward && share_.plan.offload.has(Offloaded::activations);
    (offloads ? sum_.offloaded : sum_.kept) += bytes;
  }

  bool copies_for_adapters() const { return share_.job.lora && trainer_.fusion.adapter_input.forward > 0; }

  // Bytes for each value of a product's input. A frozen matrix needs none, and an adapter has its own copy.
  double input_bytes(const Projection& projection) const {
    if (!share_.job.lora)
      return share_.narrow && trainer_.keeps_narrow_inputs ? share_.narrow_bytes() : share_.value_bytes;
    if (!is_adapted(share_.job, projection.role)) return 0;
    const bool own_copies = copies_for_adapters() && projection.joinable;
    return share_.value_bytes * (own_copies ? static_cast<double>(projection.matrices.size()) : 1);
  }

  // Tensors of the inner width that an activation saves: its inputs, and any results of its own kernels.
  Bytes activation_inputs(const layers::Activation& activation, double rows) const {
    // Megatron's recipes for narrow fine-tunes store them in fp8 too.
    const bool narrow = share_.job.lora && share_.narrow && trainer_.keeps_narrow_inputs;
    return {rows * activation.width * ((activation.gated ? trainer_.fusion.kept_gated : 2) - 1) *
            (narrow ? 1 : share_.value_bytes)};
  }

  double norm_bytes() const {
    if (uses_layer_norm(share_.job.model)) return share_.value_bytes;
    // A frozen norm saves its input alone.
    return std::min(trainer_.fusion.kept_norm_bytes, share_.job.lora ? 4.0 : 6.0) * share_.value_bytes / 2;
  }

  void visit(const layers::Norm& norm) {
    const double count = share_.norm_tokens * norm.width;
    save({count * (norm_bytes() * std::max(1.0, norm.count) + (trainer_.dropout ? 1 : 0))}, Fate::kept);
    second_products += values(count);
  }

  void visit(const Projection& projection) {
    // Attention has saved its output already.
    const bool shared = previous_ != nullptr && std::holds_alternative<layers::Attend>(*previous_) &&
                        input_bytes(projection) == share_.value_bytes && !copies_for_adapters();
    if (shared) return;
    // Without gathering it again in backward, a column's input is kept whole.
    const bool own_tokens = projection.parallel == Projection::Parallel::whole ||
                            (projection.parallel == Projection::Parallel::column && trainer_.overlaps_input_gradient);
    double width = 0;
    for (const layers::Matrix& matrix : projection.matrices)
      width = (projection.joinable ? 0 : width) + matrix.inputs * matrix.count;
    save({(own_tokens ? share_.norm_tokens : share_.tokens) * width * input_bytes(projection)},
         input_fate(projection.role == Role::mlp ? Fate::feed_forward : Fate::kept));
  }

  void visit(const layers::Attend& attend) {
    const double bytes = trainer_.narrow_attention ? 1 : share_.value_bytes;
    const double inputs =
        share_.tokens * (attend.heads * attend.qk_dim + attend.kv_heads * (attend.qk_dim + attend.v_dim));
    const double output = share_.tokens * attend.heads * attend.v_dim;
    save({inputs * bytes}, input_fate());
    // Spread by heads, attention's output is another tensor than the one that goes on.
    const bool transposed = share_.plan.context > 1 && share_.plan.context_exchange == ContextExchange::all_to_all;
    save({output * bytes * (transposed ? 2 : 1)}, Fate::kept);
    second_products += values(inputs + output);
    if (trainer_.attention != AttentionKernel::unfused) return;
    const double scores = share_.tokens * attend.heads * static_cast<double>(share_.job.sequence_length);
    save({scores * (trainer_.dropout ? 2 * share_.value_bytes + 1 : share_.value_bytes)},
         recomputed_ ? Fate::remade : Fate::kept);
    sum_.scratch += values(2 * scores);
  }

  void visit(const layers::Index& index) {
    save(values(share_.tokens * (index.heads + 1) * index.dim) + Bytes{4 * share_.tokens * index.selected}, Fate::kept);
  }

  void visit(const layers::Scan& scan) {
    second_products += values(share_.tokens * scan.inputs);
    // Backward makes its inputs again from the convolution's, and each chunk's state and its gradient in fp32.
    if (scan.chunk > 0) sum_.scratch += Bytes{8 * share_.tokens * scan.state / scan.chunk};
  }

  void visit(const layers::Elementwise& elementwise) {
    const double count = (elementwise.on_own_tokens ? share_.norm_tokens : share_.tokens) * elementwise.values;
    save({count * ((elementwise.operands - 1) * share_.value_bytes +
                   (elementwise.is_norm ? norm_bytes() : share_.value_bytes))},
         input_fate());
  }

  void visit(const layers::Activation& activation) {
    save(activation_inputs(activation, share_.tokens), input_fate(Fate::feed_forward));
    second_products += values(share_.tokens * activation.width);
    sum_.scratch += values(2 * share_.tokens * activation.width);
  }

  void visit(const layers::Routed& routed) {
    const double rows = share_.routed_rows(routed);
    const double inner = rows * routed.activation.width;
    const Fate fate = recomputed_ ? Fate::remade : Fate::feed_forward;
    save(values(share_.norm_tokens * routed.router.inputs), input_fate());
    // Each unfused product of the routing weights with the experts' output saves that too.
    const double weighted = trainer_.fusion.expert_activation.forward > 0 ? share_.value_bytes : 0;
    save({rows * routed.width() * (input_bytes(routed.up) + weighted)}, fate);
    save(activation_inputs(routed.activation, rows), fate);
    save({inner * input_bytes(routed.down)},
         share_.recomputes(RecomputedModule::expert_activation) ? Fate::remade : fate);
    second_products += values(inner);
    sum_.scratch += values(2 * inner + 2 * rows * routed.width()) * (trainer_.fuses_experts() ? padded_capacity : 1);
  }

  void visit(const layers::Rotary& /*saves_nothing*/) {}

  const RankShare& share_;
  const Trainer& trainer_;
  const layers::LayerSteps& layer_;
  LayerActivations sum_;
  const layers::Step* previous_ = nullptr;
  bool recomputed_ = false;  // the step at hand
  bool remade_ = false;      // its input
};

}  // namespace

bool is_recomputed(const RankShare& share, const layers::LayerSteps& layer, const layers::Step& step) {
  if (share.plan.recompute != Recompute::selective) return false;
  if (only_rearranges(step)) return share.job.model.latent_attention && share.recomputes(RecomputedModule::latent_up);
  // Shared experts belong to the experts' module.
  const RecomputedModule feed_forward =
      layer.find<layers::Routed>() != nullptr ? RecomputedModule::experts : RecomputedModule::mlp;
  const layers::Overloaded recomputed{
      [&](const layers::Norm& /*norm*/) { return share.recomputes(RecomputedModule::norms); },
      [&](const layers::Attend& /*attend*/) { return share.recomputes(RecomputedModule::attention_core); },
      [&](const layers::Activation& /*activation*/) { return share.recomputes(feed_forward); },
      [&](const layers::Routed& /*routed*/) { return share.recomputes(RecomputedModule::experts); },
      [&](const Projection& projection) {
        return (projection.role == Role::latent_up && share.recomputes(RecomputedModule::latent_up)) ||
               (projection.role == Role::mlp && share.recomputes(feed_forward));
      },
      [](const auto& /*other*/) { return false; }};
  return std::visit(recomputed, step);
}

LayerActivations layer_activations(const RankShare& share, Block layer) {
  Saver saver(share, share.steps(layer));
  LayerActivations saved = saver.walk();
  const Bytes input{share.norm_tokens * share.stream_width() * share.value_bytes};
  if (layer.recomputed()) {
    // The layer's input is then all that there is to offload.
    const bool offloads = share.plan.offload.has(Offloaded::activations);
    saved.kept = offloads ? Bytes{} : input;
    saved.offloaded = offloads ? input : Bytes{};
  } else if (share.recomputes_products()) {
    saved.offloaded = std::min(saved.offloaded, saver.second_products / 2);
    saved.kept = saver.second_products - saved.offloaded;
  }
  return saved;
}

std::vector<LayerActivations> activations_by_block(const RankShare& share, int types) {
  std::vector<LayerActivations> all(Block::layer(types, false).index);
  for (Block block = Block::layer(0, false); block.index < std::ssize(all); ++block.index) {
    all[block.index] = layer_activations(share, block);
  }
  return all;
}

}  // namespace rackcast::training
