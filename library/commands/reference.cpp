#include "library/commands/reference.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/yaml.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast::command {

CatalogListing catalog(const std::string& name) {
  CatalogListing listing{list_catalog(name)};
  listing.named = std::ranges::all_of(
      listing.entries, [&](const CatalogEntry* entry) { return find_in_catalog(entry->section, name) == entry; });
  return listing;
}

std::vector<ExampleLine> examples() {
  std::vector<ExampleLine> lines;
  for (const Example& example : all_examples()) {
    const Json file = parse_json(example.text, example.name);
    const char* answered_by = file.contains("design")     ? "design"
                              : file.contains("variants") ? "compare"
                              : file.contains("sweep")    ? "sweep"
                                                          : "run";
    lines.push_back({example.name, answered_by, file.value("name", example.name)});
  }
  return lines;
}

std::string json_of(const CatalogListing& listing) { return json_text(catalog_json(listing.entries)); }

std::string json_of(const std::vector<ExampleLine>& lines) {
  Json listed = Json::array();
  for (const ExampleLine& line : lines) {
    listed.push_back({{"name", line.name}, {"command", line.command}, {"title", line.title}});
  }
  return json_text({{"version", result_version}, {"examples", std::move(listed)}});
}

std::string json_of(const Example& example) { return json_text(parse_json_or_yaml(example.text, example.name)); }

}  // namespace rackcast::command
