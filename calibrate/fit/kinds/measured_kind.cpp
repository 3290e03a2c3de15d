#include "calibrate/fit/kinds/measured_kind.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {

const MeasuredKind& find_measured_kind(const Scenario& scenario) {
  // A kind's subject bears its name.
  static const std::array kinds{&measured_training(), &measured_collectives(), &measured_serving(),
                                &measured_rl(),       &measured_flows(),       &measured_science()};
  const std::string_view name = kind_of(scenario).name();
  for (const MeasuredKind* kind : kinds) {
    if (subject_name(kind->subject()) == name) return *kind;
  }
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const MeasuredKind* kind : kinds) names.emplace_back(subject_name(kind->subject()));
  refuse("scenario.workload.kind", std::string(name), "Rackcast cannot be calibrated on this kind of workload",
         fmt::format("give a {} workload", join_words(names, "or")));
}

void refuse_unknown_keys(const Json& object, const std::string& path, const Names& known) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    refuse(path + scan::excerpt(item.key()), "", "there is no such key", suggest_name(item.key(), known));
  }
}

double measured_value(const Json& value, const std::string& key) {
  if (value.is_string()) {
    refuse("measured." + key, scan::excerpt(value.dump()), "it is text",
           "write a bare number, in the unit that ends the key");
  }
  if (!value.is_number() || value.get<double>() <= 1e-15 || value.get<double>() >= 1e21) {
    refuse("measured." + key, scan::excerpt(value.dump()), "it is not a number above zero",
           "give it in the unit that ends the key");
  }
  return value.get<double>();
}

std::vector<MeasuredFigure> named_figures(const Json& measured, const std::vector<FigureKind>& kinds) {
  Names known;
  std::vector<MeasuredFigure> figures;
  for (const FigureKind kind : kinds) {
    const std::string key(figure_name(kind));
    known.emplace_back(figure_name(kind));
    if (field::has(measured, key)) figures.push_back({kind, measured_value(measured.at(key), key)});
  }
  refuse_unknown_keys(measured, "measured.", known);
  if (figures.empty()) refuse("measured", "", "every figure is null", "give at least one");
  return figures;
}

}  // namespace rackcast
