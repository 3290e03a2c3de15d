#include "scenarios/keys/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t toml_size_limit = std::size_t{1} << 20;
constexpr std::size_t toml_depth_limit = 64;
constexpr std::size_t toml_path_limit = 512;  // longer paths get no position
// toml++ limits brackets, but follows a dotted key as deep as it goes, and frees its tables by recursion.
constexpr std::ptrdiff_t toml_dots_limit = 1000;

std::string toml_position(const toml::source_region& region) {
  return fmt::format("{}:{}", region.begin.line, region.begin.column);
}

struct TomlConverter {
  const std::string& file;
  KeyPositions* positions;

  Json member(const toml::node& node, const std::string& parent, std::string_view name, std::size_t depth) const {
    const std::string path = (parent + (depth > 0 ? "." : "") + std::string(name)).substr(0, toml_path_limit + 1);
    if (positions != nullptr && path.size() <= toml_path_limit) positions->emplace(path, toml_position(node.source()));
    return convert(node, path, depth + 1);
  }

  Json convert(const toml::node& node, const std::string& path, std::size_t depth) const {
    if (depth > toml_depth_limit) {
      throw InputError({fmt::format("{}:{}", file, toml_position(node.source())),
                        {},
                        {},
                        fmt::format("it nests deeper than {} levels", toml_depth_limit),
                        "flatten the document"});
    }
    if (const toml::table* table = node.as_table()) {
      Json object = Json::object();
      auto& members = object.get_ref<Json::object_t&>();
      members.reserve(table->size());
      for (const auto& [key, value] : *table) members.emplace_back(key.str(), member(value, path, key.str(), depth));
      return object;
    }
    if (const toml::array* array = node.as_array()) {
      Json list = Json::array();
      for (const toml::node& value : *array) list.push_back(member(value, path, std::to_string(list.size()), depth));
      return list;
    }
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* flag = node.as_boolean()) return flag->get();
    if (const auto* whole = node.as_integer()) return whole->get();
    if (const auto* real = node.as_floating_point(); real != nullptr && std::isfinite(real->get())) return real->get();
    std::ostringstream written;
    written << toml::node_view<const toml::node>(node);
    return written.str();
  }
};

}  // namespace

Json parse_toml(std::string_view text, const std::string& file, KeyPositions* positions) {
  if (text.size() > toml_size_limit) {
    throw InputError({file, {}, {}, "it is TOML of over 1 MiB", "check that it is the right file"});
  }
  std::vector<std::string_view> lines;
  for (std::string_view rest = text; !rest.empty();) {
    lines.push_back(scan::take_until(rest, '\n'));
    if (std::ranges::count(lines.back(), '.') > toml_dots_limit) {
      throw InputError({fmt::format("{}:{}", file, lines.size()),
                        {},
                        {},
                        fmt::format("the line has over {} dots", toml_dots_limit),
                        "flatten the key, or split the list over several lines"});
    }
  }
  try {
    return TomlConverter{file, positions}.convert(toml::parse(text), "", 0);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    throw InputError({fmt::format("{}:{}", file, toml_position(error.source())),
                      {},
                      line >= 1 && line <= lines.size() ? scan::excerpt(scan::trim(lines[line - 1]), 40) : "",
                      fmt::format("this is not valid TOML ({})", scan::excerpt(error.description(), 120)),
                      "write key = value, with text in straight quotes"});
  }
}

}  // namespace rackcast
