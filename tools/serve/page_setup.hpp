#pragma once

#include <string>
#include <string_view>

#include "tools/serve/site.hpp"

// What the page's forms are made from. page/types.ts describes each of these.

namespace rackcast::serve {

// Every key's declaration, the catalog's names, the examples, and the study that the server was started with.
Json setup_json(const Site& site);

// A scenario file, taken apart for editing. Throws InputError only where it cannot be.
Json study_json(std::string_view text, const std::string& path);

// Each variant with all its defaults, or null for one that is refused.
Json resolved_json(const ScenarioFile& file);

}  // namespace rackcast::serve
