#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// Equal but for letter case and for hyphens, underscores and spaces.
bool same_name(std::string_view a, std::string_view b);

// The known name that `name` is most likely a slip for; empty where none is near.
std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known);

// A remedy for an unknown name: the nearest known one, and the others where they are few.
std::string suggest_name(std::string_view name, const std::vector<std::string_view>& known);

// "a, b and c", or with another last word.
std::string join_words(const std::vector<std::string>& words, std::string_view last = "and");

}  // namespace rackcast
