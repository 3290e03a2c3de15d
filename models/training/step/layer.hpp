#pragma once

#include <vector>

#include "models/training/step/linear.hpp"

namespace rackcast::training {

// The kernels and collectives of one transformer layer on one rank.
class Layer {
 public:
  Layer(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, bool with_experts);

  void forward(WorkWriter& out) const;
  // The part of the forward pass that the plan runs again.
  void recompute(WorkWriter& out) const;
  void backward(WorkWriter& out) const;

 private:
  struct FeedForward {
    std::vector<Linear> up;
    Linear down;
  };

  FeedForward feed_forward(double rows, double width, double count) const;
  void lay_out_attention();
  void lay_out_experts(const AxisShapes& shapes);

  void forward(WorkWriter& out, bool to_the_end) const;
  void attend(WorkWriter& out, bool forward) const;
  void normalise(WorkWriter& out, bool forward) const;
  void rotate(WorkWriter& out, bool forward) const;
  void activate(WorkWriter& out, const FeedForward& network, bool forward) const;
  void run_experts(WorkWriter& out, bool forward) const;

  const JobSetup& setup_;
  const RankShare& share_;
  const Transformer& model_;
  const Fusion& fusion_;
  Linears linears_;
  std::vector<Linear> latent_;  // down to a latent attention's small ranks, on each rank's own tokens
  std::vector<Linear> projections_;
  Linear attention_output_;
  AttentionTime attention_;
  std::optional<FeedForward> dense_;  // the layer's own, or its shared experts
  std::optional<FeedForward> routed_;
  Linear router_;
  Call dispatch_;
  Seconds dispatch_wait_;
};

}  // namespace rackcast::training
