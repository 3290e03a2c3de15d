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
// with its line and column. So are NaN and Infinity, except in a Hugging Face config, where they read as empty text.
Json parse_json(std::string_view text, const std::string& file, KeyPositions* positions = nullptr);

// For traces too large to hold as one document. Each element of the list under the top-level `key` (or of the document,
// if that is a list) goes to `visit` and is dropped; the rest is returned. Of duplicate keys, the last counts.
Json stream_json_list(std::string_view text, const std::string& file, std::string_view key,
                      const std::function<void(const Json&)>& visit);

}  // namespace rackcast
