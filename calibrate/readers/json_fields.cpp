#include "calibrate/readers/json_fields.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast::field {

const Json& member(const Json& object, std::string_view key) {
  static const Json absent;
  if (!object.is_object()) return absent;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    if (name == key) return value;
  }
  return absent;
}

bool has(const Json& object, std::string_view key) { return !member(object, key).is_null(); }

std::optional<double> number(const Json& value) {
  return value.is_number() ? value.get<double>() : scan::number(scan::trim(text(value)));
}

std::optional<double> number(const Json& object, std::string_view key) { return number(member(object, key)); }

int count(const Json& object, std::string_view key) {
  const double value = number(object, key).value_or(0);
  return value >= 1 && value <= 2e9 ? static_cast<int>(value) : 0;
}

bool flag(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_boolean() ? value.get<bool>() : number(value).value_or(0) != 0;
}

std::string_view text(const Json& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

std::string_view text(const Json& object, std::string_view key) { return text(member(object, key)); }

const std::vector<Json>& list(const Json& value) {
  static const std::vector<Json> none;
  return value.is_array() ? value.get_ref<const Json::array_t&>() : none;
}

const std::vector<Json>& list(const Json& object, std::string_view key) { return list(member(object, key)); }

double positive(const Json& object, std::string_view key) {
  const double value = number(object, key).value_or(0);
  if (value > 0) return value;
  if (!has(object, key)) refuse(std::string(key), {}, "it is missing", "give a number above zero");
  refuse(std::string(key), scan::excerpt(member(object, key).dump()), "it is not a number above zero", "give one");
}

}  // namespace rackcast::field
