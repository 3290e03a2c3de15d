#pragma once

#include <string>
#include <vector>

#include "library/commands/scenario_input.hpp"
#include "scenarios/catalog/catalog.hpp"

namespace rackcast::command {

struct CatalogListing {
  std::vector<const CatalogEntry*> entries;
  bool named = false;  // whether the name was that of the entries, and not of a section
};

// `name` is an entry, a section or empty.
CatalogListing catalog(const std::string& name);

struct ExampleLine {
  std::string name;
  std::string command;  // that answers it
  std::string title;
};

std::vector<ExampleLine> examples();

// What --json prints.
std::string json_of(const CatalogListing& listing);
std::string json_of(const std::vector<ExampleLine>& lines);
std::string json_of(const Example& example);

}  // namespace rackcast::command
