#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "models/layers/layer_stack.hpp"
#include "models/training/schedule/schedule.hpp"

namespace rackcast::training {

// A unit that the model is made of, and that is timed once: the embedding, the head, or a type of layer.
struct Block {
  int index = 0;

  static constexpr Block embedding() { return {0}; }
  static constexpr Block head() { return {1}; }
  static constexpr Block layer(int type, bool recomputed) { return {2 + 2 * type + (recomputed ? 1 : 0)}; }
  static constexpr int most = 2 + 2 * layers::LayerStack::most_types;

  bool is_layer() const { return index >= 2; }
  int type() const { return (index - 2) / 2; }
  // Whether the whole layer runs again before its backward pass.
  bool recomputed() const { return is_layer() && index % 2 == 1; }

  friend bool operator==(Block, Block) = default;
};

// How many of each block some part of the model has.
struct BlockCounts {
  std::uint32_t present = 0;  // a bit for each block, since a search walks these for every chunk of every plan
  std::array<std::int16_t, Block::most> counts{};

  int operator[](Block block) const { return counts[block.index]; }
  void add(Block block) {
    present |= 1U << static_cast<unsigned>(block.index);
    ++counts[block.index];
  }
  void remove(Block block) {
    present &= ~(1U << static_cast<unsigned>(block.index));
    counts[block.index] = 0;
  }

  // Calls `visit(block, count)` for those that it has.
  template <class Visit>
  void each(Visit visit) const {
    for (std::uint32_t left = present; left != 0; left &= left - 1) {
      const int index = std::countr_zero(left);
      visit(Block{index}, int{counts[index]});
    }
  }

  friend bool operator==(const BlockCounts&, const BlockCounts&) = default;
};

// The part of the model that one pass runs.
struct Chunk {
  std::vector<Block> blocks;  // in the order of a forward pass
  BlockCounts counts;
  int mtp_layers = 0;

  bool has(Block block) const { return counts[block] > 0; }
  int layers() const;  // but for those of multi-token prediction
};

// The model cut into chunks, and those dealt to a pipeline's stages.
struct PipelineLayout {
  // Layers that divide evenly are dealt evenly. Otherwise the embedding and the loss take a layer's slot each, and the
  // earliest chunks take the slots left over. Multi-token prediction stands beside the loss, and takes two slots for
  // each of its layers. Recomputed layers are spread evenly over the chunks.
  PipelineLayout(const layers::LayerStack& stack, const Plan& plan, std::int64_t micro_batches);
  // With that many layers in each chunk.
  PipelineLayout(const layers::LayerStack& stack, const Plan& plan, Schedule order, std::span<const int> chunk_layers);

  Schedule schedule;
  std::vector<Chunk> chunks;
  std::vector<BlockCounts> stages;
  BlockCounts whole;
  std::vector<std::vector<BlockCounts>> unlike_chunks;  // by stage, each once
};

}  // namespace rackcast::training
