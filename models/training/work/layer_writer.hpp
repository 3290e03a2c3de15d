#pragma once

#include <vector>

#include "models/training/work/linear.hpp"

namespace rackcast::training {

// Turns a layer's steps into one rank's kernels and collectives, for one kind of pass.
class LayerWriter {
 public:
  LayerWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, WorkWriter& out);

  // A backward pass begins with the part of the forward pass that the plan runs again.
  void write(const layers::LayerSteps& layer, Phase phase);

 private:
  void forward(const layers::LayerSteps& layer, bool to_the_end);
  void recompute(const layers::LayerSteps& layer);
  void recompute_second_products(const layers::LayerSteps& layer);

  void run(const layers::Norm& norm, Phase phase);
  void run(const layers::Projection& projection, Phase phase);
  void run(const layers::Rotary& rotary, Phase phase);
  void run(const layers::Attend& attend, Phase phase);
  void run(const layers::Activation& activation, Phase phase) { activate(activation, share_.tokens, phase); }
  void run(const layers::Index& index, Phase phase);
  void run(const layers::Scan& scan, Phase phase);
  void run(const layers::Elementwise& elementwise, Phase phase);
  void run(const layers::Routed& routed, Phase phase);

  void activate(const layers::Activation& activation, double rows, Phase phase);
  AttentionTime attention_time(const layers::Attend& attend) const;
  std::vector<Linear> linears_of(const layers::Projection& projection) const;
  std::vector<Linear> linears_of(const layers::Routed& routed, const layers::Projection& projection) const;

  const JobSetup& setup_;
  const RankShare& share_;
  const AxisShapes& shapes_;
  const Trainer& trainer_;
  WorkWriter& out_;
  Linears linears_;
};

}  // namespace rackcast::training
