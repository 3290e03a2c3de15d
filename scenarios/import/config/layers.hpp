#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "scenarios/import/config/families.hpp"

// Reading a config's layers. The model has its widths and heads by then.
namespace rackcast::configs {

// Attention, perhaps latent or within a window, and then a feed-forward or experts.
void read_plain_layers(Reading& reading);
// Gives the model the shortest statement of its layers' order, and drops the keys of kinds that it does not have.
void settle_layers(Reading& reading);
void settle_layers(Transformer& model, std::vector<std::string> kinds);

// Families with attention of their own.
void read_llama4(Reading& reading);
void read_gemma4(Reading& reading);
void read_mimo(Reading& reading);
void read_sparse(Reading& reading);
void read_deepseek_v4(Reading& reading);

// Families with recurrent layers.
void read_qwen3_next(Reading& reading);
void read_nemotron_h(Reading& reading);
void read_granite_hybrid(Reading& reading);
void read_bamba(Reading& reading);
void read_falcon_h1(Reading& reading);
void read_jamba(Reading& reading);

// What the families share.

struct KindName {
  std::string_view written;  // a word, a digit or a letter of a config
  std::string_view kind;
};
using KindNames = std::initializer_list<KindName>;

// The kinds that the list or the string of letters under `key` names; empty where it is absent.
std::vector<std::string_view> listed_kinds(const Reading& reading, std::string_view key, KindNames names);
// The same, with one for each layer.
std::vector<std::string_view> kinds_by_layer(const Reading& reading, std::string_view key, KindNames names);
// `rare` for each layer whose index leaves `offset` of `period`, and `usual` for the others.
std::vector<std::string_view> periodic_kinds(const Reading& reading, int period, int offset, std::string_view rare,
                                             std::string_view usual);
// Sets `kinds` to `kind` at each index that the list under `key` holds.
void mark_layers(const Reading& reading, std::string_view key, std::string_view kind,
                 std::vector<std::string_view>& kinds);

void read_heads(Reading& reading);
// The model's `experts` and `ffn_hidden`, and which layers have which.
void read_feeds(Reading& reading);

}  // namespace rackcast::configs
