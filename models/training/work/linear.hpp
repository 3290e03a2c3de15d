#pragma once

#include "models/training/work/work_writer.hpp"

namespace rackcast::training {

// A weight matrix, or `count` of them in a grouped product, as one rank holds it.
struct Linear {
  double rows = 0;  // for each matrix
  double inputs = 0, outputs = 0;
  double count = 1;
  bool full_precision = false;  // stays in 16 bits in an fp8 run
  bool adapted = false;         // gets a LoRA adapter
  bool biased = false;
  bool grouped = false;   // the experts' matrices
  bool inner = false;     // of those, the one whose input has an expert's inner width
  bool is_table = false;  // the head or the patches' projection, which QLoRA leaves in 16 bits
};

// Traffic to make the narrow copies of one value.
double cast_bytes(const RankShare& share);

// The products and tensor-parallel collectives of linear layers. A column-parallel layer gathers its input, and a
// row-parallel one sums its output; backward they swap.
class Linears {
 public:
  Linears(const JobSetup& setup, const RankShare& share, WorkWriter& out);

  // With no collective.
  void local(const Linear& linear, Phase phase);
  void column(std::span<const Linear> linears, Phase phase);
  void row(const Linear& linear, Phase phase);

  // The hidden state among tensor ranks: gathered from their shares of the sequence, or summed.
  Call gather(bool may_be_narrow) const;
  Call sum() const;

 private:
  void column_forward(std::span<const Linear> linears);
  void column_backward(std::span<const Linear> linears, bool with_weights);
  void row_forward(const Linear& linear);
  void row_backward(const Linear& linear, bool with_weights);

  ProductTime product(const Linear& linear, double m, double n, double k, double output_bytes = 0) const;
  ProductTime adapter(const Linear& linear, double inputs, double outputs) const;
  ProductTime output(const Linear& linear) const;
  ProductTime input_gradient(const Linear& linear) const;
  ProductTime weight_gradient(const Linear& linear) const;
  void relayout(const Call& call);
  void fork(const Call& call, double exposed_share);
  void exchange(const Call& call);
  // What comes before a product: casting `activations` and the weights, unpacking, and the work around an adapter.
  void prepare(const Linear& linear, double activations, Phase phase);

  const JobSetup& setup_;
  const RankShare& share_;
  WorkWriter& out_;
  bool split_sequence_;
  bool pipelined_;  // collectives run in pieces beside the products that they feed
  double exposed_;
};

}  // namespace rackcast::training
