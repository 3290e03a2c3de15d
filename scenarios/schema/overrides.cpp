#include "scenarios/schema/overrides.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {

bool is_within(std::string_view key, std::string_view outer) {
  return key.starts_with(outer) && (key.size() == outer.size() || key[outer.size()] == '.');
}

KeyPatch parse_set(const std::string& set) {
  const std::size_t equals = set.find('=');
  if (equals == std::string::npos) {
    refuse("--set", scan::excerpt(set), "it gives no value", "write --set path.to.key=value");
  }
  std::string key(scan::trim(std::string_view(set).substr(0, equals)));
  const std::string value(scan::trim(std::string_view(set).substr(equals + 1)));
  const bool is_json = value.find_first_of("{[\"") == 0 || Json::accept(value);
  return {key, is_json ? parse_json(value, "--set " + key) : Json(value)};
}

}  // namespace rackcast
