#pragma once

#include <cstdint>

namespace rackcast::training {

// A `backward` pass finds the gradients of its input and of its weights together. A schedule may instead run the two
// apart, since no other stage waits for the second.
enum class Phase : std::uint8_t { forward, backward, input_gradient, weight_gradient };

// Which work a pass does.
struct PassKind {
  Phase phase = Phase::forward;
  // A paired forward pass is followed by its partner, a backward pass. Each one's kernels hide the other's expert
  // traffic.
  bool paired = false;

  static constexpr int count = 8;
  int index() const { return 2 * static_cast<int>(phase) + (paired ? 1 : 0); }

  bool forward() const { return phase == Phase::forward; }
  // Whether it takes its input from one chunk and hands its output to another.
  bool travels() const { return phase != Phase::weight_gradient; }
  bool finds_weight_gradients() const { return phase == Phase::backward || phase == Phase::weight_gradient; }
};

// One micro-batch through one chunk of the model.
struct Pass {
  PassKind kind;
  int chunk = 0;
  int micro_batch = 0;
  // A round is the micro-batches that a chunk runs in a row, before the stage turns to its next chunk.
  bool opens_round = true, closes_round = true;
};

}  // namespace rackcast::training
