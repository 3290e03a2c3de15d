// Compressed attention, as in DeepSeek-V4. One vector is the key and the value of every head. A query sees a short
// window, and entries that each pool a run of earlier tokens: all of the coarse ones, or the fine ones that an indexer
// chooses, or none.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

enum class Entries { none, all, chosen };

// Pools every `ratio` tokens into an entry of `width`, weighted by a gate. With two `series`, neighbours overlap.
void add_compressor(const Transformer& model, double width, int ratio, double series, LayerSteps& layer) {
  const Matrix matrix{1.0 * model.hidden, series * width};
  layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::mixer_input, {matrix, matrix}, true});
  layer.steps.emplace_back(
      Elementwise{.values = series * width, .operands = 2, .on_own_tokens = true, .between_products = true});
  layer.vectors.dense += ratio * series * width + width;               // a bias for each place in the run, and a norm
  layer.serving_kernels += 2;                                          // the pooling, and the entry's norm and write
  layer.pending_bytes += 2 * 4 * (series * ratio) * (series * width);  // values and gates, in 32 bits
}

template <Entries entries>
void describe_compressed_attention(const Transformer& model, const Split& split, LayerSteps& layer) {
  const CompressedAttention& shape = *model.compressed_attention;
  const double hidden = model.hidden;
  const double width = model.head_dim;
  const double heads = 1.0 * model.heads / split.tensor;
  const double groups = 1.0 * shape.output_groups / split.tensor;
  const double rank = shape.q_lora_rank;

  open_sublayer(model, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::latent_down, {{hidden, rank + width}}});
  add_latent_norm(rank, layer);
  add_latent_norm(width, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::latent_up, {{rank, heads * width}}});
  layer.steps.emplace_back(Elementwise{.values = heads * width, .is_norm = true});
  // Since a value is its key, the output is rotated back.
  layer.steps.emplace_back(Rotary{(2 * heads + 1) * shape.rope_head_dim});

  Attend attend = within_window(model, {heads, 1, width, width, width, width, width});
  if (entries == Entries::all) {
    attend.compression = shape.ratio;
    add_compressor(model, width, shape.ratio, 1, layer);
  } else if (entries == Entries::chosen) {
    attend.compression = shape.sparse_ratio;
    attend.selected = model.indexer->selected;
    add_compressor(model, width, shape.sparse_ratio, 2, layer);
    add_compressor(model, model.indexer->head_dim, shape.sparse_ratio, 2, layer);
    add_indexer(model, rank, shape.sparse_ratio, layer);
  }
  layer.steps.emplace_back(attend);
  // Each group of heads is narrowed by a matrix of its own, and one more matrix joins the groups.
  layer.steps.emplace_back(Projection{
      Projection::Parallel::local, Role::mixer_output, {{heads * width / groups, 1.0 * shape.output_rank, groups}}});
  layer.steps.emplace_back(
      Projection{Projection::Parallel::row, Role::mixer_output, {{groups * shape.output_rank, hidden}}});
  layer.vectors.dense += heads;  // a sink for each
  // Four norms, the rotary embedding there and back, the cache's write, and attention in two.
  layer.serving_kernels += 9;
}

std::vector<Divided> divided_output_groups(const Transformer& model) {
  return {{model.heads, "heads"}, {model.compressed_attention->output_groups, "output groups"}};
}

}  // namespace

extern const Kind compressed_attention{"compressed", "compressed attention",
                                       describe_compressed_attention<Entries::all>, divided_output_groups,
                                       "compressed_attention window"};
extern const Kind compressed_sparse_attention{"compressed_sparse", "compressed sparse attention",
                                              describe_compressed_attention<Entries::chosen>, divided_output_groups,
                                              "compressed_attention window indexer"};
extern const Kind compressed_window{"compressed_window", "windowed attention",
                                    describe_compressed_attention<Entries::none>, divided_output_groups,
                                    "compressed_attention window"};

}  // namespace rackcast::layers
