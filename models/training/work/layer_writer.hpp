#pragma once

#include <optional>
#include <vector>

#include "models/training/work/dispatch.hpp"
#include "models/training/work/linear.hpp"
#include "models/training/work/mixing.hpp"

namespace rackcast::training {

// Turns a layer's steps into one rank's kernels and collectives, for one kind of pass.
class LayerWriter {
 public:
  LayerWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, WorkWriter& out);

  // A backward pass begins with the part of the forward pass that the plan runs again.
  void write(Block block, PassKind kind);

 private:
  // In a paired pass, the layer's kernels stand in for its partner's: those around the experts hide one exchange, and
  // the experts' own the other.
  struct Pairing {
    PartTimes around, experts;
    std::optional<Dispatch> dispatch;
  };

  void forward(const layers::LayerSteps& layer, bool to_the_end);
  void recompute(Block block);
  void recompute_second_products(const layers::LayerSteps& layer);
  void backward(const layers::LayerSteps& layer, Phase phase);
  void hide_dispatches();

  // With the host's time to launch it.
  void run_step(const layers::Step& step, Phase phase);

  void run(const layers::Norm& norm, Phase phase);
  void run(const layers::Projection& projection, Phase phase);
  void run(const layers::Rotary& rotary, Phase phase);
  void run(const layers::Elementwise& elementwise, Phase phase);
  void run(const layers::Activation& activation, Phase phase);
  void run(const layers::Routed& routed, Phase phase);
  void run(const auto& mixer, Phase phase) { mixing_.run(mixer, phase); }

  void activate_experts(const layers::Routed& routed, Phase phase);
  std::vector<Linear> linears_of(const layers::Projection& projection) const;
  std::vector<Linear> linears_of(const layers::Routed& routed, const layers::Projection& projection) const;

  const JobSetup& setup_;
  const RankShare& share_;
  const AxisShapes& shapes_;
  const Trainer& trainer_;
  WorkWriter& out_;
  Linears linears_;
  Mixing mixing_;
  std::optional<Pairing> pairing_;
};

}  // namespace rackcast::training
