#include "scenarios/import/config/config_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast::configs {

const Json* ConfigView::find(std::string_view name) const {
  const Json* value = &object_;
  while (!name.empty()) {
    const auto member = value->find(std::string(scan::take_until(name, '.')));
    if (member == value->end() || member->is_null()) return nullptr;
    value = &*member;
  }
  return value;
}

std::optional<double> ConfigView::number(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return std::nullopt;
  const auto number = value->is_number() ? value->get<double>() : scan::number(scan::trim(text(name)));
  if (!number || *number < 0 || *number > 1e8) reject(name, "it is not a size", "write a number up to 100 million");
  return number;
}

int ConfigView::size(Spellings names) const {
  for (const std::string_view name : names) {
    const double value = number(name).value_or(0);
    if (value != std::floor(value)) reject(name, "it is not a whole number", "write one");
    if (value > 0) return static_cast<int>(value);
  }
  return 0;
}

int ConfigView::size_or(Spellings names, double usual) const {
  const int value = size(names);
  if (value == 0 && usual < 1) reject(*names.begin(), "it is missing or zero", "give the model's whole config.json");
  return value > 0 ? value : static_cast<int>(std::min(usual, 1e9));
}

bool ConfigView::is_set(std::string_view name) const {
  const Json* value = find(name);
  if (value == nullptr) return false;
  return value->is_boolean() ? value->get<bool>() : *value != 0 && !value->empty();
}

bool ConfigView::flag(std::string_view name, bool usual) const {
  const Json* value = find(name);
  if (value == nullptr) return usual;
  if (!value->is_boolean()) reject(name, "it is not true or false", "write one of them, without quotes");
  return value->get<bool>();
}

std::string ConfigView::text(std::string_view name) const {
  const Json* value = find(name);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

const std::vector<Json>& ConfigView::list(std::string_view name) const {
  static const Json::array_t none;
  const Json* value = find(name);
  return value != nullptr && value->is_array() ? value->get_ref<const Json::array_t&>() : none;
}

void ConfigView::reject(std::string_view name, std::string problem, std::string remedy) const {
  const Json* value = find(name);
  refuse(prefix_ + std::string(name), value == nullptr ? "" : scan::excerpt(value->dump()), std::move(problem),
         std::move(remedy));
}

void ConfigView::reject_architecture(std::string_view name, std::string_view type, std::string_view why) const {
  reject(name, fmt::format("the architecture {} is not modelled{}", scan::excerpt(type), why),
         "if other kinds of layer are close enough, describe it in the keys of docs/models.md");
}

}  // namespace rackcast::configs
