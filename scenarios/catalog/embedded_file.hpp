#pragma once

#include <span>
#include <string_view>

namespace rackcast {

// A data file compiled into the program, so that an installed copy needs nothing beside it.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

std::span<const EmbeddedFile> catalog_files();  // scenarios/catalog/*.json but the profile, as "catalog/NAME.json"
std::span<const EmbeddedFile> example_files();  // scenarios/examples/*.json, as "examples/NAME.json"

}  // namespace rackcast
