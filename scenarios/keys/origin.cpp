#include "scenarios/keys/origin.hpp"

#include <fmt/core.h>

#include "scenarios/io/paths.hpp"

namespace rackcast {

std::string Origin::directory() const { return parent_path(file); }

InputError Origin::locate(const InputError& error) const {
  Fault fault = error.fault();
  if (!fault.file.empty()) return error;
  fault.file = file;
  const auto position_of = [&](const std::string& key) {
    const auto found = positions->find(key);
    return found == positions->end() ? "" : found->second;
  };
  for (std::string key = fault.key; !key.empty();) {
    for (const std::string& set : set_keys) {
      if (set != key && !(key == fault.key && set.starts_with(key + "."))) continue;
      fault.file += fault.file.empty() ? "--set" : ", with --set";
      return InputError(std::move(fault));
    }
    std::string position;
    if (positions && swept) position = position_of("sweep." + key);
    if (positions && position.empty()) position = position_of(fmt::format("variants.{}.{}", variant, key));
    if (positions && position.empty()) position = position_of(key);
    if (!position.empty()) {
      fault.file += ":" + position;
      break;
    }
    const std::size_t dot = key.rfind('.');
    key.resize(dot == std::string::npos ? 0 : dot);
  }
  if (!variant.empty()) fault.file += fmt::format(", variant \"{}\"", variant);
  return InputError(std::move(fault));
}

}  // namespace rackcast
