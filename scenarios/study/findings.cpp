#include "scenarios/study/findings.hpp"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"

namespace rackcast {

Json Findings::find(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = texts_.find(key);
  return found == texts_.end() ? Json() : Json::parse(found->second);
}

void Findings::keep(const std::string& key, const Json& finding) {
  std::string text = json_text(finding, -1);
  const std::scoped_lock lock(mutex_);
  texts_[key] = std::move(text);
}

Json Findings::all() const {
  const std::scoped_lock lock(mutex_);
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(texts_.size());
  for (const auto& [key, text] : texts_) members.emplace_back(key, Json::parse(text));
  return object;
}

Json exact_json(double number) { return std::isfinite(number) ? Json(number) : Json(std::to_string(number)); }

double exact_number(const Json& json) {
  return json.is_string() ? std::strtod(json.get_ref<const std::string&>().c_str(), nullptr) : json.get<double>();
}

Json fault_json(const Fault& fault) {
  return {{"file", fault.file},
          {"key", fault.key},
          {"value", fault.value},
          {"problem", fault.problem},
          {"remedy", fault.remedy}};
}

Fault fault_from(const Json& json) {
  const auto text = [&](const char* key) { return json.at(key).get<std::string>(); };
  return {text("file"), text("key"), text("value"), text("problem"), text("remedy")};
}

}  // namespace rackcast
