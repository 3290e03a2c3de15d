#include "scenarios/import/config/vision.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

namespace rackcast::configs {

void read_patches(const ConfigView& config, Transformer& model) {
  Patches patches;
  patches.image_size = config.size_or({"image_size"}, patches.image_size);
  patches.channels = config.size_or({"num_channels"}, patches.channels);
  patches.frames = config.size_or({"num_frames"}, 1);
  if (const auto& tubelet = config.list("tubelet_size"); tubelet.size() == 3) {
    const Json sides = {{"0", tubelet[0]}, {"1", tubelet[1]}};
    patches.frames_per_patch = ConfigView(sides, "tubelet_size.").needed({"0"});
    patches.patch_size = ConfigView(sides, "tubelet_size.").needed({"1"});
  } else {
    patches.frames_per_patch = config.size_or({"tubelet_size"}, 1);
    patches.patch_size = config.needed({"patch_size"});
  }
  if (std::max({patches.image_size, patches.patch_size, patches.channels, patches.frames, patches.frames_per_patch}) >
      16384) {
    config.reject("image_size", "it, the patches or the frames are beyond 16,384", "give the model's own config.json");
  }
  model.patches = patches;
  model.learned_positions = static_cast<int>(std::min<std::int64_t>(patches.tokens() + 1, 100'000'000));
  const Json* labels = config.find("id2label");
  model.vocab = config.size_or({"num_labels"}, labels != nullptr ? static_cast<double>(labels->size()) : 2);
  if (config.flag("use_swiglu_ffn", false)) {
    model.gated_mlp = true;
    model.ffn_hidden = (model.ffn_hidden / 3 * 2 + 7) / 8 * 8;
  }
}

double vision_tower_parameters(const ConfigView& tower, int text_hidden) {
  const double width = tower.size({"embed_dim", "hidden_size", "vt_hidden_size"});
  const int stated_inner = tower.size({"intermediate_size", "vt_intermediate_size"});
  const double inner = stated_inner > 0 ? stated_inner : width * tower.number("mlp_ratio").value_or(4);
  const double matrices = tower.text("hidden_act") == "silu" || tower.text("model_type") == "gemma4_vision" ? 3 : 2;
  const double blocks =
      tower.size({"depth", "num_hidden_layers", "vt_num_hidden_layers"}) * width * (4 * width + matrices * inner);

  const double patch = tower.size_or({"patch_size"}, 16);
  const double values = 3 * patch * patch * tower.size_or({"temporal_patch_size"}, 1);
  const double grid = std::floor(tower.size({"image_size"}) / patch);
  // Gemma 4 has a table for each of the two axes.
  const double positions = tower.size({"num_position_embeddings"}) + grid * grid +
                           2.0 * tower.size({"position_embedding_size"}) +
                           1.0 * tower.size({"init_pos_emb_height"}) * tower.size({"init_pos_emb_width"});

  const auto& kernel = tower.list("merge_kernel_size");
  const double merge = !kernel.empty() && kernel[0].is_number_unsigned() ? std::min(kernel[0].get<double>(), 1e3)
                                                                         : tower.size({"spatial_merge_size"});
  const double merged = width * merge * merge;
  const double projector = merge > 0 ? merged * (merged + text_hidden) : width * text_hidden;
  const auto projectors = static_cast<double>(1 + tower.list("deepstack_visual_indexes").size());
  return blocks + width * (values + positions) + projectors * projector;
}

}  // namespace rackcast::configs
