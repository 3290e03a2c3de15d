#include "scenarios/verdict/factors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_values_in_a_sentence = 5;
constexpr std::size_t most_keys_in_a_sentence = 6;

using Siblings = std::vector<std::size_t>;

// A quote is the price of the other keys, so it never stands in the way of comparing them.
bool is_quote(const std::string& key) { return key.starts_with("cost.quote"); }

// The results in sets that differ in `key` alone, or in keys that change with it.
std::vector<Siblings> siblings_in(const VariedKey& key, const std::vector<VariedKey>& keys) {
  std::vector<std::vector<std::size_t>> rest(key.value_of.size());
  for (const VariedKey& other : keys) {
    if (other.value_of == key.value_of || is_quote(other.key)) continue;
    for (std::size_t index = 0; index < rest.size(); ++index) rest[index].push_back(other.value_of[index]);
  }
  std::map<std::vector<std::size_t>, Siblings> by_rest;
  for (std::size_t index = 0; index < rest.size(); ++index) by_rest[rest[index]].push_back(index);
  std::vector<Siblings> sets;
  for (auto& entry : by_rest) {
    const auto differs = [&](std::size_t index) { return key.value_of[index] != key.value_of[entry.second.front()]; };
    if (std::ranges::any_of(entry.second, differs)) sets.push_back(std::move(entry.second));
  }
  return sets;
}

void compare_like_for_like(Factor& factor, const VariedKey& key, Siblings set, const std::vector<Result>& results) {
  std::erase_if(set, [&](std::size_t index) { return standing_of(results[index]) != Standing::as_asked; });
  const auto base = std::ranges::find(set, factor.base, [&](std::size_t index) { return key.value_of[index]; });
  if (base == set.end() || usd_for_work(results[*base]) <= 0) return;
  for (const std::size_t index : set) {
    const double ratio = usd_for_work(results[index]) / usd_for_work(results[*base]);
    std::optional<Factor::Range>& range = factor.values[key.value_of[index]].like_for_like;
    range = range ? Factor::Range{std::min(range->least, ratio), std::max(range->most, ratio)}
                  : Factor::Range{ratio, ratio};
  }
}

void find_best_settings(Factor::Value& value, const std::vector<Result>& results) {
  const auto best_by = [&](double (*figure)(const Result&)) {
    return std::ranges::min(value.variants, {}, [&](std::size_t index) {
      return std::pair(standing_of(results[index]), figure(results[index]));
    });
  };
  value.fastest = best_by([](const Result& result) { return result.summary.time.value / result.summary.amount; });
  value.cheapest = best_by(usd_for_work);
  value.as_asked = standing_of(results[value.cheapest]) == Standing::as_asked;
}

std::string key_noun(const std::string& key) {
  constexpr auto nouns = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"fabric", "network"},
      {"fabric.technology", "network"},
      {"fabric.in_network_reduction", "in-network reduction"},
      {"node.gpu", "GPU"},
      {"node.gpus", "GPUs a node"},
      {"cluster.gpus", "number of GPUs"},
      {"workload.gpus", "GPUs used"},
      {"cluster.nodes", "number of nodes"},
      {"node.nics", "NICs a node"},
      {"node.nic_rate", "NIC rate"},
      {"scale_up.domain", "scale-up domain"},
      {"cost.kind", "ownership"},
      {"cost.quote_usd", "quote"},
      {"cost.usd_per_gpu_hour", "rent"},
      {"plan.tensor", "tensor parallelism"},
  });
  for (const auto& [ending, noun] : nouns) {
    if (key.ends_with(ending)) return std::string(noun);
  }
  return scan::replace_all(key.substr(key.rfind('.') + 1), "_", " ");
}

std::string nouns_of(const std::vector<std::string>& keys, std::string_view last = "and") {
  std::vector<std::string> nouns;
  for (const std::string& key : keys) {
    if (std::ranges::count(nouns, key_noun(key)) == 0) nouns.push_back(key_noun(key));
  }
  if (nouns.size() > most_keys_in_a_sentence) {
    nouns.resize(most_keys_in_a_sentence - 1);
    nouns.emplace_back("the rest");
  }
  return join_words(nouns, last);
}

