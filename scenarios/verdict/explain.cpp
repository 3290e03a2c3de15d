#include "scenarios/verdict/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

void add_differing_keys(const Json& a, const Json& b, const std::string& path, std::vector<std::string>& keys) {
  if (path == "name" || path == "workload.plan" || a == b) return;
  // A different GPU or model is one difference, and not one for each of its figures.
  if (!a.is_object() || !b.is_object() || (!path.empty() && a.value("name", Json()) != b.value("name", Json()))) {
    keys.push_back(path);
    return;
  }
  const std::string prefix = path.empty() ? "" : path + ".";
  for (const auto& [key, value] : a.get_ref<const Json::object_t&>()) {
    add_differing_keys(value, b.value(key, Json()), prefix + key, keys);
  }
  for (const auto& member : b.get_ref<const Json::object_t&>()) {
    if (!a.contains(member.first)) keys.push_back(prefix + member.first);
  }
}

// Of the tiers from `lowest` outwards.
const TierLoad* busiest_from(const Summary& summary, Tier lowest) {
  const TierLoad* busiest = nullptr;
  for (const TierLoad& load : summary.tiers) {
    if (load.tier >= lowest && (busiest == nullptr || load.mean > busiest->mean)) busiest = &load;
  }
  return busiest;
}

std::string processor_words(const Result& result) {
  const int count = result.summary.use.gpus;
  return fmt::format("{} {}{}", count_words(count),
                     result.scenario.cluster.node.gpu.architecture == "cpu" ? "CPU" : "GPU", count == 1 ? "" : "s");
}

std::string explain_links(const Result& fast, const Result& slow) {
  const TierLoad* busiest = busiest_tier(slow.summary.tiers);
  if (busiest == nullptr) return "";
  const auto same = std::ranges::find(fast.summary.tiers, busiest->tier, &TierLoad::tier);
  constexpr double alike_loads = 0.05;
  if (same != fast.summary.tiers.end() && std::abs(busiest->mean - same->mean) < alike_loads) {
    if (busiest->mean < 1 - alike_loads) return "";
    return fmt::format("{} and {} both fill their {} links, so the speed of those links sets the pace.",
                       name_words(fast.name()), name_words(slow.name()), tier_name(busiest->tier));
  }
  return fmt::format("The busiest links of {} are its {} ones, at {} load, {}.", name_words(slow.name()),
                     tier_name(busiest->tier), percent_words(busiest->mean),
                     same == fast.summary.tiers.end()
                         ? fmt::format("which {} does not use", name_words(fast.name()))
                         : fmt::format("against {} in {}", percent_words(same->mean), name_words(fast.name())));
}

std::string why_network_is_no_matter(const Summary& a, const Summary& b) {
  const TierLoad* nics = busiest_from(b, Tier::node_leaf);
  if (nics == nullptr && busiest_from(a, Tier::node_leaf) == nullptr) return "no traffic leaves a scale-up domain";
  std::vector<std::string> reasons;
  const TierLoad* upper = busiest_from(b, Tier::leaf_spine);
  if (upper == nullptr && busiest_from(a, Tier::leaf_spine) == nullptr) {
    reasons.emplace_back("no traffic goes beyond its leaf switch");
  } else if (upper != nullptr && upper->peak < 0.99) {
    reasons.push_back(
        fmt::format("the {} links reach at most {} of their rate", tier_name(upper->tier), percent_words(upper->peak)));
  }
  if (nics != nullptr) {
    reasons.push_back(fmt::format("the busiest network link is at {} load", percent_words(nics->mean)));
  }
  if (!b.parts.empty()) {
    reasons.push_back(fmt::format("waiting for communication takes {} of the time for each {}",
                                  percent_words(exposed_communication(b)), b.work));
  }
  return join_words(reasons);
}

// How much longer the neighbours make it.
double neighbours_cost(const Result& result) {
  return result.sharing ? result.summary.time / result.sharing->alone - 1 : 0;
}

