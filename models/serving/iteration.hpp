#pragma once

#include <array>
#include <optional>
#include <vector>

#include "models/compute/operators.hpp"
#include "models/serving/links/replica_links.hpp"
#include "models/serving/server.hpp"

namespace rackcast {

// What one replica does in one iteration.
struct IterationWork {
  double decoding = 0;  // requests that add one token
  ByReach cached{};     // tokens that they have within each reach
  double prompts = 0;   // requests that read some of their prompt
  double prompt_tokens = 0;
  ByReach prompt_pairs{};   // of a query and a token within each reach
  double first_tokens = 0;  // prompts that end
  int drafts = 0;           // that each decoding request has checked, beside its own token

  double checked() const { return decoding * (1 + drafts); }
  double tokens() const { return checked() + prompt_tokens; }
  double sampled() const { return checked() + first_tokens; }
  // With that many requests in the place of each.
  IterationWork times(double count) const {
    return {decoding * count,     cached * count,       prompts * count, prompt_tokens * count,
            prompt_pairs * count, first_tokens * count, drafts};
  }
};

// A mean GPU's time, by what it waits for.
struct IterationTime {
  enum Part {
    matrix,
    weight_reads,
    attention,
    cache_reads,
    elementwise,
    host,
    tensor_parallel,
    expert_parallel,
    pipeline_sends,
    pipeline_bubble,
    drafting,
    part_count
  };
  std::array<Seconds, part_count> parts{};

  Seconds total() const;
  void add(const IterationTime& other, double times);
};

// Times iterations from their kernels and collectives. What depends on a count of tokens alone is timed at eight
// sizes an octave and interpolated, unless `exact`.
class IterationModel {
 public:
  IterationModel(const ServingJob& job, const Deployment& deployment, const Operators& operators,
                 const ServerParameters& server, const DecodingParameters& decoding, ReplicaLinks& links, bool exact);

  IterationTime time(const IterationWork& work);
  // Tokens that a request drafts in a batch of that size, and those that it gains from an iteration on average.
  int drafts_for(double batch);
  double tokens_gained(int drafts) const;
  // That many requests at the job's mean length, decoding alone or reading their prompts alone.
  IterationWork mean_decoding(double batch) const;
  IterationWork mean_prompts(double prompts) const;
  // From a client's request to the scheduler's queue.
  Seconds front_time(int prompt) const { return server_.front_time + decoding_.tokenizing_time * prompt; }
  const ServerParameters& server() const { return server_; }
  // The buffers that a replica's collectives carry for so many tokens, of which so many were sampled from.
  ReplicaLinks::Moved moved(double tokens, double sampled) const;

 private:
  struct Kernels {
    IterationTime time;  // with products at their sustained rate
    Seconds burst_saving;

    void add(const Kernels& other, double times);
  };
  enum Piece { dense_parts, experts, head, piece_count };
  // The kernels that depend on counts of tokens alone.
  struct Pieces {
    std::array<double, piece_count> tokens{};
    Kernels sum;
    Seconds head_time;
  };
  // One micro-batch's way through all the stages.
  struct Pass {
    IterationTime time;
    Seconds head_time;  // of that, all in the last stage
  };

  Pass time_pass(const IterationWork& work, double batches);
  Seconds drafting_time(const IterationWork& work, double lanes, Seconds cache_reads);
  Pieces time_pieces(const std::array<double, piece_count>& tokens);
  const Pieces& decoding_pieces(const std::array<double, piece_count>& tokens);
  void add_piece(Kernels& sum, Piece piece, double tokens);
  Kernels time_piece(Piece piece, double tokens);

  // In kernels.cpp.
  Kernels time_layers(double tokens);
  Kernels time_experts(double tokens);
  Kernels time_head(double tokens);
  void add_product(Kernels& sum, const WeightMatrix& matrix, const Product& product, double read_speed) const;
  void add_dense_product(Kernels& sum, const WeightMatrix& matrix, double rows) const;
  void add_streams(Kernels& sum, double values, double kernels, double layer_count) const;
  Seconds read_cache(Bytes bytes, double share) const;
  ByReach reach_seconds(int drafts) const;
  Seconds state_time() const;
  Seconds prompt_attention(double tokens, const ByReach& pairs, double share) const;
  Seconds prompt_scans(double tokens) const;
  Bytes value_bytes(double values) const;
  Bytes token_bytes() const { return value_bytes(job_.model.hidden); }
  Bytes dispatched_bytes() const;

  const ServingJob& job_;
  const Deployment& deployment_;
  const Operators& operators_;
  ServerParameters server_;
  DecodingParameters decoding_;
  ReplicaLinks& links_;
  bool exact_;
  std::vector<ByReach> reach_seconds_;  // for each cached token that a request meets, by its count of drafts
  std::vector<int> best_drafts_;        // by the batch's half octave; 0 until it is known
  Seconds state_time_;                  // for each new token
  double kernel_count_ = 0;
  std::array<std::vector<std::optional<Kernels>>, piece_count> tables_;
  std::vector<Pieces> recent_;  // of iterations that only decode
};

}  // namespace rackcast
