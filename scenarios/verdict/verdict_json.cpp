#include "scenarios/verdict/verdict_json.hpp"

#include <nlohmann/json.hpp>

namespace rackcast {
namespace {

void add_ratios_json(Json& json, const Ratio& speed, const Ratio& cost) {
  json["speed"] = speed.value;
  json["speed_interval"] = Json::array({speed.low, speed.high});
  json["cost"] = cost.value;
  json["cost_interval"] = Json::array({cost.low, cost.high});
}

Json variant_names_json(const std::vector<std::size_t>& indices, const std::vector<Result>& results) {
  Json names = Json::array();
  for (const std::size_t index : indices) names.push_back(results[index].name());
  return names;
}

Json variant_tiers_json(const Tiers& tiers, const std::vector<Result>& results) {
  Json list = Json::array();
  for (const std::vector<std::size_t>& tier : tiers) list.push_back(variant_names_json(tier, results));
  return list;
}

Json factor_json(const Factor& factor, const std::vector<Result>& results) {
  Json json;
  json["key"] = factor.key;
  json["against"] = factor.values[factor.base].label;
  json["changes_with"] = factor.changes_with;
  json["isolated"] = factor.isolated;
  for (const Factor::Value& value : factor.values) {
    Json& line = json["values"].emplace_back();
    line["value"] = value.label;
    line["variants"] = variant_names_json(value.variants, results);
    line["fastest"] = results[value.fastest].name();
    line["cheapest"] = results[value.cheapest].name();
    line["as_asked"] = value.as_asked;
    add_ratios_json(line, value.speed, value.cost);
    const std::optional<Factor::Range>& range = value.like_for_like;
    line["like_for_like_cost"] = range ? Json::array({range->least, range->most}) : Json();
  }
  return json;
}

Json overturn_json(const Overturn& overturn, const std::vector<Result>& results) {
  Json json;
  json["input"] = overturn.input;
  if (!overturn.job.empty()) json["job"] = overturn.job;
  json["winner"] = results[overturn.winner].name();
  json["unit"] = overturn.unit;
  json["value"] = overturn.value;
  json["flips_at"] = overturn.flips_at ? Json(*overturn.flips_at) : Json();
  json["sentence"] = overturn.sentence;
  return json;
}

}  // namespace

void add_advice_json(Json& document, const Verdict& verdict, const std::vector<Result>& results) {
  for (std::size_t index = 0; index < verdict.against_first.size(); ++index) {
    add_ratios_json(document["results"][index]["against_first"], verdict.against_first[index].speed,
                    verdict.against_first[index].cost);
  }
  const auto name_or_null = [&](std::optional<std::size_t> index) {
    return index ? Json(results[*index].name()) : Json();
  };
  Json factors = Json::array();
  for (const Factor& factor : verdict.factors) factors.push_back(factor_json(factor, results));
  Json overturns = Json::array();
  for (const Overturn& overturn : verdict.overturns) overturns.push_back(overturn_json(overturn, results));
  Json& json = document["verdict"];
  json["recommended"] = name_or_null(verdict.advice.choice);
  json["runner_up"] = name_or_null(verdict.advice.rival);
  json["close_call"] = verdict.advice.close_call;
  json["recommendation"] = verdict.headline();
  json["speed_tiers"] = variant_tiers_json(verdict.speed_tiers, results);
  json["cost_tiers"] = variant_tiers_json(verdict.cost_tiers, results);
  json["factors"] = std::move(factors);
  json["overturned_by"] = std::move(overturns);
}

}  // namespace rackcast