std::string explain_neighbours(const Result& fast, const Result& slow) {
  const std::string other =
      fast.sharing ? fmt::format(", against {} for {}", percent_words(std::max(0.0, neighbours_cost(fast))),
                                 name_words(fast.name()))
                   : "";
  return fmt::format("Neighbours on its {} links add {} to the time of {}{}.", tier_name(slow.sharing->contested->tier),
                     percent_words(neighbours_cost(slow)), name_words(slow.name()), other);
}

// A searched plan dodges its cluster's weakness, and so hides it. The winner's plan shows what it was dodging.
std::string under_winners_plan(const Result& fast, const Result& slow) {
  const std::optional<Scenario> borrowed = kind_of(slow.scenario).borrow_plan(fast, slow);
  if (!borrowed) return "";
  try {
    const Summary summary = evaluate(*borrowed).summary;
    if (!summary.fits) {
      return fmt::format("The plan of {} would not fit in the memory of {}.", name_words(fast.name()),
                         name_words(slow.name()));
    }
    constexpr double notably_slower = 1.02;
    if (summary.time < slow.summary.time * notably_slower || summary.amount != fast.summary.amount) return "";
    const TierLoad* busiest = busiest_tier(summary.tiers);
    const std::string links = busiest == nullptr ? ""
                                                 : fmt::format(", with its {} links at {} load",
                                                               tier_name(busiest->tier), percent_words(busiest->mean));
    return fmt::format("Under the plan of {}, a step of {} would take {}{}.", name_words(fast.name()),
                       name_words(slow.name()), longer_words(summary.time / fast.summary.time), links);
  } catch (const InputError&) {
    return "";  // that plan cannot run this job on these GPUs
  }
}

}  // namespace

double exposed_communication(const Summary& summary) {
  Seconds exposed;
  for (const StepPart& part : summary.parts) {
    if (is_communication(part.name)) exposed += part.time;
  }
  return exposed / summary.time;
}

std::string lost_parts(const Summary& fast, const Summary& slow) {
  std::map<std::string, double> by_name;
  for (const StepPart& part : slow.parts) by_name[part.name] += part.time.value;
  for (const StepPart& part : fast.parts) by_name[part.name] -= part.time.value * slow.amount / fast.amount;
  std::vector<std::pair<std::string, double>> losses(by_name.begin(), by_name.end());
  std::ranges::stable_sort(losses, std::greater{}, &std::pair<std::string, double>::second);
  if (losses.empty() || losses.front().second < 1e-5 * slow.time.value) return "";
  const double notable = losses.front().second / 5;
  std::vector<std::string> more;
  for (const auto& [part, loss] : losses) {
    if (loss >= notable && more.size() < 3) more.push_back(time_words({loss}) + " more in " + part_phrase(part));
  }
  const auto& [best_part, least] = losses.back();
  if (-least < notable) return join_words(more);
  return fmt::format("{}, against {} less in {}", join_words(more), time_words({-least}), part_phrase(best_part));
}

