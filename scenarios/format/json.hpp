#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace rackcast {

// Keeps keys in file order. Sources that look inside one include <nlohmann/json.hpp>; headers never do.
using Json = nlohmann::ordered_json;

// "line:column" of each key, by its dotted path ("cluster.node.gpu", "workload.sizes.3").
using KeyPositions = std::map<std::string, std::string, std::less<>>;

// JSON with comments and trailing commas. A syntax error, a duplicate key or nesting beyond 64 levels is an InputError
// with its line and column.
Json parse_json(std::string_view text, const std::string& file, KeyPositions* positions = nullptr);

}  // namespace rackcast
