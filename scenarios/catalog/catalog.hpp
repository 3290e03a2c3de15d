#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/keys/json.hpp"

// A section is a file catalog/SECTION.json, found by its name alone:
//
//   { "about": "What the entries are",
//     "entries": { "NAME": { "description": "...", "source": "...", "estimates": ["keys without a source"],
//                            "aliases": ["OTHER NAME"], "keys": { as in a scenario; may have a "base" } } } }

namespace rackcast {

struct CatalogEntry {
  std::string section;  // "gpus", "nodes", "models", ...
  std::string name;
  std::string description;
  std::string source;
  std::vector<std::string> estimates;  // the keys whose figures have no source
  std::vector<std::string> aliases;
  const Json* keys = nullptr;  // lives as long as the program
};

// Parsed on first use. Empty where there is no such section.
std::span<const CatalogEntry> catalog_section(std::string_view section);
std::vector<std::string_view> catalog_names(std::string_view section);
// By name or alias, in any letter case; null where there is none.
const CatalogEntry* find_in_catalog(std::string_view section, std::string_view name);

// Every entry, section by section; or those that `name` names, as an entry or as a section. Throws InputError, with
// the nearest name, where it names nothing.
std::vector<const CatalogEntry*> list_catalog(std::string_view name = {});

// An entry's keys as dotted paths, each with its value as text.
std::vector<std::pair<std::string, std::string>> catalog_figures(const CatalogEntry& entry);

// {"version", "entries": [{"section", "name", "description", "source", "estimates", "aliases", "keys"}]}
Json catalog_json(const std::vector<const CatalogEntry*>& entries);

}  // namespace rackcast
