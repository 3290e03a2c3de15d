#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scenarios/keys/json.hpp"

// Looks into JSON that other programs wrote. A member that is absent, null or of another type reads as nothing.
namespace rackcast::field {

// Null where there is none, or `object` is not an object.
const Json& member(const Json& object, std::string_view key);
bool has(const Json& object, std::string_view key);

// These also read a number that was written as a string.
std::optional<double> number(const Json& value);
std::optional<double> number(const Json& object, std::string_view key);
int count(const Json& object, std::string_view key);  // zero unless it lies between 1 and two billion

bool flag(const Json& object, std::string_view key);
std::string_view text(const Json& value);
std::string_view text(const Json& object, std::string_view key);
const std::vector<Json>& list(const Json& value);
const std::vector<Json>& list(const Json& object, std::string_view key);

// Throws InputError, naming the key, unless it holds a number above zero.
double positive(const Json& object, std::string_view key);

}  // namespace rackcast::field