std::string worth_words(const Factor::Value& value) {
  if (!value.as_asked) return "with " + value.label + " no variant can run the job as asked";
  std::string words = fmt::format("with {} it is {} and costs {}", value.label, faster_words(value.speed.value),
                                  dearer_words(value.cost.value));
  constexpr double notably_worse = 1.01;
  if (value.like_for_like && value.like_for_like->most > std::max(1.0, value.cost.value) * notably_worse) {
    words += fmt::format(" (at worst {})", dearer_words(value.like_for_like->most));
  }
  return words;
}

}  // namespace

std::vector<Factor> weigh_factors(const std::vector<VariedKey>& keys, const std::vector<Result>& results,
                                  const Ratios& ratios, std::size_t favourite) {
  std::vector<Factor> factors;
  for (const VariedKey& key : keys) {
    Factor& factor = factors.emplace_back(Factor{.key = key.key, .base = key.value_of[favourite]});
    for (const VariedKey& other : keys) {
      if (&other == &key || other.value_of != key.value_of) continue;
      factor.changes_with.push_back(other.key);
      if (&other < &key) factor.leads = false;
    }
    for (const std::string& label : key.labels) factor.values.push_back({label});
    for (std::size_t index = 0; index < results.size(); ++index)
      factor.values[key.value_of[index]].variants.push_back(index);
    for (Factor::Value& value : factor.values) find_best_settings(value, results);
    for (Factor::Value& value : factor.values) {
      value.speed = ratios.speed(value.fastest, factor.values[factor.base].fastest);
      value.cost = ratios.cost(value.cheapest, factor.values[factor.base].cheapest);
    }
    for (Siblings& set : siblings_in(key, keys)) {
      factor.isolated = true;
      compare_like_for_like(factor, key, std::move(set), results);
    }
  }
  return factors;
}

std::vector<double> worst_regrets(const std::vector<VariedKey>& keys, const std::vector<Result>& results) {
  std::vector<double> regrets(results.size(), 1);
  const auto cost = [&](std::size_t index) { return usd_for_work(results[index]); };
  for (const VariedKey& key : keys) {
    std::vector<double> of_value(key.labels.size(), 1);
    for (const Siblings& set : siblings_in(key, keys)) {
      const double least = cost(std::ranges::min(set, {}, cost));
      for (const std::size_t index : set) {
        of_value[key.value_of[index]] = std::max(of_value[key.value_of[index]], least > 0 ? cost(index) / least : 1);
      }
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      regrets[index] = std::max(regrets[index], of_value[key.value_of[index]]);
    }
  }
  return regrets;
}

std::string factor_title(const Factor& factor) {
  std::vector<std::string> keys{factor.key};
  keys.insert(keys.end(), factor.changes_with.begin(), factor.changes_with.end());
  std::string title = nouns_of(keys);
  if (!title.empty()) title[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(title[0])));
  return title;
}

bool is_telling(const Factor& factor) {
  const auto several = [](const Factor::Value& value) { return value.variants.size() > 1; };
  return factor.leads && factor.isolated && std::ranges::any_of(factor.values, several);
}

std::vector<std::string> factor_sentences(const std::vector<Factor>& factors) {
  std::vector<std::string> sentences;
  for (const Factor& factor : factors) {
    if (!is_telling(factor)) continue;
    std::string worths;
    std::size_t told = 0;
    for (const Factor::Value& value : factor.values) {
      if (&value == &factor.values[factor.base] || ++told > most_values_in_a_sentence) continue;
      worths += (worths.empty() ? "" : "; ") + worth_words(value);
    }
    if (told > most_values_in_a_sentence) worths += fmt::format("; and {} more", told - most_values_in_a_sentence);
    sentences.push_back(fmt::format("{}, against {}, taking the best variant of each: {}.", factor_title(factor),
                                    factor.values[factor.base].label, worths));
  }
  return sentences;
}

std::string tangled_keys_sentence(const std::vector<Factor>& factors) {
  std::vector<std::string> keys;
  for (const Factor& factor : factors) {
    const auto several = [](const Factor::Value& value) { return value.variants.size() > 1; };
    const bool whole_offers = !factor.changes_with.empty() && std::ranges::none_of(factor.values, several);
    if (!factor.isolated || whole_offers) keys.push_back(factor.key);
  }
  if (std::ranges::all_of(keys, is_quote)) return "";
  return fmt::format("No two variants differ in {} alone, so this comparison cannot show what {} worth.",
                     nouns_of(keys, "or"), keys.size() > 1 ? "each is" : "that is");
}

}  // namespace rackcast