std::vector<std::string> explain_gap(const Result& fast, const Result& slow) {
  std::vector<std::string> sentences;
  const double healthy = (slow.summary.time / slow.summary.amount) / (fast.summary.time / fast.summary.amount) - 1;
  const double failures = slow.summary.output.per_second > 0 ? fast.economics.goodput / slow.economics.goodput - 1 : 0;
  const std::string parts = lost_parts(fast.summary, slow.summary);
  if (healthy > failures / 5 && !parts.empty()) {
    sentences.push_back(fmt::format("In each {}, {} spends {}.", slow.summary.work, name_words(slow.name()), parts));
  }
  const bool crowded =
      slow.sharing && slow.sharing->contested && neighbours_cost(slow) - neighbours_cost(fast) > std::abs(healthy) / 5;
  if (crowded) sentences.push_back(explain_neighbours(fast, slow));
  if (failures > std::abs(healthy) / 5) {
    sentences.push_back(fmt::format(
        "Failures and checkpoints take {} of the time of {}, against {} for the faster variant.",
        percent_words(1 - slow.economics.goodput), name_words(slow.name()), percent_words(1 - fast.economics.goodput)));
  }
  if (fast.summary.use.gpus != slow.summary.use.gpus) {
    sentences.push_back(
        fmt::format("It uses {}, against {} for the faster variant.", processor_words(slow), processor_words(fast)));
  }
  std::string dodged;
  if (fast.summary.plan != slow.summary.plan) {
    sentences.push_back(fmt::format("Their plans differ: {} runs {}; {} runs {}.", name_words(fast.name()),
                                    fast.summary.plan, name_words(slow.name()), slow.summary.plan));
    dodged = under_winners_plan(fast, slow);
    if (!dodged.empty()) sentences.push_back(dodged);
  }
  // Link loads explain a gap only where communication is a good part of it.
  const double exposed_gap = exposed_communication(slow.summary) * (1 + healthy) - exposed_communication(fast.summary);
  if (!crowded && dodged.empty() && healthy > failures && (slow.summary.parts.empty() || exposed_gap > healthy / 5)) {
    if (std::string links = explain_links(fast, slow); !links.empty()) sentences.push_back(std::move(links));
  }
  return sentences;
}

std::string explain_tie(const Result& a, const Result& b) {
  const std::string both = fmt::format("{} and {}", name_words(a.name()), name_words(b.name()));
  std::vector<std::string> keys;
  add_differing_keys(scenario_json(a.scenario), scenario_json(b.scenario), "", keys);
  if (keys.empty()) {
    return a.summary.plan == b.summary.plan
               ? both + " are the same scenario."
               : fmt::format("{} differ only in their plans: {}, against {}.", both, a.summary.plan, b.summary.plan);
  }
  const auto differs_in = [&](std::string_view prefix) {
    return std::ranges::any_of(keys, [&](const std::string& key) { return key.starts_with(prefix); });
  };
  const bool other_gpu = std::ranges::count(keys, "cluster.node.gpu") > 0 || differs_in("cluster.node.gpu.");
  std::string why;
  if (differs_in("cluster.fabric") || differs_in("cluster.node.nic") || differs_in("cluster.placement")) {
    why = why_network_is_no_matter(a.summary, b.summary);
  } else if (other_gpu && !a.summary.parts.empty() && !b.summary.parts.empty()) {
    const auto largest_part = [](const Summary& summary) {
      const StepPart& part =
          *std::ranges::max_element(summary.parts, {}, [](const StepPart& it) { return it.time.value; });
      return fmt::format("{} of its time in {}", percent_words(part.time / summary.time), part_phrase(part.name));
    };
    why = fmt::format("the first spends {}, and the second {}", largest_part(a.summary), largest_part(b.summary));
  } else if (differs_in("cluster.node") && !b.summary.parts.empty()) {
    why = fmt::format("waiting for communication takes {} of the time for each {} on the first, and {} on the second",
                      percent_words(exposed_communication(a.summary)), a.summary.work,
                      percent_words(exposed_communication(b.summary)));
  } else if (differs_in("storage") || differs_in("loader") || differs_in("reliability")) {
    why = fmt::format("neither waits longer for its input, and failures and checkpoints take {} and {} of their time",
                      percent_words(1 - a.economics.goodput), percent_words(1 - b.economics.goodput));
  } else if (differs_in("cost") && !differs_in("workload") && !differs_in("cluster")) {
    return both + " differ in price alone.";
  }
  // A technology brings its own latencies and routing with it.
  if (differs_in("cluster.fabric.technology")) keys = {"cluster.fabric.technology"};
  constexpr std::size_t most_named = 3;
  keys.resize(std::min(keys.size(), most_named));
  return fmt::format("{} differ in {}, but the job runs at almost the same speed on both{}.", both, join_words(keys),
                     why.empty() ? "" : ": " + why);
}

}  // namespace rackcast
