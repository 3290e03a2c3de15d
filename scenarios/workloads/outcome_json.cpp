#include "scenarios/workloads/outcome_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace rackcast {

Json whole_number_json(double value) { return value < 0x1p63 ? Json(std::llround(value)) : Json(value); }

Json breakdown_json(const std::vector<StepPart>& parts) {
  Json json = Json::object();
  for (const StepPart& part : parts) json[part.name] = part.time.value;
  return json;
}

Json tiers_json(const std::vector<TierLoad>& tiers) {
  Json list = Json::array();
  for (const TierLoad& load : tiers) {
    Json tier;
    tier["tier"] = tier_name(load.tier);
    tier["mean_load"] = load.mean;
    tier["peak_load"] = load.peak;
    list.push_back(std::move(tier));
  }
  return list;
}

Json model_json(const Transformer& model, Precision kv_precision) {
  Json json;
  json["name"] = model.name;
  json["parameters"] = whole_number_json(total_parameters(model));
  json["active_parameters"] = whole_number_json(active_parameters(model));
  json["kv_bytes_per_token"] = whole_number_json(kv_bytes_per_token(model, bytes_per_value(kv_precision)).value);
  return json;
}

std::vector<SweepFigure> figures_at(const Json& result, std::initializer_list<FigurePlace> places) {
  std::vector<SweepFigure> figures;
  for (const FigurePlace& place : places) {
    if (place.object != nullptr && !result.contains(place.object)) continue;
    const Json& object = place.object == nullptr ? result : result.at(place.object);
    if (!object.contains(place.key) || !object.at(place.key).is_number()) continue;
    figures.push_back({place.column != nullptr ? place.column : place.key, object.at(place.key).get<double>()});
  }
  return figures;
}

}  // namespace rackcast
