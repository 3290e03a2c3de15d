#include "scenarios/import/trainers/model_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "scenarios/keys/text.hpp"
#include "scenarios/schema/model_keys.hpp"
#include "sim/error.hpp"

namespace rackcast::trainers {
namespace {

std::string letters_and_digits(std::string_view name) {
  std::string bare = scan::lower(name);
  std::erase_if(bare, [](char c) { return !scan::is_letter(c) && !scan::is_digit(c); });
  return bare;
}

const std::map<std::string, const CatalogEntry*>& models_by_bare_name() {
  static const auto all = [] {
    std::map<std::string, const CatalogEntry*> names;
    for (const CatalogEntry& entry : catalog_section("models")) {
      names[letters_and_digits(entry.name)] = &entry;
      for (const std::string& alias : entry.aliases) names[letters_and_digits(alias)] = &entry;
    }
    // Later checkpoints and tuned copies, whose layers are the same.
    for (const auto& [theirs, ours] : {std::pair{"llama-3-405b", "llama-3.1-405b"},
                                       {"deepseek-v3.1", "deepseek-v3"},
                                       {"deepseek-v3-671b", "deepseek-v3"},
                                       {"deepseek-v3-16b", "deepseek-v2-lite"},
                                       {"deepseek-r1-distill-llama-8b", "llama-3.1-8b"},
                                       {"deepseek-r1-distill-llama-70b", "llama-3.1-70b"},
                                       {"deepseek-r1-distill-qwen-7b", "qwen2.5-7b"},
                                       {"deepseek-r1-distill-qwen-14b", "qwen2.5-14b"},
                                       {"deepseek-r1-distill-qwen-32b", "qwen2.5-32b"},
                                       {"qwq-32b", "qwen2.5-32b"},
                                       {"qwen2-7b", "qwen2.5-7b"},
                                       {"qwen2-72b", "qwen2.5-72b"},
                                       {"qwen2.5-math-7b", "qwen2.5-7b"},
                                       {"qwen2.5-coder-7b", "qwen2.5-7b"},
                                       {"qwen2.5-coder-32b", "qwen2.5-32b"},
                                       {"qwen3-coder-30b-a3b", "qwen3-30b-a3b"},
                                       {"llama-4-maverick-17b-128e", "llama-4-maverick"},
                                       {"llama-4-17bx128e", "llama-4-maverick"}}) {
      if (const CatalogEntry* entry = find_in_catalog("models", ours)) names[letters_and_digits(theirs)] = entry;
    }
    return names;
  }();
  return all;
}

// An ending counts as the same model only where it is known to name a tuning, a date or a number format.
const CatalogEntry* find_by_one_name(std::string name) {
  for (const std::string_view maker : {"meta-", "nvidia-", "ai21-"}) {
    if (name.starts_with(maker)) name.erase(0, maker.size());
  }
  while (true) {
    const auto found = models_by_bare_name().find(letters_and_digits(name));
    if (found != models_by_bare_name().end()) return found->second;
    const std::size_t last = name.rfind('-');
    if (last == std::string::npos ||
        !is_one_of(name.substr(last + 1),
                   "instruct chat base hf it pt thinking terminus exp fp16 bf16 fp8 bnb 4bit nf4 unsloth v0.1 v0.2 "
                   "2507 0324 0528 0905 1m mcore")) {
      return nullptr;
    }
    name.resize(last);
  }
}

}  // namespace

const CatalogEntry* find_named_model(std::string_view name) {
  if (name.size() > 1024) return nullptr;
  std::string path = scan::replace_all(scan::replace_all(scan::lower(name), "_", "-"), "--", "/");
  path = path.substr(0, std::min(path.find("/snapshots/"), path.rfind(".nemo")));
  while (path.ends_with('/')) path.pop_back();
  return find_by_one_name(path.substr(path.rfind('/') + 1));
}

const CatalogEntry* find_shaped_model(const Transformer& model) {
  const CatalogEntry* found = nullptr;
  for (const CatalogEntry& entry : catalog_section("models")) {
    if (entry.keys->value("layers", 0) != model.layers || entry.keys->value("hidden", 0) != model.hidden) continue;
    Transformer known = model_from_keys(entry.name);
    const int vocab = std::exchange(known.vocab, model.vocab);
    const double theirs = total_parameters(known) - known.other_parameters;
    if (known.heads != model.heads || std::abs(theirs / total_parameters(model) - 1) > 1e-4) continue;
    if (model.vocab > 1 && vocab != model.vocab) continue;
    if (found != nullptr) return model.vocab > 1 ? found : nullptr;
    found = &entry;
  }
  return found;
}

Transformer model_from_keys(const Json& keys) {
  Transformer model;
  read_keys({{"model", keys}}, "workload", "", [&](Keys& reader) { declare_model(reader, model); });
  return model;
}

Json keys_of_model(const Transformer& model) {
  Transformer declared = model;
  return write_keys([&](Keys& keys) { declare_model(keys, declared); }).at("model");
}

void decide_named_model(Draft& job, const std::function<Json()>& changes) {
  const Setting* name = find_setting(job.settings(), model_name_settings);
  if (name == nullptr && !job.model) return;
  job.decide("model", [&]() -> Json {
    const CatalogEntry* entry = name != nullptr ? find_named_model(name->value) : nullptr;
    Json keys;
    if (job.model) {
      job.value("job.model_config");
      keys = keys_of_model(*job.model);
    } else if (entry != nullptr) {
      // An unknown folder before the name does not matter.
      Setting known = *name;
      known.open.clear();
      job.note(known);
      keys = entry->name;
    } else {
      job.find(model_name_settings);
      job.doubt(fmt::format("{} is not in the catalog; give its config.json too", scan::excerpt(name->value, 100)));
      return nullptr;
    }
    if (const Json changed = changes ? changes() : Json(); !changed.empty()) {
      if (keys.is_string()) keys = Json{{"base", keys}};
      keys.merge_patch(changed);
    }
    try {
      job.model = model_from_keys(keys);
    } catch (const InputError& error) {
      job.doubt(fmt::format("{}: {}", error.fault().key, error.fault().problem));
    }
    return keys;
  });
}

void decide_lora_targets(Draft& job, std::string_view names, const char* usual) {
  job.decide("lora.targets", [&]() -> Json {
    const std::vector<std::string> modules = job.items(names);
    if (modules.empty()) return usual;
    const auto names_any = [&](std::string_view parts) {
      return std::ranges::any_of(scan::words(parts), [&](std::string_view part) {
        return std::ranges::any_of(modules, [&](const std::string& it) { return scan::contains(it, part); });
      });
    };
    const bool all = names_any("all *_proj *.proj");
    const bool feed = names_any("gate up_proj down_proj fc1 fc2 mlp w1 w2 w3 experts");
    const bool output = names_any("o_proj linear_proj attention_dense out_proj") || modules[0] == "attention";
    const bool keys = names_any("k_proj qkv query_key_value") || modules[0] == "attention";
    const char* targets = all || feed ? "all" : output ? "attention" : "qkv";
    if (!all && (!keys || (feed && !output))) {
      job.unmodelled(names, fmt::format("the adapters are those of `{}`, which has more matrices", targets));
    }
    return targets;
  });
}

}  // namespace rackcast::trainers
