#pragma once

#include <variant>
#include <vector>

// What one rank does to one token in a layer, as data. A kind of layer lists its steps once; training and serving each
// derive their weights, kernels, saved activations, cache and traffic from the list.
namespace rackcast::layers {

// How a layer is spread over GPUs.
struct Split {
  int tensor = 1;
  int expert = 1;
  int expert_tensor = 1;
  bool decoding = false;  // a server may arrange the same weights in another way than a trainer

  friend auto operator<=>(const Split&, const Split&) = default;
};

// What a matrix is for. It decides which get LoRA's adapters, and which stay in 16 bits.
enum class Role { mixer_input, mixer_output, latent_down, latent_up, mlp, expert, router };

struct Matrix {
  double inputs = 0, outputs = 0;
  double count = 1;  // heads that each have one
};

// Matrix products, with the collective that tensor parallelism puts around them.
struct Projection {
  // A `column` projection gathers its input and a `row` one sums its output. A `whole` one stands on every rank, which
  // gives it its own share of the sequence. A `local` one belongs to a rank's own heads, and needs no collective.
  enum class Parallel { whole, column, row, local };

  Parallel parallel = Parallel::whole;
  Role role = Role::mlp;
  std::vector<Matrix> matrices;
  bool joinable = false;  // they read one input, so one product can serve for all

  // The matrices as software runs them that `joins` them where it can.
  std::vector<Matrix> products(bool joins) const;
};

// The normalisation of the residual stream before a sublayer, with the addition after it.
struct Norm {
  double width = 0;
  double count = 1;  // above 1 where the sublayer's output is normalised too
};

struct Rotary {
  double values = 0;
};

// Softmax attention over earlier tokens.
struct Attend {
  double heads = 0, kv_heads = 0;
  double qk_dim = 0, v_dim = 0;
  double cached_values = 0;                        // that a token leaves in a server's cache
  double decoding_qk_dim = 0, decoding_v_dim = 0;  // with which a new token meets that cache
  // A token sees the latest `window` tokens, and besides them entries that each stand for `compression` tokens of the
  // whole past. Plain attention has no window, and an entry for every token.
  int window = 0;
  bool chunked = false;  // the window starts afresh every `window` tokens
  int compression = 1;   // 0 where it sees nothing beyond the window
  int selected = 0;      // the most entries that it sees, which an Index chooses; 0 for all

  // Keys that a mean query of a sequence attends to, after masking.
  double keys_seen(double length, bool causal) const;
};

// Scores every earlier entry with small heads, to choose the few that attention will see.
struct Index {
  double heads = 0, dim = 0;
  int compression = 1;       // tokens for each entry
  int selected = 0;          // entries that are chosen
  double cached_values = 0;  // that an entry leaves in a server's cache, at a byte each
};

// A linear recurrence in place of attention. Trainers and prompts run it in chunks, as matrix products that hand a
// state on.
struct Scan {
  double heads = 0;
  double multiplications = 0;      // forward, for one token
  double inputs = 0, outputs = 0;  // values of one token
  double state = 0;                // values of one sequence
  int chunk = 1;                   // tokens between two states; 0 where states never leave the multiprocessor
  double recent_inputs = 0;        // values of one sequence that a server keeps for the convolution before it

  // Servers keep the state in 32 bits, and the recent inputs in 16.
  double served_bytes() const { return 4 * state + 2 * recent_inputs; }
};

// Any other fused work on each value: a gate, a short convolution, or a norm inside a sublayer.
struct Elementwise {
  double values = 0;
  double operands = 1;  // tensors of that size that it reads, and keeps for backward
  bool is_norm = false;
  bool on_own_tokens = false;     // each tensor rank takes whole values of its share of the sequence
  bool between_products = false;  // it reads one product's output, and writes the next one's input
};

struct Activation {
  double width = 0;
  bool gated = false;
};

// Tokens go to their experts, through one of these feed-forwards each, and back.
struct Routed {
  int count = 0, active = 0;
  int local = 0;  // experts of this rank
  Matrix router;
  Projection up;
  Activation activation;
  Projection down;
  int groups = 1, visited_groups = 1;  // a token chooses its experts within that many of the groups

  double width() const { return down.matrices.front().outputs; }
};

using Step = std::variant<Norm, Projection, Rotary, Attend, Index, Scan, Elementwise, Activation, Routed>;

// Parameters that one rank computes with.
struct Weights {
  double dense = 0, expert = 0;

  double total() const { return dense + expert; }
  Weights& operator+=(Weights other) { return *this = {dense + other.dense, expert + other.expert}; }
  friend Weights operator*(Weights weights, double count) { return {weights.dense * count, weights.expert * count}; }
};

struct LayerSteps {
  std::vector<Step> steps;  // in the order of a forward pass
  Weights vectors;          // parameters outside the matrices: norms and biases
  int sublayers = 0;
  int serving_kernels = 0;   // that a server launches beside the products and the routing
  double pending_bytes = 0;  // that a server keeps for each sequence, of tokens that no cached entry holds yet

  Weights weights() const;

  // The sum of `figure` over the steps of that kind.
  template <class Kind, class Figure>
  double sum(Figure figure) const {
    double total = 0;
    for (const Step& step : steps) {
      if (const Kind* found = std::get_if<Kind>(&step)) total += figure(*found);
    }
    return total;
  }

  // The first step of that kind, or null.
  template <class Kind>
  const Kind* find() const {
    for (const Step& step : steps) {
      if (const Kind* found = std::get_if<Kind>(&step)) return found;
    }
    return nullptr;
  }
};

// For std::visit over a Step.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace rackcast::layers
